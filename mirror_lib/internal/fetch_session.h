#ifndef KMIRROR_INTERNAL_FETCH_SESSION_H_
#define KMIRROR_INTERNAL_FETCH_SESSION_H_

// A fetcher's partitions, and what the source broker remembers of them.
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <set>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kmirror/source_client.h"

namespace kmirror::internal {

class FetchSink;

// Kafka's fetch session (KIP-227): once one is established, a request lists only what has changed,
// so idle partitions cost nothing. Without one, each request lists them all.
class FetchSession {
 public:
  void Update(FetchSink& sink, const PartitionFetch& position, bool full);
  void Remove(const TopicPartition& partition);

  bool empty() const { return order_.empty(); }
  bool has_work() const { return order_.size() > full_count_; }
  std::vector<FetchSink*> Sinks() const;

  // Fills in the session's fields and the partitions.
  FetchRequest NextRequest();
  // That request leaves out a partition that is to come back soon.
  bool left_some_out() const { return full_count_ > 0 || !changed_.empty(); }
  void OnResponse(int32_t session_id);
  // The sink for a partition of the response. Null if the request was not made for that sink.
  FetchSink* Served(const TopicPartition& partition, bool with_data);

  // How many partitions were still behind after their last turn, and have not been passed over
  // since. The high watermark alone would count a tail that compaction has emptied.
  size_t backlogs() const { return backlog_turns_.size(); }
  // After a partition's batches have moved its position.
  void NoteTurn(const TopicPartition& partition, Offset high_watermark);
  void ForgetBacklogs() { backlog_turns_.clear(); }

  bool established() const { return epoch_ > 0; }
  // The next request lists everything, and asks for a new session.
  void Reset() { epoch_ = 0; }

 private:
  struct Entry {
    FetchSink* sink = nullptr;
    PartitionFetch position;
    bool full = false;
    // The source fetches it for this sink.
    bool requested = false;
    bool changed = false;
    int64_t last_turn = 0;
  };

  void ListAll(FetchRequest& request);
  void ListChanges(FetchRequest& request);

  // A source serves a request in order until it is full, so those last served go to the back.
  std::list<Entry> order_;
  absl::flat_hash_map<TopicPartition, std::list<Entry>::iterator> entries_;
  std::vector<TopicPartition> changed_;
  std::map<TopicPartition, SourcePartition> forgotten_;
  std::set<int64_t> backlog_turns_;
  int64_t turns_ = 0;
  size_t full_count_ = 0;
  int32_t id_ = 0;
  int32_t epoch_ = 0;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_SESSION_H_
