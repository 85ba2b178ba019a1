#include "kmirror/adapters/client/internal/queries/setting_queries.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/adapters/client/internal/queries/batches.h"
#include "kmirror/adapters/client/internal/queries/copy_budget.h"
#include "kmirror/adapters/client/internal/queries/refusal.h"
#include "kmirror/wire/internal/protocol/describe_acls.h"
#include "kmirror/wire/internal/protocol/describe_configs.h"

namespace kmirror::client::internal {
namespace {

// A broker lists every setting of a topic or a group, in about 2 KiB.
constexpr size_t kResourcesPerRequest = 200;

// Kafka 4.0 brought both group configs and this version. An older broker logs an error for each
// request about a group's configs, and DescribeConfigs has no version that would tell.
constexpr wire::Api kMetadataOfKafka4 = {
    .key = wire::kMetadataApi.key, .name = "Metadata", .min_version = 13, .max_version = 32767};

struct ConfigQuery {
  wire::ConfigResourceType type;
  // Unset takes the settings of every source.
  std::optional<wire::ConfigSource> source;
};

Result<Properties> SettingsIn(const wire::DescribeConfigsResponse::Result& result,
                              const Address& broker, const ConfigQuery& query) {
  if (result.error_code != ErrorCode::kNone) {
    const char* kind = query.type == wire::ConfigResourceType::kGroup ? "group " : "";
    return BrokerError(
        absl::StrCat(broker.ToString(), ": the configs of ", kind, OneLine(result.resource_name)),
        result.error_code);
  }
  Properties settings;
  for (const wire::DescribeConfigsResponse::Config& config : result.configs) {
    const bool wanted = !query.source || config.config_source == query.source;
    if (wanted && !config.is_sensitive && config.value) settings[config.name] = *config.value;
  }
  return settings;
}

Task<std::vector<Result<Properties>>> DescribeConfigs(ConnectionPtr connection, ConfigQuery query,
                                                      std::vector<std::string> names) {
  std::map<std::string, Result<Properties>> by_name;
  std::vector<std::string> asked = names;
  // A group may have an empty id, but Kafka gives it no configs, and logs an error if asked.
  if (query.type == wire::ConfigResourceType::kGroup && std::erase(asked, "") > 0) {
    by_name.emplace("", Properties());
  }
  std::vector<Awaited<wire::DescribeConfigsResponse>> responses;
  for (const std::vector<std::string>& batch : InBatches(asked, kResourcesPerRequest)) {
    wire::DescribeConfigsRequest request;
    for (const std::string& name : batch) request.resources.push_back({query.type, name});
    responses.push_back(connection->Send(request));
  }

  for (Awaited<wire::DescribeConfigsResponse>& awaited : responses) {
    CO_ASSIGN(const wire::DescribeConfigsResponse response, std::move(awaited));
    for (const auto& result : response.results) {
      by_name.emplace(result.resource_name, SettingsIn(result, connection->address(), query));
    }
  }
  const absl::Status missing = RetriableError(
      absl::StrCat(connection->address().ToString(), ": the response leaves the ",
                   query.type == wire::ConfigResourceType::kGroup ? "group" : "topic", " out"));
  std::vector<Result<Properties>> answers;
  answers.reserve(names.size());
  for (const std::string& name : names) {
    answers.push_back(by_name.try_emplace(name, missing).first->second);
  }
  co_return std::move(answers);
}

}  // namespace

Task<std::vector<Result<Properties>>> DescribeTopicConfigs(Cluster& cluster,
                                                           std::vector<std::string> topics,
                                                           Inherited inherited) {
  if (topics.empty()) co_return std::vector<Result<Properties>>();
  CO_ASSIGN(const ConnectionPtr connection, cluster.ConnectToAny(Cluster::Lane::kSync));
  ConfigQuery query{wire::ConfigResourceType::kTopic};
  if (inherited == Inherited::kLeaveOut) query.source = wire::ConfigSource::kTopic;
  co_return co_await DescribeConfigs(connection, query, std::move(topics));
}

Task<std::vector<Result<Properties>>> DescribeGroupConfigs(Cluster& cluster,
                                                           std::vector<std::string> groups) {
  CO_ASSIGN(const ConnectionPtr connection, cluster.ConnectToAny(Cluster::Lane::kSync));
  const absl::Status lacking =
      UnsupportedError(connection->address().ToString() + ": the broker has no group configs");
  if (connection->VersionOf(kMetadataOfKafka4) < 0) co_return lacking;
  constexpr ConfigQuery kOverrides{wire::ConfigResourceType::kGroup, wire::ConfigSource::kGroup};
  CO_ASSIGN(auto answers, DescribeConfigs(connection, kOverrides, std::move(groups)));
  // Another make of broker may have the version without the configs.
  const auto refused = [](const Result<Properties>& answer) {
    return ErrorCodeOf(answer.status()) == ErrorCode::kInvalidRequest;
  };
  if (!answers.empty() && std::ranges::all_of(answers, refused)) co_return lacking;
  co_return std::move(answers);
}

Task<std::vector<Acl>> DescribeAcls(Cluster& cluster) {
  CO_ASSIGN(const ConnectionPtr connection, cluster.ConnectToAny(Cluster::Lane::kSync));
  const wire::DescribeAclsRequest every_rule;
  CO_ASSIGN(const wire::DescribeAclsResponse response, connection->Send(every_rule));
  if (response.error_code != ErrorCode::kNone) {
    co_return RefusalOf(*connection, wire::kDescribeAclsApi, response.error_code,
                        "it needs Describe on the cluster", response.error_message);
  }
  std::vector<Acl> acls;
  CopyBudget budget(connection->address());
  for (const wire::DescribeAclsResponse::Resource& resource : response.resources) {
    const absl::Status fits = budget.Take<Acl>(resource.resource_name, resource.acls.size());
    if (!fits.ok()) co_return fits;
    for (const wire::DescribeAclsResponse::Acl& rule : resource.acls) {
      acls.push_back(wire::AclOf(resource, rule));
    }
  }
  co_return std::move(acls);
}

}  // namespace kmirror::client::internal
