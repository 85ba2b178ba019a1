#include "kmirror/internal/sync/group_config_sync.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/topic_admission.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

struct GroupChanges {
  std::vector<Group> groups;
  std::vector<GroupConfigChange> changes;
  // The first.
  absl::Status failure;

  // Never "unsupported", which would hide the whole step.
  void Note(const std::string& group, const absl::Status& status) {
    if (status.ok() || absl::IsNotFound(status)) return;
    const std::string message = absl::StrCat("group ", Quote(group), ": ", status.message());
    failure.Update(IsRetriable(status) ? RetriableError(message) : absl::UnknownError(message));
  }
};

GroupConfigChange ChangeOf(const std::string& group, const Properties& wanted,
                           const Properties& local) {
  GroupConfigChange change{.group = group};
  std::ranges::set_difference(wanted, local, std::inserter(change.set, change.set.end()));
  for (const auto& [key, value] : local) {
    if (!wanted.contains(key)) change.removed.push_back(key);
  }
  return change;
}

Task<GroupChanges> FindDifferences(Context& context, const Scope& scope, SourceClient& source,
                                   std::vector<Group> groups) {
  std::vector<std::string> ids;
  ids.reserve(groups.size());
  for (const Group& group : groups) ids.push_back(group.id);
  std::vector<std::string> again = ids;
  CO_ASSIGN(const auto theirs, scope.Call(source, &SourceClient::DescribeGroupConfigs, ids));
  auto ours = co_await scope.Call(context.sync_target(), &SyncTarget::DescribeGroupConfigs, again);
  // So that what the host lacks is named when it refuses the change.
  if (IsUnsupported(ours.status())) ours.emplace(groups.size(), Properties());
  if (!ours.ok()) co_return ours.status();

  GroupChanges found;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (IsUnsupported(theirs[i].status())) co_return theirs[i].status();
    found.Note(groups[i].id, theirs[i].status());
    found.Note(groups[i].id, (*ours)[i].status());
    if (!theirs[i].ok() || !(*ours)[i].ok() || *theirs[i] == *(*ours)[i]) continue;
    found.changes.push_back(ChangeOf(groups[i].id, *theirs[i], *(*ours)[i]));
    found.groups.push_back(groups[i]);
  }
  co_return found;
}

// A group of the same name here may be another application's.
Task<> KeepThoseThatRead(Context& context, const Scope& scope, SourceClient& source,
                         const std::string& mirror, GroupChanges& found) {
  CO_ASSIGN(const auto offsets, scope.Call(source, &SourceClient::FetchGroupOffsets, found.groups));
  const auto is_mirrored = [&](const PartitionGroupOffset& offset) {
    return Runs(context.catalog(), mirror, offset.partition.topic);
  };
  std::vector<GroupConfigChange> all = std::exchange(found.changes, {});
  for (size_t i = 0; i < all.size(); ++i) {
    found.Note(all[i].group, offsets[i].status());
    if (all[i].set.empty() && all[i].removed.empty()) continue;
    if (offsets[i].ok() && std::ranges::any_of(*offsets[i], is_mirrored)) {
      found.changes.push_back(std::move(all[i]));
    }
  }
  co_return absl::OkStatus();
}

Task<> CopyGroupConfigs(Context& context, const Scope& scope, const std::string& mirror,
                        const MirrorSource& source) {
  SourceClient& client = *source.client;
  CO_ASSIGN(GroupList list, scope.Call(client, &SourceClient::ListGroups));
  std::erase_if(list.groups,
                [&](const Group& group) { return !source.config.SyncsGroup(group.id); });
  CO_ASSIGN(GroupChanges found, FindDifferences(context, scope, client, std::move(list.groups)));
  if (std::ranges::any_of(found.changes, [](const auto& one) { return !one.removed.empty(); })) {
    CO_ASSIGN(const Handover handover, ReadHandover(context, scope, client));
    for (GroupConfigChange& change : found.changes) {
      if (handover.lacks_group_configs) change.removed.clear();
    }
  }
  if (!found.changes.empty()) {
    CO_TRY(KeepThoseThatRead(context, scope, client, mirror, found));
  }
  if (found.changes.empty()) co_return found.failure;

  std::vector<GroupConfigChange> sent = found.changes;
  const auto results =
      co_await scope.Call(context.sync_target(), &SyncTarget::AlterGroupConfigs, sent);
  for (size_t i = 0; i < found.changes.size(); ++i) {
    absl::Status status = results.ok() ? (*results)[i] : results.status();
    if (IsUnsupported(status)) {
      status = UnsupportedError(
          absl::StrCat("this cluster has no ",
                       absl::StrJoin(found.changes[i].set, ", ", absl::PairFormatter("="))));
    }
    found.Note(found.changes[i].group, status);
  }
  co_return found.failure;
}

Task<state::CatalogChange> PlanVerdict(Context& context, const std::string& name, bool synced) {
  const auto mirror = MirrorNamed(context.catalog(), name);
  if (!mirror.ok()) co_return mirror.status();
  state::MirrorRecord next = *mirror;
  next.group_configs_synced = synced;
  co_return ChangeTo(std::move(next), *mirror);
}

}  // namespace

// A failback must not take a setting that never came for one that was removed.
Task<> SyncGroupConfigs(Context& context, const Scope& scope, std::string mirror,
                        const MirrorSource& source) {
  const absl::Status status = co_await CopyGroupConfigs(context, scope, mirror, source);
  if (IsRetriable(status) || IsOutcomeUnknown(status)) co_return status;
  const CatalogPlan plan = [&] { return PlanVerdict(context, mirror, status.ok()); };
  CO_TRY(UpdateCatalog(context, scope, plan, IfEmpty::kSkip));
  co_return status;
}

}  // namespace kmirror::internal
