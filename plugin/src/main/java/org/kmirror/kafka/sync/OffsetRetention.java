package org.kmirror.kafka.sync;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.coordinator.common.runtime.CoordinatorRecord;
import org.apache.kafka.coordinator.group.Group;
import org.apache.kafka.coordinator.group.GroupCoordinatorConfig;
import org.apache.kafka.coordinator.group.GroupCoordinatorRecordHelpers;
import org.apache.kafka.coordinator.group.GroupCoordinatorShard;
import org.apache.kafka.coordinator.group.GroupMetadataManager;
import org.apache.kafka.coordinator.group.classic.ClassicGroup;
import org.apache.kafka.coordinator.group.generated.GroupMetadataValue;
import org.kmirror.kafka.Internals;
import org.kmirror.kafka.sync.ShardOffsets.Found;

/**
 * When the offsets in one partition of {@code __consumer_offsets} expire, and what puts that off.
 * Use it only inside an operation of that partition's coordinator.
 */
final class OffsetRetention {
  private static final Internals.Field<GroupCoordinatorConfig> CONFIG =
      Internals.field(GroupCoordinatorShard.class, "config", GroupCoordinatorConfig.class);
  private static final Internals.Field<GroupMetadataManager> MANAGER =
      Internals.field(
          GroupCoordinatorShard.class, "groupMetadataManager", GroupMetadataManager.class);
  private static final Internals.Field<Map<String, Group>> GROUPS =
      Internals.field(GroupMetadataManager.class, "groups", Map.class);

  private final ShardOffsets offsets;
  private final Map<String, Group> groups;
  private final long retentionMs;
  // Kafka expires offsets by the wall clock.
  private final long nowMs = System.currentTimeMillis();

  OffsetRetention(GroupCoordinatorShard shard) {
    offsets = new ShardOffsets(shard);
    groups = GROUPS.get(MANAGER.get(shard));
    retentionMs = CONFIG.get(shard).offsetsRetentionMs();
  }

  boolean hasMembers(String group) {
    return group(group).filter(found -> !found.isEmpty()).isPresent();
  }

  /**
   * By Kafka's own rule for that group. A subscription is no excuse: it only suspends the expiry,
   * and an old offset goes as soon as the subscription does.
   */
  boolean isAging(Found offset) {
    long later = nowMs + retentionMs / 2;
    return group(offset.group())
            .flatMap(Group::offsetExpirationCondition)
            .filter(rule -> rule.isOffsetExpired(offset.stored(), later, retentionMs))
            .isPresent()
        && !offsets.isInTransaction(offset);
  }

  /**
   * Stores the offset again as it is. Not under an open transaction, where it does not expire:
   * Kafka would drop the transaction's offset for the later write.
   */
  void renew(Found offset, List<CoordinatorRecord> records) {
    if (!offsets.isInTransaction(offset)) {
      var stored = offset.stored();
      records.add(
          offset.replaced(stored.committedOffset, stored.leaderEpoch, stored.metadata, nowMs));
    }
  }

  /**
   * A classic group that once had members loses all its offsets at a time that counts from when the
   * last one left, whatever was committed since. This makes it count from now.
   */
  void restart(String group, List<CoordinatorRecord> records) {
    if (groups.get(group) instanceof ClassicGroup classic
        && classic.isEmpty()
        && classic.protocolType().isPresent()) {
      CoordinatorRecord record =
          GroupCoordinatorRecordHelpers.newGroupMetadataRecord(classic, Map.of());
      ((GroupMetadataValue) record.value().message()).setCurrentStateTimestamp(nowMs);
      records.add(record);
    }
  }

  private Optional<Group> group(String id) {
    return Optional.ofNullable(groups.get(id));
  }
}
