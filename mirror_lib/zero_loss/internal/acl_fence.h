// Closes a source that has no write gate, with an ACL for each topic that denies Write to everyone.
#ifndef KMIRROR_ZERO_LOSS_INTERNAL_ACL_FENCE_H_
#define KMIRROR_ZERO_LOSS_INTERNAL_ACL_FENCE_H_

#include <string>
#include <vector>

#include "kmirror/wire/internal/claim_requests.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror::zero_loss::internal {

// Each fails if another cluster than `cluster_id` answers.

// Sets each topic's fence to kOwnAcl or kForeignAcl. Unsupported without an authorizer.
absl::Status PlanAclFence(SourceAcls& acls, const std::string& cluster_id,
                          std::vector<wire::ClaimedTopic>& topics);

// A transient error until every broker shows them.
absl::Status RaiseAclFence(SourceAcls& acls, const std::string& cluster_id,
                           const std::vector<wire::ClaimedTopic>& topics);

// Deletes those that the switchover has created.
absl::Status LiftAclFence(SourceAcls& acls, const std::string& cluster_id,
                          const std::vector<wire::ClaimedTopic>& topics);

}  // namespace kmirror::zero_loss::internal

#endif  // KMIRROR_ZERO_LOSS_INTERNAL_ACL_FENCE_H_
