// Fetches the stretches of a partition that lie ahead of its feed, each on a connection of its own.
#ifndef KMIRROR_INTERNAL_FETCH_READ_AHEAD_H_
#define KMIRROR_INTERNAL_FETCH_READ_AHEAD_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "kmirror/internal/fetch/fetcher.h"
#include "kmirror/internal/fetch/stride.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// The feed takes a reply only once it has itself come to the offset that was asked for, and skips
// what it has. It fetches whatever no stretch covers. So a bad guess costs only bytes or time.
//
// These fetches cannot ask for the check for divergence. But they name the topic's id and the
// leader's epoch, and the feed checks again wherever such a reply begins in another epoch.
class ReadAhead {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;

    // Where the feed's next fetch would begin.
    virtual Offset next_offset() const = 0;
    // How many bytes beyond that it could take.
    virtual size_t RoomAhead() const = 0;
    // A reply has come, or a stretch has been given up. It is called from a task of its own, so it
    // may destroy the ReadAhead.
    virtual void OnReadAhead() = 0;
  };

  struct Reply {
    FetchedPartition fetched;
    Instant came_at;
    // Good until the end of the executor's task.
    std::shared_ptr<MemoryBudget::Pin> pin;
  };

  // The partition's topic id and leader epoch on the source are known.
  ReadAhead(Partition& partition, Stride stride, Listener& listener);

  // Borrows one more fetcher, if that would have a stretch to fetch. It has it to itself, until it
  // fails or is taken back.
  void Grow(absl::FunctionRef<Fetcher*()> lend);
  // Gives a stretch to each idle fetcher, as far as there is room.
  void Launch();

  // What follows `position` is on its way, or has come.
  bool Covers(Offset position) const;
  // The `max_bytes` of the feed's own fetch, so that it ends where the next stretch begins.
  int32_t AskFrom(Offset position) const;
  // The first reply, if that covers `position`.
  std::optional<Reply> Take(Offset position);

  // It holds nothing, and will fetch nothing more.
  bool ended() const;
  // Another is unlikely to do better soon.
  bool futile() const { return futile_; }
  size_t wasted_bytes() const { return stride_.wasted_bytes() + dropped_bytes_; }

 private:
  // One connection's part. It fetches `stretch`, in as many fetches as that takes.
  class Stripe final : public FetchSink {
   public:
    Stripe(ReadAhead& ahead, Fetcher& fetcher);
    ~Stripe() override { fetcher_->Remove(*this); }

    // Empty while it is idle.
    OffsetRange stretch() const { return stretch_; }
    void Fetch(OffsetRange stretch);

    const TopicPartition& partition() const override;
    PartitionFetch NextFetch() const override;
    void OnFetched(const FetchedPartition& fetched, bool checks_divergence,
                   const std::shared_ptr<MemoryBudget::Pin>& pin) override;
    // The feed's own fetches will show whether the partition is in trouble.
    void OnFetchFailed(const absl::Status& /*status*/) override { ahead_.Dismiss(*this); }
    void OnMoved(Fetcher& fetcher) override { fetcher_ = &fetcher; }
    void ReadAheadOn(absl::FunctionRef<Fetcher*()> lend) override { ahead_.Grow(lend); }

   private:
    ReadAhead& ahead_;
    Fetcher* fetcher_;
    OffsetRange stretch_;
    int64_t last_reply_ = 0;
  };

  // A reply that counts against the memory budget until it is taken or dropped.
  struct Held {
    Held(Reply reply, MemoryBudget& memory);
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() { std::move(unpin)(absl::OkStatus()); }

    Reply reply;
    Callback<void> unpin;
  };

  // Empty if too little is left, or there is no room for it. `promised` is the memory that the
  // fetchers have yet to reserve for stretches that they have just been given.
  OffsetRange NextStretch(size_t promised) const;
  size_t BytesAhead() const;
  void OnReply(Stripe& stripe, Reply reply);
  void Dismiss(const Stripe& stripe);
  void GiveUp();
  void Tell();
  void Watch();

  Partition& partition_;
  Listener& listener_;
  Scope scope_;
  Stride stride_;
  std::list<Stripe> stripes_;
  // By the offset that each was asked for.
  std::map<Offset, Held> replies_;
  // The end of the last stretch.
  Offset frontier_;
  int64_t taken_ = 0;
  size_t dropped_bytes_ = 0;
  int32_t empty_replies_ = 0;
  bool futile_ = false;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_READ_AHEAD_H_
