package org.kmirror.kafka.tier;

import java.io.IOException;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.server.storage.log.FetchIsolation;
import org.apache.kafka.storage.internals.epoch.LeaderEpochFileCache;
import org.apache.kafka.storage.internals.log.EpochEntry;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.Logs;

/**
 * Kafka finds a remote segment by the epoch of the offset that is asked for. The copy of a log that
 * was once compacted can begin with a gap, which has no epoch. Nobody could read that copy from its
 * start, so the first epoch is made to begin there.
 */
final class FirstEpoch {
  private static final Internals.Field<ReadWriteLock> CACHE_LOCK =
      Internals.field(LeaderEpochFileCache.class, "lock", ReadWriteLock.class);
  private static final Internals.Field<Map<Integer, EpochEntry>> ENTRIES =
      Internals.field(LeaderEpochFileCache.class, "epochs", Map.class);
  private static final Internals.Method<Void> SAVE =
      Internals.method(LeaderEpochFileCache.class, "writeIfDirExists", void.class);

  private FirstEpoch() {}

  /** Whether a segment could be read from here on, once it is in the remote tier. */
  static boolean covers(UnifiedLog log, long offset) {
    long first = Math.max(offset, log.logStartOffset());
    return log.leaderEpochCache().epochForOffset(first).isPresent();
  }

  /** Call it before any local segment is deleted. */
  static void extendToStart(UnifiedLog log) throws IOException {
    synchronized (Logs.lockOf(log)) {
      LeaderEpochFileCache cache = log.leaderEpochCache();
      long start = log.logStartOffset();
      Optional<EpochEntry> first = cache.earliestEntry().filter(it -> it.startOffset() > start);
      if (first.isEmpty() || ReplicaTier.localStart(log) > start || !beginsIn(log, first.get())) {
        return;
      }
      Lock lock = CACHE_LOCK.get(cache).writeLock();
      lock.lock();
      try {
        ENTRIES.get(cache).put(first.get().epoch(), new EpochEntry(first.get().epoch(), start));
      } finally {
        lock.unlock();
      }
      SAVE.call(cache);
    }
  }

  private static boolean beginsIn(UnifiedLog log, EpochEntry entry) throws IOException {
    Iterator<? extends RecordBatch> batches =
        log.read(log.logStartOffset(), 1, FetchIsolation.LOG_END, true).records.batchIterator();
    return batches.hasNext() && batches.next().partitionLeaderEpoch() == entry.epoch();
  }
}
