#ifndef KMIRROR_INTERNAL_COMMON_PREFIX_H_
#define KMIRROR_INTERNAL_COMMON_PREFIX_H_

// Finds how much of the local log the source holds too.
#include "kmirror/internal/partition.h"

namespace kmirror::internal {

// What to do when the epochs agree and the content does not.
enum class OnMismatch : bool { kKeepNothing, kSearch };

// These need a refreshed log and a connected source.

// Lowers `cut` by the source's epochs, as a follower would.
Task<Offset> AgreeOnEpochs(Partition& partition, Offset cut);

// The next two give the end of a batch that both logs hold unchanged, or else the log's start.

// Lowers `cut` by the boundary check.
Task<Offset> AgreeOnContent(Partition& partition, Offset cut, OnMismatch on_mismatch);

// A binary search, by content alone, among the batches below `end`.
Task<Offset> SearchCommonPrefix(Partition& partition, Offset end);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_COMMON_PREFIX_H_
