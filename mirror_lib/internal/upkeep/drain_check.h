#ifndef KMIRROR_INTERNAL_UPKEEP_DRAIN_CHECK_H_
#define KMIRROR_INTERNAL_UPKEEP_DRAIN_CHECK_H_

// Whether a partition could stop now, and leave nothing behind on its source.
#include <cstdint>
#include <string>

#include "kmirror/internal/fetch/feed.h"

namespace kmirror::internal {

struct DrainQuestion {
  // The round of GroupSync whose offsets are to be settled, or Upkeep::kNoRound.
  int64_t group_round = 0;
  // Where a write gate has closed the source, if one has. Only the markers of producers that keep
  // trying can follow, and they may never end.
  Offset closed_at;
};

struct DrainStanding {
  // The source's high watermark, and the offsets below it that are still to copy.
  Offset source_end;
  int64_t lag = -1;
  // Empty if it could.
  std::string obstacle;
};

// It goes by what the source answers from now on, never by the last fetch.
Task<DrainStanding> JudgeDrained(Partition& partition, const Feed& feed, Offset closed_at);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_DRAIN_CHECK_H_
