#include "kmirror/state/partition_state.h"

namespace kmirror::state {

using enum PartitionState;

absl::string_view Name(PartitionState state) {
  switch (state) {
    case kUnknown:
      break;
    case kLogAlignment:
      return "LOG_ALIGNMENT";
    case kEpochFencing:
      return "EPOCH_FENCING";
    case kUleRecovery:
      return "ULE_RECOVERY";
    case kMirroring:
      return "MIRRORING";
    case kPausing:
      return "PAUSING";
    case kPaused:
      return "PAUSED";
    case kStopping:
      return "STOPPING";
    case kStopped:
      return "STOPPED";
    case kFailed:
      return "FAILED";
  }
  return "UNKNOWN";
}

absl::string_view Name(DesiredState state) { return Name(static_cast<PartitionState>(state)); }

std::ostream& operator<<(std::ostream& out, PartitionState state) { return out << Name(state); }
std::ostream& operator<<(std::ostream& out, DesiredState state) { return out << Name(state); }

bool IsLegalTransition(PartitionState from, PartitionState to) {
  if (to == kUnknown) return false;
  if (from == to) return true;
  if (to == kStopping || to == kFailed) return from != kStopped;
  switch (from) {
    case kUnknown:
    case kStopped:
      return to == kLogAlignment;
    case kLogAlignment:
    case kUleRecovery:
      return to == kEpochFencing;
    case kEpochFencing:
    case kPaused:
      return to == kMirroring;
    case kMirroring:
      return to == kLogAlignment || to == kEpochFencing || to == kUleRecovery || to == kPausing;
    case kPausing:
      return to == kPaused;
    case kStopping:
      return to == kStopped;
    case kFailed:
      return to != kStopped;
  }
  return false;
}

}  // namespace kmirror::state
