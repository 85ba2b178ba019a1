#include "kmirror/internal/sync_cycle.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/catalog_update.h"
#include "kmirror/internal/config_sync.h"
#include "kmirror/internal/filters.h"
#include "kmirror/internal/setting_reader.h"
#include "kmirror/internal/stored_topics.h"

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

std::vector<Acl> Sorted(std::vector<Acl> acls) {
  std::ranges::sort(acls);
  acls.erase(std::unique(acls.begin(), acls.end()), acls.end());
  return acls;
}

// Both are sorted.
std::vector<Acl> Without(const std::vector<Acl>& acls, const std::vector<Acl>& unwanted) {
  std::vector<Acl> rest;
  std::ranges::set_difference(acls, unwanted, std::back_inserter(rest));
  return rest;
}

}  // namespace

SyncCycle::SyncCycle(Context& context, const Scope& scope, std::string mirror, MirrorSource source)
    : context_(context), scope_(scope), mirror_(std::move(mirror)), source_(std::move(source)) {}

Task<> SyncCycle::ReadSource() {
  const auto mirror = MirrorNamed(context_.catalog(), mirror_);
  if (!mirror.ok()) co_return mirror.status();
  CO_ASSIGN(auto topics, ReadSourceTopics(scope_, *source_.client, mirror->source_cluster_id));
  for (SourceTopic& topic : topics) source_topics_[topic.name] = std::move(topic);
  co_return absl::OkStatus();
}

const TopicRecord* SyncCycle::Followed(const std::string& name) const {
  const TopicRecord* record = TopicNamed(context_.catalog(), name);
  const auto source = source_topics_.find(name);
  const bool followed =
      record != nullptr && record->mirror == mirror_ && record->desired != DesiredState::kStopped &&
      source != source_topics_.end() && source->second.error == ErrorCode::kNone &&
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

bool SyncCycle::HasStopped() const {
  return std::ranges::none_of(context_.catalog().topics(), [this](const auto& entry) {
    return entry.second.mirror == mirror_ && entry.second.desired != DesiredState::kStopped;
  });
}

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
    if (patterns->Matches(name) && source_.config.DiscoversTopic(name)) found.push_back(topic);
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
    } else if (local && record->id.known() && local->id != record->id) {
      outcomes[names[i]] = ConflictError("another local topic has taken its name");
    } else if (!local || local->partition_count < count) {
      wanted.push_back({names[i], record->id, count});
    }
  }
  co_return co_await EnsureLocalTopics(context_, scope_, std::move(wanted), outcomes);
}

Task<> SyncCycle::SyncConfigs() {
  std::vector<std::string> names = FollowedTopics();
  if (names.empty()) co_return absl::OkStatus();
  ConfigSync sync(context_, scope_, source_.config,
                  [this](const std::string& name) { return Followed(name); });
  TopicOutcomes outcomes;
  const absl::Status synced = co_await sync.Follow(*source_.client, std::move(names), outcomes);
  absl::Status status = Summary(outcomes);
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
  TopicOutcomes outcomes;
  CO_TRY(sync.Protect(std::move(names), outcomes));
  co_return Summary(outcomes);
}

Task<> SyncCycle::SyncAcls() {
  if (HasStopped()) co_return absl::OkStatus();
  SyncTarget& target = context_.sync_target();
  CO_ASSIGN(std::vector<Acl> local, scope_.Call(target, &SyncTarget::DescribeAcls));
  CO_ASSIGN(std::vector<Acl> wanted, scope_.Call(*source_.client, &SourceClient::DescribeAcls));
  std::erase_if(wanted, [this](const Acl& acl) { return !source_.config.SyncsAcl(acl); });
  wanted = Sorted(std::move(wanted));
  const auto mirror = MirrorNamed(context_.catalog(), mirror_);
  if (!mirror.ok()) co_return mirror.status();
  const std::vector<Acl> created = Without(wanted, Sorted(std::move(local)));
  const std::vector<Acl> deleted = Without(Sorted(mirror->created_acls), wanted);
  if (HasStopped() || (created.empty() && deleted.empty())) co_return absl::OkStatus();

  // An ACL is on record before it exists and until it is gone, so that no crash leaves a right
  // behind that the source later revokes.
  const std::vector<Acl> none;
  CO_TRY(RecordCreatedAcls(created, none));
  if (HasStopped()) co_return absl::OkStatus();
  AclChange change{created, deleted};
  CO_TRY(scope_.Call(target, &SyncTarget::AlterAcls, change));
  co_return co_await RecordCreatedAcls(none, deleted);
}

Task<> SyncCycle::RecordCreatedAcls(std::vector<Acl> added, std::vector<Acl> dropped) {
  const CatalogPlan plan = [&] { return PlanCreatedAcls(added, dropped); };
  co_return co_await UpdateCatalog(context_, scope_, plan, IfEmpty::kSkip);
}

Task<CatalogChange> SyncCycle::PlanCreatedAcls(const std::vector<Acl>& added,
                                               const std::vector<Acl>& dropped) {
  auto mirror = MirrorNamed(context_.catalog(), mirror_);
  if (!mirror.ok()) co_return mirror.status();
  std::vector<Acl> acls = mirror->created_acls;
  acls.insert(acls.end(), added.begin(), added.end());
  acls = Without(Sorted(std::move(acls)), dropped);
  CatalogChange change;
  if (acls != mirror->created_acls) {
    mirror->created_acls = std::move(acls);
    change.mirrors.push_back(*std::move(mirror));
  }
  co_return change;
}

}  // namespace kmirror::internal
