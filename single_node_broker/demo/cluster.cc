#include "kmirror/single_node_broker/demo/cluster.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/single_node_broker/options.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "kmirror/wire/internal/protocol/group_admin.h"
#include "kmirror/wire/internal/protocol/group_offsets.h"
#include "kmirror/wire/internal/protocol/offsets.h"
#include "kmirror/wire/internal/protocol/produce.h"
#include "kmirror/wire/internal/protocol/topic_admin.h"

namespace kmirror::demo {
namespace {

constexpr int32_t kFetchBytes = 1 << 20;

// The one answer to a request with one question.
template <typename Answer>
Answer Only(std::vector<Answer> answers) {
  if (answers.size() != 1) throw Failure("a broker's response does not fit the request");
  return std::move(answers.front());
}

void MustBeNone(ErrorCode code, const std::string& subject) {
  if (code != ErrorCode::kNone) throw Failure(absl::StrCat(subject, ": ", ErrorName(code)));
}

}  // namespace

Cluster::Cluster(const Properties& settings)
    : settings_(settings.begin(), settings.end()),
      any_broker_(Must(client::BlockingConnection::Create(settings_))) {}

std::vector<std::string> Cluster::CreateMirror(const std::string& mirror,
                                               const Properties& settings) {
  wire::CreateClusterMirrorRequest request = {.mirror_name = mirror};
  for (const auto& [name, value] : settings) request.config.push_back({name, value});
  return Admin(request).warnings;
}

void Cluster::StartMirror(const std::string& mirror, std::vector<std::string> patterns) {
  const wire::StartMirrorTopicsRequest request = {.mirror_name = mirror,
                                                  .topic_patterns = std::move(patterns)};
  for (const auto& [topic, error] : Admin(request).topics) {
    if (error.code == ErrorCode::kNone) continue;
    Must(KafkaError(error.code, "topic '" + topic + "': " + std::string(error.status().message())));
  }
}

DescribedPartitions Cluster::DescribeMirror(const std::string& mirror) {
  const wire::DescribeClusterMirrorsRequest request = {.mirror_names = std::vector{mirror}};
  const wire::DescribedMirror described = Only(Admin(request).mirrors);
  Must(described.error.status());
  DescribedPartitions partitions;
  for (const wire::DescribedTopic& topic : described.topics) {
    // The local topic is still being created.
    if (topic.partitions.empty()) partitions[{topic.topic_name, 0}].state = "UNKNOWN";
    for (const wire::DescribedPartition& partition : topic.partitions) {
      partitions[{topic.topic_name, partition.partition_index}] = partition;
    }
  }
  return partitions;
}

void Cluster::CreateTopic(const std::string& topic, int32_t partitions) {
  const wire::CreateTopicsRequest request = {
      .topics = {{.name = topic, .num_partitions = partitions}}};
  MustBeNone(Only(Send(request).topics).error_code, topic);
}

wire::MetadataResponse::Topic Cluster::DescribeTopic(const std::string& topic) {
  return Metadata(topic).topics.front();
}

absl::StatusOr<Offset> Cluster::Produce(const TopicPartition& partition, const wire::Batch& batch) {
  const absl::Cord bytes(Must(wire::EncodeBatch(batch)));
  const wire::ProduceRequest request = {
      .topics = {{partition.topic, {{partition.partition, bytes}}}}};
  const auto answer = Only(Only(Must(LeaderOf(partition).Send(request)).topics).partitions);
  if (answer.error_code == ErrorCode::kNone) return answer.base_offset;
  return KafkaError(answer.error_code, answer.error_message.value_or(""));
}

OffsetRange Cluster::Offsets(const TopicPartition& partition) {
  client::BlockingConnection& leader = LeaderOf(partition);
  const auto find = [&](int64_t timestamp) {
    const wire::ListOffsetsRequest request = {
        .topics = {
            {partition.topic, {{.partition_index = partition.partition, .timestamp = timestamp}}}}};
    const auto answer = Only(Only(Must(leader.Send(request)).topics).partitions);
    MustBeNone(answer.error_code, partition.ToString());
    return answer.offset;
  };
  return {find(wire::kEarliestTimestamp), find(wire::kLatestTimestamp)};
}

absl::Cord Cluster::Fetch(const TopicPartition& partition, Offset offset) {
  const wire::FetchRequest::Partition asked = {
      .partition = partition.partition, .fetch_offset = offset, .partition_max_bytes = kFetchBytes};
  const wire::FetchRequest request = {
      .topics = {{partition.topic, DescribeTopic(partition.topic).topic_id, {asked}}}};
  wire::FetchResponse response = Must(LeaderOf(partition).Send(request));
  if (response.responses.empty() && response.throttle_time_ms > 0) return {};
  const auto answer = Only(Only(std::move(response.responses)).partitions);
  MustBeNone(answer.error_code, partition.ToString());

  wire::BatchScanner scanner(answer.records, wire::CrcCheck::kVerify);
  while (scanner.Next() != nullptr) {
  }
  Must(scanner.status());
  return answer.records.Subcord(0, scanner.scanned_bytes());
}

absl::Cord Cluster::FetchAll(const TopicPartition& partition) {
  absl::Cord log;
  for (Offset next = Offsets(partition).begin;;) {
    const absl::Cord batches = Fetch(partition, next);
    if (batches.empty()) return log;
    next = wire::ScanHeaders(batches, wire::CrcCheck::kSkip).back().next_offset();
    log.Append(batches);
  }
}

void Cluster::Commit(const std::string& group, const TopicPartition& partition, Offset offset) {
  const wire::OffsetCommitRequest request = {
      .group_id = group, .topics = {{partition.topic, {{partition.partition, offset}}}}};
  MustBeNone(Only(Only(Send(request).topics).partitions).error_code, group);
}

Offset Cluster::Committed(const std::string& group, const TopicPartition& partition) {
  const std::vector<wire::OffsetFetchRequest::Topic> topics = {
      {partition.topic, {partition.partition}}};
  const auto answer = Only(Send(wire::OffsetFetchRequest{.groups = {{group, topics}}}).groups);
  MustBeNone(answer.error_code, group);
  return Only(Only(answer.topics).partitions).committed_offset;
}

wire::MetadataResponse Cluster::Metadata(const std::string& topic) {
  const std::vector<wire::MetadataRequest::Topic> topics = {{.name = topic}};
  wire::MetadataResponse response =
      Send(wire::MetadataRequest{.topics = topics, .allow_auto_topic_creation = false});
  MustBeNone(Only(response.topics).error_code, topic);
  return response;
}

client::BlockingConnection& Cluster::LeaderOf(const TopicPartition& partition) {
  const wire::MetadataResponse metadata = Metadata(partition.topic);
  for (const wire::MetadataResponse::Partition& known : metadata.topics.front().partitions) {
    if (known.partition_index != partition.partition) continue;
    const auto leader = std::ranges::find(metadata.brokers, known.leader_id,
                                          &wire::MetadataResponse::Broker::node_id);
    if (leader == metadata.brokers.end()) break;
    const auto advertised = broker::Address::Advertised(leader->host, leader->port);
    if (!advertised) throw Failure(partition.ToString() + ": its leader has no usable address");
    const std::string address = advertised->ToString();
    std::unique_ptr<client::BlockingConnection>& connection = leaders_[address];
    if (!connection) {
      Properties settings = settings_;
      settings["bootstrap.servers"] = address;
      connection = Must(client::BlockingConnection::Create(settings));
    }
    return *connection;
  }
  throw Failure(absl::StrCat(partition.ToString(), " has no leader"));
}

}  // namespace kmirror::demo
