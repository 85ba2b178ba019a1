#include "kmirror/internal/sync/quota_sync.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/quota_plan.h"
#include "kmirror/internal/sync/topic_admission.h"

namespace kmirror::internal {
namespace {

// Or else why none can be copied, if that is worth a warning and no alarm.
struct QuotaSurvey {
  std::optional<QuotaSituation> situation;
  std::vector<std::string> warnings;
};

Task<bool> HasOtherTopics(Context& context, const Scope& scope, const std::string& mirror,
                          const std::set<std::string>& more_topics) {
  const auto resources = co_await scope.Call(context.sync_target(), &SyncTarget::DescribeResources);
  if (IsUnsupported(resources.status())) co_return true;
  if (!resources.ok()) co_return resources.status();
  co_return std::ranges::any_of(resources->topics, [&](const std::string& name) {
    const state::TopicRecord* record = TopicNamed(context.catalog(), name);
    return name != state::kJournalTopic && !more_topics.contains(name) &&
           (record == nullptr || record->mirror != mirror);
  });
}

Task<QuotaSurvey> SurveyQuotas(Context& context, const Scope& scope, const std::string& mirror,
                               const MirrorSource& source,
                               const std::set<std::string>& more_topics) {
  if (!source.config.SyncsQuotas()) co_return UnsupportedError("quotas.include is empty");
  QuotaSurvey survey;
  const auto theirs = co_await scope.Call(*source.client, &SourceClient::DescribeQuotas);
  if (absl::IsPermissionDenied(theirs.status())) {
    survey.warnings.emplace_back(
        "no quota is copied; grant the mirror's user DescribeConfigs on the source's cluster, or "
        "set quotas.include to nothing");
    co_return survey;
  }
  if (!theirs.ok()) co_return theirs.status();
  const auto selects = [&source](const QuotaEntity& entity) {
    return source.config.SyncsQuota(entity);
  };
  const auto count = static_cast<size_t>(std::ranges::count_if(*theirs, selects, &Quota::entity));
  if (count > kQuotasMax) {
    co_return absl::ResourceExhaustedError(absl::StrCat(
        "the source has more than ", kQuotasMax, " quotas; select some with quotas.include"));
  }
  const auto ours = co_await scope.Call(context.sync_target(), &SyncTarget::DescribeQuotas);
  if (IsUnsupported(ours.status()) && count > 0) {
    survey.warnings.push_back(
        absl::StrCat("this cluster has no quotas, so the source's ", count, " are not copied"));
    co_return survey;
  }
  if (!ours.ok()) co_return ours.status();

  QuotaSituation& in = survey.situation.emplace();
  in = {selects, QuotaSet(theirs->begin(), theirs->end()), QuotaSet(ours->begin(), ours->end())};
  if (in.source.empty() && in.local.empty()) co_return survey;
  CO_ASSIGN(const Handover handover, ReadHandover(context, scope, *source.client));
  const QuotaSet by_source(handover.agreed_quotas.begin(), handover.agreed_quotas.end());
  if (handover.took_over) in.agreed = by_source;
  if (handover.copies_quotas) in.copied_from_here = by_source;
  CO_ASSIGN(in.shared, HasOtherTopics(context, scope, mirror, more_topics));
  co_return survey;
}

QuotaPlan PlanFor(const state::Catalog& catalog, const state::MirrorRecord& mirror,
                  QuotaSituation in) {
  for (const auto& [name, each] : catalog.mirrors()) {
    const bool other = each.source_cluster_id != mirror.source_cluster_id;
    if (!other && name != mirror.name) continue;
    QuotaSet& into = other ? in.of_other_sources : in.agreed;
    into.insert(each.agreed_quotas.begin(), each.agreed_quotas.end());
    into.insert(each.pending_quotas.begin(), each.pending_quotas.end());
  }
  if (!wire::Naming::Of(mirror.config).source_prefix.empty()) {
    // That source serves other clusters' users too, and no name tells them apart.
    std::set<QuotaEntity> ours;
    for (const Quota& quota : in.agreed) ours.insert(quota.entity);
    std::erase_if(in.source, [&](const Quota& quota) { return !ours.contains(quota.entity); });
  }
  return PlanQuotas(in);
}

state::CatalogChange Noting(const state::MirrorRecord& mirror, const QuotaSet& agreed,
                            std::vector<Quota> pending) {
  state::MirrorRecord next = mirror;
  next.agreed_quotas.assign(agreed.begin(), agreed.end());
  next.pending_quotas = std::move(pending);
  return ChangeTo(std::move(next), mirror);
}

}  // namespace

// Both values of a quota are on record while it changes, so that no crash makes it look like this
// cluster's own. A stop that comes first has the plan made again.
Task<std::vector<std::string>> SyncQuotas(Context& context, const Scope& scope, std::string mirror,
                                          const MirrorSource& source) {
  const std::set<std::string> none;
  CO_ASSIGN(const QuotaSurvey survey, SurveyQuotas(context, scope, mirror, source, none));
  if (!survey.situation) co_return survey.warnings;
  QuotaPlan plan;
  const CatalogPlan before = [&]() -> Task<state::CatalogChange> {
    plan = {};
    const auto record = MirrorNamed(context.catalog(), mirror);
    if (!record.ok()) co_return record.status();
    if (!RunsAnyTopic(context.catalog(), mirror)) co_return state::CatalogChange();
    plan = PlanFor(context.catalog(), *record, *survey.situation);
    co_return Noting(*record, plan.agreed_before, plan.change.set);
  };
  CO_TRY(UpdateCatalog(context, scope, before, IfEmpty::kSkip));
  if (plan.change.set.empty() && plan.change.removed.empty()) co_return plan.warnings;

  QuotaChange change = plan.change;
  CO_TRY(scope.Call(context.sync_target(), &SyncTarget::AlterQuotas, change));
  const CatalogPlan after = [&]() -> Task<state::CatalogChange> {
    const auto record = MirrorNamed(context.catalog(), mirror);
    if (!record.ok()) co_return record.status();
    co_return Noting(*record, plan.agreed, {});
  };
  CO_TRY(UpdateCatalog(context, scope, after, IfEmpty::kSkip));
  co_return plan.warnings;
}

Task<std::vector<std::string>> PreviewQuotas(Context& context, const Scope& scope,
                                             std::string mirror, const MirrorSource& source,
                                             std::set<std::string> more_topics) {
  CO_ASSIGN(const QuotaSurvey survey, SurveyQuotas(context, scope, mirror, source, more_topics));
  if (!survey.situation) co_return survey.warnings;
  const auto record = MirrorNamed(context.catalog(), mirror);
  if (!record.ok()) co_return record.status();
  co_return PlanFor(context.catalog(), *record, *survey.situation).warnings;
}

}  // namespace kmirror::internal
