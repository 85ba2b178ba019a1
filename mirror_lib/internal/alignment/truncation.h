#ifndef KMIRROR_INTERNAL_ALIGNMENT_TRUNCATION_H_
#define KMIRROR_INTERNAL_ALIGNMENT_TRUNCATION_H_

// The only two ways in which the engine drops records that it has not been told to trim.
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// The next two need a refreshed log and a connected source.

// Truncates the log at `offset`, once the groups are clamped. It preserves the records from
// `common_end` on, which only this cluster has held, and sets those below aside. Each of the two is
// the end of a batch or the log's start. A log that is left empty starts where the source's does.
// Then waits for every assigned replica, even if nothing was removed: one that slept through this
// could hold other data under the same epochs. The source has committed the transactions that
// `committed` have open at `common_end`.
Task<> TruncateEverywhere(Partition& partition, Offset offset, Offset common_end,
                          std::vector<ProducerId> committed);

// Makes the source's log start the start and end of the local log, which is empty or holds only
// what the source has deleted.
Task<> RestartAtSourceStart(Partition& partition);

// Stores that these offsets, if there are any, were never copied.
Task<> RecordLostRange(Partition& partition, OffsetRange lost);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_TRUNCATION_H_
