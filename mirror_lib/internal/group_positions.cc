#include "kmirror/internal/group_positions.h"

#include <algorithm>

namespace kmirror::internal {
namespace {

// A group has read nothing of an epoch above the one that it committed. If such an epoch starts
// below its offset, an unclean election has replaced what it read.
Offset SeenUpTo(const GroupOffset& source, const LocalLog& log) {
  if (!source.leader_epoch.known()) return source.offset;
  return log.epochs().StartAbove(source.leader_epoch, source.offset);
}

}  // namespace

void GroupPositions::Replace(const GroupOffsets& validated, int64_t round) {
  // A group that the source left out this time still gets what it is owed.
  std::map<Group, Position> next;
  for (const auto& [group, position] : positions_) {
    const bool owed = position.stored && position.stored->offset < position.source.offset;
    if (owed) next.emplace(group, position);
  }
  for (const auto& [group, offset] : validated) {
    const auto known = positions_.find(group);
    next[group] = {offset, known == positions_.end() ? std::nullopt : known->second.stored,
                   offset.offset};
  }
  positions_ = std::move(next);
  round_ = round;
  checked_end_ = kNoOffset;
}

void GroupPositions::LimitTo(Offset end) {
  for (auto& [group, position] : positions_) {
    if (position.source.offset <= end) continue;
    position.source.offset = end;
    Expire();
  }
  checked_end_ = kNoOffset;
}

bool GroupPositions::MayBeDue(const LocalLog& log) const {
  if (positions_.empty()) return false;
  return !checked_end_.known() ||
         (awaited_end_ > checked_end_ && log.committed_end() > checked_end_);
}

GroupOffsets GroupPositions::Due(const LocalLog& log) {
  checked_end_ = awaited_end_ = log.committed_end();
  GroupOffsets due;
  for (const auto& [group, position] : positions_) {
    if (position.active) continue;
    const Offset seen = SeenUpTo(position.source, log);
    awaited_end_ = std::max(awaited_end_, seen);
    const Offset offset = std::max(std::min(seen, log.committed_end()), log.start());
    GroupOffset wanted{offset, log.EpochBefore(offset), position.source.metadata};
    if (wanted != position.stored) due.emplace_back(group, std::move(wanted));
  }
  return due;
}

void GroupPositions::NoteCommitted(const GroupOffsets& committed,
                                   const std::vector<Group>& active) {
  for (const auto& [group, offset] : committed) {
    if (const auto found = positions_.find(group); found != positions_.end()) {
      found->second.stored = offset;
    }
  }
  for (const Group& group : active) {
    if (const auto found = positions_.find(group); found != positions_.end()) {
      found->second.stored.reset();
      found->second.active = true;
    }
  }
}

std::vector<state::ClampedGroup> GroupPositions::Behind() const {
  std::vector<state::ClampedGroup> behind;
  for (const auto& [group, position] : positions_) {
    const Offset stored = position.stored ? position.stored->offset : kNoOffset;
    if (stored >= position.unlimited) continue;
    behind.push_back({group.id, position.unlimited, stored});
  }
  return behind;
}

}  // namespace kmirror::internal
