#ifndef KMIRROR_INTERNAL_CONTEXT_SOURCE_CALLS_H_
#define KMIRROR_INTERNAL_CONTEXT_SOURCE_CALLS_H_

// One partition's questions to the source, batched with those of the mirror's other partitions.
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kmirror/async/batcher.h"
#include "kmirror/internal/config/topic_settings.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/memory_budget.h"
#include "kmirror/source_client.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::internal {

struct DescribedTopic {
  std::string cluster_id;
  SourceTopic topic;
  SourceAbilities abilities;
};

// What a single fetch shows of a source partition.
struct Probe {
  bool out_of_range = false;
  // Only after a glance: the source may have batches for which its response had no room.
  bool crowded_out = false;
  Offset high_watermark;
  Offset log_start;
  // From the first that reaches the offset. Empty only if the source has none to give.
  std::vector<wire::BatchHeader> batches;
  // Only after a read. As they came: they hold those batches, and perhaps others before and after.
  absl::Cord bytes;
};

enum class ProbeKind : uint8_t {
  // It is not repeated if others have filled the response. So any number of them cost one fetch.
  kGlance,
  kHeaders,
  // It keeps its response in memory until every probe of the call is answered, so it is for a few.
  kRead,
};

// Of all its batches.
size_t BytesOf(const FetchResponse& response);

// Each source broker has queues of its own, so a dead one delays only its own partitions.
class SourceCalls {
 public:
  SourceCalls(Context& context, MemoryBudget& memory, std::string mirror,
              std::shared_ptr<SourceClient> client);
  ~SourceCalls();

  Future<Result<std::shared_ptr<const DescribedTopic>>> DescribeTopic(const std::string& topic);
  Future<Result<MirrorLookup>> LookUp(const TopicPartition& partition);
  Future<Result<CompactionSettings>> DescribeCompaction(const std::string& topic);

  Future<Result<Offset>> LogStart(BrokerId leader, const SourcePartition& partition);
  Future<Result<Offset>> OffsetForTime(BrokerId leader, const SourcePartition& partition,
                                       int64_t timestamp_ms);
  Future<Result<EpochEnd>> EndOf(BrokerId leader, const SourcePartition& partition,
                                 LeaderEpoch epoch);
  // Only a probe that may `wait` is served from tiered storage.
  Future<Result<Probe>> ProbeAt(BrokerId leader, const SourcePartition& partition, Offset offset,
                                int32_t max_bytes, ProbeKind kind, absl::Duration wait = {});

  struct ProbeRequest : PartitionFetch {
    ProbeKind kind = ProbeKind::kHeaders;
    absl::Duration wait;
  };

 private:
  struct BrokerQueues;

  BrokerQueues& QueuesOf(BrokerId broker);
  Task<std::vector<Result<std::shared_ptr<const DescribedTopic>>>> DescribeTopics(
      std::vector<std::string> topics);
  Task<std::vector<Result<CompactionSettings>>> DescribeCompactions(
      std::vector<std::string> topics);
  Task<std::vector<Result<Probe>>> SendProbes(BrokerId broker, std::vector<ProbeRequest> probes);

  Context& context_;
  MemoryBudget& memory_;
  std::string mirror_;
  std::shared_ptr<SourceClient> client_;
  Scope scope_;
  Batcher<std::string, std::shared_ptr<const DescribedTopic>> topics_;
  Batcher<std::string, CompactionSettings> compactions_;
  Batcher<TopicPartition, MirrorLookup> lookups_;
  std::map<BrokerId, std::unique_ptr<BrokerQueues>> brokers_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_SOURCE_CALLS_H_
