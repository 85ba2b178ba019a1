// Which of a copy's batches no rollback can reach any more, so that they may go to a remote tier.
#ifndef KMIRROR_INTERNAL_PARTITION_UPLOAD_HOLD_H_
#define KMIRROR_INTERNAL_PARTITION_UPLOAD_HOLD_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "kmirror/async/instant.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::internal {

// A rollback truncates only at a recent marker, and backs up from the beginning of its transaction.
// So a log without markers is never held. Nor is history, which newer batches show to be old.
class UploadHold {
 public:
  struct Times {
    Instant now;
    absl::Time wall;
    // When the source last showed that it has moved on.
    Instant heard;
  };

  void See(const wire::BatchHeader& batch) {
    last_batch_ms_ = batch.max_timestamp;
    if (!batch.ends_transaction()) return;
    new_marker_ = true;
    newest_ms_ = std::max(newest_ms_.value_or(0), batch.max_timestamp);
  }

  // Before the first batch that this leader copies. It cannot date the markers that it finds.
  void Begin(bool may_have_markers);

  // No transaction is open below `stable_end`. Gives the end of what has no marker from the last
  // `memory` before `heard`, or before the newest batches.
  Offset Release(Offset stable_end, const Times& times, absl::Duration memory);

 private:
  // The offsets below `end`, whose markers had all been copied by `copied_by`.
  struct Stretch {
    Offset end;
    Instant copied_by;
    std::optional<int64_t> newest_ms;
  };

  std::vector<Stretch> held_;
  std::optional<int64_t> newest_ms_;
  int64_t last_batch_ms_ = 0;
  Offset released_{0};
  bool begun_ = false;
  // Since the last Release().
  bool new_marker_ = false;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_UPLOAD_HOLD_H_
