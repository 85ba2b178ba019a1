// The source's side of a switchover, and of synchronous mirroring.

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/internal/admin/guard_survey.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/config/filters.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/state/internal/claim_steps.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::internal {
namespace {

using state::CatalogChange;
using state::Guard;
using wire::GuardTopicsRequest;
using wire::GuardTopicsResponse;

class GuardSteps {
 public:
  GuardSteps(AdminCall& call, const GuardTopicsRequest& request) : call_(call), request_(request) {
    for (const wire::ClaimedTopic& topic : request.topics) {
      if (switchovers_.emplace(topic.topic_name, topic.switchover).second)
        names_.push_back(topic.topic_name);
      reverse_ = topic.switchover.reverse;
    }
    if (!request.synchronous.transactions) return;
    names_.emplace_back(wire::kTransactionStateTopic);
    names_.emplace_back(wire::kConsumerOffsetsTopic);
  }

  Task<GuardTopicsResponse> Check();
  Task<GuardTopicsResponse> Fence();
  Task<GuardTopicsResponse> Hold();
  Task<GuardTopicsResponse> Reverse();
  // `let_go` is state::Lift or Release.
  Task<GuardTopicsResponse> LetGo(void (*let_go)(Guard&, ClaimId));

 private:
  using Edit = std::function<absl::Status(Guard&)>;

  Task<std::vector<Guard>> Guards();
  absl::StatusOr<Guard> GuardOf(const std::string& name,
                                const std::optional<LocalTopic>& local) const;
  Task<> Change(Edit edit, IfEmpty if_empty);
  Task<> CheckReverse();
  absl::Status CheckNoneHoldsCoordinators() const;
  absl::Status VetReverse(CatalogChange& change) const;
  bool IsOwn(const Guard& guard) const {
    return guard.cluster_id == request_.cluster_id && guard.mirror == request_.mirror_name;
  }
  GuardTopicsResponse Respond(GuardSurvey survey = {}) const {
    return {call_.catalog().version().value(), std::move(survey.moving), std::move(survey.ends)};
  }

  AdminCall& call_;
  const GuardTopicsRequest& request_;
  std::vector<std::string> names_;
  std::map<std::string, Switchover> switchovers_;
  std::string reverse_;
};

absl::StatusOr<Guard> GuardSteps::GuardOf(const std::string& name,
                                          const std::optional<LocalTopic>& local) const {
  const bool of_coordinators = !switchovers_.contains(name);
  if (!of_coordinators && !local) return WrongState("it does not exist");
  const TopicId id = of_coordinators ? TopicId() : local->id;
  if (call_.catalog().GateOf(name, id) == state::WriteGate::kMirrored) {
    return WrongState("it is itself a mirror topic there, which takes no writes");
  }
  const Guard* stored = call_.catalog().FindGuard(name);
  if (stored == nullptr) return Guard{name, id, request_.cluster_id, request_.mirror_name};
  if (IsOwn(*stored)) return *stored;
  return WrongState(absl::StrCat("its writes depend on mirror ", Quote(stored->mirror),
                                 " of cluster ", Quote(stored->cluster_id), " already"));
}

// As they are stored, or new.
Task<std::vector<Guard>> GuardSteps::Guards() {
  if (request_.cluster_id.empty() || !IsLegalName(request_.mirror_name) || switchovers_.empty()) {
    co_return KafkaError(ErrorCode::kInvalidRequest,
                         "the request names no cluster, mirror or topic");
  }
  if (request_.synchronous.transactions && !call_.context.host().capabilities.guards_coordinators) {
    co_return KafkaError(ErrorCode::kUnsupportedVersion,
                         "its brokers cannot make transactions wait");
  }
  CO_ASSIGN(const auto locals, FindLocalTopics(call_.context, call_.scope, names_));
  std::vector<Guard> guards;
  for (size_t i = 0; i < names_.size(); ++i) {
    absl::StatusOr<Guard> guard = GuardOf(names_[i], locals[i]);
    if (!guard.ok()) co_return OfTopic(names_[i], guard.status());
    guards.push_back(*std::move(guard));
  }
  co_return guards;
}

Task<> GuardSteps::Change(Edit edit, IfEmpty if_empty) {
  const CatalogPlan plan = [&]() -> Task<CatalogChange> {
    CO_ASSIGN(std::vector<Guard> guards, Guards());
    for (Guard& guard : guards) {
      if (absl::Status edited = edit(guard); !edited.ok()) co_return OfTopic(guard.topic, edited);
    }
    CatalogChange change;
    state::ChangeGuards(call_.catalog(), guards, change);
    co_return change;
  };
  co_return co_await UpdateCatalog(call_.context, call_.scope, plan, if_empty);
}

Task<GuardTopicsResponse> GuardSteps::Check() {
  CO_TRY(CheckAllGuard(call_));
  CO_TRY(CheckHazards(call_.context, call_.scope));
  CO_TRY(Guards());
  if (!reverse_.empty()) {
    CO_TRY(CheckReverse());
  }
  const absl::Status free = CheckNoneHoldsCoordinators();
  if (!free.ok()) co_return free;
  co_return Respond();
}

// They would go on waiting for a claim that the mirror has replaced.
absl::Status GuardSteps::CheckNoneHoldsCoordinators() const {
  if (request_.synchronous.stage == Synchronous::Stage::kOff) return absl::OkStatus();
  for (const auto& [name, guard] : call_.catalog().guards()) {
    if (!IsOwn(guard) || !guard.transactions || state::IsOfCoordinators(guard) ||
        switchovers_.contains(name))
      continue;
    return OfTopic(
        name, WrongState("it is no longer mirrored, but transactions still wait for it; start it "
                         "again, or turn synchronous mirroring off, by force if it was stopped"));
  }
  return absl::OkStatus();
}

Task<> GuardSteps::CheckReverse() {
  absl::Status status = call_.Authorize(Acl::Operation::kAlter, reverse_);
  const auto mirror = MirrorNamed(call_.catalog(), reverse_);
  status.Update(mirror.status());
  if (!status.ok()) co_return status;
  if (mirror->source_cluster_id != request_.cluster_id) {
    co_return WrongState(absl::StrCat("mirror ", Quote(reverse_), " copies from cluster ",
                                      Quote(mirror->source_cluster_id), ", not from ",
                                      Quote(request_.cluster_id)));
  }
  const auto source = call_.SourceOf(reverse_);
  if (!source.ok()) co_return source.status();
  CO_ASSIGN(SourceTopics read, ReadSourceTopics(call_.scope, *source->client, request_.cluster_id));
  CO_TRY(ReadHandover(call_.context, call_.scope, *source->client));
  std::erase_if(read.topics, [&](const SourceTopic& topic) {
    return !switchovers_.contains(topic.name) || !source->config.AllowsTopic(topic.name);
  });
  TopicAdmission admission(call_.context, call_.scope, *source->client, reverse_,
                           TopicAdmission::Reason::kReverse);
  CO_ASSIGN(const TopicAdmission::Plan plan, admission.Check(std::move(read.topics)));
  for (const auto& [name, switchover] : switchovers_) {
    if (!call_.may(Acl::Operation::kAlterConfigs, Acl::Resource::kTopic, name)) {
      co_return OfTopic(name,
                        KafkaError(ErrorCode::kTopicAuthorizationFailed,
                                   "the reverse mirror needs the right to alter its configs"));
    }
    const auto outcome = plan.outcomes.find(name);
    status.Update(OfTopic(
        name, outcome != plan.outcomes.end()
                  ? outcome->second
                  : WrongState(absl::StrCat(
                        "mirror ", Quote(reverse_),
                        " excludes it, may not describe it, or lacks its source.topics.prefix"))));
  }
  co_return status;
}

// Markers must pass until the transactions have ended. After that one would only be truncated by
// the reverse mirror. Without a reverse nothing is sealed, since its coordinator would never give
// up.
Task<GuardTopicsResponse> GuardSteps::Fence() {
  bool sealed = true;
  const Edit close = [&](Guard& guard) {
    const absl::Status status = state::Fence(guard, switchovers_[guard.topic].id);
    sealed = sealed && guard.sealed;
    return status;
  };
  // An engine's own catalog may lack a later lift.
  CO_TRY(Change(close, IfEmpty::kWrite));
  const state::CatalogVersion surveyed = call_.catalog().version();
  const Edit seal = [this](Guard& guard) {
    if (guard.fence == switchovers_[guard.topic].id) guard.sealed = true;
    return absl::OkStatus();
  };
  // A later call has written too, and may have found everything at rest.
  const Edit unseal = [&](Guard& guard) {
    if (call_.catalog().version() == surveyed && guard.fence == switchovers_[guard.topic].id) {
      guard.sealed = false;
    }
    return absl::OkStatus();
  };
  CO_ASSIGN(GuardSurvey survey, SurveyGuards(call_, names_, /*of_fence=*/true));
  if (!survey.moving.empty()) {
    CO_TRY(Change(unseal, IfEmpty::kSkip));
  } else if (!sealed && !reverse_.empty()) {
    CO_TRY(Change(seal, IfEmpty::kSkip));
    CO_ASSIGN(survey, SurveyGuards(call_, names_, /*of_fence=*/true));
  }
  co_return Respond(std::move(survey));
}

Task<GuardTopicsResponse> GuardSteps::Hold() {
  CO_TRY(Change([this](Guard& guard) { return state::Hold(guard, request_.synchronous); },
                IfEmpty::kWrite));
  GuardTopicsResponse response = Respond();
  CO_ASSIGN(GuardSurvey survey, SurveyGuards(call_, names_, /*of_fence=*/false));
  response.moving = std::move(survey.moving);
  co_return response;
}

// A topic that has been open since could lose records to the start.
absl::Status GuardSteps::VetReverse(CatalogChange& change) const {
  for (const state::TopicRecord& topic : change.topics) {
    if (topic.mirror != reverse_) continue;
    const Guard* guard = call_.catalog().FindGuard(topic.name);
    const auto switchover = switchovers_.find(topic.name);
    if (guard == nullptr || !IsOwn(*guard) || switchover == switchovers_.end() ||
        guard->fence != switchover->second.id) {
      return OfTopic(topic.name, KafkaError(ErrorCode::kInvalidRequest,
                                            "it has been reopened since the switchover"));
    }
  }
  // By name, so that no other topic is started. Discovery takes none that exists here.
  if (change.mirrors.empty()) change.mirrors.push_back(*call_.catalog().FindMirror(reverse_));
  std::vector<std::string>& patterns = change.mirrors.front().discovery_patterns;
  std::set<std::string> all(patterns.begin(), patterns.end());
  if (request_.topic_patterns)
    all.insert(request_.topic_patterns->begin(), request_.topic_patterns->end());
  patterns.assign(all.begin(), all.end());
  return Patterns::Compile(patterns).status();
}

Task<GuardTopicsResponse> GuardSteps::Reverse() {
  const wire::StartMirrorTopicsRequest start{.mirror_name = reverse_, .topics = names_};
  CO_ASSIGN(
      wire::StartMirrorTopicsResponse started,
      StartTopics(call_, start, [this](CatalogChange& change) { return VetReverse(change); }));
  for (const auto& [name, error] : started.topics) {
    if (error.code != ErrorCode::kNone) co_return OfTopic(name, error.status());
  }
  GuardTopicsResponse response = Respond();
  response.warnings = std::move(started.warnings);
  co_return response;
}

Task<GuardTopicsResponse> GuardSteps::LetGo(void (*let_go)(Guard&, ClaimId)) {
  const absl::StatusOr<Patterns> patterns =
      Patterns::Compile(request_.topic_patterns.value_or(std::vector<std::string>()));
  if (!patterns.ok()) co_return patterns.status();
  const bool forced = request_.cluster_id.empty();
  const auto selects = [&](const Guard& guard) {
    if (forced ? !request_.mirror_name.empty() && guard.mirror != request_.mirror_name
               : !IsOwn(guard))
      return false;
    if (request_.step == GuardTopicsRequest::Step::kReleaseOthers) {
      return !switchovers_.contains(guard.topic) && !state::IsOfCoordinators(guard);
    }
    if (!switchovers_.empty()) return switchovers_.contains(guard.topic);
    return !request_.topic_patterns || patterns->Matches(guard.topic);
  };
  GuardTopicsResponse response;
  const CatalogPlan plan = [&]() -> Task<CatalogChange> {
    response.topic_names.clear();
    std::vector<Guard> guards;
    std::set<std::string> mirrors;
    for (const auto& [name, stored] : call_.catalog().guards()) {
      Guard guard = stored;
      if (selects(guard))
        let_go(guard, forced ? ClaimId(std::numeric_limits<int64_t>::max()) : request_.seen);
      if (guard == stored) continue;
      if (!state::IsOfCoordinators(guard)) response.topic_names.push_back(name);
      mirrors.insert(Quote(stored.mirror));
      guards.push_back(std::move(guard));
    }
    // The destination of one of them may have taken over.
    if (mirrors.size() > 1) {
      co_return WrongState(absl::StrCat("its topics depend on the mirrors ",
                                        absl::StrJoin(mirrors, ", "),
                                        "; name the one whose destination is lost"));
    }
    CatalogChange change;
    state::ChangeGuards(call_.catalog(), guards, change);
    co_return change;
  };
  CO_TRY(UpdateCatalog(call_.context, call_.scope, plan, IfEmpty::kWrite));
  co_return response;
}

}  // namespace

Task<GuardTopicsResponse> Answer(AdminCall& call, GuardTopicsRequest request) {
  using enum GuardTopicsRequest::Step;
  const Host& host = call.context.host();
  if (!host.capabilities.guards_writes) {
    co_return KafkaError(ErrorCode::kUnsupportedVersion, "its brokers cannot guard writes");
  }
  if (!call.may(Acl::Operation::kAlter, Acl::Resource::kCluster, "kafka-cluster")) {
    co_return KafkaError(ErrorCode::kClusterAuthorizationFailed, "this needs Alter on the cluster");
  }
  if (!request.cluster_id.empty() && request.source_cluster_id != host.cluster_id) {
    co_return WrongState(absl::StrCat("this is cluster ", Quote(host.cluster_id),
                                      ", and the mirror copies from ",
                                      Quote(request.source_cluster_id)));
  }
  GuardSteps steps(call, request);
  switch (request.step) {
    case kCheck:
      co_return co_await steps.Check();
    case kFence:
      co_return co_await steps.Fence();
    case kLift:
      co_return co_await steps.LetGo(state::Lift);
    case kReverse:
      co_return co_await steps.Reverse();
    case kHold:
      co_return co_await steps.Hold();
    case kRelease:
    case kReleaseOthers:
      co_return co_await steps.LetGo(state::Release);
  }
  co_return UnknownStep();
}

}  // namespace kmirror::internal
