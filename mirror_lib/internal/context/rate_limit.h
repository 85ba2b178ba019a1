#ifndef KMIRROR_INTERNAL_CONTEXT_RATE_LIMIT_H_
#define KMIRROR_INTERNAL_CONTEXT_RATE_LIMIT_H_

// A mirror's rate limit. Bytes are paid for after they come, by a pause before the next fetch.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/time/time.h"
#include "kmirror/async/instant.h"
#include "kmirror/source_client.h"

namespace kmirror::internal {

// One engine's share of the limit.
class RateLimit {
 public:
  // Unset for no limit.
  void SetLimit(std::optional<int64_t> bytes_per_second) {
    limit_ = bytes_per_second;
    paid_until_ = Instant();
  }
  void SetShare(double share) { share_ = std::clamp(share, kShareMin, 1.0); }

  absl::Duration Pause(Instant now) const { return std::max(paid_until_, now) - now; }
  void Charge(size_t bytes, Instant now);
  bool IsReachedBy(double bytes_per_second) const { return limit_ && bytes_per_second >= rate(); }

 private:
  friend class Pacer;
  static constexpr double kShareMin = 1e-6;

  double rate() const { return std::max(static_cast<double>(*limit_) * share_, 1.0); }
  absl::Duration Cost(size_t bytes) const {
    return absl::Seconds(static_cast<double>(bytes) / rate());
  }

  std::optional<int64_t> limit_;
  double share_ = 1;
  Instant paid_until_;
  // The partitions that are behind, on all fetchers.
  size_t backlogs_ = 0;
};

// Keeps one fetcher within the limit, and to its partitions' part of it.
//
// A source serves the partitions of a fetcher in turn. So they share evenly if all turns are
// equally long, and if each fetcher has as many parts of the rate as it has partitions that are
// behind.
class Pacer {
 public:
  explicit Pacer(RateLimit& shared) : shared_(shared) {}
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;
  ~Pacer() { SetBacklogs(0); }

  absl::Duration Pause(Instant now) const;
  // The most that one fetch should ask for, if it asks no partition for more than `turn_bytes`.
  size_t FetchBytesMax(size_t turn_bytes) const;

  // How many of the fetcher's partitions are behind.
  void SetBacklogs(size_t count);
  // Pays for all that crossed the link, and so also for batches that were cut short.
  void Charge(const FetchResponse& response, Instant now);

 private:
  RateLimit& shared_;
  size_t backlogs_ = 0;
  Instant paid_until_;
  // The size of the largest recent batch.
  size_t batch_bytes_ = 0;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_RATE_LIMIT_H_
