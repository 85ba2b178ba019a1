#ifndef KMIRROR_INTERNAL_ALIGNMENT_COMMON_PREFIX_H_
#define KMIRROR_INTERNAL_ALIGNMENT_COMMON_PREFIX_H_

// Finds how much of the local log the source holds too.
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

struct CommonPrefix {
  // The end of a batch that both logs hold, or else the log's start.
  Offset end;
  // The two logs have one history up to here, though ours has no batch left from `end` on.
  Offset proven_end;
  // The epochs agreed further, and the content did not.
  bool mismatch = false;
};

// These need a refreshed log and a connected source.

// Lowers `cut` by the source's epochs, as a follower would.
Task<Offset> AgreeOnEpochs(Partition& partition, Offset cut);

// Lowers `cut` by the boundary check, and searches below a batch that differs.
Task<CommonPrefix> AgreeOnContent(Partition& partition, Offset cut);

// A binary search, by content alone, among the batches below `end`.
Task<CommonPrefix> SearchCommonPrefix(Partition& partition, Offset end);

// The end of the last batch below `offset`, or else the log's start.
Task<Offset> BatchEndBelow(LocalLog& log, Offset offset);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_COMMON_PREFIX_H_
