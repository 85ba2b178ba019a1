#ifndef KMIRROR_INTERNAL_PARTITION_PARTITION_H_
#define KMIRROR_INTERNAL_PARTITION_PARTITION_H_

// A mirror partition that this engine leads: what its actions work on.
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "kmirror/internal/context/mirror_context.h"
#include "kmirror/internal/partition/delayed_offset.h"
#include "kmirror/internal/partition/group_positions.h"
#include "kmirror/internal/partition/local_log.h"
#include "kmirror/internal/partition/recent_commits.h"
#include "kmirror/internal/partition/recent_runs.h"
#include "kmirror/internal/partition/source_log.h"
#include "kmirror/internal/partition/upload_hold.h"
#include "kmirror/state/state_machine.h"

namespace kmirror::internal {

// After such an error nobody knows what is stored, or whose it is.
inline bool NeedsClaim(const absl::Status& status) {
  return IsFenced(status) || IsConflict(status) || IsOutcomeUnknown(status);
}

// Such as "replica 2 must catch up".
std::string MustCatchUp(const std::vector<BrokerId>& replicas);

class Partition {
 public:
  Partition(MirrorContext& mirror, Leadership leadership);

  MirrorContext& mirror() const { return mirror_; }
  const Capabilities& capabilities() const { return mirror_.capabilities(); }
  const state::TopicRecord& topic() const { return mirror_.topic(leadership_); }
  const Scope& scope() const { return scope_; }
  const Leadership& leadership() const { return leadership_; }
  void SetLeaderEpoch(LeaderEpoch epoch) { leadership_.epoch = epoch; }

  LocalLog& log() { return log_; }
  const LocalLog& log() const { return log_; }
  SourceLog& source() { return source_; }
  const SourceLog& source() const { return source_; }
  GroupPositions& groups() { return groups_; }
  const GroupPositions& groups() const { return groups_; }

  // The record as it is stored.
  const state::PartitionRecord& record() const { return record_; }
  // Of the record's level. Setting the clock does not change it while this object lives.
  absl::Duration LevelAge() const { return mirror_.Now() - level_noted_; }
  // Null unless a start has asked to leave this partition's older records out.
  const state::CopyFrom* from() const;
  // Where the copy then begins. Unknown if it is whole, or that has yet to be found.
  Offset beginning() const;
  // When the source gave the group offsets that the host holds, or some time before.
  std::optional<absl::Time> GroupsReadAt() const;
  // LocalLog::Cut(), which the metrics count.
  Task<> Cut(Offset offset, std::optional<Offset> preserve_from, std::vector<ProducerId> kept);
  // Reads the record, which is enough only to look.
  Task<> Load();
  // The same, and then takes it as a start would leave it. It stores nothing.
  Task<> LoadAsStarted();
  // Reads the record, which is then to be claimed by a write under this leadership: WriteBack(), or
  // a move. After that no earlier write can land, so it is safe to act on.
  Task<> LoadToClaim();
  Task<> WriteBack();
  // A copy of the last write's request may yet land, so act on nothing before another claim.
  bool write_failed() const { return write_failed_; }
  // Stores an amended record(). Await it at once. A record that is passed by value would take room
  // in the caller's frame too, for each of the partitions that start together.
  Task<> Store(state::PartitionRecord&& next);
  // For the tasks that run side by side: it waits its turn, and then stores what `edit` makes of
  // the record, if that is anything new.
  Task<> Amend(std::function<void(state::PartitionRecord&)> edit);
  // The same as Store(), moved on to the state that `trigger` leads to.
  Task<> Advance(state::Trigger trigger, state::PartitionRecord&& next);
  Task<> Advance(state::Trigger trigger) {
    return Advance(trigger, state::PartitionRecord(record_));
  }

  // Terminal if this host could not truncate the log at `offset` as the mirror's settings ask, or
  // has uploaded what follows.
  absl::Status CheckCanTruncate(Offset offset) const;

  // A rollback may need again what the source has since deleted or compacted. This is how long
  // the copy then waits before it follows; zero for a topic that transactions do not touch.
  absl::Duration CleanupDelay() const;

  // Steps that several actions take.
  Task<> RaiseEpochToTarget();
  Task<> AwaitReplicas(ReplicaSet replicas);
  // See LogStore::HoldCleanup(). A host that cannot is taken to have compacted all that it may.
  Task<CleanupExtent> HoldCleanup();
  Task<> SetWritable(bool writable);

  void Log(Severity severity, absl::string_view message) const;

  // How far the source is known to have had batches, by this leader or else by the stored record.
  Offset CopyableEnd(const state::PartitionRecord& stored) const;

  // For the status and the stop's report; see PartitionStatus.
  struct Progress {
    bool writable = false;
    Offset source_end;
    // The same, but without a tail in which compaction is known to have left nothing.
    Offset copyable_end;
    std::optional<Instant> last_fetch;
    std::string waiting_for;
    // When the lag was last known to be zero, and the timestamp of the last batch copied.
    Instant level_at;
    int64_t last_timestamp_ms = -1;
    // What this leader has copied itself.
    Offset copied_from;
    int64_t copied_bytes = 0;
    RecentCommits commits;
    // Where a feed last ended because it met a gap that the record does not yet allow for.
    Offset gap_at;
    // No replica holds more than this leader has given it.
    bool replicas_follow = false;
    // The source's log start at which a feed last ended because it had dropped.
    Offset dropped_start;
    // How often the partition has been copied again since it was last found complete.
    int32_t repairs = 0;
    // A follower of the source has failed it.
    Instant leader_only_until;

    // These are of the log as it is, so a truncation resets them.
    struct Recent {
      RecentRuns runs;
      // See CleanupDelay(). `held_start` is the source's log start, while the copy's lags.
      DelayedOffset trimmable;
      DelayedOffset compactable;
      Offset held_start;
      UploadHold uploads;
      // Set once the source has deleted the log's end. See alignment/resumption.h.
      std::optional<Instant> resume_at;
    } recent;
    // When this leader first found that the topic's settings, which may tier it, have yet to come.
    std::optional<Instant> settings_awaited_since;
    // The stop has come far enough for the log to be the evidence for a rollback.
    bool frozen = false;
  };
  Progress& progress() { return progress_; }
  const Progress& progress() const { return progress_; }

 private:
  state::PartitionKey key() const;
  absl::Status Adopt(state::PartitionRecord& stored);
  void SetRecord(state::PartitionRecord next);
  Task<> Write(state::PartitionRecord next);
  void ReportMove(state::PartitionState from);

  MirrorContext& mirror_;
  Scope scope_;
  Leadership leadership_;
  state::PartitionRecord record_;
  Instant level_noted_;
  // The last leader epoch under which this object tried to store the record.
  LeaderEpoch written_epoch_;
  bool writing_ = false;
  bool write_failed_ = false;
  LocalLog log_;
  SourceLog source_;
  GroupPositions groups_;
  Progress progress_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_PARTITION_H_
