#include "kmirror/capi/internal/values.h"

#include <algorithm>
#include <cmath>

#include "absl/time/time.h"

namespace kmirror::capi {

kmirror_slice ToC(absl::string_view bytes) { return {bytes.data(), bytes.size()}; }

kmirror_setting ToC(const Properties::value_type& setting) {
  return {ToC(setting.first), ToC(setting.second)};
}

kmirror_topic_id ToC(const TopicId& id) {
  kmirror_topic_id copy = {};
  std::ranges::copy(id.bytes, copy.bytes);
  return copy;
}

kmirror_offset_range ToC(OffsetRange range) { return {range.begin.value(), range.end.value()}; }

kmirror_epoch_end ToC(EpochEnd end) { return {end.epoch.value(), end.end.value()}; }

kmirror_epoch_start ToC(const epoch::EpochStart& entry) {
  return {entry.epoch.value(), entry.start.value()};
}

kmirror_open_transaction ToC(const txn::OpenTransaction& open) {
  return {open.producer_id.value(), open.producer_epoch, open.coordinator_epoch,
          open.first_offset.value()};
}

kmirror_partition ToC(const TopicPartition& partition) {
  return {ToC(partition.topic), partition.partition};
}

kmirror_leadership ToC(const Leadership& leadership) {
  return {ToC(leadership.partition), ToC(leadership.topic_id), leadership.epoch.value()};
}

kmirror_record_key ToC(const state::PartitionKey& key) {
  return {ToC(key.mirror), ToC(key.topic_id), key.partition};
}

kmirror_topic ToC(const LocalTopic& topic) {
  return {ToC(topic.name), ToC(topic.id), topic.partition_count};
}

kmirror_group ToC(const Group& group) {
  return {ToC(group.id), static_cast<kmirror_group_kind>(group.kind)};
}

kmirror_group_offset ToC(const std::pair<Group, GroupOffset>& offset) {
  const auto& [group, position] = offset;
  return {ToC(group), position.offset.value(), position.leader_epoch.value(),
          ToC(position.metadata)};
}

kmirror_acl ToC(const Acl& acl) {
  return {.resource_type = static_cast<int8_t>(acl.resource),
          .resource_name = ToC(acl.resource_name),
          .pattern_type = static_cast<int8_t>(acl.pattern),
          .principal = ToC(acl.principal),
          .host = ToC(acl.host),
          .operation = static_cast<int8_t>(acl.operation),
          .permission = static_cast<int8_t>(acl.permission)};
}

kmirror_quota_part ToC(const QuotaEntity::Part& part) {
  return {static_cast<kmirror_quota_kind>(part.kind), ToC(part.name)};
}

kmirror_quota ToC(const Quota& quota) {
  const QuotaEntity& entity = quota.entity;
  return {ToC(entity.user), ToC(entity.client_id), ToC(entity.ip), ToC(quota.key), quota.value};
}

std::optional<state::PartitionState> StateOf(kmirror_state number) {
  if (number < KMIRROR_STATE_UNKNOWN || number > KMIRROR_STATE_FAILED) return std::nullopt;
  return static_cast<state::PartitionState>(number);
}

TopicId FromC(const kmirror_topic_id& id) {
  TopicId copy;
  std::ranges::copy(id.bytes, copy.bytes.begin());
  return copy;
}

OffsetRange FromC(kmirror_offset_range range) { return {Offset(range.begin), Offset(range.end)}; }

EpochEnd FromC(kmirror_epoch_end end) { return {LeaderEpoch(end.epoch), Offset(end.end)}; }

std::string FromC(Input& in, const kmirror_slice& text) { return in.Text(text); }

TopicPartition FromC(Input& in, const kmirror_partition& partition) {
  TopicPartition value{in.Text(partition.topic), partition.index};
  in.Require(IsLegalName(value.topic), "a topic's name is not legal");
  in.Require(value.partition >= 0, "a partition's index is negative");
  return value;
}

Leadership FromC(Input& in, const kmirror_leadership& leadership) {
  Leadership value{FromC(in, leadership.partition), FromC(leadership.topic_id),
                   LeaderEpoch(leadership.epoch)};
  in.Require(value.topic_id.known(), "a leadership has no topic id");
  in.Require(value.epoch.known(), "a leadership's epoch is negative");
  return value;
}

state::PartitionKey FromC(Input& in, const kmirror_record_key& key) {
  return {in.Text(key.mirror), FromC(key.topic_id), key.partition};
}

LocalTopic FromC(Input& in, const kmirror_topic& topic, int32_t replicas) {
  in.Require(topic.partition_count >= 0, "a topic's partition count is negative");
  in.Require(replicas >= 0, "a topic's count of replicas is negative");
  return {in.Text(topic.name), FromC(topic.id), topic.partition_count, replicas};
}

BrokerId FromC(Input& in, int32_t broker) {
  in.Require(broker >= 0, "a broker's id is negative");
  return BrokerId(broker);
}

txn::OpenTransaction FromC(Input& in, const kmirror_open_transaction& open) {
  in.Require(open.producer_id >= 0, "an open transaction has no producer");
  return {ProducerId(open.producer_id), open.producer_epoch, open.coordinator_epoch,
          Offset(open.first_offset)};
}

PreservedTail FromC(Input& in, const kmirror_preserved_tail& tail) {
  return {.partition = FromC(in, tail.partition),
          .id = tail.id,
          .topic_id = FromC(tail.topic_id),
          .offsets = {Offset(tail.begin), Offset(tail.end)},
          .cut = Offset(tail.cut),
          .bytes = tail.bytes,
          .time = absl::FromUnixMillis(tail.time_ms),
          .location = in.Text(tail.location)};
}

Group FromC(Input& in, const kmirror_group& group) {
  static_assert(static_cast<int>(Group::Kind::kConsumer) == KMIRROR_GROUP_CONSUMER &&
                static_cast<int>(Group::Kind::kShare) == KMIRROR_GROUP_SHARE);
  in.Require(group.kind == KMIRROR_GROUP_CONSUMER || group.kind == KMIRROR_GROUP_SHARE,
             "a group is of a kind that this version of kmirror does not know");
  return {in.Text(group.id), static_cast<Group::Kind>(group.kind)};
}

StoredGroupOffset FromC(Input& in, const kmirror_stored_offset& stored) {
  const kmirror_group_offset& position = stored.position;
  return {FromC(in, position.group),
          {Offset(position.offset), LeaderEpoch(position.leader_epoch), in.Text(position.metadata)},
          stored.aging};
}

Acl FromC(Input& in, const kmirror_acl& acl) {
  return {.resource = static_cast<Acl::Resource>(acl.resource_type),
          .resource_name = in.Text(acl.resource_name),
          .pattern = static_cast<Acl::Pattern>(acl.pattern_type),
          .principal = in.Text(acl.principal),
          .host = in.Text(acl.host),
          .operation = static_cast<Acl::Operation>(acl.operation),
          .permission = static_cast<Acl::Permission>(acl.permission)};
}

QuotaEntity::Part FromC(Input& in, const kmirror_quota_part& part) {
  in.Require(part.kind >= KMIRROR_QUOTA_ABSENT && part.kind <= KMIRROR_QUOTA_NAMED,
             "a quota has a part of a kind that this version of kmirror does not know");
  in.Require(part.kind == KMIRROR_QUOTA_NAMED || part.name.size == 0,
             "a quota has a name in a part that is not KMIRROR_QUOTA_NAMED");
  return {static_cast<QuotaEntity::Part::Kind>(part.kind), in.Text(part.name)};
}

Quota FromC(Input& in, const kmirror_quota& quota) {
  Quota value{.entity = {FromC(in, quota.user), FromC(in, quota.client_id), FromC(in, quota.ip)},
              .key = in.Text(quota.key),
              .value = quota.value};
  const bool of_client =
      quota.user.kind != KMIRROR_QUOTA_ABSENT || quota.client_id.kind != KMIRROR_QUOTA_ABSENT;
  in.Require(of_client != (quota.ip.kind != KMIRROR_QUOTA_ABSENT),
             "a quota needs a user, a client id or both, or else an IP address");
  in.Require(std::isfinite(quota.value), "a quota's value is not finite");
  return value;
}

ScramUser FromC(Input& in, const kmirror_scram_user& user) {
  in.Require(user.mechanism == KMIRROR_SCRAM_SHA_256 || user.mechanism == KMIRROR_SCRAM_SHA_512,
             "a SCRAM user has a mechanism that this version of kmirror does not know");
  return {in.Text(user.name), static_cast<ScramUser::Mechanism>(user.mechanism)};
}

LogDescription FromC(Input& in, const kmirror_log_description* description) {
  constexpr uint64_t kKnownFlags = KMIRROR_LOG_NEVER_HELD_BATCH | KMIRROR_LOG_TIERED |
                                   KMIRROR_LOG_DRAINING | KMIRROR_LOG_UPLOAD_HELD;
  const kmirror_log_description given =
      in.Sized(description, "kmirror_log_description", offsetof(kmirror_log_description, flags));
  in.Require((given.flags & ~kKnownFlags) == 0,
             "a log has a flag that this version of kmirror does not know");
  in.Require(given.start >= 0 && given.start <= given.end,
             "a log's start is negative, or above its end");
  LogDescription log{.start = Offset(given.start),
                     .end = Offset(given.end),
                     .committed_end = Offset(given.committed_end),
                     .epochs = EpochsFromC(in, given.epochs, given.epoch_count),
                     .never_held_batch = (given.flags & KMIRROR_LOG_NEVER_HELD_BATCH) != 0,
                     .tiered_storage = (given.flags & KMIRROR_LOG_TIERED) != 0};
  if (!log.tiered_storage) return log;
  in.Require(given.local_start >= 0 && given.cut_floor >= 0,
             "a tiered log's local start or cut floor is negative");
  log.tier = {.local_start = Offset(given.local_start),
              .cut_floor = Offset(given.cut_floor),
              .room_bytes = given.room_bytes,
              .draining = (given.flags & KMIRROR_LOG_DRAINING) != 0,
              .upload_held = (given.flags & KMIRROR_LOG_UPLOAD_HELD) != 0,
              .trouble = in.Text(given.tier_trouble)};
  return log;
}

LocalResources FromC(Input& in, const kmirror_resources* resources) {
  const kmirror_resources given =
      in.Sized(resources, "kmirror_resources", offsetof(kmirror_resources, flags));
  in.Require((given.flags & ~uint64_t{KMIRROR_CLOSED_WITHOUT_ACLS}) == 0,
             "the resources have a flag that this version of kmirror does not know");
  LocalResources value{
      .open_without_acls = (given.flags & KMIRROR_CLOSED_WITHOUT_ACLS) == 0,
      .topics = EachFromC(in, given.topics, given.topic_count),
      .transactional_ids = EachFromC(in, given.transactional_ids, given.transactional_id_count)};
  for (const kmirror_group_topics& group : in.Array(given.groups, given.group_count)) {
    // Groups of two kinds may have one id, and an ACL does not tell them apart.
    std::vector<std::string>& topics = value.groups[in.Text(group.group)];
    for (const kmirror_slice& topic : in.Array(group.topics, group.topic_count)) {
      topics.push_back(in.Text(topic));
    }
  }
  return value;
}

epoch::EpochHistory EpochsFromC(Input& in, const kmirror_epoch_start* entries, size_t count) {
  epoch::EpochHistory epochs;
  for (const kmirror_epoch_start& entry : in.Array(entries, count)) {
    const LeaderEpoch epoch(entry.epoch);
    in.Require(epoch > epochs.last_epoch(), "a log's epochs do not rise from 0 or more");
    epochs.Observe(epoch, Offset(entry.start));
  }
  return epochs;
}

Properties SettingsFromC(Input& in, const kmirror_setting* settings, size_t count) {
  Properties values;
  for (const kmirror_setting& setting : in.Array(settings, count)) {
    values[in.Text(setting.key)] = in.Text(setting.value);
  }
  return values;
}

}  // namespace kmirror::capi
