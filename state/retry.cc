#include "kmirror/state/retry.h"

#include <algorithm>
#include <cmath>

#include "kmirror/state/partition_record.h"

namespace kmirror::state {

std::optional<absl::Duration> RetryDelay(const RetryPolicy& policy, int16_t attempt,
                                         double jitter) {
  if (attempt == kTerminal || attempt >= policy.max_attempts) return std::nullopt;
  // Durations saturate, so no attempt is too high.
  const absl::Duration doubled = policy.initial_backoff * std::exp2(attempt - 1);
  const absl::Duration jittered = std::min(doubled, policy.max_backoff) * (0.8 + 0.4 * jitter);
  return std::min(jittered, policy.max_backoff);
}

}  // namespace kmirror::state
