#include "kmirror/adapters/client/internal/queries/cluster.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {
namespace {

constexpr size_t kMaxBrokers = 4096;
// Besides every bootstrap server. It bounds the time that a call takes when all are silent.
constexpr int kMaxOtherBrokersTried = 3;
// Before this version a leader epoch can stay stale for a whole reassignment.
constexpr int16_t kMetadataWithReliableEpochs = 9;
// Before this version a broker creates the topics that it is asked about.
constexpr int16_t kMetadataWithoutCreation = 4;

SourceTopic ToSourceTopic(const wire::MetadataResponse::Topic& topic, bool reliable_epochs) {
  SourceTopic result{.name = topic.name,
                     .id = topic.topic_id,
                     .error = topic.error_code,
                     .internal = topic.is_internal};
  if (!IsLegalName(topic.name)) result.error = ErrorCode::kInvalidTopic;
  if (result.error != ErrorCode::kNone) return result;
  // Partitions come in any order, and a broker that is catching up may leave some out.
  result.leaders.resize(topic.partitions.size());
  for (const wire::MetadataResponse::Partition& partition : topic.partitions) {
    const auto index = static_cast<size_t>(partition.partition_index);
    if (index >= result.leaders.size()) {
      result.error = ErrorCode::kLeaderNotAvailable;
      result.leaders.clear();
      return result;
    }
    result.leaders[index] = {partition.leader_id,
                             reliable_epochs ? partition.leader_epoch : kNoEpoch};
  }
  const auto replicas = [](const auto& partition) { return partition.replica_nodes.size(); };
  const auto fewest = std::ranges::min_element(topic.partitions, {}, replicas);
  if (fewest != topic.partitions.end()) result.replicas = static_cast<int32_t>(replicas(*fewest));
  return result;
}

std::set<BrokerId> BrokersIn(const std::string& rack, const wire::MetadataResponse& response) {
  std::set<BrokerId> brokers;
  for (const wire::MetadataResponse::Broker& broker : response.brokers) {
    if (!rack.empty() && broker.rack == rack) brokers.insert(broker.node_id);
  }
  return brokers;
}

// The order of the replicas spreads the partitions over a rack's brokers, and outlasts the ISR's.
void AddNearerFollowers(const wire::MetadataResponse::Topic& topic, const std::set<BrokerId>& near,
                        SourceTopic& result) {
  if (near.empty() || result.leaders.empty()) return;
  result.nearer_followers.resize(result.leaders.size());
  for (const wire::MetadataResponse::Partition& partition : topic.partitions) {
    const auto found = std::ranges::find_if(partition.replica_nodes, [&](BrokerId id) {
      return near.contains(id) && std::ranges::count(partition.isr_nodes, id) > 0;
    });
    if (near.contains(partition.leader_id) || found == partition.replica_nodes.end()) continue;
    result.nearer_followers[partition.partition_index] = *found;
  }
}

std::vector<SourceTopic> InOrder(const std::vector<std::string>& names,
                                 const std::vector<SourceTopic>& topics, ErrorCode if_left_out) {
  std::map<absl::string_view, const SourceTopic*> by_name;
  for (const SourceTopic& topic : topics) by_name[topic.name] = &topic;
  std::vector<SourceTopic> ordered;
  ordered.reserve(names.size());
  for (const std::string& name : names) {
    const auto found = by_name.find(name);
    ordered.push_back(found != by_name.end() ? *found->second
                                             : SourceTopic{.name = name, .error = if_left_out});
  }
  return ordered;
}

}  // namespace

wire::MetadataRequest MetadataRequestFor(const std::optional<std::vector<std::string>>& topics) {
  wire::MetadataRequest request{.allow_auto_topic_creation = false};
  if (!topics) return request;
  request.topics.emplace();
  for (const std::string& name : std::set(topics->begin(), topics->end())) {
    request.topics->push_back({.name = name});
  }
  return request;
}

Cluster::Cluster(Environment environment) : environment_(std::move(environment)) {
  ResetCandidates();
}

Task<SourceCluster> Cluster::Describe(DescribeClusterRequest request) {
  CO_ASSIGN(const ConnectionPtr connection, Search(Lane::kPartitions, /*accept_other=*/true));
  wire::MetadataRequest question = MetadataRequestFor(request.topics);
  const int16_t version = connection->VersionOf(wire::kMetadataApi);
  if (version < kMetadataWithoutCreation && question.topics && !question.topics->empty()) {
    question.topics.reset();
  }
  // A topic that the broker was asked about, and left out, is not known to be gone.
  const ErrorCode if_left_out =
      question.topics ? ErrorCode::kLeaderNotAvailable : ErrorCode::kUnknownTopicOrPartition;
  Task<wire::MetadataResponse> refresh = Refresh(connection, std::move(question));
  CO_ASSIGN(const wire::MetadataResponse response, std::move(refresh));
  const bool reliable = version >= kMetadataWithReliableEpochs;
  SourceCluster cluster{.id = connection->cluster_id(), .abilities = connection->abilities()};
  const std::set<BrokerId> near = BrokersIn(environment_.config.rack, response);
  for (const wire::MetadataResponse::Topic& topic : response.topics) {
    AddNearerFollowers(topic, near, cluster.topics.emplace_back(ToSourceTopic(topic, reliable)));
  }
  if (request.topics) cluster.topics = InOrder(*request.topics, cluster.topics, if_left_out);
  NoteTopics(cluster.topics, request.topics.has_value());
  co_return std::move(cluster);
}

void Cluster::NoteTopics(const std::vector<SourceTopic>& topics, bool named) {
  // A list of all topics leaves out those that are gone.
  const PartitionCounts before = named ? PartitionCounts() : std::exchange(named_topics_, {});
  for (const SourceTopic& topic : topics) {
    if (topic.error != ErrorCode::kNone) {
      named_topics_.erase(topic.name);
    } else if (named || before.contains(topic.name)) {
      named_topics_[topic.name] = topic.leaders.size();
    }
  }
}

Task<std::vector<Address>> Cluster::ListBrokers(Lane lane) {
  CO_ASSIGN(const ConnectionPtr connection, ConnectToAny(lane));
  Task<wire::MetadataResponse> refresh = Refresh(connection, wire::MetadataRequest::OfBrokers());
  CO_TRY(std::move(refresh));
  std::vector<Address> addresses;
  addresses.reserve(brokers_.size());
  for (const auto& [broker, address] : brokers_) addresses.push_back(address);
  co_return addresses;
}

Task<wire::MetadataResponse> Cluster::Refresh(ConnectionPtr connection,
                                              wire::MetadataRequest request) {
  absl::StatusOr<wire::MetadataResponse> response = co_await connection->Send(request);
  const std::string address = connection->address().ToString();
  if (response.ok() && response->cluster_id != connection->cluster_id()) {
    connection->Close(RetriableError("the broker has changed its cluster id"));
    response = connection->status();
  } else if (response.ok() && response->brokers.empty()) {
    response = RetriableError(address + ": the broker knows of no brokers yet");
  } else if (response.ok() && response->brokers.size() > kMaxBrokers) {
    response = RetriableError(absl::StrCat(address, ": ", response->brokers.size(),
                                           " brokers are over the limit of ", kMaxBrokers));
  }
  if (!response.ok()) {
    TryLast(connection->address());
    co_return response.status();
  }
  id_ = connection->cluster_id();
  informant_ = connection->address();
  brokers_.clear();
  for (const auto& broker : response->brokers) Learn(broker.node_id, broker.host, broker.port);
  ResetCandidates();
  co_return std::move(response);
}

Task<Address> Cluster::Locate(BrokerId broker) {
  if (!brokers_.contains(broker)) {
    CO_TRY(ListBrokers(Lane::kPartitions));
  }
  if (const auto found = brokers_.find(broker); found != brokers_.end()) co_return found->second;
  Doubt();
  co_return RetriableError(absl::StrCat("source broker ", broker.value(), " is not available"));
}

void Cluster::Learn(BrokerId broker, const std::string& host, int32_t port) {
  const std::optional<Address> address = Address::Advertised(host, port);
  if (address && brokers_.size() < kMaxBrokers) brokers_[broker] = *address;
}

Task<ConnectionPtr> Cluster::ConnectTo(BrokerId broker, Lane lane) {
  CO_ASSIGN(const Address address, Locate(broker));
  ConnectionPtr connection = Open(address, lane);
  CO_TRY(Check(connection));
  co_return connection;
}

Task<ConnectionPtr> Cluster::Search(Lane lane, bool accept_other) {
  const std::vector<Address> candidates = candidates_;
  std::vector<absl::Status> failures;
  int others = 0;
  for (const Address& address : candidates) {
    const bool bootstrap = IsBootstrap(address);
    if (!bootstrap && ++others > kMaxOtherBrokersTried) continue;
    ConnectionPtr connection = Open(address, lane);
    absl::Status status = co_await connection->Ready();
    // Only the addresses that the operator gave can say which cluster is meant.
    if (status.ok() && !(accept_other && bootstrap)) status = co_await Check(connection);
    if (status.ok()) co_return connection;
    TryLast(address);
    failures.push_back(std::move(status));
  }
  co_return NoneAnswered(std::move(failures));
}

ConnectionPtr Cluster::Open(const Address& address, Lane lane) {
  return Open(address, slots_[{address, lane}]);
}

ConnectionPtr Cluster::Open(const Address& address, ConnectionSlot& slot) {
  if (const ConnectionPtr& last = slot.connection; last != nullptr) {
    if (!last->closed()) return last;
    slot.failures = last->was_ready() || last->address() != address ? 0 : slot.failures + 1;
  }
  slot.connection =
      std::make_shared<Connection>(environment_, address, Connection::Peer::kSource, slot.failures);
  return slot.connection;
}

Task<> Cluster::Check(ConnectionPtr connection) {
  const absl::Status ready = co_await connection->Ready();
  if (!ready.ok()) {
    Doubt(connection->address());
  } else if (!id_.empty() && connection->cluster_id() != id_) {
    connection->Close(
        RetriableError(absl::StrCat("the broker belongs to cluster ",
                                    OneLine(connection->cluster_id()), ", not to ", OneLine(id_))));
  }
  co_return connection->status();
}

void Cluster::Doubt(const std::optional<Address>& unreachable) {
  if (informant_) TryLast(*std::exchange(informant_, std::nullopt));
  if (unreachable) TryLast(*unreachable);
}

// Those that stay keep their places.
void Cluster::ResetCandidates() {
  std::vector<Address> all = environment_.config.bootstrap;
  for (const auto& [broker, address] : brokers_) all.push_back(address);
  const std::set<Address> present(all.begin(), all.end());
  std::erase_if(candidates_, [&](const Address& address) { return !present.contains(address); });
  std::erase_if(slots_, [&](const auto& slot) { return !present.contains(slot.first.first); });
  std::set<Address> listed(candidates_.begin(), candidates_.end());
  for (Address& address : all) {
    if (listed.insert(address).second) candidates_.push_back(std::move(address));
  }
}

bool Cluster::IsBootstrap(const Address& address) const {
  return std::ranges::count(environment_.config.bootstrap, address) > 0;
}

void Cluster::TryLast(Address address) {
  if (std::erase(candidates_, address) > 0) candidates_.push_back(std::move(address));
}

}  // namespace kmirror::client::internal
