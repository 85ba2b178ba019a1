#include "kmirror/internal/sync/quota_plan.h"

#include <limits>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using PartKind = QuotaEntity::Part::Kind;

// The one of the same entity and key; null if there is none.
const Quota* CounterpartIn(const QuotaSet& quotas, Quota quota) {
  quota.value = std::numeric_limits<double>::lowest();
  const auto found = quotas.lower_bound(quota);
  const bool same =
      found != quotas.end() && found->entity == quota.entity && found->key == quota.key;
  return same ? &*found : nullptr;
}

// Anybody may use a client id or an address.
bool ReachesOthers(const QuotaSituation& in, const Quota& quota) {
  return in.shared && quota.entity.user.kind != PartKind::kNamed;
}

// Such as: the quota producer_byte_rate=1024 of user 'alice' and the default client id
std::string QuotaText(const Quota& quota) {
  std::vector<std::string> parts;
  const auto add = [&parts](const char* type, const QuotaEntity::Part& part) {
    if (part.kind == PartKind::kDefault) parts.push_back(absl::StrCat("the default ", type));
    if (part.kind == PartKind::kNamed) parts.push_back(absl::StrCat(type, " ", Quote(part.name)));
  };
  add("user", quota.entity.user);
  add("client id", quota.entity.client_id);
  add("IP address", quota.entity.ip);
  return absl::StrFormat("the quota %s=%.15g of %s", absl::CHexEscape(quota.key), quota.value,
                         absl::StrJoin(parts, " and "));
}

void FollowQuota(const QuotaSituation& in, const Quota& quota, QuotaPlan& plan) {
  const Quota* local = CounterpartIn(in.local, quota);
  if (local != nullptr && *local == quota) {
    plan.agreed.insert(quota);
  } else if (ReachesOthers(in, quota)) {
    plan.warnings.push_back(absl::StrCat(
        QuotaText(quota), " is not copied: it would reach this cluster's other users"));
  } else if (local != nullptr && !in.agreed.contains(*local)) {
    plan.warnings.push_back(absl::StrFormat("%s is not copied: this cluster has its own, of %.15g",
                                            QuotaText(quota), local->value));
  } else if (local != nullptr && in.of_other_sources.contains(*local)) {
    plan.agreed.insert(*local);
    plan.warnings.push_back(absl::StrFormat("%s is not copied: another source has it, of %.15g",
                                            QuotaText(quota), local->value));
  } else {
    if (local != nullptr) plan.agreed_before.insert(*local);
    plan.change.set.push_back(quota);
  }
}

}  // namespace

QuotaPlan PlanQuotas(const QuotaSituation& in) {
  QuotaPlan plan;
  for (const Quota& quota : in.source) {
    if (in.selects(quota.entity) && !in.copied_from_here.contains(quota)) {
      FollowQuota(in, quota, plan);
    }
  }
  for (const Quota& quota : in.local) {
    const bool dropped = in.agreed.contains(quota) && CounterpartIn(in.source, quota) == nullptr;
    if (!dropped || !in.selects(quota.entity)) continue;
    if (ReachesOthers(in, quota) || in.of_other_sources.contains(quota)) {
      plan.agreed.insert(quota);
      plan.warnings.push_back(absl::StrCat(
          QuotaText(quota), " was removed on the source, and stays: it also limits other users"));
    } else {
      plan.agreed_before.insert(quota);
      plan.change.removed.push_back(quota);
    }
  }
  plan.agreed_before.insert(plan.agreed.begin(), plan.agreed.end());
  plan.agreed.insert(plan.change.set.begin(), plan.change.set.end());
  return plan;
}

}  // namespace kmirror::internal
