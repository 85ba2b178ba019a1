// Metadata, DescribeCluster and FindCoordinator. The answer to "where?" is always this broker.
#include <functional>

#include "kmirror/admin_service.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/on_loop.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"
#include "kmirror/wire/internal/protocol/groups.h"
#include "kmirror/wire/internal/protocol/metadata.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using wire::MetadataRequest;
using wire::MetadataResponse;

MetadataResponse::Topic Describe(const Node& node, const disk::Topic& topic) {
  const BrokerId self = node.options.node_id;
  MetadataResponse::Topic described = {.name = topic.name, .topic_id = topic.id};
  for (int32_t index = 0; index < topic.partition_count(); ++index) {
    described.partitions.push_back({.partition_index = index,
                                    .leader_id = self,
                                    .leader_epoch = topic.leader_epochs[index],
                                    .replica_nodes = {self},
                                    .isr_nodes = {self}});
  }
  return described;
}

MetadataResponse::Topic LookUp(const Node& node, const MetadataRequest::Topic& asked) {
  const disk::NodeMetadata& metadata = node.store.metadata();
  if (asked.topic_id.known()) {
    if (const auto topic = metadata.FindTopicById(asked.topic_id)) return Describe(node, *topic);
    return {.error_code = kUnknownTopicId, .topic_id = asked.topic_id};
  }
  const std::string name = asked.name.value_or("");
  if (const auto topic = metadata.FindTopic(name)) return Describe(node, *topic);
  return {.error_code = IsLegalName(name) ? kUnknownTopicOrPartition : kInvalidTopic, .name = name};
}

void Metadata(Node& node, const Caller& caller, MetadataRequest request,
              Reply<MetadataResponse> reply) {
  const Address& address = caller.broker_address(node);
  reply->brokers = {{node.options.node_id, address.host, address.port}};
  reply->cluster_id = node.store.cluster_id();
  reply->controller_id = node.options.node_id;
  if (!request.topics || (request.topics->empty() && caller.header.api_version == 0)) {
    for (const auto& topic : node.store.metadata().Topics()) {
      reply->topics.push_back(Describe(node, *topic));
    }
    return;
  }

  DropRepeats(*request.topics, [](const MetadataRequest::Topic& asked) {
    return std::pair(asked.topic_id, asked.topic_id.known() ? std::nullopt : asked.name);
  });
  const int32_t partitions = node.options.default_partitions;
  const bool may_create = request.allow_auto_topic_creation && node.options.auto_create_topics;
  int32_t partitions_left = may_create ? kNewPartitionsMax : 0;
  AnswerEach(*request.topics, reply->topics, [&](const auto& asked, auto& answer) {
    answer = LookUp(node, asked);
    if (answer.error_code != kUnknownTopicOrPartition || partitions_left < partitions) return;
    partitions_left -= partitions;
    node.store.metadata().CreateTopic(
        {.name = answer.name, .partition_count = partitions},
        OnLoop<TopicId>(node.executor, [&node, reply, asked, &answer](const auto& /*created*/) {
          answer = LookUp(node, asked);
        }));
  });
}

// The mirror's admin requests ride in this one.
void DescribeCluster(Node& node, const Caller& caller, wire::DescribeClusterRequest request,
                     Reply<wire::DescribeClusterResponse> reply) {
  if (request.endpoint_type != reply->endpoint_type) {
    return SetError(*reply, KafkaError(kInvalidRequest, "this is a broker, not a controller"));
  }
  const Address& address = caller.broker_address(node);
  reply->brokers = {{node.options.node_id, address.host, address.port}};
  reply->cluster_id = node.store.cluster_id();
  reply->controller_id = node.options.node_id;
  if (!request.carrier) return;
  node.admin.Handle(*std::move(request.carrier), AllowAll,
                    [reply](wire::AdminCarrier answer) { reply->carrier = std::move(answer); });
}

template <typename Answer>
void NameCoordinator(const Node& node, const Caller& caller, wire::CoordinatorType type,
                     Answer& answer) {
  if (type != wire::CoordinatorType::kGroup) {
    // librdkafka retries every error but TRANSACTIONAL_ID_AUTHORIZATION_FAILED.
    const ErrorCode code = type == wire::CoordinatorType::kTransaction
                               ? kTransactionalIdAuthorizationFailed
                               : kInvalidRequest;
    return SetError(answer,
                    KafkaError(code, "this broker has no transactions and no share groups"));
  }
  answer.node_id = node.options.node_id;
  answer.host = caller.broker_address(node).host;
  answer.port = caller.broker_address(node).port;
}

void FindCoordinator(Node& node, const Caller& caller, const wire::FindCoordinatorRequest& request,
                     Reply<wire::FindCoordinatorResponse> reply) {
  NameCoordinator(node, caller, request.key_type, *reply);
  AnswerEach(request.coordinator_keys, reply->coordinators, [&](const auto& key, auto& answer) {
    answer.key = key;
    NameCoordinator(node, caller, request.key_type, answer);
  });
}

}  // namespace

std::vector<Route> ClusterRoutes() {
  return {RouteTo<MetadataRequest, Metadata>(),
          RouteTo<wire::DescribeClusterRequest, DescribeCluster>(),
          RouteTo<wire::FindCoordinatorRequest, FindCoordinator>()};
}

}  // namespace kmirror::broker
