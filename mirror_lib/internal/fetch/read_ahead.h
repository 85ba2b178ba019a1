#ifndef KMIRROR_INTERNAL_FETCH_READ_AHEAD_H_
#define KMIRROR_INTERNAL_FETCH_READ_AHEAD_H_

// Fetches a partition's next stretch on a second connection, while its feed fetches this one.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "kmirror/internal/fetch/fetcher.h"
#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// It guesses where the feed's fetch will end, and begins a little before. The feed takes the reply
// only once it has itself come that far, and skips what it has. So a bad guess costs only bytes.
//
// Its fetches cannot ask for the check for divergence. But they name the topic's id and the
// leader's epoch, and within one epoch a leader's committed log only grows.
class ReadAhead final : public FetchSink {
 public:
  // Either method may destroy the ReadAhead.
  class Listener {
   public:
    virtual ~Listener() = default;

    virtual void OnReadAhead() = 0;
    // `futile`: another is unlikely to do better soon.
    virtual void OnReadAheadEnded(bool futile) = 0;
  };

  struct Reply {
    FetchedPartition fetched;
    // Good until the end of the executor's task.
    std::shared_ptr<MemoryBudget::Pin> pin;
  };

  // For a feed at `position`, whose next fetch will ask for `turn_bytes`.
  static bool IsWorthwhile(Partition& partition, Offset position, size_t turn_bytes);

  // It has `fetcher` to itself.
  ReadAhead(Partition& partition, Fetcher& fetcher, Listener& listener);
  ~ReadAhead() override;

  // Begins a round, unless one is under way or too little is left.
  void Launch(Offset position, size_t turn_bytes);
  // What follows `position` is on its way, or has come.
  bool Covers(Offset position) const { return from_.known() && from_ <= position; }
  // Ends the round, if its reply has come and covers `position`.
  std::optional<Reply> Take(Offset position);
  // How much of that reply was new. False once the guesses keep failing.
  bool NoteGain(size_t new_bytes, size_t reply_bytes);

  const TopicPartition& partition() const override { return partition_.leadership().partition; }
  PartitionFetch NextFetch() const override { return {partition_.source().id(), from_, kNoEpoch}; }
  void OnFetched(const FetchedPartition& fetched, bool checks_divergence,
                 const std::shared_ptr<MemoryBudget::Pin>& pin) override;
  // The feed's own fetches will show whether the partition is in trouble.
  void OnFetchFailed(const absl::Status& /*status*/) override { listener_.OnReadAheadEnded(false); }
  void OnMoved(Fetcher& fetcher) override { fetcher_ = &fetcher; }

 private:
  // How far the copy had come.
  struct Mark {
    Offset position;
    int64_t copied_bytes = 0;
  };

  static Offset Guess(const Partition& partition, Mark since, Offset position, size_t turn_bytes);
  void Unpin();

  Partition& partition_;
  Fetcher* fetcher_;
  Listener& listener_;
  Scope scope_;
  Mark last_launch_;
  int64_t round_ = 0;
  int64_t last_reply_ = 0;
  int32_t misses_ = 0;
  // Unknown between rounds.
  Offset from_;
  std::optional<Reply> reply_;
  Callback<void> unpin_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_READ_AHEAD_H_
