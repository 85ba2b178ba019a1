// The inner loop of an append. With batches of 200 bytes, reading every field of every header would
// take a fifth of the broker's time.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PLAIN_BATCHES_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PLAIN_BATCHES_H_

#include <cstddef>
#include <vector>

#include "absl/strings/string_view.h"
#include "kmirror/adapters/disk/internal/log/segment.h"
#include "kmirror/wire/types.h"

namespace kmirror::disk {

struct PlainBatches {
  size_t bytes = 0;
  Offset end;
  // Of one writer's batches under one epoch, only the first and the last few leave a trace in the
  // epochs and the producers. These are their positions, in order.
  std::vector<size_t> traced;
};

// Notes in `segment` the batches at the beginning of `bytes`, for as long as they are whole and
// sound v2 batches of data, begin at or above `end`, are in order and fit. It leaves whatever else
// comes to a BatchScanner, and accepts nothing that one would refuse.
PlainBatches NotePlainBatches(absl::string_view bytes, Offset end, Segment& segment);

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PLAIN_BATCHES_H_
