#include "kmirror/testkit/internal/cluster/write_guard.h"

#include <algorithm>

#include "kmirror/testkit/internal/cluster/cluster.h"

namespace kmirror::testkit::model {

bool DeniesWrites(const Cluster& cluster, const std::string& topic) {
  return cluster.options().authorizer && std::ranges::any_of(cluster.acls, [&](const Acl& acl) {
           return acl.resource == Acl::Resource::kTopic && acl.resource_name == topic &&
                  acl.operation == Acl::Operation::kWrite &&
                  acl.permission == Acl::Permission::kDeny;
         });
}

state::WriteGuard GuardOf(const Partition& partition, const Replica& replica) {
  return replica.broker->process()->catalog().GuardOf(partition.id().topic, partition.topic_id());
}

absl::Status CheckGuard(Partition& partition, Replica& leader, Writer writer) {
  using enum Writer::Kind;
  const state::WriteGuard guard = GuardOf(partition, leader);
  if (writer.kind == kCoordinator || (writer.kind == kMarker && !guard.refuses_markers)) {
    return absl::OkStatus();
  }
  if (writer.kind != kMarker && DeniesWrites(partition.cluster(), partition.id().topic)) {
    return KafkaError(ErrorCode::kTopicAuthorizationFailed);
  }
  if (guard.refuses_records) {
    if (writer.kind == kTransactionalProducer) leader.refused.insert(writer.producer);
    return KafkaError(ErrorCode::kNotEnoughReplicas, "it is closed for a switchover");
  }
  if (writer.kind == kTransactionalProducer && guard.refuses_transactions) {
    return KafkaError(ErrorCode::kPolicyViolation, "it is synchronous without transactions");
  }
  if (guard.holds_acks && leader.acks.refuses) {
    return KafkaError(ErrorCode::kNotEnoughReplicas, "its synchronous mirror is silent");
  }
  return absl::OkStatus();
}

bool MayAcknowledge(const Partition& partition, const Replica& leader, Offset end) {
  return end <= leader.log.committed_end() &&
         (!GuardOf(partition, leader).holds_acks || end <= leader.acks.limit);
}

}  // namespace kmirror::testkit::model
