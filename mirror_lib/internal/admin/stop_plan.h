// What a drain shares with a plain stop. It is in topics.cc.
#ifndef KMIRROR_INTERNAL_ADMIN_STOP_PLAN_H_
#define KMIRROR_INTERNAL_ADMIN_STOP_PLAN_H_

#include <functional>
#include <string>

#include "kmirror/internal/admin/call.h"
#include "kmirror/internal/sync/topic_admission.h"

namespace kmirror::internal {

struct StopPlanner {
  // Whether the request is about a topic of this name, in the mirror or not.
  std::function<bool(const std::string& topic)> selects;
  // The change that stops the selected topics as the catalog is now. It holds those that run.
  std::function<Task<state::CatalogChange>(TopicOutcomes& outcomes)> plan;
};

// Checks the caller's right to the mirror, and the patterns. `call` must outlive the result.
absl::StatusOr<StopPlanner> MakeStopPlanner(AdminCall& call,
                                            const wire::StopMirrorTopicsRequest& request);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_STOP_PLAN_H_
