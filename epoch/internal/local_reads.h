// Reads the destination's log, backwards too, though a log reads only forwards.
#ifndef KMIRROR_EPOCH_INTERNAL_LOCAL_READS_H_
#define KMIRROR_EPOCH_INTERNAL_LOCAL_READS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "kmirror/epoch/internal/dialogue.h"

namespace kmirror::epoch {

using Batches = std::vector<wire::BatchHeader>;

// From the first that reaches `offset`; none only at the log's end.
Task<Batches> BatchesFrom(Dialogue& logs, Offset offset, int64_t max_bytes);

// The newest batches that lie wholly below `end`, oldest first: about `span` offsets' worth, and
// none only if there are none.
Task<Batches> BatchesBelow(Dialogue& logs, Offset end, int64_t span);
Task<std::optional<wire::BatchHeader>> LastBatchBelow(Dialogue& logs, Offset end);

// The end of the last batch below `offset`, or else the log's start.
Task<Offset> BatchEndBelow(Dialogue& logs, Offset offset);

// The epoch in which a log ends, given its last batch. Compaction may have removed later batches,
// or all of them, but not their epochs.
LeaderEpoch LastEpoch(const EpochHistory& epochs, const std::optional<wire::BatchHeader>& last);

// What the batches above a truncation have to do with those below it.
struct Reopened {
  // Where the earliest transaction that is open at the truncation begins, or else its offset.
  Offset first_open;
  // The same, but allowing for first batches that the cleaner has removed.
  Offset may_begin_at;
};

Task<Reopened> FindReopened(Dialogue& logs, Offset cut);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_LOCAL_READS_H_
