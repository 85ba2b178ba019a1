#include "kmirror/internal/rollback/look_back.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "kmirror/epoch/internal/beginning.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/internal/partition/driver.h"

namespace kmirror::internal {
namespace {

constexpr int64_t kLookBackBytesMax = int64_t{2} << 30;
constexpr int64_t kUnmarkedBytesMax = int64_t{256} << 20;
constexpr int64_t kLookBackSpan = 4096;

// Takes batches from the newest to the oldest, until it has each recent run from its beginning.
class LookBack {
 public:
  explicit LookBack(absl::Duration memory) : memory_ms_(absl::ToInt64Milliseconds(memory)) {}

  void See(const wire::BatchHeader& batch) {
    begin_ = batch.base_offset;
    bytes_ += batch.size;
    unmarked_bytes_ += batch.size;
    if (!batch.transactional() && !batch.control()) return;
    batches_.push_front(batch);
    reset_ = batch.resets_producers();
    // A sequence begins at 0 with each epoch, and no transaction spans two.
    if (batch.control() || batch.base_sequence == 0) unbegun_.erase(batch.producer_id);
    if (!batch.ends_transaction()) return;
    unmarked_bytes_ = 0;
    const int64_t timestamp_ms = std::max<int64_t>(batch.max_timestamp, 0);
    newest_ms_ = std::max(newest_ms_, timestamp_ms);
    span_ms_ = newest_ms_ - timestamp_ms;
    if (span_ms_ <= memory_ms_) unbegun_.insert(batch.producer_id);
  }

  bool done() const {
    return reset_ || span_ms_ > memory_ms_ + (unbegun_.empty() ? 0 : epoch::kTransactionMsMax) ||
           bytes_ > kLookBackBytesMax || unmarked_bytes_ > kUnmarkedBytesMax;
  }

  bool lacks_a_beginning() const { return !unbegun_.empty(); }
  Offset begin() const { return begin_; }
  const std::deque<wire::BatchHeader>& batches() const { return batches_; }

 private:
  const int64_t memory_ms_;
  std::deque<wire::BatchHeader> batches_;
  // The producers whose oldest run so far is recent, and may have earlier batches.
  std::set<ProducerId> unbegun_;
  Offset begin_;
  int64_t newest_ms_ = 0;
  int64_t span_ms_ = 0;
  int64_t bytes_ = 0;
  int64_t unmarked_bytes_ = 0;
  bool reset_ = false;
};

}  // namespace

Task<RecentRuns> ReadRecentRuns(Partition& partition) {
  const absl::Duration memory = partition.mirror().config().rollback_memory();
  const Offset end = partition.log().end();
  CO_ASSIGN(auto open, partition.log().OpenTransactions());
  const Offset local_start = partition.log().local_start();
  LookBack look(memory);
  Offset begin = end;
  while (!look.done()) {
    // A remote tier has only what is too old to be taken back, unless a start has reopened a
    // transaction that a stop had aborted.
    const bool in_tier =
        begin <= local_start && look.lacks_a_beginning() && !partition.record().cut.empty();
    const Offset start = in_tier ? partition.log().start() : local_start;
    if (begin <= start) break;
    auto read = in_tier ? Consult(partition, epoch::BatchesBelow, begin, kLookBackSpan)
                        : ConsultLocally(partition, epoch::BatchesBelow, begin, kLookBackSpan);
    CO_ASSIGN(const auto batches, std::move(read));
    for (auto batch = batches.rbegin(); batch != batches.rend() && !look.done(); ++batch) {
      look.See(*batch);
    }
    begin = batches.empty() ? start : look.begin();
  }
  std::erase_if(open,
                [begin](const auto& transaction) { return transaction.first_offset >= begin; });
  RecentRuns runs({std::min(local_start, begin), begin}, open, memory, Instant());
  for (const wire::BatchHeader& batch : look.batches()) runs.See(batch);
  if (end > begin) runs.See({.base_offset = end - 1, .last_offset = end - 1});
  co_return runs;
}

}  // namespace kmirror::internal
