// Produce, InitProducerId, ListOffsets, OffsetForLeaderEpoch and DeleteRecords.
#include <random>

#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/wire/internal/protocol/offsets.h"
#include "kmirror/wire/internal/protocol/produce.h"
#include "kmirror/wire/internal/protocol/topic_admin.h"

namespace kmirror::broker {
namespace {

using enum ErrorCode;

absl::Status NoTransactions() {
  return KafkaError(kInvalidRequest, "this broker has no transactional producers");
}

absl::Status CheckProduce(const wire::ProduceRequest& request) {
  if (request.transactional_id) return NoTransactions();
  return request.acks >= -1 && request.acks <= 1 ? absl::OkStatus()
                                                 : KafkaError(kInvalidRequiredAcks);
}

// A stopped partition is closed for a moment under each new leader, as after a restart. Producers
// give up on READ_ONLY_TOPIC, so they must be told to try again.
absl::Status ProduceError(const absl::Status& status, bool told_to_stop) {
  if (!told_to_stop || ErrorCodeOf(status) != kReadOnlyTopic) return status;
  return KafkaError(kNotLeaderOrFollower, "the mirror has not opened the partition for writes yet");
}

// The store keeps the write gate, and so refuses a mirror partition until it is STOPPED.
void Produce(Node& node, const Caller& /*caller*/, wire::ProduceRequest request,
             Reply<wire::ProduceResponse> reply) {
  const absl::Status allowed = CheckProduce(request);
  const int64_t now_ms = absl::ToUnixMillis(node.executor->Now());
  AnswerEach(request.topics, reply->topics, [&](auto& topic, auto& topic_answer) {
    topic_answer.name = topic.name;
    const state::WriteGate gate = GateOf(node, topic.name);
    const bool told_to_stop = gate == state::WriteGate::kStopped;
    // A copy answers that it is read-only, whatever else is wrong with the write.
    const WriteRules rules(gate != state::WriteGate::kMirrored ? node.tables.ConfigsOf(topic.name)
                                                               : Properties());
    AnswerEach(topic.partitions, topic_answer.partitions, [&](auto& partition, auto& answer) {
      answer.index = partition.index;
      if (!allowed.ok()) return SetError(answer, allowed);
      if (const absl::Status fits = rules.Check(partition.records, now_ms); !fits.ok()) {
        return SetError(answer, fits);
      }
      node.store.logs().Produce(
          {.target = {{topic.name, partition.index}},
           .batch = std::move(partition.records),
           .append_time_ms = rules.log_append_time() ? std::optional(now_ms) : std::nullopt,
           .acknowledged = request.acks != 0},
          [reply, &answer, told_to_stop](const absl::StatusOr<disk::ProduceResult>& result) {
            if (!result.ok()) return SetError(answer, ProduceError(result.status(), told_to_stop));
            answer.base_offset = result->base_offset;
            answer.log_append_time_ms = result->append_time_ms;
            answer.log_start_offset = result->log_start;
          });
    });
  });
}

// A producer that fails over keeps the id that the other cluster gave it. Had we counted from 0 as
// well, two producers would share an id, and one's batches would be dropped as the other's retries.
void InitProducerId(Node& /*node*/, const Caller& /*caller*/,
                    const wire::InitProducerIdRequest& request,
                    Reply<wire::InitProducerIdResponse> reply) {
  if (request.transactional_id) return SetError(*reply, NoTransactions());
  std::random_device random;
  reply->producer_id = ProducerId(std::uniform_int_distribution<int64_t>(int64_t{1} << 48)(random));
  reply->producer_epoch = 0;
}

void ListOffsets(Node& node, const Caller& /*caller*/, const wire::ListOffsetsRequest& request,
                 Reply<wire::ListOffsetsResponse> reply) {
  AnswerEach(request.topics, reply->topics, [&](const auto& topic, auto& topic_answer) {
    topic_answer.name = topic.name;
    AnswerEach(topic.partitions, topic_answer.partitions, [&](const auto& asked, auto& answer) {
      answer.partition_index = asked.partition_index;
      if (asked.timestamp < wire::kEarliestTimestamp) {
        return SetError(answer, KafkaError(kUnsupportedVersion));
      }
      node.store.logs().FindOffset(
          {.target = {.partition = {topic.name, asked.partition_index},
                      .current_epoch = asked.current_leader_epoch},
           .timestamp_ms = asked.timestamp,
           .read_committed = request.isolation_level == wire::IsolationLevel::kReadCommitted},
          [reply, &answer](const absl::StatusOr<disk::FoundOffset>& found) {
            if (!found.ok()) return SetError(answer, found.status());
            answer.offset = found->offset;
            answer.timestamp = found->timestamp_ms;
            answer.leader_epoch = found->epoch;
          });
    });
  });
}

void OffsetForLeaderEpoch(Node& node, const Caller& /*caller*/,
                          const wire::OffsetForLeaderEpochRequest& request,
                          Reply<wire::OffsetForLeaderEpochResponse> reply) {
  AnswerEach(request.topics, reply->topics, [&](const auto& topic, auto& topic_answer) {
    topic_answer.topic = topic.topic;
    AnswerEach(topic.partitions, topic_answer.partitions, [&](const auto& asked, auto& answer) {
      answer.partition = asked.partition;
      node.store.logs().FindEpochEnd({.partition = {topic.topic, asked.partition},
                                      .current_epoch = asked.current_leader_epoch},
                                     asked.leader_epoch,
                                     [reply, &answer](const absl::StatusOr<EpochEnd>& found) {
                                       if (!found.ok()) return SetError(answer, found.status());
                                       answer.leader_epoch = found->epoch;
                                       answer.end_offset = found->end;
                                     });
    });
  });
}

// Raises a log's start to `offset`, or to its end if none is given.
void DeleteBefore(LogStore& logs, const Leadership& leadership, Offset offset,
                  Callback<Offset> done) {
  logs.Describe(leadership, [&logs, leadership, offset, done = std::move(done)](
                                const absl::StatusOr<LogDescription>& log) mutable {
    if (!log.ok()) return std::move(done)(log.status());
    const Offset start = offset == kNoOffset ? log->committed_end : offset;
    if (!start.known() || start > log->committed_end) {
      return std::move(done)(KafkaError(kOffsetOutOfRange));
    }
    logs.Trim({leadership, start}, std::move(done));
  });
}

void DeleteRecords(Node& node, const Caller& /*caller*/, const wire::DeleteRecordsRequest& request,
                   Reply<wire::DeleteRecordsResponse> reply) {
  const std::set<std::string> read_only = ReadOnlyTopics(node);
  AnswerEach(request.topics, reply->topics, [&](const auto& named, auto& topic_answer) {
    topic_answer.name = named.name;
    const std::shared_ptr<const disk::Topic> topic = node.store.metadata().FindTopic(named.name);
    AnswerEach(named.partitions, topic_answer.partitions, [&](const auto& asked, auto& answer) {
      const int32_t index = answer.partition_index = asked.partition_index;
      if (!topic || index < 0 || index >= topic->partition_count()) {
        return SetError(answer, KafkaError(kUnknownTopicOrPartition));
      }
      if (read_only.contains(topic->name)) return SetError(answer, ReadOnlyError());
      if (node.catalog.GuardOf(topic->name, topic->id).refuses_records) {
        return SetError(answer, KafkaError(kNotEnoughReplicas));
      }
      DeleteBefore(node.store.logs(), topic->leadership(index), asked.offset,
                   [reply, &answer](const absl::StatusOr<Offset>& start) {
                     if (!start.ok()) return SetError(answer, start.status());
                     answer.low_watermark = *start;
                   });
    });
  });
}

}  // namespace

std::vector<Route> LogRoutes() {
  return {RouteTo<wire::ProduceRequest, Produce>(),
          RouteTo<wire::InitProducerIdRequest, InitProducerId>(),
          // v7 can ask for the record with the highest timestamp.
          RouteTo<wire::ListOffsetsRequest, ListOffsets>(/*max_version=*/6),
          RouteTo<wire::OffsetForLeaderEpochRequest, OffsetForLeaderEpoch>(),
          RouteTo<wire::DeleteRecordsRequest, DeleteRecords>()};
}

}  // namespace kmirror::broker
