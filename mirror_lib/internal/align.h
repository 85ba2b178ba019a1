#ifndef KMIRROR_INTERNAL_ALIGN_H_
#define KMIRROR_INTERNAL_ALIGN_H_

// The actions that make the local log a prefix of the source's. Each is safe to repeat from the
// top, and ends by storing the next state.
#include <string>
#include <vector>

#include "kmirror/internal/partition.h"

namespace kmirror::internal {

struct CutPlan {
  // The new end of the log.
  Offset offset;
  // What the source deleted before it was copied.
  OffsetRange lost;
};

struct AlignmentPlan {
  std::vector<std::string> upstream;
  // An error for as long as the source's own log may change.
  Result<CutPlan> cut;
};

// Every decision of LOG_ALIGNMENT. It changes nothing, so it is the dry run too.
Task<AlignmentPlan> PlanAlignment(Partition& partition);

// LOG_ALIGNMENT
Task<> Align(Partition& partition);

// ULE_RECOVERY
Task<> RecoverFromUncleanElection(Partition& partition);

// Refreshes the log and connects to the source, unless this log can be no mirror at all.
Task<> SurveyBothLogs(Partition& partition);

// The clusters upstream of this partition, nearest first, given those upstream of its source.
std::vector<std::string> Upstream(const Partition& partition, const MirrorLookup& source);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGN_H_
