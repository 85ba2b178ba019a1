package org.kmirror.kafka.log;

import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import kafka.server.BrokerServer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.storage.internals.checkpoint.OffsetCheckpointFile;
import org.apache.kafka.storage.internals.log.LogDirFailureChannel;
import org.apache.kafka.storage.internals.log.UnifiedLog;

/** The files in which Kafka notes each log's recovery point and start, about once a minute. */
final class Checkpoints {
  private static final String RECOVERY_POINTS = "recovery-point-offset-checkpoint";
  private static final long POLL_MS = 100;

  private final BrokerServer broker;
  private final Map<TopicPartition, Long> recoveredFrom;
  // The end of each reset that Kafka has yet to flush.
  private final Map<UnifiedLog, Long> resets = new HashMap<>();

  /** Must be made before Kafka loads its logs. */
  Checkpoints(BrokerServer broker, File logDirectory) {
    this.broker = broker;
    this.recoveredFrom = read(new File(logDirectory, RECOVERY_POINTS));
  }

  /** From where Kafka may have replayed the log at this start. */
  long recoveredFrom(TopicPartition partition) {
    return recoveredFrom.getOrDefault(partition, 0L);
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

  private static boolean isSettled(UnifiedLog log, long resetEnd) {
    return log.recoveryPoint() >= resetEnd || log.logEndOffset() < resetEnd;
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
