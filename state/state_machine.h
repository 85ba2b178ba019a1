#ifndef KMIRROR_STATE_STATE_MACHINE_H_
#define KMIRROR_STATE_STATE_MACHINE_H_

// What moves a mirror partition from one state to the next, and what each move stores.
#include <cstdint>
#include <optional>

#include "kmirror/state/partition_record.h"
#include "kmirror/state/partition_state.h"

namespace kmirror::state {

enum class Trigger : uint8_t {
  // The operator asks.
  kStart,
  kPause,
  kResume,
  kStop,
  // A state's action is complete.
  kAligned,
  kEpochReached,
  kTailCut,
  kDrained,
  kSealed,
  kRetry,
  // Something happens.
  kEpochOvertaken,
  kDiverged,
  kFail,
  // The copy lacks records that the source holds, or keeps ones that it has deleted.
  kIncomplete,
};

// What the operator's wish means for a partition now. Unset if its state's own action comes first.
std::optional<Trigger> RequestedTrigger(PartitionState state, DesiredState desired);

// The record to store after `trigger`; unset if that is illegal in the record's state. The
// record's leader epoch and source epoch must be the present ones.
std::optional<PartitionRecord> Advance(PartitionRecord record, Trigger trigger);

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_STATE_MACHINE_H_
