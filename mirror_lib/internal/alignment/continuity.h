#ifndef KMIRROR_INTERNAL_ALIGNMENT_CONTINUITY_H_
#define KMIRROR_INTERNAL_ALIGNMENT_CONTINUITY_H_

// What MIRRORING does before each run of fetches: it makes sure that the source still continues
// our log.
#include <optional>
#include <string>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// What a run of fetches may rely on.
struct Clearance {
  // The epoch to send as that of our last batch; unknown if the source could not follow it.
  LeaderEpoch last_fetched_epoch;
  // The first batch may have this epoch without another check.
  LeaderEpoch next_epoch;
};

// `next_epoch` is the one at which the last run ended, if that is why it did. Unset if the
// partition has moved to another state instead.
Task<std::optional<Clearance>> Verify(Partition& partition, LeaderEpoch next_epoch);

// Says so if the source's copy of our batch at `offset` is known to differ.
Task<std::optional<std::string>> FindChangedBatch(Partition& partition, Offset offset);

// The terminal error for such a change, where the epochs agree.
absl::Status Recreated(const std::string& change);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_CONTINUITY_H_
