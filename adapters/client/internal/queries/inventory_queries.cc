#include "kmirror/adapters/client/internal/queries/inventory_queries.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "kmirror/adapters/client/internal/queries/copy_budget.h"
#include "kmirror/adapters/client/internal/queries/refusal.h"
#include "kmirror/wire/internal/protocol/client_quotas.h"
#include "kmirror/wire/internal/protocol/log_dirs.h"
#include "kmirror/wire/internal/protocol/scram_credentials.h"

namespace kmirror::client::internal {
namespace {

// No partition is that large, and no sum of such sizes overflows.
constexpr int64_t kPartitionBytesMax = int64_t{1} << 42;

}  // namespace

Task<std::vector<Quota>> DescribeQuotas(Cluster& cluster) {
  CO_ASSIGN(const ConnectionPtr connection, cluster.ConnectToAny(Cluster::Lane::kSync));
  const wire::DescribeClientQuotasRequest every_entity;
  CO_ASSIGN(const wire::DescribeClientQuotasResponse response, connection->Send(every_entity));
  if (response.error_code != ErrorCode::kNone) {
    co_return RefusalOf(*connection, wire::kDescribeClientQuotasApi, response.error_code,
                        "it needs DescribeConfigs on the cluster");
  }
  std::vector<Quota> quotas;
  CopyBudget budget(connection->address());
  for (const wire::DescribeClientQuotasResponse::Entry& entry : response.entries) {
    const std::optional<QuotaEntity> entity = wire::EntityOf(entry.entity);
    if (!entity) continue;
    const std::string names = entity->user.name + entity->client_id.name + entity->ip.name;
    if (absl::Status fits = budget.Take<Quota>(names, entry.values.size()); !fits.ok())
      co_return fits;
    for (const auto& [key, value] : entry.values) {
      if (std::isfinite(value)) quotas.push_back({*entity, key, value});
    }
  }
  co_return std::move(quotas);
}

Task<std::vector<ScramUser>> DescribeScramUsers(Cluster& cluster) {
  CO_ASSIGN(const ConnectionPtr connection, cluster.ConnectToAny(Cluster::Lane::kSync));
  // Null means all too, but Kafka never answers that if it denies the request.
  wire::DescribeUserScramCredentialsRequest every_user;
  every_user.users.emplace();
  CO_ASSIGN(const auto response, connection->Send(every_user));
  if (response.error_code != ErrorCode::kNone) {
    co_return RefusalOf(*connection, wire::kDescribeUserScramCredentialsApi, response.error_code,
                        "it needs Describe on the cluster");
  }
  std::vector<ScramUser> users;
  CopyBudget budget(connection->address());
  for (const auto& result : response.results) {
    const absl::Status fits = budget.Take<ScramUser>(result.user, result.credentials.size());
    if (!fits.ok()) co_return fits;
    for (const auto& credential : result.credentials) {
      users.push_back({result.user, credential.mechanism});
    }
  }
  co_return std::move(users);
}

// Each partition counts with its largest replica.
Task<std::map<std::string, int64_t>> DescribeTopicSizes(Cluster& cluster) {
  CO_ASSIGN(const std::vector<Address> brokers, cluster.ListBrokers(Cluster::Lane::kSync));
  std::map<std::string, std::map<int32_t, int64_t>> partitions;
  for (const Address& address : brokers) {
    const ConnectionPtr connection = cluster.Open(address, Cluster::Lane::kSync);
    CO_TRY(cluster.Check(connection));
    const wire::DescribeLogDirsRequest every_topic;
    CO_ASSIGN(const wire::DescribeLogDirsResponse response, connection->Send(every_topic));
    if (response.results.empty()) {
      const ErrorCode code = response.error_code == ErrorCode::kNone
                                 ? ErrorCode::kClusterAuthorizationFailed
                                 : response.error_code;
      co_return RefusalOf(*connection, wire::kDescribeLogDirsApi, code,
                          "it needs Describe on the cluster");
    }
    for (const wire::DescribeLogDirsResponse::Result& dir : response.results) {
      for (const auto& [name, replicas] : dir.topics) {
        std::map<int32_t, int64_t>& sizes = partitions[name];
        for (const wire::DescribeLogDirsResponse::Partition& replica : replicas) {
          int64_t& size = sizes[replica.partition_index];
          size = std::clamp(replica.partition_size, size, kPartitionBytesMax);
        }
      }
    }
  }
  std::map<std::string, int64_t> topics;
  for (const auto& [name, sizes] : partitions) {
    for (const auto& [index, size] : sizes) topics[name] += size;
  }
  co_return std::move(topics);
}

}  // namespace kmirror::client::internal
