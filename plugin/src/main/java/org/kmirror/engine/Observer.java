package org.kmirror.engine;

/** Takes the engine's log, on the engine's thread. {@link Engine#metrics} has the counters. */
@FunctionalInterface
public interface Observer {
  /** How much a line matters. */
  enum Severity {
    INFO,
    WARNING,
    ERROR
  }

  /** One line, which holds no secret. It must not block. What it throws is dropped. */
  void log(Severity severity, String message);
}
