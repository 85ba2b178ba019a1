// Which of the source's client quotas a mirror copies, and which local ones it removes. No I/O.
//
// A local quota follows the source for as long as it has the value on which the two clusters last
// agreed. Any other is this cluster's own, and stays. So does one that names no user, once it would
// reach the users of other topics, and one that the mirror of another source relies on.
#ifndef KMIRROR_INTERNAL_SYNC_QUOTA_PLAN_H_
#define KMIRROR_INTERNAL_SYNC_QUOTA_PLAN_H_

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "kmirror/sync_target.h"

namespace kmirror::internal {

using QuotaSet = std::set<Quota>;

struct QuotaSituation {
  // quotas.include and quotas.exclude.
  std::function<bool(const QuotaEntity&)> selects;
  QuotaSet source;
  QuotaSet local;
  // See state::MirrorRecord. In a failback it has those of the source's mirror too.
  QuotaSet agreed;
  // The source has these only as copies of this cluster's, by a mirror that still runs.
  QuotaSet copied_from_here;
  // Those on which this cluster has agreed with any other source.
  QuotaSet of_other_sources;
  // This cluster has, or may have, topics outside the mirror.
  bool shared = true;
};

struct QuotaPlan {
  QuotaChange change;
  // The mirror's record once the change is made.
  QuotaSet agreed;
  // The same until then.
  QuotaSet agreed_before;
  // Where the quotas here will differ from the source's.
  std::vector<std::string> warnings;
};

QuotaPlan PlanQuotas(const QuotaSituation& in);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_QUOTA_PLAN_H_
