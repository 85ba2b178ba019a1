// What the engines of the cluster know of some mirrors right now.
#ifndef KMIRROR_INTERNAL_ADMIN_LIVE_STATUS_H_
#define KMIRROR_INTERNAL_ADMIN_LIVE_STATUS_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "kmirror/async/task.h"
#include "kmirror/internal/admin/call.h"

namespace kmirror::internal {

inline constexpr absl::string_view kGroupsStep = "groups";

struct LiveMirror {
  // As each one's leader gives it.
  std::map<TopicPartition, wire::ReadEngineStatusResponse::Partition> partitions;
  std::map<std::string, wire::DescribedSyncStep> steps;
  // The partitions for which the step "groups" speaks.
  std::set<TopicPartition> with_groups;
};

using LiveMirrors = std::map<std::string, LiveMirror>;

// An engine that does not answer is left out, with its partitions.
Task<LiveMirrors> ReadLiveMirrors(AdminCall& call, std::vector<std::string> names);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_LIVE_STATUS_H_
