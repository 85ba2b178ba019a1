// When a FAILED partition tries again.
#ifndef KMIRROR_STATE_RETRY_H_
#define KMIRROR_STATE_RETRY_H_

#include <cstdint>
#include <optional>

#include "absl/time/time.h"

namespace kmirror::state {

struct RetryPolicy {
  absl::Duration initial_backoff = absl::Milliseconds(100);
  absl::Duration max_backoff = absl::Minutes(5);
  // Zero means never.
  int16_t max_attempts = 20;
};

// The wait after the `attempt`th failure in a row: it doubles each time, and `jitter`, from 0 to 1,
// moves it by up to a fifth either way. Unset once only an operator can go on.
std::optional<absl::Duration> RetryDelay(const RetryPolicy& policy, int16_t attempt, double jitter);

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_RETRY_H_
