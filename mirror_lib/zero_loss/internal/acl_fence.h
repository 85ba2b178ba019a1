// Closes a source that has no write gate, with an ACL for each topic that denies Write to everyone.
#ifndef KMIRROR_ZERO_LOSS_INTERNAL_ACL_FENCE_H_
#define KMIRROR_ZERO_LOSS_INTERNAL_ACL_FENCE_H_

#include <set>
#include <string>
#include <vector>

#include "kmirror/wire/internal/claim_requests.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror::zero_loss::internal {

// Each call fails if another cluster than the mirror's source answers. All but Lift() also fail if
// a switchover to another cluster has claimed a topic.
class AclFence {
 public:
  AclFence(SourceAcls& acls, const wire::ClaimsResponse& claims)
      : acls_(acls),
        source_id_(claims.source_cluster_id),
        claimant_(wire::kSwitchoverPrincipal + claims.cluster_id),
        naming_(claims.naming) {}

  // Sets each topic's fence to kOwnAcl or kForeignAcl. Unsupported without an authorizer.
  absl::Status Plan(std::vector<wire::ClaimedTopic>& topics) const;
  // A transient error until every broker shows them.
  absl::Status Raise(const std::vector<wire::ClaimedTopic>& topics) const;
  // Deletes those that the switchover has created, and that no other needs.
  absl::Status Lift(const std::vector<wire::ClaimedTopic>& topics) const;
  // Those of the topics that a switchover to this destination has claimed, with their fences. It
  // goes by the source alone: a tool may have created the ACLs after its switchover was forgotten.
  absl::StatusOr<std::vector<wire::ClaimedTopic>> Claimed(
      const std::vector<wire::ClaimedTopic>& topics) const;
  absl::StatusOr<bool> Closes(const std::vector<wire::ClaimedTopic>& topics) const;

 private:
  using ByBroker = std::vector<std::set<Acl>>;

  // The second ACL, which also says whether the first is the switchover's own.
  std::string ClaimantFor(Switchover::Fence fence) const;
  std::string OnSource(const wire::ClaimedTopic& topic) const {
    return naming_.TopicOnSource(topic.topic_name);
  }
  absl::StatusOr<ByBroker> List() const;
  absl::Status CheckUnclaimed(const ByBroker& by_broker, const std::string& topic) const;

  SourceAcls& acls_;
  std::string source_id_;
  std::string claimant_;
  wire::Naming naming_;
};

}  // namespace kmirror::zero_loss::internal

#endif  // KMIRROR_ZERO_LOSS_INTERNAL_ACL_FENCE_H_
