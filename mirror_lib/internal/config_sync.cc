#include "kmirror/internal/config_sync.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/internal/catalog_update.h"
#include "kmirror/internal/stored_topics.h"

namespace kmirror::internal {

Task<> ConfigSync::Follow(SourceClient& source, std::vector<std::string> names,
                          TopicOutcomes& outcomes) {
  for (std::string& name : names) topics_.push_back({.name = std::move(name)});
  absl::Status status = co_await ReadSource(source, outcomes);
  status.Update(co_await ApplyAndRecord(outcomes));
  co_return status;
}

Task<> ConfigSync::Protect(std::vector<std::string> names, TopicOutcomes& outcomes) {
  for (std::string& name : names) topics_.push_back({.name = std::move(name)});
  return ApplyAndRecord(outcomes);
}

Task<Properties> ConfigSync::LocalDefaults() {
  Result<Properties> defaults =
      co_await scope_.Call(context_.sync_target(), &SyncTarget::DescribeTopicDefaults);
  if (IsUnsupported(defaults.status())) co_return KafkaCleanupDefaults();
  co_return defaults;
}

Task<> ConfigSync::ReadSource(SourceClient& source, TopicOutcomes& outcomes) {
  std::vector<std::string> names;
  names.reserve(topics_.size());
  for (const Topic& topic : topics_) names.push_back(topic.name);
  std::vector<std::string> again = names;
  CO_ASSIGN(const auto own, scope_.Call(source, &SourceClient::DescribeTopicConfigs, names));
  auto effective =
      co_await scope_.Call(source, &SourceClient::DescribeEffectiveTopicConfigs, again);
  if (IsUnsupported(effective.status())) effective = own;
  if (!effective.ok()) co_return effective.status();
  CO_ASSIGN(const Properties defaults, LocalDefaults());

  for (size_t i = 0; i < topics_.size(); ++i) {
    const Result<Properties>& all = (*effective)[i];
    absl::Status& outcome = outcomes[topics_[i].name] = own[i].status();
    outcome.Update(all.status());
    topics_[i].refused = absl::IsPermissionDenied(outcome);
    if (!outcome.ok()) continue;
    topics_[i].wanted = WantedOverrides(*own[i], *all, defaults);
    topics_[i].compaction = CompactionOf(*all);
  }
  co_return absl::OkStatus();
}

// The catalog comes last: it lets the cleaner loose on the settings that the topic has by then.
Task<> ConfigSync::ApplyAndRecord(TopicOutcomes& outcomes) {
  const absl::Status applied = co_await Apply(outcomes);
  host_has_settings_ = !IsUnsupported(applied);
  const CatalogPlan plan = [this] { return PlanRecords(); };
  CO_TRY(UpdateCatalog(context_, scope_, plan, IfEmpty::kSkip));
  co_return applied;
}

Task<> ConfigSync::Apply(TopicOutcomes& outcomes) {
  std::vector<std::string> names;
  names.reserve(topics_.size());
  for (const Topic& topic : topics_) names.push_back(topic.name);
  CO_ASSIGN(const auto locals, FindLocalTopics(context_, scope_, names));
  SyncTarget& target = context_.sync_target();
  CO_ASSIGN(const auto configs, scope_.Call(target, &SyncTarget::DescribeTopicConfigs, names));

  std::vector<TopicConfigChange> changes;
  std::vector<Topic*> changed;
  for (size_t i = 0; i < topics_.size(); ++i) {
    Topic& topic = topics_[i];
    if (!locals[i] || context_.catalog().FindTopic(topic.name, locals[i]->id) == nullptr) continue;
    outcomes[topic.name].Update(configs[i].status());
    if (!configs[i].ok()) continue;
    if (std::optional<TopicConfigChange> change = PlanChange(topic, *configs[i])) {
      changes.push_back(*std::move(change));
      changed.push_back(&topic);
    }
  }
  if (changes.empty()) co_return absl::OkStatus();
  CO_ASSIGN(const auto results, scope_.Call(target, &SyncTarget::AlterTopicConfigs, changes));
  for (size_t i = 0; i < changed.size(); ++i) {
    outcomes[changed[i]->name].Update(results[i]);
    changed[i]->settled = changed[i]->settled || results[i].ok();
  }
  co_return absl::OkStatus();
}

// Unset if the topic is to stay as it is.
std::optional<TopicConfigChange> ConfigSync::PlanChange(Topic& topic,
                                                        const Properties& local) const {
  const state::TopicRecord* record = find_(topic.name);
  if (record == nullptr) return std::nullopt;
  topic.own_retention = OwnRetention(config_, local);
  if (!topic.wanted && !topic.refused && !record->settings_unknown) return std::nullopt;

  Properties protective = local;
  protective.merge(KeepEverything());
  TopicConfigChange change = Difference(config_, topic.wanted.value_or(protective), local);
  change.topic = topic.name;
  topic.settled = !ChangesCleanup(change);
  const bool paused = record->desired == state::DesiredState::kPaused && !record->settings_unknown;
  if (paused || (change.set.empty() && change.removed.empty())) return std::nullopt;
  if (!change.removed.empty()) {
    context_.observer().Log(
        Severity::kInfo,
        absl::StrCat("mirror ", record->mirror, ", topic ", topic.name, ": removing ",
                     absl::StrJoin(change.removed, ", "), ", which the source does not set"));
  }
  return change;
}

Task<state::CatalogChange> ConfigSync::PlanRecords() const {
  state::CatalogChange change;
  for (const Topic& topic : topics_) {
    const state::TopicRecord* record = find_(topic.name);
    if (record == nullptr) continue;
    state::TopicRecord next = *record;
    if (topic.own_retention) next.own_retention = *topic.own_retention;
    if (topic.compaction) {
      next.delete_retention_ms = next.min_compaction_lag_ms = std::nullopt;
      if (topic.compaction->compacted) {
        next.delete_retention_ms = topic.compaction->delete_retention_ms;
        if (topic.settled) next.min_compaction_lag_ms = topic.compaction->min_lag_ms;
      }
    }
    const bool final = topic.wanted || next.desired == state::DesiredState::kStopped;
    if (!host_has_settings_ || (final && topic.settled)) next.settings_unknown = false;
    if (next != *record) change.topics.push_back(std::move(next));
  }
  co_return change;
}

}  // namespace kmirror::internal
