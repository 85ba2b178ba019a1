// One engine's part in a drain: it checks the partitions that it leads.

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/engine/engine_core.h"
#include "kmirror/internal/engine/mirror.h"

namespace kmirror::internal {
namespace {

using wire::CheckDrainedRequest;
using wire::CheckDrainedResponse;

// Keep none of them across a wait.
std::vector<PartitionLeader*> LedPartitions(AdminCall& call, const CheckDrainedRequest& request) {
  std::vector<PartitionLeader*> led;
  Mirror* mirror = call.core.FindMirror(request.mirror_name);
  if (mirror == nullptr) return led;
  const std::set<std::string> topics(request.topic_names.begin(), request.topic_names.end());
  for (auto& [id, partition] : mirror->partitions()) {
    if (topics.contains(id.topic)) led.push_back(&partition);
  }
  return led;
}

}  // namespace

Task<CheckDrainedResponse> CheckOwnPartitions(AdminCall& call, CheckDrainedRequest request) {
  Result<int64_t> group_round = Upkeep::kNoRound;
  if (request.sync_groups && !LedPartitions(call, request).empty()) {
    GroupSync& groups = call.core.FindMirror(request.mirror_name)->group_sync();
    group_round = co_await call.scope.Call(groups, &GroupSync::RunNow);
  }

  std::map<TopicPartition, Offset> closed_at;
  if (request.closed_at) {
    for (const auto& [topic, index, end] : *request.closed_at) closed_at[{topic, index}] = end;
  }

  // All ask at once, so that their questions share calls to the source.
  CheckDrainedResponse response;
  std::vector<Future<Result<DrainStanding>>> standings;
  for (PartitionLeader* partition : LedPartitions(call, request)) {
    const Leadership& leadership = partition->leadership();
    response.partitions.push_back(
        {leadership.partition.topic, leadership.partition.partition, leadership.epoch});
    DrainQuestion question{group_round.value_or(Upkeep::kNoRound), closed_at[leadership.partition]};
    standings.push_back(call.scope.Call(*partition, &PartitionLeader::CheckDrained, question));
  }
  for (size_t i = 0; i < standings.size(); ++i) {
    Future<Result<DrainStanding>>& answer = standings[i];
    Result<DrainStanding> standing = co_await answer;
    if (!standing.ok()) {
      standing =
          DrainStanding{.obstacle = absl::StrCat("cannot check it: ", standing.status().message())};
    }
    if (standing->obstacle.empty() && !group_round.ok()) {
      standing->obstacle =
          absl::StrCat("cannot sync the group offsets: ", group_round.status().message());
    }
    CheckDrainedResponse::Partition& out = response.partitions[i];
    out.source_end = standing->source_end;
    out.lag = standing->lag;
    out.obstacle = Shortened(standing->obstacle);
  }
  co_return response;
}

Task<CheckDrainedResponse> Answer(AdminCall& call, CheckDrainedRequest request) {
  if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  co_return co_await CheckOwnPartitions(call, std::move(request));
}

}  // namespace kmirror::internal
