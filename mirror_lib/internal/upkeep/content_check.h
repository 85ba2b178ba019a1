#ifndef KMIRROR_INTERNAL_UPKEEP_CONTENT_CHECK_H_
#define KMIRROR_INTERNAL_UPKEEP_CONTENT_CHECK_H_

// Reads the source's whole log, to see if compaction has left the copy with another meaning.
#include <string>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// Says what is wrong with the committed part of the log; empty if nothing is. Below
// `unchecked_from`, what the copy lacks is known to be replaced by what it holds. It keeps to the
// mirror's rate limit, and needs a connected source.
Task<std::string> CompareContent(Partition& partition, Offset unchecked_from);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_CONTENT_CHECK_H_
