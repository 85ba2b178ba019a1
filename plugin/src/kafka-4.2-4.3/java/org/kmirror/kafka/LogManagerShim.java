package org.kmirror.kafka;

import kafka.log.LogManager;
import org.apache.kafka.storage.internals.log.LogCleaner;
import scala.Function5;

/** The shim for Kafka 4.2 and 4.3. */
public final class LogManagerShim {
  /** The class of a broker's log manager. */
  public static final Class<?> TYPE = LogManager.class;

  private static final Internals.Field<LogCleaner> CLEANER =
      Internals.field(TYPE, "_cleaner", LogCleaner.class);
  private static final Internals.Field<Function5<?, ?, ?, ?, ?, LogCleaner>> FACTORY =
      Internals.field(TYPE, "cleanerFactory", Function5.class);

  private LogManagerShim() {}

  /** Gives a log manager that has yet to start its cleaner, now and for when it would make one. */
  public static void setCleaner(LogManager manager, LogCleaner cleaner) {
    CLEANER.set(manager, cleaner);
    FACTORY.set(manager, (config, directories, logs, failures, time) -> cleaner);
  }
}
