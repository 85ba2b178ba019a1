#include "kmirror/state/record_codec.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/state/state.pb.h"
#include "kmirror/wire/internal/naming.h"

namespace kmirror::state {
namespace {

constexpr int kFormatVersion = 1;
// See WouldBeMisread().
constexpr int kLaterCatalogVersion = 2;
constexpr size_t kVersionBytes = 2;

std::string Seal(const google::protobuf::MessageLite& message, int version = kFormatVersion) {
  std::string bytes = {0, static_cast<char>(version)};
  if (!message.AppendToString(&bytes)) {
    // Only a message of 2 GiB fails. The version alone would be read back as an empty record.
    std::cerr << "kmirror: a record is too large to store\n";
    std::abort();
  }
  return bytes;
}

absl::Status Corrupt(absl::string_view what) {
  return absl::DataLossError(absl::StrCat("a stored ", what, " is corrupt"));
}

absl::Status Unseal(absl::string_view bytes, absl::string_view what,
                    google::protobuf::MessageLite& message, int version_max = kFormatVersion) {
  if (bytes.size() < kVersionBytes || bytes.size() > std::numeric_limits<int>::max()) {
    return Corrupt(what);
  }
  const int version = static_cast<uint8_t>(bytes[0]) << 8 | static_cast<uint8_t>(bytes[1]);
  if (version > version_max) {
    return absl::UnimplementedError(absl::StrCat("a stored ", what, " has format version ", version,
                                                 "; this kmirror reads up to ", version_max));
  }
  bytes.remove_prefix(kVersionBytes);
  const bool parsed = message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
  return version > 0 && parsed ? absl::OkStatus() : Corrupt(what);
}

std::string Pack(const TopicId& id) { return {id.bytes.begin(), id.bytes.end()}; }

void Pack(LeaderEpoch epoch, Offset offset, stored::EpochOffset& out) {
  out.set_epoch(epoch.value());
  out.set_offset(offset.value());
}

void Pack(OffsetRange range, stored::OffsetRange& out) {
  out.set_begin(range.begin.value());
  out.set_end(range.end.value());
}

void Pack(const StopReport& report, stored::StopReport& out) {
  out.set_end(report.end.value());
  out.set_lag(report.lag);
  for (const StoppedTransaction& transaction : report.aborted) {
    stored::StopReport::Transaction& entry = *out.add_aborted();
    entry.set_producer_id(transaction.producer_id.value());
    entry.set_producer_epoch(transaction.producer_epoch);
    entry.set_first_offset(transaction.first_offset.value());
    entry.set_began_ms(transaction.began_ms);
  }
  for (const ClampedGroup& group : report.clamped) {
    stored::StopReport::Group& entry = *out.add_clamped();
    entry.set_id(group.id);
    entry.set_from(group.from.value());
    entry.set_to(group.to.value());
  }
  out.set_aborted_count(report.aborted_count);
  out.set_clamped_count(report.clamped_count);
  out.set_group_count(report.group_count);
  if (report.offsets_age_ms >= 0) out.set_offsets_age_ms(report.offsets_age_ms);
  out.set_committed_count(report.committed_count);
  out.set_doubt(report.doubt);
  for (const LastCommit& commit : report.commits) {
    stored::StopReport::Commit& entry = *out.add_commits();
    entry.set_producer_id(commit.producer_id.value());
    entry.set_producer_epoch(commit.producer_epoch);
    entry.set_raised_epoch(commit.raised_epoch);
    entry.set_timestamp_ms(commit.timestamp_ms);
  }
}

void Pack(const epoch::CompactionEvidence& evidence, stored::CompactionEvidence& out) {
  out.set_level_ms(evidence.level.time_ms);
  out.set_level_offset(evidence.level.offset.value());
  out.set_level_epoch(evidence.level.epoch.value());
  out.set_unchecked_from(evidence.unchecked_from.value());
  out.set_relies_on(evidence.relies_on.value());
  out.set_refilling(evidence.refilling);
  out.set_compacted_here(evidence.compacted_here);
  Pack(evidence.stop_markers, *out.mutable_stop_markers());
  out.set_replaced_in(evidence.replaced_in.value());
  out.set_source_replaced_in(evidence.source_replaced_in.value());
  out.set_replica_may_fill_gaps(evidence.replica_may_fill_gaps);
}

void Pack(const RolledBack& rolled_back, stored::RolledBack& out) {
  Pack(rolled_back.offsets, *out.mutable_offsets());
  out.set_last_epoch(rolled_back.last_epoch.value());
  out.set_next_epoch(rolled_back.next_epoch.value());
  out.set_preserved(rolled_back.preserved);
}

void Pack(const PartitionRollback& partition, stored::Rollback::Partition& out) {
  out.set_partition(partition.partition);
  Pack(partition.truncated, *out.mutable_truncated());
  out.set_marker_ms(partition.marker_ms);
  out.set_first_open(partition.first_open.value());
  for (const KeptTransaction& transaction : partition.kept) {
    stored::Rollback::Transaction& entry = *out.add_kept();
    entry.set_producer_id(transaction.producer_id.value());
    entry.set_end(transaction.end.value());
  }
  for (const PlannedGroup& group : partition.groups) {
    stored::Rollback::Group& entry = *out.add_groups();
    entry.set_id(group.id);
    entry.set_offset(group.offset.value());
    entry.set_leader_epoch(group.leader_epoch.value());
    entry.set_metadata(group.metadata);
  }
}

void Pack(const Rollback& rollback, stored::Rollback& out) {
  out.set_stage(static_cast<int>(rollback.stage));
  out.set_involved(rollback.involved);
  out.set_transactions(rollback.transactions);
  out.set_went_back_ms(rollback.went_back_ms);
  for (const std::string& doubt : rollback.doubts) out.add_doubts(doubt);
  for (const PartitionRollback& each : rollback.partitions) Pack(each, *out.add_partitions());
  out.set_synchronous(rollback.synchronous);
  for (const ProducerId id : rollback.committing) out.add_committing(id.value());
}

void Pack(const Switchover& switchover, stored::Switchover& out) {
  out.set_stage(static_cast<int>(switchover.stage));
  out.set_id(switchover.id.value());
  out.set_fence(static_cast<int>(switchover.fence));
  out.set_reverse(switchover.reverse);
}

void Pack(const Synchronous& claim, stored::Synchronous& out) {
  out.set_stage(static_cast<int>(claim.stage));
  out.set_id(claim.id.value());
  out.set_token(claim.token);
  out.set_transactions(claim.transactions);
  out.set_source_version(claim.source_version);
}

void Pack(const Guard& guard, stored::Guard& out) {
  out.set_topic(guard.topic);
  out.set_topic_id(Pack(guard.topic_id));
  out.set_cluster_id(guard.cluster_id);
  out.set_mirror(guard.mirror);
  out.set_fence(guard.fence.value());
  out.set_sealed(guard.sealed);
  out.set_hold(guard.hold.value());
  out.set_token(guard.token);
  out.set_transactions(guard.transactions);
}

using Settings = google::protobuf::RepeatedPtrField<stored::Setting>;

void Pack(const Properties& properties, Settings& out) {
  for (const auto& [key, value] : properties) {
    stored::Setting& setting = *out.Add();
    setting.set_key(key);
    setting.set_value(value);
  }
}

void Pack(const Acl& acl, stored::Acl& out) {
  out.set_resource(static_cast<int>(acl.resource));
  out.set_resource_name(acl.resource_name);
  out.set_pattern(static_cast<int>(acl.pattern));
  out.set_principal(acl.principal);
  out.set_host(acl.host);
  out.set_operation(static_cast<int>(acl.operation));
  out.set_permission(static_cast<int>(acl.permission));
}

void Pack(const QuotaEntity::Part& part, stored::Quota::Part& out) {
  out.set_kind(static_cast<int>(part.kind));
  out.set_name(part.name);
}

void Pack(const Quota& quota, stored::Quota& out) {
  Pack(quota.entity.user, *out.mutable_user());
  Pack(quota.entity.client_id, *out.mutable_client_id());
  Pack(quota.entity.ip, *out.mutable_ip());
  out.set_key(quota.key);
  out.set_value(quota.value);
}

void Pack(const CopyFrom& from, stored::From& out) {
  out.set_started_ms(from.started_ms);
  if (from.timestamp_ms) out.set_timestamp_ms(*from.timestamp_ms);
  out.set_partition_count(from.partition_count);
}

void Pack(const Beginning& beginning, stored::Beginning& out) {
  out.set_started_ms(beginning.started_ms);
  out.set_offset(beginning.offset.value());
  out.set_source_epoch(beginning.source_epoch.value());
}

void Pack(const MirrorRecord& mirror, stored::MirrorRecord& out) {
  out.set_name(mirror.name);
  out.set_created_version(mirror.created_version.value());
  out.set_source_cluster_id(mirror.source_cluster_id);
  Pack(mirror.config, *out.mutable_config());
  for (const std::string& pattern : mirror.discovery_patterns) out.add_discovery_patterns(pattern);
  for (const Acl& acl : mirror.created_acls) Pack(acl, *out.add_created_acls());
  for (const Acl& acl : mirror.adopted_acls) Pack(acl, *out.add_adopted_acls());
  for (const Acl& acl : mirror.pending_acls) Pack(acl, *out.add_pending_acls());
  out.set_group_configs_synced(mirror.group_configs_synced);
  if (mirror.synchronous != Synchronous()) Pack(mirror.synchronous, *out.mutable_synchronous());
  for (const std::string& pattern : mirror.switched_patterns) out.add_switched_patterns(pattern);
  for (const Quota& quota : mirror.agreed_quotas) Pack(quota, *out.add_agreed_quotas());
  for (const Quota& quota : mirror.pending_quotas) Pack(quota, *out.add_pending_quotas());
  if (!mirror.journal) return;
  out.mutable_journal()->set_partition(mirror.journal->partition);
  out.mutable_journal()->set_nonce(mirror.journal->nonce);
}

void Pack(const TopicRecord& topic, stored::TopicRecord& out) {
  out.set_name(topic.name);
  out.set_mirror(topic.mirror);
  out.set_desired(static_cast<int>(topic.desired));
  out.set_id(Pack(topic.id));
  out.set_source_id(Pack(topic.source_id));
  out.set_recover_version(topic.recover_version.value());
  out.set_stop_version(topic.stop_version.value());
  out.set_drained(topic.drained);
  if (topic.delete_retention_ms) out.set_delete_retention_ms(*topic.delete_retention_ms);
  if (topic.min_compaction_lag_ms) out.set_min_compaction_lag_ms(*topic.min_compaction_lag_ms);
  out.set_settings_unknown(topic.settings_unknown);
  Pack(topic.own_retention, *out.mutable_own_retention());
  out.set_unproven(topic.unproven);
  Pack(topic.unmatched_settings, *out.mutable_unmatched_settings());
  out.set_settings_compared(topic.settings_compared);
  out.set_transactional(topic.transactional);
  out.set_has_markers(topic.has_markers);
  if (topic.rollback != Rollback()) Pack(topic.rollback, *out.mutable_rollback());
  if (topic.switchover != Switchover()) Pack(topic.switchover, *out.mutable_switchover());
  out.set_synchronous(topic.synchronous);
  if (topic.from) Pack(*topic.from, *out.mutable_from());
}

template <typename Enum>
bool IsUpTo(int32_t number, Enum last) {
  return number >= 0 && number <= static_cast<int>(last);
}

bool Unpack(const std::string& in, TopicId& id) {
  if (in.size() != id.bytes.size()) return false;
  std::ranges::copy(in, id.bytes.begin());
  return true;
}

bool Unpack(int32_t in, PartitionState& state) {
  state = static_cast<PartitionState>(in);
  return in >= static_cast<int>(kPartitionStates.front()) &&
         in <= static_cast<int>(kPartitionStates.back());
}

EpochEnd Unpack(const stored::EpochOffset& in) {
  return {LeaderEpoch(in.epoch()), Offset(in.offset())};
}

OffsetRange Unpack(const stored::OffsetRange& in) { return {Offset(in.begin()), Offset(in.end())}; }

StopReport Unpack(const stored::StopReport& in) {
  StopReport report{.end = Offset(in.end()),
                    .lag = in.lag(),
                    .aborted_count = in.aborted_count(),
                    .clamped_count = in.clamped_count(),
                    .group_count = in.group_count(),
                    .offsets_age_ms = in.has_offsets_age_ms() ? in.offsets_age_ms() : -1,
                    .committed_count = in.committed_count(),
                    .doubt = in.doubt()};
  for (const stored::StopReport::Transaction& entry : in.aborted()) {
    report.aborted.push_back({ProducerId(entry.producer_id()),
                              static_cast<int16_t>(entry.producer_epoch()),
                              Offset(entry.first_offset()), entry.began_ms()});
  }
  for (const stored::StopReport::Group& entry : in.clamped()) {
    report.clamped.push_back({entry.id(), Offset(entry.from()), Offset(entry.to())});
  }
  for (const stored::StopReport::Commit& entry : in.commits()) {
    report.commits.push_back({ProducerId(entry.producer_id()),
                              static_cast<int16_t>(entry.producer_epoch()), entry.raised_epoch(),
                              entry.timestamp_ms()});
  }
  return report;
}

epoch::CompactionEvidence Unpack(const stored::CompactionEvidence& in) {
  return {.level = {in.level_ms(), Offset(in.level_offset()), LeaderEpoch(in.level_epoch())},
          .unchecked_from = Offset(in.unchecked_from()),
          .relies_on = Offset(in.relies_on()),
          .refilling = in.refilling(),
          .compacted_here = in.compacted_here(),
          .stop_markers = Unpack(in.stop_markers()),
          .replaced_in = LeaderEpoch(in.replaced_in()),
          .source_replaced_in = LeaderEpoch(in.source_replaced_in()),
          .replica_may_fill_gaps = in.replica_may_fill_gaps()};
}

RolledBack Unpack(const stored::RolledBack& in) {
  return {Unpack(in.offsets()), LeaderEpoch(in.last_epoch()), LeaderEpoch(in.next_epoch()),
          in.preserved()};
}

PartitionRollback Unpack(const stored::Rollback::Partition& in) {
  PartitionRollback partition{in.partition(), Unpack(in.truncated()), in.marker_ms(),
                              Offset(in.first_open())};
  for (const stored::Rollback::Transaction& entry : in.kept()) {
    partition.kept.push_back({ProducerId(entry.producer_id()), Offset(entry.end())});
  }
  for (const stored::Rollback::Group& entry : in.groups()) {
    partition.groups.push_back(
        {entry.id(), Offset(entry.offset()), LeaderEpoch(entry.leader_epoch()), entry.metadata()});
  }
  return partition;
}

bool Unpack(const stored::Rollback& in, Rollback& rollback) {
  rollback = {static_cast<Rollback::Stage>(in.stage()),
              in.involved(),
              in.transactions(),
              in.went_back_ms(),
              {in.doubts().begin(), in.doubts().end()}};
  for (const auto& partition : in.partitions()) rollback.partitions.push_back(Unpack(partition));
  rollback.synchronous = in.synchronous();
  for (const int64_t id : in.committing()) rollback.committing.emplace_back(id);
  return IsUpTo(in.stage(), Rollback::Stage::kDone);
}

bool Unpack(const stored::Switchover& in, Switchover& switchover) {
  switchover = {static_cast<Switchover::Stage>(in.stage()), ClaimId(in.id()),
                static_cast<Switchover::Fence>(in.fence()), in.reverse()};
  return IsUpTo(in.stage(), Switchover::Stage::kDone) &&
         IsUpTo(in.fence(), Switchover::Fence::kForeignAcl);
}

bool Unpack(const stored::Synchronous& in, Synchronous& claim) {
  claim = {static_cast<Synchronous::Stage>(in.stage()), ClaimId(in.id()), in.token(),
           in.transactions(), in.source_version()};
  return IsUpTo(in.stage(), Synchronous::Stage::kForcedOff);
}

bool Unpack(const stored::Guard& in, Guard& guard) {
  guard = {.topic = in.topic(),
           .cluster_id = in.cluster_id(),
           .mirror = in.mirror(),
           .fence = ClaimId(in.fence()),
           .sealed = in.sealed(),
           .hold = ClaimId(in.hold()),
           .token = in.token(),
           .transactions = in.transactions()};
  return Unpack(in.topic_id(), guard.topic_id);
}

Properties Unpack(const Settings& in) {
  Properties properties;
  for (const stored::Setting& setting : in) properties[setting.key()] = setting.value();
  return properties;
}

Acl Unpack(const stored::Acl& in) {
  return {.resource = static_cast<Acl::Resource>(in.resource()),
          .resource_name = in.resource_name(),
          .pattern = static_cast<Acl::Pattern>(in.pattern()),
          .principal = in.principal(),
          .host = in.host(),
          .operation = static_cast<Acl::Operation>(in.operation()),
          .permission = static_cast<Acl::Permission>(in.permission())};
}

bool Unpack(const stored::Quota::Part& in, QuotaEntity::Part& part) {
  part = {static_cast<QuotaEntity::Part::Kind>(in.kind()), in.name()};
  return IsUpTo(in.kind(), QuotaEntity::Part::Kind::kNamed);
}

bool Unpack(const stored::Quota& in, Quota& quota) {
  quota = {.key = in.key(), .value = in.value()};
  return Unpack(in.user(), quota.entity.user) && Unpack(in.client_id(), quota.entity.client_id) &&
         Unpack(in.ip(), quota.entity.ip) && std::isfinite(quota.value);
}

CopyFrom Unpack(const stored::From& in) {
  return {in.started_ms(), in.has_timestamp_ms() ? std::optional(in.timestamp_ms()) : std::nullopt,
          in.partition_count()};
}

Beginning Unpack(const stored::Beginning& in) {
  return {in.started_ms(), Offset(in.offset()), LeaderEpoch(in.source_epoch())};
}

// The first release would take writes, copy topics under other names, or copy what was left out.
bool WouldBeMisread(const CatalogChange& change) {
  const auto renames = [](const MirrorRecord& mirror) {
    return wire::Naming::Of(mirror.config).renames();
  };
  const auto leaves_out = [](const TopicRecord& topic) { return topic.from.has_value(); };
  return !change.guards.empty() || std::ranges::any_of(change.mirrors, renames) ||
         std::ranges::any_of(change.topics, leaves_out);
}

bool Unpack(const stored::MirrorRecord& in, MirrorRecord& mirror) {
  mirror = {.name = in.name(),
            .created_version = CatalogVersion(in.created_version()),
            .source_cluster_id = in.source_cluster_id(),
            .config = Unpack(in.config())};
  mirror.discovery_patterns.assign(in.discovery_patterns().begin(), in.discovery_patterns().end());
  for (const stored::Acl& acl : in.created_acls()) mirror.created_acls.push_back(Unpack(acl));
  for (const stored::Acl& acl : in.adopted_acls()) mirror.adopted_acls.push_back(Unpack(acl));
  for (const stored::Acl& acl : in.pending_acls()) mirror.pending_acls.push_back(Unpack(acl));
  mirror.group_configs_synced = in.group_configs_synced();
  if (in.has_journal()) mirror.journal = {in.journal().partition(), in.journal().nonce()};
  mirror.switched_patterns.assign(in.switched_patterns().begin(), in.switched_patterns().end());
  for (const stored::Quota& quota : in.agreed_quotas()) {
    if (!Unpack(quota, mirror.agreed_quotas.emplace_back())) return false;
  }
  for (const stored::Quota& quota : in.pending_quotas()) {
    if (!Unpack(quota, mirror.pending_quotas.emplace_back())) return false;
  }
  return !in.has_synchronous() || Unpack(in.synchronous(), mirror.synchronous);
}

bool Unpack(const stored::TopicRecord& in, TopicRecord& topic) {
  topic.name = in.name();
  topic.mirror = in.mirror();
  topic.desired = static_cast<DesiredState>(in.desired());
  topic.recover_version = CatalogVersion(in.recover_version());
  topic.stop_version = CatalogVersion(in.stop_version());
  topic.drained = in.drained();
  if (in.has_delete_retention_ms()) topic.delete_retention_ms = in.delete_retention_ms();
  if (in.has_min_compaction_lag_ms()) topic.min_compaction_lag_ms = in.min_compaction_lag_ms();
  topic.settings_unknown = in.settings_unknown();
  topic.own_retention = Unpack(in.own_retention());
  topic.unproven = in.unproven();
  topic.unmatched_settings = Unpack(in.unmatched_settings());
  topic.settings_compared = in.settings_compared();
  topic.transactional = in.transactional();
  topic.has_markers = in.has_markers();
  topic.synchronous = in.synchronous();
  if (in.has_from()) topic.from = Unpack(in.from());
  const auto is = [&in](DesiredState state) { return in.desired() == static_cast<int>(state); };
  return (is(DesiredState::kMirroring) || is(DesiredState::kPaused) ||
          is(DesiredState::kStopped)) &&
         Unpack(in.id(), topic.id) && Unpack(in.source_id(), topic.source_id) &&
         Unpack(in.rollback(), topic.rollback) &&
         (!in.has_switchover() || Unpack(in.switchover(), topic.switchover));
}

}  // namespace

std::string Encode(const PartitionKey& key) {
  stored::PartitionKey out;
  out.set_mirror(key.mirror);
  out.set_topic_id(Pack(key.topic_id));
  out.set_partition(key.partition);
  return Seal(out);
}

std::string Encode(const PartitionRecord& record) {
  stored::PartitionRecord out;
  out.set_state(static_cast<int>(record.state));
  out.set_leader_epoch(record.leader_epoch.value());
  out.set_state_epoch(record.state_epoch.value());
  out.set_catalog_version(record.catalog_version.value());
  out.set_previous_state(static_cast<int>(record.previous_state));
  out.set_error(record.error);
  out.set_retry_attempt(record.retry_attempt);
  out.set_source_epoch(record.source_epoch.value());
  out.set_target_epoch(record.target_epoch.value());
  out.set_epoch_unused(record.epoch_unused);
  out.set_aligned(record.aligned);
  Pack(record.last_mirrored.epoch, record.last_mirrored.end, *out.mutable_last_mirrored());
  Pack(record.reset.epoch, record.reset.end, *out.mutable_reset());
  for (const std::string& cluster_id : record.upstream) out.add_upstream(cluster_id);
  for (const epoch::EpochStart& entry : record.source_epochs.entries()) {
    Pack(entry.epoch, entry.start, *out.add_source_epochs());
  }
  for (const OffsetRange& range : record.lost) Pack(range, *out.add_lost());
  Pack(record.cut, *out.mutable_cut());
  out.set_suspect(record.suspect);
  out.set_in_touch_ms(record.in_touch_ms);
  if (record.source_end.known()) out.set_source_end(record.source_end.value());
  if (record.stop_report != StopReport()) Pack(record.stop_report, *out.mutable_stop_report());
  if (record.compaction != epoch::CompactionEvidence())
    Pack(record.compaction, *out.mutable_compaction());
  out.set_copy_again(record.copy_again);
  if (const OffsetRange unset; record.set_aside != unset)
    Pack(record.set_aside, *out.mutable_set_aside());
  for (const uint64_t hash : record.synced_groups) out.add_synced_groups(hash);
  out.set_groups_read_ms(record.groups_read_ms);
  if (record.rolled_back != RolledBack()) Pack(record.rolled_back, *out.mutable_rolled_back());
  for (const ProducerId id : record.kept_transactions) out.add_kept_transactions(id.value());
  if (record.source_mirrored_end.known()) {
    out.set_source_mirrored_end(record.source_mirrored_end.value());
  }
  if (record.source_relayed_end.known()) {
    out.set_source_relayed_end(record.source_relayed_end.value());
  }
  if (record.beginning != Beginning()) Pack(record.beginning, *out.mutable_beginning());
  if (record.source_begun_at.known()) out.set_source_begun_at(record.source_begun_at.value());
  return Seal(out);
}

std::string Encode(const CatalogChange& change) {
  stored::CatalogChange out;
  out.set_version(change.version.value());
  for (const MirrorRecord& mirror : change.mirrors) Pack(mirror, *out.add_mirrors());
  for (const TopicRecord& topic : change.topics) Pack(topic, *out.add_topics());
  for (const std::string& name : change.removed_mirrors) out.add_removed_mirrors(name);
  for (const std::string& name : change.removed_topics) out.add_removed_topics(name);
  for (const Guard& guard : change.guards) Pack(guard, *out.add_guards());
  for (const std::string& name : change.removed_guards) out.add_removed_guards(name);
  return Seal(out, WouldBeMisread(change) ? kLaterCatalogVersion : kFormatVersion);
}

absl::StatusOr<PartitionKey> DecodePartitionKey(absl::string_view bytes) {
  constexpr absl::string_view kWhat = "partition key";
  stored::PartitionKey in;
  if (absl::Status status = Unseal(bytes, kWhat, in); !status.ok()) return status;
  PartitionKey key{.mirror = in.mirror(), .partition = in.partition()};
  if (!Unpack(in.topic_id(), key.topic_id)) return Corrupt(kWhat);
  return key;
}

absl::StatusOr<PartitionRecord> DecodePartitionRecord(absl::string_view bytes) {
  constexpr absl::string_view kWhat = "partition record";
  stored::PartitionRecord in;
  if (absl::Status status = Unseal(bytes, kWhat, in); !status.ok()) return status;
  PartitionRecord record{.leader_epoch = LeaderEpoch(in.leader_epoch()),
                         .state_epoch = StateEpoch(in.state_epoch()),
                         .catalog_version = CatalogVersion(in.catalog_version()),
                         .error = in.error(),
                         .retry_attempt = static_cast<int16_t>(in.retry_attempt()),
                         .source_epoch = LeaderEpoch(in.source_epoch()),
                         .target_epoch = LeaderEpoch(in.target_epoch()),
                         .epoch_unused = in.epoch_unused(),
                         .aligned = in.aligned(),
                         .last_mirrored = Unpack(in.last_mirrored()),
                         .reset = Unpack(in.reset()),
                         .upstream = {in.upstream().begin(), in.upstream().end()},
                         .cut = Unpack(in.cut()),
                         .suspect = in.suspect(),
                         .in_touch_ms = in.in_touch_ms()};
  if (!Unpack(in.state(), record.state) || !Unpack(in.previous_state(), record.previous_state)) {
    return Corrupt(kWhat);
  }
  for (const stored::EpochOffset& entry : in.source_epochs()) {
    record.source_epochs.Observe(LeaderEpoch(entry.epoch()), Offset(entry.offset()));
  }
  for (const stored::OffsetRange& range : in.lost()) record.lost.push_back(Unpack(range));
  if (in.has_source_end()) record.source_end = Offset(in.source_end());
  if (in.has_stop_report()) record.stop_report = Unpack(in.stop_report());
  if (in.has_compaction()) record.compaction = Unpack(in.compaction());
  record.copy_again = in.copy_again();
  if (in.has_set_aside()) record.set_aside = Unpack(in.set_aside());
  record.synced_groups.assign(in.synced_groups().begin(), in.synced_groups().end());
  record.groups_read_ms = in.groups_read_ms();
  if (in.has_rolled_back()) record.rolled_back = Unpack(in.rolled_back());
  for (const int64_t id : in.kept_transactions()) record.kept_transactions.emplace_back(id);
  if (in.has_source_mirrored_end()) record.source_mirrored_end = Offset(in.source_mirrored_end());
  if (in.has_source_relayed_end()) record.source_relayed_end = Offset(in.source_relayed_end());
  if (in.has_beginning()) record.beginning = Unpack(in.beginning());
  if (in.has_source_begun_at()) record.source_begun_at = Offset(in.source_begun_at());
  return record;
}

absl::StatusOr<CatalogChange> DecodeCatalogChange(absl::string_view bytes) {
  constexpr absl::string_view kWhat = "catalog change";
  stored::CatalogChange in;
  if (absl::Status status = Unseal(bytes, kWhat, in, kLaterCatalogVersion); !status.ok())
    return status;
  CatalogChange change{.version = CatalogVersion(in.version())};
  for (const stored::MirrorRecord& mirror : in.mirrors()) {
    if (!Unpack(mirror, change.mirrors.emplace_back())) return Corrupt(kWhat);
  }
  for (const stored::Guard& guard : in.guards()) {
    if (!Unpack(guard, change.guards.emplace_back())) return Corrupt(kWhat);
  }
  for (const stored::TopicRecord& topic : in.topics()) {
    if (!Unpack(topic, change.topics.emplace_back())) return Corrupt(kWhat);
  }
  change.removed_mirrors.assign(in.removed_mirrors().begin(), in.removed_mirrors().end());
  change.removed_topics.assign(in.removed_topics().begin(), in.removed_topics().end());
  change.removed_guards.assign(in.removed_guards().begin(), in.removed_guards().end());
  return change;
}

}  // namespace kmirror::state
