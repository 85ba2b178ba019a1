// The plan of a stop for which the source's coordinators have waited.
#ifndef KMIRROR_INTERNAL_ROLLBACK_FINISH_H_
#define KMIRROR_INTERNAL_ROLLBACK_FINISH_H_

#include <vector>

#include "kmirror/internal/rollback/verdict.h"
#include "kmirror/txn/internal/rollback/outlook.h"

namespace kmirror::internal {

// For each of `topics`. It asks no partition, so none can hold it up.
TopicPlans PlanFinish(const MirrorContext& mirror, const std::vector<state::TopicRecord>& topics,
                      const std::vector<txn::Outlook>& outlooks);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_FINISH_H_
