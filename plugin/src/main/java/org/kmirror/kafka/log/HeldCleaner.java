package org.kmirror.kafka.log;

import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ConcurrentMap;
import kafka.server.BrokerServer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.storage.internals.log.CleanerConfig;
import org.apache.kafka.storage.internals.log.LogCleaner;
import org.apache.kafka.storage.internals.log.LogCleanerManager;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.LogManagerShim;
import org.kmirror.kafka.disks.Disks;

/**
 * Kafka's cleaner, with a {@link HeldCleanerManager} to choose its work. Retention asks the cleaner
 * which logs it may touch, but only if there is one. So this is in place before Kafka schedules
 * retention, and also, without threads, where {@code log.cleaner.enable} is false.
 */
final class HeldCleaner extends LogCleaner {
  private static final Internals.Field<CleanerConfig> CONFIG =
      Internals.field(LogManagerShim.TYPE, "cleanerConfig", CleanerConfig.class);
  private static final Internals.Field<ConcurrentMap<TopicPartition, UnifiedLog>> LOGS =
      Internals.field(LogManagerShim.TYPE, "currentLogs", ConcurrentMap.class);
  private static final Internals.Field<LogCleanerManager> MANAGER =
      Internals.field(LogCleaner.class, "cleanerManager", LogCleanerManager.class);

  private final boolean enabled;

  private HeldCleaner(BrokerServer broker, CleanerConfig config, List<File> directories) {
    super(
        config,
        directories,
        LOGS.get(broker.logManager()),
        broker.logDirFailureChannel(),
        Time.SYSTEM);
    enabled = config.enableCleaner;
  }

  /** Takes a broker that has yet to load its logs. */
  static LogCleanerManager installIn(BrokerServer broker, Disks disks) {
    List<File> directories = disks.online().stream().map(Path::toFile).toList();
    HeldCleaner cleaner = new HeldCleaner(broker, CONFIG.get(broker.logManager()), directories);
    // Its gauges would keep ours from being registered.
    cleaner.cleanerManager().removeMetrics();
    MANAGER.set(cleaner, new HeldCleanerManager(broker, directories, cleaner.logs()));
    LogManagerShim.setCleaner(broker.logManager(), cleaner);
    return cleaner.cleanerManager();
  }

  // A change of the cleaner's settings calls this too.
  @Override
  public void startup() {
    if (enabled) {
      super.startup();
    }
  }
}
