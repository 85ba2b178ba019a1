// Which of the source's ACLs a mirror copies, and which local ones it deletes. No I/O.
//
// Rights follow the cluster that serves. So a mirror changes only those on what it mirrors now: not
// on a topic that it has stopped, and never so that it locks out this cluster's brokers, its
// operator, or the users of other topics.
#ifndef KMIRROR_INTERNAL_SYNC_ACL_PLAN_H_
#define KMIRROR_INTERNAL_SYNC_ACL_PLAN_H_

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kmirror/sync_target.h"

namespace kmirror::internal {

using AclSet = std::set<Acl>;

struct AclSituation {
  // acls.include and acls.exclude.
  std::function<bool(const Acl&)> selects;
  AclSet source;
  AclSet local;
  // See state::MirrorRecord.
  AclSet created;
  AclSet adopted;
  // See Handover.
  AclSet revoked;
  AclSet copied_from_here;
  bool source_took_over = false;
  // The mirror's topics.
  std::set<std::string> running;
  std::set<std::string> stopped;
  // Unset if the host does not list them.
  std::optional<LocalResources> resources;
};

struct AclPlan {
  AclChange change;
  // The mirror's record once the change is made.
  AclSet created;
  AclSet adopted;
  // Where the rights here will differ from the source's.
  std::vector<std::string> warnings;
};

// How the warning about a source's fence ends.
inline constexpr char kFenceIsNotCopied[] = "closes the source for writes, and is not copied";

AclPlan PlanAcls(const AclSituation& situation);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_ACL_PLAN_H_
