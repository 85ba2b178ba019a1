#ifndef KMIRROR_INTERNAL_FETCH_LAG_GAUGE_H_
#define KMIRROR_INTERNAL_FETCH_LAG_GAUGE_H_

// Judges from a feed's replies how far its copy is behind. It never claims zero without proof.
#include <algorithm>
#include <cstdint>
#include <optional>

#include "kmirror/internal/fetch/fetch_sink.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// `resting_at` is the feed's position, or unknown while it has fetched bytes that are not yet in
// the log.
class LagGauge {
 public:
  LagGauge(Partition& partition, const ReplyHistory& replies, bool of_follower)
      : partition_(partition), replies_(&replies), of_follower_(of_follower) {}

  // The feed has stored a batch, or found that there is none to store.
  bool healthy() const { return healthy_; }
  void NoteHealthy();

  // As soon as a reply names the partition.
  void NoteReply();
  // What it says of the source's end, even if its batches are held back.
  void NoteSourceEnd(const FetchedPartition& fetched, Offset position);
  // A reply on another connection, which came at that time, has been taken.
  void NoteReadAhead(Instant came_at);
  // A follower may be behind, or cut off. So its replies count only up to the time at which the
  // leader was last asked for its high watermark.
  void NoteLeaderEnd(Offset high_watermark, Instant asked_at);
  // The fetcher's replies no longer speak for the partition.
  void NoteLeftOut();
  // The partition is fetched again, after a time in which it was left out.
  void NoteRejoin();
  // The feed goes on with these replies.
  void NoteMove(const ReplyHistory& replies, Offset resting_at);
  // Leaves what it knows in the partition's progress, for the time after the feed.
  void Save(Offset resting_at);

  std::optional<Instant> last_fetch() const;
  // See PartitionStatus.
  std::optional<int64_t> Lag(Offset resting_at) const;
  std::optional<absl::Duration> TimeLag(Offset resting_at) const;

 private:
  // The source has nothing more to give, whatever its high watermark says.
  bool IsDrained(Offset resting_at) const;
  void NoteLevelAt(std::optional<Instant> time);
  std::optional<Instant> Vouched(std::optional<Instant> time) const {
    return of_follower_ ? std::min(time, leader_asked_at_) : time;
  }

  Partition& partition_;
  const ReplyHistory* replies_;
  const bool of_follower_;
  Offset leader_end_;
  std::optional<Instant> leader_asked_at_;
  // An empty reply before this one says nothing of what the source has for this partition now.
  int64_t last_news_ = 0;
  // The first reply to a fetch that included the partition, since it was last left out.
  int64_t included_from_ = 0;
  bool healthy_ = false;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_LAG_GAUGE_H_
