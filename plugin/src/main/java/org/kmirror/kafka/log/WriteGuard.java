package org.kmirror.kafka.log;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.TopicIdPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.internals.Topic;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.storage.internals.log.AppendOrigin;
import org.apache.kafka.storage.internals.log.RecordValidationException;
import org.kmirror.engine.Catalog;
import org.kmirror.kafka.MirrorTopics;
import org.kmirror.kafka.TopicIds;

/**
 * Makes one partition's writes depend on another cluster's mirror: it closes it for a switchover,
 * and holds its acknowledgements for synchronous mirroring. Like the gate, it follows the stored
 * catalog, so it is in force before the engine runs.
 */
final class WriteGuard {
  private static final int REFUSED_PRODUCERS_MAX = 10_000;
  private static final String CLOSED = "is closed for a switchover to another cluster";

  private record Known(Catalog catalog, Catalog.Guard guard) {}

  private record Limit(int leaderEpoch, long end, boolean refuses) {}

  private final TopicIdPartition partition;
  private final MirrorTopics topics;
  private final Refusals refusals;
  // Their coordinators write them with acks=1, and then wait for the high watermark themselves.
  private final boolean ofCoordinators;
  private final Set<Long> refused = ConcurrentHashMap.newKeySet(0);
  private volatile Known known = new Known(null, null);
  private volatile Limit limit = new Limit(Integer.MIN_VALUE, -1, false);

  WriteGuard(TopicIdPartition partition, MirrorTopics topics, Refusals refusals) {
    this.partition = partition;
    this.topics = topics;
    this.refusals = refusals;
    ofCoordinators = Topic.isInternal(partition.topic());
  }

  void setLimit(int leaderEpoch, long end, boolean refuses) {
    limit = new Limit(leaderEpoch, end, refuses);
  }

  /** A write may be acknowledged once it ends at or below this. */
  long limit(int leaderEpoch) {
    if (!guard().holdsAcks()) {
      return Long.MAX_VALUE;
    }
    Limit present = limit;
    return present.leaderEpoch() == leaderEpoch ? present.end() : -1;
  }

  boolean failsAcks() {
    return guard().failsAcks();
  }

  List<Long> takeRefused() {
    List<Long> producers = List.copyOf(refused);
    producers.forEach(refused::remove);
    return producers;
  }

  /** Throws what the client is to be told, if the partition is closed. */
  void checkOpen() {
    if (guard().refusesRecords()) {
      throw refusals.forNow(partition.topicPartition(), CLOSED);
    }
  }

  /** The same for a transactional producer, which is then remembered. */
  void checkOpen(long producerId) {
    if (guard().refusesRecords()) {
      noteRefused(producerId);
      throw refusals.forNow(partition.topicPartition(), CLOSED);
    }
  }

  /** Throws what the client is to be told, unless the guard lets these records be appended. */
  void checkAppend(int leaderEpoch, MemoryRecords records, AppendOrigin origin, int acks) {
    Catalog.Guard guard = guard();
    if (ofCoordinators || !(guard.refusesRecords() || guard.holdsAcks())) {
      return;
    }
    if (origin == AppendOrigin.COORDINATOR) {
      if (guard.refusesMarkers()) {
        throw refusals.forNow(partition.topicPartition(), CLOSED);
      }
      return;
    }
    ApiException refusal = refusalOf(guard, leaderEpoch, records.firstBatch(), acks);
    if (refusal != null) {
      // Only in this wrapping does Kafka pass the message on to the producer.
      throw new RecordValidationException(refusal, List.of());
    }
  }

  private ApiException refusalOf(
      Catalog.Guard guard, int leaderEpoch, RecordBatch batch, int acks) {
    boolean transactional = batch != null && batch.isTransactional();
    if (guard.refusesRecords()) {
      if (transactional) {
        noteRefused(batch.producerId());
      }
      return refusals.forNow(partition.topicPartition(), CLOSED);
    }
    if (transactional && guard.refusesTransactions()) {
      return refusals.forGood(
          partition.topicPartition(),
          "is mirrored synchronously without --transactions, so it takes no transactional write");
    }
    if (acks == 1) {
      return refusals.forGood(
          partition.topicPartition(), "is mirrored synchronously, which needs acks=all");
    }
    Limit present = limit;
    return present.refuses() && present.leaderEpoch() == leaderEpoch
        ? refusals.forNow(partition.topicPartition(), "has not heard from its synchronous mirror")
        : null;
  }

  private void noteRefused(long producerId) {
    if (refused.size() < REFUSED_PRODUCERS_MAX) {
      refused.add(producerId);
    }
  }

  // The library is asked once for each catalog, so an ordinary topic's writes pay nothing.
  private Catalog.Guard guard() {
    Catalog catalog = topics.catalog();
    Known present = known;
    if (present.catalog() != catalog) {
      present =
          new Known(
              catalog, catalog.guardOf(partition.topic(), TopicIds.toEngine(partition.topicId())));
      known = present;
    }
    return present.guard();
  }
}
