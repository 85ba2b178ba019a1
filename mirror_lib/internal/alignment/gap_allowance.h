// What a partition's record says about the gaps that a source's cleaner leaves in a copy.
#ifndef KMIRROR_INTERNAL_ALIGNMENT_GAP_ALLOWANCE_H_
#define KMIRROR_INTERNAL_ALIGNMENT_GAP_ALLOWANCE_H_

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

bool MayHaveGaps(const Partition& partition);

// Whether `level` is worth a write in place of `stored`.
bool IsBetter(const epoch::Level& level, const epoch::Level& stored,
              const state::TopicRecord& topic);

// Gaps at or above `offset` are no longer known to be harmless.
void UncheckFrom(Offset offset, epoch::CompactionEvidence& evidence);

// Before a gap is taken. A former leader may have appended more than this one has, and truncates
// that only if it returns before this log has passed those offsets.
Task<bool> MayBeAheadElsewhere(Partition& partition);

// From where a feed may take gaps without ending. Unknown if it must end at the first.
Offset GapsAllowedFrom(const Partition& partition);

// The record that the next feed needs. Needs a refreshed log and a connected source.
Task<state::PartitionRecord> WithGapsAllowedFor(Partition& partition);

// Puts a compacted copy in doubt if its source has been copied again since it last heard.
void NoteReplacement(const Partition& partition, const MirrorLookup& source,
                     state::PartitionRecord& next);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_GAP_ALLOWANCE_H_
