package org.kmirror.kafka;

import java.util.concurrent.ThreadFactory;

/** Threads that keep no node from exiting. Kafka's own factory moves between its releases. */
public final class Daemons {
  private Daemons() {}

  /** Each thread gets that name. */
  public static ThreadFactory named(String name) {
    return task -> {
      Thread thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }
}
