package org.kmirror.kafka.log;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.Optional;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.metadata.LeaderRecoveryState;
import org.apache.kafka.metadata.PartitionRegistration;
import org.apache.kafka.metadata.Replicas;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogToClean;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.engine.Catalog.Cleanup;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.MirrorTopics;
import org.kmirror.kafka.append.Batches;
import org.kmirror.kafka.tier.ReplicaTier;

/**
 * What retention and compaction may do to one replica, and how far they have come. Each reads the
 * catalog under this object's lock as it begins, so none begins on older terms once {@link #hold}
 * has returned.
 */
final class ReplicaCleanup {
  static final long NO_LIMIT = Long.MAX_VALUE;

  private static final Internals.Method<Integer> DELETE_BELOW_START =
      Internals.method(UnifiedLog.class, "deleteLogStartOffsetBreachedSegments", int.class);
  private static final Internals.Method<Integer> DELETE_BY_SIZE =
      Internals.method(UnifiedLog.class, "deleteRetentionSizeBreachedSegments", int.class);
  private static final Internals.Method<Integer> DELETE_BY_TIME =
      Internals.method(UnifiedLog.class, "deleteRetentionMsBreachedSegments", int.class);

  /**
   * A leader's leave to compact below {@code end}. One with an end of 0 takes that leave back.
   *
   * @param sequence rises with each that the leader gives, so that a late one can be told
   */
  record Grant(int leaderEpoch, long sequence, long end) {
    static final Comparator<Grant> ORDER =
        Comparator.comparingInt(Grant::leaderEpoch).thenComparingLong(Grant::sequence);

    Grant lowered(long to) {
      return new Grant(leaderEpoch, sequence, to);
    }
  }

  /**
   * One replica's part of a {@link org.kmirror.engine.LogStore.CleanupExtent}, and of the cut
   * floor.
   */
  record Extent(long start, long compactedEnd, long remoteEnd) {}

  /** The end of the markers of the transactions that span {@code offset}. */
  private record Decided(long offset, long end) {}

  final CompactionMark mark = new CompactionMark();

  private final TopicIdPartition partition;
  private final MirrorTopics topics;
  private final int nodeId;
  private volatile Grant grant = new Grant(-1, 0, 0);
  // The last grant that is known to split no transaction from its marker.
  private volatile Grant checked;
  private volatile Decided decided;
  private volatile boolean aborted;
  private volatile boolean inSync;

  ReplicaCleanup(TopicIdPartition partition, MirrorTopics topics, int nodeId) {
    this.partition = partition;
    this.topics = topics;
    this.nodeId = nodeId;
  }

  // What the leader asks.

  synchronized void take(Grant next) {
    if (Grant.ORDER.compare(next, grant) > 0) {
      grant = next;
    }
  }

  /**
   * Ends the cleanup that is under way. A compaction may take a moment to notice, but the figures
   * already count all that it set out to do.
   *
   * @param checkpoint the first dirty offset, as Kafka's cleaner has noted it
   * @param remoteEnd as {@link ReplicaTier#hold} gave it
   * @return a compacted end of {@link #NO_LIMIT} if it cannot be told
   */
  Extent hold(UnifiedLog log, long checkpoint, long remoteEnd) {
    long end;
    synchronized (this) {
      aborted = true;
      end = log.isEmpty() ? 0 : Math.max(checkpoint, mark.end(log));
    }
    return new Extent(ReplicaTier.start(log), withMarkers(log, end), remoteEnd);
  }

  // Kafka compacts by the outcome of a transaction, wherever its marker lies.
  private long withMarkers(UnifiedLog log, long end) {
    if (end <= log.logStartOffset() || end >= log.logEndOffset()) {
      return end;
    }
    Decided known = decided;
    if (known == null || known.offset != end) {
      known = new Decided(end, SpanningTransactions.endOfMarkers(log, end));
      decided = known;
    }
    return known.end;
  }

  // What Kafka's retention and cleaner ask.

  synchronized void deleteOldSegments(UnifiedLog log) throws IOException {
    Cleanup allowed = allowedUnder(log.config());
    if (allowed.compactsFreely()) {
      log.deleteOldSegments();
      return;
    }
    // There these two apply local retention, which takes no record out of the log.
    boolean uploaded = ReplicaTier.isUploaded(log);
    DELETE_BELOW_START.call(log);
    if (uploaded || allowed.bySize()) {
      DELETE_BY_SIZE.call(log);
    }
    if (uploaded || allowed.byTime()) {
      DELETE_BY_TIME.call(log);
    }
  }

  /** What may take records out of the log, if the topic has these settings. It takes no lock. */
  Cleanup allowedUnder(LogConfig config) {
    Cleanup allowed = allowed();
    return allowed.compactsFreely()
        ? allowed
        : new Cleanup(
            allowed.byTime() && isOwn(config, TopicConfig.RETENTION_MS_CONFIG),
            allowed.bySize() && isOwn(config, TopicConfig.RETENTION_BYTES_CONFIG),
            false);
  }

  // The catalog learns only at the next sync that the operator has removed a retention, and the
  // broker's default must not apply until then.
  private static boolean isOwn(LogConfig config, String retention) {
    return config.delete && config.overriddenConfigs.contains(retention);
  }

  /** Below which offset the log may be compacted. It takes no lock. */
  long limit(int leaderEpoch) {
    if (allowed().compactsFreely()) {
      return NO_LIMIT;
    }
    Grant last = grant;
    return last.leaderEpoch == leaderEpoch ? last.end : 0;
  }

  /** The part of Kafka's choice that may be done. If none, the {@link #limit} has dropped. */
  Optional<LogToClean> beginCompaction(LogToClean chosen, int leaderEpoch) {
    UnifiedLog log = chosen.log();
    Grant seen = grant;
    boolean unchecked = seen != checked && !allowed().compactsFreely();
    // This may read a segment, so it holds no lock.
    long stable = unchecked ? SpanningTransactions.stableEnd(log, seen.end) : seen.end;
    synchronized (this) {
      if (unchecked && grant == seen) {
        grant = seen.lowered(stable);
        checked = grant;
      }
      long limit = limit(leaderEpoch);
      if (limit != NO_LIMIT && (grant != checked || stable < seen.end)) {
        return Optional.empty();
      }
      LogToClean work = chosen;
      if (limit < chosen.firstUncleanableOffset()) {
        work = new LogToClean(log, chosen.firstDirtyOffset(), limit, false);
        if (limit <= chosen.firstDirtyOffset() || work.cleanableBytes() == 0) {
          grant = grant.lowered(0);
          return Optional.empty();
        }
      }
      mark.raise(log, work.firstUncleanableOffset());
      aborted = false;
      return Optional.of(work);
    }
  }

  boolean isCompactionAborted() {
    return aborted;
  }

  private Cleanup allowed() {
    return topics.cleanupOf(partition.topic(), partition.topicId());
  }

  // What the partition tells.

  void onState(UnifiedLog log, PartitionRegistration state) {
    inSync = Replicas.contains(state.isr, nodeId);
    if (inSync) {
      mark.caughtUp(log, state.leaderRecoveryState == LeaderRecoveryState.RECOVERING);
    }
  }

  /** A leader compacts only what its in-sync replicas hold, so their gaps are not of its making. */
  void beforeAppend(UnifiedLog log, ByteBuffer batches) {
    mark.clearIfEmpty(log);
    if (!inSync && new Batches(batches).hasGapFrom(log.logEndOffset())) {
      mark.copiesGaps(log);
    }
  }

  /** The grant was for the batches that are gone. */
  synchronized void truncated(UnifiedLog log) {
    grant = grant.lowered(0);
    decided = null;
    mark.clearIfEmpty(log);
  }
}
