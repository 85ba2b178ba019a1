// How an engine tells its host what it does: logs, state changes and counters.
#ifndef KMIRROR_OBSERVER_H_
#define KMIRROR_OBSERVER_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "kmirror/state/partition_state.h"
#include "kmirror/wire/types.h"

namespace kmirror {

enum class Severity : uint8_t { kInfo, kWarning, kError };

// Things that are counted. Later releases add to the end of this list.
enum class Event : uint8_t {
  kBytesFetched,
  kBytesAppended,
  kThrottledMs,
  kFetchFailed,
  kFetchSessionReset,
  kStaleReplyDropped,
  kCorruptBatchDropped,
  kReactiveBump,
  kProactiveBump,
  kDivergenceByEpoch,
  kDivergenceByContent,
  kBoundaryUnknown,
  kAlignmentSearch,
  kLoopRefused,
  kOffsetsCut,
  kOffsetsLost,
  kReplicaAwaited,
  kMarkedSuspect,
  kTransactionsAborted,
  kResetRepeated,
  kGroupOffsetsSynced,
  kGroupOffsetsClamped,
  kTopicSyncFailed,
  kConfigSyncFailed,
  kGroupSyncFailed,
  kAclSyncFailed,
  kShareGroupSyncFailed,
  kFetchAnswered,
  kTailCut,
  kFetcherAdded,
  kFetcherRetired,
  kComparedAgain,
  kCopiedAgain,
};

inline constexpr int kEventCount = static_cast<int>(Event::kCopiedAgain) + 1;

// In snake case, such as "bytes_fetched".
absl::string_view Name(Event event);

// Called on the engine's executor. No method may block.
class Observer {
 public:
  virtual ~Observer() = default;

  // One line, which holds no secret.
  virtual void Log(Severity /*severity*/, absl::string_view /*message*/) {}

  // This engine has stored a new state.
  virtual void OnTransition(const std::string& /*mirror*/, const TopicPartition& /*partition*/,
                            state::PartitionState /*from*/, state::PartitionState /*to*/) {}

  virtual void Count(const std::string& /*mirror*/, Event /*event*/, int64_t /*amount*/) {}
};

}  // namespace kmirror

#endif  // KMIRROR_OBSERVER_H_
