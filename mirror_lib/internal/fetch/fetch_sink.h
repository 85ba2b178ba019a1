#ifndef KMIRROR_INTERNAL_FETCH_FETCH_SINK_H_
#define KMIRROR_INTERNAL_FETCH_FETCH_SINK_H_

// What a fetcher fetches for, and what it lets that know.
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "kmirror/async/instant.h"
#include "kmirror/internal/context/memory_budget.h"
#include "kmirror/source_client.h"

namespace kmirror::internal {

class Fetcher;

// One fetcher's successful fetches. Each speaks for all of its partitions, news or not.
struct ReplyHistory {
  // They are numbered from 1.
  int64_t count = 0;
  std::optional<Instant> last;
  std::optional<Instant> previous;
  // One that holds no batch at all shows that no partition has any to give.
  int64_t last_empty = 0;
  // The last reply, perhaps still to come, that can follow a lapse.
  int64_t last_lapse = 0;
  // Of the last. Kafka 2.8 and 3.0 have topic ids, but fetch by name.
  bool checks_topic_id = false;
};

// A lapse is a time in which no fetch of ours may have been waiting at the source.
inline bool IsLapse(absl::Duration between_replies, absl::Duration fetch_wait_max) {
  return between_replies > fetch_wait_max + absl::Milliseconds(250);
}

class FetchSink {
 public:
  virtual ~FetchSink() = default;

  // The reference is good for as long as the sink.
  virtual const TopicPartition& partition() const = 0;
  // Its `max_bytes` is the most that it has room for, or 0 if it leaves that to the fetcher.
  virtual PartitionFetch NextFetch() const = 0;
  // Whether the source must have a batch at any offset below its high watermark.
  virtual bool ExpectsNoGap() const { return false; }

  // These two may call Fetcher::Update() or Fetcher::Remove(). Whoever keeps the batches of a reply
  // holds `pin`.
  virtual void OnFetched(const FetchedPartition& fetched, bool checks_divergence,
                         const std::shared_ptr<MemoryBudget::Pin>& pin) = 0;
  virtual void OnFetchFailed(const absl::Status& status) = 0;

  // Another fetcher of the same source broker has taken over. No reply of the old one follows.
  virtual void OnMoved(Fetcher& fetcher) = 0;

  // Between two of its fetches: gives its partition one more fetcher, if that could use one. It
  // calls `lend` for it, which gives null if there is none.
  virtual void ReadAheadOn(absl::FunctionRef<Fetcher*()> /*lend*/) {}
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_FETCH_SINK_H_
