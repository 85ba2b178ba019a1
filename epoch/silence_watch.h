// Tells a gap that compaction has left from a source that is slow to give a batch.
//
// Both answer a fetch below the high watermark with no error and no batch. A source does so while
// it reads from tiered storage, so only a compacted topic's silence counts, and only if it lasts.
#ifndef KMIRROR_EPOCH_SILENCE_WATCH_H_
#define KMIRROR_EPOCH_SILENCE_WATCH_H_

#include <optional>

#include "absl/time/time.h"
#include "kmirror/wire/types.h"

namespace kmirror::epoch {

// One for each partition. It outlives a machine. Times are readings of a monotonic clock, and
// `range` runs from a fetch's offset to the high watermark.
class SilenceWatch {
 public:
  // A compacted topic gave no batch for a fetch that was sent at `asked_at`.
  void NoteSilence(OffsetRange range, absl::Duration asked_at);
  // The source has given a batch that ends at `last_offset`.
  void NoteBatch(Offset last_offset);

  bool IsGap(OffsetRange range, absl::Duration now) const;

 private:
  struct Silence {
    OffsetRange range;
    absl::Duration since;
  };

  bool Covers(OffsetRange range) const;

  std::optional<Silence> silence_;
};

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_SILENCE_WATCH_H_
