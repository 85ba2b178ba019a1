// An offset as it was some time ago.
#ifndef KMIRROR_INTERNAL_PARTITION_DELAYED_OFFSET_H_
#define KMIRROR_INTERNAL_PARTITION_DELAYED_OFFSET_H_

#include <algorithm>
#include <utility>

#include "kmirror/async/instant.h"
#include "kmirror/wire/types.h"

namespace kmirror::internal {

// For an offset that only rises. It lags by one to two delays, and takes no more memory for that.
class DelayedOffset {
 public:
  // Notes `present`, and gives a value from at least `delay` ago. Unknown while there is none.
  Offset Take(Offset present, Instant now, absl::Duration delay) {
    if (now >= noted_at_ + delay) {
      ripe_ = std::exchange(noted_, present);
      noted_at_ = now;
    }
    return std::min(ripe_, present);
  }

 private:
  Offset ripe_;
  Offset noted_;
  Instant noted_at_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_DELAYED_OFFSET_H_
