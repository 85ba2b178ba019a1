#include "kmirror/internal/sync/config_sync.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

constexpr size_t kTopicsNamedMax = 3;
constexpr char kMinIsr[] = "min.insync.replicas";

bool IsEmpty(const TopicConfigChange& change) {
  return change.set.empty() && change.removed.empty();
}

bool IsAlignedSinceStart(const absl::StatusOr<state::PartitionRecord>& record) {
  return record.ok() && record->aligned && record->state != state::PartitionState::kStopping &&
         record->state != state::PartitionState::kStopped;
}

std::string NotCopied(const std::string& key, const std::string& value, absl::string_view why) {
  return absl::StrCat(Quote(absl::StrCat(key, "=", value)), " is not copied: ", why);
}

}  // namespace

std::vector<std::string> Summarize(const TopicWarnings& warnings) {
  std::map<std::string, std::vector<std::string>> topics_of;
  for (const auto& [topic, sentences] : warnings) {
    for (const std::string& sentence : sentences) topics_of[sentence].push_back(topic);
  }
  std::vector<std::string> summary;
  for (auto& [sentence, topics] : topics_of) {
    const size_t more = topics.size() - std::min(topics.size(), kTopicsNamedMax);
    topics.resize(topics.size() - more);
    summary.push_back(
        absl::StrCat(topics.size() > 1 ? "topics " : "topic ", absl::StrJoin(topics, ", "),
                     more > 0 ? absl::StrCat(" and ", more, " more") : "", ": ", sentence));
  }
  return summary;
}

Task<> ConfigSync::Follow(SourceClient& source) {
  absl::Status status = co_await ReadSource(source);
  status.Update(co_await ApplyAndRecord());
  co_return status;
}

Task<> ConfigSync::Preview(SourceClient& source) {
  CO_TRY(ReadSource(source));
  co_return co_await Plan();
}

TopicWarnings ConfigSync::WarningsAfter(const absl::Status& status) const {
  TopicWarnings warnings = warnings_;
  for (const Topic& topic : topics_) {
    const auto found = outcomes_.find(topic.name);
    absl::Status outcome = found == outcomes_.end() ? absl::OkStatus() : found->second;
    outcome.Update(status);
    if (outcome.ok()) continue;
    warnings[topic.name].push_back(
        absl::StrCat("its settings cannot be copied: ", outcome.message()));
  }
  return warnings;
}

Task<> ConfigSync::ReadSource(SourceClient& source) {
  std::vector<std::string> names = NamesOf(topics_);
  std::vector<std::string> again = names;
  CO_ASSIGN(auto own, scope_.Call(source, &SourceClient::DescribeTopicConfigs, names));
  auto effective =
      co_await scope_.Call(source, &SourceClient::DescribeEffectiveTopicConfigs, again);
  if (IsUnsupported(effective.status())) effective = own;
  if (!effective.ok()) co_return effective.status();
  CO_ASSIGN(Handover handover, ReadHandover(context_, scope_, source));
  auto listed = co_await scope_.Call(context_.sync_target(), &SyncTarget::DescribeTopicDefaults);
  if (!listed.ok() && !IsUnsupported(listed.status())) co_return listed.status();
  if (listed.ok()) local_defaults_ = *std::move(listed);

  const Properties defaults = local_defaults_.value_or(KafkaCleanupDefaults());
  for (size_t i = 0; i < topics_.size(); ++i) {
    Topic& topic = topics_[i];
    Result<Properties>& all = (*effective)[i];
    absl::Status& outcome = outcomes_[topic.name] = own[i].status();
    outcome.Update(all.status());
    topic.refused = absl::IsPermissionDenied(outcome);
    topic.handed_over = std::move(handover.unmatched_settings[topic.name]);
    if (!outcome.ok()) continue;
    topic.source_overrides = *own[i];
    SplitTimestampLimit(*own[i], *all, defaults);
    topic.wanted = WantedOverrides(*own[i], *all, defaults);
    topic.compaction = CompactionOf(*all);
  }
  co_return absl::OkStatus();
}

Task<> ConfigSync::ReadLocal() {
  std::vector<std::string> names = NamesOf(topics_);
  CO_ASSIGN(auto locals, FindLocalTopics(context_, scope_, names));
  auto configs =
      co_await scope_.Call(context_.sync_target(), &SyncTarget::DescribeTopicConfigs, names);
  host_has_settings_ = !IsUnsupported(configs.status());
  if (!configs.ok()) co_return configs.status();
  for (size_t i = 0; i < topics_.size(); ++i) {
    Topic& topic = topics_[i];
    const state::TopicRecord* record = find_(topic.name);
    if (record == nullptr || (locals[i] && !record->IsFor(locals[i]->id))) continue;
    topic.local = std::move(locals[i]);
    const Result<Properties> overrides = topic.local ? (*configs)[i] : Properties();
    outcomes_[topic.name].Update(overrides.status());
    if (overrides.ok()) topic.overrides = *overrides;
  }
  co_return absl::OkStatus();
}

void ConfigSync::PlanChange(Topic& topic) const {
  const state::TopicRecord* record = find_(topic.name);
  if (record == nullptr || !topic.overrides) return;
  if (!topic.wanted && !topic.refused && !record->settings_unknown) return;

  Properties protective = *topic.overrides;
  protective.merge(KeepEverything());
  const Properties& wanted = topic.wanted ? *topic.wanted : protective;
  TopicConfigChange change = Difference(config_, wanted, *topic.overrides);
  KeepTiering(context_.host().capabilities, wanted, *topic.overrides, change);
  change.topic = topic.name;
  if (topic.wanted && !record->settings_unknown) {
    std::erase_if(change.set, [&](const auto& entry) { return topic.Keeps(entry.first); });
    std::erase_if(change.removed, [&](const auto& key) { return topic.Keeps(key); });
  }
  topic.change = std::move(change);
}

// An alignment goes by the topic's own retention in judging what may leave the remote tier with no
// backup. If it refuses, the operator needs that retention to save those records.
Task<> ConfigSync::SpareRemoteHistory(Topic& topic) {
  const state::TopicRecord* record = find_(topic.name);
  if (record == nullptr || record->settings_unknown) co_return absl::OkStatus();
  const std::vector<std::string> keys = ShortenedRetention(
      *topic.overrides, local_defaults_.value_or(KafkaCleanupDefaults()), *topic.change);
  if (keys.empty()) co_return absl::OkStatus();
  std::vector<state::TopicRecord> records = {*record};
  CO_ASSIGN(const auto stored, LoadStoredTopics(context_, scope_, std::move(records)));
  if (std::ranges::all_of(stored[0].partitions, IsAlignedSinceStart)) co_return absl::OkStatus();
  for (const std::string& key : keys) {
    topic.change->set.erase(key);
    std::erase(topic.change->removed, key);
    warnings_[topic.name].push_back(absl::StrCat(
        "the source's lower ", key, " is copied only once every partition has been aligned"));
  }
  co_return absl::OkStatus();
}

// One setting that the host refuses must not cost a topic the others.
Task<> ConfigSync::DropRefused() {
  std::vector<Topic*> asked;
  std::vector<TopicProposal> proposals;
  for (Topic& topic : topics_) {
    if (!topic.change) continue;
    if (topic.local && topic.change->set.empty()) {
      DropRefused(topic, {});
      continue;
    }
    asked.push_back(&topic);
    proposals.push_back({topic.name, topic.source_replicas,
                         Changed(*topic.overrides, *topic.change), topic.source_partitions});
  }
  if (asked.empty()) co_return absl::OkStatus();
  const auto checks =
      co_await scope_.Call(context_.sync_target(), &SyncTarget::CheckTopics, proposals);
  for (size_t i = 0; i < asked.size(); ++i) {
    Result<Properties> refusals = checks.ok() ? (*checks)[i] : checks.status();
    if (IsUnsupported(refusals.status())) {
      refusals = Properties();
      for (const auto& [key, value] : asked[i]->change->set) {
        if (!local_defaults_ || local_defaults_->contains(key)) continue;
        (*refusals)[key] = "this cluster has no such setting";
      }
    }
    outcomes_[asked[i]->name].Update(refusals.status());
    DropRefused(*asked[i], refusals.value_or(Properties()));
  }
  co_return absl::OkStatus();
}

void ConfigSync::DropRefused(Topic& topic, const Properties& refusals) {
  TopicConfigChange refused;
  for (const auto& [key, why] : refusals) {
    auto setting = topic.change->set.extract(key);
    if (setting.empty()) continue;
    warnings_[topic.name].push_back(NotCopied(key, setting.mapped(), why));
    refused.set.insert(std::move(setting));
  }
  topic.cleanup_refused = ChangesCleanup(refused);
  if (!topic.wanted) return;
  WarnOfDisk(topic);
  WarnOfReplicas(topic, refusals);
}

void ConfigSync::WarnOfDisk(const Topic& topic) {
  if (!IsTiered(*topic.wanted) || IsTiered(Changed(*topic.overrides, *topic.change))) return;
  const CompactionSettings& kept = *topic.compaction;
  std::string size = "which has no limit";
  if (kept.retention_ms >= 0) size = absl::StrCat("up to retention.ms=", kept.retention_ms);
  if (kept.retention_bytes >= 0) {
    size = absl::StrCat("up to retention.bytes=", kept.retention_bytes, " for each partition");
  }
  const bool could = context_.host().capabilities.tiers_logs;
  warnings_[topic.name].push_back(NotCopied(
      kTieredStorage, "true",
      absl::StrCat(could ? "" : "this cluster cannot tier a mirror topic, so ",
                   "each replica needs local disk for the source's whole history, ", size)));
}

void ConfigSync::WarnOfReplicas(const Topic& topic, const Properties& refusals) {
  const int32_t replicas = topic.local ? topic.local->replicas : 0;
  const auto refused = refusals.find(kReplicationFactor);
  std::string why;
  if (replicas > 0 && replicas < topic.source_replicas) why = absl::StrCat("it has ", replicas);
  if (!topic.local && refused != refusals.end()) why = refused->second;
  if (why.empty()) return;
  std::vector<std::string>& warnings = warnings_[topic.name];
  warnings.push_back(NotCopied(kReplicationFactor, absl::StrCat(topic.source_replicas), why));

  const Properties settings = Changed(*topic.overrides, *topic.change);
  int32_t min_isr = 1;
  if (const auto found = settings.find(kMinIsr); found != settings.end() &&
                                                 absl::SimpleAtoi(found->second, &min_isr) &&
                                                 min_isr > std::max(replicas, 1)) {
    warnings.push_back(absl::StrCat(Quote(absl::StrCat(kMinIsr, "=", min_isr)),
                                    " holds only as far as there are replicas"));
  }
}

Task<> ConfigSync::Plan() {
  CO_TRY(ReadLocal());
  for (Topic& topic : topics_) PlanChange(topic);
  for (Topic& topic : topics_) {
    if (!topic.change || !IsTiered(*topic.overrides)) continue;
    CO_TRY(SpareRemoteHistory(topic));
  }
  co_return co_await DropRefused();
}

// What has been applied moves from a topic's change to its overrides.
Task<> ConfigSync::Apply() {
  std::vector<TopicConfigChange> changes;
  std::vector<Topic*> changed;
  for (Topic& topic : topics_) {
    const state::TopicRecord* record = find_(topic.name);
    if (record == nullptr || !topic.local || !topic.change || IsEmpty(*topic.change)) continue;
    if (record->desired == state::DesiredState::kPaused && !record->settings_unknown) continue;
    if (!topic.change->removed.empty()) {
      context_.observer().Log(
          Severity::kInfo, absl::StrCat("mirror ", record->mirror, ", topic ", topic.name,
                                        ": removing ", absl::StrJoin(topic.change->removed, ", "),
                                        ", which the source does not set"));
    }
    changes.push_back(*topic.change);
    changed.push_back(&topic);
  }
  if (changes.empty()) co_return absl::OkStatus();
  CO_ASSIGN(const auto results,
            scope_.Call(context_.sync_target(), &SyncTarget::AlterTopicConfigs, changes));
  for (size_t i = 0; i < changed.size(); ++i) {
    Topic& topic = *changed[i];
    outcomes_[topic.name].Update(results[i]);
    if (!results[i].ok()) continue;
    topic.overrides = Changed(*std::move(topic.overrides), *topic.change);
    topic.change.emplace();
  }
  co_return absl::OkStatus();
}

// The catalog comes last: it lets the cleaner loose on the settings that the topic has by then.
Task<> ConfigSync::ApplyAndRecord() {
  absl::Status applied = co_await Plan();
  if (applied.ok()) applied = co_await Apply();
  host_has_settings_ = host_has_settings_ && !IsUnsupported(applied);
  const CatalogPlan plan = [this] { return PlanRecords(); };
  CO_TRY(UpdateCatalog(context_, scope_, plan, IfEmpty::kSkip));
  co_return applied;
}

state::TopicRecord ConfigSync::Updated(const Topic& topic, state::TopicRecord record) const {
  const bool known = topic.local && topic.overrides;
  // The local topic keeps the records that it should.
  const bool settled =
      known && topic.change && !ChangesCleanup(*topic.change) && !topic.cleanup_refused;
  if (known) record.own_retention = OwnRetention(config_, *topic.overrides);
  if (known && topic.wanted) {
    record.unmatched_settings = Unmatched(*topic.wanted, *topic.overrides);
    record.settings_compared = true;
    // Those are this topic's own, which the source is to get when it is the copy again.
    std::erase_if(record.unmatched_settings,
                  [&](const auto& entry) { return topic.Keeps(entry.first); });
  } else if (known && (topic.refused || record.settings_unknown)) {
    record.unmatched_settings = NothingMatched(*topic.overrides);
  }
  if (topic.compaction) {
    record.delete_retention_ms = record.min_compaction_lag_ms = std::nullopt;
    if (topic.compaction->compacted) {
      record.delete_retention_ms = topic.compaction->delete_retention_ms;
      if (settled) record.min_compaction_lag_ms = topic.compaction->min_lag_ms;
    }
  }
  const bool final = topic.wanted || record.desired == state::DesiredState::kStopped;
  if (!host_has_settings_ || (final && settled)) record.settings_unknown = false;
  return record;
}

Task<state::CatalogChange> ConfigSync::PlanRecords() const {
  state::CatalogChange change;
  for (const Topic& topic : topics_) {
    const state::TopicRecord* record = find_(topic.name);
    if (record == nullptr) continue;
    state::TopicRecord next = Updated(topic, *record);
    if (next != *record) change.topics.push_back(std::move(next));
  }
  co_return change;
}

}  // namespace kmirror::internal
