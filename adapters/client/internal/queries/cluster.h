#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CLUSTER_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CLUSTER_H_

// A source cluster's brokers, and the connections to them.
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/adapters/client/internal/connection/connection.h"
#include "kmirror/source_client.h"
#include "kmirror/wire/internal/protocol/metadata.h"

namespace kmirror::client::internal {

using ConnectionPtr = std::shared_ptr<Connection>;

using PartitionCounts = std::map<std::string, size_t, std::less<>>;

// The connections to one address, one after another.
struct ConnectionSlot {
  ConnectionPtr connection;
  // How many before it, in a row, never became ready.
  int failures = 0;
};

// An address may pass to another cluster at any time. Only Describe() takes such a cluster for the
// source, and it gives the new id. All else refuses to talk to it.
class Cluster {
 public:
  // Each has its own connections, so that thousands of groups never hold up a partition.
  enum class Lane : uint8_t { kPartitions, kSync, kConfirmations };

  explicit Cluster(Environment environment);

  Executor& executor() const { return *environment_.executor; }

  Task<SourceCluster> Describe(DescribeClusterRequest request);
  // The topics that Describe() was asked for by name, and so those that are mirrored.
  const PartitionCounts& named_topics() const { return named_topics_; }

  // Asks for the present brokers.
  Task<std::vector<Address>> ListBrokers(Lane lane);
  Task<Address> Locate(BrokerId broker);
  void Learn(BrokerId broker, const std::string& host, int32_t port);

  // Each gives a connection that is ready and checked.
  Task<ConnectionPtr> ConnectToAny(Lane lane) { return Search(lane, /*accept_other=*/false); }
  Task<ConnectionPtr> ConnectTo(BrokerId broker, Lane lane);

  // Each gives a connection that may still be opening. Check() it before use.
  ConnectionPtr Open(const Address& address, Lane lane);
  ConnectionPtr Open(const Address& address, ConnectionSlot& slot);
  Task<> Check(ConnectionPtr connection);

  // A broker that is cut off from its cluster goes on describing the past. So after a sign of old
  // metadata the next description comes from another, and last of all from `unreachable`.
  void Doubt(const std::optional<Address>& unreachable = std::nullopt);

 private:
  Task<ConnectionPtr> Search(Lane lane, bool accept_other);
  Task<wire::MetadataResponse> Refresh(ConnectionPtr connection, wire::MetadataRequest request);
  void NoteTopics(const std::vector<SourceTopic>& topics, bool named);
  void ResetCandidates();
  bool IsBootstrap(const Address& address) const;
  void TryLast(Address address);

  Environment environment_;
  // Empty until a broker has described the cluster.
  std::string id_;
  std::map<BrokerId, Address> brokers_;
  PartitionCounts named_topics_;
  // Whom to ask when any broker will do, the best first.
  std::vector<Address> candidates_;
  // Who gave the last description.
  std::optional<Address> informant_;
  std::map<std::pair<Address, Lane>, ConnectionSlot> slots_;
};

// A request that creates no topic. Unset asks for all.
wire::MetadataRequest MetadataRequestFor(const std::optional<std::vector<std::string>>& topics);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CLUSTER_H_
