// What a copy's record keeps about compaction, so that a later start can tell what is safe to keep.
#ifndef KMIRROR_EPOCH_COMPACTION_EVIDENCE_H_
#define KMIRROR_EPOCH_COMPACTION_EVIDENCE_H_

#include <cstdint>

#include "kmirror/wire/types.h"

namespace kmirror::epoch {

// A moment at which a copy lacked nothing that its source had committed.
struct Level {
  // The source committed every offset from `offset` on after this time, in Unix milliseconds. So it
  // cannot drop a tombstone or a marker there until `delete.retention.ms` later.
  int64_t time_ms = 0;
  Offset offset;
  // The source's leader epoch then. Unknown if there was no such moment.
  LeaderEpoch epoch;

  friend bool operator==(const Level&, const Level&) = default;
};

// What is known of compaction's work on a copy, here and upstream. It outlasts a stop.
struct CompactionEvidence {
  Level level;
  // From here on the log may have gaps, left by the source's cleaner, that are not yet known to be
  // harmless. No replica is allowed to compact more meanwhile.
  Offset unchecked_from;
  // The log lacks records because ones below this offset replace them. It may lie beyond the end.
  Offset relies_on;
  // The log was emptied to be copied again, and has yet to catch up.
  bool refilling = false;
  // The log may lack records only because the topic is compacted.
  bool compacted_here = false;
  // From the first transaction that the last stop aborted to the end of that stop's own batches,
  // which begin at `last_mirrored`. Only until the log is aligned.
  OffsetRange stop_markers;
  // The leader epoch in which batches were last dropped to be copied again, and the same of a
  // source that is a mirror, as last heard. What came in their place may be less.
  LeaderEpoch replaced_in;
  LeaderEpoch source_replaced_in;
  // A replica had yet to follow its leader when the unchecked gaps were taken. It may have records
  // in them, which it keeps, since their epoch is right.
  bool replica_may_fill_gaps = false;

  friend bool operator==(const CompactionEvidence&, const CompactionEvidence&) = default;
};

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_COMPACTION_EVIDENCE_H_
