// What one broker answers to the mirrors of other clusters, as Kafka does.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_SOURCE_SERVER_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_SOURCE_SERVER_H_

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kmirror/source_client.h"
#include "kmirror/testkit/internal/environment/scheduler.h"

namespace kmirror::testkit::model {

class Partition;
class Process;
struct Origin;
struct Replica;

class SourceServer {
 public:
  explicit SourceServer(Process& process) : process_(process) {}

  // A broker's rack is its id.
  SourceCluster Describe(const DescribeClusterRequest& request, BrokerId rack = kNoBroker) const;
  // Waits for news, up to the request's max_wait.
  void Fetch(FetchRequest request, Callback<FetchResponse> done);
  Result<EpochEnd> EndOffsetForEpoch(const EpochQuery& query) const;
  Result<Offset> LogStartOffset(const SourcePartition& source) const;
  Result<Offset> OffsetForTime(const TimeQuery& query) const;
  std::map<std::string, int64_t> TopicSizes() const;
  Result<Properties> TopicConfig(const std::string& topic) const;
  Result<Properties> EffectiveTopicConfig(const std::string& topic) const;
  Result<Properties> GroupConfig(const std::string& group) const;
  std::vector<Group> Groups() const;
  std::vector<PartitionGroupOffset> GroupOffsets(const Group& group) const;

  // Something has changed that a waiting fetch may want to know.
  void Poke();
  void EvictSessions() { sessions_.clear(); }
  // Fails the fetches that wait.
  void Close();

 private:
  struct Wanted {
    PartitionFetch fetch;
    // As last sent in this session.
    Offset high_watermark;
    Offset log_start;
    // The replica that last answered it without an error, and how that stood then.
    const Replica* replica = nullptr;
    const Replica* known_leader = nullptr;
    LeaderEpoch known_epoch;
    const Origin* tip = nullptr;

    // It is at the log's end, and would get the same answer again. This is much cheaper than that.
    bool AtRest() const;
  };
  struct Session {
    void Amend(FetchRequest& request);

    int32_t id = 0;
    int32_t next_epoch = 1;
    // In the order in which they are served.
    std::list<Wanted> partitions;
    absl::flat_hash_map<TopicPartition, std::list<Wanted>::iterator> places;
  };
  struct WaitingFetch {
    int64_t number = 0;
    std::shared_ptr<Session> session;
    bool incremental = false;
    int32_t max_bytes = 0;
    Callback<FetchResponse> done;
    Micros max_wait = 0;
  };
  struct Located {
    ErrorCode error = ErrorCode::kNone;
    Partition* partition = nullptr;
    Replica* replica = nullptr;
  };

  bool modern() const;
  SourceLeader LeaderOf(Partition& partition) const;
  BrokerId FollowerIn(BrokerId rack, Partition& partition) const;
  Located Locate(const SourcePartition& source, bool followers_answer) const;
  // All of the answer but its batches. Sets `replica` if there may be some.
  FetchedPartition Check(const PartitionFetch& fetch, const Replica*& replica) const;
  absl::StatusOr<std::shared_ptr<Session>> OpenSession(FetchRequest& request);
  bool HasNews(const Session& session) const;
  void Answer(WaitingFetch fetch);
  bool IsInTier(const PartitionFetch& fetch, const Replica& replica) const;

  Process& process_;
  std::map<int32_t, std::shared_ptr<Session>> sessions_;
  std::list<WaitingFetch> waiting_;
  int64_t fetches_begun_ = 0;
  bool poked_ = false;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_SOURCE_SERVER_H_
