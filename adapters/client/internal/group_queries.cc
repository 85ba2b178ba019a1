#include "kmirror/adapters/client/internal/group_queries.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/batches.h"
#include "kmirror/adapters/client/internal/copy_budget.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/wire/internal/protocol/group_offsets.h"
#include "kmirror/wire/internal/protocol/groups.h"

namespace kmirror::client::internal {
namespace {

constexpr Cluster::Lane kLane = Cluster::Lane::kSync;
constexpr int16_t kBatchedFindCoordinator = 4;
constexpr int16_t kBatchedOffsetFetch = 8;
constexpr size_t kGroupsPerLookup = 1000;
constexpr size_t kGroupsPerFetch = 50;

using Ids = std::vector<std::string>;

std::string About(const Connection& connection, const std::string& group) {
  return absl::StrCat(connection.address().ToString(), ": group ", OneLine(group));
}

// Such a partition has no offset for us, and does not spoil those of the rest of its group.
bool IsHidden(ErrorCode code) {
  return code == ErrorCode::kUnknownTopicOrPartition || code == ErrorCode::kUnknownTopicId ||
         code == ErrorCode::kTopicAuthorizationFailed;
}

// How each kind of group is asked for its offsets, and answers.
struct ConsumerGroups {
  using Request = wire::OffsetFetchRequest;
  using Response = wire::OffsetFetchResponse;
  static constexpr Group::Kind kKind = Group::Kind::kConsumer;

  static bool Batched(const Connection& connection) {
    return connection.VersionOf(Request::kApi) >= kBatchedOffsetFetch;
  }
  static Request ToWire(const Ids& ids) { return {.group_id = ids[0]}; }
  static void Normalize(const std::string& only_id, Response& response) {
    response.groups.push_back({only_id, std::move(response.topics), response.error_code});
  }
  static const std::string& Name(const Response::Topic& topic) { return topic.name; }
  static GroupOffset FromWire(const Response::Partition& partition) {
    return {partition.committed_offset, partition.committed_leader_epoch, partition.metadata};
  }
};

struct ShareGroups {
  using Request = wire::DescribeShareGroupOffsetsRequest;
  using Response = wire::DescribeShareGroupOffsetsResponse;
  static constexpr Group::Kind kKind = Group::Kind::kShare;

  static bool Batched(const Connection&) { return true; }
  static Request ToWire(const Ids&) { return {}; }
  static void Normalize(const std::string&, Response&) {}
  static const std::string& Name(const Response::Topic& topic) { return topic.topic_name; }
  // Its epoch is the leader's when the state was written, not that of a record.
  static GroupOffset FromWire(const Response::Partition& partition) {
    return {.offset = partition.start_offset};
  }
};

template <typename Kind>
Result<GroupOffsets> OffsetsOf(const Connection& connection,
                               const typename Kind::Response::Group& group, CopyBudget& budget) {
  GroupOffsets offsets;
  if (group.error_code == ErrorCode::kGroupIdNotFound) return offsets;
  if (group.error_code != ErrorCode::kNone) {
    return BrokerError(About(connection, group.group_id), group.error_code);
  }
  for (const auto& topic : group.topics) {
    const std::string& name = Kind::Name(topic);
    absl::Status fits = budget.Take<PartitionGroupOffset>(name, topic.partitions.size());
    if (!fits.ok()) return fits;
    for (const auto& partition : topic.partitions) {
      if (IsHidden(partition.error_code)) continue;
      if (partition.error_code != ErrorCode::kNone) {
        return BrokerError(About(connection, group.group_id), partition.error_code);
      }
      PartitionGroupOffset offset = {{name, partition.partition_index}, Kind::FromWire(partition)};
      if (offset.position.offset.known()) offsets.push_back(std::move(offset));
    }
  }
  return offsets;
}

class OffsetsQuery {
 public:
  OffsetsQuery(Cluster& cluster, const std::vector<Group>& groups) : cluster_(cluster) {
    const absl::Status missing = RetriableError("the source's response leaves the group out");
    for (const Group& group : groups) answers_.emplace(group, missing);
  }

  Task<> Run() {
    CO_TRY(FindCoordinators());
    std::vector<ConnectionPtr> connections;
    connections.reserve(coordinated_.size());
    for (const auto& [address, ids] : coordinated_) {
      connections.push_back(cluster_.Open(address, kLane));
    }
    for (const ConnectionPtr& connection : connections) {
      // A connection that fails this is closed, and fails its own groups' requests.
      (co_await cluster_.Check(connection)).IgnoreError();
      Ask(connection, consumer_batches_);
      Ask(connection, share_batches_);
    }
    CO_TRY(Collect(consumer_batches_));
    co_return co_await Collect(share_batches_);
  }

  const Result<GroupOffsets>& Answer(const Group& group) const { return answers_.at(group); }

 private:
  template <typename Kind>
  struct Batch {
    ConnectionPtr connection;
    Ids ids;
    Awaited<typename Kind::Response> response;
  };

  Task<> FindCoordinators() {
    CO_ASSIGN(const ConnectionPtr connection, cluster_.ConnectToAny(kLane));
    const bool batched =
        connection->VersionOf(wire::kFindCoordinatorApi) >= kBatchedFindCoordinator;
    Ids ids;
    for (const auto& [group, answer] : answers_) {
      if (ids.empty() || ids.back() != group.id) ids.push_back(group.id);
    }
    const std::vector<Ids> batches = InBatches(ids, batched ? kGroupsPerLookup : 1);
    std::vector<Awaited<wire::FindCoordinatorResponse>> responses;
    responses.reserve(batches.size());
    for (const Ids& batch : batches) {
      responses.push_back(connection->Send(
          wire::FindCoordinatorRequest{.key = batch[0], .coordinator_keys = batch}));
    }
    for (size_t i = 0; i < batches.size(); ++i) {
      CO_ASSIGN(wire::FindCoordinatorResponse found, std::move(responses[i]));
      if (!batched) {
        found.coordinators.push_back({batches[i][0], found.node_id, found.host, found.port,
                                      found.error_code, found.error_message});
      }
      for (const auto& coordinator : found.coordinators) Assign(*connection, coordinator);
    }
    co_return absl::OkStatus();
  }

  void Assign(const Connection& asked, const wire::FindCoordinatorResponse::Coordinator& found) {
    const std::optional<Address> address = AdvertisedAddress(found.host, found.port);
    ErrorCode error = found.error_code;
    if (error == ErrorCode::kNone && !address) error = ErrorCode::kCoordinatorNotAvailable;
    for (const Group::Kind kind : {Group::Kind::kConsumer, Group::Kind::kShare}) {
      const auto answer = answers_.find({found.key, kind});
      if (answer == answers_.end()) continue;
      if (error != ErrorCode::kNone) {
        answer->second = BrokerError(About(asked, found.key), error);
      } else if (assigned_.insert(answer->first).second) {
        coordinated_[*address][kind].push_back(found.key);
      }
    }
  }

  template <typename Kind>
  void Ask(const ConnectionPtr& connection, std::vector<Batch<Kind>>& batches) {
    const Ids& all = coordinated_[connection->address()][Kind::kKind];
    for (Ids& ids : InBatches(all, Kind::Batched(*connection) ? kGroupsPerFetch : 1)) {
      typename Kind::Request request = Kind::ToWire(ids);
      for (const std::string& id : ids) request.groups.push_back({.group_id = id});
      batches.push_back({connection, std::move(ids), connection->Send(request)});
    }
  }

  template <typename Kind>
  Task<> Collect(std::vector<Batch<Kind>>& batches) {
    for (Batch<Kind>& batch : batches) {
      absl::StatusOr<typename Kind::Response> response = co_await std::move(batch.response);
      if (!response.ok()) {
        for (const std::string& id : batch.ids) answers_.at({id, Kind::kKind}) = response.status();
        continue;
      }
      if (!Kind::Batched(*batch.connection)) Kind::Normalize(batch.ids[0], *response);
      CopyBudget budget(batch.connection->address());
      for (const auto& group : response->groups) {
        if (std::ranges::count(batch.ids, group.group_id) == 0) continue;
        answers_.at({group.group_id, Kind::kKind}) =
            OffsetsOf<Kind>(*batch.connection, group, budget);
      }
    }
    co_return absl::OkStatus();
  }

  Cluster& cluster_;
  std::map<Group, Result<GroupOffsets>> answers_;
  std::set<Group> assigned_;
  std::map<Address, std::map<Group::Kind, Ids>> coordinated_;
  std::vector<Batch<ConsumerGroups>> consumer_batches_;
  std::vector<Batch<ShareGroups>> share_batches_;
};

// Whatever its protocol, any other group may have committed offsets.
Group::Kind KindOf(const wire::ListGroupsResponse::Group& group) {
  const std::string& type = group.group_type.empty() ? group.protocol_type : group.group_type;
  return absl::EqualsIgnoreCase(type, "share") ? Group::Kind::kShare : Group::Kind::kConsumer;
}

}  // namespace

Task<GroupList> ListGroups(Cluster& cluster) {
  CO_ASSIGN(const std::vector<Address> brokers, cluster.ListBrokers(kLane));
  if (brokers.empty()) co_return RetriableError("no source broker advertises a usable address");
  std::vector<ConnectionPtr> connections;
  connections.reserve(brokers.size());
  for (const Address& address : brokers) connections.push_back(cluster.Open(address, kLane));
  std::vector<Awaited<wire::ListGroupsResponse>> responses;
  for (const ConnectionPtr& connection : connections) {
    (co_await cluster.Check(connection)).IgnoreError();
    responses.push_back(connection->Send(wire::ListGroupsRequest()));
  }

  std::set<Group> groups;
  std::vector<absl::Status> failures;
  for (size_t i = 0; i < brokers.size(); ++i) {
    absl::StatusOr<wire::ListGroupsResponse> response = co_await std::move(responses[i]);
    if (!response.ok()) {
      failures.push_back(response.status());
      continue;
    }
    // It lists only what it has loaded, and a drain would leave the other groups behind.
    if (response->error_code == ErrorCode::kCoordinatorLoadInProgress) {
      co_return BrokerError(brokers[i].ToString() + ": ListGroups", response->error_code);
    }
    for (const auto& group : response->groups) groups.insert({group.group_id, KindOf(group)});
    if (response->error_code != ErrorCode::kNone && response->groups.empty()) {
      failures.push_back(BrokerError(brokers[i].ToString() + ": ListGroups", response->error_code));
    }
  }
  if (failures.size() == brokers.size()) co_return NoneAnswered(std::move(failures));
  GroupList list{.groups = {groups.begin(), groups.end()}};
  for (const absl::Status& failure : failures) list.unanswered.emplace_back(failure.message());
  co_return list;
}

Task<std::vector<Result<GroupOffsets>>> FetchGroupOffsets(Cluster& cluster,
                                                          std::vector<Group> groups) {
  std::vector<Result<GroupOffsets>> answers;
  if (groups.empty()) co_return answers;
  OffsetsQuery query(cluster, groups);
  CO_TRY(query.Run());
  answers.reserve(groups.size());
  for (const Group& group : groups) answers.push_back(query.Answer(group));
  co_return std::move(answers);
}

}  // namespace kmirror::client::internal
