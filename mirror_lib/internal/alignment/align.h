// The actions that make the local log a prefix of the source's, as epoch/convergence.h plans. Each
// is safe to repeat from the top, and ends by storing the next state.
#ifndef KMIRROR_INTERNAL_ALIGNMENT_ALIGN_H_
#define KMIRROR_INTERNAL_ALIGNMENT_ALIGN_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/epoch/convergence.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

struct AlignmentPlan {
  std::vector<std::string> upstream;
  // An error for as long as the source's own log may change.
  Result<epoch::Plan> cut;
  MirrorLookup source;
};

// A dry run goes by the replicas that answer, and gets the plan that a start would refuse.
enum class Purpose : uint8_t { kAlignment, kDryRun, kRecovery };

// Every decision of LOG_ALIGNMENT. It changes no log and no record, so it is the dry run too.
Task<AlignmentPlan> PlanAlignment(Partition& partition, Purpose purpose);

// LOG_ALIGNMENT, at a start or to copy an incomplete log again.
Task<> Align(Partition& partition);

// ULE_RECOVERY
Task<> RecoverFromUncleanElection(Partition& partition);

// Refreshes the log and connects to the source, unless this log can be no mirror at all.
Task<> SurveyBothLogs(Partition& partition, Purpose purpose = Purpose::kAlignment);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_ALIGN_H_
