#include "kmirror/adapters/client/internal/queries/group_directory.h"

#include <chrono>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/adapters/client/internal/queries/batches.h"
#include "kmirror/wire/internal/protocol/groups.h"

namespace kmirror::client::internal {
namespace {

constexpr int16_t kBatchedFindCoordinator = 4;
constexpr size_t kGroupsPerLookup = 1000;
constexpr std::chrono::seconds kListingLifetime{30};

// Whatever its protocol, any other group may have committed offsets.
Group::Kind KindOf(const wire::ListGroupsResponse::Group& group) {
  const std::string& type = group.group_type.empty() ? group.protocol_type : group.group_type;
  return absl::EqualsIgnoreCase(type, "share") ? Group::Kind::kShare : Group::Kind::kConsumer;
}

Result<Address> AddressOf(const Connection& asked,
                          const wire::FindCoordinatorResponse::Coordinator& found) {
  const std::optional<Address> address = Address::Advertised(found.host, found.port);
  if (found.error_code == ErrorCode::kNone && address) return *address;
  return BrokerError(absl::StrCat(asked.address().ToString(), ": group ", OneLine(found.key)),
                     found.error_code == ErrorCode::kNone ? ErrorCode::kCoordinatorNotAvailable
                                                          : found.error_code);
}

using Coordinators = std::map<std::string, Result<Address>>;

Task<Coordinators> FindCoordinators(Cluster& cluster, std::vector<std::string> ids) {
  Coordinators coordinators;
  if (ids.empty()) co_return coordinators;
  CO_ASSIGN(const ConnectionPtr connection, cluster.ConnectToAny(Cluster::Lane::kSync));
  const bool batched = connection->VersionOf(wire::kFindCoordinatorApi) >= kBatchedFindCoordinator;
  const auto batches = InBatches(ids, batched ? kGroupsPerLookup : 1);
  std::vector<Awaited<wire::FindCoordinatorResponse>> responses;
  responses.reserve(batches.size());
  for (const std::vector<std::string>& batch : batches) {
    responses.push_back(
        connection->Send(wire::FindCoordinatorRequest{.key = batch[0], .coordinator_keys = batch}));
  }
  for (size_t i = 0; i < batches.size(); ++i) {
    CO_ASSIGN(wire::FindCoordinatorResponse found, std::move(responses[i]));
    if (!batched) {
      found.coordinators.push_back({batches[i][0], found.node_id, found.host, found.port,
                                    found.error_code, found.error_message});
    }
    for (const auto& one : found.coordinators) {
      coordinators.emplace(one.key, AddressOf(*connection, one));
    }
  }
  co_return std::move(coordinators);
}

}  // namespace

Task<GroupList> GroupDirectory::List() {
  constexpr Cluster::Lane kLane = Cluster::Lane::kSync;
  listed_.clear();
  CO_ASSIGN(const std::vector<Address> brokers, cluster_.ListBrokers(kLane));
  if (brokers.empty()) co_return RetriableError("no source broker advertises a usable address");
  std::vector<ConnectionPtr> connections;
  connections.reserve(brokers.size());
  for (const Address& address : brokers) connections.push_back(cluster_.Open(address, kLane));
  std::vector<Awaited<wire::ListGroupsResponse>> responses;
  for (const ConnectionPtr& connection : connections) {
    (co_await cluster_.Check(connection)).IgnoreError();
    responses.push_back(connection->Send(wire::ListGroupsRequest()));
  }

  Listing listing;
  std::vector<absl::Status> failures;
  for (size_t i = 0; i < brokers.size(); ++i) {
    absl::StatusOr<wire::ListGroupsResponse> response = co_await std::move(responses[i]);
    if (!response.ok()) {
      failures.push_back(response.status());
      continue;
    }
    absl::Status error = BrokerError(brokers[i].ToString() + ": ListGroups", response->error_code);
    // It lists only what it has loaded, and a drain would leave the other groups behind.
    if (response->error_code == ErrorCode::kCoordinatorLoadInProgress) co_return error;
    for (const auto& group : response->groups) {
      const auto [entry, is_new] = listing.try_emplace({group.group_id, KindOf(group)}, brokers[i]);
      if (!is_new) entry->second.reset();
    }
    if (!error.ok()) failures.push_back(std::move(error));
  }
  if (failures.size() == brokers.size()) co_return NoneAnswered(std::move(failures));
  GroupList list;
  for (const auto& [group, coordinator] : listing) list.groups.push_back(group);
  for (const absl::Status& failure : failures) list.unanswered.emplace_back(failure.message());
  listed_ = std::move(listing);
  listed_at_ = Clock::now();
  co_return list;
}

Task<std::vector<Result<Address>>> GroupDirectory::Locate(std::vector<Group> groups) {
  if (Clock::now() - listed_at_ > kListingLifetime) listed_.clear();
  std::vector<Result<Address>> answers(
      groups.size(), RetriableError("the source's response names no coordinator for the group"));
  std::set<std::string> unknown;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (const auto entry = listed_.find(groups[i]); entry != listed_.end() && entry->second) {
      answers[i] = *entry->second;
    } else {
      unknown.insert(groups[i].id);
    }
  }
  std::vector<std::string> ids(unknown.begin(), unknown.end());
  CO_ASSIGN(const Coordinators found, FindCoordinators(cluster_, std::move(ids)));
  for (size_t i = 0; i < groups.size(); ++i) {
    if (const auto one = found.find(groups[i].id); one != found.end()) answers[i] = one->second;
  }
  co_return std::move(answers);
}

}  // namespace kmirror::client::internal
