package org.kmirror.kafka.tier;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;
import kafka.cluster.Partition;
import kafka.server.BrokerServer;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.errors.KafkaStorageException;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.storage.internals.log.LogConfig;
import org.apache.kafka.storage.internals.log.LogSegment;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.engine.Catalog.Cleanup;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.engine.LogStore;
import org.kmirror.kafka.Internals;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One replica's dealings with the remote tier. An uploaded segment cannot be cut, so in a mirror
 * none is uploaded beyond the engine's limit, and no cut goes below the last that was.
 */
public final class ReplicaTier {
  private static final Logger LOG = LoggerFactory.getLogger(ReplicaTier.class);
  private static final int BACKUP_READ_BYTES = 4 << 20;
  private static final Internals.Field<Long> HIGHEST_UPLOADED =
      Internals.field(UnifiedLog.class, "highestOffsetInRemoteStorage", long.class);

  /** Deletes local segments. */
  public interface Deletion {
    /** It may do so only by Kafka's own calls. */
    void run() throws IOException;
  }

  private final BrokerServer broker;
  private final Partition partition;
  private final TopicIdPartition id;
  private final BooleanSupplier isInMirror;
  private final Function<LogConfig, Cleanup> allowed;
  private final Uploads uploads;
  private final DeletedFiles deleted;
  private final LocalSegments local;
  private final Lock deleting = new ReentrantLock();
  private final Poller poller;
  // The highest that any replica gave at the last hold.
  private volatile long heldFloor;
  // Remote retention may be about to raise the log's start.
  private volatile boolean expiring;
  private volatile LogSegment active;

  /** {@code allowed} says what retention may do to the topic, if it has those settings. */
  public ReplicaTier(
      BrokerServer broker,
      Partition partition,
      Lock excludesReads,
      TopicIdPartition id,
      BooleanSupplier isInMirror,
      Function<LogConfig, Cleanup> allowed) {
    this.broker = broker;
    this.partition = partition;
    this.id = id;
    this.isInMirror = isInMirror;
    this.allowed = allowed;
    uploads = new Uploads(partition, isInMirror);
    deleted = new DeletedFiles(excludesReads);
    local = new LocalSegments(deleted);
    poller = new Poller(broker.kafkaScheduler(), this::drain);
  }

  /** The first offset on the local disk. */
  public static long localStart(UnifiedLog log) {
    return Math.max(log.logStartOffset(), log.logSegments().get(0).baseOffset());
  }

  /** The first offset that can be read. Kafka's start may lag when tiering is turned off. */
  public static long start(UnifiedLog log) {
    return log.remoteLogEnabled() ? log.logStartOffset() : localStart(log);
  }

  /** Whether Kafka uploads this log, and so lets {@code local.retention.*} rule its disk. */
  public static boolean isUploaded(UnifiedLog log) {
    return log.remoteLogEnabled() && !log.config().remoteLogCopyDisable();
  }

  // What the leader asks.

  /** Empty unless the log is tiered. It does not wait for the remote tier. */
  public Optional<LogStore.Tier> describe(UnifiedLog log) throws IOException {
    if (!log.remoteLogEnabled()) {
      heldFloor = 0;
      return Optional.empty();
    }
    long floor = floor(log);
    if (!isUploaded(log)) {
      return Optional.of(
          new LogStore.Tier(localStart(log), floor, Long.MAX_VALUE, false, false, ""));
    }
    long uploaded = remote().uploadedEnd(log);
    LocalSegments.Survey disk = local.survey(log);
    boolean due = disk.due() > 0;
    boolean frees = due && (disk.endOf(0) <= uploaded || mayUpload(log, uploaded));
    boolean held = due && disk.endOf(disk.due() - 1) > Math.max(uploaded, uploads.limit());
    wake();
    return Optional.of(
        new LogStore.Tier(
            localStart(log),
            floor,
            disk.room(),
            frees || disk.lingers(),
            held,
            trouble(log, uploaded)));
  }

  /** Replaces the limit, for this leadership. */
  public void allowUploads(UnifiedLog log, int leaderEpoch, long end) {
    uploads.allow(leaderEpoch, end);
    if (isUploaded(log)) {
      wake();
    }
  }

  /** Throws unless the log can be made to end at {@code offset}. */
  public void checkRewind(UnifiedLog log, long offset) {
    long floor = log.remoteLogEnabled() ? floor(log) : 0;
    if (offset < floor) {
      throw new HostException(
          Kind.UNSUPPORTED,
          "the offsets below " + floor + " are in the remote tier, which Kafka cannot truncate");
    }
  }

  /**
   * Deletes what an earlier log has left in the remote tier from {@code offset} on, before this one
   * takes its first batch. A mirror reuses topic ids and epochs, so Kafka would serve it.
   */
  public void deleteLeftovers(UnifiedLog log, long offset) {
    if (log.remoteLogEnabled()) {
      remote().segments().stream().filter(it -> it.endOffset() >= offset).forEach(remote()::delete);
    }
  }

  /** From below the local start. No batch means that the next one is local. */
  public CompletableFuture<ByteBuffer> read(long offset, int maxBytes) {
    return remote().read(offset, maxBytes);
  }

  /** Keeps the local segments while {@code backup} runs, and lets it read those before them. */
  public long keeping(ToLongFunction<LongFunction<ByteBuffer>> backup) {
    deleting.lock();
    try {
      return backup.applyAsLong(offset -> read(offset, BACKUP_READ_BYTES).join());
    } finally {
      deleting.unlock();
    }
  }

  /**
   * Where the remote tier ends, for all that this replica knows or has begun, and it begins nothing
   * more under an earlier leadership. Empty if it cannot tell yet.
   */
  public Optional<Long> hold(UnifiedLog log, int leaderEpoch) {
    uploads.yieldTo(leaderEpoch);
    if (!log.remoteLogEnabled()) {
      return Optional.of(0L);
    }
    if (!remote().isLoaded() || expiring && !allowed.apply(log.config()).compactsFreely()) {
      return Optional.empty();
    }
    // In this order, since an upload that has ended is listed.
    long begun = uploads.begunEnd();
    return Optional.of(Math.max(begun, remote().claimedEnd()));
  }

  /** The highest answer of any replica to {@link #hold}. */
  public void held(long floor) {
    heldFloor = floor;
  }

  // What the partition tells.

  /** On any replica, after an append of mirrored or replicated batches. */
  public void appended(UnifiedLog log) {
    if (isUploaded(log) && log.activeSegment() != active) {
      active = log.activeSegment();
      wake();
    }
  }

  /** Kafka lowers neither of these marks, since it expects no offset to be used again. */
  public void truncated(UnifiedLog log) {
    uploads.truncated();
    heldFloor = 0;
    HIGHEST_UPLOADED.set(log, -1L);
    try {
      log.updateLocalLogStartOffset(localStart(log));
    } catch (IOException e) {
      throw new KafkaStorageException("Cannot truncate " + id.topicPartition(), e);
    }
  }

  /** Runs a round of local retention, unless a backup or another round is under way. */
  public void retain(UnifiedLog log, Deletion deletion) throws IOException {
    if (!deleting.tryLock()) {
      return;
    }
    try {
      if (isUploaded(log) && isInMirror.getAsBoolean()) {
        FirstEpoch.extendToStart(log);
        // Kafka's mark outlasts the segments, if tiering is turned off and on.
        HIGHEST_UPLOADED.set(log, remote().uploadedEnd(log) - 1);
      }
      deletion.run();
    } finally {
      deleting.unlock();
    }
  }

  // What Kafka's tasks ask.

  void upload(Runnable task, Executor threads) {
    BooleanSupplier hasWork =
        () ->
            partition
                .unifiedLog()
                .filter(it -> mayUpload(it, remote().uploadedEnd(it)))
                .isPresent();
    if (uploads.run(task, threads, hasWork)) {
      wake();
    }
  }

  boolean admit(RemoteLogSegmentMetadata segment) {
    // The one before it may be due for deletion.
    wake();
    boolean readable =
        partition
            .unifiedLog()
            .filter(it -> FirstEpoch.covers(it, segment.startOffset()))
            .isPresent();
    return (readable || !isInMirror.getAsBoolean()) && uploads.begin(segment.endOffset() + 1);
  }

  void expire(Runnable kafka) {
    UnifiedLog log = partition.unifiedLog().orElse(null);
    if (log == null || !remote().isLoaded()) {
      return;
    }
    List<RemoteLogSegmentMetadata> segments;
    expiring = true;
    try {
      Cleanup cleanup = allowed.apply(log.config());
      if (cleanup.compactsFreely()) {
        kafka.run();
        return;
      }
      // Listed before the start is read, or a log that restarts lower could lose new uploads.
      segments = remote().segments();
      RemoteRetention.raiseStart(log, segments, cleanup);
    } finally {
      expiring = false;
    }
    RemoteRetention.report(broker.brokerTopicStats(), id, segments);
    for (RemoteLogSegmentMetadata segment : RemoteRetention.below(log.logStartOffset(), segments)) {
      // Its files could arrive after their deletion, and would then stay for good.
      boolean mayBeUploading = RemoteLog.isUnfinished(segment) && uploads.begunEnd() != 0;
      if (partition.isLeader() && !mayBeUploading) {
        remote().delete(segment);
      }
    }
  }

  // Uploading and deleting as fast as a first copy writes.

  private void wake() {
    if (isInMirror.getAsBoolean()) {
      poller.wake();
    }
  }

  // Gives whether to look again soon. Nothing tells a follower of an upload.
  private boolean drain() {
    UnifiedLog log = partition.unifiedLog().filter(ReplicaTier::isUploaded).orElse(null);
    if (log == null) {
      return false;
    }
    try {
      retain(log, () -> local.deleteDue(log, HIGHEST_UPLOADED.get(log) + 1));
      boolean leads = partition.isLeader();
      if (leads && mayUpload(log, HIGHEST_UPLOADED.get(log) + 1)) {
        uploads.hasten(this);
      }
      LocalSegments.Survey disk = local.survey(log);
      // A stopped topic fills no faster than any other, so it keeps its files as Kafka would.
      boolean isCopy = !allowed.apply(log.config()).compactsFreely();
      boolean isFull = isCopy && disk.room() < log.config().segmentSize();
      return isFull && deleted.free(uploads.unreadEnd(), leads) || !leads && disk.due() > 0;
    } catch (IOException | RuntimeException e) {
      LOG.warn("Leaving the local retention of {} to Kafka: {}", id.topicPartition(), e.toString());
      return false;
    }
  }

  // Whether the first segment that reaches beyond `uploadedEnd` can be uploaded now.
  private boolean mayUpload(UnifiedLog log, long uploadedEnd) {
    long from = Math.max(uploadedEnd, log.logStartOffset());
    List<LogSegment> segments = log.logSegments(from, Long.MAX_VALUE);
    return segments.size() > 1
        && segments.get(1).baseOffset() <= Math.min(uploads.limit(), log.lastStableOffset())
        && FirstEpoch.covers(log, segments.get(0).baseOffset());
  }

  private long floor(UnifiedLog log) {
    // In this order, as in hold().
    long begun = uploads.begunEnd();
    // The local start holds even while the remote log metadata is loading.
    long uploaded = Math.max(remote().uploadedEnd(log), localStart(log));
    long floor = Math.max(Math.max(begun, heldFloor), uploaded);
    return log.isEmpty() || floor <= log.logStartOffset() ? 0 : floor;
  }

  private String trouble(UnifiedLog log, long uploadedEnd) {
    if (!remote().isLoaded()) {
      return "Kafka is loading the remote log metadata";
    }
    if (uploads.isFailing()) {
      return "the last upload failed, and the broker's log says why";
    }
    long next = Math.max(uploadedEnd, localStart(log));
    return next >= log.activeSegment().baseOffset() || FirstEpoch.covers(log, next)
        ? ""
        : "Kafka cannot tier batches without a leader epoch, such as that at offset " + next;
  }

  // Only for a log that is tiered.
  private RemoteLog remote() {
    return new RemoteLog(broker.remoteLogManagerOpt().get(), id);
  }
}
