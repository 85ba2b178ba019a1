// The periodic look at a partition's source. A fetch does not always fail by itself when that
// changes.
#ifndef KMIRROR_INTERNAL_UPKEEP_SOURCE_WATCH_H_
#define KMIRROR_INTERNAL_UPKEEP_SOURCE_WATCH_H_

#include "kmirror/internal/fetch/feed.h"

namespace kmirror::internal {

// Ends the feed, and fails, unless the source continues it from `ours`.
Task<> CheckContinues(Partition& partition, Feed& feed, EpochEnd ours);

// Lives as long as the feed.
class SourceWatch {
 public:
  SourceWatch(Partition& partition, Feed& feed) : partition_(partition), feed_(feed) {}

  // Ends the feed if fresh metadata, or a changed batch, contradicts it.
  Task<> Check();
  // Brings the record up to date with what the feed has learnt.
  Task<> Store();

 private:
  Task<> CheckSameTopic();

  Partition& partition_;
  Feed& feed_;
  // The batches below it are known to be of one topic.
  Offset compared_end_ = partition_.log().end();
};

// For a partition that is PAUSED or FAILED. It learns the source's epoch, which a stop must pass,
// and keeps its upstream true for those who look for loops.
Task<> WatchSource(Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_SOURCE_WATCH_H_
