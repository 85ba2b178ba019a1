#include "kmirror/internal/context/source_calls.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <set>
#include <utility>

namespace kmirror::internal {
namespace {

// Fetchers count from 0. Probes must not queue behind their long polls.
constexpr int32_t kProbeChannel = -1;
constexpr int32_t kProbeResponseBytesMax = 4 << 20;
constexpr size_t kProbesPerFetchMin = 16;

// A response does not say that it ran out of room, only that it had data for an earlier partition.
Result<Probe> ReadProbe(const FetchedPartition& fetched, Offset offset, bool follows_data) {
  if (fetched.error == ErrorCode::kOffsetOutOfRange) return Probe{.out_of_range = true};
  if (fetched.error != ErrorCode::kNone) return KafkaError(fetched.error);

  Probe probe{.high_watermark = fetched.high_watermark, .log_start = fetched.log_start};
  wire::BatchScanner scanner(fetched.batches, wire::CrcCheck::kVerify);
  while (const wire::BatchHeader* batch = scanner.Next()) {
    if (batch->last_offset >= offset) probe.batches.push_back(*batch);
  }
  if (!probe.batches.empty()) return probe;
  if (!scanner.status().ok()) return scanner.status();
  probe.crowded_out = follows_data && fetched.high_watermark > offset;
  if (probe.crowded_out || fetched.batches.empty()) return probe;
  return RetriableError("a fetch held no whole batch");
}

// Up to `count` of those that wait. A fetch names a partition once, so a second probe stays.
std::vector<size_t> TakeProbes(const std::vector<SourceCalls::ProbeRequest>& probes, size_t count,
                               std::deque<size_t>& waiting) {
  std::vector<size_t> taken;
  std::set<TopicPartition> partitions;
  for (size_t left = std::min(count, waiting.size()); left > 0; --left, waiting.pop_front()) {
    const size_t next = waiting.front();
    if (partitions.insert(probes[next].source.partition).second) {
      taken.push_back(next);
    } else {
      waiting.push_back(next);
    }
  }
  return taken;
}

// Answers the `open` probes that `response` settles, which include the first, and returns the rest.
std::vector<size_t> ReadProbes(const FetchResponse& response,
                               const std::vector<SourceCalls::ProbeRequest>& probes,
                               const std::vector<size_t>& open,
                               std::vector<Result<Probe>>& answers) {
  std::map<TopicPartition, const FetchedPartition*> by_partition;
  for (const FetchedPartition& fetched : response.partitions) {
    by_partition[fetched.partition] = &fetched;
  }
  std::vector<size_t> still_open;
  bool follows_data = false;
  for (const size_t i : open) {
    const FetchedPartition* fetched = by_partition[probes[i].source.partition];
    if (fetched == nullptr) {
      answers[i] = RetriableError("a fetch was throttled, or left the partition out");
      continue;
    }
    answers[i] = ReadProbe(*fetched, probes[i].offset, follows_data);
    follows_data = follows_data || !fetched->batches.empty();
    if (!answers[i].ok() || probes[i].kind == ProbeKind::kGlance) continue;
    if (answers[i]->crowded_out) still_open.push_back(i);
    if (probes[i].kind == ProbeKind::kRead) answers[i]->bytes = fetched->batches;
  }
  return still_open;
}

}  // namespace

size_t BytesOf(const FetchResponse& response) {
  size_t bytes = 0;
  for (const FetchedPartition& fetched : response.partitions) bytes += fetched.batches.size();
  return bytes;
}

struct SourceCalls::BrokerQueues {
  BrokerQueues(SourceCalls& calls, const std::shared_ptr<Executor>& executor, BrokerId broker)
      : starts(executor,
               [&calls, broker](std::vector<SourcePartition> partitions) {
                 return Forward<Offset>(calls.scope_, *calls.client_,
                                        &SourceClient::LogStartOffsets, broker,
                                        std::move(partitions));
               }),
        times(executor,
              [&calls, broker](std::vector<TimeQuery> queries) {
                return Forward<Offset>(calls.scope_, *calls.client_, &SourceClient::OffsetsForTimes,
                                       broker, std::move(queries));
              }),
        epochs(executor,
               [&calls, broker](std::vector<EpochQuery> queries) {
                 return Forward<EpochEnd>(calls.scope_, *calls.client_,
                                          &SourceClient::EndOffsetsForEpochs, broker,
                                          std::move(queries));
               }),
        probes(executor, [&calls, broker](std::vector<ProbeRequest> fetches) {
          return calls.SendProbes(broker, std::move(fetches));
        }) {}

  Batcher<SourcePartition, Offset> starts;
  Batcher<TimeQuery, Offset> times;
  Batcher<EpochQuery, EpochEnd> epochs;
  Batcher<ProbeRequest, Probe> probes;
};

SourceCalls::SourceCalls(Context& context, MemoryBudget& memory, std::string mirror,
                         std::shared_ptr<SourceClient> client)
    : context_(context),
      memory_(memory),
      mirror_(std::move(mirror)),
      client_(std::move(client)),
      scope_(context.host().executor),
      topics_(
          context.host().executor,
          [this](std::vector<std::string> topics) { return DescribeTopics(std::move(topics)); }),
      compactions_(context.host().executor,
                   [this](std::vector<std::string> topics) {
                     return DescribeCompactions(std::move(topics));
                   }),
      lookups_(context.host().executor, [this](std::vector<TopicPartition> partitions) {
        MirrorLookupRequest request{context_.host().cluster_id, std::move(partitions)};
        return Forward<MirrorLookup>(scope_, *client_, &SourceClient::LookUpMirrors,
                                     std::move(request));
      }) {}

SourceCalls::~SourceCalls() = default;

Future<Result<std::shared_ptr<const DescribedTopic>>> SourceCalls::DescribeTopic(
    const std::string& topic) {
  return topics_.Ask(topic);
}

Future<Result<MirrorLookup>> SourceCalls::LookUp(const TopicPartition& partition) {
  return lookups_.Ask(partition);
}

Future<Result<CompactionSettings>> SourceCalls::DescribeCompaction(const std::string& topic) {
  return compactions_.Ask(topic);
}

Future<Result<Offset>> SourceCalls::LogStart(BrokerId leader, const SourcePartition& partition) {
  return QueuesOf(leader).starts.Ask(partition);
}

Future<Result<Offset>> SourceCalls::OffsetForTime(BrokerId leader, const SourcePartition& partition,
                                                  int64_t timestamp_ms) {
  return QueuesOf(leader).times.Ask({partition, timestamp_ms});
}

Future<Result<EpochEnd>> SourceCalls::EndOf(BrokerId leader, const SourcePartition& partition,
                                            LeaderEpoch epoch) {
  return QueuesOf(leader).epochs.Ask({partition, epoch});
}

Future<Result<Probe>> SourceCalls::ProbeAt(BrokerId leader, const SourcePartition& partition,
                                           Offset offset, int32_t max_bytes, ProbeKind kind,
                                           absl::Duration wait) {
  return QueuesOf(leader).probes.Ask({{partition, offset, kNoEpoch, max_bytes}, kind, wait});
}

SourceCalls::BrokerQueues& SourceCalls::QueuesOf(BrokerId broker) {
  std::unique_ptr<BrokerQueues>& queues = brokers_[broker];
  if (!queues) queues = std::make_unique<BrokerQueues>(*this, context_.host().executor, broker);
  return *queues;
}

Task<std::vector<Result<std::shared_ptr<const DescribedTopic>>>> SourceCalls::DescribeTopics(
    std::vector<std::string> topics) {
  std::map<std::string, std::shared_ptr<const DescribedTopic>> described;
  DescribeClusterRequest request;
  request.topics.emplace();
  for (const std::string& name : topics) {
    if (described.try_emplace(name).second) request.topics->push_back(name);
  }
  CO_ASSIGN(SourceCluster cluster, scope_.Call(*client_, &SourceClient::DescribeCluster, request));
  for (SourceTopic& topic : cluster.topics) {
    auto& entry = described[topic.name];
    entry = std::make_shared<DescribedTopic>(
        DescribedTopic{cluster.id, std::move(topic), cluster.abilities});
  }

  const auto missing = std::make_shared<const DescribedTopic>(
      DescribedTopic{cluster.id, {.error = ErrorCode::kUnknownTopicOrPartition}});
  std::vector<Result<std::shared_ptr<const DescribedTopic>>> answers;
  answers.reserve(topics.size());
  for (const std::string& name : topics) {
    answers.emplace_back(described[name] ? described[name] : missing);
  }
  co_return answers;
}

Task<std::vector<Result<CompactionSettings>>> SourceCalls::DescribeCompactions(
    std::vector<std::string> topics) {
  const std::set<std::string> unique(topics.begin(), topics.end());
  const std::vector<std::string> names(unique.begin(), unique.end());
  std::vector<std::string> sent = names;
  auto configs = co_await scope_.Call(*client_, &SourceClient::DescribeEffectiveTopicConfigs, sent);
  if (IsUnsupported(configs.status())) {
    sent = names;
    configs = co_await scope_.Call(*client_, &SourceClient::DescribeTopicConfigs, sent);
  }
  std::vector<Result<CompactionSettings>> by_name;
  for (const Result<Properties>& config : AnswerEach(std::move(configs), names.size())) {
    by_name.push_back(config.ok() ? Result<CompactionSettings>(CompactionOf(*config))
                                  : config.status());
  }
  std::vector<Result<CompactionSettings>> answers;
  answers.reserve(topics.size());
  for (const std::string& name : topics) {
    answers.push_back(by_name[std::ranges::lower_bound(names, name) - names.begin()]);
  }
  co_return answers;
}

Task<std::vector<Result<Probe>>> SourceCalls::SendProbes(BrokerId broker,
                                                         std::vector<ProbeRequest> probes) {
  std::vector<Result<Probe>> answers(probes.size());
  std::deque<size_t> waiting(probes.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  for (size_t count = waiting.size(); !waiting.empty();) {
    const std::vector<size_t> open = TakeProbes(probes, count, waiting);
    FetchRequest request{.channel = {broker, kProbeChannel}, .max_bytes = kProbeResponseBytesMax};
    for (const size_t i : open) {
      request.partitions.push_back(probes[i]);
      request.max_wait = std::max(request.max_wait, probes[i].wait);
    }
    MemoryBudget::Room room(memory_, MemoryBudget::Room::Use::kProbe, 0);
    request.make_room = room.Maker();
    CO_ASSIGN(const FetchResponse response, scope_.Call(*client_, &SourceClient::Fetch, request));
    if (response.error != ErrorCode::kNone) co_return KafkaError(response.error);

    const auto bytes = static_cast<int64_t>(BytesOf(response));
    if (bytes > 0) context_.observer().Count(mirror_, Event::kBytesFetched, bytes);
    const std::vector<size_t> again = ReadProbes(response, probes, open, answers);
    waiting.insert(waiting.begin(), again.begin(), again.end());
    // To name all the rest in each fetch would take time in the square of their number.
    count = kProbesPerFetchMin + 2 * (open.size() - again.size());
    if (response.throttle > absl::ZeroDuration()) {
      CO_TRY(scope_.Sleep(response.throttle));
    }
  }
  co_return answers;
}

}  // namespace kmirror::internal
