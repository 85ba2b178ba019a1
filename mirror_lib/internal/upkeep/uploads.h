// Lets the host move a copy to its remote tier, and keeps the copy from outrunning that.
#ifndef KMIRROR_INTERNAL_UPKEEP_UPLOADS_H_
#define KMIRROR_INTERNAL_UPKEEP_UPLOADS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "kmirror/internal/fetch/feed.h"

namespace kmirror::internal {

// Lives as long as the feed, which it pauses only while the host is at work on what it may already
// upload. So neither waits for the other. A copy that keeps up is never paused: its disk fills no
// faster than the source's, and a lag would cost records in a failover.
class Uploads {
 public:
  Uploads(Partition& partition, Feed& feed);

  // Cheap when there is nothing to do.
  void Run() {
    if (partition_.capabilities().tiers_logs) RunIfDue();
  }
  // Why the copy waits, or its local part is growing. Empty if all is well.
  std::string Obstacle() const;

 private:
  void RunIfDue();
  Task<> Work();
  Task<> Grant();
  void Pace(int64_t copied_bytes);
  bool AwaitsSettings() const;
  bool IsFarBehind() const;
  Instant LastHeard();

  Partition& partition_;
  Feed& feed_;
  // The host's limit. Unknown until this has set it.
  Offset granted_;
  std::optional<txn::OpenTransaction> oldest_open_;
  bool awaits_settings_ = false;
  // The log was last described before the topic had the source's settings.
  bool lacked_settings_ = false;
  bool paused_ = false;
  // Why the last round failed.
  std::string setback_;
  // Work() is between two rounds.
  bool resting_ = false;
  // The last step that the feed was allowed though the host had no room.
  int64_t overdraft_bytes_ = 0;
  // When the host last had room, or freed some.
  Instant freed_at_;
  // The log's end in the last round, and a time since which it has grown.
  Offset last_end_;
  Instant last_round_;
  Instant grown_since_;
  Task<> work_;
};

// For a partition that has stopped. A start after a rehearsal truncates what follows the stop, so
// that stays out of the tier until local retention needs it there.
Task<> ReleaseUploadsAfterStop(Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_UPLOADS_H_
