#ifndef KMIRROR_INTERNAL_ALIGNMENT_CLEARANCE_H_
#define KMIRROR_INTERNAL_ALIGNMENT_CLEARANCE_H_

// What MIRRORING does before each run of fetches: it has epoch/continuity.h check that the source
// still continues our log, and acts on the result.
#include <memory>
#include <optional>
#include <vector>

#include "kmirror/internal/alignment/resumption.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// What a run of fetches may rely on.
struct Clearance {
  // The epoch to send as that of our last batch; unknown if the source could not follow it.
  LeaderEpoch last_fetched_epoch;
  // The first batch may have this epoch without another check.
  LeaderEpoch next_epoch;
  // If set, it is the first reply.
  std::shared_ptr<const Resumption> resumption;
  // At the log's end. Only those of a compacted topic are listed.
  std::vector<txn::OpenTransaction> open_transactions;
  // The source's broker to fetch from, if that is not the leader.
  BrokerId follower;
};

// `nearer`, or unknown if the partition is to be fetched from its leader.
BrokerId FollowerToRead(const Partition& partition, BrokerId nearer);

// `next_epoch` is the one at which the last run ended, if that is why it did. Unset if the
// partition has moved to another state instead.
Task<std::optional<Clearance>> ClearForFetching(Partition& partition,
                                                std::optional<LeaderEpoch> next_epoch);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_CLEARANCE_H_
