#ifndef KMIRROR_INTERNAL_FETCH_FEED_H_
#define KMIRROR_INTERNAL_FETCH_FEED_H_

// One run of fetches for a partition: it checks the batches that come, and appends them uncopied.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "kmirror/internal/alignment/clearance.h"
#include "kmirror/internal/fetch/fetcher.h"
#include "kmirror/internal/fetch/lag_gauge.h"
#include "kmirror/internal/fetch/lapse_guard.h"
#include "kmirror/internal/fetch/read_ahead.h"
#include "kmirror/internal/fetch/restorer.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// The places at which a feed has found records missing, because the source's cleaner got there
// first. Those may have been tombstones or markers: see GapCheck.
struct GapTally {
  // The feed copies past a gap from here on, and ends at any other.
  Offset allowed_from;
  int64_t count = 0;
  // The records that replace the missing ones lie below this. Unknown if no gap has shown it.
  Offset horizon;
};

// It decides nothing: at the first surprise it ends, and the partition is verified again.
class Feed final : public FetchSink, private ReadAhead::Listener {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;

    // The log, or what is known of the source, has moved on.
    virtual void OnFeedProgress() = 0;
    // Called once, from a task of its own, so it may destroy the feed.
    virtual void OnFeedEnded(absl::Status why) = 0;
  };

  // The partition has just been verified.
  Feed(Partition& partition, Fetcher& fetcher, const Clearance& clearance, Listener& listener);
  ~Feed() override;

  // Takes the clearance's reply, before any other. It may call the listener.
  void Resume(const Resumption& resumption) {
    Take(resumption.fetched, /*checks_divergence=*/false, resumption.pin());
  }

  // Nothing is appended after this.
  void End(absl::Status why);
  bool ended() const { return ended_; }

  // The source's follower that it fetches from, and that one's high watermark. Unknown if it
  // fetches from the leader.
  BrokerId follower() const { return follower_; }
  Offset follower_end() const { return follower_end_; }
  // What the leader says meanwhile.
  void NoteLeader(const Probe& probe, Instant asked_at);
  // End(), and the next feeds go to the leader for a while.
  void LeaveFollower(absl::Status why);

  // It fetches no more once Progress::copied_bytes has reached this. Unset for no limit.
  void LimitCopiedBytes(std::optional<int64_t> copied_bytes_max);
  bool at_limit() const { return room() <= 0; }

  // It has stored a batch, or found that there is none to store.
  bool healthy() const { return lag_.healthy(); }
  // Our log's last epoch and end, counting the appends in flight.
  EpochEnd position() const { return {last_epoch_, offset_}; }
  Offset source_start() const { return source_start_; }
  // For news that has not come with a fetch.
  void RaiseSourceStart(Offset start) { source_start_ = std::max(source_start_, start); }
  // The epoch of the batch at which it ended, if that epoch was the reason.
  std::optional<LeaderEpoch> next_epoch() const { return next_epoch_; }
  GapTally& gaps() { return gaps_; }
  std::optional<Instant> last_fetch() const;
  // See PartitionStatus.
  std::optional<int64_t> Lag() const;
  std::optional<absl::Duration> TimeLag() const;

  const TopicPartition& partition() const override { return partition_.leadership().partition; }
  PartitionFetch NextFetch() const override;
  bool ExpectsNoGap() const override { return !partition_.source().compacted(); }
  void OnFetched(const FetchedPartition& fetched, bool checks_divergence,
                 const std::shared_ptr<MemoryBudget::Pin>& pin) override;
  void OnFetchFailed(const absl::Status& status) override;
  void OnMoved(Fetcher& fetcher) override;
  void ReadAheadOn(absl::FunctionRef<Fetcher*()> lend) override;

 private:
  bool full() const;
  bool congested() const;
  int64_t room() const;
  bool MayReadAhead() const;
  // See LagGauge.
  Offset resting_at() const;
  void Leave();
  void LeaveOutOrRejoin();
  void UpdateFetcher();
  Offset next_offset() const override { return offset_; }
  size_t RoomAhead() const override;
  void OnReadAhead() override { TakeReadAhead(); }
  void TakeReadAhead();
  Task<> TakeIfSameTopic(FetchedPartition fetched, bool checks_divergence,
                         std::shared_ptr<MemoryBudget::Pin> pin);
  void Take(const FetchedPartition& fetched, bool checks_divergence,
            const std::shared_ptr<MemoryBudget::Pin>& pin);
  void FollowLogStart(Offset log_start);
  absl::Status Copy(const FetchedPartition& fetched, bool checks_divergence,
                    const std::shared_ptr<MemoryBudget::Pin>& pin);
  absl::Status CheckEpoch(const wire::BatchHeader& batch, bool may_have_diverged);
  absl::Status CheckNoEpochIsExpected(const wire::BatchHeader& batch);
  absl::Status CheckOffsets(const wire::BatchHeader& batch, Offset high_watermark) const;
  absl::Status CheckGap(const wire::BatchHeader& batch, Offset high_watermark);
  void Accept(const wire::BatchHeader& batch);
  size_t AcceptRun(wire::BatchScanner& scanner, const wire::BatchHeader*& batch, size_t bytes_max);
  void Append(absl::Cord batches, const std::shared_ptr<MemoryBudget::Pin>& pin, size_t pinned);
  void OnAppended(size_t bytes, size_t pinned, const Result<AppendResult>& result);

  Partition& partition_;
  Fetcher* fetcher_;
  Listener& listener_;
  const BrokerId follower_;
  Offset follower_end_;
  Scope scope_;
  LagGauge lag_;
  LapseGuard lapses_;
  std::unique_ptr<ReadAhead> ahead_;
  Instant no_read_ahead_until_;
  // In Progress::copied_bytes.
  int64_t no_read_ahead_below_ = 0;
  // Where the next fetch begins.
  Offset offset_;
  // Where the log ends once the appends in flight are done.
  Offset appended_end_;
  size_t in_flight_bytes_ = 0;
  // The responses that those appends keep in memory.
  size_t pinned_bytes_ = 0;
  // Of the last batch that began a reply.
  size_t batch_bytes_ = 0;
  std::optional<int64_t> copied_bytes_max_;
  Offset source_start_;
  // Of the batch before `offset_`.
  LeaderEpoch last_epoch_;
  const LeaderEpoch cleared_epoch_;
  std::optional<LeaderEpoch> next_epoch_;
  GapTally gaps_;
  Restorer restorer_;
  bool holding_reply_ = false;
  // As the fetcher was last told.
  bool left_out_ = false;
  bool ended_ = false;
  Task<> check_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_FEED_H_
