#ifndef KMIRROR_INTERNAL_UPKEEP_COMPACTION_GRANT_H_
#define KMIRROR_INTERNAL_UPKEEP_COMPACTION_GRANT_H_

// Lets the host's cleaner work on a running mirror, as far as that is safe.
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// The operator has the copy compacted, whatever the source does.
bool HasOwnCompaction(const state::TopicRecord& topic);

// For a copy without unchecked gaps. It does nothing unless the topic is compacted under settings
// that the source has at this moment, and every replica holds the log.
Task<> GrantCompaction(Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_COMPACTION_GRANT_H_
