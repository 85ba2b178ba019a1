// The states of a mirror partition, and the moves between them.
#ifndef KMIRROR_STATE_PARTITION_STATE_H_
#define KMIRROR_STATE_PARTITION_STATE_H_

#include <array>
#include <cstdint>
#include <ostream>

#include "absl/strings/string_view.h"

namespace kmirror::state {

// Where one partition stands. The numbers are the KIP's.
enum class PartitionState : int8_t {
  kUnknown = -1,  // Nothing is stored for it yet.
  kLogAlignment = 0,
  kEpochFencing = 1,
  kUleRecovery = 2,
  kMirroring = 3,
  kPausing = 4,
  kPaused = 5,
  kStopping = 6,
  kStopped = 7,
  kFailed = 8,
};

inline constexpr std::array kPartitionStates = {
    PartitionState::kUnknown,     PartitionState::kLogAlignment, PartitionState::kEpochFencing,
    PartitionState::kUleRecovery, PartitionState::kMirroring,    PartitionState::kPausing,
    PartitionState::kPaused,      PartitionState::kStopping,     PartitionState::kStopped,
    PartitionState::kFailed,
};

// What the operator has asked of a topic.
enum class DesiredState : int8_t { kMirroring = 3, kPaused = 5, kStopped = 7 };

// The KIP's spelling, such as "LOG_ALIGNMENT".
absl::string_view Name(PartitionState state);
absl::string_view Name(DesiredState state);
std::ostream& operator<<(std::ostream& out, PartitionState state);
std::ostream& operator<<(std::ostream& out, DesiredState state);

// Whether the protocol has such a move. Storing a state again is legal, except for kUnknown.
bool IsLegalTransition(PartitionState from, PartitionState to);

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_PARTITION_STATE_H_
