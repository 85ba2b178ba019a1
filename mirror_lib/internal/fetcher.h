#ifndef KMIRROR_INTERNAL_FETCHER_H_
#define KMIRROR_INTERNAL_FETCHER_H_

// Fetches many partitions from one source broker, over one connection.
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "kmirror/internal/fetch_session.h"
#include "kmirror/internal/mirror_context.h"

namespace kmirror::internal {

// What a fetcher fetches for. Each method may call Fetcher::Update() or Fetcher::Remove().
class FetchSink {
 public:
  virtual ~FetchSink() = default;

  // A reply to the position last given to Update(). Whoever keeps its batches holds `pin`.
  virtual void OnFetched(const FetchedPartition& fetched, bool checks_divergence,
                         const std::shared_ptr<MemoryBudget::Pin>& pin) = 0;
  virtual void OnFetchFailed(const absl::Status& status) = 0;
};

// The next fetch leaves as soon as a reply is handed on, while its appends are still in flight.
class Fetcher {
 public:
  Fetcher(MirrorContext& mirror, FetchChannel channel);
  ~Fetcher();

  // Adds the partition, or moves its position. A sink that is `full` is not fetched for meanwhile.
  void Update(FetchSink& sink, const PartitionFetch& position, bool full);
  // Any reply that is on its way for the partition is dropped.
  void Remove(const TopicPartition& partition);

  // When a fetch last succeeded. Within a session that speaks for every partition, news or not.
  std::optional<absl::Time> last_reply() const { return last_reply_; }
  std::optional<absl::Time> previous_reply() const { return previous_reply_; }
  // Replies are numbered. One that holds no batch at all shows that no partition has any to give.
  int64_t replies() const { return replies_; }
  int64_t last_empty_reply() const { return last_empty_reply_; }
  // A lapse is a time in which no fetch of ours may have been waiting at the source. This is the
  // last reply, perhaps still to come, that can follow one.
  int64_t last_lapse() const { return last_lapse_; }
  bool IsLapse(absl::Duration between_replies) const;

 private:
  void PollAfter(absl::Duration delay);
  void Poll();
  void Send(size_t max_bytes);
  void OnResponse(Result<FetchResponse> response);
  absl::Duration Deliver(const FetchResponse& response);
  void FailAll(const absl::Status& status);

  MirrorContext& mirror_;
  const FetchChannel channel_;
  Scope scope_;
  FetchSession session_;
  Pacer pacer_;
  // A fetch, a timer or a wait for memory is under way, and ends in Poll().
  bool busy_ = false;
  // The fetch in flight was cut off on purpose.
  bool closed_ = false;
  // Room for the fetch in flight.
  std::shared_ptr<MemoryBudget::Pin> reserved_;
  // It follows the traffic, so that idle fetchers reserve little.
  size_t wanted_bytes_;
  std::optional<absl::Time> last_reply_;
  std::optional<absl::Time> previous_reply_;
  int64_t replies_ = 0;
  int64_t last_lapse_ = 0;
  int64_t last_empty_reply_ = 0;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCHER_H_
