// Asks the source, and believes only what its answers prove. An error or silence alone is never
// evidence that it lacks a record.
#ifndef KMIRROR_EPOCH_INTERNAL_SOURCE_READS_H_
#define KMIRROR_EPOCH_INTERNAL_SOURCE_READS_H_

#include <compare>
#include <cstdint>
#include <vector>

#include "kmirror/epoch/internal/boundary.h"
#include "kmirror/epoch/internal/dialogue.h"
#include "kmirror/epoch/internal/local_reads.h"

namespace kmirror::epoch {

// Waits if the source's log start is no longer the one that the machine began with.
Task<> ConfirmStart(Dialogue& logs);

// How the source leader's own epoch compares with `epoch`.
Task<std::strong_ordering> LeaderEpochAgainst(Dialogue& logs, LeaderEpoch epoch);

// For a copy that has been a prefix of the source's log. Waits if the leader is older than its last
// epoch, and so has been deposed.
Task<std::strong_ordering> ConfirmLeader(Dialogue& logs);

// Without a batch only if there is none up to the high watermark.
Task<SourceBatches> SourceBatchesFrom(Dialogue& logs, Offset offset, int64_t max_bytes);

// The boundary check for each of `ours`, which are in order. The answer is shorter if the source's
// log ends before some of them. Waits while it has them but has not yet committed them.
Task<std::vector<Likeness>> CompareWithSource(Dialogue& logs, Batches ours);

// Whether the source, which answered `theirs` for `ours.epoch`, has that epoch up to `ours.end`.
inline bool Continues(EpochEnd ours, EpochEnd theirs) {
  return !ours.epoch.known() || (theirs.epoch == ours.epoch && theirs.end >= ours.end);
}

inline absl::Status SourceInFlux() {
  return MustWait("the source partition is a mirror that is still checking its own copy");
}

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_SOURCE_READS_H_
