#include "kmirror/epoch/internal/beginning.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "kmirror/epoch/internal/source_reads.h"

namespace kmirror::epoch {
namespace {

constexpr int64_t kSearchReadBytes = 1 << 20;
// Producers stamp their own records, so their times alone never end the search.
constexpr int64_t kAheadBytesMin = 16 << 20;
constexpr int64_t kFirstSpan = 64;
constexpr int64_t kSpanMax = 16 << 10;

// A producer's first batch, and under transaction version 2 each transaction's, has sequence 0.
bool MayHaveBegunEarlier(const wire::BatchHeader& batch) {
  return batch.control() || batch.base_sequence != 0;
}

bool IsOfATransaction(const wire::BatchHeader& batch) {
  return batch.transactional() && !batch.resets_producers();
}

// Brokers stamp the markers, so these tell how much time lies between two offsets.
class MarkerClock {
 public:
  void See(const wire::BatchHeader& batch) {
    if (!batch.control() || batch.max_timestamp < 0) return;
    if (!first_ms_) first_ms_ = batch.max_timestamp;
    const auto [earlier, later] = std::minmax(*first_ms_, batch.max_timestamp);
    ran_out_ = ran_out_ || later - earlier > kTransactionMsMax;
  }

  // No transaction lasts from the first marker that it has seen to the last.
  bool ran_out() const { return ran_out_; }

 private:
  std::optional<int64_t> first_ms_;
  bool ran_out_ = false;
};

// The producers whose transactions may be open at `target`.
Task<std::set<ProducerId>> LookAhead(Dialogue& logs, Offset target, int64_t until_ms) {
  std::set<ProducerId> seen;
  std::set<ProducerId> open;
  MarkerClock clock;
  int64_t bytes = 0;
  for (Offset next = target, end; !clock.ran_out() && (!end.known() || next < end);) {
    CO_ASSIGN(const SourceBatches read, SourceBatchesFrom(logs, next, kSearchReadBytes));
    if (read.batches.empty()) break;
    bool all_late = true;
    for (const wire::BatchHeader& batch : read.batches) {
      bytes += batch.size;
      all_late = all_late && batch.max_timestamp > until_ms;
      if (!IsOfATransaction(batch)) continue;
      clock.See(batch);
      const bool is_first = seen.insert(batch.producer_id).second;
      if (is_first && MayHaveBegunEarlier(batch)) open.insert(batch.producer_id);
    }
    if (seen.empty() && all_late && bytes >= kAheadBytesMin) break;
    if (!end.known()) end = read.high_watermark;
    next = read.batches.back().next_offset();
  }
  co_return open;
}

// Those whose last offset is in the range.
Task<Batches> SourceBatchesIn(Dialogue& logs, OffsetRange range) {
  Batches batches;
  while (!range.empty()) {
    CO_ASSIGN(const SourceBatches read, SourceBatchesFrom(logs, range.begin, kSearchReadBytes));
    if (read.batches.empty()) break;
    for (const wire::BatchHeader& batch : read.batches) {
      if (batch.last_offset < range.end) batches.push_back(batch);
    }
    range.begin = read.batches.back().next_offset();
  }
  co_return batches;
}

// Takes the batches below its offset, newest first, and moves that down to the first batch of each
// transaction that is open there.
class BackwardSearch {
 public:
  BackwardSearch(Offset offset, std::set<ProducerId> open)
      : offset_(offset), open_(std::move(open)) {}

  Offset offset() const { return offset_; }
  bool is_done() const { return open_.empty() || clock_.ran_out(); }
  bool gave_up() const { return overlap_bytes_ > kOverlapBytesMax; }

  void See(const wire::BatchHeader& batch) {
    seen_bytes_ += batch.size;
    if (!IsOfATransaction(batch)) return;
    clock_.See(batch);
    const bool is_open = open_.erase(batch.producer_id) > 0 && !batch.control();
    passed_.erase(batch.producer_id);
    if (MayHaveBegunEarlier(batch)) passed_.insert(batch.producer_id);
    if (!is_open) return;
    offset_ = batch.base_offset;
    overlap_bytes_ = seen_bytes_;
    open_.merge(passed_);
    clock_ = {};
  }

 private:
  Offset offset_;
  // The producers whose last transaction seen may have earlier batches: those for which it reaches
  // `offset_`, and those for which it ended below.
  std::set<ProducerId> open_;
  std::set<ProducerId> passed_;
  MarkerClock clock_;
  int64_t seen_bytes_ = 0;
  int64_t overlap_bytes_ = 0;
};

}  // namespace

Task<Offset> FindBeginning(Dialogue& logs, Offset target, int64_t until_ms) {
  CO_ASSIGN(std::set<ProducerId> open, LookAhead(logs, target, until_ms));
  BackwardSearch search(target, std::move(open));
  const Offset start = logs.source().start;
  int64_t span = kFirstSpan;
  for (Offset end = target; end > start && !search.is_done(); span = std::min(2 * span, kSpanMax)) {
    const OffsetRange range{std::max(start, end - span), end};
    CO_ASSIGN(const Batches batches, SourceBatchesIn(logs, range));
    std::for_each(batches.rbegin(), batches.rend(), [&](const auto& batch) { search.See(batch); });
    if (search.gave_up()) co_return start;
    end = range.begin;
  }
  co_return std::max(search.offset(), start);
}

}  // namespace kmirror::epoch
