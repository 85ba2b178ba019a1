// How often runs reached each transition and each rare path.
#ifndef KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_COVERAGE_H_
#define KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_COVERAGE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/observer.h"
#include "kmirror/state/partition_state.h"

namespace kmirror::testkit::model {

// The rare paths of the model. The engine's are its Events.
enum class Probe : uint8_t {
  kCrashInAlignment,
  kCrashInUleRecovery,
  kCrashInStopping,
  kUnflushedWritesLost,
  kCommittedDataLost,
  kFollowerTruncated,
  kFollowerRestarted,
  kDeposedLeaderAppended,
  kCallFenced,
  kCallConflicted,
  kOutcomeUnknown,
  kWriteLandedLate,
  kRecordFencedByLeaderEpoch,
  kRecordFencedByStateEpoch,
  kShardMoved,
  kTailPreserved,
  kSetAside,
  kOpenTransactionPreserved,
  kRestartedPastLostRange,
  kStoppedBelowMinInSync,
  kStoppedWithoutSource,
  kDrained,
  kProducersResetByHost,
  kClientWriteRefused,
  kActiveGroupSkipped,
  kOffsetExpired,
  kOffsetRenewed,
  kOffsetDeleted,
  kStrayCommitUndone,
  kRetentionDeleted,
  kBatchCompacted,
  kTombstoneExpired,
  kMarkerExpired,
  kCompactedThenLost,
  kPartialTailServed,
  kDivergingEpochServed,
  kOutOfRangeServed,
  kReplyLost,
  kUndetectableDivergence,
  kMarkerRepeated,
  kStopCut,
  kStopCommitted,
  kCutFollowedInChain,
  kStopWhole,
  kStopWholeInDoubt,
  kStopTornInDoubt,
  kCalmStopWhole,
  kCalmStopInDoubt,
  kSalvagedOnce,
  kSecondFailover,
  kTransactionFenced,
  kSwitchedOver,
  kSwitchedBack,
  kSwitchoverAborted,
  kSwitchoverFencedByAcl,
  kToolDied,
  kAcknowledgedSynchronously,
  kSynchronousFailover,
  kStopFinishedCommit,
  kSegmentUploaded,
  kOlderRecordsLeftOut,
  kFollowerServed,
  kTierServed,
  kCutRefusedForTier,
  kConverged,
  kExplainedFailure,
};

inline constexpr size_t kProbeCount = static_cast<size_t>(Probe::kExplainedFailure) + 1;

class Coverage {
 public:
  struct Row {
    // "state", "transition", "event" or "path".
    std::string kind;
    std::string name;
    int64_t count = 0;
  };

  void Count(Probe probe) { ++probes_[static_cast<size_t>(probe)]; }
  void Count(Event event) { ++events_[static_cast<size_t>(event)]; }
  void Count(state::PartitionState from, state::PartitionState to) {
    ++transitions_[IndexOf(from)][IndexOf(to)];
  }

  // One for everything that a run can reach.
  std::vector<Row> Rows() const;

 private:
  static constexpr size_t kStateCount = state::kPartitionStates.size();
  static size_t IndexOf(state::PartitionState state) { return static_cast<int>(state) + 1; }

  std::array<int64_t, kProbeCount> probes_ = {};
  std::array<int64_t, kEventCount> events_ = {};
  std::array<std::array<int64_t, kStateCount>, kStateCount> transitions_ = {};
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_COVERAGE_H_
