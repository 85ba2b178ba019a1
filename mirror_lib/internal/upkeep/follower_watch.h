// Holds a feed that fetches from a follower of the source against that partition's leader.
#ifndef KMIRROR_INTERNAL_UPKEEP_FOLLOWER_WATCH_H_
#define KMIRROR_INTERNAL_UPKEEP_FOLLOWER_WATCH_H_

#include "kmirror/internal/fetch/feed.h"

namespace kmirror::internal {

// Lives as long as the feed. It does nothing for one that fetches from the leader.
class FollowerWatch {
 public:
  FollowerWatch(Partition& partition, Feed& feed) : partition_(partition), feed_(feed) {
    if (feed.follower().known()) work_.Run(Watch());
  }

 private:
  Task<> Watch();

  Partition& partition_;
  Feed& feed_;
  Task<> work_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_FOLLOWER_WATCH_H_
