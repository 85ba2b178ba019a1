// Finds mirrors that would feed a partition's records back to it.
#ifndef KMIRROR_INTERNAL_ALIGNMENT_LOOP_CHECK_H_
#define KMIRROR_INTERNAL_ALIGNMENT_LOOP_CHECK_H_

#include <string>
#include <vector>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// The clusters upstream of this partition, nearest first, given those upstream of its source.
std::vector<std::string> Upstream(const Partition& partition, const MirrorLookup& source);
void SetUpstream(const Partition& partition, std::vector<std::string> upstream,
                 state::PartitionRecord& record);

// The source has stopped mirroring, but this copy may still end among the transactions that it had
// copied. It keeps its upstream until it has caught up, so that a rollback does not judge those.
bool MayHoldUpstreamTransactions(const Partition& partition, const MirrorLookup& source);

// Fails if this cluster is one of them. That is not terminal: the loop is gone once another of its
// mirrors stops.
absl::Status RefuseLoop(const Partition& partition, const std::vector<std::string>& upstream);

// For a running mirror: asks afresh what is upstream, stores that, and fails if this cluster is.
Task<> CheckForLoop(Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_LOOP_CHECK_H_
