#include "kmirror/internal/partition/group_positions.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/stable_hash.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

// The deletion of a further group is followed only by a leader that has seen it on the source.
constexpr size_t kSyncedGroupsMax = 1024;

// A group has read nothing of an epoch above the one that it committed. If such an epoch starts
// below its offset, an unclean election has replaced what it read.
Offset SeenUpTo(const GroupOffset& source, const LocalLog& log) {
  if (!source.leader_epoch.known()) return source.offset;
  return log.epochs().StartAbove(source.leader_epoch, source.offset);
}

// A share group has nothing but its offset. An epoch is forgotten once the log's start passes it.
bool IsSame(const Group& group, const GroupOffset& wanted, const GroupOffset& stored) {
  if (wanted.offset != stored.offset) return false;
  return group.kind == Group::Kind::kShare ||
         (wanted.metadata == stored.metadata &&
          (wanted.leader_epoch == stored.leader_epoch || !wanted.leader_epoch.known()));
}

}  // namespace

GroupHashes Joined(const GroupHashes& a, const GroupHashes& b) {
  std::set<uint64_t> all(a.begin(), a.end());
  all.insert(b.begin(), b.end());
  GroupHashes joined(all.begin(), all.end());
  joined.resize(std::min(joined.size(), kSyncedGroupsMax));
  return joined;
}

uint64_t GroupPositions::HashOf(const Group& group) const {
  const auto stem = absl::ClippedSubstr(group.id, prefix_bytes_);
  return wire::StableHash(absl::StrCat(static_cast<int>(group.kind), stem));
}

bool GroupPositions::IsAmong(const Group& group, const GroupHashes& hashes) const {
  return !hashes.empty() && std::ranges::binary_search(hashes, HashOf(group));
}

bool GroupPositions::IsNothingNew(const GroupReading& reading) const {
  return reading.offsets.size() == wanted_.size() &&
         std::ranges::all_of(reading.offsets, [this](const auto& entry) {
           const auto known = wanted_.find(entry.first);
           return known != wanted_.end() && known->second.source == entry.second;
         });
}

void GroupPositions::Replace(GroupReading validated) {
  round_ = std::move(validated.round);
  unstable_ = std::move(validated.unstable);
  unvouched_ = std::move(validated.unvouched);
  std::map<Group, Wanted> before = std::exchange(wanted_, {});
  for (auto& [group, offset] : validated.offsets) {
    const auto known = before.find(group);
    const bool moved =
        known != before.end() && (known->second.moved || known->second.unlimited != offset.offset);
    const Offset unlimited = offset.offset;
    wanted_[std::move(group)] = {std::move(offset), unlimited, moved};
  }
  std::erase_if(before, [this](const auto& entry) {
    return !round_->failed.contains(entry.first) && !IsPending(entry.first);
  });
  wanted_.merge(before);
  if (round_->whole && unvouched_.empty()) read_at_ = round_->began;
  if (wanted_.empty()) stored_as_of_ = read_at_;
  expired_ = false;
  active_.clear();
  Recheck();
}

void GroupPositions::LimitTo(Offset end) {
  for (auto& [group, wanted] : wanted_) {
    if (wanted.source.offset <= end) continue;
    wanted.source.offset = end;
    Expire();
  }
  Recheck();
}

void GroupPositions::Impose(const Group& group, GroupOffset position) {
  const Offset offset = position.offset;
  if (offset.known()) {
    wanted_[group] = {std::move(position), offset, /*moved=*/true, /*imposed=*/true};
  } else {
    wanted_.erase(group);
    imposed_none_.push_back(group);
  }
  Recheck();
}

void GroupPositions::NoteListed(std::vector<StoredGroupOffset> offsets) {
  stored_.clear();
  for (StoredGroupOffset& offset : offsets) {
    stored_[std::move(offset.group)] = std::move(offset.position);
  }
  listed_ = knows_all_stored_ = true;
  active_.clear();
  Recheck();
}

void GroupPositions::ForgetStored() {
  NoteListed({});
  knows_all_stored_ = false;
}

bool GroupPositions::IsPending(const Group& group) const {
  return std::ranges::count(unstable_, group) > 0 || std::ranges::count(unvouched_, group) > 0;
}

bool GroupPositions::IsGone(const Group& group) const {
  if (std::ranges::count(imposed_none_, group) > 0) return true;
  return round_ && round_->answered.contains(group) && !wanted_.contains(group) &&
         !IsPending(group);
}

bool GroupPositions::MayBeDue(const LocalLog& log) const {
  if (empty()) return false;
  return !checked_end_.known() || (awaited_end_.known() && log.committed_end() >= awaited_end_);
}

GroupCommit GroupPositions::Due(const LocalLog& log, Commit extent, Offset head_end) {
  checked_end_ = log.committed_end();
  awaited_end_ = kNoOffset;
  due_as_of_ = read_at_;
  GroupCommit due;
  for (const auto& [group, wanted] : wanted_) {
    if (active_.contains(group)) continue;
    const Offset seen = SeenUpTo(wanted.source, log);
    if (seen > checked_end_ && (!awaited_end_.known() || seen < awaited_end_)) awaited_end_ = seen;
    // Below min.insync.replicas the high watermark stands still, though the records are kept.
    const Offset end = wanted.imposed ? log.end() : checked_end_;
    const Offset offset = std::max(std::min(seen, end), log.start());
    // Consumers read the metadata relative to the offset.
    GroupOffset position{offset, log.EpochBefore(offset),
                         offset == wanted.unlimited ? wanted.source.metadata : ""};

    const auto stored = stored_.find(group);
    if (stored != stored_.end() && IsSame(group, position, stored->second)) continue;
    if (stored != stored_.end() && offset == head_end && stored->second.offset < offset) continue;
    const bool unsettled = (offset < seen && extent == Commit::kWhatHasSettled) ||
                           (offset > seen && extent != Commit::kEverything);
    const bool can_wait =
        unsettled && !wanted.moved && stored != stored_.end() && stored->second.offset < offset;
    if (!can_wait) due.offsets.emplace_back(group, std::move(position));
    if (can_wait && offset < seen) due_as_of_.reset();
  }
  for (const auto& [group, position] : stored_) {
    if (IsGone(group) && !active_.contains(group)) due.deleted.push_back(group);
  }
  return due;
}

void GroupPositions::NoteCommitted(const GroupCommit& commit, const std::vector<Group>& active) {
  active_.insert(active.begin(), active.end());
  for (const auto& [group, position] : commit.offsets) {
    if (active_.contains(group)) continue;
    stored_[group] = position;
    if (const auto found = wanted_.find(group); found != wanted_.end()) found->second.moved = false;
  }
  for (const Group& group : commit.deleted) {
    if (!active_.contains(group)) stored_.erase(group);
  }
  if (due_as_of_) stored_as_of_ = due_as_of_;
}

// Some of the commit may have landed.
void GroupPositions::NoteFailed() {
  listed_ = false;
  Recheck();
}

std::vector<state::ClampedGroup> GroupPositions::Astray(Offset left_out_below) const {
  std::vector<state::ClampedGroup> astray;
  for (const auto& [group, wanted] : wanted_) {
    const auto found = stored_.find(group);
    const Offset stored = found == stored_.end() ? kNoOffset : found->second.offset;
    if (stored < wanted.unlimited || wanted.unlimited < left_out_below || active_.contains(group)) {
      astray.push_back({group.id, wanted.unlimited, stored});
    }
  }
  return astray;
}

std::optional<Group> GroupPositions::Unimposed(const LocalLog& log) const {
  for (const auto& [group, wanted] : wanted_) {
    if (!wanted.imposed) continue;
    const auto stored = stored_.find(group);
    const Offset due = std::clamp(wanted.unlimited, log.start(), log.end());
    if (stored == stored_.end() || stored->second.offset != due) return group;
  }
  for (const Group& group : imposed_none_) {
    if (stored_.contains(group) || !knows_all_stored_) return group;
  }
  return std::nullopt;
}

std::map<Group, Offset> GroupPositions::Held() const {
  std::map<Group, Offset> held;
  for (const auto& [group, position] : stored_) held[group] = position.offset;
  for (const auto& [group, wanted] : wanted_) {
    held[group] = std::max(held[group], wanted.source.offset);
  }
  return held;
}

std::string GroupPositions::DrainObstacle(const GroupHashes& synced) const {
  std::set<Group> orphans;
  AddOrphans(synced, orphans);
  for (const Group& group : orphans) {
    if (round_ && (round_->answered.contains(group) || round_->failed.contains(group))) continue;
    return absl::StrCat("the source has yet to say whether it still has group ", Quote(group.id));
  }
  if (!unstable_.empty()) {
    return absl::StrCat("group ", Quote(unstable_.front().id),
                        " has an offset in a transaction that is still open on the source");
  }
  if (!unvouched_.empty()) {
    return absl::StrCat("group ", Quote(unvouched_.front().id),
                        " has read from a leader epoch that the source partition has yet to reach");
  }
  if (active_.empty()) return "";
  return absl::StrCat("group ", Quote(active_.begin()->id),
                      " has members here, so it cannot be given the source's offset; stop them, "
                      "or add it to groups.exclude");
}

GroupHashes GroupPositions::Synced(const GroupHashes& before) const {
  GroupHashes stored;
  for (const auto& [group, position] : stored_) {
    if (IsAmong(group, before)) stored.push_back(HashOf(group));
  }
  for (const auto& [group, wanted] : wanted_) stored.push_back(HashOf(group));
  return Joined(stored, knows_all_stored_ ? GroupHashes() : before);
}

bool GroupPositions::IsSynced(const Group& group, const GroupHashes& synced) const {
  return wanted_.contains(group) || IsAmong(group, synced);
}

void GroupPositions::AddOrphans(const GroupHashes& synced, std::set<Group>& orphans) const {
  for (const auto& [group, position] : stored_) {
    if (!wanted_.contains(group) && IsAmong(group, synced)) orphans.insert(group);
  }
}

}  // namespace kmirror::internal
