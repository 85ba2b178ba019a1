#include "kmirror/internal/context/rate_limit.h"

#include <cmath>
#include <limits>
#include <utility>

#include "kmirror/wire/record_batch.h"

namespace kmirror::internal {
namespace {

// A fetch asks for this much time's worth, and no more than this is saved up.
constexpr absl::Duration kBurst = absl::Milliseconds(250);
// Where batches are large it asks for up to this much, so that less of it is a batch cut short.
constexpr absl::Duration kLongBurst = absl::Seconds(1);
constexpr double kBatchesPerFetch = 10;
// A fetcher catches up on this much of the time in which it waited for the others.
constexpr absl::Duration kOwnCredit = absl::Seconds(2);
constexpr double kNoLimit = std::numeric_limits<int32_t>::max();

}  // namespace

void RateLimit::Charge(size_t bytes, Instant now) {
  if (limit_) paid_until_ = std::max(paid_until_, now - kBurst) + Cost(bytes);
}

absl::Duration Pacer::Pause(Instant now) const {
  return std::max(shared_.Pause(now), paid_until_ - now);
}

size_t Pacer::FetchBytesMax(size_t turn_bytes) const {
  if (!shared_.limit_) return static_cast<size_t>(kNoLimit);
  const auto batch = static_cast<double>(std::max<size_t>(batch_bytes_, 1));
  const auto batches_in = [&](absl::Duration time) {
    return std::floor(shared_.rate() * absl::ToDoubleSeconds(time) / batch);
  };
  const double batches =
      std::max({batches_in(kBurst), std::min(batches_in(kLongBurst), kBatchesPerFetch), 1.0});
  const auto bytes = static_cast<size_t>(std::min(batches * batch, kNoLimit));
  // The rest would go to the same partition each time.
  return bytes > turn_bytes ? bytes - bytes % turn_bytes : bytes;
}

void Pacer::SetBacklogs(size_t count) {
  shared_.backlogs_ += count - std::exchange(backlogs_, count);
}

void Pacer::Charge(const FetchResponse& response, Instant now) {
  if (!shared_.limit_) return;
  size_t bytes = 0;
  size_t largest = 0;
  for (const FetchedPartition& fetched : response.partitions) {
    bytes += fetched.batches.size();
    wire::BatchScanner scanner(fetched.batches, wire::CrcCheck::kSkip);
    if (const wire::BatchHeader* first = scanner.Next()) {
      largest = std::max<size_t>(largest, first->size);
    }
  }
  batch_bytes_ = std::max(largest, batch_bytes_ - batch_bytes_ / 16);

  shared_.Charge(bytes, now);
  if (backlogs_ == 0) return;
  const double parts = static_cast<double>(shared_.backlogs_) / static_cast<double>(backlogs_);
  paid_until_ = std::max(paid_until_, now - kOwnCredit) + shared_.Cost(bytes) * parts;
}

}  // namespace kmirror::internal
