package org.kmirror.kafka.log;

import java.io.File;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.storage.internals.log.CorruptSnapshotException;
import org.apache.kafka.storage.internals.log.LogFileUtils;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.ProducerStateEntry;
import org.apache.kafka.storage.internals.log.ProducerStateManager;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Logs;

/**
 * The transactions that have records below an offset, and their marker above it. Kafka keeps a
 * snapshot of the producers at the base of each segment, so there this usually reads no batch.
 */
final class SpanningTransactions {
  // By producer id, the first offset of its transaction.
  private final Map<Long, Long> open = new HashMap<>();
  private long endOfMarkers;

  private SpanningTransactions(UnifiedLog log, long offset) {
    List<LogSegment> segments = log.logSegments(0, offset + 1);
    long from = 0;
    for (int i = segments.size() - 1; i >= 0 && from == 0; i--) {
      long base = segments.get(i).baseOffset();
      Optional<List<ProducerStateEntry>> producers = snapshotAt(log, base);
      if (producers.isPresent()) {
        from = base;
        for (ProducerStateEntry producer : producers.get()) {
          producer.currentTxnFirstOffset().ifPresent(it -> open.put(producer.producerId(), it));
        }
      }
    }
    scan(log, from, offset, this::follow);
    endOfMarkers = offset;
  }

  /** The end of the last marker of a transaction that spans {@code offset}, or else that offset. */
  static long endOfMarkers(UnifiedLog log, long offset) {
    SpanningTransactions spanning = new SpanningTransactions(log, offset);
    spanning.close(log, offset, log.logEndOffset());
    return spanning.endOfMarkers;
  }

  /**
   * Lowers {@code end} so that the whole segments below it hold no record of a transaction whose
   * marker lies at or above {@code end}.
   */
  static long stableEnd(UnifiedLog log, long end) {
    List<LogSegment> segments = log.logSegments(0, end + 1);
    if (segments.isEmpty()) {
      return end;
    }
    long base = segments.get(segments.size() - 1).baseOffset();
    SpanningTransactions spanning = new SpanningTransactions(log, base);
    spanning.close(log, base, end);
    return spanning.open.values().stream().reduce(end, Math::min);
  }

  private boolean follow(RecordBatch batch) {
    if (batch.isControlBatch()) {
      open.remove(batch.producerId());
    } else if (batch.isTransactional()) {
      open.putIfAbsent(batch.producerId(), batch.baseOffset());
    }
    return true;
  }

  // Takes out the transactions whose markers lie in the range.
  private void close(UnifiedLog log, long from, long to) {
    if (open.isEmpty()) {
      return;
    }
    scan(
        log,
        from,
        to,
        batch -> {
          if (batch.isControlBatch() && open.remove(batch.producerId()) != null) {
            endOfMarkers = batch.nextOffset();
          }
          return !open.isEmpty();
        });
  }

  // Reads only the batches' headers, for as long as `visit` gives true.
  private static void scan(UnifiedLog log, long from, long to, Predicate<RecordBatch> visit) {
    try {
      for (LogSegment segment : log.logSegments(from, Math.max(from, to))) {
        for (RecordBatch batch : Logs.batchesFrom(segment, from)) {
          if (batch.lastOffset() >= to || !visit.test(batch)) {
            return;
          }
        }
      }
    } catch (IOException e) {
      throw new KafkaStorageException("Cannot read " + log.topicPartition(), e);
    }
  }

  private static Optional<List<ProducerStateEntry>> snapshotAt(UnifiedLog log, long offset) {
    File file = LogFileUtils.producerSnapshotFile(log.dir(), offset);
    try {
      return Optional.of(ProducerStateManager.readSnapshot(file));
    } catch (IOException | CorruptSnapshotException missing) {
      return Optional.empty();
    }
  }
}
