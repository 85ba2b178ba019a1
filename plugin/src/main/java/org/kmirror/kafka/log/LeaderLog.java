package org.kmirror.kafka.log;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.Lock;
import kafka.cluster.Partition;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.errors.OffsetOutOfRangeException;
import org.apache.kafka.common.record.internal.FileRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.Records;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.server.storage.log.FetchIsolation;
import org.apache.kafka.storage.internals.log.LogStartOffsetIncrementReason;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.Leadership;
import org.kmirror.engine.LogStore;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.append.AppendLimits;
import org.kmirror.kafka.append.Batches;
import org.kmirror.kafka.append.PlainRun;
import org.kmirror.kafka.tails.TailStore;
import org.kmirror.kafka.tails.Tails;
import org.kmirror.kafka.tier.ReplicaTier;
import scala.Option;

/**
 * The calls of {@link LogStore} on one partition, under one leadership. They block, and must run
 * one at a time.
 */
final class LeaderLog {
  private static final Internals.Method<Boolean> RAISE_HIGH_WATERMARK =
      Internals.method(
          Partition.class, "maybeIncrementLeaderHW", boolean.class, UnifiedLog.class, long.class);

  private final ReplicaManager replicas;
  private final MirrorPartition partition;
  private final Leadership leadership;
  private final CleanupCalls cleanup;

  private interface Action<T, E extends Exception> {
    T run(UnifiedLog log) throws E;
  }

  LeaderLog(
      ReplicaManager replicas,
      MirrorPartition partition,
      Leadership leadership,
      CleanupCalls cleanup) {
    this.replicas = replicas;
    this.partition = partition;
    this.leadership = leadership;
    this.cleanup = cleanup;
  }

  static HostException fenced(Leadership leadership) {
    return new HostException(
        Kind.FENCED,
        "this broker does not lead " + leadership.partition() + " in epoch " + leadership.epoch());
  }

  LogStore.Description describe() throws IOException {
    return shared(
        log -> {
          List<LogStore.EpochStart> epochs =
              partition.epochs.ofBatches(log).stream()
                  .map(entry -> new LogStore.EpochStart(entry.epoch(), entry.startOffset()))
                  .toList();
          boolean neverHeldBatch = log.isEmpty() && partition.origin.isBlank();
          return new LogStore.Description(
              ReplicaTier.start(log),
              log.logEndOffset(),
              log.highWatermark(),
              epochs,
              neverHeldBatch,
              partition.tier.describe(log));
        });
  }

  /** A read from the remote tier lets later calls pass it. */
  CompletableFuture<ByteBuffer> read(long offset, int maxBytes) throws IOException {
    return shared(
        log -> {
          long from = Math.max(offset, ReplicaTier.start(log));
          long localStart = ReplicaTier.localStart(log);
          if (from >= localStart) {
            return CompletableFuture.completedFuture(readBatches(log, from, maxBytes));
          }
          return partition
              .tier
              .read(from, maxBytes)
              .thenApply(
                  remote -> remote.hasRemaining() ? remote : readAfterGap(localStart, maxBytes));
        });
  }

  LogStore.Appended append(long expectedEnd, ByteBuffer batches) throws IOException {
    UnifiedLog before = shared(log -> checkEnd(log, expectedEnd));
    Batches first = new Batches(batches);
    if (before.isEmpty() && partition.epochs.ofBatches(before).isEmpty() && first.next()) {
      partition.tier.deleteLeftovers(before, Math.min(expectedEnd, first.baseOffset()));
    }
    LogStore.Appended appended =
        shared(
            log -> {
              checkEnd(log, expectedEnd);
              AppendLimits.check(log, batches, leadership.epoch());
              for (ByteBuffer rest = batches.slice(); rest.hasRemaining(); ) {
                ByteBuffer piece = rest.slice(rest.position(), AppendLimits.bytesAtOnce(log, rest));
                partition.beforeCopying(log, piece);
                piece.position(PlainRun.append(log, piece));
                rest.position(rest.position() + piece.position() + store(piece.slice()));
              }
              RAISE_HIGH_WATERMARK.call(partition, log, System.currentTimeMillis());
              return new LogStore.Appended(log.logEndOffset(), log.highWatermark());
            });
    wakeFetches();
    return appended;
  }

  void cut(long expectedEnd, long offset, OptionalLong preserveFrom, List<Long> kept, Tails all)
      throws IOException {
    UnifiedLog log = shared(led -> checkCut(led, expectedEnd, offset));
    if (offset == expectedEnd) {
      return;
    }
    TailStore tails = all.beside(log);
    // The cleaner would replace segments under the copy, which may be long and so holds no lock.
    replicas.logManager().abortAndPauseCleaning(partition.topicPartition());
    try {
      OptionalLong tail = OptionalLong.empty();
      if (preserveFrom.isPresent()) {
        long from = Math.max(preserveFrom.getAsLong(), ReplicaTier.start(log));
        tail =
            OptionalLong.of(
                partition.tier.keeping(
                    remote ->
                        tails.keep(
                            leadership, log, from, offset, log.logEndOffset(), kept, remote)));
      }
      try {
        rewind(expectedEnd, offset, false);
      } catch (HostException refused) {
        tail.ifPresent(tails::discard);
        throw refused;
      }
    } finally {
      replicas.logManager().resumeCleaning(partition.topicPartition());
    }
  }

  void restart(long expectedEnd, long offset) throws IOException {
    rewind(expectedEnd, offset, true);
  }

  long trim(long offset) {
    return shared(
        log -> {
          partition.epochs.dropOwn(log);
          log.maybeIncrementLogStartOffset(
              Math.min(offset, log.highWatermark()),
              LogStartOffsetIncrementReason.LeaderOffsetIncremented);
          return log.logStartOffset();
        });
  }

  CompletableFuture<List<Integer>> awaitReplicas(
      LogStore.ReplicaSet set, Duration timeout, Executor executor) {
    long end = shared(UnifiedLog::logEndOffset);
    return partition.followers().await(end, () -> shared(log -> followers(set)), timeout, executor);
  }

  List<LogStore.OpenTransaction> openTransactions() {
    return shared(UnifiedLog::activeProducers).stream()
        .filter(producer -> producer.currentTxnStartOffset() >= 0)
        .map(
            producer ->
                new LogStore.OpenTransaction(
                    producer.producerId(),
                    (short) producer.producerEpoch(),
                    producer.coordinatorEpoch(),
                    producer.currentTxnStartOffset()))
        .sorted(Comparator.comparingLong(LogStore.OpenTransaction::firstOffset))
        .toList();
  }

  void setWritable(boolean writable) {
    exclusive(
        log -> {
          partition.gate.set(leadership.epoch(), writable);
          return null;
        });
  }

  List<Long> awaitGuard() {
    return exclusive(log -> partition.guard.takeRefused());
  }

  void setAckLimit(long limit, boolean refuses) {
    shared(
        log -> {
          partition.guard.setLimit(leadership.epoch(), limit, refuses);
          return null;
        });
    partition.onAckLimit();
    wakeFetches();
  }

  void allowUploads(long end) {
    shared(
        log -> {
          partition.tier.allowUploads(log, leadership.epoch(), end);
          return null;
        });
  }

  void allowCompaction(long end) {
    shared(
        log -> {
          cleanup.allow(partition, Math.min(end, log.logEndOffset()));
          return null;
        });
  }

  CompletableFuture<LogStore.CleanupExtent> holdCleanup() {
    return shared(log -> cleanup.hold(partition, log.logEndOffset()));
  }

  void preserve(long begin, long end, Tails all) {
    UnifiedLog log = shared(led -> led);
    TailStore tails = all.beside(log);
    replicas.logManager().abortAndPauseCleaning(partition.topicPartition());
    try {
      long to = Math.min(end, log.logEndOffset());
      long from = Math.max(begin, ReplicaTier.start(log));
      if (from >= to) {
        return;
      }
      long tail =
          partition.tier.keeping(
              remote -> tails.keep(leadership, log, from, to, to, List.of(), remote));
      try {
        // As a follower, this replica may have been truncated under the copy.
        shared(led -> led);
      } catch (HostException refused) {
        tails.discard(tail);
        throw refused;
      }
    } finally {
      replicas.logManager().resumeCleaning(partition.topicPartition());
    }
  }

  private int store(ByteBuffer batches) {
    MemoryRecords records = MemoryRecords.readableRecords(batches);
    int stored =
        partition
            .appendRecordsToFollowerOrFutureReplica(records, false, leadership.epoch())
            .get()
            .validBytes();
    if (stored <= 0) {
      throw new HostException(Kind.FAILED, "Kafka skipped a batch of " + leadership.partition());
    }
    return stored;
  }

  // Makes `offset` the end, durably.
  private void rewind(long expectedEnd, long offset, boolean dropAll) throws IOException {
    UnifiedLog rewound =
        exclusive(
            log -> {
              checkEnd(log, expectedEnd);
              partition.tier.checkRewind(log, offset);
              // Or a grant that is still on its way would cover the batches that come next.
              cleanup.allow(partition, 0);
              partition.epochs.dropOwn(log);
              if (dropAll || offset <= log.logStartOffset()) {
                partition.truncateFullyAndStartAt(offset, false, Optional.empty());
              } else {
                partition.truncateTo(offset, false);
              }
              // Until the log reaches the offset at which the leadership began, Kafka admits no
              // follower to the ISR and tells no client the end offset.
              if ((Long) partition.leaderEpochStartOffsetOpt().get() > offset) {
                partition.leaderEpochStartOffsetOpt_$eq(Option.apply(offset));
              }
              // Under the lock: were the topic deleted first, Kafka would take the missing folder
              // for a failed disk.
              partition.epochs.save(log);
              partition.forgetFollowers().failWaits(Kind.CONFLICT, "the log has been truncated");
              return log;
            });
    wakeFetches();
    rewound.flush(true);
    Utils.flushDirIfExists(rewound.dir().toPath());
  }

  // A follower that is about to join the ISR counts: it could be elected.
  private Collection<Integer> followers(LogStore.ReplicaSet set) {
    Collection<Integer> members =
        set == LogStore.ReplicaSet.IN_SYNC
            ? partition.partitionState().maximalIsr()
            : partition.assignmentState().replicas();
    return members.stream().filter(id -> id != replicas.config().nodeId()).toList();
  }

  // Kafka would drop a batch that the cut splits, and yet leave the end inside it.
  private UnifiedLog checkCut(UnifiedLog log, long expectedEnd, long offset) throws IOException {
    checkEnd(log, expectedEnd);
    if (offset < expectedEnd) {
      partition.tier.checkRewind(log, offset);
    }
    Batches first = new Batches(readBatches(log, Math.max(offset, ReplicaTier.localStart(log)), 1));
    boolean splits = offset > log.logStartOffset() && first.next() && first.baseOffset() < offset;
    if (offset < 0 || offset > expectedEnd || splits) {
      throw new HostException(
          Kind.INVALID, "no batch of " + leadership.partition() + " ends at offset " + offset);
    }
    return log;
  }

  private UnifiedLog checkEnd(UnifiedLog log, long expectedEnd) {
    if (log.logEndOffset() != expectedEnd) {
      throw new HostException(
          Kind.CONFLICT,
          leadership.partition() + " ends at " + log.logEndOffset() + ", not " + expectedEnd);
    }
    return log;
  }

  private ByteBuffer readAfterGap(long localStart, int maxBytes) {
    try {
      return shared(log -> readBatches(log, localStart, maxBytes));
    } catch (IOException e) {
      throw new HostException(Kind.RETRIABLE, e.toString(), e);
    }
  }

  private static ByteBuffer readBatches(UnifiedLog log, long offset, int maxBytes)
      throws IOException {
    long from = Math.min(offset, log.logEndOffset());
    Records records;
    try {
      records = log.read(from, maxBytes, FetchIsolation.LOG_END, true).records;
    } catch (OffsetOutOfRangeException e) {
      throw new HostException(Kind.RETRIABLE, "retention overtook a read: " + e.getMessage());
    }
    ByteBuffer bytes = ByteBuffer.allocate(records.sizeInBytes());
    if (records instanceof FileRecords file) {
      file.readInto(bytes, 0);
    }
    return bytes.limit(MemoryRecords.readableRecords(bytes).validBytes());
  }

  // Never under the leader lock: completing a request takes it again, after a lock of its own.
  private void wakeFetches() {
    partition.tryCompleteDelayedRequests();
    replicas.tryCompleteActions();
  }

  private <T, E extends Exception> T shared(Action<T, E> action) throws E {
    return whileLeading(partition.leaderLock.readLock(), action);
  }

  private <T, E extends Exception> T exclusive(Action<T, E> action) throws E {
    return whileLeading(partition.leaderLock.writeLock(), action);
  }

  private <T, E extends Exception> T whileLeading(Lock lock, Action<T, E> action) throws E {
    lock.lock();
    try {
      if (!partition.isLeader() || partition.getLeaderEpoch() != leadership.epoch()) {
        throw fenced(leadership);
      }
      return action.run(partition.localLogOrException());
    } finally {
      lock.unlock();
    }
  }
}
