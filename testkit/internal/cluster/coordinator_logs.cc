#include "kmirror/testkit/internal/cluster/coordinator_logs.h"

#include <numeric>

#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/wire/internal/bytes.h"

namespace kmirror::testkit::model {
namespace {

template <typename Message>
std::string Versioned(const Message& message, int16_t version) {
  std::string bytes;
  wire::AppendBigEndian<int16_t>(bytes, version);
  return bytes + std::string(wire::Encode(message, version).value());
}

// Version 3, written out so that it checks the library's decoder.
std::string OffsetValue(const GroupOffset& position, int64_t timestamp_ms) {
  std::string bytes;
  wire::AppendBigEndian<int16_t>(bytes, 3);
  wire::AppendBigEndian<int64_t>(bytes, position.offset.value());
  wire::AppendBigEndian<int32_t>(bytes, position.leader_epoch.value());
  wire::AppendBigEndian<int16_t>(bytes, static_cast<int16_t>(position.metadata.size()));
  bytes += position.metadata;
  wire::AppendBigEndian<int64_t>(bytes, timestamp_ms);
  return bytes;
}

void AppendRecord(Partition& log, Replica& leader, wire::Batch batch, wire::Record record) {
  record.timestamp_ms = leader.broker->now_ms();
  batch.base_offset = leader.log.end();
  batch.leader_epoch = leader.known_epoch;
  batch.records = {std::move(record)};
  AppendFromBroker(log, leader, wire::EncodeBatch(batch).value());
}

Partition& PartitionFor(Cluster& cluster, const char* topic, const std::string& key) {
  const std::vector<Partition*>& partitions = cluster.FindTopic(topic)->partitions;
  return *partitions[std::accumulate(key.begin(), key.end(), size_t{0}) % partitions.size()];
}

}  // namespace

CoordinatorLogs::CoordinatorLogs(Cluster& cluster) : cluster_(cluster) {
  for (const char* name : {wire::kTransactionStateTopic, wire::kConsumerOffsetsTopic}) {
    const absl::Status status = cluster.EnsureTopic(
        {.name = name, .partition_count = cluster.options().coordinator_partitions});
    Require(status.ok(), status.message());
    cluster.FindTopic(name)->config["cleanup.policy"] = "compact";
  }
  for (const Partition* partition : cluster.partitions()) {
    for (const auto& [group, stored] : partition->group_offsets) LogPlainOffset(*partition, group);
  }
}

Partition& CoordinatorLogs::StateLogOf(const std::string& transactional_id) const {
  return PartitionFor(cluster_, wire::kTransactionStateTopic, transactional_id);
}

Partition& CoordinatorLogs::OffsetsLogOf(const std::string& group) const {
  return PartitionFor(cluster_, wire::kConsumerOffsetsTopic, group);
}

void CoordinatorLogs::AppendState(Replica& leader, const std::string& transactional_id,
                                  wire::TransactionLogValue value) const {
  value.last_update_ms = leader.broker->now_ms();
  AppendRecord(StateLogOf(transactional_id), leader, {},
               {.key = Versioned(wire::TransactionLogKey{transactional_id}, 0),
                .value = Versioned(value, value.transaction_version >= 2 ? 1 : 0)});
}

void CoordinatorLogs::LogPlainOffset(const Partition& input, const std::string& group) {
  Transaction::Read read{group, input.id()};
  const auto stored = input.group_offsets.find(group);
  if (stored != input.group_offsets.end()) read.position = stored->second.position;
  last_plain_[{group, input.id()}] = ++records_;
  Enqueue(read, {}, [] {});
}

void CoordinatorLogs::LogPendingOffset(const Transaction::Read& read, ProducerId producer,
                                       int16_t producer_epoch,
                                       absl::AnyInvocable<void(int64_t) &&> done) {
  Enqueue(read,
          {.transactional = true,
           .producer_id = producer,
           .producer_epoch = producer_epoch,
           .base_sequence = 0},
          [record = ++records_, done = std::move(done)]() mutable { std::move(done)(record); });
}

bool CoordinatorLogs::Overridden(const Transaction::Read& read, int64_t record) const {
  const auto last = last_plain_.find({read.group, read.input});
  return last != last_plain_.end() && last->second > record;
}

void CoordinatorLogs::Enqueue(const Transaction::Read& read, wire::Batch batch, Task done) {
  Partition& log = OffsetsLogOf(read.group);
  const auto attempt = [&log, read, batch = std::move(batch)](Replica& leader) {
    const wire::OffsetCommitKey key{read.group, read.input.topic, read.input.partition};
    wire::Record record{.key = Versioned(key, 1)};
    if (read.position.offset.known()) {
      record.value = OffsetValue(read.position, leader.broker->now_ms());
    }
    AppendRecord(log, leader, batch, std::move(record));
    return true;
  };
  Queue& queue = queues_[log.id().partition];
  queue.push_back({attempt, [this, &log, &queue, done = std::move(done)](const Origin*) mutable {
                     queue.pop_front();
                     if (!queue.empty()) WriteFirst(log);
                     std::move(done)();
                   }});
  if (queue.size() == 1) WriteFirst(log);
}

void CoordinatorLogs::WriteFirst(Partition& log) {
  WriteAcked(log, kMillisecond, std::move(queues_[log.id().partition].front()));
}

void NoteOffsetChanged(const Partition& input, const std::string& group) {
  if (CoordinatorLogs* logs = input.cluster().coordinator_logs.get()) {
    logs->LogPlainOffset(input, group);
  }
}

}  // namespace kmirror::testkit::model
