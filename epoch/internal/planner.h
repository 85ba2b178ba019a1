// Decides how much of a log may stay: what the source holds too, and what no cleaner has changed
// because of the rest.
#ifndef KMIRROR_EPOCH_INTERNAL_PLANNER_H_
#define KMIRROR_EPOCH_INTERNAL_PLANNER_H_

#include "kmirror/epoch/convergence.h"
#include "kmirror/epoch/internal/dialogue.h"

namespace kmirror::epoch {

// For a log that is not empty. `aligned` if it was known to be a prefix of the source's. It reads
// `situation`, but for its logs, until it ends.
Task<Plan> PlanTruncation(Dialogue& logs, const Situation& situation, bool aligned);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_PLANNER_H_
