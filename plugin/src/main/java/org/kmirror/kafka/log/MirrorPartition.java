package org.kmirror.kafka.log;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.function.Consumer;
import kafka.cluster.Partition;
import kafka.server.BrokerServer;
import kafka.server.ReplicaManager;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.OffsetForLeaderEpochResponseData.EpochEndOffset;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.metadata.PartitionRegistration;
import org.apache.kafka.server.LogDeleteRecordsResult;
import org.apache.kafka.server.common.RequestLocal;
import org.apache.kafka.server.partition.PartitionListener;
import org.apache.kafka.server.storage.log.FetchParams;
import org.apache.kafka.storage.internals.checkpoint.OffsetCheckpoints;
import org.apache.kafka.storage.internals.log.AppendOrigin;
import org.apache.kafka.storage.internals.log.EpochEntry;
import org.apache.kafka.storage.internals.log.FetchDataInfo;
import org.apache.kafka.storage.internals.log.LogAppendInfo;
import org.apache.kafka.storage.internals.log.LogReadInfo;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.apache.kafka.storage.internals.log.VerificationGuard;
import org.kmirror.engine.HostException;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.Logs;
import org.kmirror.kafka.append.Batches;
import org.kmirror.kafka.append.EpochCache;
import org.kmirror.kafka.append.ProducerReset;
import org.kmirror.kafka.disks.DiskMoves;
import org.kmirror.kafka.disks.FutureLog;
import org.kmirror.kafka.sync.HeldListener;
import org.kmirror.kafka.tails.Tails;
import org.kmirror.kafka.tier.ReplicaTier;
import scala.Function1;
import scala.Option;
import scala.Tuple2;
import scala.runtime.BoxedUnit;

/**
 * Every partition of the broker, since an ordinary one may join a mirror, and one that has left its
 * mirror may still hold a reset for a new replica to apply.
 */
final class MirrorPartition extends PartitionCopy {
  private static final Internals.Field<ReadWriteLock> LEADER_LOCK =
      Internals.field(Partition.class, "leaderIsrUpdateLock", ReadWriteLock.class);

  /** Hears of the high watermark of a led partition whose gate is closed. It must not block. */
  interface CommitListener {
    void committed(TopicPartition partition, long end);
  }

  final Uuid topicId;
  final WriteGate gate;
  final WriteGuard guard;
  final ReplicaCleanup cleanup;
  final ReplicaTier tier;
  final EpochCache epochs = new EpochCache();
  final CallQueue calls = new CallQueue();
  final PartitionOrigin origin;
  // Held for reading, it keeps the leadership as it is, and the log on its disk. Held for writing,
  // it also keeps out every append and every fetch.
  final ReadWriteLock leaderLock = LEADER_LOCK.get(this);

  private final Tails tails;
  private final Checkpoints checkpoints;
  private final ReplicaResets resets;
  private final DiskMoves moves;
  private final CommitListener listener;
  private final Map<PartitionListener, HeldListener> heldListeners = new ConcurrentHashMap<>(0);
  private volatile FollowerProgress followers = new FollowerProgress();
  // A future log that must never take the log's place, or null.
  private volatile UnifiedLog outdated;
  // For the metadata loader's thread: whether it has had a role, and the epoch it is to lead in.
  private boolean hadRole;
  private int electedIn = -1;

  MirrorPartition(
      TopicIdPartition id,
      BrokerServer broker,
      WriteGate gate,
      WriteGuard guard,
      ReplicaCleanup cleanup,
      Tails tails,
      Checkpoints checkpoints,
      UnfinishedResets unfinished,
      DiskMoves moves,
      PartitionOrigin origin,
      CommitListener listener) {
    super(id, broker.replicaManager());
    this.topicId = id.topicId();
    this.gate = gate;
    this.guard = guard;
    this.cleanup = cleanup;
    this.tier =
        new ReplicaTier(
            broker, this, leaderLock.writeLock(), id, gate::isInMirror, cleanup::allowedUnder);
    this.tails = tails;
    this.checkpoints = checkpoints;
    this.resets = new ReplicaResets(this, epochs, checkpoints, unfinished);
    this.moves = moves;
    this.origin = origin;
    this.listener = listener;
  }

  /** This broker's replica, if it has one. It takes no lock. */
  static Optional<MirrorPartition> find(ReplicaManager replicas, TopicPartition name) {
    Option<Partition> hosted = replicas.onlinePartition(name);
    return hosted.isDefined() && hosted.get() instanceof MirrorPartition partition
        ? Optional.of(partition)
        : Optional.empty();
  }

  /** The same, if it is of the topic with that id. */
  static Optional<MirrorPartition> find(ReplicaManager replicas, TopicIdPartition id) {
    return find(replicas, id.topicPartition()).filter(it -> it.topicId.equals(id.topicId()));
  }

  FollowerProgress followers() {
    return followers;
  }

  /** From now on a follower counts only once it has fetched again. Gives the old record. */
  FollowerProgress forgetFollowers() {
    FollowerProgress old = followers;
    followers = new FollowerProgress();
    return old;
  }

  // Loading and leadership.

  @Override
  public void createLogIfNotExists(
      boolean isNew,
      boolean isFuture,
      OffsetCheckpoints highWatermarks,
      Option<Uuid> id,
      Option<Uuid> directory) {
    boolean first = (isFuture ? futureLog() : log()).isEmpty();
    if (first && !isFuture) {
      moves.checkOriginal(topicPartition(), topicId);
    }
    super.createLogIfNotExists(isNew, isFuture, highWatermarks, id, directory);
    if (!first) {
      return;
    }
    if (isFuture) {
      // It has outlived its original, and this log is a new one.
      if (futureLocalLogOrException().logEndOffset() > 0) {
        restartMove();
      }
      return;
    }
    UnifiedLog log = localLogOrException();
    origin.adopt(
        log,
        gate.isInMirror(),
        () -> {
          truncateFullyAndStartAt(0, false, Optional.empty());
          epochs.save(log);
        });
    resets.replayed(log, checkpoints.recoveredFrom(log));
    if (electedIn >= 0 && gate.isInMirror() && log.latestEpoch().isEmpty()) {
      epochs.expectElection(log, electedIn);
    }
    moves.resume(topicPartition(), topicId);
    maybeAddListener(
        new PartitionListener() {
          @Override
          public void onHighWatermarkUpdated(TopicPartition partition, long end) {
            if (isLeader() && !gate.isOpen(getLeaderEpoch())) {
              listener.committed(partition, end);
            }
          }
        });
  }

  @Override
  public boolean makeLeader(
      PartitionRegistration state,
      boolean isNew,
      OffsetCheckpoints highWatermarks,
      Option<Uuid> id,
      Option<Uuid> directory) {
    int epoch = getLeaderEpoch();
    List<EpochEntry> before = unifiedLog().map(epochs::ofBatches).orElse(List.of());
    electedIn = state.leaderEpoch;
    boolean newLeader = super.makeLeader(state, isFirstRole(), highWatermarks, id, directory);
    withLog(
        log -> {
          cleanup.onState(log, state);
          if (getLeaderEpoch() != epoch) {
            epochs.elected(log, getLeaderEpoch(), before);
          }
        });
    if (getLeaderEpoch() == epoch) {
      followers.recheck();
    } else {
      endLeadership();
    }
    return newLeader;
  }

  @Override
  public boolean makeFollower(
      PartitionRegistration state,
      boolean isNew,
      OffsetCheckpoints highWatermarks,
      Option<Uuid> id,
      Option<Uuid> directory) {
    electedIn = -1;
    final boolean newEpoch =
        super.makeFollower(state, isFirstRole(), highWatermarks, id, directory);
    withLog(
        log -> {
          cleanup.onState(log, state);
          if (gate.isInMirror()) {
            // Or it would claim that epoch in its fetches, and the source may since have used it.
            epochs.dropOwn(log);
          }
        });
    endLeadership();
    return newEpoch;
  }

  // What Kafka means by isNew, which it never says of a partition that it has found ready. While a
  // disk is offline, it makes a log for no other.
  private boolean isFirstRole() {
    boolean first = !hadRole;
    hadRole = true;
    return first;
  }

  /** Runs the action under the leader lock, if the replica has a log. */
  void withLog(Consumer<UnifiedLog> action) {
    Lock lock = leaderLock.readLock();
    lock.lock();
    try {
      unifiedLog().ifPresent(action);
    } finally {
      lock.unlock();
    }
  }

  private void endLeadership() {
    forgetFollowers().failWaits(HostException.Kind.FENCED, topicPartition() + " had an election");
  }

  // The write gate.

  @Override
  public LogAppendInfo appendRecordsToLeader(
      MemoryRecords records,
      AppendOrigin origin,
      int acks,
      RequestLocal local,
      VerificationGuard verified,
      short transactionVersion) {
    Lock lock = leaderLock.readLock();
    lock.lock();
    try {
      if (isLeader()) {
        gate.checkAppend(getLeaderEpoch(), origin);
        guard.checkAppend(getLeaderEpoch(), records, origin, acks);
        settle(localLogOrException());
      }
      return super.appendRecordsToLeader(
          records, origin, acks, local, verified, transactionVersion);
    } finally {
      lock.unlock();
    }
  }

  // Refusing only the append would let a mirrored producer with the same id fence this one.
  @Override
  public VerificationGuard maybeStartTransactionVerification(
      long producerId, int sequence, short epoch, boolean bumpsEpochs) {
    if (isLeader()) {
      gate.check(getLeaderEpoch());
      guard.checkOpen(producerId);
    }
    return super.maybeStartTransactionVerification(producerId, sequence, epoch, bumpsEpochs);
  }

  @Override
  public LogDeleteRecordsResult deleteRecordsOnLeader(long offset) {
    Lock lock = leaderLock.readLock();
    lock.lock();
    try {
      if (isLeader()) {
        gate.check(getLeaderEpoch());
        guard.checkOpen();
      }
      return super.deleteRecordsOnLeader(offset);
    } finally {
      lock.unlock();
    }
  }

  // Acknowledgements that wait for a synchronous mirror.

  @Override
  public Tuple2<Object, Errors> checkEnoughReplicasReachOffset(long end) {
    Tuple2<Object, Errors> replicated = super.checkEnoughReplicasReachOffset(end);
    // Read before failsAcks(), which begins in the same catalog in which the limit ends.
    long limit = guard.limit(getLeaderEpoch());
    if (guard.failsAcks()) {
      return new Tuple2<>(false, Errors.NOT_LEADER_OR_FOLLOWER);
    }
    return replicated._2() == Errors.NONE && end > limit
        ? new Tuple2<>(false, Errors.NONE)
        : replicated;
  }

  @Override
  public boolean maybeAddListener(PartitionListener added) {
    if (!Topic.GROUP_METADATA_TOPIC_NAME.equals(topic())) {
      return super.maybeAddListener(added);
    }
    long committed = unifiedLog().map(UnifiedLog::highWatermark).orElse(0L);
    HeldListener held =
        new HeldListener(added, topicPartition(), committed, () -> guard.limit(getLeaderEpoch()));
    removeListener(added);
    heldListeners.put(added, held);
    return super.maybeAddListener(held);
  }

  @Override
  public void removeListener(PartitionListener added) {
    PartitionListener held = heldListeners.remove(added);
    super.removeListener(held != null ? held : added);
  }

  void onAckLimit() {
    heldListeners.values().forEach(HeldListener::review);
  }

  /** Whether this broker leads it, and it has records that may not be acted on yet. */
  boolean awaitsConfirmation() {
    return isLeader()
        && unifiedLog()
            .filter(log -> !log.isEmpty() && log.logEndOffset() > guard.limit(getLeaderEpoch()))
            .isPresent();
  }

  // What a mirror's leader, every follower and a move between disks do alike.

  /** Stores nothing beyond a reset. The caller goes on from where the result ends. */
  @Override
  public Option<LogAppendInfo> appendRecordsToFollowerOrFutureReplica(
      MemoryRecords records, boolean isFuture, int leaderEpoch) {
    Lock lock = leaderLock.readLock();
    lock.lock();
    try {
      Option<LogAppendInfo> appended = appendThroughReset(records, isFuture, leaderEpoch);
      tier.appended(localLogOrException());
      return appended;
    } finally {
      lock.unlock();
    }
  }

  private Option<LogAppendInfo> appendThroughReset(
      MemoryRecords records, boolean isFuture, int leaderEpoch) {
    ByteBuffer bytes = records.buffer();
    if (!isFuture) {
      beforeCopying(localLogOrException(), bytes);
    }
    Batches reset = new Batches(bytes);
    if (!reset.nextReset()) {
      return super.appendRecordsToFollowerOrFutureReplica(records, isFuture, leaderEpoch);
    }
    UnifiedLog log = isFuture ? futureLocalLogOrException() : localLogOrException();
    MemoryRecords head =
        MemoryRecords.readableRecords(bytes.slice(bytes.position(), reset.bytesSoFar()));
    Option<LogAppendInfo> appended =
        super.appendRecordsToFollowerOrFutureReplica(head, isFuture, leaderEpoch);
    if (log.logEndOffset() == reset.lastOffset() + 1) {
      resets.appended(log, isFuture);
    }
    return appended;
  }

  /** Before batches are appended at their own offsets. The caller holds the leader lock. */
  void beforeCopying(UnifiedLog log, ByteBuffer batches) {
    Batches first = new Batches(batches);
    if (first.next()) {
      epochs.beforeAppend(log, first);
      origin.beforeAppend(log);
      cleanup.beforeAppend(log, batches);
    }
  }

  // Writes whatever was put off until the next append. The caller holds the leader lock.
  private void settle(UnifiedLog log) {
    if (!epochs.isSaved()) {
      epochs.save(log);
    }
    origin.beforeAppend(log);
  }

  @Override
  public void truncateTo(long offset, boolean isFuture) {
    if (isFuture) {
      ProducerReset.beforeTruncation(futureLocalLogOrException(), offset);
      super.truncateTo(offset, true);
      return;
    }
    withLog(
        log -> {
          // Kafka shortens a segment in place, and a preserved tail may share its file.
          tails.beside(log).separateAt(log, offset);
          ProducerReset.beforeTruncation(log, offset);
          truncate(log, () -> super.truncateTo(offset, false));
        });
  }

  @Override
  public void truncateFullyAndStartAt(long offset, boolean isFuture, Optional<Long> start) {
    if (isFuture) {
      super.truncateFullyAndStartAt(offset, true, start);
    } else {
      withLog(log -> truncate(log, () -> super.truncateFullyAndStartAt(offset, false, start)));
    }
  }

  private void truncate(UnifiedLog log, Runnable truncation) {
    long start = log.logStartOffset();
    long end = log.logEndOffset();
    truncation.run();
    if (log.logEndOffset() != end || log.isEmpty()) {
      cleanup.truncated(log);
    }
    if (log.logEndOffset() < end) {
      // Not the active segment, which the end of a reset may have begun meanwhile.
      resets.replayed(log, Math.max(log.logEndOffset() - 1, 0));
    }
    if (gate.isInMirror()) {
      if (log.logEndOffset() != end || log.logStartOffset() != start) {
        restartMove();
        tier.truncated(log);
      }
      epochs.truncated();
      if (log.logStartOffset() < start) {
        checkpoints.saveLogStarts();
      }
    }
  }

  // A move between disks.

  // The caller holds the leader lock.
  private void restartMove() {
    if (futureLog().isDefined()) {
      outdated = futureLog().get();
      moves.restart(this, outdated);
    }
  }

  /** Kafka calls this to tell the controller of the new directory, and then for the swap. */
  @Override
  public boolean runCallbackIfFutureReplicaCaughtUp(Function1<UnifiedLog, BoxedUnit> callback) {
    if (!futureLog().exists(it -> it.logEndOffset() == localLogOrException().logEndOffset())) {
      return false;
    }
    // Kafka takes its lock on appends first, and would deadlock with one that holds this for
    // reading.
    Lock lock = leaderLock.writeLock();
    lock.lock();
    try {
      return !futureLog().contains(outdated)
          && super.runCallbackIfFutureReplicaCaughtUp(future -> handOver(future, callback));
    } finally {
      lock.unlock();
    }
  }

  private BoxedUnit handOver(UnifiedLog future, Function1<UnifiedLog, BoxedUnit> callback) {
    UnifiedLog log = localLogOrException();
    settle(log);
    cleanup.mark.load(log);
    FutureLog.copyFiles(log, future, PartitionOrigin.STAMP, CompactionMark.FILE);
    callback.apply(future);
    if (localLogOrException() == future) {
      FutureLog.takeOver(log, future);
    }
    return BoxedUnit.UNIT;
  }

  // What a leader tells its followers.

  @Override
  public LogReadInfo fetchRecords(
      FetchParams params,
      FetchRequest.PartitionData request,
      long timeMs,
      int maxBytes,
      boolean minOneBatch,
      boolean updateState) {
    // Taken first, so that a fetch which a cut overtakes goes to the old record.
    FollowerProgress progress = followers;
    if (params.isFromFollower() && request.lastFetchedEpoch.isPresent() && isBlankMirror()) {
      return divergesFromTheStart(request);
    }
    LogReadInfo read =
        super.fetchRecords(params, request, timeMs, maxBytes, minOneBatch, updateState);
    if (params.isFromFollower() && updateState && read.divergingEpoch().isEmpty()) {
      progress.fetched(params.replicaId, request.fetchOffset);
    }
    return read;
  }

  private boolean isBlankMirror() {
    UnifiedLog log = localLogOrException();
    return log.isEmpty() && !gate.isOpen(getLeaderEpoch()) && epochs.ofBatches(log).isEmpty();
  }

  // The follower holds batches from before a restart. Told to cut at our end, it would keep those
  // below it out of sight, and with them their producers and open transactions.
  private LogReadInfo divergesFromTheStart(FetchRequest.PartitionData request) {
    UnifiedLog log = localLogWithEpochOrThrow(request.currentLeaderEpoch, true);
    FetchResponseData.EpochEndOffset diverging =
        new FetchResponseData.EpochEndOffset()
            .setEpoch(request.lastFetchedEpoch.get())
            .setEndOffset(0);
    return new LogReadInfo(
        FetchDataInfo.empty(request.fetchOffset),
        Optional.of(diverging),
        log.highWatermark(),
        log.logStartOffset(),
        log.logEndOffset(),
        log.lastStableOffset());
  }

  /**
   * Kafka has no answer for an epoch above its cache's last, because that is always the leader's
   * own. In a mirror it is not, and whoever asked would go on asking for ever.
   */
  @Override
  public EpochEndOffset lastOffsetForLeaderEpoch(
      Optional<Integer> currentEpoch, int epoch, boolean onlyLeader) {
    EpochEndOffset answer = super.lastOffsetForLeaderEpoch(currentEpoch, epoch, onlyLeader);
    if (!isUndefined(answer) || epoch < 0 || epoch > getLeaderEpoch()) {
      return answer;
    }
    Lock lock = leaderLock.readLock();
    lock.lock();
    try {
      if (!isLeader()) {
        return answer;
      }
      UnifiedLog log = localLogOrException();
      // Asked again with appends held off, so that the epoch and the end belong together.
      synchronized (Logs.lockOf(log)) {
        answer = super.lastOffsetForLeaderEpoch(currentEpoch, epoch, onlyLeader);
        return isUndefined(answer)
            ? answer
                .setLeaderEpoch(log.latestEpoch().orElse(epoch))
                .setEndOffset(log.logEndOffset())
            : answer;
      }
    } finally {
      lock.unlock();
    }
  }

  private static boolean isUndefined(EpochEndOffset answer) {
    return answer.errorCode() == Errors.NONE.code() && answer.endOffset() < 0;
  }
}
