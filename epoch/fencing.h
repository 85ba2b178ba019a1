#ifndef KMIRROR_EPOCH_FENCING_H_
#define KMIRROR_EPOCH_FENCING_H_

// How far a mirror's own leader epoch (DLE) stays ahead of its source's (SLE).
//
// A consumer that has seen epoch e refuses a leader below e. So that consumers can move from the
// source to the mirror, the mirror's epoch must never be below one that its log holds.
#include <algorithm>
#include <cstdint>
#include <limits>

#include "kmirror/wire/types.h"

namespace kmirror::epoch {

inline constexpr int32_t kBumpThreshold = 3;
inline constexpr int32_t kBumpIncrement = 10;

constexpr bool NeedsBump(LeaderEpoch destination, LeaderEpoch source) {
  return source.known() && destination - source < kBumpThreshold;
}

// `increment` above both, or the highest epoch that there is.
constexpr LeaderEpoch AboveBoth(LeaderEpoch destination, LeaderEpoch source, int32_t increment) {
  const LeaderEpoch ceiling(std::numeric_limits<int32_t>::max() - increment);
  return std::min(std::max(destination, source), ceiling) + increment;
}

// Leaves room for several elections on the source.
constexpr LeaderEpoch BumpTarget(LeaderEpoch destination, LeaderEpoch source) {
  return AboveBoth(destination, source, kBumpIncrement);
}

// What is written after a stop has an epoch that nothing copied has, and nothing written before.
// The present one will do if it is `unused`, so a failover usually needs no bump.
constexpr LeaderEpoch StopTarget(LeaderEpoch destination, LeaderEpoch source, bool unused = false) {
  return unused && destination > source ? destination : AboveBoth(destination, source, 1);
}

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_FENCING_H_
