// What an engine knows of its mirrors right now, beyond what is stored.
#ifndef KMIRROR_STATUS_H_
#define KMIRROR_STATUS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kmirror/state/partition_state.h"
#include "kmirror/wire/claims.h"
#include "kmirror/wire/types.h"

namespace kmirror {

struct PartitionStatus {
  TopicPartition partition;
  LeaderEpoch leader_epoch;
  state::PartitionState state = state::PartitionState::kUnknown;
  // Clients may write.
  bool writable = false;
  // The source's high watermark at the last good fetch, and when that was.
  Offset source_end;
  std::optional<absl::Time> last_fetch;
  // The local high watermark.
  Offset committed_end;
  // How many offsets behind the copy is, without a tail in which compaction has left nothing to
  // copy. Unset unless fetches succeed: a stale zero would make an operator cut over too early.
  std::optional<int64_t> lag;
  // At most how long the oldest record that is missing has waited. Unset with `lag`, and when
  // neither the copy's timestamps nor an earlier lag of zero tell.
  std::optional<absl::Duration> time_lag;
  // Since this engine began to lead the partition.
  int64_t copied_bytes = 0;
  // See state::PartitionRecord.
  bool suspect = false;
  // It is FAILED, and does not try again before an operator recovers it.
  bool needs_recovery = false;
  // What holds the partition up, such as an unreachable source, an awaited replica or records that
  // the copy lacks. Empty if nothing does.
  std::string waiting_for;
  // Of a partition that is STOPPED: the offsets that only the old source has, from the first that a
  // producer wrote. Unset until the source has been reached.
  std::optional<int64_t> stray_offsets;
  // The source acknowledges a write only once it is committed here.
  bool synchronous = false;
  // When the source last accepted a confirmation, and how long it lately took from a batch's
  // arrival to that answer. That is about what synchronous mirroring adds to a write.
  std::optional<absl::Time> last_confirmation;
  std::optional<absl::Duration> confirmation_delay;
  // Why it is FAILED. Empty in any other state.
  std::string error;
};

// One step of a mirror's metadata sync: "topics", "configs", "groups", "group-configs", "acls",
// "quotas" or "transactions".
struct SyncStatus {
  std::string step;
  // For "groups": when the offsets that this engine's partitions now hold were read on the source.
  std::optional<absl::Time> last_success;
  // Empty if the last attempt worked.
  std::string error;
  // Only for "groups": how many of the source's have an offset in a topic that the mirror runs.
  std::optional<int64_t> group_count;
  // What the step works without, a sentence each, such as a setting that this cluster refuses.
  std::vector<std::string> warnings;
};

struct MirrorStatus {
  std::string name;
  // Those that this engine leads.
  std::vector<PartitionStatus> partitions;
  // Those that this engine runs.
  std::vector<SyncStatus> sync_steps;
  Synchronous::Stage synchronous = Synchronous::Stage::kOff;
};

// A led partition whose writes depend on another cluster's mirror.
struct GuardStatus {
  TopicPartition partition;
  // By a switchover.
  bool closed = false;
  bool synchronous = false;
  // It refuses writes, since that mirror has fallen silent.
  bool unconfirmed = false;
};

}  // namespace kmirror

#endif  // KMIRROR_STATUS_H_
