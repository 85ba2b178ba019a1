// The recent transactions of one mirrored partition, as its leader has seen their batches go by.
#ifndef KMIRROR_INTERNAL_PARTITION_RECENT_RUNS_H_
#define KMIRROR_INTERNAL_PARTITION_RECENT_RUNS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kmirror/async/instant.h"
#include "kmirror/txn/internal/rollback/run_history.h"
#include "kmirror/txn/open_transaction.h"

namespace kmirror::internal {

class RecentRuns {
 public:
  // It then sees nothing, and costs nothing.
  RecentRuns() = default;
  // For the batches from `log.end` on, where `open` are open. Each run is kept until a marker
  // comes that is `memory` newer. `began` is when that was the log's end, if it is known.
  RecentRuns(OffsetRange log, const std::vector<txn::OpenTransaction>& open, absl::Duration memory,
             Instant began);

  void See(const wire::BatchHeader& batch) {
    if (!end_.known()) return;
    end_ = batch.next_offset();
    if (batch.transactional() || batch.control()) Track(batch);
  }

  // Unknown if it has not begun, or has had to give up.
  Offset end() const { return end_; }
  bool has_runs() const { return has_runs_; }
  Instant began() const { return began_; }
  // Whether it has every run of the last `memory` before `heard`.
  bool ReachesBack(Instant heard) const;

  // Sets `end`, `runs`, `all_runs`, and the times as far as markers show them. `since_ms` is the
  // highest there is if none does.
  void AddTo(txn::PartitionEvidence& partition) const;

 private:
  txn::RunHistory& history();
  void Track(const wire::BatchHeader& batch);

  Offset end_;
  int64_t memory_ms_ = 0;
  Instant began_;
  // The log has nothing before what it has seen, or nothing of the source's own coordinators.
  bool from_beginning_ = false;
  bool has_runs_ = false;
  // Of the first and the last marker. A producer reset counts as the first.
  std::optional<int64_t> first_ms_;
  int64_t last_ms_ = 0;
  std::unique_ptr<txn::RunHistory> history_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_RECENT_RUNS_H_
