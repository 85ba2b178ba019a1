#include "kmirror/zero_loss/internal/acl_fence.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/zero_loss/internal/operator.h"

namespace kmirror::zero_loss::internal {
namespace {

using Fence = Switchover::Fence;

// The sync of ACLs knows these, and does not copy them.
Acl DenialOf(const std::string& topic, const std::string& principal = "User:*") {
  return {
      Acl::Resource::kTopic, topic, Acl::Pattern::kLiteral, principal, "*", Acl::Operation::kWrite,
      Acl::Permission::kDeny};
}

bool IsOn(const Acl& acl, const std::string& topic) {
  if (acl.pattern == Acl::Pattern::kPrefixed) return absl::StartsWith(topic, acl.resource_name);
  return acl.resource_name == topic || acl.resource_name == "*";
}

}  // namespace

std::string AclFence::ClaimantFor(Fence fence) const {
  return fence == Fence::kOwnAcl ? claimant_ : claimant_ + ".found-closed";
}

absl::StatusOr<AclFence::ByBroker> AclFence::List() const {
  const absl::StatusOr<SourceAcls::Listing> listing = acls_.List();
  if (!listing.ok()) return Reworded(listing.status(), "the source's ACLs: ");
  if (listing->cluster_id != source_id_) {
    return absl::FailedPreconditionError(
        absl::StrCat("the source's address leads to cluster '", listing->cluster_id,
                     "', and the mirror copies from '", source_id_, "'"));
  }
  ByBroker by_broker;
  for (const std::vector<Acl>& known : listing->by_broker)
    by_broker.emplace_back(known.begin(), known.end());
  return by_broker;
}

absl::Status AclFence::CheckUnclaimed(const ByBroker& by_broker, const std::string& topic) const {
  for (const std::set<Acl>& known : by_broker) {
    for (auto acl = known.lower_bound(DenialOf(topic, wire::kSwitchoverPrincipal));
         acl != known.end() && acl->resource_name == topic &&
         acl->principal.starts_with(wire::kSwitchoverPrincipal);
         ++acl) {
      if (acl->principal == claimant_ || acl->principal == ClaimantFor(Fence::kForeignAcl))
        continue;
      return absl::FailedPreconditionError(absl::StrCat(
          "a switchover to another cluster has closed topic '", topic,
          "'; abort it there, or if that is lost, delete the source's ACL for ", acl->principal));
    }
  }
  return absl::OkStatus();
}

absl::Status AclFence::Plan(std::vector<wire::ClaimedTopic>& topics) const {
  const absl::StatusOr<ByBroker> by_broker = List();
  if (!by_broker.ok()) return by_broker.status();
  const std::set<Acl>& known = by_broker->front();
  for (wire::ClaimedTopic& topic : topics) {
    const std::string name = OnSource(topic);
    if (std::ranges::none_of(known, [&](const Acl& acl) { return IsOn(acl, name); })) {
      return absl::FailedPreconditionError(absl::StrCat(
          "topic '", name,
          "' has no ACL on the source, so the first could lock its readers out, and the "
          "mirror too; allow them to read it first"));
    }
    if (absl::Status free = CheckUnclaimed(*by_broker, name); !free.ok()) return free;
    const bool foreign =
        known.contains(DenialOf(name)) && !known.contains(DenialOf(name, claimant_));
    topic.switchover.fence = foreign ? Fence::kForeignAcl : Fence::kOwnAcl;
  }
  return absl::OkStatus();
}

// Of two that race, at least one sees the other's ACL by the time that it sees its own.
absl::Status AclFence::Raise(const std::vector<wire::ClaimedTopic>& topics) const {
  const absl::StatusOr<ByBroker> by_broker = List();
  if (!by_broker.ok()) return by_broker.status();
  std::vector<Acl> missing;
  for (const wire::ClaimedTopic& topic : topics) {
    const std::string name = OnSource(topic);
    if (absl::Status free = CheckUnclaimed(*by_broker, name); !free.ok()) return free;
    for (const Acl& denial :
         {DenialOf(name, ClaimantFor(topic.switchover.fence)), DenialOf(name)}) {
      const auto shows_it = [&](const std::set<Acl>& known) { return known.contains(denial); };
      if (!std::ranges::all_of(*by_broker, shows_it)) missing.push_back(denial);
    }
  }
  if (missing.empty()) return absl::OkStatus();
  if (absl::Status created = acls_.Create(missing); !created.ok())
    return Reworded(created, "the source's ACLs: ");
  return absl::UnavailableError("not every broker shows the ACLs yet");
}

absl::Status AclFence::Lift(const std::vector<wire::ClaimedTopic>& topics) const {
  const absl::StatusOr<ByBroker> by_broker = List();
  if (!by_broker.ok()) return by_broker.status();
  std::vector<Acl> own;
  for (const wire::ClaimedTopic& topic : topics) {
    const std::string name = OnSource(topic);
    if (topic.switchover.fence == Fence::kOwnAcl && CheckUnclaimed(*by_broker, name).ok()) {
      own.push_back(DenialOf(name));
    }
    own.push_back(DenialOf(name, ClaimantFor(topic.switchover.fence)));
  }
  return Reworded(acls_.Delete(own), "the source's ACLs: ");
}

absl::StatusOr<std::vector<wire::ClaimedTopic>> AclFence::Claimed(
    const std::vector<wire::ClaimedTopic>& topics) const {
  const absl::StatusOr<ByBroker> by_broker = List();
  if (!by_broker.ok()) return by_broker.status();
  std::vector<wire::ClaimedTopic> claimed;
  for (const wire::ClaimedTopic& topic : topics) {
    for (const Fence fence : {Fence::kOwnAcl, Fence::kForeignAcl}) {
      const Acl claim = DenialOf(OnSource(topic), ClaimantFor(fence));
      const auto shows_it = [&](const std::set<Acl>& known) { return known.contains(claim); };
      if (std::ranges::any_of(*by_broker, shows_it))
        claimed.push_back({.topic_name = topic.topic_name, .switchover = {.fence = fence}});
    }
  }
  return claimed;
}

absl::StatusOr<bool> AclFence::Closes(const std::vector<wire::ClaimedTopic>& topics) const {
  const absl::StatusOr<ByBroker> by_broker = List();
  if (!by_broker.ok()) return by_broker.status();
  return std::ranges::all_of(topics, [&](const wire::ClaimedTopic& topic) {
    return by_broker->front().contains(DenialOf(OnSource(topic)));
  });
}

}  // namespace kmirror::zero_loss::internal
