package org.kmirror.kafka.log;

import java.util.Optional;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Logs;
import org.kmirror.kafka.append.EpochCache;
import org.kmirror.kafka.append.ProducerReset;

/** Keeps one replica's {@link ProducerReset resets} in force, until Kafka can undo them no more. */
record ReplicaResets(
    MirrorPartition partition, EpochCache epochs, Checkpoints checkpoints, UnfinishedResets queue) {
  /** The log now ends in a reset. */
  void appended(UnifiedLog log, boolean isFuture) {
    long end = log.logEndOffset();
    if (isFuture) {
      ProducerReset.apply(log, end);
      checkpoints.saveAfterReset(log, end);
      return;
    }
    if (!ProducerReset.applyInMemory(log)) {
      epochs.save(log);
      ProducerReset.apply(log, end);
    }
    queue.add(this, end);
  }

  /** Kafka has replayed the log from the segment of that offset on. */
  void replayed(UnifiedLog log, long offset) {
    Optional<RecordBatch> found = ProducerReset.lastSince(log, offset);
    if (found.isEmpty()) {
      return;
    }
    RecordBatch reset = found.get();
    // After a clean shutdown, Kafka does not look for an epoch that its file lacks.
    if (reset.partitionLeaderEpoch() > log.latestEpoch().orElse(-1)) {
      log.assignEpochStartOffset(reset.partitionLeaderEpoch(), reset.baseOffset());
    }
    ProducerReset.apply(log, Math.max(reset.nextOffset(), log.logStartOffset()));
    queue.add(this, reset.nextOffset());
  }

  /** Ends the segment of the reset that ends there, so that Kafka replays it no more. */
  void finish(long end) {
    partition.withLog(
        log -> {
          synchronized (Logs.lockOf(log)) {
            epochs.save(log);
            ProducerReset.endSegment(log, end);
          }
          checkpoints.saveAfterReset(log, log.activeSegment().baseOffset());
        });
  }
}
