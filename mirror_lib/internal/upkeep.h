#ifndef KMIRROR_INTERNAL_UPKEEP_H_
#define KMIRROR_INTERNAL_UPKEEP_H_

// What a partition does beside its feed: trimming, group offsets and the periodic checks.
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "kmirror/internal/completeness.h"
#include "kmirror/internal/drain_check.h"
#include "kmirror/internal/feed.h"
#include "kmirror/internal/group_sync.h"

namespace kmirror::internal {

// Lives as long as the feed. Its chores run side by side, so one that is stuck holds up no other,
// and a chore that fails is tried again later.
class Upkeep {
 public:
  static constexpr int64_t kAnyRound = std::numeric_limits<int64_t>::max();

  Upkeep(Partition& partition, Feed& feed, GroupSync& group_sync);
  ~Upkeep();

  // Starts whatever has become due. Cheap when nothing has.
  void Run();
  void OnRefreshInterval();
  // See Completeness.
  std::string Shortfall() const { return completeness_.Shortfall(); }
  // Whether it takes them: only offsets that were read during this feed can be validated.
  bool TakeGroupOffsets(GroupOffsets offsets, int64_t round);
  // Checks the source's identity and epochs, and then JudgeDrained(). It fails unless this feed was
  // there for that round of GroupSync, and if the feed ends or another check begins meanwhile.
  // `done` must not act inline.
  void CheckDrained(int64_t group_round, Callback<DrainStanding> done);

 private:
  struct Offer {
    GroupOffsets offsets;
    int64_t round = 0;
  };

  Offset TrimTarget() const;
  Task<> Trim();
  Task<> SyncGroups();
  Task<> Validate(Offer offer);
  Task<> CheckEpoch(EpochEnd ours);
  Task<> AnswerDrain(int64_t group_round, Callback<DrainStanding> done);
  Task<DrainStanding> Standing(int64_t group_round);
  Task<> Refresh(bool check_source);
  Task<> CheckSource();
  Task<> CheckSameTopic();

  Partition& partition_;
  Feed& feed_;
  GroupSync& group_sync_;
  const int64_t first_round_;
  std::optional<Offer> offer_;
  // The last round that was taken, until it is finished; else 0.
  int64_t open_round_ = 0;
  bool was_healthy_ = false;
  bool can_trim_ = true;
  // The batches below it are known to be of one topic.
  Offset compared_end_ = partition_.log().end();
  Completeness completeness_{partition_, feed_};
  Task<> trim_;
  Task<> groups_;
  Task<> refresh_;
  Task<> drain_;
};

// The periodic check of a partition that is PAUSED or FAILED. It learns the source's epoch, which a
// stop must pass, and keeps its upstream true for those who look for loops.
Task<> WatchSource(Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_H_
