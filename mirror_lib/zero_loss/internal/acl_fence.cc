#include "kmirror/zero_loss/internal/acl_fence.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/zero_loss/internal/operator.h"

namespace kmirror::zero_loss::internal {
namespace {

// The sync of ACLs knows this one, and does not copy it.
Acl DenialOf(const std::string& topic) {
  return {
      Acl::Resource::kTopic, topic, Acl::Pattern::kLiteral, "User:*", "*", Acl::Operation::kWrite,
      Acl::Permission::kDeny};
}

bool IsOn(const Acl& acl, const std::string& topic) {
  if (acl.pattern == Acl::Pattern::kPrefixed) return absl::StartsWith(topic, acl.resource_name);
  return acl.resource_name == topic || acl.resource_name == "*";
}

absl::StatusOr<std::vector<std::set<Acl>>> ListAcls(SourceAcls& acls,
                                                    const std::string& cluster_id) {
  const absl::StatusOr<SourceAcls::Listing> listing = acls.List();
  if (!listing.ok()) return Reworded(listing.status(), "the source's ACLs: ");
  if (listing->cluster_id != cluster_id) {
    return absl::FailedPreconditionError(
        absl::StrCat("the source's address leads to cluster '", listing->cluster_id,
                     "', and the mirror copies from '", cluster_id, "'"));
  }
  std::vector<std::set<Acl>> by_broker;
  for (const std::vector<Acl>& known : listing->by_broker)
    by_broker.emplace_back(known.begin(), known.end());
  return by_broker;
}

}  // namespace

absl::Status PlanAclFence(SourceAcls& acls, const std::string& cluster_id,
                          std::vector<wire::ClaimedTopic>& topics) {
  const auto by_broker = ListAcls(acls, cluster_id);
  if (!by_broker.ok()) return by_broker.status();
  const std::set<Acl>& known = by_broker->front();
  for (wire::ClaimedTopic& topic : topics) {
    const std::string& name = topic.topic_name;
    if (std::ranges::none_of(known, [&](const Acl& acl) { return IsOn(acl, name); })) {
      return absl::FailedPreconditionError(absl::StrCat(
          "topic '", name,
          "' has no ACL on the source, so the first could lock its readers out, and the "
          "mirror too; allow them to read it first"));
    }
    topic.switchover.fence = known.contains(DenialOf(name)) ? Switchover::Fence::kForeignAcl
                                                            : Switchover::Fence::kOwnAcl;
  }
  return absl::OkStatus();
}

absl::Status RaiseAclFence(SourceAcls& acls, const std::string& cluster_id,
                           const std::vector<wire::ClaimedTopic>& topics) {
  const auto by_broker = ListAcls(acls, cluster_id);
  if (!by_broker.ok()) return by_broker.status();
  std::vector<Acl> missing;
  for (const wire::ClaimedTopic& topic : topics) {
    const Acl denial = DenialOf(topic.topic_name);
    const auto shows_it = [&](const std::set<Acl>& known) { return known.contains(denial); };
    if (!std::ranges::all_of(*by_broker, shows_it)) missing.push_back(denial);
  }
  if (missing.empty()) return absl::OkStatus();
  if (absl::Status created = acls.Create(missing); !created.ok())
    return Reworded(created, "the source's ACLs: ");
  return absl::UnavailableError("not every broker shows the ACLs yet");
}

absl::Status LiftAclFence(SourceAcls& acls, const std::string& cluster_id,
                          const std::vector<wire::ClaimedTopic>& topics) {
  std::vector<Acl> own;
  for (const wire::ClaimedTopic& topic : topics) {
    if (topic.switchover.fence == Switchover::Fence::kOwnAcl)
      own.push_back(DenialOf(topic.topic_name));
  }
  if (own.empty()) return absl::OkStatus();
  const absl::Status same = ListAcls(acls, cluster_id).status();
  return same.ok() ? Reworded(acls.Delete(own), "the source's ACLs: ") : same;
}

}  // namespace kmirror::zero_loss::internal
