package org.kmirror.engine;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/**
 * The host's partition logs. {@code mirror_lib/log_store.h} has the contract.
 *
 * <p>The calls on one partition take effect in the order in which they were made; only {@link
 * #awaitReplicas} and a read from a remote tier let later ones pass. A call is refused as fenced
 * unless its leadership is the present one, and as a conflict unless the log ends at {@code
 * expectedEnd}.
 */
public interface LogStore {
  /** An epoch, and the offset of its first record. */
  record EpochStart(int epoch, long start) {}

  /**
   * A log's bounds and epochs.
   *
   * @param committedEnd the high watermark
   * @param epochs those of the batches, oldest first; not the leader's own until a batch has it
   * @param neverHeldBatch no replica has ever held a batch of this partition; false is safe
   * @param tier empty unless the log is tiered
   */
  record Description(
      long start,
      long end,
      long committedEnd,
      List<EpochStart> epochs,
      boolean neverHeldBatch,
      Optional<Tier> tier) {}

  /**
   * What a tiered log adds to its description.
   *
   * @param localStart the first offset on the local disk
   * @param cutFloor just above the highest offset that is uploaded or being uploaded, or 0
   * @param roomBytes how much may be appended before the local log is over its bound
   * @param draining local disk will be freed without another append or a higher limit
   * @param uploadHeld local retention waits for a segment that the limit keeps from being uploaded
   * @param trouble why uploads fail, or empty
   */
  record Tier(
      long localStart,
      long cutFloor,
      long roomBytes,
      boolean draining,
      boolean uploadHeld,
      String trouble) {}

  /** The log's end and high watermark after an append. */
  record Appended(long end, long committedEnd) {}

  /** Which replicas to wait for. */
  enum ReplicaSet {
    IN_SYNC,
    ALL_ASSIGNED
  }

  /** A transaction with records in the log, and no marker yet. */
  record OpenTransaction(
      long producerId, short producerEpoch, int coordinatorEpoch, long firstOffset) {}

  /**
   * How far retention and compaction have come, on whichever replica is furthest.
   *
   * @param start the highest log start
   * @param compactedEnd no record was removed because of a record or a marker at or above this
   * @param awaited the replicas that did not answer, and that the figures leave out
   */
  record CleanupExtent(long start, long compactedEnd, List<Integer> awaited) {}

  /**
   * The batches that one cut or {@link #preserve} kept, from {@code begin} up to {@code end}.
   *
   * @param id above that of any earlier tail of the partition on this broker, purged or not
   * @param cut where the log was cut; batches below it stayed in the log too
   * @param location where an operator finds it on this broker
   * @param kept as {@link #cut} was given it
   */
  record PreservedTail(
      PartitionId partition,
      long id,
      UUID topicId,
      long begin,
      long end,
      long cut,
      long bytes,
      long timeMs,
      String location,
      List<Long> kept) {}

  /** The log as it is now. */
  CompletableFuture<Description> describe(Leadership leadership);

  /**
   * Whole batches, committed or not, from the first whose last offset is at or above {@code
   * offset}: at least one, if there is one. They are the buffer's remaining bytes.
   */
  CompletableFuture<ByteBuffer> read(Leadership leadership, long offset, int maxBytes);

  /**
   * Stores whole batches unchanged, at the offsets that they carry.
   *
   * @param batches a read-only view of native memory that is FREED when the future completes:
   *     neither it nor a slice of it may be used after that
   */
  CompletableFuture<Appended> append(Leadership leadership, long expectedEnd, ByteBuffer batches);

  /**
   * Drops the batches from {@code offset} on, once those from {@code preserveFrom} are kept.
   *
   * @param kept the producers whose open transactions a stop commits again, for the tail to name
   */
  CompletableFuture<Void> cut(
      Leadership leadership,
      long expectedEnd,
      long offset,
      OptionalLong preserveFrom,
      List<Long> kept);

  /** Drops every batch, epoch and producer, and makes {@code offset} both start and end. */
  CompletableFuture<Void> restart(Leadership leadership, long expectedEnd, long offset);

  /** Raises the log's start, at most to the high watermark. Gives the new start. */
  CompletableFuture<Long> trim(Leadership leadership, long offset);

  /** Gives the brokers that do not hold the log at the time-out: none means success. */
  CompletableFuture<List<Integer>> awaitReplicas(
      Leadership leadership, ReplicaSet replicas, Duration timeout);

  /** The transactions that are open at the log's end. */
  CompletableFuture<List<OpenTransaction>> listOpenTransactions(Leadership leadership);

  /** Opens or closes the write gate for this leadership. See {@link Catalog#gate}. */
  CompletableFuture<Void> setWritable(Leadership leadership, boolean writable);

  /**
   * Lets each replica compact as if its log ended at {@code end}, until {@link #holdCleanup}, the
   * end of this leadership or the replica's restart. See {@link Catalog#cleanupOf}.
   */
  CompletableFuture<Void> allowCompaction(Leadership leadership, long end);

  /** Takes that back on each assigned replica, and ends any cleanup that is under way there. */
  CompletableFuture<CleanupExtent> holdCleanup(Leadership leadership);

  /**
   * In a topic of any mirror, a segment is uploaded only if it ends at or below the last {@code
   * end} that was given under the present leadership.
   */
  CompletableFuture<Void> allowUploads(Leadership leadership, long end);

  /** Keeps the batches from {@code begin} up to {@code end} as a tail, and leaves the log as is. */
  CompletableFuture<Void> preserve(Leadership leadership, long begin, long end);

  /**
   * Waits until no write that {@link Catalog#guardOf} refuses is on its way into the log. Gives the
   * transactional producers that have been refused since the last call.
   */
  CompletableFuture<List<Long>> awaitGuard(Leadership leadership);

  /**
   * While the guard holds acknowledgements, a write gets one once it ends at or below {@code
   * limit}. With {@code refuses}, producers' records are refused with an error that they retry.
   */
  CompletableFuture<Void> setAckLimit(Leadership leadership, long limit, boolean refuses);

  /** Begins to abort those of these producers' transactions that this broker coordinates. */
  CompletableFuture<Void> abortTransactions(List<Long> producerIds);

  /** Every tail that this broker holds, of any partition, led or not. */
  CompletableFuture<List<PreservedTail>> listPreservedTails();

  /**
   * At most {@code maxBytes} of the tail, from byte {@code position} on, and none only at its end.
   * They may begin and end inside a batch. NOT_FOUND for an unknown tail.
   */
  CompletableFuture<ByteBuffer> readPreservedTail(
      PartitionId partition, long id, long position, int maxBytes);

  /** Deletes a tail. NOT_FOUND for an unknown one. */
  CompletableFuture<Void> purgePreservedTail(PartitionId partition, long id);
}
