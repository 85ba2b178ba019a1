package org.kmirror.kafka.log;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.OffsetIndex;
import org.apache.kafka.storage.internals.log.ProducerStateManager;
import org.apache.kafka.storage.internals.log.SnapshotFile;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;

/**
 * Gives a MIRROR_PID_RESET batch its effect. Kafka ignores the batch, and would then drop a new
 * producer's writes as duplicates of a mirrored producer's with the same id.
 *
 * <p>A reset ends its segment, and the next one begins with an empty snapshot of the producers.
 * Once the recovery point has passed that, even Kafka without the plug-in starts from there.
 */
final class ProducerReset {
  static final Internals.Field<Object> LOG_LOCK =
      Internals.field(UnifiedLog.class, "lock", Object.class);

  private static final Internals.Method<Void> REPLAY =
      Internals.method(
          UnifiedLog.class,
          "rebuildProducerState",
          void.class,
          long.class,
          ProducerStateManager.class);
  private static final Internals.Method<Void> CLEAR_PRODUCERS =
      Internals.method(ProducerStateManager.class, "clearProducerIds", void.class);
  private static final Internals.Field<Map<?, ?>> OPEN_TRANSACTIONS =
      Internals.field(ProducerStateManager.class, "ongoingTxns", Map.class);

  private ProducerReset() {}

  /** The end of the last reset that Kafka's recovery, from that point on, has replayed. */
  static OptionalLong lastSince(UnifiedLog log, long recoveryPoint) {
    List<LogSegment> segments = log.logSegments(recoveryPoint, Long.MAX_VALUE);
    try {
      for (int i = segments.size() - 1; i >= 0; i--) {
        RecordBatch last = lastBatch(segments.get(i));
        if (last != null && last.nextOffset() > log.logStartOffset() && Batches.isReset(last)) {
          return OptionalLong.of(last.nextOffset());
        }
      }
    } catch (IOException e) {
      throw storageFailure(log, e);
    }
    return OptionalLong.empty();
  }

  /** Leaves only the producers of the batches from {@code end} on. Safe to repeat. */
  static void apply(UnifiedLog log, long end) {
    ProducerStateManager producers = log.producerStateManager();
    try {
      synchronized (LOG_LOCK.get(log)) {
        // Deletes the later snapshots, which were built on the old producers.
        producers.truncateAndReload(log.logStartOffset(), end, System.currentTimeMillis());
        CLEAR_PRODUCERS.call(producers);
        OPEN_TRANSACTIONS.get(producers).clear();
        producers.updateMapEndOffset(end);
        deleteSnapshot(log, end);
        if (end == log.logEndOffset() && log.activeSegment().size() > 0) {
          // This takes the snapshot, and flushes it and the old segment in the background.
          log.roll();
        } else {
          producers.takeSnapshot();
          // Each replay leaves a snapshot, without which Kafka cannot upload the segment below.
          for (LogSegment segment : log.logSegments(end, Long.MAX_VALUE)) {
            if (segment.baseOffset() > end) {
              REPLAY.call(log, segment.baseOffset(), producers);
            }
          }
          REPLAY.call(log, log.logEndOffset(), producers);
          log.flushUptoOffsetExclusive(end);
        }
        // The last stable offset follows only the high watermark's updates.
        log.updateHighWatermark(log.highWatermark());
      }
    } catch (IOException e) {
      throw storageFailure(log, e);
    }
  }

  /**
   * Kafka takes a log without producers never to have had any, and does not replay it after a
   * truncation. Below a reset that would forget the open transactions, and show their records.
   */
  static void beforeTruncation(UnifiedLog log, long offset) {
    ProducerStateManager producers = log.producerStateManager();
    synchronized (LOG_LOCK.get(log)) {
      if (offset < log.logEndOffset() && producers.isEmpty()) {
        producers.updateMapEndOffset(-1);
      }
    }
  }

  // Kafka takes no second snapshot at one offset, and would not shorten the file if it did.
  private static void deleteSnapshot(UnifiedLog log, long offset) throws IOException {
    ProducerStateManager producers = log.producerStateManager();
    Optional<SnapshotFile> stale = producers.removeAndMarkSnapshotForDeletion(offset);
    if (stale.isPresent()) {
      stale.get().deleteIfExists();
    }
    // Makes it look up which snapshot is now the last.
    producers.onLogStartOffsetIncremented(log.logStartOffset());
  }

  private static RecordBatch lastBatch(LogSegment segment) throws IOException {
    RecordBatch last = null;
    if (segment.size() > 0) {
      OffsetIndex index = segment.offsetIndex();
      for (RecordBatch batch :
          segment.log().batchesFrom(index.lookup(index.lastOffset()).position())) {
        last = batch;
      }
    }
    return last;
  }

  // A replica that goes on with the old producers would lose writes once it leads.
  private static KafkaStorageException storageFailure(UnifiedLog log, IOException cause) {
    String message = "Cannot reset the producers of " + log.topicPartition();
    log.logDirFailureChannel().maybeAddOfflineLogDir(log.parentDir(), message, cause);
    return new KafkaStorageException(message, cause);
  }
}
