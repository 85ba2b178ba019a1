package org.kmirror.kafka.sync;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordHelpers;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.apache.kafka.coordinator.group.OffsetAndMetadata;
import org.apache.kafka.coordinator.group.OffsetMetadataManager;
import org.apache.kafka.timeline.SnapshotRegistry;
import org.apache.kafka.timeline.TimelineHashMap;
import org.kmirror.engine.PartitionId;
import org.kmirror.engine.SyncTarget.GroupClamp;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.TopicIds;

/**
 * Finds the offsets above given limits in one partition of {@code __consumer_offsets}. Use it only
 * inside an operation of that partition's coordinator.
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
  private static final Internals.Field<
          TimelineHashMap<
              String, TimelineHashMap<String, TimelineHashMap<Integer, OffsetAndMetadata>>>>
      BY_GROUP = Internals.field(OFFSETS, "offsetsByGroup", TimelineHashMap.class);

  private final OffsetMetadataManager manager;
  private final Map<String, Map<Integer, GroupClamp>> limits;

  /** A group's offset that is above its limit. */
  record Excess(String group, GroupClamp limit, OffsetAndMetadata stored) {
    PartitionId partition() {
      return limit.leadership().partition();
    }

    CoordinatorRecord lowered(long nowMs) {
      int epoch = Math.min(limit.leaderEpoch(), stored.leaderEpoch.orElse(Integer.MAX_VALUE));
      return GroupCoordinatorRecordHelpers.newOffsetCommitRecord(
          group,
          partition().topic(),
          partition().partition(),
          new OffsetAndMetadata(
              limit.offset(),
              epoch < 0 ? OptionalInt.empty() : OptionalInt.of(epoch),
              stored.metadata,
              nowMs,
              OptionalLong.empty(),
              stored.topicId));
    }
  }

  /** {@code limits} are by topic and partition. */
  ShardOffsets(GroupCoordinatorShard shard, Map<String, Map<Integer, GroupClamp>> limits) {
    this.manager = MANAGER.get(shard);
    this.limits = limits;
  }

  /** With the writes that are not yet replicated. */
  List<Excess> latest() {
    return asOf(SnapshotRegistry.LATEST_EPOCH);
  }

  /** With the writes below that offset of the coordinator's log. */
  List<Excess> asOf(long offset) {
    return find(STORED.get(manager), offset);
  }

  /** Those that an open transaction may yet commit. */
  List<Excess> inTransactions() {
    return IN_TRANSACTIONS.get(manager).values().stream()
        .flatMap(offsets -> find(offsets, SnapshotRegistry.LATEST_EPOCH).stream())
        .toList();
  }

  private List<Excess> find(Object offsets, long asOf) {
    List<Excess> found = new ArrayList<>();
    for (var group : BY_GROUP.get(offsets).entrySet(asOf)) {
      for (var topic : group.getValue().entrySet(asOf)) {
        for (GroupClamp limit : limits.getOrDefault(topic.getKey(), Map.of()).values()) {
          OffsetAndMetadata stored =
              topic.getValue().get(limit.leadership().partition().partition(), asOf);
          if (stored != null && stored.committedOffset > limit.offset() && isOf(stored, limit)) {
            found.add(new Excess(group.getKey(), limit, stored));
          }
        }
      }
    }
    return found;
  }

  private static boolean isOf(OffsetAndMetadata stored, GroupClamp limit) {
    return stored.topicId.equals(Uuid.ZERO_UUID)
        || stored.topicId.equals(TopicIds.toKafka(limit.leadership().topicId()));
  }
}
