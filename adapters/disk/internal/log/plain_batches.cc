#include "kmirror/adapters/disk/internal/log/plain_batches.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>

#include "kmirror/txn/producer_tracker.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::disk {
namespace {

namespace layout = wire::layout;
using wire::LoadBigEndian;

// Below it, adding a batch's delta cannot overflow.
constexpr int64_t kPlainOffsetMax = std::numeric_limits<int64_t>::max() / 2;
constexpr size_t kLastFew = 8;
static_assert(kLastFew >= txn::kRecentBatchesMax);

// Another core has received the bytes, and the processor's own prefetching stops at every page.
constexpr size_t kPrefetchAheadBytes = 4096;
constexpr size_t kCacheLineBytes = 64;
constexpr size_t kPrefetchBytes = 4 * kCacheLineBytes;

// Fills in only what Segment reads. False unless the batch is plain.
bool ReadPlainHeader(const char* at, size_t available, wire::BatchHeader& batch) {
  if (available < wire::kBatchHeaderBytes) return false;
  const size_t size = layout::kFramingBytes + LoadBigEndian<uint32_t>(at + layout::kLengthAt);
  const auto base = LoadBigEndian<int64_t>(at + layout::kOffsetAt);
  const auto delta = LoadBigEndian<int32_t>(at + layout::kLastOffsetDeltaAt);
  if (size < wire::kBatchHeaderBytes || size > std::min(available, wire::kBatchBytesMax) ||
      at[layout::kMagicAt] != 2 || base > kPlainOffsetMax || delta < 0 ||
      (LoadBigEndian<uint16_t>(at + layout::kAttributesAt) & layout::kControlBit) != 0 ||
      LoadBigEndian<int32_t>(at + layout::kRecordCountAt) < 0) {
    return false;
  }
  batch.base_offset = Offset(base);
  batch.last_offset = Offset(base + delta);
  batch.size = static_cast<uint32_t>(size);
  batch.max_timestamp = LoadBigEndian<int64_t>(at + layout::kMaxTimestampAt);
  return true;
}

bool HaveOneWriter(const char* first, const char* other) {
  const auto same = [&](size_t at, size_t size) {
    return std::memcmp(first + at, other + at, size) == 0;
  };
  const auto has_sequence = [](const char* batch) {
    return LoadBigEndian<int8_t>(batch + layout::kBaseSequenceAt) >= 0;
  };
  return same(layout::kLeaderEpochAt, sizeof(int32_t)) &&
         same(layout::kAttributesAt, sizeof(int16_t)) &&
         same(layout::kProducerIdAt, sizeof(int64_t)) &&
         same(layout::kProducerEpochAt, sizeof(int16_t)) &&
         has_sequence(first) == has_sequence(other);
}

}  // namespace

PlainBatches NotePlainBatches(absl::string_view bytes, Offset end, Segment& segment) {
  const char* const first = bytes.data();
  size_t position = 0;
  bool one_writer = true;
  size_t writers_batches = 0;
  std::array<size_t, kLastFew> last_few = {};
  wire::BatchHeader batch;
  while (ReadPlainHeader(first + position, bytes.size() - position, batch) &&
         batch.base_offset >= end && segment.HasRoomFor(batch)) {
    const char* const at = first + position;
    if (bytes.size() - position > kPrefetchAheadBytes + kPrefetchBytes) {
#pragma GCC unroll 4
      for (size_t line = 0; line < kPrefetchBytes; line += kCacheLineBytes) {
        __builtin_prefetch(at + kPrefetchAheadBytes + line);
      }
    }
    segment.Note(batch);
    one_writer = one_writer && HaveOneWriter(first, at);
    if (one_writer) last_few[writers_batches++ % kLastFew] = position;
    position += batch.size;
    end = batch.next_offset();
  }
  if (writers_batches <= kLastFew) return {position, end};
  return {position, end, layout::kFramingBytes + LoadBigEndian<uint32_t>(first + layout::kLengthAt),
          last_few[writers_batches % kLastFew]};
}

}  // namespace kmirror::disk
