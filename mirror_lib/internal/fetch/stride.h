// Guesses how many bytes a range of a partition's offsets has, from the replies so far.
#ifndef KMIRROR_INTERNAL_FETCH_STRIDE_H_
#define KMIRROR_INTERNAL_FETCH_STRIDE_H_

#include <cstddef>
#include <cstdint>

#include "kmirror/source_client.h"

namespace kmirror::internal {

// A fetch names an offset and a size, so a guess that is too high fetches bytes twice, and one that
// is too low costs another round trip. It errs towards the first only while that stays cheap.
class Stride {
 public:
  // What the feed has copied, and the size of a recent batch.
  Stride(int64_t bytes, int64_t offsets, size_t batch_bytes);

  // The offsets of one stretch: enough to fill a connection for several round trips.
  int64_t offsets() const;
  size_t BytesOf(int64_t offsets) const;
  // The `max_bytes` of a fetch that is to bring so many offsets.
  int32_t AskFor(int64_t offsets) const;
  // So few are likely to lie in one batch with the offset that follows them.
  bool IsLessThanABatch(int64_t offsets) const;

  // Learns from a reply, and gives the end of its whole batches, which is unknown if it has none.
  // Whichever of them hold `others_from` or later offsets are fetched elsewhere too.
  Offset Learn(const absl::Cord& batches, Offset others_from);
  // Even cautious guesses have fetched too much twice.
  bool fails() const;
  // How many bytes may be asked for on the strength of its guesses. It grows as they prove right.
  size_t credit() const;
  size_t wasted_bytes() const { return static_cast<size_t>(wasted_bytes_); }

 private:
  double batch_bytes() const { return bytes_ / batches_; }
  bool one_batch_at_a_time() const;
  bool cautious() const;

  // Of recent replies. Older ones count for less and less.
  double bytes_;
  double offsets_;
  double batches_;
  // Of all replies.
  double fetched_bytes_ = 0;
  double wasted_bytes_ = 0;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_STRIDE_H_
