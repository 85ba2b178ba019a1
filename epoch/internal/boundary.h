#ifndef KMIRROR_EPOCH_INTERNAL_BOUNDARY_H_
#define KMIRROR_EPOCH_INTERNAL_BOUNDARY_H_

// The boundary check. One epoch number can mean different data in two clusters; content cannot.
#include <cstdint>

#include "absl/types/span.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::epoch {

enum class Likeness : uint8_t {
  kSame,
  kDifferent,
  // One side has deleted or compacted it.
  kUnknown,
};

// Compares one of our batches with the source's copy. `theirs` are consecutive batches of the
// source, from a fetch at or below `ours.base_offset`.
//
// A compressed batch does not always show that compaction has touched it, so `compacted` says
// whether the topic is compacted at all.
Likeness Compare(const wire::BatchHeader& ours, absl::Span<const wire::BatchHeader> theirs,
                 bool compacted);

// A marker without the coordinator's epoch, as older releases of Redpanda wrote it. A copy holds it
// with one, and Compare() calls the two the same.
bool LacksValue(const wire::BatchHeader& marker);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_BOUNDARY_H_
