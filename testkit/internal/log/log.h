// One replica's log.
#ifndef KMIRROR_TESTKIT_INTERNAL_LOG_LOG_H_
#define KMIRROR_TESTKIT_INTERNAL_LOG_LOG_H_

#include <algorithm>
#include <map>
#include <optional>
#include <ostream>
#include <span>
#include <vector>

#include "kmirror/epoch/epoch_history.h"
#include "kmirror/testkit/inspection.h"
#include "kmirror/testkit/internal/log/lineage.h"
#include "kmirror/txn/producer_tracker.h"

namespace kmirror::testkit::model {

// Only appends can be lost: everything else is durable at once.
class Log {
 public:
  explicit Log(bool applies_pid_reset) : applies_pid_reset_(applies_pid_reset) {}

  Offset start() const { return start_; }
  Offset end() const { return end_; }
  Offset committed_end() const { return committed_end_; }
  Offset flushed_end() const { return flushed_end_; }
  // Kafka's first dirty offset.
  Offset compacted_end() const { return compacted_end_; }
  const epoch::EpochHistory& epochs() const { return epochs_; }
  const std::vector<BatchPtr>& batches() const { return batches_; }
  // From the first whose last offset is at or above `offset`.
  std::span<const BatchPtr> From(Offset offset) const;
  // Those that begin below `offset`.
  std::span<const BatchPtr> Below(Offset offset) const;
  bool Holds(const Origin* origin) const;
  // The last batch that it held, even if that has since been deleted or compacted away.
  const Origin* tip() const { return tip_; }
  // A function of the batches that it holds now.
  const txn::ProducerTracker& producers() const;

  void Append(BatchPtr batch);
  // Moves to the end of `leader`, which holds no batch beyond this log's end.
  void SkipTo(const Log& leader);
  // Drops the batches from the one that holds `offset`.
  void Truncate(Offset offset);
  void Restart(Offset offset);
  // At most to the committed end.
  void Trim(Offset offset);
  void set_committed_end(Offset offset);
  void Flush() { flushed_end_ = end_; }
  // Takes what compaction has left of the batches.
  void Replace(std::vector<BatchPtr> batches);
  void NoteCompacted(Offset end) { compacted_end_ = std::max(compacted_end_, end); }
  // When the cleaner first found that the batch had a tombstone or a marker to drop.
  Micros FirstFoundDroppable(const Batch& batch, Micros now) {
    return droppable_since_.try_emplace(batch.header.base_offset, now).first->second;
  }

  LogCopy Copy(Offset from) const { return Copy({from, end_}); }
  LogCopy Copy(OffsetRange range) const;

 private:
  void Track(const Batch& batch) const;

  bool applies_pid_reset_;
  Offset start_{0};
  Offset end_{0};
  Offset committed_end_{0};
  Offset flushed_end_{0};
  Offset compacted_end_{0};
  std::map<Offset, Micros> droppable_since_;
  epoch::EpochHistory epochs_;
  std::vector<BatchPtr> batches_;
  const Origin* tip_ = nullptr;
  // Built when it is first needed.
  mutable std::optional<txn::ProducerTracker> producers_;
};

std::ostream& operator<<(std::ostream& out, const Log& log);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_LOG_LOG_H_
