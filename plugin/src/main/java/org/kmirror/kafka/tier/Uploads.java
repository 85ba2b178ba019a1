package org.kmirror.kafka.tier;

import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import kafka.cluster.Partition;
import org.apache.kafka.server.common.OffsetAndEpoch;
import org.apache.kafka.server.log.remote.storage.RemoteLogManager;
import org.kmirror.kafka.Internals;

/** The limit on one replica's uploads, and the runs of Kafka's task that makes them. */
final class Uploads {
  private static final Internals.Field<Optional<OffsetAndEpoch>> COPIED =
      Internals.field(
          Internals.type(RemoteLogManager.class.getName() + "$RLMCopyTask"),
          "copiedOffsetOption",
          Optional.class);

  private record Copier(Runnable task, Executor threads) {}

  private final Partition partition;
  private final BooleanSupplier isInMirror;
  private final Lock running = new ReentrantLock();
  private final AtomicBoolean queued = new AtomicBoolean();
  // That of the last leadership here, or null. Once Kafka has cancelled it, it does nothing.
  private volatile Copier copier;
  // The task that is running, or null.
  private volatile Runnable present;
  private volatile boolean failing;
  private int epoch = -1;
  private long limit;
  // The end of the last segment that the present run has begun, or 0.
  private long begunEnd;
  // The segments that the present run has chosen, and the task's position, are of a longer log.
  private boolean truncated;

  Uploads(Partition partition, BooleanSupplier isInMirror) {
    this.partition = partition;
    this.isInMirror = isInMirror;
  }

  synchronized void allow(int leaderEpoch, long end) {
    failing &= leaderEpoch == epoch;
    epoch = leaderEpoch;
    limit = end;
  }

  /** This replica may not have heard yet that it has a successor. */
  synchronized void yieldTo(int leaderEpoch) {
    if (epoch < leaderEpoch) {
      limit = 0;
    }
  }

  /** A segment may be uploaded if the next one begins at or below this. */
  synchronized long limit() {
    if (!isInMirror.getAsBoolean()) {
      return Long.MAX_VALUE;
    }
    return partition.isLeader() && partition.getLeaderEpoch() == epoch ? limit : 0;
  }

  /** Whether the upload of a segment with this end may go ahead. */
  synchronized boolean begin(long end) {
    if (truncated || end > limit()) {
      return false;
    }
    begunEnd = end;
    return true;
  }

  synchronized long begunEnd() {
    return begunEnd;
  }

  synchronized void truncated() {
    truncated = true;
  }

  /** Of the segments that have already left the log, no upload reads one that ends by here. */
  long unreadEnd() {
    Runnable task = present;
    return task == null ? Long.MAX_VALUE : COPIED.get(task).map(it -> it.offset() + 1).orElse(0L);
  }

  /** Whether the last upload that was begun has failed. */
  boolean isFailing() {
    return failing;
  }

  /**
   * Runs Kafka's task, unless it could only be refused: it would charge the segment to the broker's
   * copy quota each time. Gives whether it has uploaded anything.
   */
  boolean run(Runnable task, Executor threads, BooleanSupplier hasWork) {
    copier = new Copier(task, threads);
    if (!running.tryLock()) {
      return false;
    }
    try {
      present = task;
      forgetTruncated(task);
      // Its first run also sets the log's start from the remote tier.
      if (!isInMirror.getAsBoolean() || COPIED.get(task).isEmpty() || hasWork.getAsBoolean()) {
        task.run();
      }
      return finish(task);
    } finally {
      present = null;
      running.unlock();
    }
  }

  /** Has {@code replica} upload now. After a failure, only Kafka's own timer tries again. */
  void hasten(ReplicaTier replica) {
    Copier last = copier;
    if (last == null || failing || queued.getAndSet(true)) {
      return;
    }
    try {
      last.threads.execute(
          () -> {
            queued.set(false);
            if (copier.task == last.task) {
              replica.upload(last.task, last.threads);
            }
          });
    } catch (RejectedExecutionException shuttingDown) {
      queued.set(false);
    }
  }

  private synchronized void forgetTruncated(Runnable task) {
    if (truncated) {
      COPIED.set(task, Optional.empty());
      truncated = false;
    }
  }

  private synchronized boolean finish(Runnable task) {
    if (begunEnd == 0) {
      return false;
    }
    failing = COPIED.get(task).map(copied -> copied.offset() + 1 < begunEnd).orElse(true);
    begunEnd = 0;
    return !failing;
  }
}
