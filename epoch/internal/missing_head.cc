#include "kmirror/epoch/internal/missing_head.h"

#include <algorithm>

#include "kmirror/epoch/internal/source_reads.h"

namespace kmirror::epoch {
namespace {

constexpr int64_t kHeadReadBytes = 64 << 10;
constexpr int64_t kLargeLogOffsets = 1'000'000;
constexpr int64_t kSliverFraction = 8;

}  // namespace

Task<bool> IsMissing(Dialogue& logs, OffsetRange head) {
  if (head.empty()) co_return false;
  const bool chosen = co_await logs.Ask(AskIfOwnRetention{});
  while (!chosen && !head.empty()) {
    CO_ASSIGN(const SourceBatches read, SourceBatchesFrom(logs, head.begin, kHeadReadBytes));
    if (read.batches.empty()) break;
    const auto lacked = [&](const wire::BatchHeader& batch) {
      return batch.base_offset < head.end && !batch.control() && batch.record_count > 0;
    };
    if (std::ranges::any_of(read.batches, lacked)) co_return true;
    head.begin = read.batches.back().next_offset();
  }
  co_return false;
}

bool MayPassSoon(OffsetRange head, Offset log_end) {
  const int64_t held = log_end - head.end;
  return held > kLargeLogOffsets && head.end - head.begin < held / kSliverFraction;
}

}  // namespace kmirror::epoch
