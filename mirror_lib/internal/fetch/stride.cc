#include "kmirror/internal/fetch/stride.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kmirror/wire/record_batch.h"

namespace kmirror::internal {
namespace {

// With its margin and its headers, the response still fits a buffer of 768 KiB.
constexpr double kStretchBytes = 720 << 10;
// Both ends of a stretch lie inside a batch, which is fetched twice.
constexpr double kBatchesPerStretchMin = 32;
// A source sends the first batch whole whatever the limit, and then nothing is cut short.
constexpr double kLargeBatchBytes = 128 << 10;
constexpr double kMargin = 1.02;
constexpr double kCaution = 1.3;
constexpr double kMemory = 0.75;
// Shares of the bytes fetched.
constexpr double kWasteCheap = 0.05;
constexpr double kWasteMax = 0.09;
constexpr double kWasteGraceBytes = 2 * kStretchBytes;
constexpr double kFirstCreditBytes = 6 << 20;

}  // namespace

Stride::Stride(int64_t bytes, int64_t offsets, size_t batch_bytes)
    : bytes_(kStretchBytes),
      offsets_(bytes_ * static_cast<double>(offsets) / static_cast<double>(bytes)),
      batches_(bytes_ / static_cast<double>(batch_bytes)) {}

bool Stride::one_batch_at_a_time() const { return batch_bytes() >= kLargeBatchBytes; }
bool Stride::cautious() const { return wasted_bytes_ > kWasteCheap * fetched_bytes_; }
bool Stride::fails() const { return wasted_bytes_ > kWasteMax * fetched_bytes_ + kWasteGraceBytes; }

size_t Stride::credit() const {
  const double earned = fetched_bytes_ - wasted_bytes_ / kWasteMax;
  return static_cast<size_t>(kFirstCreditBytes + std::max(earned, 0.0));
}

int64_t Stride::offsets() const {
  const double bytes = one_batch_at_a_time()
                           ? batch_bytes()
                           : std::max(kStretchBytes, kBatchesPerStretchMin * batch_bytes());
  const double offsets = (cautious() ? kCaution : 1) * bytes * offsets_ / bytes_;
  return std::llround(std::clamp(offsets, 1.0, static_cast<double>(kOffsetMax.value())));
}

size_t Stride::BytesOf(int64_t offsets) const {
  const double bytes = kMargin * static_cast<double>(offsets) * bytes_ / offsets_ + batch_bytes();
  return static_cast<size_t>(std::min<double>(bytes, std::numeric_limits<int32_t>::max()));
}

int32_t Stride::AskFor(int64_t offsets) const {
  if (one_batch_at_a_time()) return 1;
  const auto bytes = static_cast<double>(BytesOf(offsets));
  return static_cast<int32_t>(cautious() ? bytes / kCaution : bytes);
}

bool Stride::IsLessThanABatch(int64_t offsets) const {
  return static_cast<double>(offsets) < std::round(offsets_ / batches_);
}

Offset Stride::Learn(const absl::Cord& batches, Offset others_from) {
  wire::BatchScanner scanner(batches, wire::CrcCheck::kSkip);
  OffsetRange range;
  size_t own_bytes = 0;
  double count = 0;
  while (const wire::BatchHeader* batch = scanner.Next()) {
    if (count++ == 0) range.begin = batch->base_offset;
    range.end = batch->next_offset();
    if (batch->last_offset < others_from) own_bytes = scanner.scanned_bytes();
  }
  fetched_bytes_ += static_cast<double>(batches.size());
  wasted_bytes_ += static_cast<double>(batches.size() - own_bytes);
  if (range.empty()) return kNoOffset;
  bytes_ = kMemory * bytes_ + static_cast<double>(scanner.scanned_bytes());
  offsets_ = kMemory * offsets_ + static_cast<double>(range.end - range.begin);
  batches_ = kMemory * batches_ + count;
  return range.end;
}

}  // namespace kmirror::internal
