// Whether a host has the methods that its capabilities call for. One that is missing would
// otherwise come to light only in a failover.
#ifndef KMIRROR_INTERNAL_HOST_CHECK_HOST_CHECK_H_
#define KMIRROR_INTERNAL_HOST_CHECK_HOST_CHECK_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kmirror/capabilities.h"
#include "kmirror/engine_options.h"

namespace kmirror::internal {

// Those that a host can leave out and still compile, and on which a capability depends.
enum class HostMethod : uint8_t {
  kResetProducers,
  kAllowCompaction,
  kHoldCleanup,
  kAllowUploads,
  kAwaitGuard,
  kSetAckLimit,
  kListPreservedTails,
  kReadPreservedTail,
  kPurgePreservedTail,
  kCommitGroupOffsets,
  kClampGroupOffsets,
};

// The rules, for hosts in any language. It asks `has` about no more methods than it must.
std::vector<HostMethod> MissingMethods(const Capabilities& can,
                                       absl::FunctionRef<bool(HostMethod)> has);

// For a C++ host, as Engine::Create() describes. Call it on the host's executor.
absl::Status CheckHost(const Host& host);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_HOST_CHECK_HOST_CHECK_H_
