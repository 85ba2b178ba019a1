// Whatever of the source's would not arrive after a start, or would differ.
#ifndef KMIRROR_AUDIT_PREFLIGHT_H_
#define KMIRROR_AUDIT_PREFLIGHT_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/audit/channel.h"
#include "kmirror/wire/admin.h"

namespace kmirror::audit {

struct Preflight {
  // Among them is each check that could not be made.
  std::vector<wire::Finding> findings;
  // An estimate of what the copies would add to all of the cluster's disks, and what is free on
  // those. Both are -1 if they are not known.
  int64_t needed_bytes = -1;
  int64_t free_bytes = -1;
};

// Changes nothing, and needs the rights of a start. `plans` are DryRunStart()'s, which have the
// findings about each topic.
absl::StatusOr<Preflight> CheckBeforeStart(const Channel& channel,
                                           const wire::StartMirrorTopicsRequest& start,
                                           const std::vector<wire::PlannedTopic>& plans);

}  // namespace kmirror::audit

#endif  // KMIRROR_AUDIT_PREFLIGHT_H_
