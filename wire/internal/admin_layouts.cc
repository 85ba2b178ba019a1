#include "kmirror/wire/internal/admin_layouts.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/wire/internal/protocol/common.h"

namespace kmirror::wire {
namespace {

// For a field that came after the first release: a message that does without it keeps its bytes.
template <typename T>
void TaggedIf(bool is_set, Codec& c, uint32_t tag, T& value) {
  if (is_set || c.reading()) c.Tagged(tag, value);
}

struct NamedTopic {
  std::string name;

  void Fields(Codec& c) { c.Field(name); }
};

// Only the name counts: the id and the partition count are read from the source.
struct StartedTopic {
  std::string name;
  TopicId id;
  int32_t partition_count = -1;

  void Fields(Codec& c) {
    c.Field(id);
    c.Field(name);
    c.Field(partition_count);
  }
};

// On the wire, each topic's name is inside a struct.
template <typename Topic, typename Request>
void Selection(Codec& c, Request& m) {
  std::optional<std::vector<Topic>> topics;
  if (m.topics) {
    topics.emplace();
    for (const std::string& name : *m.topics) topics->push_back({.name = name});
  }
  c.Field(m.mirror_name);
  c.Field(topics);
  c.Field(m.topic_patterns);
  if (!c.reading() || !topics) return;
  m.topics.emplace();
  for (Topic& topic : *topics) m.topics->push_back(std::move(topic.name));
}

// It serves between the KIP's brokers and their controller, and has no use here.
void StateOffset(Codec& c) {
  int64_t none = -1;
  c.Field(none);
}

void AuthorizedOperations(Codec& c, std::optional<int32_t>& operations) {
  int32_t bits = operations.value_or(kNoAuthorizedOperations);
  c.Field(bits);
  if (c.reading() && bits != kNoAuthorizedOperations) operations = bits;
}

}  // namespace

void Fields(Codec& c, AdminCarrier& m) {
  c.Field(m.request_number);
  c.Field(m.version);
  c.Field(m.body);
}

void Fields(Codec& c, AdminError& m) {
  c.Field(m.code);
  c.Field(m.message);
}

void Fields(Codec& c, OffsetRange& m) {
  c.Field(m.begin);
  c.Field(m.end);
}

void Fields(Codec& c, MirrorSetting& m) {
  c.Field(m.name);
  c.Field(m.value);
}

void Fields(Codec& c, MirrorTopicResult& m) {
  c.Field(m.topic_name);
  c.Inline(m.error);
}

void Fields(Codec& c, DrainObstacle& m) {
  c.Field(m.topic_name);
  c.Field(m.partition_index);
  c.Field(m.lag);
  c.Field(m.reason);
}

void Fields(Codec& c, DescribedStop::Transaction& m) {
  c.Field(m.producer_id);
  c.Field(m.producer_epoch);
  c.Field(m.first_offset);
  c.Field(m.committed_on);
}

void Fields(Codec& c, DescribedStop::Group& m) {
  c.Field(m.group_id);
  c.Field(m.source_offset);
  c.Field(m.stored_offset);
}

void Fields(Codec& c, DescribedStop& m) {
  c.Field(m.end_offset);
  c.Field(m.lag);
  c.Field(m.lag_age_ms);
  c.Field(m.aborted);
  c.Field(m.aborted_count);
  c.Field(m.clamped);
  c.Field(m.clamped_count);
  TaggedIf(m.group_count >= 0, c, 0, m.group_count);
  TaggedIf(m.offsets_age_ms >= 0, c, 1, m.offsets_age_ms);
  TaggedIf(m.has_acknowledged, c, 2, m.has_acknowledged);
}

void Fields(Codec& c, DescribedPartition& m) {
  c.Field(m.partition_index);
  c.Field(m.state);
  c.Field(m.error_message);
  c.Field(m.retry_attempt);
  c.Field(m.source_offset);
  c.Field(m.destination_offset);
  c.Field(m.last_mirror_epoch);
  c.Field(m.last_mirror_offset);
  c.Tagged(0, m.lag);
  c.Tagged(1, m.last_fetch_age_ms);
  c.Tagged(2, m.writable);
  c.Tagged(3, m.waiting_for);
  c.Tagged(4, m.lost);
  c.Tagged(5, m.cut);
  c.Tagged(6, m.suspect);
  c.Tagged(7, m.lag_ms);
  c.Tagged(8, m.copied_bytes);
  c.Tagged(9, m.aligned);
  c.Tagged(10, m.stop);
  c.Tagged(11, m.set_aside);
  TaggedIf(m.stray_offsets >= 0, c, 12, m.stray_offsets);
  TaggedIf(m.confirmation_age_ms >= 0, c, 13, m.confirmation_age_ms);
  TaggedIf(m.confirmation_delay_ms >= 0, c, 14, m.confirmation_delay_ms);
  TaggedIf(m.left_out_below.known(), c, 15, m.left_out_below);
}

void Fields(Codec& c, DescribedRollback::Partition& m) {
  c.Field(m.partition_index);
  c.Field(m.truncated);
  c.Field(m.committed_count);
}

void Fields(Codec& c, DescribedRollback& m) {
  c.Field(m.transactions);
  c.Field(m.went_back_ms);
  c.Field(m.partitions);
  c.Field(m.doubts);
}

void Fields(Codec& c, DescribedTopic& m) {
  c.Field(m.topic_name);
  c.Field(m.partitions);
  c.Tagged(0, m.desired_state);
  c.Tagged(1, m.drained);
  c.Tagged(2, m.own_retention);
  TaggedIf(m.tails_hidden, c, 3, m.tails_hidden);
  c.Tagged(4, m.rollback);
  TaggedIf(m.switchover != Switchover::Stage::kNone, c, 5, m.switchover);
  TaggedIf(m.synchronous, c, 6, m.synchronous);
}

void Fields(Codec& c, DescribedSyncStep& m) {
  c.Field(m.step);
  c.Field(m.last_success_age_ms);
  c.Field(m.error);
  TaggedIf(m.group_count >= 0, c, 0, m.group_count);
  TaggedIf(!m.warnings.empty(), c, 1, m.warnings);
}

void Fields(Codec& c, DescribedMirror& m) {
  c.Inline(m.error);
  c.Field(m.mirror_name);
  c.Field(m.source_bootstrap);
  c.Field(m.source_cluster_id);
  AuthorizedOperations(c, m.authorized_operations);
  c.Field(m.topics);
  c.Tagged(0, m.sync_steps);
  c.Tagged(1, m.weaker_promises);
  c.Tagged(2, m.config);
  c.Tagged(3, m.discovery_patterns);
  c.Tagged(4, m.retry_attempts_max);
  TaggedIf(m.synchronous != Synchronous::Stage::kOff, c, 5, m.synchronous);
  TaggedIf(m.synchronous_transactions, c, 6, m.synchronous_transactions);
}

void Fields(Codec& c, DescribedGuard& m) {
  c.Field(m.topic_name);
  c.Field(m.cluster_id);
  c.Field(m.mirror_name);
  c.Field(m.closed);
  c.Field(m.synchronous);
}

void Fields(Codec& c, Switchover& m) {
  c.Field(m.stage);
  c.Field(m.id);
  c.Field(m.fence);
  c.Field(m.reverse);
}

void Fields(Codec& c, Synchronous& m) {
  c.Field(m.stage);
  c.Field(m.id);
  c.Field(m.token);
  c.Field(m.transactions);
  c.Field(m.source_version);
}

void Fields(Codec& c, PlannedPartition& m) {
  c.Field(m.partition_index);
  c.Inline(m.error);
  c.Field(m.trimmed);
  c.Field(m.kept);
  c.Field(m.cut);
  c.Field(m.preserved);
  c.Field(m.copied);
  c.Field(m.lost);
  c.Tagged(0, m.copy_again);
  c.Tagged(1, m.same_topic);
  c.Tagged(2, m.set_aside_tail);
  c.Tagged(3, m.left_out);
}

void Fields(Codec& c, PlannedTopic& m) {
  c.Field(m.topic_name);
  c.Inline(m.error);
  c.Field(m.running);
  c.Field(m.created);
  c.Field(m.partition_count);
  c.Field(m.partitions);
  TaggedIf(!m.warnings.empty(), c, 0, m.warnings);
}

void Fields(Codec& c, Finding& m) {
  c.Field(m.subject);
  c.Field(m.text);
}

void Fields(Codec& c, Acl& m) {
  c.Field(m.resource);
  c.Field(m.resource_name);
  c.Field(m.pattern);
  c.Field(m.principal);
  c.Field(m.host);
  c.Field(m.operation);
  c.Field(m.permission);
}

void Fields(Codec& c, Quota& m) {
  for (QuotaEntity::Part* part : {&m.entity.user, &m.entity.client_id, &m.entity.ip}) {
    c.Field(part->kind);
    c.Field(part->name);
  }
  c.Field(m.key);
  c.Field(m.value);
}

void Fields(Codec& c, TailName& m) {
  c.Field(m.topic_name);
  c.Field(m.partition_index);
  c.Field(m.id);
  c.Field(m.broker);
}

void Fields(Codec& c, DescribedTail& m) {
  c.Field(m.name);
  c.Field(m.topic_id);
  c.Field(m.offsets);
  c.Field(m.cut);
  c.Field(m.bytes);
  c.Field(m.time_ms);
  c.Field(m.location);
  TaggedIf(!m.kept_transactions.empty(), c, 0, m.kept_transactions);
}

void Fields(Codec& c, PlanStopResponse& m) {
  c.Field(m.topics);
  c.Field(m.planned);
}

void Fields(Codec& c, PlanStopRequest& m) {
  Selection<NamedTopic>(c, m);
  c.Field(m.timeout_ms);
}

void Fields(Codec& c, DrainMirrorTopicsResponse& m) {
  c.Field(m.topics);
  c.Field(m.stopped);
  c.Field(m.moving);
  c.Field(m.warnings);
}

void Fields(Codec& c, DrainMirrorTopicsRequest& m) {
  Selection<NamedTopic>(c, m);
  c.Field(m.quiet_ms);
  c.Field(m.wait_ms);
  c.Field(m.timeout_ms);
}

void Fields(Codec& c, ListClusterMirrorsResponse::Mirror& m) {
  c.Field(m.mirror_name);
  c.Field(m.source_bootstrap);
  c.Field(m.source_cluster_id);
  c.Field(m.topic_names);
}

void Fields(Codec& c, ListClusterMirrorsResponse& m) { c.Field(m.mirrors); }

void Fields(Codec& c, ListClusterMirrorsRequest& m) {
  c.Field(m.source_cluster_id_filter);
  c.Field(m.mirror_name_filter);
  c.Field(m.desired_state_filter);
}

void Fields(Codec& c, DescribeClusterMirrorsResponse& m) {
  c.Field(m.mirrors);
  c.Tagged(0, m.warnings);
  TaggedIf(!m.guards.empty(), c, 1, m.guards);
}

void Fields(Codec& c, DescribeClusterMirrorsRequest::Topic& m) {
  c.Field(m.topic_name);
  c.Field(m.partitions);
}

void Fields(Codec& c, DescribeClusterMirrorsRequest& m) {
  c.Field(m.mirror_names);
  c.Field(m.topics);
  c.Field(m.include_mirror_state);
  c.Field(m.include_mirror_offset);
  c.Field(m.include_authorized_operations);
  c.Field(m.cluster_id);
}

void Fields(Codec& c, MirrorResponse& m) { c.Tagged(0, m.warnings); }

void Fields(Codec& c, MirrorTopicsResponse& m) {
  c.Field(m.topics);
  TaggedIf(!m.warnings.empty(), c, 0, m.warnings);
}

void Fields(Codec& c, CreateClusterMirrorRequest& m) {
  c.Field(m.mirror_name);
  c.Field(m.config);
  c.Field(m.timeout_ms);
  TaggedIf(m.repeated, c, 0, m.repeated);
}

void Fields(Codec& c, AlterClusterMirrorRequest& m) {
  c.Field(m.mirror_name);
  c.Field(m.config);
  c.Field(m.replace);
  c.Field(m.timeout_ms);
  TaggedIf(m.repeated, c, 0, m.repeated);
}

void Fields(Codec& c, DeleteClusterMirrorRequest& m) {
  c.Field(m.mirror_name);
  StateOffset(c);
  c.Field(m.timeout_ms);
}

void Fields(Codec& c, StartMirrorTopicsRequest& m) {
  Selection<StartedTopic>(c, m);
  StateOffset(c);
  c.Field(m.timeout_ms);
  c.Tagged(0, m.from_ms, Since(1));
}

void Fields(Codec& c, StopMirrorTopicsRequest& m) {
  Selection<NamedTopic>(c, m);
  StateOffset(c);
  c.Field(m.timeout_ms);
}

void Fields(Codec& c, PauseMirrorTopicsRequest& m) {
  Selection<NamedTopic>(c, m);
  StateOffset(c);
  c.Field(m.timeout_ms);
}

void Fields(Codec& c, ResumeMirrorTopicsRequest& m) {
  Selection<NamedTopic>(c, m);
  StateOffset(c);
  c.Field(m.timeout_ms);
}

void Fields(Codec& c, RecoverMirrorTopicsRequest& m) {
  Selection<NamedTopic>(c, m);
  c.Field(m.timeout_ms);
}

}  // namespace kmirror::wire
