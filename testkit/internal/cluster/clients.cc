#include "kmirror/testkit/internal/cluster/clients.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/coordinator_logs.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/log/batches.h"
#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::testkit::model {
namespace {

absl::Status CheckWritable(Partition& partition, Replica* replica, Writer writer) {
  if (replica == nullptr || !replica->leading() || !replica->broker->running()) {
    return KafkaError(ErrorCode::kNotLeaderOrFollower);
  }
  if (partition.IsWritable(*replica)) return CheckGuard(partition, *replica, writer);
  partition.cluster().env().Count(Probe::kClientWriteRefused);
  return KafkaError(ErrorCode::kReadOnlyTopic);
}

Offset AppendFromClient(Partition& partition, Replica& replica, Batch batch) {
  const Offset base = batch.header.base_offset;
  if (batch.origin == nullptr) batch.origin = partition.lineage().Find(batch.header);
  if (batch.origin == nullptr) {
    batch.origin = partition.lineage().Add(batch.header, replica.log.tip(), &partition,
                                           partition.cluster().env().now());
  }
  partition.cluster().env().Trace(*replica.broker, ' ', partition.id(), " client writes ", batch);
  partition.cluster().watcher().OnClientWrite(partition, replica, batch);
  partition.Append(replica, std::make_shared<const Batch>(std::move(batch)));
  partition.Replicate(replica);
  return base;
}

std::optional<txn::ProducerState> FindProducer(const Log& log, ProducerId id) {
  for (txn::ProducerState& producer : log.producers().Snapshot()) {
    if (producer.id == id) return std::move(producer);
  }
  return std::nullopt;
}

int32_t NextSequence(const Log& log, const Write& write) {
  if (!write.producer.known()) return -1;
  if (write.sequence) return *write.sequence;
  const std::optional<txn::ProducerState> producer = FindProducer(log, write.producer);
  // A producer goes on counting when retention has deleted its earlier batches.
  if (!producer && log.start() > Offset(0)) return static_cast<int32_t>(log.start().value());
  if (!producer || producer->epoch != write.producer_epoch || producer->recent.empty()) return 0;
  return producer->recent.back().last_sequence + 1;
}

std::vector<wire::Record> MakeRecords(Cluster& cluster, const Write& write) {
  const size_t listed = std::max(write.keys.size(), write.values.size());
  Require((write.keys.empty() || write.values.empty()) || write.keys.size() == write.values.size(),
          "a write needs as many values as keys");
  std::vector<wire::Record> records(listed == 0 ? write.records : listed);
  for (size_t i = 0; i < records.size(); ++i) {
    wire::Record& record = records[i];
    const int64_t number = cluster.network().NextNumber();
    // No two records share a timestamp, so two batches differ even once they have been emptied.
    record.timestamp_ms = absl::ToUnixMillis(cluster.now()) + number;
    record.key = write.keys.empty() ? write.key : write.keys[i];
    if (write.tombstone) continue;
    record.value = write.values.empty() ? write.value : write.values[i];
    if (record.value) continue;
    record.value = absl::StrCat(cluster.name(), number);
    if (record.value->size() < write.value_bytes) record.value->resize(write.value_bytes, '.');
  }
  return records;
}

}  // namespace

absl::StatusOr<Offset> Produce(Partition& partition, Replica* replica, const Write& write) {
  const Writer writer{
      write.transactional ? Writer::Kind::kTransactionalProducer : Writer::Kind::kProducer,
      write.producer};
  if (absl::Status status = CheckWritable(partition, replica, writer); !status.ok()) return status;
  absl::StatusOr<std::string> bytes = wire::EncodeBatch(
      {.base_offset = replica->log.end(),
       .leader_epoch = write.epochless ? kNoEpoch : replica->known_epoch,
       .transactional = write.transactional,
       .producer_id = write.producer,
       .producer_epoch = write.producer.known() ? write.producer_epoch : int16_t{-1},
       .base_sequence = NextSequence(replica->log, write),
       .records = MakeRecords(partition.cluster(), write)});
  if (!bytes.ok()) return bytes.status();
  Batch batch = ParseBatch(*std::move(bytes));
  const txn::Admission admission =
      write.producer.known() ? replica->log.producers().Check(batch.header) : txn::Admission();
  switch (admission.verdict) {
    case txn::Admission::Verdict::kAppend:
      break;
    case txn::Admission::Verdict::kDuplicate:
      return admission.base_offset;
    case txn::Admission::Verdict::kOutOfOrder:
      return KafkaError(ErrorCode::kOutOfOrderSequenceNumber);
    case txn::Admission::Verdict::kStaleEpoch:
      return KafkaError(ErrorCode::kInvalidProducerEpoch);
  }
  return AppendFromClient(partition, *replica, std::move(batch));
}

void ProduceAcked(Partition& partition, Write write, absl::AnyInvocable<bool()> is_abandoned) {
  const auto attempt = [&partition, write = std::move(write)](Replica& leader) {
    return Produce(partition, &leader, write).ok();
  };
  const auto done = [&partition](const Origin* batch) {
    if (batch == nullptr) return;
    partition.cluster().network().ledger().acknowledged.push_back({partition.id(), batch});
  };
  WriteAcked(partition, kMillisecond,
             {attempt, done, {Writer::Kind::kProducer}, std::move(is_abandoned)});
}

absl::StatusOr<Offset> EndTransaction(Partition& partition, Replica* replica, ProducerId producer,
                                      wire::ControlType type) {
  if (absl::Status status = CheckWritable(partition, replica, {Writer::Kind::kMarker});
      !status.ok())
    return status;
  Cluster& cluster = partition.cluster();
  const std::optional<txn::ProducerState> known = FindProducer(replica->log, producer);
  const wire::ControlBatch marker{
      .type = type,
      .offset = replica->log.end(),
      .leader_epoch = replica->known_epoch,
      .timestamp_ms = absl::ToUnixMillis(cluster.now()) + cluster.network().NextNumber(),
      .producer_id = producer,
      .producer_epoch = known ? known->epoch : int16_t{0}};
  return AppendFromClient(partition, *replica, ParseBatch(wire::EncodeControlBatch(marker)));
}

absl::Status ProduceRaw(Partition& partition, Replica* replica, const absl::Cord& bytes) {
  if (absl::Status status = CheckWritable(partition, replica, {Writer::Kind::kProducer});
      !status.ok())
    return status;
  absl::StatusOr<std::vector<Batch>> batches = SplitBatches(bytes);
  if (!batches.ok()) return batches.status();
  for (Batch& batch : *batches) {
    if (batch.header.base_offset < replica->log.end()) {
      return absl::InvalidArgumentError("a batch begins below the log's end");
    }
    AppendFromClient(partition, *replica, std::move(batch));
  }
  return absl::OkStatus();
}

void AppendFromBroker(Partition& partition, Replica& leader, std::string bytes) {
  Batch batch = ParseBatch(std::move(bytes));
  // Two brokers whose clocks differ can stamp the same bytes, after different batches.
  const Origin* twin = partition.lineage().Find(batch.header);
  if (twin != nullptr && twin->parent != leader.log.tip()) {
    batch.origin = partition.lineage().Add(batch.header, leader.log.tip(), &partition,
                                           partition.cluster().env().now());
  }
  AppendFromClient(partition, leader, std::move(batch));
}

Offset ResumePosition(Partition& partition, const std::string& group) {
  const Replica& leader = partition.last_leader();
  const auto stored = partition.group_offsets.find(group);
  if (stored == partition.group_offsets.end()) return leader.log.start();
  const GroupOffset& position = stored->second.position;
  const EpochEnd end = partition.EndOfEpoch(leader, position.leader_epoch);
  return std::max(leader.log.start(),
                  end.known() ? std::min(position.offset, end.end) : position.offset);
}

void CommitOffset(Partition& partition, const std::string& group, Offset offset,
                  std::string metadata) {
  const Log& log = partition.last_leader().log;
  const std::span<const BatchPtr> read = log.Below(offset);
  const LeaderEpoch epoch = read.empty() ? kNoEpoch : read.back()->header.leader_epoch;
  StoreOffset(partition, group, {offset, epoch, std::move(metadata)});
  partition.cluster().network().ledger().plain_groups.insert(group);
  NoteOffsetChanged(partition, group);
}

void StoreOffset(Partition& partition, const std::string& group, GroupOffset position) {
  partition.cluster().env().Trace(partition, " group ", group, " commits ", position.offset, '@',
                                  position.leader_epoch);
  partition.group_offsets[group] = {.position = std::move(position),
                                    .committed_at = partition.cluster().env().now()};
  ++partition.history.group_changes;
  partition.cluster().watcher().OnConsumerCommit(partition, group);
}

void DeleteOffset(Partition& partition, const std::string& group) {
  if (partition.group_offsets.erase(group) == 0) return;
  partition.cluster().env().Trace(partition, " group ", group, " LOSES its offset");
  NoteOffsetChanged(partition, group);
  ++partition.history.group_changes;
}

void ExpireOffsets(Cluster& cluster) {
  const Micros retention = absl::ToInt64Microseconds(cluster.options().offsets_retention);
  for (Partition* partition : cluster.partitions()) {
    for (const auto& [group, stored] : std::map(partition->group_offsets)) {
      if (cluster.env().now() - stored.committed_at < retention) continue;
      if (cluster.active_groups.contains(group)) continue;
      cluster.env().Count(Probe::kOffsetExpired);
      DeleteOffset(*partition, group);
    }
  }
}

}  // namespace kmirror::testkit::model
