package org.kmirror.kafka.log;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import kafka.server.BrokerServer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.storage.internals.checkpoint.OffsetCheckpointFile;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.LogFileUtils;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.disks.Disks;

/** The files in which Kafka notes each log's recovery point and start, about once a minute. */
final class Checkpoints {
  private static final String RECOVERY_POINTS = "recovery-point-offset-checkpoint";
  private static final long POLL_MS = 100;

  private final BrokerServer broker;
  private final Map<String, Map<TopicPartition, Long>> recoveryPoints = new HashMap<>();
  // The end of each segment with a reset that Kafka has yet to flush.
  private final Map<UnifiedLog, Long> resets = new HashMap<>();

  /** Must be made before Kafka loads its logs. */
  Checkpoints(BrokerServer broker, Disks disks) {
    this.broker = broker;
    for (Path directory : disks.online()) {
      recoveryPoints.put(directory.toString(), read(directory.resolve(RECOVERY_POINTS).toFile()));
    }
  }

  /** From where Kafka may have replayed the log at this start. */
  long recoveredFrom(UnifiedLog log) {
    return recoveryPoints.get(log.parentDir()).getOrDefault(log.topicPartition(), 0L);
  }

  /** After a crash, a start that is noted too high would hide or delete the batches below it. */
  void saveLogStarts() {
    broker.logManager().checkpointLogStartOffsets();
  }

  /**
   * Notes the recovery point as soon as it has passed the reset, so that the node can be restarted
   * without the plug-in. One write serves all the partitions that stop together.
   */
  synchronized void saveAfterReset(UnifiedLog log, long resetEnd) {
    if (resets.isEmpty()) {
      pollLater();
    }
    resets.put(log, resetEnd);
  }

  private void pollLater() {
    broker.kafkaScheduler().scheduleOnce("kmirror-checkpoint", this::poll, POLL_MS);
  }

  private void poll() {
    boolean flushed;
    synchronized (this) {
      flushed = resets.entrySet().removeIf(reset -> isSettled(reset.getKey(), reset.getValue()));
      if (!resets.isEmpty()) {
        pollLater();
      }
    }
    if (flushed) {
      broker.logManager().checkpointLogRecoveryOffsets();
    }
  }

  // A log that was deleted, or whose disk has failed, is never flushed.
  private boolean isSettled(UnifiedLog log, long resetEnd) {
    return log.recoveryPoint() >= resetEnd
        || log.logEndOffset() < resetEnd
        || log.dir().getName().endsWith(LogFileUtils.DELETE_DIR_SUFFIX)
        || !broker.logManager().isLogDirOnline(log.parentDir());
  }

  private static Map<TopicPartition, Long> read(File file) {
    try {
      // With a failure channel of its own: Kafka decides what a bad file means.
      return new OffsetCheckpointFile(file, new LogDirFailureChannel(1)).read();
    } catch (IOException | KafkaException e) {
      // Kafka then replays every log from its beginning.
      return Map.of();
    }
  }
}
