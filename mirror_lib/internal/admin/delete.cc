// Delete. Without its record a topic is an ordinary one, so every replica must be fit for writes.
//
// A replica that missed the stop's aborts and producer reset may still be elected. While the mirror
// exists, the engine then repeats them. Without it, a new producer whose id is in the log would
// have its records dropped as duplicates.

#include <cstddef>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/engine/engine_core.h"
#include "kmirror/internal/engine/mirror.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/journal_setup.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using wire::CheckReplicasResponse;
using ReplicaChecks = std::map<TopicPartition, CheckReplicasResponse::Partition>;

// A follower that is well fetches several times within this.
constexpr absl::Duration kReplicaWait = absl::Seconds(5);

absl::Status CannotDelete(const std::string& mirror, absl::string_view why) {
  return WrongState(absl::StrCat("cannot delete mirror ", Quote(mirror), ": ", why));
}

absl::Status NotStopped(const std::string& mirror, const std::string& what,
                        absl::string_view state) {
  return CannotDelete(mirror, absl::StrCat(what, " is ", state, ", and all must be STOPPED"));
}

absl::Status CheckStopped(const std::string& mirror, const StoredTopic& topic) {
  for (size_t index = 0; index < topic.partitions.size(); ++index) {
    const auto& partition = topic.partitions[index];
    if (!partition.ok()) return partition.status();
    const bool stopped = partition->state == state::PartitionState::kStopped;
    if (stopped && partition->catalog_version >= topic.record.stop_version) continue;
    return NotStopped(mirror, absl::StrCat(topic.record.name, "-", index),
                      stopped ? "still to process the latest stop" : Name(partition->state));
  }
  return absl::OkStatus();
}

// Empty if every replica has the leader's log.
std::string ReplicaObstacle(const std::string& partition,
                            const Result<std::vector<BrokerId>>& awaited) {
  if (!awaited.ok()) {
    return absl::StrCat("the replicas of ", partition,
                        " cannot be checked: ", awaited.status().message());
  }
  if (awaited->empty()) return "";
  return absl::StrCat(
      "the replica of ", partition, " on broker ", awaited->front().value(),
      " is not in sync, and may have missed the stop; bring it back, or reassign the partition");
}

// It passes over a partition that is not writable: that leader may still have to repeat the stop.
Task<CheckReplicasResponse> CheckOwnReplicas(AdminCall& call, const std::string& name) {
  CheckReplicasResponse response;
  Mirror* mirror = call.core.FindMirror(name);
  if (mirror == nullptr) co_return response;
  std::vector<Future<Result<std::vector<BrokerId>>>> waits;
  for (const auto& [id, leader] : mirror->partitions()) {
    if (!leader.Status().writable) continue;
    AwaitReplicasRequest request{leader.leadership(), ReplicaSet::kAllAssigned, kReplicaWait};
    response.partitions.push_back({id.topic, id.partition, request.leadership.epoch});
    waits.push_back(
        call.scope.Call(*call.context.host().log_store, &LogStore::AwaitReplicas, request));
  }
  for (size_t i = 0; i < waits.size(); ++i) {
    auto& wait = waits[i];
    const Result<std::vector<BrokerId>> awaited = co_await wait;
    CheckReplicasResponse::Partition& out = response.partitions[i];
    out.obstacle =
        Shortened(ReplicaObstacle(absl::StrCat(out.topic_name, "-", out.partition_index), awaited));
  }
  co_return response;
}

Task<ReplicaChecks> CheckAllReplicas(AdminCall& call, const std::string& mirror) {
  const wire::CheckReplicasRequest request{.mirror_name = mirror};
  auto others = AskOthers(call, request);
  auto own = co_await CheckOwnReplicas(call, mirror);
  auto answers = co_await others;
  if (!answers.ok()) co_return answers.status();
  answers->given.push_back(std::move(own));
  ReplicaChecks checks;
  for (const Result<CheckReplicasResponse>& answer : answers->given) {
    if (!answer.ok()) continue;
    for (const CheckReplicasResponse::Partition& check : answer->partitions) {
      // A deposed leader may not know it yet, so the highest epoch counts.
      auto& known = checks[{check.topic_name, check.partition_index}];
      if (check.leader_epoch > known.leader_epoch) known = check;
    }
  }
  co_return checks;
}

absl::Status CheckReplicated(const std::string& mirror, const StoredTopic& topic,
                             const ReplicaChecks& checks) {
  for (TopicPartition id{topic.record.name}; id.partition < std::ssize(topic.partitions);
       ++id.partition) {
    const auto check = checks.find(id);
    if (check == checks.end()) {
      return CannotDelete(mirror, absl::StrCat(id.ToString(), " has no leader that takes writes"));
    }
    if (!check->second.obstacle.empty()) return CannotDelete(mirror, check->second.obstacle);
  }
  return absl::OkStatus();
}

Task<state::CatalogChange> PlanDelete(AdminCall& call, const std::string& name) {
  if (const auto mirror = MirrorNamed(call.catalog(), name); !mirror.ok()) {
    co_return mirror.status();
  }
  std::vector<state::TopicRecord> topics = TopicsOf(call.catalog(), name);
  for (const state::TopicRecord& topic : topics) {
    if (topic.desired != state::DesiredState::kStopped) {
      co_return NotStopped(name, absl::StrCat("topic ", topic.name), Name(topic.desired));
    }
  }
  CO_ASSIGN(const auto stored, LoadStoredTopics(call.context, call.scope, std::move(topics)));
  absl::Status status;
  for (const StoredTopic& topic : stored) status.Update(CheckStopped(name, topic));
  if (status.ok() && !stored.empty()) {
    CO_ASSIGN(const ReplicaChecks checks, CheckAllReplicas(call, name));
    for (const StoredTopic& topic : stored) status.Update(CheckReplicated(name, topic, checks));
  }
  if (!status.ok()) co_return status;
  state::CatalogChange change;
  change.removed_mirrors.push_back(name);
  PlanJournalRemoval(call.catalog(), name, change);
  co_return change;
}

}  // namespace

Task<wire::DeleteClusterMirrorResponse> Answer(AdminCall& call,
                                               wire::DeleteClusterMirrorRequest request) {
  const absl::Status allowed = call.Authorize(Acl::Operation::kDelete, request.mirror_name);
  if (!allowed.ok()) co_return allowed;
  const CatalogPlan plan = [&] { return PlanDelete(call, request.mirror_name); };
  CO_TRY(UpdateCatalog(call.context, call.scope, plan, IfEmpty::kWrite));
  co_return wire::DeleteClusterMirrorResponse();
}

Task<CheckReplicasResponse> Answer(AdminCall& call, wire::CheckReplicasRequest request) {
  if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  co_return co_await CheckOwnReplicas(call, request.mirror_name);
}

}  // namespace kmirror::internal
