#ifndef KMIRROR_INTERNAL_PARTITION_LOCAL_GROUPS_H_
#define KMIRROR_INTERNAL_PARTITION_LOCAL_GROUPS_H_

// One partition's calls on the offsets that the host stores.
#include <vector>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// Takes the answer to HostCalls::ListGroups(). Gives the commit that keeps the mirror's offsets
// from expiring, which needs no source.
absl::StatusOr<GroupCommit> TakeListing(Partition& partition, HostCalls::GroupResult listing);

// Stores what is due.
Task<> CommitGroupOffsets(Partition& partition, Commit extent);

// Looks afresh at what the host holds, and then stores everything.
Task<> SettleGroupOffsets(Partition& partition);

// Gives the groups that it lowered.
Task<std::vector<Group>> ClampGroupOffsets(Partition& partition, Offset limit);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_LOCAL_GROUPS_H_
