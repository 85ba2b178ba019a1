package org.kmirror.kafka.tier;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.server.common.OffsetAndEpoch;
import org.apache.kafka.server.log.remote.storage.RemoteLogManager;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentState;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.apache.kafka.server.storage.log.FetchIsolation;
import org.apache.kafka.storage.internals.log.RemoteLogReadResult;
import org.apache.kafka.storage.internals.log.RemoteStorageFetchInfo;
import org.apache.kafka.storage.internals.log.UnifiedLog;
import org.kmirror.engine.HostException;
import org.kmirror.engine.HostException.Kind;
import org.kmirror.kafka.Internals;

/** One partition's segments in the remote tier. Whatever fails here is retriable. */
record RemoteLog(RemoteLogManager manager, TopicIdPartition id) {
  private static final long READ_SECONDS = 30;
  private static final Internals.Method<OffsetAndEpoch> HIGHEST_OFFSET =
      Internals.method(
          RemoteLogManager.class,
          "findHighestRemoteOffset",
          OffsetAndEpoch.class,
          TopicIdPartition.class,
          UnifiedLog.class);
  private static final Internals.Method<Boolean> DELETE =
      Internals.method(
          RemoteLogManager.class,
          "deleteRemoteLogSegment",
          boolean.class,
          RemoteLogSegmentMetadata.class,
          Predicate.class);

  static boolean isReadable(RemoteLogSegmentMetadata segment) {
    return segment.state() == RemoteLogSegmentState.COPY_SEGMENT_FINISHED;
  }

  static boolean isUnfinished(RemoteLogSegmentMetadata segment) {
    return segment.state() == RemoteLogSegmentState.COPY_SEGMENT_STARTED;
  }

  static boolean isBeingDeleted(RemoteLogSegmentMetadata segment) {
    return !isReadable(segment) && !isUnfinished(segment);
  }

  /** Whether this broker has read the partition's remote log metadata. */
  boolean isLoaded() {
    return manager.isPartitionReady(id.topicPartition());
  }

  /** In any state, and in the order of their ends. */
  List<RemoteLogSegmentMetadata> segments() {
    if (!isLoaded()) {
      throw new HostException(Kind.RETRIABLE, "Kafka is loading the remote log metadata");
    }
    List<RemoteLogSegmentMetadata> all = new ArrayList<>();
    try {
      manager.remoteLogMetadataManager().listRemoteLogSegments(id).forEachRemaining(all::add);
    } catch (RemoteStorageException | KafkaException e) {
      throw failure("list", e);
    }
    all.sort(Comparator.comparingLong(RemoteLogSegmentMetadata::endOffset));
    return all;
  }

  /** Where the readable segments end that fit the log's epochs. 0 if that is unknown. */
  long uploadedEnd(UnifiedLog log) {
    try {
      return isLoaded() ? HIGHEST_OFFSET.call(manager, id, log).offset() + 1 : 0;
    } catch (IllegalStateException | KafkaException unloadedMeanwhile) {
      return 0;
    }
  }

  /** Where the last segment ends that is there or may yet arrive, from whichever leader. */
  long claimedEnd() {
    return segments().stream()
        .filter(segment -> !isBeingDeleted(segment))
        .mapToLong(segment -> segment.endOffset() + 1)
        .max()
        .orElse(0);
  }

  void delete(RemoteLogSegmentMetadata segment) {
    try {
      Predicate<RemoteLogSegmentMetadata> always = any -> true;
      DELETE.call(manager, segment, always);
    } catch (IllegalStateException | KafkaException e) {
      throw failure("delete from", e);
    }
  }

  /** Whole batches, or none if the remote tier has only a gap from {@code offset} on. */
  CompletableFuture<ByteBuffer> read(long offset, int maxBytes) {
    FetchRequest.PartitionData place =
        new FetchRequest.PartitionData(id.topicId(), offset, -1, maxBytes, Optional.empty());
    CompletableFuture<RemoteLogReadResult> read = new CompletableFuture<>();
    try {
      manager.asyncRead(
          new RemoteStorageFetchInfo(maxBytes, true, id, place, FetchIsolation.LOG_END),
          read::complete);
    } catch (RejectedExecutionException busy) {
      read.completeExceptionally(busy);
    }
    return read.orTimeout(READ_SECONDS, TimeUnit.SECONDS).handle(RemoteLog::batchesOf);
  }

  private static ByteBuffer batchesOf(RemoteLogReadResult result, Throwable unanswered) {
    Throwable error = result == null ? unanswered : result.error().orElse(null);
    if (error != null) {
      throw failure("read", error);
    }
    MemoryRecords records = (MemoryRecords) result.fetchDataInfo().orElseThrow().records;
    return records.buffer().slice().limit(records.validBytes());
  }

  private static HostException failure(String verb, Throwable cause) {
    return new HostException(
        Kind.RETRIABLE, "cannot " + verb + " the remote tier: " + cause, cause);
  }
}
