#include "kmirror/internal/admin/live_status.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"

namespace kmirror::internal {
namespace {

using EngineStatus = wire::ReadEngineStatusResponse;

// Of one step.
constexpr size_t kStepWarningsMax = 100;

// Keeps each once, in order, and ends with a note if some have no room.
void AddStepWarnings(const std::vector<std::string>& more, std::vector<std::string>& warnings) {
  for (const std::string& text : more) {
    std::string warning = Shortened(text);
    if (warnings.size() > kStepWarningsMax) return;
    if (std::ranges::count(warnings, warning) > 0) continue;
    if (warnings.size() == kStepWarningsMax) warning = "further warnings are not shown";
    warnings.push_back(std::move(warning));
  }
}

// Ages travel in place of times, since the brokers' clocks differ.
int64_t AgeMs(const std::optional<absl::Time>& then, absl::Time now) {
  return then ? std::max<int64_t>(absl::ToInt64Milliseconds(now - *then), 0) : -1;
}

EngineStatus::Partition ToWire(const PartitionStatus& status, absl::Time now) {
  return {
      .topic_name = status.partition.topic,
      .leader_epoch = status.leader_epoch,
      .live = {.partition_index = status.partition.partition,
               .state = std::string(Name(status.state)),
               .source_offset = status.source_end,
               .destination_offset = status.committed_end,
               .lag = status.lag.value_or(-1),
               .last_fetch_age_ms = AgeMs(status.last_fetch, now),
               .writable = status.writable,
               .waiting_for = Shortened(status.waiting_for),
               .lag_ms = status.time_lag ? absl::ToInt64Milliseconds(*status.time_lag) : -1,
               .copied_bytes = status.copied_bytes,
               .stray_offsets = status.stray_offsets.value_or(-1),
               .confirmation_age_ms = AgeMs(status.last_confirmation, now),
               .confirmation_delay_ms = status.confirmation_delay
                                            ? absl::ToInt64Milliseconds(*status.confirmation_delay)
                                            : -1}};
}

EngineStatus OwnStatus(AdminCall& call, const std::vector<std::string>& mirrors) {
  const absl::Time now = call.scope.WallTime();
  EngineStatus own;
  own.catalog_version = call.catalog().version().value();
  for (const MirrorStatus& status : call.core.Status()) {
    if (std::ranges::count(mirrors, status.name) == 0) continue;
    EngineStatus::Mirror& mirror = own.mirrors.emplace_back();
    mirror.mirror_name = status.name;
    for (const PartitionStatus& partition : status.partitions) {
      mirror.partitions.push_back(ToWire(partition, now));
    }
    for (const SyncStatus& step : status.sync_steps) {
      mirror.sync_steps.push_back({.step = step.step,
                                   .last_success_age_ms = AgeMs(step.last_success, now),
                                   .error = Shortened(step.error),
                                   .group_count = step.group_count.value_or(-1)});
      AddStepWarnings(step.warnings, mirror.sync_steps.back().warnings);
    }
  }
  return own;
}

// A deposed leader may not know it yet, so the highest epoch counts.
void MergePartition(EngineStatus::Partition partition, LiveMirror& mirror) {
  const TopicPartition id{partition.topic_name, partition.live.partition_index};
  const auto [known, added] = mirror.partitions.try_emplace(id, partition);
  if (partition.leader_epoch > known->second.leader_epoch) known->second = std::move(partition);
}

// A step that several engines run is as good as the worst of them.
void MergeStep(const wire::DescribedSyncStep& step, LiveMirror& mirror) {
  wire::DescribedSyncStep& known = mirror.steps.try_emplace(step.step, step).first->second;
  if (known.error.empty()) known.error = step.error;
  const auto [newer, older] = std::minmax({known.last_success_age_ms, step.last_success_age_ms});
  known.last_success_age_ms = newer < 0 ? -1 : older;
  known.group_count = std::max(known.group_count, step.group_count);
  AddStepWarnings(step.warnings, known.warnings);
}

void Merge(EngineStatus status, state::CatalogVersion version, LiveMirrors& live) {
  for (EngineStatus::Mirror& mirror : status.mirrors) {
    LiveMirror& merged = live[mirror.mirror_name];
    const bool has_groups =
        std::ranges::count(mirror.sync_steps, kGroupsStep, &wire::DescribedSyncStep::step) > 0;
    for (EngineStatus::Partition& partition : mirror.partitions) {
      // That engine may yet see a start, and close the partition.
      if (status.catalog_version < version.value()) partition.live.writable = false;
      if (has_groups)
        merged.with_groups.insert({partition.topic_name, partition.live.partition_index});
      MergePartition(std::move(partition), merged);
    }
    for (const wire::DescribedSyncStep& step : mirror.sync_steps) MergeStep(step, merged);
  }
}

}  // namespace

Task<LiveMirrors> ReadLiveMirrors(AdminCall& call, std::vector<std::string> names) {
  const state::CatalogVersion version = call.catalog().version();
  const wire::ReadEngineStatusRequest request{std::move(names)};
  LiveMirrors live;
  if (request.mirror_names.empty()) co_return live;
  auto answers = co_await AskOthers(call, request);
  if (answers.ok()) {
    for (Result<EngineStatus>& status : answers->given) {
      if (status.ok()) Merge(*std::move(status), version, live);
    }
  }
  Merge(OwnStatus(call, request.mirror_names), version, live);
  co_return live;
}

Task<EngineStatus> Answer(AdminCall& call, wire::ReadEngineStatusRequest request) {
  if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  co_return OwnStatus(call, request.mirror_names);
}

}  // namespace kmirror::internal
