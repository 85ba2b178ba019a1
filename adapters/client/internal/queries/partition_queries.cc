#include "kmirror/adapters/client/internal/queries/partition_queries.h"

#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/wire/internal/protocol/offsets.h"

namespace kmirror::client::internal {
namespace {

constexpr int16_t kMetadataWithTopicIds = 10;

// How each of the two queries goes on the wire, and comes back.
struct EpochEnds {
  using Query = EpochQuery;
  using Answer = EpochEnd;
  using Request = wire::OffsetForLeaderEpochRequest;

  static SourcePartition Source(const Query& query) { return query.source; }
  static Request::Partition ToWire(const Query& query) {
    return {query.source.partition.partition, query.source.current_epoch, query.epoch};
  }
  static int32_t Index(const Request::Response::Partition& partition) {
    return partition.partition;
  }
  static Answer FromWire(const Request::Response::Partition& partition) {
    return {partition.leader_epoch, partition.end_offset};
  }
};

struct LogStarts {
  using Query = SourcePartition;
  using Answer = Offset;
  using Request = wire::ListOffsetsRequest;

  static SourcePartition Source(const Query& query) { return query; }
  static Request::Partition ToWire(const Query& query) {
    return {query.partition.partition, query.current_epoch, wire::kEarliestTimestamp};
  }
  static int32_t Index(const Request::Response::Partition& partition) {
    return partition.partition_index;
  }
  static Result<Answer> FromWire(const Request::Response::Partition& partition) {
    if (partition.offset.known()) return partition.offset;
    return KafkaError(ErrorCode::kOffsetNotAvailable, "the source gave no log start offset");
  }
};

struct OffsetsByTime {
  using Query = TimeQuery;
  using Answer = Offset;
  using Request = wire::ListOffsetsRequest;

  static constexpr wire::IsolationLevel kIsolation = wire::IsolationLevel::kReadCommitted;

  static SourcePartition Source(const Query& query) { return query.source; }
  static Request::Partition ToWire(const Query& query) {
    static_assert(kLatestTime == wire::kLatestTimestamp);
    return {query.source.partition.partition, query.source.current_epoch, query.timestamp_ms};
  }
  static int32_t Index(const Request::Response::Partition& partition) {
    return partition.partition_index;
  }
  static Answer FromWire(const Request::Response::Partition& partition) { return partition.offset; }
};

template <typename Kind>
class LeaderQuery {
 public:
  using Queries = std::vector<typename Kind::Query>;
  using Answers = std::vector<Result<typename Kind::Answer>>;

  static Task<Answers> Run(Cluster& cluster, BrokerId leader, Queries queries) {
    if (queries.empty()) co_return Answers();
    CO_ASSIGN(const ConnectionPtr connection,
              cluster.ConnectTo(leader, Cluster::Lane::kPartitions));
    LeaderQuery query(*connection, queries);
    const std::vector<Round> rounds = query.Rounds();
    std::vector<Awaited<Response>> responses;
    responses.reserve(rounds.size());
    for (const Round& round : rounds) responses.push_back(connection->Send(query.ToWire(round)));
    // Neither request can carry a topic id. If the name still has it afterwards, the answers were
    // not from a topic that was made anew.
    std::optional<Awaited<wire::MetadataResponse>> metadata;
    if (std::vector<std::string> topics = query.TopicsWithIds(); !topics.empty()) {
      metadata.emplace(connection->Send(MetadataRequestFor(std::move(topics))));
    }
    for (size_t i = 0; i < rounds.size(); ++i) {
      CO_ASSIGN(const Response response, std::move(responses[i]));
      query.Collect(rounds[i], response);
    }
    if (metadata) {
      CO_ASSIGN(const wire::MetadataResponse response, *std::move(metadata));
      query.CheckTopicIds(response);
    }
    if (std::ranges::any_of(query.answers_, [](const auto& answer) { return !answer.ok(); })) {
      cluster.Doubt();
    }
    co_return std::move(query.answers_);
  }

 private:
  using Request = typename Kind::Request;
  using Response = typename Request::Response;
  // The queries of one request, by their places among all.
  using Round = std::map<TopicPartition, size_t>;

  LeaderQuery(const Connection& connection, const Queries& queries)
      : connection_(connection),
        queries_(queries),
        answers_(queries.size(), RetriableError(connection.address().ToString() +
                                                ": the response leaves the partition out")) {}

  // A request may name a partition only once.
  std::vector<Round> Rounds() const {
    std::vector<Round> rounds;
    std::map<TopicPartition, size_t> seen;
    for (size_t i = 0; i < queries_.size(); ++i) {
      const TopicPartition partition = Kind::Source(queries_[i]).partition;
      const size_t round = seen[partition]++;
      if (round == rounds.size()) rounds.emplace_back();
      rounds[round][partition] = i;
    }
    return rounds;
  }

  Request ToWire(const Round& round) const {
    Request request;
    if constexpr (requires { Kind::kIsolation; }) request.isolation_level = Kind::kIsolation;
    const std::string* topic = nullptr;
    for (const auto& [partition, place] : round) {
      if (topic == nullptr || *topic != partition.topic)
        request.topics.push_back({partition.topic});
      topic = &partition.topic;
      request.topics.back().partitions.push_back(Kind::ToWire(queries_[place]));
    }
    return request;
  }

  void Collect(const Round& round, const Response& response) {
    for (const auto& [topic, partitions] : response.topics) {
      for (const auto& partition : partitions) {
        const auto asked = round.find({topic, Kind::Index(partition)});
        if (asked == round.end()) continue;
        if (partition.error_code == ErrorCode::kNone) {
          answers_[asked->second] = Kind::FromWire(partition);
        } else {
          Refuse(asked->second, partition.error_code);
        }
      }
    }
  }

  std::vector<std::string> TopicsWithIds() const {
    std::vector<std::string> topics;
    if (connection_.VersionOf(wire::kMetadataApi) < kMetadataWithTopicIds) return topics;
    for (const auto& query : queries_) {
      const SourcePartition source = Kind::Source(query);
      if (source.topic_id.known()) topics.push_back(source.partition.topic);
    }
    return topics;
  }

  void CheckTopicIds(const wire::MetadataResponse& response) {
    std::map<std::string, const wire::MetadataResponse::Topic*> topics;
    for (const auto& topic : response.topics) topics[topic.name] = &topic;
    for (size_t i = 0; i < queries_.size(); ++i) {
      const SourcePartition source = Kind::Source(queries_[i]);
      if (!source.topic_id.known() || !answers_[i].ok()) continue;
      const wire::MetadataResponse::Topic* topic = topics[source.partition.topic];
      if (topic == nullptr || topic->error_code != ErrorCode::kNone) {
        Refuse(i, ErrorCode::kUnknownTopicId);
      } else if (topic->topic_id.known() && topic->topic_id != source.topic_id) {
        Refuse(i, ErrorCode::kInconsistentTopicId);
      }
    }
  }

  void Refuse(size_t place, ErrorCode code) {
    answers_[place] = BrokerError(absl::StrCat(connection_.address().ToString(), ": ",
                                               Kind::Source(queries_[place]).partition.ToString()),
                                  code);
  }

  const Connection& connection_;
  const Queries& queries_;
  Answers answers_;
};

}  // namespace

Task<std::vector<Result<EpochEnd>>> EndOffsetsForEpochs(Cluster& cluster, BrokerId leader,
                                                        std::vector<EpochQuery> queries) {
  return LeaderQuery<EpochEnds>::Run(cluster, leader, std::move(queries));
}

Task<std::vector<Result<Offset>>> LogStartOffsets(Cluster& cluster, BrokerId leader,
                                                  std::vector<SourcePartition> partitions) {
  return LeaderQuery<LogStarts>::Run(cluster, leader, std::move(partitions));
}

Task<std::vector<Result<Offset>>> OffsetsForTimes(Cluster& cluster, BrokerId leader,
                                                  std::vector<TimeQuery> queries) {
  return LeaderQuery<OffsetsByTime>::Run(cluster, leader, std::move(queries));
}

}  // namespace kmirror::client::internal
