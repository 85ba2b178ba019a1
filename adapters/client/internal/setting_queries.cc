#include "kmirror/adapters/client/internal/setting_queries.h"

#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/batches.h"
#include "kmirror/adapters/client/internal/copy_budget.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/wire/internal/protocol/describe_acls.h"
#include "kmirror/wire/internal/protocol/describe_configs.h"

namespace kmirror::client::internal {
namespace {

// A broker lists every setting of a topic, in about 2 KiB.
constexpr size_t kTopicsPerRequest = 200;

Result<Properties> SettingsIn(const wire::DescribeConfigsResponse::Result& result,
                              const Address& broker, Inherited inherited) {
  if (result.error_code != ErrorCode::kNone) {
    return BrokerError(
        absl::StrCat(broker.ToString(), ": the configs of ", OneLine(result.resource_name)),
        result.error_code);
  }
  Properties settings;
  for (const wire::DescribeConfigsResponse::Config& config : result.configs) {
    const bool wanted =
        inherited == Inherited::kInclude || config.config_source == wire::ConfigSource::kTopic;
    if (wanted && !config.is_sensitive && config.value) settings[config.name] = *config.value;
  }
  return settings;
}

}  // namespace

Task<std::vector<Result<Properties>>> DescribeTopicConfigs(Cluster& cluster,
                                                           std::vector<std::string> topics,
                                                           Inherited inherited) {
  std::vector<Result<Properties>> answers;
  if (topics.empty()) co_return answers;
  CO_ASSIGN(const ConnectionPtr connection, cluster.ConnectToAny(Cluster::Lane::kSync));
  std::vector<Awaited<wire::DescribeConfigsResponse>> responses;
  for (const std::vector<std::string>& batch : InBatches(topics, kTopicsPerRequest)) {
    wire::DescribeConfigsRequest request;
    for (const std::string& topic : batch) {
      request.resources.push_back({wire::ConfigResourceType::kTopic, topic});
    }
    responses.push_back(connection->Send(request));
  }

  std::map<std::string, Result<Properties>> by_topic;
  for (Awaited<wire::DescribeConfigsResponse>& awaited : responses) {
    CO_ASSIGN(const wire::DescribeConfigsResponse response, std::move(awaited));
    for (const auto& result : response.results) {
      by_topic.emplace(result.resource_name, SettingsIn(result, connection->address(), inherited));
    }
  }
  const absl::Status missing =
      RetriableError(connection->address().ToString() + ": the response leaves the topic out");
  answers.reserve(topics.size());
  for (const std::string& topic : topics) {
    answers.push_back(by_topic.try_emplace(topic, missing).first->second);
  }
  co_return std::move(answers);
}

Task<std::vector<Acl>> DescribeAcls(Cluster& cluster) {
  CO_ASSIGN(const ConnectionPtr connection, cluster.ConnectToAny(Cluster::Lane::kSync));
  const wire::DescribeAclsRequest every_rule;
  CO_ASSIGN(const wire::DescribeAclsResponse response, connection->Send(every_rule));
  if (response.error_code != ErrorCode::kNone) {
    // Kafka's own words for this one are a dump of the request, and differ each time.
    const bool denied = response.error_code == ErrorCode::kClusterAuthorizationFailed;
    co_return BrokerError(connection->address().ToString() + ": DescribeAcls", response.error_code,
                          denied ? "it needs Describe on the cluster" : response.error_message);
  }
  std::vector<Acl> acls;
  CopyBudget budget(connection->address());
  for (const wire::DescribeAclsResponse::Resource& resource : response.resources) {
    const absl::Status fits = budget.Take<Acl>(resource.resource_name, resource.acls.size());
    if (!fits.ok()) co_return fits;
    for (const wire::DescribeAclsResponse::Acl& rule : resource.acls) {
      acls.push_back({.resource = static_cast<Acl::Resource>(resource.resource_type),
                      .resource_name = resource.resource_name,
                      .pattern = static_cast<Acl::Pattern>(resource.pattern_type),
                      .principal = rule.principal,
                      .host = rule.host,
                      .operation = static_cast<Acl::Operation>(rule.operation),
                      .permission = static_cast<Acl::Permission>(rule.permission_type)});
    }
  }
  co_return std::move(acls);
}

}  // namespace kmirror::client::internal
