#ifndef KMIRROR_INTERNAL_FETCH_FETCHER_H_
#define KMIRROR_INTERNAL_FETCH_FETCHER_H_

// Fetches many partitions from one source broker, over one connection.
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kmirror/internal/context/mirror_context.h"
#include "kmirror/internal/fetch/fetch_session.h"
#include "kmirror/internal/fetch/fetch_sink.h"

namespace kmirror::internal {

// The next fetch leaves as soon as a reply is handed on, while its appends are still in flight.
class Fetcher {
 public:
  // It is called between two fetches, so it may move partitions away without wasting a reply.
  class Listener {
   public:
    virtual ~Listener() = default;

    // `bytes` of batches came, `took` after they were asked for.
    virtual void OnReplied(Fetcher& fetcher, size_t bytes, absl::Duration took) = 0;
    virtual void OnFailed(Fetcher& fetcher) = 0;
  };

  // Unless a partition is behind, fetches leave at least `pace` apart.
  Fetcher(MirrorContext& mirror, FetchChannel channel, Listener& listener,
          absl::Duration pace = absl::ZeroDuration());

  // Adds the sink, or notes that its position has moved. One that is `full` is not fetched for.
  void Update(FetchSink& sink, bool full);
  // Any reply that is on its way for the sink is dropped. The connection closes with the last sink.
  void Remove(const FetchSink& sink);
  // The same, and `other` goes on from the sink's position.
  void HandOver(FetchSink& sink, Fetcher& other);

  // For its next fetch, in place of the size that follows from the last reply.
  void SetFetchSize(size_t bytes) { wanted_bytes_ = bytes; }

  int32_t number() const { return channel_.number; }
  // It is one of the pool's extra ones, which come and go.
  bool extra() const { return number() >= mirror_.fetchers_per_broker(); }
  bool fetching() const { return room_.has_value(); }
  // Its last reply had room for several partitions that are behind, and batches of only one. Before
  // 4.2, Kafka reads a remote tier so.
  bool served_only_one() const { return served_only_one_; }
  const FetchSession& session() const { return session_; }
  const ReplyHistory& replies() const { return replies_; }

 private:
  void Wake();
  void PollAfter(absl::Duration delay);
  void Poll();
  size_t WantedBytes() const;
  int32_t PartitionBytesMax(size_t response_bytes) const;
  absl::Duration MaxWait() const;
  void Send(size_t max_bytes);
  void OnResponse(Result<FetchResponse> response);
  void Deliver(const FetchResponse& response);
  void NoteTurns(const FetchResponse& response, size_t bytes);
  void NoteReply(size_t bytes);
  void FailAll(const absl::Status& status);

  MirrorContext& mirror_;
  const FetchChannel channel_;
  Listener& listener_;
  const absl::Duration pace_;
  Scope scope_;
  FetchSession session_;
  Pacer pacer_;
  // A fetch, a timer or a wait for memory is under way, and ends in Poll().
  bool busy_ = false;
  // The fetch in flight was cut off on purpose.
  bool closed_ = false;
  std::optional<MemoryBudget::Room> room_;
  Instant sent_at_;
  size_t asked_bytes_ = 0;
  bool served_only_one_ = false;
  // The empty replies while a partition was owed batches, since all were last level.
  int32_t vain_fetches_ = 0;
  // It follows the traffic, so that idle fetchers reserve little.
  size_t wanted_bytes_ = MemoryBudget::kFetchBytesMin;
  ReplyHistory replies_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_FETCHER_H_
