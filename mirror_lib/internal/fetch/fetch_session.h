#ifndef KMIRROR_INTERNAL_FETCH_FETCH_SESSION_H_
#define KMIRROR_INTERNAL_FETCH_FETCH_SESSION_H_

// A fetcher's partitions, and what the source broker remembers of them.
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "kmirror/internal/fetch/fetch_sink.h"
#include "kmirror/source_client.h"

namespace kmirror::internal {

// Kafka's fetch session (KIP-227): once one is established, a request lists only what has changed,
// so idle partitions cost nothing. Without one, each request lists them all.
//
// A source serves partitions in order until the response is full, and those that it has served go
// to the back. A partition's turn is its place in that order.
class FetchSession {
 public:
  // Adds the sink, or notes that its position has moved.
  void Update(FetchSink& sink, bool full);
  void Remove(const FetchSink& sink);
  // Adds a sink as it stands in `other`.
  void Adopt(FetchSink& sink, const FetchSession& other);

  size_t size() const { return entries_.size(); }
  bool has_work() const { return entries_.size() > full_count_; }
  // In the order of their turns.
  std::vector<FetchSink*> Sinks() const;

  // Fills in the session's fields and the partitions. A session that exists is kept in any case.
  FetchRequest NextRequest(bool wants_session);
  // That request leaves out a partition that is to come back soon.
  bool left_some_out() const { return full_count_ > 0 || !changed_.empty(); }
  void OnResponse(int32_t session_id);
  // The sink for a partition of the response. Null if the request was not made for that sink.
  FetchSink* SinkFor(const TopicPartition& partition) const;

  // After the sinks have taken the response.
  void NoteTurns(const FetchResponse& response);
  // The partitions that are behind, and have not been passed over since that was seen. The high
  // watermark alone would count a tail that compaction has emptied.
  const std::map<int64_t, FetchSink*>& backlogs() const { return backlogs_; }

  // Those of them that the last request was made for.
  size_t AskedBacklogs() const;
  // Those of them for which `response` has batches. Call it before NoteTurns().
  size_t ServedBacklogs(const FetchResponse& response) const;
  // A partition that is behind has been asked for in vain, as when a read from a remote tier takes
  // longer than the fetch would wait.
  bool is_owed_batches() const { return owed_count_ > 0; }

  bool established() const { return epoch_ > 0; }
  // The next request lists everything, and asks for a new session.
  void Reset() { epoch_ = 0; }

 private:
  struct Entry {
    FetchSink* sink = nullptr;
    int64_t turn = 0;
    bool full = false;
    // The source fetches it for this sink.
    bool requested = false;
    bool changed = false;
    bool owed = false;
    // Its feed has just begun, and no request has named it yet.
    bool joins = false;
    Offset high_watermark;

    bool is_behind() const { return sink->NextFetch().offset < high_watermark; }
  };

  // The keys point into the sinks, which spares each partition a copy of its topic's name.
  struct ByValue {
    size_t operator()(const TopicPartition* id) const { return absl::Hash<TopicPartition>()(*id); }
    bool operator()(const TopicPartition* a, const TopicPartition* b) const { return *a == *b; }
  };

  void ListAll(FetchRequest& request);
  void ListChanges(FetchRequest& request);
  void NoteTurn(const FetchedPartition& fetched);
  void PassOver(int64_t before_turn);
  void SetOwed(Entry& entry, bool owed);

  absl::flat_hash_map<const TopicPartition*, Entry, ByValue, ByValue> entries_;
  std::vector<TopicPartition> changed_;
  std::map<TopicPartition, SourcePartition> forgotten_;
  // By turn.
  std::map<int64_t, FetchSink*> backlogs_;
  int64_t turns_ = 0;
  size_t full_count_ = 0;
  size_t owed_count_ = 0;
  int32_t id_ = 0;
  int32_t epoch_ = 0;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_FETCH_SESSION_H_
