// Waits until every leader of some topics has their guard in full effect.
#ifndef KMIRROR_INTERNAL_ADMIN_GUARD_SURVEY_H_
#define KMIRROR_INTERNAL_ADMIN_GUARD_SURVEY_H_

#include <string>
#include <vector>

#include "kmirror/internal/admin/call.h"

namespace kmirror::internal {

// Fails as unsupported if a broker that answers cannot guard writes.
Task<> CheckAllGuard(AdminCall& call);

struct GuardSurvey {
  std::vector<wire::DrainObstacle> moving;
  std::vector<wire::PartitionEnd> ends;
};

// For their fence or their hold, as this engine's catalog has it. It aborts the transactions that
// cannot go on, and gives up after a few seconds, so that the caller can show what it waits for.
Task<GuardSurvey> SurveyGuards(AdminCall& call, std::vector<std::string> topics, bool of_fence);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_GUARD_SURVEY_H_
