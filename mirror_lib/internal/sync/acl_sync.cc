#include "kmirror/internal/sync/acl_sync.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kmirror/internal/sync/catalog_update.h"

namespace kmirror::internal {
namespace {

using state::CatalogChange;

AclSet SetOf(const std::vector<Acl>& acls) { return {acls.begin(), acls.end()}; }
std::vector<Acl> ListOf(const AclSet& acls) { return {acls.begin(), acls.end()}; }

void ListTopics(const state::Catalog& catalog, const std::string& mirror, AclSituation& situation) {
  situation.running.clear();
  situation.stopped.clear();
  for (const auto& [name, topic] : catalog.topics()) {
    if (topic.mirror != mirror) continue;
    const bool stopped = topic.desired == state::DesiredState::kStopped;
    (stopped ? situation.stopped : situation.running).insert(name);
  }
}

// An ACL is on record before it exists and until it is gone, so that no crash leaves a right behind
// that the source later revokes. A stop that comes first has the plan made again.
Task<CatalogChange> PlanAndRecord(Context& context, const std::string& name,
                                  AclSituation& situation, AclPlan& plan) {
  const auto mirror = MirrorNamed(context.catalog(), name);
  if (!mirror.ok()) co_return mirror.status();
  ListTopics(context.catalog(), name, situation);
  plan = {};
  if (situation.running.empty()) co_return CatalogChange();
  situation.created = SetOf(mirror->created_acls);
  situation.adopted = SetOf(mirror->adopted_acls);
  plan = PlanAcls(situation);

  AclSet created = plan.created;
  AclSet adopted = plan.adopted;
  AclSet pending = SetOf(plan.change.created);
  for (const Acl& acl : mirror->pending_acls) {
    if (created.contains(acl) && !situation.local.contains(acl)) pending.insert(acl);
  }
  for (const Acl& acl : plan.change.deleted) {
    if (situation.adopted.contains(acl)) adopted.insert(acl);
    if (!situation.created.contains(acl)) continue;
    created.insert(acl);
    pending.insert(acl);
  }
  state::MirrorRecord next = *mirror;
  next.created_acls = ListOf(created);
  next.adopted_acls = ListOf(adopted);
  next.pending_acls = ListOf(pending);
  co_return ChangeTo(std::move(next), *mirror);
}

Task<CatalogChange> RecordDone(Context& context, const std::string& name, const AclChange& done) {
  const auto mirror = MirrorNamed(context.catalog(), name);
  if (!mirror.ok()) co_return mirror.status();
  const AclSet created = SetOf(done.created);
  const AclSet deleted = SetOf(done.deleted);
  const auto is_gone = [&](const Acl& acl) { return deleted.contains(acl); };
  state::MirrorRecord next = *mirror;
  std::erase_if(next.created_acls, is_gone);
  std::erase_if(next.adopted_acls, is_gone);
  std::erase_if(next.pending_acls,
                [&](const Acl& acl) { return is_gone(acl) || created.contains(acl); });
  co_return ChangeTo(std::move(next), *mirror);
}

// All but what the catalog says.
Task<AclSituation> SurveyAcls(Context& context, const Scope& scope, const MirrorSource& source,
                              const Handover& handover) {
  SyncTarget& target = context.sync_target();
  AclSituation situation{.revoked = SetOf(handover.revoked_acls),
                         .copied_from_here = SetOf(handover.copied_acls),
                         .source_took_over = handover.took_over};
  situation.selects = [&source](const Acl& acl) { return source.config.SyncsAcl(acl); };
  CO_ASSIGN(const auto local, scope.Call(target, &SyncTarget::DescribeAcls));
  situation.local = SetOf(local);
  if (source.config.SyncsAcls()) {
    CO_ASSIGN(const auto theirs, scope.Call(*source.client, &SourceClient::DescribeAcls));
    situation.source = SetOf(theirs);
  }
  Result<LocalResources> resources = co_await scope.Call(target, &SyncTarget::DescribeResources);
  if (!resources.ok() && !IsUnsupported(resources.status())) co_return resources.status();
  if (resources.ok()) situation.resources = *std::move(resources);
  if (situation.resources) std::erase(situation.resources->topics, state::kJournalTopic);
  co_return situation;
}

}  // namespace

Task<AclPlan> PreviewAcls(Context& context, const Scope& scope, std::string mirror,
                          const MirrorSource& source, Handover handover,
                          std::set<std::string> more_topics) {
  CO_ASSIGN(AclSituation situation, SurveyAcls(context, scope, source, handover));
  const auto record = MirrorNamed(context.catalog(), mirror);
  if (!record.ok()) co_return record.status();
  ListTopics(context.catalog(), mirror, situation);
  for (const std::string& topic : more_topics) situation.stopped.erase(topic);
  situation.running.merge(more_topics);
  situation.created = SetOf(record->created_acls);
  situation.adopted = SetOf(record->adopted_acls);
  co_return PlanAcls(situation);
}

Task<AclPlan> SyncAcls(Context& context, const Scope& scope, std::string mirror,
                       const MirrorSource& source, Handover handover) {
  CO_ASSIGN(AclSituation situation, SurveyAcls(context, scope, source, handover));
  AclPlan plan;
  const CatalogPlan before = [&] { return PlanAndRecord(context, mirror, situation, plan); };
  CO_TRY(UpdateCatalog(context, scope, before, IfEmpty::kSkip));
  if (plan.change.created.empty() && plan.change.deleted.empty()) co_return plan;
  const std::set<std::string> planned_for = situation.running;
  ListTopics(context.catalog(), mirror, situation);
  if (!std::ranges::includes(situation.running, planned_for)) {
    co_return RetriableError("a topic has just been stopped");
  }

  AclChange change = plan.change;
  CO_TRY(scope.Call(context.sync_target(), &SyncTarget::AlterAcls, change));
  const CatalogPlan after = [&] { return RecordDone(context, mirror, plan.change); };
  CO_TRY(UpdateCatalog(context, scope, after, IfEmpty::kSkip));
  co_return plan;
}

}  // namespace kmirror::internal
