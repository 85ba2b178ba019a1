#include "kmirror/internal/sync/acl_plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/config/filters.h"
#include "kmirror/internal/sync/acl_reach.h"
#include "kmirror/wire/internal/claim_requests.h"

namespace kmirror::internal {
namespace {

using Owner = AclReach::Owner;

constexpr absl::string_view kEveryone = "User:*";

bool IsOnData(const Acl& acl) {
  return acl.resource == Acl::Resource::kTopic || acl.resource == Acl::Resource::kGroup ||
         acl.resource == Acl::Resource::kTransactionalId;
}

// It closes the source for a cut-over, which the copy is there to take the writes of.
bool IsFence(const Acl& acl) {
  return acl.resource == Acl::Resource::kTopic && acl.permission == Acl::Permission::kDeny &&
         acl.operation == Acl::Operation::kWrite && acl.host == "*" &&
         (acl.principal == kEveryone || acl.principal.starts_with(wire::kSwitchoverPrincipal));
}

Acl OnResourceOf(const Acl& other, Acl acl) {
  acl.pattern = other.pattern;
  acl.resource_name = other.resource_name;
  return acl;
}

class AclPlanner {
 public:
  explicit AclPlanner(const AclSituation& situation)
      : in_(situation),
        reach_(situation),
        open_(!situation.resources || situation.resources->open_without_acls) {}

  AclPlan Plan() && {
    Choose();
    for (const AclSet* acls : {&in_.created, &in_.adopted}) {
      for (const Acl& acl : *acls) Review(acl);
    }
    for (const Acl& acl : in_.revoked) {
      if (!in_.created.contains(acl) && !in_.adopted.contains(acl)) Revoke(acl);
    }
    LiftFences();
    Create();
    plan_.change.deleted.assign(deleted_.begin(), deleted_.end());
    return std::move(plan_);
  }

 private:
  void Choose();
  bool FitsAsItIs(const Acl& acl) const;
  bool IsHarmlessToOperators(const Acl& acl) const;
  void Narrow(const Acl& acl, const AclSet& whole);
  void Review(const Acl& acl);
  void Revoke(const Acl& acl);
  void Delete(const Acl& acl);
  void LiftFences();
  void Create();
  // The others on this cluster do not rely on it.
  bool IsOnlyTheMirrors(const Acl& acl) const {
    return IsOnData(acl) && !reach_.Reaches(acl, Owner::kForeign);
  }
  void Warn(const Acl& acl, absl::string_view what) {
    plan_.warnings.push_back(absl::StrCat("the ACL ", Text(acl), " ", what));
  }

  const AclSituation& in_;
  const AclReach reach_;
  const bool open_;
  AclSet wanted_;
  AclSet deleted_;
  AclPlan plan_;
};

// Fills `wanted_`.
void AclPlanner::Choose() {
  AclSet unfit;
  for (const Acl& acl : in_.source) {
    // This cluster has revoked it, and the mirror the other way has yet to follow.
    const bool echo = in_.copied_from_here.contains(acl) && !in_.local.contains(acl) &&
                      !reach_.Reaches(acl, Owner::kRunning);
    if (!in_.selects(acl) || echo) continue;
    if (!IsFence(acl)) {
      (FitsAsItIs(acl) ? wanted_ : unfit).insert(acl);
    } else if (reach_.Reaches(acl, Owner::kRunning)) {
      Warn(acl, kFenceIsNotCopied);
    }
  }
  const AclSet whole = wanted_;
  for (const Acl& acl : unfit) Narrow(acl, whole);
}

bool AclPlanner::FitsAsItIs(const Acl& acl) const {
  const bool exists = in_.local.contains(acl);
  // This cluster's own, which changes nothing.
  if (exists && !in_.created.contains(acl)) return true;
  if (!IsOnData(acl)) return IsHarmlessToOperators(acl);
  const bool locks_nobody_out = acl.permission == Acl::Permission::kAllow && !open_;
  if (reach_.Reaches(acl, Owner::kStopped)) {
    if (!exists) return false;
    // Its user has moved here, and may have made topics of its own since.
    if (locks_nobody_out) return true;
  }
  if (!reach_.Reaches(acl, Owner::kForeign)) return true;
  // Its own producers have come here since.
  if (exists && acl.resource == Acl::Resource::kTransactionalId) return true;
  // Without a right on a topic, one on a group or an id gives no records.
  return acl.resource != Acl::Resource::kTopic && locks_nobody_out;
}

bool AclPlanner::IsHarmlessToOperators(const Acl& acl) const {
  const auto closes_it = [&](const Acl& own) {
    return Covers(own, acl) && !in_.created.contains(own);
  };
  // Without that DENY it would grant more than it does on the source.
  const auto limits_it = [&](const Acl& other) {
    return other.permission == Acl::Permission::kDeny &&
           (Covers(other, acl) || Covers(acl, other)) &&
           (other.principal == acl.principal || other.principal == kEveryone ||
            acl.principal == kEveryone);
  };
  return acl.permission == Acl::Permission::kAllow && std::ranges::none_of(in_.source, limits_it) &&
         (!open_ || std::ranges::any_of(in_.local, closes_it));
}

// A resource that another ACL closes needs this one's right too.
void AclPlanner::Narrow(const Acl& acl, const AclSet& whole) {
  if (!IsOnData(acl)) return Warn(acl, "is not copied: it could lock out this cluster's own users");
  if (IsLiteral(acl)) {
    if (acl.resource != Acl::Resource::kTopic && reach_.Reaches(acl, Owner::kForeign)) {
      Warn(acl, "is not copied: users of other topics here have that name too");
    }
    return;
  }
  for (Acl& one : reach_.Narrowed(acl, Owner::kRunning)) wanted_.insert(std::move(one));
  for (const Acl& other : whole) {
    if (Covers(acl, other) && IsOnlyTheMirrors(other) && !reach_.Reaches(other, Owner::kStopped)) {
      wanted_.insert(OnResourceOf(other, acl));
    }
  }
  if (reach_.Reaches(acl, Owner::kForeign)) {
    Warn(acl, "is copied only for what is mirrored: it would reach this cluster's other users");
  }
}

// For an ACL on the mirror's record.
void AclPlanner::Review(const Acl& acl) {
  if (wanted_.contains(acl)) return;
  const bool created = in_.created.contains(acl);
  const bool stopped = reach_.Reaches(acl, Owner::kStopped);
  if (stopped && (IsLiteral(acl) || !in_.local.contains(acl))) {
    // This cluster serves it. If the ACL is gone, the record shows that to a failback.
    (created ? plan_.created : plan_.adopted).insert(acl);
  } else if (created || (!in_.source.contains(acl) && in_.selects(acl) && IsOnlyTheMirrors(acl))) {
    Delete(acl);
  }
}

// For one that the source had from this cluster, and has dropped.
void AclPlanner::Revoke(const Acl& acl) {
  if (in_.source.contains(acl) || wanted_.contains(acl) || !in_.selects(acl)) return;
  if (!in_.local.contains(acl)) {
    for (const Acl& own : in_.local) {
      if (Covers(own, acl) && OnResourceOf(own, acl) == own && !in_.source.contains(own)) {
        Warn(acl, absl::StrCat("was revoked on the source, but holds here by ", Text(own)));
      }
    }
  } else if (IsOnlyTheMirrors(acl)) {
    if (!IsLiteral(acl) || !reach_.Reaches(acl, Owner::kStopped)) Delete(acl);
  } else if (!IsLiteral(acl) || acl.resource != Acl::Resource::kTopic) {
    Warn(acl, "was revoked on the source, and stays: this cluster's other users may rely on it");
  }
}

// What this cluster serves keeps the right.
void AclPlanner::Delete(const Acl& acl) {
  if (!in_.local.contains(acl)) return;
  deleted_.insert(acl);
  if (!reach_.Reaches(acl, Owner::kStopped)) return;
  for (Acl& one : reach_.Narrowed(acl, Owner::kStopped)) wanted_.insert(std::move(one));
  if (acl.permission != Acl::Permission::kAllow || open_) return;
  // These are this cluster's own from now on.
  for (Acl& one : reach_.Narrowed(acl, Owner::kForeign)) {
    if (!in_.local.contains(one) && !reach_.Reaches(one, Owner::kStopped)) {
      plan_.change.created.push_back(std::move(one));
    }
  }
}

// The topic is read-only now, and is meant to take writes when it is stopped.
void AclPlanner::LiftFences() {
  for (const Acl& acl : in_.local) {
    if (!IsFence(acl) || deleted_.contains(acl) || !reach_.Reaches(acl, Owner::kRunning)) continue;
    if (in_.source_took_over && in_.selects(acl) && IsOnlyTheMirrors(acl)) {
      Delete(acl);
    } else {
      Warn(acl, "is this cluster's own, and keeps producers out after a stop");
    }
  }
}

void AclPlanner::Create() {
  // After a failback the source has narrowed copies of these, which must not outlive them here.
  std::vector<Acl> own_patterns;
  for (const Acl& own : in_.local) {
    const bool stays = !deleted_.contains(own) && !in_.source.contains(own);
    if (stays && !IsLiteral(own)) own_patterns.push_back(own);
  }
  for (const Acl& acl : wanted_) {
    const auto grants_it = [&](const Acl& own) {
      return Covers(own, acl) && OnResourceOf(own, acl) == own;
    };
    if (!in_.local.contains(acl)) {
      if (std::ranges::any_of(own_patterns, grants_it)) continue;
      plan_.change.created.push_back(acl);
      plan_.created.insert(acl);
    } else if (in_.created.contains(acl)) {
      plan_.created.insert(acl);
    } else if (IsOnlyTheMirrors(acl)) {
      plan_.adopted.insert(acl);
    }
    deleted_.erase(acl);
  }
}

}  // namespace

AclPlan PlanAcls(const AclSituation& situation) { return AclPlanner(situation).Plan(); }

}  // namespace kmirror::internal
