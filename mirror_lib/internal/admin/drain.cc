// The drain. It stores nothing until it stops the topics, so it can be given up at any moment.

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/sync_cycle.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using state::CatalogChange;
using wire::CheckDrainedResponse;
using wire::DrainMirrorTopicsRequest;
using wire::DrainMirrorTopicsResponse;
using wire::DrainObstacle;
using Standing = CheckDrainedResponse::Partition;

// Keeps a drain with no quiet time from spinning.
constexpr absl::Duration kQuietMin = absl::Milliseconds(100);
// The rest of the time-out is for storing the stop, and for the answer.
constexpr double kWaitingShare = 0.9;

constexpr char kNotListed[] = "the source does not list it";

Task<> Deliver(Task<bool> task, Callback<bool> done) {
  std::move(done)(co_await task);
  co_return absl::OkStatus();
}

// Cancels `task`, and gives false, once `limit` has passed.
Task<bool> Within(const Host& host, absl::Duration limit, Task<bool> task) {
  const Scope scope(host.executor);
  const Promise<Result<bool>> first;
  scope.PostAfter(limit, [first] { first.Set(false); });
  Task<> running = Deliver(std::move(task), scope.Bind<Result<bool>>([first](Result<bool> result) {
    first.Set(std::move(result));
  }));
  running.Start();
  co_return co_await first.future();
}

// The selected topics that run, as the source and their leaders show them at one time.
struct Look {
  std::set<std::string> topics;
  // Those of them that the source has deleted, so that there is nothing to wait for.
  std::set<std::string> deleted;
  std::map<TopicPartition, Standing> partitions;
  // By topic; the empty name stands for the whole mirror.
  std::map<std::string, std::string> obstacles;

  // A deposed leader may not know it yet, so the highest epoch counts.
  void Add(const CheckDrainedResponse& response) {
    for (const Standing& standing : response.partitions) {
      if (deleted.contains(standing.topic_name)) {
        if (standing.source_end.known()) obstacles[standing.topic_name] = kNotListed;
        continue;
      }
      Standing& known = partitions[{standing.topic_name, standing.partition_index}];
      if (standing.leader_epoch > known.leader_epoch) known = standing;
    }
  }
};

// Empty if the partition was at rest at `now`, and the source has stood still since `before`.
std::string Movement(const Standing* before, const Standing& now) {
  const bool compares = before != nullptr && before->source_end.known() && now.source_end.known();
  if (compares && before->source_end != now.source_end) {
    return absl::StrCat("the source is still being written to: its end went from ",
                        before->source_end.value(), " to ", now.source_end.value());
  }
  if (!now.obstacle.empty()) return now.obstacle;
  if (!compares) return "the source has not yet been idle for the quiet period";
  return before->leader_epoch == now.leader_epoch ? "" : "its leader epoch has just changed";
}

std::vector<DrainObstacle> Moving(const Look& before, const Look& now) {
  std::vector<DrainObstacle> moving;
  moving.reserve(now.obstacles.size());
  for (const auto& [topic, reason] : now.obstacles) {
    moving.push_back({.topic_name = topic, .reason = Shortened(reason)});
  }
  for (const std::string& topic : now.deleted) {
    if (!before.deleted.contains(topic))
      moving.push_back({.topic_name = topic, .reason = kNotListed});
  }
  for (const auto& [id, standing] : now.partitions) {
    const auto earlier = before.partitions.find(id);
    std::string reason =
        Movement(earlier == before.partitions.end() ? nullptr : &earlier->second, standing);
    if (!reason.empty())
      moving.push_back({id.topic, id.partition, standing.lag, std::move(reason)});
  }
  std::ranges::stable_sort(moving, {}, &DrainObstacle::topic_name);
  return moving;
}

class Drain {
 public:
  Drain(AdminCall& call, const DrainMirrorTopicsRequest& request, StopPlanner stop,
        DrainTerms terms)
      : call_(call), request_(request), stop_(std::move(stop)), terms_(std::move(terms)) {}

  Task<DrainMirrorTopicsResponse> Run(absl::Duration timeout);

 private:
  enum class Sync : bool { kTopics, kEverything };

  Task<bool> Attempt();
  Task<bool> AttemptClosed();
  Task<Look> TakeLook(Sync sync);
  Task<> SyncMetadata(SyncCycle& cycle, Sync sync, Look& look);
  Task<> SyncSettings(SyncCycle& cycle, Look& look);
  Task<> FindDeleted(const SyncCycle& cycle, SourceClient& source, Look& look);
  Task<> AskLeaders(Sync sync, Look& look);
  Task<bool> StoreStop();
  Task<CatalogChange> PlanStopOfDrained(bool& complete);
  bool HasTopicErrors() const;
  DrainMirrorTopicsResponse Respond(bool stopped);

  absl::Duration quiet() const {
    return std::max(absl::Milliseconds(request_.quiet_ms), kQuietMin);
  }

  AdminCall& call_;
  const DrainMirrorTopicsRequest& request_;
  const StopPlanner stop_;
  const DrainTerms terms_;
  TopicOutcomes outcomes_;
  // Of the last attempt that came to an end.
  std::vector<DrainObstacle> moving_ = {
      {.reason = "the time ran out before the source and every broker here had answered"}};
  std::set<std::string> drained_;
  std::set<std::string> deleted_;
  // By any attempt.
  std::vector<std::string> rights_taken_;
  std::vector<std::string> warnings_;
};

Task<DrainMirrorTopicsResponse> Drain::Run(absl::Duration timeout) {
  const Instant began = call_.scope.Now();
  const Instant deadline = began + timeout * kWaitingShare;
  const Instant last_try =
      std::min(began + absl::Milliseconds(request_.wait_ms), deadline - quiet());
  do {
    CO_ASSIGN(bool done, Within(call_.context.host(), deadline - call_.scope.Now(), Attempt()));
    if (done) {
      CO_ASSIGN(done, StoreStop());
    }
    if (done) co_return Respond(true);
  } while (!HasTopicErrors() && call_.scope.Now() < last_try);
  co_return Respond(false);
}

// Gives whether `drained_` may now be stopped.
Task<bool> Drain::Attempt() {
  // A drain that is repeated must not need the source, which may have been retired by then.
  const auto mirror = MirrorNamed(call_.catalog(), request_.mirror_name);
  if (!mirror.ok()) co_return mirror.status();
  if (mirror->discovery_patterns.empty()) {
    CO_ASSIGN(const CatalogChange change, stop_.plan(outcomes_));
    if (change.topics.empty()) co_return !HasTopicErrors();
  }

  if (!terms_.ends.empty()) co_return co_await AttemptClosed();

  CO_ASSIGN(const Look first, TakeLook(Sync::kTopics));
  if (terms_.only_checks) moving_ = Moving({}, {.obstacles = first.obstacles});
  if (terms_.only_checks || HasTopicErrors()) co_return false;
  CO_TRY(call_.scope.Sleep(quiet()));
  CO_ASSIGN(const Look second, TakeLook(Sync::kTopics));
  if (std::vector<DrainObstacle> moving = Moving(first, second); !moving.empty()) {
    moving_ = std::move(moving);
    co_return false;
  }
  // The sync takes time, in which nothing may move either.
  CO_ASSIGN(Look last, TakeLook(Sync::kEverything));
  moving_ = Moving(second, last);
  drained_ = std::move(last.topics);
  deleted_ = std::move(last.deleted);
  co_return moving_.empty() && !HasTopicErrors();
}

// No record can come, so one look is enough. It may have been at a deposed leader's shorter log.
Task<bool> Drain::AttemptClosed() {
  CO_ASSIGN(Look look, TakeLook(Sync::kEverything));
  moving_ = Moving(look, look);
  for (const auto& [topic, index, end] : terms_.ends) {
    const auto seen = look.partitions.find({topic, index});
    if (!moving_.empty() || (seen != look.partitions.end() && seen->second.source_end >= end))
      continue;
    moving_.push_back(
        {topic, index, -1, "the mirror has yet to see where the source has closed it"});
  }
  drained_ = std::move(look.topics);
  deleted_ = std::move(look.deleted);
  co_return moving_.empty() && !HasTopicErrors();
}

Task<Look> Drain::TakeLook(Sync sync) {
  const auto source = call_.SourceOf(request_.mirror_name);
  if (!source.ok()) co_return source.status();
  SyncCycle cycle(call_.context, call_.scope, request_.mirror_name, *source);
  Look look;
  const absl::Status synced = co_await SyncMetadata(cycle, sync, look);
  CO_ASSIGN(const CatalogChange change, stop_.plan(outcomes_));
  if (!synced.ok()) {
    look.obstacles[""] = absl::StrCat("cannot sync the source's topics: ", synced.message());
    co_return look;
  }

  for (const state::TopicRecord& topic : change.topics) {
    look.topics.insert(topic.name);
    const int32_t count = cycle.SourcePartitionCount(topic.name);
    if (count == 0) look.obstacles.try_emplace(topic.name, kNotListed);
    for (TopicPartition id{topic.name}; id.partition < count; ++id.partition) {
      look.partitions[id].obstacle = "it has no leader here, or its leader did not respond in time";
    }
  }
  (co_await FindDeleted(cycle, *source->client, look)).IgnoreError();
  CO_TRY(AskLeaders(sync, look));
  co_return look;
}

// A topic that the mirror's user may not describe is not listed either. Its name gets another
// error.
Task<> Drain::FindDeleted(const SyncCycle& cycle, SourceClient& source, Look& look) {
  DescribeClusterRequest request;
  request.topics.emplace();
  for (const std::string& topic : look.topics) {
    if (!cycle.SourceLists(topic)) request.topics->push_back(topic);
  }
  if (request.topics->empty()) co_return absl::OkStatus();
  CO_ASSIGN(const SourceCluster cluster,
            call_.scope.Call(source, &SourceClient::DescribeCluster, request));
  for (const SourceTopic& topic : cluster.topics) {
    if (topic.error != ErrorCode::kUnknownTopicOrPartition) continue;
    look.deleted.insert(topic.name);
    look.obstacles.erase(topic.name);
  }
  co_return absl::OkStatus();
}

// The source may have topics and partitions that the periodic sync has yet to find.
Task<> Drain::SyncMetadata(SyncCycle& cycle, Sync sync, Look& look) {
  CO_TRY(cycle.ReadSource());
  CO_ASSIGN(const TopicOutcomes found, cycle.FollowTopics());
  for (const auto& [topic, outcome] : found) {
    if (!outcome.ok() && stop_.selects(topic)) {
      look.obstacles[Shortened(topic)] = absl::StrCat("cannot mirror it: ", outcome.message());
    }
  }
  if (sync == Sync::kTopics) co_return absl::OkStatus();
  co_return co_await SyncSettings(cycle, look);
}

// What may pass holds the drain up. No waiting mends a refusal, so that is named instead.
Task<> Drain::SyncSettings(SyncCycle& cycle, Look& look) {
  warnings_.clear();
  const auto note = [&](absl::string_view what, const absl::Status& status) {
    if (status.ok() || IsUnsupported(status)) return;
    std::string text = absl::StrCat("cannot sync ", what, ": ", status.message());
    const bool may_pass = IsRetriable(status) || IsOutcomeUnknown(status);
    (may_pass ? look.obstacles[""] : warnings_.emplace_back()) = std::move(text);
  };
  note("the topics' configs", co_await cycle.SyncConfigs(stop_.selects));
  note("the groups' configs", co_await cycle.SyncGroupConfigs());
  note("the ACLs", co_await cycle.SyncAcls());
  note("the quotas", co_await cycle.SyncQuotas());

  const AclChange& change = cycle.acl_plan().change;
  for (const Acl& acl : change.deleted) {
    if (acl.permission != Acl::Permission::kAllow) continue;
    rights_taken_.push_back(absl::StrCat("the ACL ", Text(acl), " was deleted, as on the source"));
  }
  for (const Acl& acl : change.created) {
    if (acl.permission != Acl::Permission::kDeny) continue;
    rights_taken_.push_back(absl::StrCat("the ACL ", Text(acl), " was added, as on the source"));
  }
  for (const auto* more :
       {&cycle.config_warnings(), &cycle.acl_plan().warnings, &cycle.quota_warnings()}) {
    warnings_.insert(warnings_.end(), more->begin(), more->end());
  }
  co_return absl::OkStatus();
}

// An engine that does not answer is left out, and its partitions say so.
Task<> Drain::AskLeaders(Sync sync, Look& look) {
  wire::CheckDrainedRequest request{.mirror_name = request_.mirror_name,
                                    .topic_names = {look.topics.begin(), look.topics.end()},
                                    .sync_groups = sync == Sync::kEverything,
                                    .timeout_ms = request_.timeout_ms};
  if (!terms_.ends.empty()) request.closed_at = terms_.ends;
  auto others = AskOthers(call_, request);
  CO_ASSIGN(const CheckDrainedResponse own, CheckOwnPartitions(call_, request));
  look.Add(own);
  const auto answers = co_await others;
  if (!answers.ok()) co_return absl::OkStatus();
  for (const auto& theirs : answers->given) {
    if (theirs.ok()) look.Add(*theirs);
  }
  co_return absl::OkStatus();
}

// Gives false, and stops nothing, if a topic has joined the selection since it was checked.
Task<bool> Drain::StoreStop() {
  bool complete = false;
  const CatalogPlan plan = [&] { return PlanStopOfDrained(complete); };
  CO_TRY(UpdateCatalog(call_.context, call_.scope, plan, IfEmpty::kWrite));
  co_return complete;
}

Task<CatalogChange> Drain::PlanStopOfDrained(bool& complete) {
  CO_ASSIGN(CatalogChange change, stop_.plan(outcomes_));
  moving_.clear();
  for (state::TopicRecord& topic : change.topics) {
    topic.drained = !deleted_.contains(topic.name);
    topic.rollback = {};
    if (drained_.contains(topic.name)) continue;
    moving_.push_back({.topic_name = topic.name, .reason = "it has just joined the mirror"});
  }
  if (terms_.vet && moving_.empty()) moving_ = terms_.vet(change);
  complete = moving_.empty() && !HasTopicErrors();
  if (!complete) change = {};
  co_return change;
}

bool Drain::HasTopicErrors() const {
  return std::ranges::any_of(outcomes_, [](const auto& entry) { return !entry.second.ok(); });
}

DrainMirrorTopicsResponse Drain::Respond(bool stopped) {
  DrainMirrorTopicsResponse response;
  response.stopped = stopped;
  if (!stopped && !HasTopicErrors()) response.moving = std::move(moving_);
  if (stopped) response.warnings = Bounded(std::move(warnings_));
  for (std::string& taken : Bounded(std::move(rights_taken_))) {
    response.warnings.push_back(std::move(taken));
  }
  for (const auto& [name, outcome] : outcomes_) {
    if (stopped || !outcome.ok())
      response.topics.push_back({name, wire::AdminError::From(outcome)});
    const state::TopicRecord* topic = TopicNamed(call_.catalog(), name);
    if (stopped && topic != nullptr && !topic->drained) {
      response.warnings.push_back(absl::StrCat(
          "topic ", Quote(name),
          deleted_.contains(name) ? " was deleted on the source, so it is stopped as it is"
                                  : " had been stopped without a drain",
          ", and may lack records"));
    }
  }
  return response;
}

}  // namespace

Task<DrainMirrorTopicsResponse> Answer(AdminCall& call, DrainMirrorTopicsRequest request) {
  return DrainTopics(call, std::move(request), {});
}

Task<DrainMirrorTopicsResponse> DrainTopics(AdminCall& call, DrainMirrorTopicsRequest request,
                                            DrainTerms terms) {
  const wire::StopMirrorTopicsRequest stop{.mirror_name = request.mirror_name,
                                           .topics = request.topics,
                                           .topic_patterns = request.topic_patterns};
  absl::StatusOr<StopPlanner> planner = MakeStopPlanner(call, stop);
  if (!planner.ok()) co_return planner.status();
  if (request.timeout_ms <= 0) request.timeout_ms = wire::kDefaultAdminTimeoutMs;
  if (request.quiet_ms < 0 || request.quiet_ms >= request.timeout_ms) {
    co_return KafkaError(
        ErrorCode::kInvalidRequest,
        absl::StrCat("the quiet period, ", request.quiet_ms,
                     " ms, must be from 0 to below the time-out, ", request.timeout_ms, " ms"));
  }
  Drain drain(call, request, *std::move(planner), std::move(terms));
  co_return co_await drain.Run(absl::Milliseconds(request.timeout_ms));
}

}  // namespace kmirror::internal
