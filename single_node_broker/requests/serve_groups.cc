// Consumer groups: membership, offsets, and what Kafka's tools ask about them.
#include <algorithm>
#include <functional>

#include "absl/strings/match.h"
#include "kmirror/single_node_broker/groups/group_coordinator.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/wire/internal/protocol/group_offsets.h"
#include "kmirror/wire/internal/protocol/groups.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;
using wire::OffsetCommitRequest;
using wire::OffsetFetchRequest;
using wire::OffsetFetchResponse;

constexpr char kGroupType[] = "classic";

void JoinGroup(Node& node, const Caller& caller, wire::JoinGroupRequest request,
               Reply<wire::JoinGroupResponse> reply) {
  node.groups.Join(std::move(request), {caller.header.client_id, "/" + caller.peer.remote.host},
                   [reply](wire::JoinGroupResponse response) { *reply = std::move(response); });
}

void SyncGroup(Node& node, const Caller& /*caller*/, const wire::SyncGroupRequest& request,
               Reply<wire::SyncGroupResponse> reply) {
  node.groups.Sync(request,
                   [reply](wire::SyncGroupResponse response) { *reply = std::move(response); });
}

void Heartbeat(Node& node, const Caller& /*caller*/, const wire::HeartbeatRequest& request,
               Reply<wire::HeartbeatResponse> reply) {
  reply->error_code = node.groups.Heartbeat(request);
}

void LeaveGroup(Node& node, const Caller& /*caller*/, const wire::LeaveGroupRequest& request,
                Reply<wire::LeaveGroupResponse> reply) {
  reply->error_code = node.groups.Leave(request);
}

ErrorCode Commit(Node& node, const OffsetCommitRequest& request, const std::string& name,
                 const OffsetCommitRequest::Partition& asked) {
  if (request.group_id.size() > kGroupIdBytesMax) return kInvalidGroupId;
  const ErrorCode error =
      node.groups.Find(request.group_id).CheckCommit(request.member_id, request.generation_id);
  if (error != kNone) return error;
  const std::shared_ptr<const disk::Topic> topic = node.store.metadata().FindTopic(name);
  if (!topic || asked.partition_index < 0 || asked.partition_index >= topic->partition_count()) {
    return kUnknownTopicOrPartition;
  }
  if (asked.committed_metadata.size() > kOffsetMetadataBytesMax) return kOffsetMetadataTooLarge;
  return ErrorCodeOf(node.tables.PutOffset(
      {request.group_id, {name, asked.partition_index}},
      {asked.committed_offset, asked.committed_leader_epoch, asked.committed_metadata}));
}

// Clients try again after this error.
template <typename Answers>
void MarkUnsaved(Answers& answers) {
  for (auto& answer : answers) {
    if (answer.error_code == kNone) answer.error_code = kCoordinatorNotAvailable;
  }
}

void OffsetCommit(Node& node, const Caller& /*caller*/, const OffsetCommitRequest& request,
                  Reply<wire::OffsetCommitResponse> reply) {
  AnswerEach(request.topics, reply->topics, [&](const auto& topic, auto& topic_answer) {
    topic_answer.name = topic.name;
    AnswerEach(topic.partitions, topic_answer.partitions, [&](const auto& asked, auto& answer) {
      answer = {asked.partition_index, Commit(node, request, topic.name, asked)};
    });
  });
  node.tables.offsets.Save([reply](const absl::Status& saved) {
    if (saved.ok()) return;
    for (auto& topic : reply->topics) MarkUnsaved(topic.partitions);
  });
}

std::vector<OffsetFetchResponse::Topic> Committed(
    const Tables& tables, const std::string& group,
    const std::optional<std::vector<OffsetFetchRequest::Topic>>& asked) {
  std::map<TopicPartition, GroupOffset> offsets = tables.OffsetsOf(group);
  if (asked) {
    std::map<TopicPartition, GroupOffset> selected;
    for (const auto& [name, indexes] : *asked) {
      for (const int32_t index : indexes) selected[{name, index}] = offsets[{name, index}];
    }
    offsets = std::move(selected);
  }
  std::vector<OffsetFetchResponse::Topic> topics;
  for (const auto& [partition, stored] : offsets) {
    if (topics.empty() || topics.back().name != partition.topic)
      topics.push_back({partition.topic});
    topics.back().partitions.push_back(
        {partition.partition, stored.offset, stored.leader_epoch, stored.metadata});
  }
  return topics;
}

void OffsetFetch(Node& node, const Caller& caller, OffsetFetchRequest request,
                 Reply<OffsetFetchResponse> reply) {
  if (caller.header.api_version < 8) {
    reply->topics = Committed(node.tables, request.group_id, request.topics);
  }
  DropRepeats(request.groups, [](const auto& group) { return group.group_id; });
  AnswerEach(request.groups, reply->groups, [&](const auto& group, auto& answer) {
    answer = {group.group_id, Committed(node.tables, group.group_id, group.topics)};
  });
}

bool Passes(const std::vector<std::string>& filter, absl::string_view value) {
  const auto equal = [&](const std::string& item) { return absl::EqualsIgnoreCase(item, value); };
  return filter.empty() || std::ranges::any_of(filter, equal);
}

// A group exists while it has members or offsets.
void ListGroups(Node& node, const Caller& /*caller*/, const wire::ListGroupsRequest& request,
                Reply<wire::ListGroupsResponse> reply) {
  if (!Passes(request.types_filter, kGroupType)) return;
  std::set<std::string> ids;
  for (const auto& [id, group] : node.groups.active()) ids.insert(id);
  for (const auto& [key, offset] : node.tables.offsets.rows()) ids.insert(key.group);

  std::map<absl::string_view, bool> passing;
  for (const std::string& id : ids) {
    const ClassicGroup& group = node.groups.Find(id);
    const absl::string_view state = group.state_name();
    if (!passing.contains(state)) passing[state] = Passes(request.states_filter, state);
    if (!passing[state]) continue;
    reply->groups.push_back({id, group.protocol_type(), std::string(state), kGroupType});
  }
}

void DescribeGroups(Node& node, const Caller& /*caller*/, wire::DescribeGroupsRequest request,
                    Reply<wire::DescribeGroupsResponse> reply) {
  DropRepeats(request.groups, std::identity());
  AnswerEach(request.groups, reply->groups, [&](const std::string& id, auto& answer) {
    answer = node.groups.Find(id).Describe();
    answer.group_id = id;
    if (answer.members.empty() && !node.tables.HasOffsets(id)) answer.group_state = "Dead";
  });
}

ErrorCode DeleteGroup(Node& node, const std::string& id) {
  if (!node.groups.Find(id).empty()) return kNonEmptyGroup;
  if (!node.tables.HasOffsets(id)) return kGroupIdNotFound;
  for (const auto& [partition, offset] : node.tables.OffsetsOf(id)) {
    node.tables.offsets.Erase({id, partition});
  }
  return kNone;
}

void DeleteGroups(Node& node, const Caller& /*caller*/, const wire::DeleteGroupsRequest& request,
                  Reply<wire::DeleteGroupsResponse> reply) {
  AnswerEach(request.groups, reply->results,
             [&](const std::string& id, auto& answer) { answer = {id, DeleteGroup(node, id)}; });
  node.tables.offsets.Save([reply](const absl::Status& saved) {
    if (!saved.ok()) MarkUnsaved(reply->results);
  });
}

}  // namespace

std::vector<Route> GroupRoutes() {
  return {RouteTo<wire::JoinGroupRequest, JoinGroup>(),
          RouteTo<wire::SyncGroupRequest, SyncGroup>(),
          RouteTo<wire::HeartbeatRequest, Heartbeat>(),
          RouteTo<wire::LeaveGroupRequest, LeaveGroup>(),
          RouteTo<OffsetCommitRequest, OffsetCommit>(),
          RouteTo<OffsetFetchRequest, OffsetFetch>(),
          RouteTo<wire::ListGroupsRequest, ListGroups>(),
          RouteTo<wire::DescribeGroupsRequest, DescribeGroups>(),
          RouteTo<wire::DeleteGroupsRequest, DeleteGroups>()};
}

}  // namespace kmirror::broker
