// CreateTopics, CreatePartitions and DeleteTopics.
#include <algorithm>
#include <functional>

#include "absl/strings/str_cat.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/wire/internal/protocol/topic_admin.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using wire::CreatePartitionsRequest;
using wire::CreateTopicsRequest;
using wire::CreateTopicsResponse;

// Counts the partitions that one request adds.
class PartitionBudget {
 public:
  absl::Status Take(int32_t count) {
    if (count < 1) return KafkaError(kInvalidPartitions, "the number of partitions must rise");
    if (count > left_) {
      return KafkaError(kPolicyViolation, absl::StrCat("one request adds at most ",
                                                       kNewPartitionsMax, " partitions"));
    }
    left_ -= count;
    return absl::OkStatus();
  }

 private:
  int32_t left_ = kNewPartitionsMax;
};

template <typename Assignments>
absl::Status CheckAssignments(const Node& node, const Assignments& assignments) {
  const std::vector<BrokerId> self = {node.options.node_id};
  if (std::ranges::all_of(assignments, [&](const auto& one) { return one.broker_ids == self; })) {
    return absl::OkStatus();
  }
  return KafkaError(kInvalidReplicaAssignment,
                    absl::StrCat("the only broker is ", node.options.node_id.value()));
}

int32_t PartitionCount(const Node& node, const CreateTopicsRequest::Topic& topic) {
  if (!topic.assignments.empty()) return static_cast<int32_t>(topic.assignments.size());
  return topic.num_partitions == -1 ? node.options.default_partitions : topic.num_partitions;
}

TopicConfigChange ConfigsOf(const CreateTopicsRequest::Topic& topic) {
  TopicConfigChange change = {.topic = topic.name};
  for (const auto& [name, value] : topic.configs) {
    if (value) change.set[name] = *value;
  }
  return change;
}

absl::Status CheckNewTopic(const Node& node, const CreateTopicsRequest::Topic& topic,
                           PartitionBudget& budget) {
  if (!IsLegalName(topic.name)) {
    return KafkaError(kInvalidTopic, "a topic's name is 1 to 249 characters of [A-Za-z0-9._-]");
  }
  if (node.store.metadata().FindTopic(topic.name)) {
    return KafkaError(kTopicAlreadyExists, absl::StrCat("the topic ", topic.name, " exists"));
  }
  if (topic.replication_factor != -1 && topic.replication_factor != 1) {
    return KafkaError(kInvalidReplicationFactor,
                      "there is one broker, so the replication factor must be 1");
  }
  absl::Status status = CheckAssignments(node, topic.assignments);
  status.Update(node.tables.CheckConfigs(ConfigsOf(topic)));
  return status.ok() ? budget.Take(PartitionCount(node, topic)) : status;
}

void CreateTopics(Node& node, const Caller& /*caller*/, const CreateTopicsRequest& request,
                  Reply<CreateTopicsResponse> reply) {
  PartitionBudget budget;
  AnswerEach(request.topics, reply->topics, [&](const auto& topic, auto& answer) {
    answer.name = topic.name;
    const absl::Status status = CheckNewTopic(node, topic, budget);
    if (!status.ok()) return SetError(answer, status);
    answer.num_partitions = PartitionCount(node, topic);
    answer.replication_factor = 1;
    for (const auto& [name, value] : ConfigsOf(topic).set) {
      answer.configs.push_back({name, value, false, wire::ConfigSource::kTopic});
    }
    if (request.validate_only) return;

    auto on_created = [&node, reply, &answer,
                       configs = ConfigsOf(topic)](const absl::StatusOr<TopicId>& id) {
      if (!id.ok()) return SetError(answer, id.status());
      answer.topic_id = *id;
      SetError(answer, node.tables.AlterConfigs(configs));
      node.tables.configs.Save([reply, &answer](const auto& saved) { SetError(answer, saved); });
    };
    node.store.metadata().CreateTopic(
        {.name = topic.name, .partition_count = answer.num_partitions},
        OnLoop<TopicId>(node.executor, std::move(on_created)));
  });
}

absl::Status CopyCannotGrow(const std::string& topic) {
  return KafkaError(kInvalidClusterMirrorState,
                    absl::StrCat("topic ", topic,
                                 " is a read-only copy, and must have the same "
                                 "partitions as its source: add them there, or stop mirroring it"));
}

void CreatePartitions(Node& node, const Caller& /*caller*/, const CreatePartitionsRequest& request,
                      Reply<wire::CreatePartitionsResponse> reply) {
  const std::set<std::string> read_only = ReadOnlyTopics(node);
  PartitionBudget budget;
  AnswerEach(request.topics, reply->results, [&](const auto& asked, auto& answer) {
    answer.name = asked.name;
    const std::shared_ptr<const disk::Topic> topic = node.store.metadata().FindTopic(asked.name);
    if (!topic) return SetError(answer, KafkaError(kUnknownTopicOrPartition));
    if (read_only.contains(asked.name)) return SetError(answer, CopyCannotGrow(asked.name));
    absl::Status status = budget.Take(std::max(asked.count, 0) - topic->partition_count());
    if (asked.assignments) status.Update(CheckAssignments(node, *asked.assignments));
    if (!status.ok() || request.validate_only) return SetError(answer, status);

    node.store.metadata().EnsureTopics(
        {{topic->name, topic->id, asked.count}}, [reply, &answer](const auto& results) {
          SetError(answer, results.ok() ? results->front() : results.status());
        });
  });
}

void DeleteTopics(Node& node, const Caller& /*caller*/, wire::DeleteTopicsRequest request,
                  Reply<wire::DeleteTopicsResponse> reply) {
  const std::set<std::string> read_only = ReadOnlyTopics(node);
  DropRepeats(request.topic_names, std::identity());
  AnswerEach(request.topic_names, reply->results, [&](const std::string& name, auto& answer) {
    answer.name = name;
    if (read_only.contains(name)) return SetError(answer, ReadOnlyError());
    auto on_deleted = [&node, reply, &answer](const absl::Status& status) {
      if (!status.ok()) return SetError(answer, status);
      node.tables.ForgetDeletedTopics(
          [reply, &answer](const auto& saved) { SetError(answer, saved); });
    };
    node.store.metadata().DeleteTopic(name, OnLoop<void>(node.executor, std::move(on_deleted)));
  });
}

}  // namespace

std::vector<Route> TopicRoutes() {
  return {RouteTo<CreateTopicsRequest, CreateTopics>(),
          RouteTo<CreatePartitionsRequest, CreatePartitions>(),
          RouteTo<wire::DeleteTopicsRequest, DeleteTopics>()};
}

}  // namespace kmirror::broker
