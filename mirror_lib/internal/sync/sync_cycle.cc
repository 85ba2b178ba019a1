#include "kmirror/internal/sync/sync_cycle.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/config/filters.h"
#include "kmirror/internal/sync/acl_sync.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/config_sync.h"
#include "kmirror/internal/sync/group_config_sync.h"
#include "kmirror/internal/sync/journal_setup.h"
#include "kmirror/internal/sync/quota_sync.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using state::CatalogChange;
using state::DesiredState;
using state::TopicRecord;

// The first failure, with its topic, and how many more there are.
absl::Status Summary(const TopicOutcomes& outcomes) {
  const auto failed = [](const auto& outcome) { return !outcome.second.ok(); };
  const auto first = std::ranges::find_if(outcomes, failed);
  if (first == outcomes.end()) return absl::OkStatus();
  const auto more = std::ranges::count_if(outcomes, failed) - 1;
  const std::string message =
      absl::StrCat("topic ", Quote(first->first), ": ", first->second.message(),
                   more > 0 ? absl::StrCat(" (and ", more, " more)") : "");
  // Never "unsupported", which would hide the whole step.
  return IsRetriable(first->second) ? RetriableError(message) : absl::UnknownError(message);
}

}  // namespace

std::vector<std::string> Bounded(std::vector<std::string> warnings) {
  constexpr size_t kCountMax = 200;
  constexpr size_t kBytesMax = 2000;
  if (warnings.size() > kCountMax) {
    warnings[kCountMax] = absl::StrCat("and ", warnings.size() - kCountMax, " more");
    warnings.resize(kCountMax + 1);
  }
  for (std::string& warning : warnings) warning.resize(std::min(warning.size(), kBytesMax));
  return warnings;
}

SyncCycle::SyncCycle(Context& context, const Scope& scope, std::string mirror, MirrorSource source)
    : context_(context), scope_(scope), mirror_(std::move(mirror)), source_(std::move(source)) {}

Task<> SyncCycle::ReadSource() {
  const auto mirror = MirrorNamed(context_.catalog(), mirror_);
  if (!mirror.ok()) co_return mirror.status();
  CO_ASSIGN(SourceTopics read,
            ReadSourceTopics(scope_, *source_.client, mirror->source_cluster_id));
  for (SourceTopic& topic : read.topics) source_topics_[topic.name] = std::move(topic);
  source_has_transactions_ = read.has_transactions;
  source_abilities_ = read.abilities;
  read_source_ = true;
  co_return absl::OkStatus();
}

std::vector<std::string> SyncCycle::SourceWarnings() const {
  std::vector<std::string> warnings;
  if (!source_abilities_.ends_epochs) {
    warnings.emplace_back(
        "P1, P7: the source has no OffsetForLeaderEpoch, so the mirror compares its last batch "
        "instead, and only --verify finds a change below a batch that is still the same");
  }
  if (!source_abilities_.lists_groups) {
    warnings.emplace_back("P10: the source has no ListGroups, so no group offset is synced");
  }
  if (!source_abilities_.describes_configs) {
    warnings.emplace_back("the source has no DescribeConfigs, so no topic setting is synced");
  }
  return warnings;
}

const TopicRecord* SyncCycle::Followed(const std::string& name) const {
  const TopicRecord* record = TopicNamed(context_.catalog(), name);
  const auto source = source_topics_.find(name);
  const bool followed = Runs(context_.catalog(), mirror_, name) && source != source_topics_.end() &&
                        source->second.error == ErrorCode::kNone &&
                        !IsRecreated(*record, source->second);
  return followed ? record : nullptr;
}

std::vector<std::string> SyncCycle::FollowedTopics() const {
  std::vector<std::string> names;
  for (const auto& [name, topic] : source_topics_) {
    if (Followed(name) != nullptr) names.push_back(name);
  }
  return names;
}

bool SyncCycle::HasStopped() const { return !RunsAnyTopic(context_.catalog(), mirror_); }

int32_t SyncCycle::SourcePartitionCount(const std::string& topic) const {
  const auto found = source_topics_.find(topic);
  if (found == source_topics_.end() || !CheckSourceTopic(found->second).ok()) return 0;
  return static_cast<int32_t>(found->second.leaders.size());
}

Task<> SyncCycle::SyncTopics() {
  CO_ASSIGN(const TopicOutcomes outcomes, FollowTopics());
  co_return Summary(outcomes);
}

Task<TopicOutcomes> SyncCycle::FollowTopics() {
  TopicOutcomes outcomes;
  const CatalogPlan plan = [&] { return PlanDiscovery(outcomes); };
  absl::Status status = co_await UpdateCatalog(context_, scope_, plan, IfEmpty::kSkip);
  status.Update(co_await GrowTopics(outcomes));
  if (!status.ok()) co_return status;
  co_return outcomes;
}

// As at a start, a pattern sees the name without its prefix.
bool SyncCycle::Discovers(const Patterns& discovery, const std::string& topic) const {
  return source_.config.DiscoversTopic(topic) &&
         discovery.Matches(*source_.config.naming.StemOf(topic));
}

Task<CatalogChange> SyncCycle::PlanDiscovery(TopicOutcomes& outcomes) {
  const auto mirror = MirrorNamed(context_.catalog(), mirror_);
  if (!mirror.ok()) co_return mirror.status();
  const absl::StatusOr<Patterns> patterns = Patterns::Compile(mirror->discovery_patterns);
  if (!patterns.ok()) co_return patterns.status();
  std::vector<SourceTopic> found;
  for (const auto& [name, topic] : source_topics_) {
    const TopicRecord* record = TopicNamed(context_.catalog(), name);
    const bool is_new = record == nullptr || record->mirror != mirror_ ||
                        (record->desired == DesiredState::kStopped && IsRecreated(*record, topic));
    if (!is_new) continue;
    if (Discovers(*patterns, name)) found.push_back(topic);
  }
  TopicAdmission admission(context_, scope_, *source_.client, mirror_,
                           TopicAdmission::Reason::kDiscovery);
  CO_ASSIGN(TopicAdmission::Plan plan, admission.Check(std::move(found)));
  outcomes = std::move(plan.outcomes);
  if (!plan.records.empty()) {
    CO_TRY(CheckHazards(context_, scope_));
  }
  co_return CatalogChange{.topics = std::move(plan.records)};
}

// This also creates what discovery has just recorded, and what a start left undone in a crash.
Task<> SyncCycle::GrowTopics(TopicOutcomes& outcomes) {
  const std::vector<std::string> names = FollowedTopics();
  CO_ASSIGN(const auto locals, FindLocalTopics(context_, scope_, names));
  std::vector<LocalTopic> wanted;
  for (size_t i = 0; i < names.size(); ++i) {
    const TopicRecord* record = Followed(names[i]);
    if (record == nullptr) continue;
    const SourceTopic& source = source_topics_[names[i]];
    const auto count = static_cast<int32_t>(source.leaders.size());
    const std::optional<LocalTopic>& local = locals[i];
    if (const absl::Status usable = CheckSourceTopic(source); !usable.ok()) {
      outcomes[names[i]] = usable;
    } else if (local && !record->IsFor(local->id)) {
      outcomes[names[i]] = ConflictError("another local topic has taken its name");
    } else if (!local || local->partition_count < count) {
      wanted.push_back(CopyOf(source, record->id, context_.host().capabilities));
    }
  }
  co_return co_await EnsureLocalTopics(context_, scope_, std::move(wanted), outcomes);
}

Task<> SyncCycle::SyncConfigs(std::function<bool(const std::string&)> selects) {
  std::vector<std::string> names = FollowedTopics();
  if (selects) std::erase_if(names, std::not_fn(selects));
  if (names.empty()) co_return absl::OkStatus();
  ConfigSync sync(context_, scope_, source_.config,
                  [this](const std::string& name) { return Followed(name); });
  for (const std::string& name : names) {
    const SourceTopic& topic = source_topics_[name];
    sync.Add(name, topic.replicas, static_cast<int32_t>(topic.leaders.size()));
  }
  const absl::Status synced = co_await sync.Follow(*source_.client);
  config_warnings_ = Summarize(sync.warnings());
  absl::Status status = Summary(sync.outcomes());
  status.Update(synced);
  co_return status;
}

Task<> SyncCycle::ProtectStoppedTopics() {
  const auto unprotected = [this](const std::string& name) {
    const TopicRecord* record = TopicNamed(context_.catalog(), name);
    const bool found = record != nullptr && record->mirror == mirror_ &&
                       record->desired == DesiredState::kStopped && record->settings_unknown;
    return found ? record : nullptr;
  };
  std::vector<std::string> names;
  for (const auto& [name, record] : context_.catalog().topics()) {
    if (record.settings_unknown && unprotected(name) != nullptr) names.push_back(name);
  }
  if (names.empty()) co_return absl::OkStatus();
  ConfigSync sync(context_, scope_, source_.config, unprotected);
  for (std::string& name : names) sync.Add(std::move(name));
  CO_TRY(sync.Protect());
  co_return Summary(sync.outcomes());
}

Task<> SyncCycle::SyncGroupConfigs() {
  if (HasStopped()) co_return absl::OkStatus();
  co_return co_await internal::SyncGroupConfigs(context_, scope_, mirror_, source_);
}

Task<> SyncCycle::SyncAcls() {
  if (HasStopped()) co_return absl::OkStatus();
  CO_ASSIGN(Handover handover, ReadHandover(context_, scope_, *source_.client));
  CO_ASSIGN(acl_plan_, internal::SyncAcls(context_, scope_, mirror_, source_, std::move(handover)));
  co_return absl::OkStatus();
}

Task<> SyncCycle::SyncQuotas() {
  if (HasStopped()) co_return absl::OkStatus();
  CO_ASSIGN(quota_warnings_, internal::SyncQuotas(context_, scope_, mirror_, source_));
  co_return absl::OkStatus();
}

Task<> SyncCycle::SetUpJournal() {
  const CatalogPlan plan = [this] { return PlanNewJournal(); };
  CO_TRY(UpdateCatalog(context_, scope_, plan, IfEmpty::kSkip));
  co_return co_await EnsureJournal(context_, scope_, mirror_);
}

Task<CatalogChange> SyncCycle::PlanNewJournal() {
  CatalogChange change;
  auto mirror = MirrorNamed(context_.catalog(), mirror_);
  if (!mirror.ok()) co_return mirror.status();
  if (mirror->journal) co_return change;
  CO_ASSIGN(const bool needed, HasTransactionLogs(context_, scope_, *source_.client));
  if (!needed) co_return change;
  CO_TRY(PlanJournal(context_, scope_, *mirror, change));
  change.mirrors.push_back(*std::move(mirror));
  co_return change;
}

Task<> SyncCycle::FinishRollbacks() {
  const CatalogPlan plan = [this] { return PlanFinishing(); };
  co_return co_await UpdateCatalog(context_, scope_, plan, IfEmpty::kSkip);
}

Task<CatalogChange> SyncCycle::PlanFinishing() {
  using Stage = state::Rollback::Stage;
  CatalogChange change;
  std::vector<TopicRecord> planned;
  for (const auto& [name, topic] : context_.catalog().topics()) {
    if (topic.rollback.stage == Stage::kPlanned && topic.mirror == mirror_)
      planned.push_back(topic);
  }
  if (planned.empty()) co_return change;
  CO_ASSIGN(auto stored, LoadStoredTopics(context_, scope_, std::move(planned)));
  for (auto& [topic, partitions] : stored) {
    const bool done = std::ranges::all_of(partitions, [&stop = topic.stop_version](auto& record) {
      return record.ok() && record->state == state::PartitionState::kStopped &&
             record->catalog_version >= stop;
    });
    if (!done) continue;
    topic.rollback.stage = Stage::kDone;
    std::erase_if(topic.rollback.partitions, [](state::PartitionRollback& partition) {
      partition.groups.clear();
      return partition.truncated.empty();
    });
    change.topics.push_back(std::move(topic));
  }
  co_return change;
}

Task<> SyncCycle::ForgetDeletedTopics(DeletedTopics& suspects) {
  const CatalogPlan plan = [&] { return PlanForgetting(suspects); };
  co_return co_await UpdateCatalog(context_, scope_, plan, IfEmpty::kSkip);
}

// A running topic is made again while the source has it. A stopped one's record keeps discovery
// from doing the same.
bool SyncCycle::MayComeBack(const TopicRecord& record, const Patterns& discovery) const {
  const bool stopped = record.desired == DesiredState::kStopped;
  if (stopped && !Discovers(discovery, record.name)) {
    return false;
  }
  const auto source = source_topics_.find(record.name);
  return !read_source_ || (source != source_topics_.end() && !IsRecreated(record, source->second));
}

Task<CatalogChange> SyncCycle::PlanForgetting(DeletedTopics& suspects) {
  const auto mirror = MirrorNamed(context_.catalog(), mirror_);
  if (!mirror.ok()) co_return mirror.status();
  const absl::StatusOr<Patterns> discovery = Patterns::Compile(mirror->discovery_patterns);
  if (!discovery.ok()) co_return discovery.status();
  std::vector<TopicRecord> records = TopicsOf(context_.catalog(), mirror_);
  std::erase_if(records,
                [&](const TopicRecord& record) { return MayComeBack(record, *discovery); });
  co_return co_await suspects.PlanRemoval(context_, scope_, std::move(records));
}

}  // namespace kmirror::internal
