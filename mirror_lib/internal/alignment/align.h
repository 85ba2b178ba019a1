#ifndef KMIRROR_INTERNAL_ALIGNMENT_ALIGN_H_
#define KMIRROR_INTERNAL_ALIGNMENT_ALIGN_H_

// The actions that make the local log a prefix of the source's. Each is safe to repeat from the
// top, and ends by storing the next state.
#include <string>
#include <vector>

#include "kmirror/internal/alignment/cut_plan.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

struct AlignmentPlan {
  std::vector<std::string> upstream;
  // An error for as long as the source's own log may change.
  Result<CutPlan> cut;
  // See MirrorLookup::synced_groups.
  GroupHashes source_groups;
};

// A dry run goes by the replicas that answer.
enum class AbsentReplicas : bool { kAwait, kIgnore };

// Every decision of LOG_ALIGNMENT. It changes no log and no record, so it is the dry run too.
Task<AlignmentPlan> PlanAlignment(Partition& partition, AbsentReplicas absent);

// LOG_ALIGNMENT, at a start or to copy an incomplete log again.
Task<> Align(Partition& partition);

// ULE_RECOVERY
Task<> RecoverFromUncleanElection(Partition& partition);

// Refreshes the log and connects to the source, unless this log can be no mirror at all.
Task<> SurveyBothLogs(Partition& partition);

inline constexpr const char* kUnrelatedTopic =
    "a local topic of this name has records, and no topic id, last mirror epoch or common record "
    "shows that it is the source's; delete the local topic, or exclude it";

// For the log, and the terminal error of a mirror that may not follow.
std::string HasDiverged(Offset at_or_below);
absl::Status DivergenceNotFollowed(Offset at_or_below);

// For a running mirror: asks afresh what is upstream, stores that, and fails if this cluster is.
Task<> CheckForLoop(Partition& partition);

// The clusters upstream of this partition, nearest first, given those upstream of its source.
std::vector<std::string> Upstream(const Partition& partition, const MirrorLookup& source);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_ALIGN_H_
