#ifndef KMIRROR_INTERNAL_UPKEEP_GROUP_UPKEEP_H_
#define KMIRROR_INTERNAL_UPKEEP_GROUP_UPKEEP_H_

// Validates and commits one partition's share of each round of GroupSync.
#include <cstdint>
#include <optional>
#include <string>

#include "kmirror/internal/fetch/feed.h"
#include "kmirror/internal/partition/partition.h"
#include "kmirror/internal/upkeep/group_sync.h"

namespace kmirror::internal {

// Lives as long as the feed.
class GroupUpkeep {
 public:
  GroupUpkeep(Partition& partition, Feed& feed, GroupSync& sync)
      : partition_(partition), feed_(feed), sync_(sync), first_round_(sync.round() + 1) {}
  ~GroupUpkeep();

  // Commits whatever has become due. Cheap when nothing has.
  void Run();
  // Asks for a round, unless the partition has had the last one.
  void WantRound();
  // Whether it takes it: only offsets that were read during this feed can be validated.
  bool Take(GroupReading reading);
  // Stores everything of that round or a later one. Gives what keeps a group from standing where
  // it does on the source, if anything does.
  Task<std::string> SettleForDrain(int64_t round);

 private:
  bool IsDue() const { return offer_ || partition_.groups().MayBeDue(partition_.log()); }
  Task<> Work();
  Task<> Validate(GroupReading reading);
  void NoteWhetherFilled();

  Partition& partition_;
  Feed& feed_;
  GroupSync& sync_;
  const int64_t first_round_;
  std::optional<GroupReading> offer_;
  // The last round that was taken, until it is finished; else 0.
  int64_t open_round_ = 0;
  int64_t validated_round_ = 0;
  // The last round that had begun when the log got its first batch. Unset while it has none.
  std::optional<int64_t> filled_in_round_;
  Task<> work_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_GROUP_UPKEEP_H_
