// What the functions of kmirror_parts.h share at their edge.
#ifndef KMIRROR_CAPI_PARTS_INTERNAL_HANDLES_H_
#define KMIRROR_CAPI_PARTS_INTERNAL_HANDLES_H_

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/parts/kmirror_parts.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::capi {

// Makes a handle of what `make` gives, unless there is a mistake in the input.
template <typename Handle, typename Make>
kmirror_code Create(Handle** place, Make make) {
  return Checked([&](Input& in) {
    if (!Given(in, static_cast<void*>(place), "the place for the handle")) return in.status();
    *place = nullptr;
    absl::StatusOr<Handle> made = make(in);
    if (!made.ok()) return made.status();
    if (in.status().ok()) *place = new Handle(*std::move(made));
    return in.status();
  });
}

// Shows `values` to the caller, and leaves them in `kept`.
template <typename Item>
absl::Status Lend(Input& in, std::vector<Item> values, std::vector<Item>& kept, const Item** items,
                  size_t* count) {
  if (Given(in, static_cast<void*>(items), "the place for the items") &&
      Given(in, count, "the place for the count")) {
    kept = std::move(values);
    *items = kept.data();
    *count = kept.size();
  }
  return in.status();
}

// Gives the length of `bytes`, and copies them if they fit.
inline absl::Status CopyOut(Input& in, absl::string_view bytes, char* buffer, size_t capacity,
                            size_t* length) {
  in.Array(buffer, capacity);
  if (Given(in, length, "the place for the length")) {
    *length = bytes.size();
    if (bytes.size() <= capacity) bytes.copy(buffer, bytes.size());
  }
  return in.status();
}

inline Offset KnownOffset(Input& in, int64_t offset) {
  in.Require(offset >= 0, "an offset is negative");
  return Offset(offset);
}

// Any negative number is "none", so that no arithmetic on the result overflows.
inline LeaderEpoch EpochOrNone(int32_t epoch) { return epoch < 0 ? kNoEpoch : LeaderEpoch(epoch); }

kmirror_batch BatchToC(const wire::BatchHeader& batch);
wire::BatchHeader FromC(Input& in, const kmirror_batch& batch);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_PARTS_INTERNAL_HANDLES_H_
