#include "kmirror/adapters/disk/internal/log/plain_batches.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <utility>

#include "absl/container/flat_hash_map.h"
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

// The producer's id, and in one word its epoch, the attributes and the leader's epoch.
using Writer = std::pair<int64_t, uint64_t>;

Writer WriterOf(const char* batch) {
  // A plain batch has no use for that bit.
  const bool has_sequence = LoadBigEndian<int8_t>(batch + layout::kBaseSequenceAt) >= 0;
  const uint64_t attributes = LoadBigEndian<uint16_t>(batch + layout::kAttributesAt) |
                              (has_sequence ? layout::kControlBit : 0U);
  const uint64_t leader_epoch = LoadBigEndian<uint32_t>(batch + layout::kLeaderEpochAt);
  return {LoadBigEndian<int64_t>(batch + layout::kProducerIdAt),
          leader_epoch << 32 | attributes << 16 |
              LoadBigEndian<uint16_t>(batch + layout::kProducerEpochAt)};
}

// Picks the batches that leave a trace.
class Traces {
 public:
  void See(const Writer& writer, size_t position) {
    if (last_ == nullptr || writer != last_writer_) {
      last_writer_ = writer;
      last_ = &by_writer_[writer];
    }
    if (last_->count++ == 0) {
      positions_.push_back(position);
    } else {
      last_->positions[last_->next] = position;
      last_->next = last_->next + 1 == txn::kRecentBatchesMax ? 0 : last_->next + 1;
    }
  }

  std::vector<size_t> Positions() && {
    for (const auto& [writer, last] : by_writer_) {
      const size_t count = std::min(last.count - 1, last.positions.size());
      positions_.insert(positions_.end(), last.positions.begin(), last.positions.begin() + count);
    }
    std::ranges::sort(positions_);
    return std::move(positions_);
  }

 private:
  // After the writer's first.
  struct LastFew {
    std::array<size_t, txn::kRecentBatchesMax> positions;
    size_t next = 0;
    size_t count = 0;
  };

  absl::flat_hash_map<Writer, LastFew> by_writer_;
  std::vector<size_t> positions_;
  Writer last_writer_;
  LastFew* last_ = nullptr;
};

}  // namespace

PlainBatches NotePlainBatches(absl::string_view bytes, Offset end, Segment& segment) {
  size_t position = 0;
  Traces traces;
  wire::BatchHeader batch;
  while (ReadPlainHeader(bytes.data() + position, bytes.size() - position, batch) &&
         batch.base_offset >= end && segment.HasRoomFor(batch)) {
    const char* const at = bytes.data() + position;
    if (bytes.size() - position > kPrefetchAheadBytes + kPrefetchBytes) {
#pragma GCC unroll 4
      for (size_t line = 0; line < kPrefetchBytes; line += kCacheLineBytes) {
        __builtin_prefetch(at + kPrefetchAheadBytes + line);
      }
    }
    segment.Note(batch);
    traces.See(WriterOf(at), position);
    position += batch.size;
    end = batch.next_offset();
  }
  return {position, end, std::move(traces).Positions()};
}

}  // namespace kmirror::disk
