// Reads a partition's recent runs from its log, for a leader that has not seen them go by.
#ifndef KMIRROR_INTERNAL_ROLLBACK_LOOK_BACK_H_
#define KMIRROR_INTERNAL_ROLLBACK_LOOK_BACK_H_

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// Up to where the log ends now. It reads at most 2 GiB, and 256 MiB without finding a marker.
Task<RecentRuns> ReadRecentRuns(Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_LOOK_BACK_H_
