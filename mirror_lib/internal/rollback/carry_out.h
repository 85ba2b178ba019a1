// A partition's steps in the stored plan. Each is safe to repeat, on any replica.
#ifndef KMIRROR_INTERNAL_ROLLBACK_CARRY_OUT_H_
#define KMIRROR_INTERNAL_ROLLBACK_CARRY_OUT_H_

#include <vector>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// Gives OK once the topic's stop has a plan, or needs none.
Task<> AwaitPlan(Partition& partition);

// Truncates the log, if this replica still holds what the plan takes back. It needs a refreshed
// log, and a leader epoch that no batch of the source's has: only that makes the followers truncate
// too.
Task<> RollBack(Partition& partition);

// Before and after the stop's last commit of group offsets.
Task<> ImposePlannedOffsets(Partition& partition);
Task<> CheckPlannedOffsets(Partition& partition);

// Moves out of `open` the transactions that the stop is to commit.
std::vector<txn::OpenTransaction> TakeKept(const Partition& partition,
                                           std::vector<txn::OpenTransaction>& open);
// Stores those that were not rolled back, so that the old source does not offer them as stranded.
Task<> NoteCommitted(Partition& partition, const std::vector<txn::OpenTransaction>& kept);

// The lowest offset that a group may have to read next, or else the log's end.
Offset FirstNeeded(const Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_CARRY_OUT_H_
