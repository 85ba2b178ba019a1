// Tells the time on the source's brokers from the timestamps that they have put on their records.
#ifndef KMIRROR_INTERNAL_ROLLBACK_SOURCE_CLOCK_H_
#define KMIRROR_INTERNAL_ROLLBACK_SOURCE_CLOCK_H_

#include <algorithm>
#include <cstdint>

#include "kmirror/async/instant.h"

namespace kmirror::internal {

// It follows the slowest of their clocks, and is never ahead of it by more than a drift.
class SourceClock {
 public:
  // A record is `fresh` if it was fetched as soon as it could be. Only those show a slow clock, and
  // each counts for one to two windows after which there has been another.
  void Observe(int64_t timestamp_ms, Instant seen, bool fresh, absl::Duration window) {
    const Instant zero = seen - absl::Milliseconds(std::clamp<int64_t>(timestamp_ms, 0, kTimeMax));
    if (!fresh) {
      if (window_began_ == Instant()) zero_ = zero_ == Instant() ? zero : std::min(zero_, zero);
      return;
    }
    if (seen >= window_began_ + window) {
      earlier_zero_ = seen < window_began_ + 2 * window ? zero_ : Instant();
      zero_ = zero;
      window_began_ = seen;
    }
    zero_ = std::max(zero_, zero);
  }

  // Zero if either is not known.
  int64_t At(Instant then) const {
    if (zero_ == Instant() || then == Instant()) return 0;
    const absl::Duration since_zero = then - std::max(zero_, earlier_zero_);
    return std::clamp<int64_t>(absl::ToInt64Milliseconds(since_zero), 0, kTimeMax);
  }

 private:
  static constexpr int64_t kTimeMax = int64_t{1} << 60;

  // When the source's clock read zero, by this window's records and by the last one's.
  Instant zero_;
  Instant earlier_zero_;
  Instant window_began_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_SOURCE_CLOCK_H_
