// Whose topics, groups and transactional ids on this cluster an ACL applies to.
#ifndef KMIRROR_INTERNAL_SYNC_ACL_REACH_H_
#define KMIRROR_INTERNAL_SYNC_ACL_REACH_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/internal/sync/acl_plan.h"

namespace kmirror::internal {

// It names one resource, and is neither a prefix nor the wildcard.
bool IsLiteral(const Acl& acl);

// Whether `wide` applies to every resource that `narrow` does.
bool Covers(const Acl& wide, const Acl& narrow);

class AclReach {
 public:
  // A group belongs to the topics in which it has offsets. Nothing shows what a transactional id
  // writes to, so one that is in use here belongs to all the topics that take writes.
  enum class Owner : uint8_t { kRunning, kStopped, kForeign };

  explicit AclReach(const AclSituation& situation);

  // Where there are foreign topics, the wildcard reaches what their users may yet create. If the
  // host does not list its resources, so does a prefix.
  bool Reaches(const Acl& acl, Owner owner) const;
  // The same right on each resource of that owner to which it applies.
  std::vector<Acl> Narrowed(const Acl& acl, Owner owner) const;

 private:
  using Names = std::set<std::string>;

  void AddGroups(const AclSituation& situation);
  // The first name that `acl` may apply to, and the end of all.
  std::pair<Names::const_iterator, Names::const_iterator> From(const Acl& acl, Owner owner) const;

  std::map<std::pair<Acl::Resource, Owner>, Names> names_;
  const Names none_;
  const bool listed_;
  bool shared_ = true;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_ACL_REACH_H_
