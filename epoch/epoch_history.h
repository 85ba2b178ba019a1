// Which leader epoch wrote which offsets of a log.
#ifndef KMIRROR_EPOCH_EPOCH_HISTORY_H_
#define KMIRROR_EPOCH_EPOCH_HISTORY_H_

#include <vector>

#include "kmirror/wire/types.h"

namespace kmirror::epoch {

// An epoch, and the offset of its first record.
struct EpochStart {
  LeaderEpoch epoch;
  Offset start;

  friend bool operator==(const EpochStart&, const EpochStart&) = default;
};

// Kafka's leader epoch cache. Epochs and their starts both rise strictly; epoch -1 has no entry.
class EpochHistory {
 public:
  // Notes a batch, or a leader, of `epoch` at `offset`. Nothing changes unless the epoch is above
  // the last. An earlier epoch that turns out to hold no offset is dropped.
  void Observe(LeaderEpoch epoch, Offset offset);

  // Forgets the offsets from `end` on.
  void CutTail(Offset end);
  // Forgets the offsets below `start`.
  void TrimHead(Offset start);

  // Kafka's answer to OffsetsForLeaderEpoch, for a log that ends at `log_end`:
  //   -1, or above every entry   unknown
  //   the last entry             (epoch, log_end)
  //   below every entry          (epoch, the first entry's start)
  //   otherwise                  (the largest epoch at or below it, the next entry's start)
  EpochEnd EndOf(LeaderEpoch epoch, Offset log_end) const;

  // Where the first epoch above `epoch` starts, or `log_end` if there is none.
  Offset StartAbove(LeaderEpoch epoch, Offset log_end) const;

  // The epoch that covers `offset`; kNoEpoch below the first entry.
  LeaderEpoch EpochAt(Offset offset) const;

  LeaderEpoch last_epoch() const { return entries_.empty() ? kNoEpoch : entries_.back().epoch; }
  const std::vector<EpochStart>& entries() const { return entries_; }

  friend bool operator==(const EpochHistory&, const EpochHistory&) = default;

 private:
  std::vector<EpochStart> entries_;
};

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_EPOCH_HISTORY_H_
