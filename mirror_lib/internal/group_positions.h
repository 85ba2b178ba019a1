#ifndef KMIRROR_INTERNAL_GROUP_POSITIONS_H_
#define KMIRROR_INTERNAL_GROUP_POSITIONS_H_

// Where the source's groups stand in one partition, and how much of that the host has stored.
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "kmirror/group_offset.h"
#include "kmirror/internal/local_log.h"
#include "kmirror/state/stop_report.h"

namespace kmirror::internal {

using GroupOffsets = std::vector<std::pair<Group, GroupOffset>>;

class GroupPositions {
 public:
  // Takes offsets that have been validated: after they were read, the source's leader still agreed
  // with our log. `round` is that of the GroupSync that read them.
  void Replace(const GroupOffsets& validated, int64_t round);
  bool empty() const { return positions_.empty(); }
  // Zero when a new round is wanted.
  int64_t round() const { return round_; }
  void Expire() { round_ = 0; }

  // Whatever is copied beyond `end` may not be what the groups have read.
  void LimitTo(Offset end);
  void Discard() { *this = {}; }

  // Whether Due() may have something that it did not have last time.
  bool MayBeDue(const LocalLog& log) const;
  // What to commit now: each offset, as far as the log bears it out, unless that is stored already.
  GroupOffsets Due(const LocalLog& log);
  // The groups in `active` were left alone. They are not tried again before the next Replace().
  void NoteCommitted(const GroupOffsets& committed, const std::vector<Group>& active);
  void NoteFailed() { checked_end_ = kNoOffset; }
  // The groups for which the host has stored less than the source gave, or nothing.
  std::vector<state::ClampedGroup> Behind() const;

 private:
  struct Position {
    GroupOffset source;
    std::optional<GroupOffset> stored;
    // `source.offset` before any LimitTo().
    Offset unlimited;
    bool active = false;
  };

  std::map<Group, Position> positions_;
  int64_t round_ = 0;
  // The committed end at the last Due(), and the highest offset that it had to lower to that.
  Offset checked_end_;
  Offset awaited_end_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_GROUP_POSITIONS_H_
