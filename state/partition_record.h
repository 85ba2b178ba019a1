// What is stored for each mirror partition, and the check that guards each write of it.
#ifndef KMIRROR_STATE_PARTITION_RECORD_H_
#define KMIRROR_STATE_PARTITION_RECORD_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/epoch/compaction_evidence.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/epoch/source_mirror.h"
#include "kmirror/state/partition_state.h"
#include "kmirror/state/stop_report.h"
#include "kmirror/wire/types.h"

namespace kmirror::state {

// Counts the writes of one partition's record.
using StateEpoch = Ordinal<struct StateEpochTag, int32_t>;
// Counts the changes of a cluster's Catalog.
using CatalogVersion = Ordinal<struct CatalogVersionTag, int64_t>;

struct PartitionKey {
  std::string mirror;
  // The local topic's id.
  TopicId topic_id;
  int32_t partition = 0;

  friend bool operator==(const PartitionKey&, const PartitionKey&) = default;
  friend auto operator<=>(const PartitionKey&, const PartitionKey&) = default;

  template <typename H>
  friend H AbslHashValue(H hash, const PartitionKey& key) {
    return H::combine(std::move(hash), key.mirror, key.topic_id, key.partition);
  }
};

// The `retry_attempt` of a failure that only an operator can clear.
inline constexpr int16_t kTerminal = -1;

// The start that made the local topic has left its older records out.
struct CopyFrom {
  // When that start was made, in Unix milliseconds. It also tells one such start from another.
  int64_t started_ms = 0;
  // Unset for each partition's end.
  std::optional<int64_t> timestamp_ms;
  // The topic had these then. Later ones are copied whole.
  int32_t partition_count = 0;

  friend bool operator==(const CopyFrom&, const CopyFrom&) = default;
};

// Where a copy begins that leaves older records out. See CopyFrom.
struct Beginning {
  // A record may outlive its topic, so `offset` counts only for the start that it was found for.
  bool IsFor(const CopyFrom* from) const {
    return from != nullptr && from->started_ms == started_ms;
  }
  Offset OffsetFor(const CopyFrom* from) const { return IsFor(from) ? offset : kNoOffset; }

  int64_t started_ms = 0;
  // No transaction of the source's is open there. Unknown if nothing is left out.
  Offset offset;
  // The source's leader epoch at the time, by which a later loss below `offset` shows.
  LeaderEpoch source_epoch;

  friend bool operator==(const Beginning&, const Beginning&) = default;
};

// Only the partition's leader writes this. A default record stands for "none stored".
struct PartitionRecord {
  PartitionState state = PartitionState::kUnknown;
  // The writer's leader epoch, and the number of this write. See CheckWrite().
  LeaderEpoch leader_epoch;
  StateEpoch state_epoch{0};
  // The catalog that the writer acted on. A leader that knows only an older one waits.
  CatalogVersion catalog_version{0};

  // In FAILED: the state to go back to, and the cause.
  PartitionState previous_state = PartitionState::kUnknown;
  std::string error;
  // Failures since the partition last made progress, or kTerminal.
  int16_t retry_attempt = 0;

  // The highest source epoch seen (SLE).
  LeaderEpoch source_epoch;
  // In EPOCH_FENCING and STOPPING: the local epoch to reach.
  LeaderEpoch target_epoch;
  // In STOPPING: the stop came after epoch fencing, so nothing has been written in the leader's own
  // epoch, or in a later one.
  bool epoch_unused = false;
  // The log is known to be a prefix of the source's.
  bool aligned = false;
  // The last mirror epoch and offset (LME): where the copy ended at the last aligned stop.
  EpochEnd last_mirrored;
  // In STOPPED: the epoch of this stop's MIRROR_PID_RESET, and the offset after it.
  EpochEnd reset;

  // The ids of the clusters from which this partition's data flows here, nearest first.
  std::vector<std::string> upstream;
  // The source's epoch boundaries, on a host that cannot keep a batch's epoch.
  epoch::EpochHistory source_epochs;

  // Since the last start: the offsets that the source deleted before they were copied, and those
  // that were last cut from this log.
  std::vector<OffsetRange> lost;
  OffsetRange cut;
  // The copy may keep a record that the source has deleted, or lack one that it holds. That lasts
  // until the engine has compared the two logs, or copied the partition again.
  bool suspect = false;
  // When the source was last heard from, in Unix milliseconds; 0 for never.
  int64_t in_touch_ms = 0;
  // Where there was nothing more to copy at that time. It is stored only along with other changes.
  Offset source_end;
  // From the middle of STOPPING until the next start.
  StopReport stop_report;

  epoch::CompactionEvidence compaction;
  // Why the whole log is to be copied again, until it has been cut. Empty if it is not.
  std::string copy_again;
  // Since the last start: the offsets that were last dropped though the source has held them too.
  OffsetRange set_aside;
  // A hash for each group whose offset here is the mirror's, in order. That tells a group that the
  // source has deleted from one that only ever read the copy. It outlasts a stop.
  std::vector<uint64_t> synced_groups;
  // The host holds their offsets as they were at this time or later, in Unix milliseconds; 0 if
  // that is not known. It is stored only along with other changes.
  int64_t groups_read_ms = 0;
  // By the last stop, until the log is aligned again. It wrote these producers' COMMITs anew.
  RolledBack rolled_back;
  std::vector<ProducerId> kept_transactions;
  // In a failback: below this, the source's log is a copy of this cluster's.
  Offset source_mirrored_end;
  // In a chain: the source's own mirror had stopped, and written its markers, below this.
  Offset source_relayed_end;
  Beginning beginning;
  // The source is a copy that was begun here. See MirrorLookup::begun_at.
  Offset source_begun_at;

  // A consumer may read something else here than it would below the same offset on the source.
  bool in_doubt() const {
    return suspect || compaction.unchecked_from.known() || compaction.refilling ||
           !copy_again.empty();
  }

  friend bool operator==(const PartitionRecord&, const PartitionRecord&) = default;
};

// Whether `next` may replace `stored`. The store must check this atomically with the write.
//   kAborted (FENCED_LEADER_EPOCH): a later leader has written.
//   kFailedPrecondition (FENCED_STATE_EPOCH): `next` is not the write that follows `stored`.
absl::Status CheckWrite(const PartitionRecord& stored, const PartitionRecord& next);

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_PARTITION_RECORD_H_
