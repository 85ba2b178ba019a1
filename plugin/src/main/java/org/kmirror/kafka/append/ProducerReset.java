package org.kmirror.kafka.append;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.OffsetIndex;
import org.apache.kafka.storage.internals.log.ProducerStateManager;
import org.apache.kafka.storage.internals.log.SnapshotFile;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.Logs;

/**
 * Gives a MIRROR_PID_RESET batch its effect. Kafka ignores the batch, and would then drop a new
 * producer's writes as duplicates of a mirrored producer's with the same id.
 *
 * <p>Kafka brings the old producers back whenever it replays the reset's segment, after a crash or
 * a truncation. So each reset can be found again: either it ends its segment, or only markers come
 * before it in its epoch. Once the recovery point has passed that segment, even Kafka without the
 * plug-in starts from a snapshot that is right.
 */
public final class ProducerReset {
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

  /** The last reset that Kafka has replayed, if it began with the segment of that offset. */
  public static Optional<RecordBatch> lastSince(UnifiedLog log, long offset) {
    if (log.isEmpty()) {
      return Optional.empty();
    }
    // Kafka keeps nothing of the segments below the log's start, but all of the one that holds it.
    List<LogSegment> segments =
        log.logSegments(Math.max(offset, log.logStartOffset()), Long.MAX_VALUE);
    try {
      for (int i = segments.size() - 1; i >= 0; i--) {
        RecordBatch last = lastBatch(segments.get(i));
        Optional<RecordBatch> reset =
            last != null && Batches.isReset(last)
                ? Optional.of(last)
                : lastByEpochs(log, segments.get(i));
        if (reset.isPresent()) {
          return reset;
        }
      }
    } catch (IOException e) {
      throw storageFailure(log, e);
    }
    return Optional.empty();
  }

  /**
   * For a log that ends in a reset. False, and does nothing, unless the reset can be found without
   * ending its segment. Then it needs no write.
   */
  public static boolean applyInMemory(UnifiedLog log) {
    synchronized (Logs.lockOf(log)) {
      try {
        Optional<RecordBatch> found = lastByEpochs(log, log.activeSegment());
        if (found.filter(reset -> reset.nextOffset() == log.logEndOffset()).isEmpty()) {
          return false;
        }
        forgetProducers(log.producerStateManager());
        log.updateHighWatermark(log.highWatermark());
        return true;
      } catch (IOException e) {
        throw storageFailure(log, e);
      }
    }
  }

  /** Rolls the log, if the reset that ends there is in its active segment. */
  public static void endSegment(UnifiedLog log, long end) {
    try {
      if (log.activeSegment().baseOffset() < end && end <= log.logEndOffset()) {
        log.roll();
      }
    } catch (IOException e) {
      throw storageFailure(log, e);
    }
  }

  private static Optional<RecordBatch> lastByEpochs(UnifiedLog log, LogSegment segment)
      throws IOException {
    List<Long> starts = new ArrayList<>();
    // The cache has forgotten where the epochs below the log's start begin.
    if (segment.baseOffset() < log.logStartOffset()) {
      starts.add(segment.baseOffset());
      findEpochStarts(segment, segment.baseOffset(), log.logStartOffset(), starts);
    }
    log.leaderEpochCache().epochEntries().forEach(epoch -> starts.add(epoch.startOffset()));
    starts.removeIf(start -> start < segment.baseOffset());
    for (int i = starts.size() - 1; i >= 0; i--) {
      Optional<RecordBatch> reset = afterMarkers(segment, starts.get(i));
      if (reset.isPresent()) {
        return reset;
      }
    }
    return Optional.empty();
  }

  // Adds those above `low` and up to `high`, in order. It bisects, since epochs only rise.
  private static void findEpochStarts(LogSegment segment, long low, long high, List<Long> starts)
      throws IOException {
    if (epochAt(segment, low) == epochAt(segment, high)) {
      return;
    }
    long middle = low + (high - low) / 2;
    if (middle == low) {
      starts.add(high);
    } else {
      findEpochStarts(segment, low, middle, starts);
      findEpochStarts(segment, middle, high, starts);
    }
  }

  private static int epochAt(LogSegment segment, long offset) throws IOException {
    Iterator<? extends RecordBatch> batches = Logs.batchesFrom(segment, offset).iterator();
    return batches.hasNext() ? batches.next().partitionLeaderEpoch() : Integer.MAX_VALUE;
  }

  private static Optional<RecordBatch> afterMarkers(LogSegment segment, long offset)
      throws IOException {
    RecordBatch reset = null;
    for (RecordBatch batch : Logs.batchesFrom(segment, offset)) {
      if (!batch.isControlBatch()) {
        break;
      }
      reset = Batches.isReset(batch) ? batch : reset;
    }
    return Optional.ofNullable(reset);
  }

  private static void forgetProducers(ProducerStateManager producers) {
    CLEAR_PRODUCERS.call(producers);
    OPEN_TRANSACTIONS.get(producers).clear();
  }

  /** Leaves only the producers of the batches from {@code end} on. Safe to repeat. */
  public static void apply(UnifiedLog log, long end) {
    ProducerStateManager producers = log.producerStateManager();
    try {
      synchronized (Logs.lockOf(log)) {
        // Deletes the later snapshots, which were built on the old producers.
        producers.truncateAndReload(log.logStartOffset(), end, System.currentTimeMillis());
        forgetProducers(producers);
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
  public static void beforeTruncation(UnifiedLog log, long offset) {
    ProducerStateManager producers = log.producerStateManager();
    synchronized (Logs.lockOf(log)) {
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
    return Logs.failure(log, "Cannot reset the producers of " + log.topicPartition(), cause);
  }
}
