#ifndef KMIRROR_INTERNAL_PARTITION_GROUP_POSITIONS_H_
#define KMIRROR_INTERNAL_PARTITION_GROUP_POSITIONS_H_

// Where the groups stand in one partition, on the source and on the host, and what it takes to
// make the two agree.
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kmirror/internal/partition/group_reading.h"
#include "kmirror/internal/partition/local_log.h"
#include "kmirror/state/stop_report.h"
#include "kmirror/sync_target.h"

namespace kmirror::internal {

// See state::PartitionRecord::synced_groups.
using GroupHashes = std::vector<uint64_t>;

// In order, and within the limit.
GroupHashes Joined(const GroupHashes& a, const GroupHashes& b);

// An offset beyond the copy's end, or below its start, changes with every batch. So it is stored
// once, and then waits.
enum class Commit : uint8_t {
  kWhatHasSettled,
  // The copy has caught up, so one beyond its end will come no nearer.
  kUpToTheEnd,
  kEverything,
};

class GroupPositions {
 public:
  // A group's hash leaves that much of its id out, so that both clusters come to the same.
  explicit GroupPositions(size_t prefix_bytes = 0) : prefix_bytes_(prefix_bytes) {}

  // The source's side.

  // Whether `reading` has only offsets that Replace() has taken before, and all of them.
  bool IsNothingNew(const GroupReading& reading) const;
  // Takes offsets that have been validated: after they were read, the source's leader still agreed
  // with our log.
  void Replace(GroupReading validated);
  bool empty() const { return wanted_.empty() && stored_.empty(); }
  // Zero when a new round is wanted.
  int64_t round() const { return round_ && !expired_ ? round_->number : 0; }
  void Expire() { expired_ = true; }
  // Whatever is copied beyond `end` may not be what the groups have read.
  void LimitTo(Offset end);
  // A rollback's word for a group, in place of the source's. Without an offset it is to have none.
  void Impose(const Group& group, GroupOffset position);
  void Discard() { *this = GroupPositions(prefix_bytes_); }

  // The host's side.

  // Whether the host has been asked what it holds.
  bool listed() const { return listed_; }
  // Takes what the host holds, of the groups that the mirror syncs.
  void NoteListed(std::vector<StoredGroupOffset> offsets);
  // For a host that cannot tell: everything is to be stored again.
  void ForgetStored();

  // Whether Due() may have something that it did not have last time.
  bool MayBeDue(const LocalLog& log) const;
  // What to commit now: each offset, as far as the log bears it out, unless that is stored already.
  // The source never had what lies below `head_end`, so a group that stands there has read nothing
  // on the source, and keeps a lower offset.
  GroupCommit Due(const LocalLog& log, Commit extent, Offset head_end);
  // The groups in `active` were left alone. They are not tried again before the next Replace().
  void NoteCommitted(const GroupCommit& commit, const std::vector<Group>& active);
  void NoteFailed();

  // For reports.

  // Of the source's groups. Unset before the first round.
  std::optional<size_t> count() const {
    return round_ ? std::optional(wanted_.size()) : std::nullopt;
  }
  // When the source gave the offsets that the host now holds.
  std::optional<Instant> stored_as_of() const { return stored_as_of_; }
  // The groups that stand elsewhere on the host than on the source, as far as is known. One that is
  // only raised to the log's start counts if it has yet to read what was `left_out_below`.
  std::vector<state::ClampedGroup> Astray(Offset left_out_below) const;
  // A group that Impose() has not brought to where the log allows, if there is one.
  std::optional<Group> Unimposed(const LocalLog& log) const;
  // The highest offset that each group has on the host, or is about to get.
  std::map<Group, Offset> Held() const;
  // Why a drain cannot yet say that each group stands where it does on the source; empty if it can.
  std::string DrainObstacle(const GroupHashes& synced) const;

  // The groups whose offsets on the host are the mirror's, given those that were.
  GroupHashes Synced(const GroupHashes& before) const;
  bool IsSynced(const Group& group, const GroupHashes& synced) const;
  // Adds those of `synced` that the host holds and that the source has not given.
  void AddOrphans(const GroupHashes& synced, std::set<Group>& orphans) const;

 private:
  struct Wanted {
    GroupOffset source;
    // `source.offset` before any LimitTo().
    Offset unlimited;
    // It has changed on the source since it was last stored.
    bool moved = false;
    bool imposed = false;
  };

  uint64_t HashOf(const Group& group) const;
  bool IsAmong(const Group& group, const GroupHashes& hashes) const;
  // The source has an offset for it that is still to come.
  bool IsPending(const Group& group) const;
  bool IsGone(const Group& group) const;
  void Recheck() { checked_end_ = kNoOffset; }

  size_t prefix_bytes_;
  std::map<Group, Wanted> wanted_;
  std::vector<Group> imposed_none_;
  std::vector<Group> unstable_;
  std::vector<Group> unvouched_;
  std::shared_ptr<const GroupRound> round_;
  bool expired_ = false;
  // When the source last gave all its groups.
  std::optional<Instant> read_at_;

  std::map<Group, GroupOffset> stored_;
  std::set<Group> active_;
  bool listed_ = false;
  bool knows_all_stored_ = false;
  std::optional<Instant> stored_as_of_;
  // What `stored_as_of_` becomes once the last Due() is committed.
  std::optional<Instant> due_as_of_;

  // The committed end at the last Due(), and the lowest offset that lay beyond it.
  Offset checked_end_;
  Offset awaited_end_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_GROUP_POSITIONS_H_
