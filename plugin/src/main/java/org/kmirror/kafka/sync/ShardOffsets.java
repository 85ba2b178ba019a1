package org.kmirror.kafka.sync;

import static java.util.stream.Collectors.toSet;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordHelpers;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.apache.kafka.coordinator.group.OffsetAndMetadata;
import org.apache.kafka.coordinator.group.OffsetMetadataManager;
import org.apache.kafka.timeline.SnapshotRegistry;
import org.apache.kafka.timeline.TimelineHashMap;
import org.kmirror.engine.PartitionId;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.TopicIds;

/**
 * Finds offsets in one partition of {@code __consumer_offsets}. Use it only inside an operation of
 * that partition's coordinator. What is wanted is given as each partition's topic id.
 */
final class ShardOffsets {
  private static final Class<?> OFFSETS =
      Internals.type(OffsetMetadataManager.class.getName() + "$Offsets");
  private static final Internals.Field<OffsetMetadataManager> MANAGER =
      Internals.field(
          GroupCoordinatorShard.class, "offsetMetadataManager", OffsetMetadataManager.class);
  private static final Internals.Field<Object> STORED =
      Internals.field(OffsetMetadataManager.class, "offsets", Object.class);
  private static final Internals.Field<Map<Long, Object>> IN_TRANSACTIONS =
      Internals.field(OffsetMetadataManager.class, "pendingTransactionalOffsets", Map.class);
  private static final Internals.Method<Boolean> IS_IN_TRANSACTION =
      Internals.method(
          OffsetMetadataManager.class,
          "hasPendingTransactionalOffsets",
          boolean.class,
          String.class,
          String.class,
          int.class);
  private static final Internals.Field<
          TimelineHashMap<
              String, TimelineHashMap<String, TimelineHashMap<Integer, OffsetAndMetadata>>>>
      BY_GROUP = Internals.field(OFFSETS, "offsetsByGroup", TimelineHashMap.class);

  private final OffsetMetadataManager manager;

  /** One group's offset in one partition. */
  record Found(String group, PartitionId partition, OffsetAndMetadata stored) {
    CoordinatorRecord replaced(long offset, OptionalInt epoch, String metadata, long nowMs) {
      return GroupCoordinatorRecordHelpers.newOffsetCommitRecord(
          group,
          partition.topic(),
          partition.partition(),
          new OffsetAndMetadata(
              offset, epoch, metadata, nowMs, OptionalLong.empty(), stored.topicId));
    }

    CoordinatorRecord deleted() {
      return GroupCoordinatorRecordHelpers.newOffsetCommitTombstoneRecord(
          group, partition.topic(), partition.partition());
    }
  }

  ShardOffsets(GroupCoordinatorShard shard) {
    this.manager = MANAGER.get(shard);
  }

  /** With the writes that are not yet replicated. */
  List<Found> latest(Map<PartitionId, UUID> wanted) {
    return asOf(SnapshotRegistry.LATEST_EPOCH, wanted);
  }

  Optional<Found> latest(String group, PartitionId partition, UUID topicId) {
    return Optional.ofNullable(BY_GROUP.get(STORED.get(manager)).get(group))
        .map(topics -> topics.get(partition.topic()))
        .map(partitions -> partitions.get(partition.partition()))
        .filter(stored -> isOf(stored, topicId))
        .map(stored -> new Found(group, partition, stored));
  }

  /** With the writes below that offset of the coordinator's log. */
  List<Found> asOf(long offset, Map<PartitionId, UUID> wanted) {
    return find(STORED.get(manager), offset, wanted);
  }

  /** Those that an open transaction may yet commit. */
  List<Found> inTransactions(Map<PartitionId, UUID> wanted) {
    return IN_TRANSACTIONS.get(manager).values().stream()
        .flatMap(offsets -> find(offsets, SnapshotRegistry.LATEST_EPOCH, wanted).stream())
        .toList();
  }

  /** Whether an open transaction may yet replace it. */
  boolean isInTransaction(Found offset) {
    PartitionId partition = offset.partition;
    return IS_IN_TRANSACTION.call(manager, offset.group, partition.topic(), partition.partition());
  }

  /** The topics in which the group has offsets. */
  List<String> topicsOf(String group) {
    Map<String, ?> topics = BY_GROUP.get(STORED.get(manager)).get(group);
    return topics == null ? List.of() : List.copyOf(topics.keySet());
  }

  private static List<Found> find(Object offsets, long asOf, Map<PartitionId, UUID> wanted) {
    Set<String> topics = wanted.keySet().stream().map(PartitionId::topic).collect(toSet());
    List<Found> found = new ArrayList<>();
    for (var group : BY_GROUP.get(offsets).entrySet(asOf)) {
      for (var topic : group.getValue().entrySet(asOf)) {
        if (!topics.contains(topic.getKey())) {
          continue;
        }
        for (var offset : topic.getValue().entrySet(asOf)) {
          PartitionId partition = new PartitionId(topic.getKey(), offset.getKey());
          UUID topicId = wanted.get(partition);
          if (topicId != null && isOf(offset.getValue(), topicId)) {
            found.add(new Found(group.getKey(), partition, offset.getValue()));
          }
        }
      }
    }
    return found;
  }

  private static boolean isOf(OffsetAndMetadata stored, UUID topicId) {
    return stored.topicId.equals(Uuid.ZERO_UUID)
        || stored.topicId.equals(TopicIds.toKafka(topicId));
  }
}
