// What another cluster's mirror learns of our partitions before it aligns with them.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/sync/stored_topics.h"

namespace kmirror::internal {
namespace {

using state::DesiredState;
using state::PartitionRecord;
using state::PartitionState;
using Found = wire::LookUpMirrorsResponse::Partition;

// One mirror's record that bears on one partition of the request.
struct Reading {
  size_t answer = 0;
  std::string source_cluster_id;
  // Set if the topic is in that mirror now.
  std::optional<DesiredState> desired;
  // Its stop may lower the LME.
  bool rolls_back = false;
  // Set if that mirror has renamed it.
  std::optional<std::string> original_topic;
};

struct Readings {
  std::vector<Reading> readings;
  std::vector<state::PartitionKey> keys;
};

bool IsUnsettled(const Reading& reading, const PartitionRecord& record) {
  const PartitionState state = record.state;
  if (reading.desired == DesiredState::kStopped) {
    const bool has_its_lme =
        state == PartitionState::kStopped ||
        (state == PartitionState::kStopping && record.target_epoch.known() && !reading.rolls_back);
    return !has_its_lme;
  }
  // A record that is still STOPPED may carry the mark of the run before.
  if (state == PartitionState::kUnknown || state == PartitionState::kStopped) return true;
  const PartitionState doing = state == PartitionState::kFailed ? record.previous_state : state;
  if (state != PartitionState::kFailed && !record.copy_again.empty()) return true;
  return !record.aligned &&
         (doing == PartitionState::kLogAlignment || doing == PartitionState::kUnknown);
}

// Then this broker would still call the asker's failback a loop.
bool IsStopUnheardOf(const Reading& reading, const PartitionRecord& record,
                     state::CatalogVersion heard) {
  return record.catalog_version > heard && reading.desired &&
         reading.desired != DesiredState::kStopped &&
         (record.state == PartitionState::kStopping || record.state == PartitionState::kStopped);
}

bool IsIncomplete(const PartitionRecord& record) {
  const Offset end = record.stop_report.end;
  return record.in_doubt() || (end.known() && record.compaction.relies_on > end);
}

// Clients have written here only since the stop, which came after the last fetch.
std::optional<int64_t> WrittenWithinMs(const PartitionRecord& record, absl::Time now) {
  const int64_t age_ms = absl::ToUnixMillis(now) - record.in_touch_ms;
  const bool known = record.state == PartitionState::kStopped && record.aligned &&
                     record.in_touch_ms > 0 && age_ms >= 0;
  return known ? std::optional(age_ms) : std::nullopt;
}

void Add(const Reading& reading, const PartitionRecord& record, const std::string& asker,
         absl::Time now, Found& found) {
  if (reading.source_cluster_id == asker && record.last_mirrored.known() &&
      record.last_mirrored.end > found.last_mirror_offset) {
    found.last_mirror_epoch = record.last_mirrored.epoch;
    found.last_mirror_offset = record.last_mirrored.end;
    found.written_within_ms =
        reading.desired == DesiredState::kStopped ? WrittenWithinMs(record, now) : std::nullopt;
    found.committed_at_stop.reset();
    if (record.rolled_back.offsets.empty() && !record.kept_transactions.empty()) {
      found.committed_at_stop = record.kept_transactions;
    }
  }
  if (!reading.desired) return;
  const Offset begun_at =
      record.beginning.offset.known() ? record.beginning.offset : record.source_begun_at;
  if (begun_at.known()) found.begun_at = begun_at;
  if (reading.source_cluster_id == asker) found.original_topic = reading.original_topic;
  found.unsettled = IsUnsettled(reading, record);
  if (const RolledBack& cut = record.rolled_back; !cut.offsets.empty()) {
    found.rolled_back = {cut.offsets, cut.last_epoch, cut.next_epoch, cut.preserved};
  }
  if (IsIncomplete(record)) found.incomplete = true;
  if (record.compaction.replaced_in.known()) found.replaced_in = record.compaction.replaced_in;
  if (*reading.desired == DesiredState::kStopped) {
    const std::vector<uint64_t>& groups = record.synced_groups;
    if (reading.source_cluster_id == asker && !groups.empty()) {
      found.synced_groups.emplace(groups.begin(), groups.end());
    }
    return;
  }
  found.upstream = {reading.source_cluster_id};
  for (const std::string& id : record.upstream) {
    if (std::ranges::count(found.upstream, id) == 0) found.upstream.push_back(id);
  }
}

// The topic's own mirror counts, and so does any mirror of the asker, which it may have left.
absl::Status ListReadings(AdminCall& call, const wire::LookUpMirrorsRequest& request, size_t answer,
                          const LocalTopic& local, Readings& out) {
  const int32_t partition = request.partitions[answer].partition_index;
  if (partition < 0 || partition >= local.partition_count) return absl::OkStatus();
  const state::TopicRecord* topic = call.catalog().FindTopic(local.name, local.id);
  for (const auto& [name, mirror] : call.catalog().mirrors()) {
    const bool holds_it = topic != nullptr && topic->mirror == name;
    if (!holds_it && mirror.source_cluster_id != request.cluster_id) continue;
    // To hide the mirror would be to say "none", and the asker would cut its whole log.
    absl::Status allowed = call.Authorize(Acl::Operation::kDescribe, name);
    if (!allowed.ok()) return allowed;
    out.readings.push_back({answer, mirror.source_cluster_id,
                            holds_it ? std::optional(topic->desired) : std::nullopt,
                            holds_it && topic->rollback.stage != state::Rollback::Stage::kNone});
    if (const auto naming = wire::Naming::Of(mirror.config); naming.renames()) {
      out.readings.back().original_topic = naming.TopicOnSource(local.name);
    }
    out.keys.push_back({name, local.id, partition});
  }
  return absl::OkStatus();
}

}  // namespace

Task<wire::LookUpMirrorsResponse> Answer(AdminCall& call, wire::LookUpMirrorsRequest request) {
  std::map<std::string, size_t> topic_index;
  std::vector<std::string> names;
  for (const auto& [name, partition] : request.partitions) {
    if (topic_index.emplace(name, names.size()).second) names.push_back(name);
  }
  CO_ASSIGN(const auto locals, FindLocalTopics(call.context, call.scope, std::move(names)));

  wire::LookUpMirrorsResponse response;
  response.partitions.resize(request.partitions.size());
  Readings wanted;
  for (size_t i = 0; i < request.partitions.size(); ++i) {
    const std::optional<LocalTopic>& local = locals[topic_index[request.partitions[i].topic_name]];
    if (!local) continue;
    response.partitions[i].error =
        wire::AdminError::From(ListReadings(call, request, i, *local, wanted));
  }
  const state::CatalogVersion heard = call.catalog().version();
  CO_ASSIGN(const auto records,
            LoadPartitionRecords(call.context, call.scope, std::move(wanted.keys)));
  for (size_t i = 0; i < records.size(); ++i) {
    Found& found = response.partitions[wanted.readings[i].answer];
    if (found.error.code != ErrorCode::kNone) continue;
    absl::Status status = records[i].status();
    if (status.ok() && IsStopUnheardOf(wanted.readings[i], *records[i], heard)) {
      status = RetriableError("a broker of the source has yet to hear of its mirror's stop");
    }
    if (status.ok()) {
      Add(wanted.readings[i], *records[i], request.cluster_id, call.scope.WallTime(), found);
    } else {
      found = Found{.error = wire::AdminError::From(status)};
    }
  }
  co_return response;
}

}  // namespace kmirror::internal
