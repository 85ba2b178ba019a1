#ifndef KMIRROR_ASYNC_INSTANT_H_
#define KMIRROR_ASYNC_INSTANT_H_

#include <algorithm>
#include <cstdint>

#include "absl/time/time.h"
#include "kmirror/host.h"

namespace kmirror::internal {

// A reading of the executor's monotonic clock. It means nothing to another process, so whatever is
// stored or shown takes its WallTime().
class Instant {
 public:
  // Before every reading.
  constexpr Instant() = default;
  static Instant Now(Executor& executor) { return Instant(executor.Uptime()); }

  // By the wall clock as it is set now.
  absl::Time WallTime(Executor& executor) const { return executor.Now() - (Now(executor) - *this); }

  // An age means the same to every process. -1 stands for Instant().
  int64_t AgeMs(Instant then) const {
    return then == Instant() ? -1 : std::max<int64_t>(absl::ToInt64Milliseconds(*this - then), 0);
  }
  Instant Before(int64_t age_ms) const {
    return age_ms < 0 ? Instant() : *this - absl::Milliseconds(age_ms);
  }

  friend Instant operator+(Instant at, absl::Duration later) { return Instant(at.uptime_ + later); }
  friend Instant operator-(Instant at, absl::Duration earlier) { return at + -earlier; }
  friend absl::Duration operator-(Instant a, Instant b) { return a.uptime_ - b.uptime_; }
  friend bool operator==(Instant a, Instant b) { return a.uptime_ == b.uptime_; }
  friend bool operator<(Instant a, Instant b) { return a.uptime_ < b.uptime_; }
  friend bool operator>(Instant a, Instant b) { return b < a; }
  friend bool operator<=(Instant a, Instant b) { return !(b < a); }
  friend bool operator>=(Instant a, Instant b) { return !(a < b); }

 private:
  explicit Instant(absl::Duration uptime) : uptime_(uptime) {}

  absl::Duration uptime_ = -absl::InfiniteDuration();
};

}  // namespace kmirror::internal

#endif  // KMIRROR_ASYNC_INSTANT_H_
