#include "kmirror/internal/partition/recent_runs.h"

#include <algorithm>
#include <limits>

namespace kmirror::internal {

RecentRuns::RecentRuns(OffsetRange log, const std::vector<txn::OpenTransaction>& open,
                       absl::Duration memory, Instant began)
    : end_(log.end),
      memory_ms_(absl::ToInt64Milliseconds(memory)),
      began_(began),
      from_beginning_(log.empty()),
      has_runs_(!open.empty()) {
  if (log.end == Offset(0)) first_ms_ = 0;
  txn::RunHistory::Saved saved;
  for (const txn::OpenTransaction& transaction : open) {
    saved.runs.push_back({transaction.producer_id, {transaction.first_offset, log.end}});
  }
  if (has_runs_) history_ = std::make_unique<txn::RunHistory>(std::move(saved));
}

txn::RunHistory& RecentRuns::history() {
  if (!history_) history_ = std::make_unique<txn::RunHistory>(/*since_ms=*/0);
  return *history_;
}

void RecentRuns::Track(const wire::BatchHeader& batch) {
  if (!history().Apply(batch).ok()) {
    *this = {};
    return;
  }
  const int64_t timestamp_ms = std::max<int64_t>(batch.max_timestamp, 0);
  has_runs_ = !batch.resets_producers();
  if (batch.resets_producers()) {
    from_beginning_ = true;
    first_ms_ = last_ms_ = timestamp_ms;
  } else if (batch.ends_transaction()) {
    if (!first_ms_) first_ms_ = timestamp_ms;
    last_ms_ = timestamp_ms;
    history().ForgetBefore(timestamp_ms - memory_ms_);
  }
}

bool RecentRuns::ReachesBack(Instant heard) const {
  return end_.known() &&
         (from_beginning_ || (first_ms_ && last_ms_ - *first_ms_ >= memory_ms_) ||
          (began_ != Instant() && heard >= began_ + absl::Milliseconds(memory_ms_)));
}

void RecentRuns::AddTo(txn::PartitionEvidence& partition) const {
  if (history_) history_->AddTo(partition);
  partition.end = end_;
  partition.complete_ms = last_ms_;
  const int64_t first_ms = first_ms_.value_or(std::numeric_limits<int64_t>::max());
  partition.all_runs = from_beginning_ && partition.since_ms <= first_ms;
  partition.since_ms = std::max(partition.since_ms, first_ms);
}

}  // namespace kmirror::internal
