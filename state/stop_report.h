// What a stop did to one partition, kept for the operator until the next start.
#ifndef KMIRROR_STATE_STOP_REPORT_H_
#define KMIRROR_STATE_STOP_REPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/wire/types.h"

namespace kmirror::state {

// A transaction that was open where the copy ended.
struct StoppedTransaction {
  ProducerId producer_id;
  int16_t producer_epoch = -1;
  Offset first_offset;
  // The highest timestamp in its first batch; -1 if that is not known.
  int64_t began_ms = -1;

  friend bool operator==(const StoppedTransaction&, const StoppedTransaction&) = default;
};

// A producer's last COMMIT marker in the copy.
struct LastCommit {
  ProducerId producer_id;
  int16_t producer_epoch = -1;
  // The marker has a higher epoch than the records that it commits (Kafka's transaction version 2).
  bool raised_epoch = false;
  int64_t timestamp_ms = -1;

  friend bool operator==(const LastCommit&, const LastCommit&) = default;
};

// A group that stands elsewhere here than it stood, which is usually lower.
struct ClampedGroup {
  std::string id;
  // Its offset on the source. Unknown for an offset that was committed here.
  Offset from;
  Offset to;

  friend bool operator==(const ClampedGroup&, const ClampedGroup&) = default;
};

struct StopReport {
  // Where the copy ended, before the stop's own markers. Unknown in an empty report.
  Offset end;
  // How many offsets the source was ahead at the last good fetch; -1 if that is not known.
  int64_t lag = -1;
  std::vector<StoppedTransaction> aborted;
  std::vector<ClampedGroup> clamped;
  // The lists are bounded. These count the entries that did not fit, too.
  int32_t aborted_count = 0;
  int32_t clamped_count = 0;
  // Of the producers that committed last. Other partitions' aborts are held against them.
  std::vector<LastCommit> commits;
  // How many groups the mirror has synced in this partition, and at most how long before the stop
  // their offsets were read on the source; -1 if that is not known.
  int32_t group_count = 0;
  int64_t offsets_age_ms = -1;
  // The COMMIT markers that the stop wrote, and why it could not carry its rollback out, if so.
  int32_t committed_count = 0;
  std::string doubt;

  friend bool operator==(const StopReport&, const StopReport&) = default;
};

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_STOP_REPORT_H_
