#ifndef KMIRROR_INTERNAL_RATE_LIMIT_H_
#define KMIRROR_INTERNAL_RATE_LIMIT_H_

// One engine's share of a mirror's rate limit.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "absl/time/time.h"

namespace kmirror::internal {

// Bytes are paid for after they come, by a pause before the next fetch.
class RateLimit {
 public:
  // Unset for no limit.
  void SetLimit(std::optional<int64_t> bytes_per_second) {
    limit_ = bytes_per_second;
    paid_until_ = absl::InfinitePast();
  }
  void SetShare(double share) { share_ = std::clamp(share, kShareMin, 1.0); }

  absl::Duration Pause(absl::Time now) const {
    return std::max(paid_until_ - now, absl::ZeroDuration());
  }

  // The most that one fetch should ask for.
  size_t FetchBytesMax() const {
    constexpr double kNoLimit = std::numeric_limits<int32_t>::max();
    const double bytes = limit_ ? rate() * absl::ToDoubleSeconds(kBurst) : kNoLimit;
    return static_cast<size_t>(std::clamp(bytes, 1.0, kNoLimit));
  }

  void Charge(size_t bytes, absl::Time now) {
    if (!limit_) return;
    paid_until_ =
        std::max(paid_until_, now - kBurst) + absl::Seconds(static_cast<double>(bytes) / rate());
  }

 private:
  static constexpr absl::Duration kBurst = absl::Milliseconds(250);
  static constexpr double kShareMin = 1e-6;

  double rate() const { return std::max(static_cast<double>(*limit_) * share_, 1.0); }

  std::optional<int64_t> limit_;
  double share_ = 1;
  absl::Time paid_until_ = absl::InfinitePast();
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_RATE_LIMIT_H_
