// The dry run of a stop, and one engine's part in the plan of any stop.

#include <string>
#include <utility>
#include <vector>

#include "kmirror/internal/admin/live_status.h"
#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/admin/stop_report.h"
#include "kmirror/internal/engine/engine_core.h"
#include "kmirror/internal/engine/mirror.h"

namespace kmirror::internal {
namespace {

Task<wire::PlanStopResponse> PlanHereOrRelay(AdminCall& call, wire::PlanRollbackRequest request) {
  Mirror* mirror = call.core.FindMirror(request.mirror_name);
  if (mirror == nullptr || !mirror->rollbacks().leads_journal()) {
    co_return co_await Relay(call, std::move(request), absl::NotFoundError(kJournalHasNoLeader),
                             /*ignore_silence=*/true);
  }
  CO_ASSIGN(const TopicPlans plans,
            call.scope.Call(mirror->rollbacks(), &Rollbacks::DryRun, request.topic_names));
  wire::PlanStopResponse response;
  for (const auto& [topic, rollback] : plans) {
    response.planned.push_back({.topic_name = topic, .rollback = DescribeRollback(rollback)});
  }
  co_return response;
}

// Why a stop of this mirror waits for no plan. Empty if its source has had no transaction.
Task<std::string> WhyNoPlan(AdminCall& call, std::string mirror) {
  if (!call.RollsBack(mirror)) {
    co_return std::string("rollbacks are turned off, or this broker cannot truncate a log");
  }
  std::vector<std::string> names = {mirror};
  CO_ASSIGN(LiveMirrors live, ReadLiveMirrors(call, std::move(names)));
  co_return live[mirror].steps[kTransactionsStep].error;
}

}  // namespace

Task<wire::PlanStopResponse> Answer(AdminCall& call, wire::PlanStopRequest request) {
  const auto stop =
      MakeStopPlanner(call, {request.mirror_name, request.topics, request.topic_patterns});
  if (!stop.ok()) co_return stop.status();
  TopicOutcomes outcomes;
  CO_ASSIGN(const state::CatalogChange change, stop->plan(outcomes));

  wire::PlanRollbackRequest stopped{.mirror_name = request.mirror_name};
  for (const state::TopicRecord& topic : change.topics) stopped.topic_names.push_back(topic.name);
  const bool awaits_plan =
      !change.topics.empty() && change.topics[0].rollback.stage == state::Rollback::Stage::kAwaited;
  wire::PlanStopResponse response;
  std::string doubt;
  if (!awaits_plan) {
    CO_ASSIGN(doubt, WhyNoPlan(call, request.mirror_name));
  } else if (auto planned = co_await PlanHereOrRelay(call, stopped); planned.ok()) {
    response = *std::move(planned);
  } else if (absl::IsNotFound(planned.status())) {
    doubt = kJournalHasNoLeader;
  } else {
    co_return planned.status();
  }
  for (size_t i = response.planned.size(); i < change.topics.size(); ++i) {
    // Without a journal, nothing shows which topics have transactions.
    const bool involved = !doubt.empty() && (change.topics[i].transactional || !awaits_plan);
    response.planned.push_back(
        {.topic_name = change.topics[i].name,
         .rollback = DescribeRollback(state::Rollback{.involved = involved, .doubts = {doubt}})});
  }
  for (const auto& [topic, outcome] : outcomes) {
    response.topics.push_back({topic, wire::AdminError::From(outcome)});
  }
  co_return response;
}

Task<wire::PlanStopResponse> Answer(AdminCall& call, wire::PlanRollbackRequest request) {
  if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  co_return co_await PlanHereOrRelay(call, std::move(request));
}

Task<wire::ReadRunsResponse> Answer(AdminCall& call, wire::ReadRunsRequest request) {
  if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  Mirror* mirror = call.core.FindMirror(request.mirror_name);
  co_return mirror == nullptr ? wire::ReadRunsResponse() : mirror->ReadRuns(request);
}

}  // namespace kmirror::internal
