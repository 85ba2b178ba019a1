#ifndef KMIRROR_INTERNAL_UPKEEP_GAP_CHECK_H_
#define KMIRROR_INTERNAL_UPKEEP_GAP_CHECK_H_

// Finds out whether the gaps that the source's cleaner has left in a copy are harmless.
//
// A missing record is harmless once the copy holds the later one that replaces it. A missing
// tombstone or marker is not, if the copy holds what it was for. The source keeps those for
// delete.retention.ms, so a gap that was copied soon after the copy was level hides none. Any other
// gap has the two logs compared.
#include <cstdint>
#include <optional>
#include <string>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

class Feed;

// Lives as long as the feed.
class GapCheck {
 public:
  GapCheck(Partition& partition, Feed& feed) : partition_(partition), feed_(feed) {}

  // There are gaps that are not known to be harmless.
  bool pending() const;
  // Run() could get further with them now.
  bool due() const;
  // What a comparison has found wrong with the copy. Empty if nothing.
  const std::string& flaw() const { return flaw_; }

  // Takes the next step. Without gaps it only notes when the copy was level.
  Task<> Run();

 private:
  // The source as it was at one time.
  struct Sighting {
    // The copy is level with it once it has committed `level.offset`.
    epoch::Level level;
    Offset high_watermark;
  };

  bool HasNewEmptyTail() const;
  Task<Sighting> Look();
  Task<bool> IsTimely(LeaderEpoch source_epoch);
  Task<> Compare(epoch::Level now);
  Task<> AwaitReopened();
  Task<> Vouch();
  Task<> NoteLevel(epoch::Level now);

  Partition& partition_;
  Feed& feed_;
  // The next level, which the copy has yet to reach.
  std::optional<epoch::Level> goal_;
  // The source's high watermark when it was last found to have no batch left beyond our end.
  Offset empty_tail_end_;
  // The number of gaps that the last comparison has covered.
  std::optional<int64_t> compared_gaps_;
  std::string flaw_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_GAP_CHECK_H_
