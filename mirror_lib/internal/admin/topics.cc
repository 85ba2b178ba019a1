// Start, stop, pause, resume and recover.

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/config/filters.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/config_sync.h"
#include "kmirror/internal/sync/journal_setup.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/internal/sync/sync_cycle.h"
#include "kmirror/internal/sync/topic_admission.h"
#include "kmirror/state/internal/claim_steps.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using state::CatalogChange;
using state::DesiredState;

// The topics that a request is about.
struct Selection {
  std::string mirror;
  std::set<std::string> names;
  std::vector<std::string> pattern_texts;
  Patterns patterns;
  // The request has neither list. An empty one selects nothing: stop cannot be undone.
  bool whole_mirror = false;
  // Of a start.
  std::optional<int64_t> from_ms;

  bool Has(const std::string& topic) const {
    return whole_mirror || names.contains(topic) || patterns.Matches(topic);
  }

  absl::Status NoMatch(absl::string_view among) const {
    return KafkaError(ErrorCode::kInvalidRequest,
                      absl::StrCat("no ", among, " mirror ", Quote(mirror), " matches ",
                                   Quote(absl::StrJoin(pattern_texts, ","))));
  }
};

std::string PatternOf(absl::string_view name) { return absl::StrReplaceAll(name, {{".", "\\."}}); }

template <typename Request>
absl::StatusOr<Selection> Select(AdminCall& call, const Request& request) {
  absl::Status allowed = call.Authorize(Acl::Operation::kAlter, request.mirror_name);
  if (!allowed.ok()) return allowed;
  Selection selection{.mirror = request.mirror_name,
                      .whole_mirror = !request.topics && !request.topic_patterns};
  for (const std::string& item : request.topic_patterns.value_or(std::vector<std::string>())) {
    // A name means that topic alone, though it has dots, and it is an error if there is none.
    const bool is_name = IsLegalName(item);
    if (is_name) selection.names.insert(item);
    selection.pattern_texts.push_back(is_name ? PatternOf(item) : item);
  }
  if (request.topics) selection.names.insert(request.topics->begin(), request.topics->end());
  absl::StatusOr<Patterns> patterns = Patterns::Compile(selection.pattern_texts);
  if (!patterns.ok()) return patterns.status();
  selection.patterns = *std::move(patterns);
  return selection;
}

absl::Status AuthorizeTopic(AdminCall& call, const std::string& topic) {
  if (call.may(Acl::Operation::kAlterConfigs, Acl::Resource::kTopic, topic)) {
    return absl::OkStatus();
  }
  return KafkaError(ErrorCode::kTopicAuthorizationFailed, "not authorized to alter its configs");
}

template <typename Response>
Response Respond(const TopicOutcomes& outcomes) {
  Response response;
  for (const auto& [topic, outcome] : outcomes) {
    response.topics.push_back({topic, wire::AdminError::From(outcome)});
  }
  return response;
}

// Start.

absl::StatusOr<Selection> SelectForStart(AdminCall& call,
                                         const wire::StartMirrorTopicsRequest& request) {
  absl::StatusOr<Selection> selection = Select(call, request);
  if (selection.ok() && selection->whole_mirror) {
    return KafkaError(ErrorCode::kInvalidRequest, "a start needs topics or patterns");
  }
  // The end of the year 9999.
  constexpr int64_t kTimeMsMax = 253'402'300'799'999;
  const int64_t from_ms = request.from_ms.value_or(0);
  if (from_ms < wire::StartMirrorTopicsRequest::kFromLatest || from_ms > kTimeMsMax) {
    return KafkaError(ErrorCode::kInvalidRequest, "the time to start from is out of range");
  }
  if (selection.ok()) selection->from_ms = request.from_ms;
  return selection;
}

// Patterns see no prefix. So the one for a name of this cluster's must lose it too, or it would
// select the topic that the source calls so.
absl::Status DropPrefix(const wire::Naming& naming, const std::vector<SourceTopic>& topics,
                        Selection& selection) {
  for (const SourceTopic& topic : topics) {
    if (!selection.names.contains(topic.name)) continue;
    std::ranges::replace(selection.pattern_texts, PatternOf(topic.name),
                         PatternOf(naming.StemOf(topic.name).value_or(topic.name)));
  }
  absl::StatusOr<Patterns> patterns = Patterns::Compile(selection.pattern_texts);
  if (!patterns.ok()) return patterns.status();
  selection.patterns = *std::move(patterns);
  return absl::OkStatus();
}

// Keeps the topics that are selected and allowed, and notes why a selected one is not. A name
// is this cluster's, or else the source's. A pattern could match the prefix by chance, and so sees
// none.
void Narrow(AdminCall& call, const Selection& selection, const MirrorConfig& config,
            std::vector<SourceTopic>& topics, TopicOutcomes& refused) {
  for (const std::string& name : selection.names) {
    refused[name] =
        config.AllowsTopic(config.naming.StemOf(name) ? name : config.naming.local_prefix + name)
            ? KafkaError(ErrorCode::kUnknownTopicOrPartition, "it does not exist on the source")
            : KafkaError(ErrorCode::kInvalidRequest, "topics.exclude excludes it");
  }
  std::set<std::string> aliases = selection.names;
  for (const SourceTopic& topic : topics) aliases.erase(topic.name);
  std::erase_if(topics, [&](const SourceTopic& topic) {
    const std::string on_source = config.naming.TopicOnSource(topic.name);
    const std::string stem(config.naming.StemOf(topic.name).value_or(""));
    const bool selected = selection.patterns.Matches(stem) ||
                          selection.names.contains(topic.name) || aliases.contains(stem) ||
                          aliases.contains(on_source);
    if (!selected || !config.AllowsTopic(topic.name)) return true;
    refused.erase(stem);
    refused.erase(topic.name);
    refused.erase(on_source);
    const absl::Status allowed = AuthorizeTopic(call, topic.name);
    if (!allowed.ok()) refused[topic.name] = allowed;
    return !allowed.ok();
  });
}

// Discovery acts with nobody's rights, so it gets no pattern that the caller could not use in full.
bool EarnsDiscovery(const TopicAdmission::Plan& plan) {
  return !plan.local_topics.empty() && std::ranges::none_of(plan.outcomes, [](const auto& entry) {
    return absl::IsPermissionDenied(entry.second);
  });
}

// A start would cut another topic's records, which merely has the same name.
Task<> RefuseUnrelated(AdminCall& call, TopicAdmission::Plan& plan) {
  std::vector<state::TopicRecord> unproven;
  std::ranges::copy_if(plan.records, std::back_inserter(unproven), &state::TopicRecord::unproven);
  CO_ASSIGN(const auto verdicts, ProveSameTopics(call, std::move(unproven)));
  auto proven = verdicts.begin();
  for (state::TopicRecord& record : plan.records) {
    if (!record.unproven) continue;
    plan.outcomes[record.name] = proven->status();
    record.unproven = !(proven++)->value_or(false);
    // An empty topic that was made beforehand has no more of the source's settings than a new one.
    record.settings_unknown = record.settings_unknown || record.unproven;
  }
  const auto refused = [&](const auto& topic) { return !plan.outcomes[topic.name].ok(); };
  std::erase_if(plan.records, refused);
  std::erase_if(plan.local_topics, refused);
  co_return absl::OkStatus();
}

// Only for a topic that has no records here: any other keeps the beginning that it has.
Task<> LeaveOutOlder(AdminCall& call, int64_t from_ms, TopicAdmission::Plan& plan) {
  std::map<std::string, int32_t> counts;
  for (const LocalTopic& topic : plan.local_topics) counts[topic.name] = topic.partition_count;
  CO_ASSIGN(const auto locals, FindLocalTopics(call.context, call.scope, NamesOf(plan.records)));
  for (size_t i = 0; i < locals.size(); ++i) {
    state::TopicRecord& record = plan.records[i];
    if (locals[i] && !record.unproven) {
      plan.warnings.push_back(absl::StrCat("topic ", Quote(record.name),
                                           " exists here, so --from does not apply to it"));
      continue;
    }
    record.from = {.started_ms = absl::ToUnixMillis(call.scope.WallTime()),
                   .partition_count = counts[record.name]};
    if (from_ms != wire::StartMirrorTopicsRequest::kFromLatest) record.from->timestamp_ms = from_ms;
  }
  co_return absl::OkStatus();
}

// The sync would do this too, but the first batches would by then have gone by unseen.
Task<> PlanFollowing(AdminCall& call, SourceClient& source, state::MirrorRecord& mirror,
                     CatalogChange& change, std::vector<std::string>& warnings) {
  const Result<bool> has_logs = co_await HasTransactionLogs(call.context, call.scope, source);
  if (absl::IsPermissionDenied(has_logs.status()))
    warnings.emplace_back(has_logs.status().message());
  if (mirror.journal || !has_logs.value_or(false)) co_return absl::OkStatus();
  co_return co_await PlanJournal(call.context, call.scope, mirror, change);
}

// In the same change, so that the topic is never open in between.
void RemoveGuards(const state::Catalog& catalog, CatalogChange& change) {
  std::vector<state::Guard> ended;
  for (const state::TopicRecord& topic : change.topics) {
    if (catalog.FindGuard(topic.name) != nullptr) ended.push_back({.topic = topic.name});
  }
  state::ChangeGuards(catalog, ended, change);
}

Task<CatalogChange> PlanStart(AdminCall& call, Selection selection, TopicAdmission::Plan& plan) {
  auto mirror = MirrorNamed(call.catalog(), selection.mirror);
  if (!mirror.ok()) co_return mirror.status();
  if (mirror->source_cluster_id == call.context.host().cluster_id) {
    co_return WrongState(absl::StrCat("this would be a loop: the source of mirror ",
                                      Quote(mirror->name), " has this cluster's own id"));
  }
  CO_TRY(CheckHazards(call.context, call.scope));
  const auto source = call.SourceOf(mirror->name);
  if (!source.ok()) co_return source.status();

  auto read = co_await ReadSourceTopics(call.scope, *source->client, mirror->source_cluster_id);
  if (!read.ok()) {
    co_return absl::Status(read.status().code(),
                           absl::StrCat("cannot use the source: ", read.status().message()));
  }
  if (!source->config.naming.local_prefix.empty()) {
    const absl::Status named = DropPrefix(source->config.naming, read->topics, selection);
    if (!named.ok()) co_return named;
  }
  TopicOutcomes refused;
  Narrow(call, selection, source->config, read->topics, refused);
  if (read->topics.empty() && refused.empty()) co_return selection.NoMatch("source topic of");
  TopicAdmission admission(call.context, call.scope, *source->client, mirror->name,
                           TopicAdmission::Reason::kStart);
  CO_ASSIGN(plan, admission.Check(std::move(read->topics)));
  CO_TRY(RefuseUnrelated(call, plan));
  plan.outcomes.merge(refused);
  if (selection.from_ms) {
    CO_TRY(LeaveOutOlder(call, *selection.from_ms, plan));
  }

  CatalogChange change{.topics = plan.records};
  RemoveGuards(call.catalog(), change);
  const state::MirrorRecord before = *mirror;
  if (!plan.local_topics.empty() && source->config.RollsBack(call.context.host().capabilities)) {
    CO_TRY(PlanFollowing(call, *source->client, *mirror, change, plan.warnings));
  }
  if (EarnsDiscovery(plan)) {
    std::set<std::string> all(selection.pattern_texts.begin(), selection.pattern_texts.end());
    all.insert(mirror->discovery_patterns.begin(), mirror->discovery_patterns.end());
    mirror->discovery_patterns.assign(all.begin(), all.end());
    const auto together = Patterns::Compile(mirror->discovery_patterns);
    if (!together.ok()) co_return together.status();
  }
  if (*mirror != before) change.mirrors.push_back(*std::move(mirror));
  co_return change;
}

// The sync would do this too, but a stop may come first. Gives the warnings.
Task<std::vector<std::string>> CopySettings(AdminCall& call, const std::string& mirror,
                                            const TopicAdmission::Plan& admitted) {
  const auto source = call.SourceOf(mirror);
  if (!source.ok() || admitted.local_topics.empty()) co_return std::vector<std::string>();
  ConfigSync sync(call.context, call.scope, source->config, [&](const std::string& name) {
    return Runs(call.catalog(), mirror, name) ? TopicNamed(call.catalog(), name) : nullptr;
  });
  for (const LocalTopic& topic : admitted.local_topics) {
    sync.Add(topic.name, topic.replicas, topic.partition_count);
  }
  const absl::Status status = co_await sync.Follow(*source->client);
  co_return Bounded(Summarize(sync.WarningsAfter(status)));
}

// The others, which need nothing but the catalog.

enum class Action { kStop, kPause, kResume, kRecover };

absl::Status Apply(Action action, state::CatalogVersion version, state::TopicRecord& topic) {
  if (action == Action::kRecover) {
    topic.recover_version = version;
  } else if (action == Action::kStop) {
    if (topic.desired != DesiredState::kStopped) topic.stop_version = version;
    topic.desired = DesiredState::kStopped;
  } else if (topic.desired == DesiredState::kStopped) {
    return WrongState("it is stopped; start it first");
  } else {
    topic.desired = action == Action::kPause ? DesiredState::kPaused : DesiredState::kMirroring;
  }
  return absl::OkStatus();
}

// A stop ends discovery under the patterns that it names, or under all if it leaves nothing
// running: the old source must have no more say in a cluster that has taken over.
void EndDiscovery(const Selection& selection, bool stops_all, state::MirrorRecord mirror,
                  CatalogChange& change) {
  const auto named = [&](const std::string& pattern) {
    return std::ranges::count(selection.pattern_texts, pattern) > 0;
  };
  const bool everything = stops_all || selection.whole_mirror || named(".*");
  const auto ends = [&](const std::string& pattern) { return everything || named(pattern); };
  if (std::erase_if(mirror.discovery_patterns, ends) > 0) {
    change.mirrors.push_back(std::move(mirror));
  }
}

// A rollback could truncate plain records that the source has acknowledged.
state::Rollback RollbackOf(const state::MirrorRecord& mirror, const state::TopicRecord& topic,
                           bool all_synchronous) {
  const bool finishes = topic.synchronous && mirror.synchronous.transactions;
  if (topic.synchronous && !finishes && (topic.has_markers || all_synchronous)) return {};
  return {.stage = state::Rollback::Stage::kAwaited, .synchronous = finishes};
}

// The source's coordinators can be confirmed nothing once one of them is stopped.
absl::Status CheckStopsTogether(const state::MirrorRecord& mirror,
                                const std::vector<state::TopicRecord>& topics,
                                const CatalogChange& change) {
  const auto covered = std::ranges::count_if(topics, [](const state::TopicRecord& topic) {
    return topic.synchronous && topic.desired != DesiredState::kStopped;
  });
  const auto stopped = std::ranges::count(change.topics, true, &state::TopicRecord::synchronous);
  if (!mirror.synchronous.transactions || stopped == 0 || stopped == covered)
    return absl::OkStatus();
  return WrongState(
      absl::StrCat("mirror ", Quote(mirror.name),
                   " has synchronous transactions, so its topics "
                   "can only be stopped together; turn that off to stop some of them"));
}

absl::Status NotInMirror(const state::Catalog& catalog, const state::MirrorRecord& mirror,
                         const std::string& name) {
  const std::string local = wire::Naming::Of(mirror.config).ToLocal(name).value_or(name);
  const state::TopicRecord* meant = local != name ? TopicNamed(catalog, local) : nullptr;
  const bool hints = meant != nullptr && meant->mirror == mirror.name;
  return KafkaError(
      ErrorCode::kTopicNotInClusterMirror,
      absl::StrCat("it is not in this mirror", hints ? ", which calls it " + Quote(local) : ""));
}

Task<CatalogChange> PlanAction(AdminCall& call, const Selection& selection, Action action,
                               TopicOutcomes& outcomes) {
  const state::Catalog& catalog = call.catalog();
  auto mirror = MirrorNamed(catalog, selection.mirror);
  if (!mirror.ok()) co_return mirror.status();
  outcomes.clear();
  for (const std::string& name : selection.names) {
    outcomes[name] = NotInMirror(catalog, *mirror, name);
  }
  const bool needs_running = action == Action::kPause || action == Action::kResume;
  const bool rolls_back = mirror->journal && call.RollsBack(selection.mirror);
  CatalogChange change;
  const std::vector<state::TopicRecord> topics = TopicsOf(catalog, selection.mirror);
  const bool all_synchronous = std::ranges::all_of(topics, [](const state::TopicRecord& topic) {
    return topic.synchronous || topic.desired == DesiredState::kStopped;
  });
  for (const state::TopicRecord& before : topics) {
    const bool passed_over = needs_running && before.desired == DesiredState::kStopped &&
                             !selection.names.contains(before.name);
    if (passed_over || !selection.Has(before.name)) continue;
    state::TopicRecord topic = before;
    absl::Status& outcome = outcomes[topic.name] = AuthorizeTopic(call, topic.name);
    if (outcome.ok() && action == Action::kPause && mirror->synchronous.confirms()) {
      outcome =
          WrongState("its mirror is synchronous, so a pause would block the source's producers");
    }
    if (outcome.ok()) outcome = Apply(action, catalog.version() + 1, topic);
    if (rolls_back && topic.stop_version != before.stop_version) {
      topic.rollback = RollbackOf(*mirror, topic, all_synchronous);
    }
    if (topic != before) change.topics.push_back(std::move(topic));
  }
  if (outcomes.empty() && !selection.whole_mirror) {
    co_return selection.NoMatch(needs_running ? "mirroring or paused topic of" : "topic of");
  }
  if (outcomes.empty() && needs_running) {
    co_return WrongState(
        absl::StrCat("mirror ", Quote(selection.mirror), " has no mirroring or paused topic"));
  }
  if (action == Action::kStop) {
    if (absl::Status whole = CheckStopsTogether(*mirror, topics, change); !whole.ok())
      co_return whole;
    const auto running = std::ranges::count_if(topics, [](const state::TopicRecord& topic) {
      return topic.desired != DesiredState::kStopped;
    });
    const bool stops_all = running > 0 && running == std::ssize(change.topics);
    EndDiscovery(selection, stops_all, *std::move(mirror), change);
  }
  co_return change;
}

Task<TopicOutcomes> Act(AdminCall& call, absl::StatusOr<Selection> selection, Action action) {
  if (!selection.ok()) co_return selection.status();
  TopicOutcomes outcomes;
  const CatalogPlan plan = [&] { return PlanAction(call, *selection, action, outcomes); };
  CO_TRY(UpdateCatalog(call.context, call.scope, plan, IfEmpty::kWrite));
  co_return outcomes;
}

template <typename Request>
Task<typename Request::Response> AnswerAction(AdminCall& call, Request request, Action action) {
  CO_ASSIGN(const TopicOutcomes outcomes, Act(call, Select(call, request), action));
  co_return Respond<typename Request::Response>(outcomes);
}

}  // namespace

Task<TopicAdmission::Plan> CheckStart(AdminCall& call, wire::StartMirrorTopicsRequest request) {
  const absl::StatusOr<Selection> selection = SelectForStart(call, request);
  if (!selection.ok()) co_return selection.status();
  TopicAdmission::Plan admitted;
  CO_TRY(PlanStart(call, *selection, admitted));
  co_return admitted;
}

Task<wire::StartMirrorTopicsResponse> Answer(AdminCall& call,
                                             wire::StartMirrorTopicsRequest request) {
  return StartTopics(call, std::move(request), [](CatalogChange&) { return absl::OkStatus(); });
}

Task<wire::StartMirrorTopicsResponse> StartTopics(AdminCall& call,
                                                  wire::StartMirrorTopicsRequest request,
                                                  std::function<absl::Status(CatalogChange&)> vet) {
  const absl::StatusOr<Selection> selection = SelectForStart(call, request);
  if (!selection.ok()) co_return selection.status();
  TopicAdmission::Plan admitted;
  const CatalogPlan plan = [&]() -> Task<CatalogChange> {
    CO_ASSIGN(CatalogChange change, PlanStart(call, *selection, admitted));
    if (absl::Status fit = vet(change); !fit.ok()) co_return fit;
    co_return change;
  };
  CO_TRY(UpdateCatalog(call.context, call.scope, plan, IfEmpty::kWrite));
  CO_TRY(EnsureLocalTopics(call.context, call.scope, admitted.local_topics, admitted.outcomes));
  auto response = Respond<wire::StartMirrorTopicsResponse>(admitted.outcomes);
  CO_ASSIGN(response.warnings, CopySettings(call, request.mirror_name, admitted));
  for (const state::TopicRecord& record : admitted.records) {
    const state::TopicRecord* now = TopicNamed(call.catalog(), record.name);
    if (!request.from_ms || now == nullptr || !now->from || !now->delete_retention_ms) continue;
    admitted.warnings.push_back(
        absl::StrCat("topic ", Quote(record.name), " is compacted, so it is copied whole"));
  }
  std::ranges::move(Bounded(std::move(admitted.warnings)), std::back_inserter(response.warnings));
  if (const auto* mirror = call.catalog().FindMirror(request.mirror_name);
      mirror && mirror->journal) {
    // The sync tries again, and reports a failure.
    (co_await EnsureJournal(call.context, call.scope, request.mirror_name)).IgnoreError();
  }
  co_return response;
}

Task<wire::StopMirrorTopicsResponse> Answer(AdminCall& call,
                                            wire::StopMirrorTopicsRequest request) {
  return AnswerAction(call, std::move(request), Action::kStop);
}

absl::StatusOr<StopPlanner> MakeStopPlanner(AdminCall& call,
                                            const wire::StopMirrorTopicsRequest& request) {
  absl::StatusOr<Selection> selected = Select(call, request);
  if (!selected.ok()) return selected.status();
  const auto selection = std::make_shared<const Selection>(*std::move(selected));
  return StopPlanner{
      .selects = [selection](const std::string& topic) { return selection->Has(topic); },
      .plan =
          [&call, selection](TopicOutcomes& outcomes) {
            return PlanAction(call, *selection, Action::kStop, outcomes);
          }};
}

Task<wire::PauseMirrorTopicsResponse> Answer(AdminCall& call,
                                             wire::PauseMirrorTopicsRequest request) {
  return AnswerAction(call, std::move(request), Action::kPause);
}

Task<wire::ResumeMirrorTopicsResponse> Answer(AdminCall& call,
                                              wire::ResumeMirrorTopicsRequest request) {
  return AnswerAction(call, std::move(request), Action::kResume);
}

Task<wire::RecoverMirrorTopicsResponse> Answer(AdminCall& call,
                                               wire::RecoverMirrorTopicsRequest request) {
  return AnswerAction(call, std::move(request), Action::kRecover);
}

}  // namespace kmirror::internal
