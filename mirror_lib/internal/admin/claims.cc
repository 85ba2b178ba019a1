// The destination's side of a switchover, and of synchronous mirroring.

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/config/setting_keys.h"
#include "kmirror/internal/sync/acl_plan.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/journal_setup.h"
#include "kmirror/state/internal/claim_steps.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::internal {
namespace {

using state::CatalogChange;
using state::TopicRecord;
using wire::ClaimsResponse;
using wire::SwitchoverRequest;
using wire::SynchronousRequest;

// The records that a step works on.
struct Claimed {
  state::MirrorRecord mirror;
  std::vector<TopicRecord> topics;
  // For what else it stores.
  CatalogChange change;
};

using ClaimStep = std::function<Task<>(Claimed&, ClaimId next_id)>;

Task<Claimed> SelectClaimed(AdminCall& call, const wire::StopMirrorTopicsRequest& selection) {
  const absl::StatusOr<StopPlanner> planner = MakeStopPlanner(call, selection);
  if (!planner.ok()) co_return planner.status();
  TopicOutcomes outcomes;
  CO_TRY(planner->plan(outcomes));
  Claimed claimed{*call.catalog().FindMirror(selection.mirror_name)};
  for (const auto& [name, outcome] : outcomes) {
    if (!outcome.ok()) co_return OfTopic(name, outcome);
    claimed.topics.push_back(*TopicNamed(call.catalog(), name));
  }
  co_return claimed;
}

ClaimsResponse DescribeClaims(AdminCall& call, const Claimed& claimed) {
  const state::MirrorRecord& mirror = claimed.mirror;
  ClaimsResponse response{
      .cluster_id = call.context.host().cluster_id,
      .source_cluster_id = mirror.source_cluster_id,
      .source_bootstrap = std::string(SettingReader(mirror.config).Text(kBootstrapServersKey)),
      .seen = ClaimId(call.catalog().version().value()),
      .synchronous = mirror.synchronous,
      .switched_patterns = mirror.switched_patterns,
      .naming = wire::Naming::Of(mirror.config)};
  for (const TopicRecord& topic : claimed.topics) {
    response.topics.push_back({topic.name, topic.switchover,
                               topic.desired == state::DesiredState::kStopped, topic.synchronous});
  }
  return response;
}

// The answer is of the catalog that the step was taken on, since `seen` must not reach beyond that.
Task<ClaimsResponse> TakeStep(AdminCall& call, wire::StopMirrorTopicsRequest selection,
                              ClaimStep step, IfEmpty if_empty) {
  ClaimsResponse response;
  const CatalogPlan plan = [&]() -> Task<CatalogChange> {
    const state::CatalogVersion version = call.catalog().version();
    CO_ASSIGN(Claimed claimed, SelectClaimed(call, selection));
    const Claimed before = claimed;
    CO_TRY(step(claimed, ClaimId(version.value() + 1)));
    response = DescribeClaims(call, claimed);
    response.seen = ClaimId(version.value());
    if (claimed.mirror != before.mirror) claimed.change.mirrors.push_back(claimed.mirror);
    for (size_t i = 0; i < claimed.topics.size(); ++i) {
      if (claimed.topics[i] != before.topics[i]) claimed.change.topics.push_back(claimed.topics[i]);
    }
    co_return std::move(claimed.change);
  };
  CO_TRY(UpdateCatalog(call.context, call.scope, plan, if_empty));
  co_return response;
}

// Switchover.

using NamedSwitchovers = std::map<std::string, Switchover>;

absl::Status ApplyStep(SwitchoverRequest::Step step, const NamedSwitchovers& named, ClaimId next_id,
                       TopicRecord& topic) {
  using enum SwitchoverRequest::Step;
  if (step == kLook) return absl::OkStatus();
  if (step == kAbandon) return state::AbandonSwitchover(topic);
  const auto found = named.find(topic.name);
  if (found == named.end()) return absl::OkStatus();
  const Switchover& asked = found->second;
  if (step == kBegin) {
    const bool known =
        asked.fence >= Switchover::Fence::kNone && asked.fence <= Switchover::Fence::kForeignAcl;
    if (known && (asked.reverse.empty() || IsLegalName(asked.reverse)))
      return state::BeginSwitchover(topic, next_id, asked);
    return KafkaError(ErrorCode::kInvalidRequest, "its fence or its reverse mirror is malformed");
  }
  if (step == kFinish) state::FinishSwitchover(topic, asked.id);
  if (step == kForget) state::ForgetSwitchover(topic, asked.id);
  return step == kFinish || step == kForget ? absl::OkStatus() : UnknownStep();
}

std::vector<wire::DrainObstacle> VetPromotion(const state::Catalog& catalog,
                                              const NamedSwitchovers& named,
                                              CatalogChange& change) {
  std::vector<wire::DrainObstacle> moving;
  for (TopicRecord& topic : change.topics) {
    const auto found = named.find(topic.name);
    if (found == named.end() || !state::Promote(topic, found->second.id)) {
      moving.push_back({.topic_name = topic.name, .reason = "this switchover has not closed it"});
    }
  }
  if (change.topics.empty()) return moving;
  const state::MirrorRecord& before = *catalog.FindMirror(change.topics.front().mirror);
  if (change.mirrors.empty()) change.mirrors.push_back(before);
  state::MirrorRecord& mirror = change.mirrors.front();
  mirror.switched_patterns = before.discovery_patterns;
  std::erase_if(mirror.switched_patterns, [&](const std::string& pattern) {
    return std::ranges::count(mirror.discovery_patterns, pattern) > 0;
  });
  return moving;
}

Task<ClaimsResponse> PromoteTopics(AdminCall& call, SwitchoverRequest request,
                                   NamedSwitchovers named) {
  const wire::DrainMirrorTopicsRequest drain{.mirror_name = request.mirror_name,
                                             .topic_patterns = request.topic_patterns,
                                             .quiet_ms = request.quiet_ms,
                                             .wait_ms = 0,
                                             .timeout_ms = request.timeout_ms};
  const auto vet = [&](CatalogChange& change) {
    return VetPromotion(call.catalog(), named, change);
  };
  const DrainTerms terms{request.ends, vet, request.step == SwitchoverRequest::Step::kCheck};
  CO_ASSIGN(wire::DrainMirrorTopicsResponse drained, DrainTopics(call, drain, terms));
  const wire::StopMirrorTopicsRequest selection{.mirror_name = request.mirror_name,
                                                .topic_patterns = request.topic_patterns};
  CO_ASSIGN(const Claimed claimed, SelectClaimed(call, selection));
  ClaimsResponse response = DescribeClaims(call, claimed);
  response.moving = std::move(drained.moving);
  response.warnings = std::move(drained.warnings);
  // A switchover wants the source closed.
  std::erase_if(response.warnings,
                [](const auto& text) { return text.ends_with(kFenceIsNotCopied); });
  co_return response;
}

// Synchronous mirroring.

// The coordinators wait from the first transaction on, so the journal cannot wait for one.
Task<> PlanCoordinators(AdminCall& call, Claimed& claimed) {
  const auto source = call.SourceOf(claimed.mirror.name);
  if (!source.ok()) co_return source.status();
  if (!source->config.RollsBack(call.context.host().capabilities)) {
    co_return WrongState(
        "synchronous transactions need a broker that can truncate, and "
        "mirror.failover.rollback.max.ms above 0");
  }
  CO_TRY(HasTransactionLogs(call.context, call.scope, *source->client));
  if (claimed.mirror.journal) co_return absl::OkStatus();
  co_return co_await PlanJournal(call.context, call.scope, claimed.mirror, claimed.change);
}

Task<> ApplyStep(AdminCall& call, const SynchronousRequest& request, Claimed& claimed,
                 ClaimId next_id) {
  using enum SynchronousRequest::Step;
  Synchronous& claim = claimed.mirror.synchronous;
  switch (request.step) {
    case kLook:
      co_return absl::OkStatus();
    case kBegin:
      state::BeginSynchronous(claim, claimed.topics, next_id, request.claim);
      if (!claim.transactions) co_return absl::OkStatus();
      co_return co_await PlanCoordinators(call, claimed);
    case kPromise:
      co_return state::PromiseSynchronous(claim, claimed.topics, request.claim,
                                          request.topic_names);
    case kEnd:
      state::EndSynchronous(claim, claimed.topics, Synchronous::Stage::kEnding);
      co_return absl::OkStatus();
    case kForget:
      state::ForgetSynchronous(claim, request.claim.id);
      co_return absl::OkStatus();
  }
  co_return UnknownStep();
}

}  // namespace

Task<ClaimsResponse> Answer(AdminCall& call, SwitchoverRequest request) {
  using enum SwitchoverRequest::Step;
  NamedSwitchovers named;
  for (const wire::ClaimedTopic& topic : request.topics) named[topic.topic_name] = topic.switchover;
  if (request.step == kPromote || request.step == kCheck)
    co_return co_await PromoteTopics(call, request, std::move(named));
  const wire::StopMirrorTopicsRequest selection{.mirror_name = request.mirror_name,
                                                .topic_patterns = request.topic_patterns};
  const ClaimStep step = [&](Claimed& claimed, ClaimId next_id) -> Task<> {
    absl::Status status;
    for (TopicRecord& topic : claimed.topics) {
      status.Update(OfTopic(topic.name, ApplyStep(request.step, named, next_id, topic)));
    }
    co_return status;
  };
  co_return co_await TakeStep(call, selection, step,
                              request.step == kLook ? IfEmpty::kSkip : IfEmpty::kWrite);
}

Task<ClaimsResponse> Answer(AdminCall& call, SynchronousRequest request) {
  using enum SynchronousRequest::Step;
  const wire::StopMirrorTopicsRequest selection{.mirror_name = request.mirror_name};
  const ClaimStep step = [&](Claimed& claimed, ClaimId next_id) {
    return ApplyStep(call, request, claimed, next_id);
  };
  CO_ASSIGN(
      ClaimsResponse response,
      TakeStep(call, selection, step, request.step == kLook ? IfEmpty::kSkip : IfEmpty::kWrite));
  if (request.step == kBegin) {
    CO_TRY(EnsureJournal(call.context, call.scope, request.mirror_name));
  }
  co_return response;
}

}  // namespace kmirror::internal
