#ifndef KMIRROR_INTERNAL_ALIGNMENT_CUT_PLAN_H_
#define KMIRROR_INTERNAL_ALIGNMENT_CUT_PLAN_H_

// Decides how much of the local log may stay: what the source holds too, and what no cleaner has
// changed because of the rest. It changes nothing.
#include <string>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

struct CutPlan {
  // See CutEverywhere().
  Offset offset;
  Offset common_end;
  // What the source deleted before it was copied.
  OffsetRange lost;
  // An LME or the content shows that both logs are of one topic.
  bool same_topic = false;
  // The logs have a batch that differs, or the source's ends sooner, below where they should agree.
  bool diverged = false;

  // For the partition's record, before the cut destroys the evidence.
  std::string copy_again;
  bool suspect = false;
  state::CompactionEvidence compaction;
};

// For a start, or else for a log that was aligned. Needs a refreshed log that is not empty, whose
// cleanup has been held at `extent`, and a connected source, which said `source` at `asked_at`.
Task<CutPlan> PlanCut(Partition& partition, const CleanupExtent& extent, const MirrorLookup& source,
                      absl::Time asked_at);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_CUT_PLAN_H_
