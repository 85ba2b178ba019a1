#ifndef KMIRROR_INTERNAL_UPKEEP_UPKEEP_H_
#define KMIRROR_INTERNAL_UPKEEP_UPKEEP_H_

// What a partition does beside its feed: this starts each chore when it is due.
#include <cstdint>
#include <string>

#include "kmirror/internal/fetch/feed.h"
#include "kmirror/internal/upkeep/completeness.h"
#include "kmirror/internal/upkeep/drain_check.h"
#include "kmirror/internal/upkeep/follower_watch.h"
#include "kmirror/internal/upkeep/group_upkeep.h"
#include "kmirror/internal/upkeep/source_watch.h"
#include "kmirror/internal/upkeep/trimmer.h"
#include "kmirror/internal/upkeep/uploads.h"

namespace kmirror::internal {

// Lives as long as the feed. Its chores run side by side, so one that is stuck holds up no other,
// and a chore that fails is tried again later.
class Upkeep {
 public:
  static constexpr int64_t kNoRound = 0;

  Upkeep(Partition& partition, Feed& feed, GroupSync& group_sync)
      : partition_(partition), feed_(feed), groups_(partition, feed, group_sync) {}
  ~Upkeep();

  // Starts whatever has become due. Cheap when nothing has.
  void Run();
  void OnRefreshInterval();
  // See Completeness.
  std::string Shortfall() const { return completeness_.Shortfall(); }
  // See Uploads.
  std::string TierObstacle() const { return uploads_.Obstacle(); }
  GroupUpkeep& groups() { return groups_; }
  // Checks the source's identity and epochs, and then JudgeDrained(). With a round of GroupSync it
  // settles the groups too. It fails if the feed ends or another check begins meanwhile. `done`
  // must not act inline.
  void CheckDrained(DrainQuestion question, Callback<DrainStanding> done);

 private:
  void Confirm();
  Task<> AnswerDrain(DrainQuestion question, Callback<DrainStanding> done);
  Task<DrainStanding> Standing(DrainQuestion question);
  Task<> Refresh(bool check_source);

  Partition& partition_;
  Feed& feed_;
  GroupUpkeep groups_;
  bool was_healthy_ = false;
  SourceWatch source_{partition_, feed_};
  FollowerWatch follower_{partition_, feed_};
  Completeness completeness_{partition_, feed_};
  Trimmer trimmer_{partition_, feed_};
  Uploads uploads_{partition_, feed_};
  Task<> refresh_;
  Task<> drain_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_UPKEEP_H_
