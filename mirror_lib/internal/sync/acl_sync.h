// Makes the local ACLs follow the source's. It is safe to repeat, and to run on two engines at
// once.
#ifndef KMIRROR_INTERNAL_SYNC_ACL_SYNC_H_
#define KMIRROR_INTERNAL_SYNC_ACL_SYNC_H_

#include <set>
#include <string>
#include <vector>

#include "kmirror/async/scope.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/mirror_source.h"
#include "kmirror/internal/sync/acl_plan.h"

namespace kmirror::internal {

// Gives the plan that it carried out; an empty one once the mirror has stopped.
Task<AclPlan> SyncAcls(Context& context, const Scope& scope, std::string mirror,
                       const MirrorSource& source, Handover handover);

// The plan as it would be with `more_topics` running. It changes nothing.
Task<AclPlan> PreviewAcls(Context& context, const Scope& scope, std::string mirror,
                          const MirrorSource& source, Handover handover,
                          std::set<std::string> more_topics);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_ACL_SYNC_H_
