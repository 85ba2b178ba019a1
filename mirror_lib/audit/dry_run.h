// What a start would keep, cut and copy.
#ifndef KMIRROR_AUDIT_DRY_RUN_H_
#define KMIRROR_AUDIT_DRY_RUN_H_

#include <cstdint>
#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/audit/channel.h"
#include "kmirror/wire/admin.h"

namespace kmirror::audit {

// Told how many partitions are planned, and how many there are.
using PlanProgress = std::function<void(int64_t planned, int64_t total)>;

// Changes nothing. It needs the rights of a start and fails where a start would. Each partition's
// leader runs the code of a real alignment, so the figures hold until either log changes.
absl::StatusOr<std::vector<wire::PlannedTopic>> DryRunStart(
    const Channel& channel, const wire::StartMirrorTopicsRequest& start,
    const PlanProgress& progress = nullptr);

}  // namespace kmirror::audit

#endif  // KMIRROR_AUDIT_DRY_RUN_H_
