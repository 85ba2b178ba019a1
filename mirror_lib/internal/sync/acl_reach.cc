#include "kmirror/internal/sync/acl_reach.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace kmirror::internal {
namespace {

bool IsWildcard(const Acl& acl) {
  return acl.pattern == Acl::Pattern::kLiteral && acl.resource_name == "*";
}

bool AppliesTo(const Acl& acl, const std::string& name) {
  if (acl.pattern == Acl::Pattern::kPrefixed) return absl::StartsWith(name, acl.resource_name);
  return IsWildcard(acl) || acl.resource_name == name;
}

}  // namespace

bool IsLiteral(const Acl& acl) { return acl.pattern == Acl::Pattern::kLiteral && !IsWildcard(acl); }

bool Covers(const Acl& wide, const Acl& narrow) {
  if (wide.resource != narrow.resource) return false;
  if (IsWildcard(wide) || IsWildcard(narrow)) return IsWildcard(wide);
  return AppliesTo(wide, narrow.resource_name) && (!IsLiteral(wide) || IsLiteral(narrow));
}

AclReach::AclReach(const AclSituation& situation) : listed_(situation.resources.has_value()) {
  names_[{Acl::Resource::kTopic, Owner::kRunning}] = situation.running;
  names_[{Acl::Resource::kTopic, Owner::kStopped}] = situation.stopped;
  if (!listed_) return;

  Names& foreign = names_[{Acl::Resource::kTopic, Owner::kForeign}];
  for (const std::string& topic : situation.resources->topics) {
    if (!situation.running.contains(topic) && !situation.stopped.contains(topic)) {
      foreign.insert(topic);
    }
  }
  shared_ = !foreign.empty();
  AddGroups(situation);
  const std::vector<std::string>& ids = situation.resources->transactional_ids;
  if (shared_)
    names_[{Acl::Resource::kTransactionalId, Owner::kForeign}] = {ids.begin(), ids.end()};
  if (situation.stopped.empty()) return;
  names_[{Acl::Resource::kTransactionalId, Owner::kStopped}] = {ids.begin(), ids.end()};
}

void AclReach::AddGroups(const AclSituation& situation) {
  const Names& foreign = names_[{Acl::Resource::kTopic, Owner::kForeign}];
  for (const auto& [group, topics] : situation.resources->groups) {
    const auto reads = [&topics](const Names& names) {
      return std::ranges::any_of(topics, [&](const auto& topic) { return names.contains(topic); });
    };
    if (reads(foreign) || (topics.empty() && shared_)) {
      names_[{Acl::Resource::kGroup, Owner::kForeign}].insert(group);
    } else if (reads(situation.running)) {
      names_[{Acl::Resource::kGroup, Owner::kRunning}].insert(group);
    } else if (reads(situation.stopped)) {
      names_[{Acl::Resource::kGroup, Owner::kStopped}].insert(group);
    }
  }
}

std::pair<AclReach::Names::const_iterator, AclReach::Names::const_iterator> AclReach::From(
    const Acl& acl, Owner owner) const {
  const auto found = names_.find({acl.resource, owner});
  const Names& names = found == names_.end() ? none_ : found->second;
  return {IsWildcard(acl) ? names.begin() : names.lower_bound(acl.resource_name), names.end()};
}

bool AclReach::Reaches(const Acl& acl, Owner owner) const {
  if (owner == Owner::kForeign) {
    // The source names it, so it is the same application's.
    if (acl.resource == Acl::Resource::kTransactionalId && IsLiteral(acl)) return false;
    if (shared_ && IsWildcard(acl)) return true;
    if (!listed_) {
      return !IsLiteral(acl) || (acl.resource == Acl::Resource::kTopic &&
                                 !Reaches(acl, Owner::kRunning) && !Reaches(acl, Owner::kStopped));
    }
  }
  const auto [first, end] = From(acl, owner);
  return first != end && AppliesTo(acl, *first);
}

std::vector<Acl> AclReach::Narrowed(const Acl& acl, Owner owner) const {
  std::vector<Acl> narrowed;
  for (auto [name, end] = From(acl, owner); name != end && AppliesTo(acl, *name); ++name) {
    Acl& one = narrowed.emplace_back(acl);
    one.pattern = Acl::Pattern::kLiteral;
    one.resource_name = *name;
  }
  return narrowed;
}

}  // namespace kmirror::internal
