// Turns a stop's evidence into the plan that is stored, with its doubts in words.
#ifndef KMIRROR_INTERNAL_ROLLBACK_VERDICT_H_
#define KMIRROR_INTERNAL_ROLLBACK_VERDICT_H_

#include <map>
#include <set>
#include <string>

#include "kmirror/internal/rollback/case.h"
#include "kmirror/state/rollback.h"

namespace kmirror::internal {

// By topic.
using TopicPlans = std::map<std::string, state::Rollback>;

// Beyond these a topic's plan lists no more doubts, and leaves groups at their synced offsets.
inline constexpr size_t kDoubtsMax = 32;
inline constexpr size_t kPlannedGroupsMax = 20'000;

// `plans` has each topic of the stop, and says whether it is known to be involved.
void Decide(const MirrorContext& mirror, const Case& facts, const Hearing& hearing,
            TopicPlans& plans);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_VERDICT_H_
