// world.h's Partition.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/cleanup/housekeeping.h"
#include "kmirror/testkit/internal/cluster/cleanup/tier.h"
#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/log/batches.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {
namespace {

using model::Require;

model::Partition& Find(model::Cluster* cluster, const TopicPartition& id) {
  model::Partition* partition = cluster->FindPartition(id);
  if (partition == nullptr) {
    Require(false, absl::StrCat("cluster ", cluster->name(), " has no ", id.ToString()));
  }
  return *partition;
}

model::Replica& ReplicaOn(model::Partition& partition, int32_t broker) {
  model::Replica* replica = partition.ReplicaOn(broker);
  Require(replica != nullptr, "that broker has no replica of the partition");
  return *replica;
}

}  // namespace

bool Partition::exists() const { return cluster_->FindPartition(id_) != nullptr; }

absl::StatusOr<Offset> Partition::Produce(const Write& write) const {
  model::Partition& partition = Find(cluster_, id_);
  return model::Produce(partition, partition.leader(), write);
}

void Partition::Send(const Write& write) const {
  ProduceAcked(Find(cluster_, id_), write, [] { return false; });
}

std::vector<Offset> Partition::acknowledged() const {
  std::vector<Offset> offsets;
  for (const auto& [id, batch] : cluster_->network().ledger().acknowledged) {
    if (batch->writer == cluster_->FindPartition(id_)) offsets.push_back(batch->base);
  }
  return offsets;
}

absl::StatusOr<Offset> Partition::CommitTransaction(ProducerId producer) const {
  model::Partition& partition = Find(cluster_, id_);
  return EndTransaction(partition, partition.leader(), producer, wire::ControlType::kCommit);
}

absl::StatusOr<Offset> Partition::AbortTransaction(ProducerId producer) const {
  model::Partition& partition = Find(cluster_, id_);
  return EndTransaction(partition, partition.leader(), producer, wire::ControlType::kAbort);
}

absl::Status Partition::ProduceRaw(const absl::Cord& batches) const {
  model::Partition& partition = Find(cluster_, id_);
  return model::ProduceRaw(partition, partition.leader(), batches);
}

std::vector<wire::Record> Partition::ReadCommitted(Offset offset) const {
  return model::ReadCommitted(Find(cluster_, id_).last_leader().log, offset);
}

void Partition::CommitOffset(const std::string& group, Offset offset, std::string metadata) const {
  model::CommitOffset(Find(cluster_, id_), group, offset, std::move(metadata));
}

void Partition::DeleteOffset(const std::string& group) const {
  model::DeleteOffset(Find(cluster_, id_), group);
}

void Partition::SetOffsetPending(const std::string& group, bool pending) const {
  std::set<std::string>& groups = Find(cluster_, id_).pending_offsets;
  if (pending) {
    groups.insert(group);
  } else {
    groups.erase(group);
  }
}

std::vector<wire::Record> Partition::Consume(const std::string& group) const {
  model::Partition& partition = Find(cluster_, id_);
  const model::Log& log = partition.last_leader().log;
  const OffsetRange range{ResumePosition(partition, group), log.committed_end()};
  if (range.empty()) return {};
  std::vector<wire::Record> records = log.Copy(range.begin).Records();
  std::erase_if(records, [&](const wire::Record& record) {
    return record.offset < range.begin || record.offset >= range.end;
  });
  model::CommitOffset(partition, group, range.end);
  return records;
}

std::optional<GroupOffset> Partition::group_offset(const std::string& group) const {
  if (!exists()) return std::nullopt;
  const auto& offsets = Find(cluster_, id_).group_offsets;
  const auto found = offsets.find(group);
  return found == offsets.end() ? std::nullopt : std::optional(found->second.position);
}

void Partition::Clean() const {
  model::Partition& partition = Find(cluster_, id_);
  for (model::Replica& replica : partition.replicas()) {
    RunRetention(partition, replica, replica.log.end());
    RunCleaner(partition, replica, replica.log.end(), /*keep_empty_batches=*/false);
  }
}

void Partition::DeleteBefore(Offset offset) const {
  model::DeleteBefore(Find(cluster_, id_), offset);
}

void Partition::Compact(CompactOptions options) const {
  model::Partition& partition = Find(cluster_, id_);
  for (model::Replica& replica : partition.replicas()) {
    if (replica.broker->running()) CompactReplica(partition, replica, options);
  }
}

void Partition::LoseTail(Offset offset) const {
  model::Partition& partition = Find(cluster_, id_);
  Require(partition.replicas().size() == 1, "the partition has other replicas");
  partition.replicas().front().log.Truncate(offset);
  ElectUncleanly(leader());
}

void Partition::Flush() const {
  for (model::Replica& replica : Find(cluster_, id_).replicas()) {
    if (replica.broker->running()) replica.log.Flush();
  }
}

void Partition::Upload() const {
  Require(cluster_->capabilities().tiers_logs, "the cluster has no remote tier");
  RunUploads(Find(cluster_, id_), /*roll=*/true);
}

TierDescription Partition::tier() const {
  const model::Partition& partition = Find(cluster_, id_);
  return DescribeTier(partition, partition.last_leader());
}

int64_t Partition::local_bytes() const {
  const model::Partition& partition = Find(cluster_, id_);
  return LocalBytes(partition, partition.last_leader().log);
}

void Partition::Elect(int32_t broker) const {
  Require(ReplicaOn(Find(cluster_, id_), broker).in_sync, "that broker is not in sync");
  ElectUncleanly(broker);
}

void Partition::ElectUncleanly(int32_t broker) const {
  model::Partition& partition = Find(cluster_, id_);
  model::Replica& replica = ReplicaOn(partition, broker);
  Require(replica.assigned && !replica.broker->fenced(), "that broker cannot be elected");
  partition.Elect(&replica);
  cluster_->DeliverAllNews();
}

void Partition::RaiseEpoch(LeaderEpoch epoch) const {
  Find(cluster_, id_).RaiseEpoch(epoch);
  cluster_->DeliverAllNews();
}

void Partition::RemoveReplica(int32_t broker) const {
  model::Partition& partition = Find(cluster_, id_);
  model::Replica& replica = ReplicaOn(partition, broker);
  Require(&replica != &partition.last_leader(), "a partition's leader cannot be removed");
  partition.Unassign(replica);
  cluster_->DeliverAllNews();
}

int32_t Partition::leader() const {
  const model::Replica* leader = exists() ? Find(cluster_, id_).leader() : nullptr;
  return leader != nullptr ? leader->broker->id() : -1;
}

LeaderEpoch Partition::leader_epoch() const {
  return exists() ? Find(cluster_, id_).epoch() : kNoEpoch;
}

Leadership Partition::leadership() const { return Find(cluster_, id_).leadership(); }

std::vector<int32_t> Partition::in_sync() const {
  std::vector<int32_t> brokers;
  if (!exists()) return brokers;
  for (const model::Replica& replica : Find(cluster_, id_).replicas()) {
    if (replica.in_sync) brokers.push_back(replica.broker->id());
  }
  std::ranges::sort(brokers);
  return brokers;
}

bool Partition::writable() const {
  const model::Replica* leader = exists() ? Find(cluster_, id_).acting_leader() : nullptr;
  return leader != nullptr && Find(cluster_, id_).IsWritable(*leader);
}

LogCopy Partition::log() const {
  return exists() ? log(Find(cluster_, id_).last_leader().broker->id()) : LogCopy();
}

LogCopy Partition::log(int32_t broker) const {
  if (!exists()) return {};
  const model::Log& log = ReplicaOn(Find(cluster_, id_), broker).log;
  return log.Copy(log.start());
}

std::vector<LogCopy> Partition::preserved() const {
  return exists() ? Find(cluster_, id_).preserved : std::vector<LogCopy>();
}

std::vector<LogCopy> Partition::set_aside() const {
  return exists() ? Find(cluster_, id_).set_aside : std::vector<LogCopy>();
}

state::PartitionRecord Partition::record() const {
  if (!exists()) return {};
  const model::PartitionHistory& history = Find(cluster_, id_).history;
  if (cluster_->catalog().IsObsolete({.mirror = history.mirror}, history.record)) return {};
  return history.record;
}

std::vector<state::PartitionState> Partition::states() const {
  return exists() ? Find(cluster_, id_).history.states : std::vector<state::PartitionState>();
}

std::optional<PartitionStatus> Partition::status() const {
  const model::Replica* leader = exists() ? Find(cluster_, id_).acting_leader() : nullptr;
  if (leader == nullptr || !cluster_->options().mirroring) return std::nullopt;
  for (MirrorStatus& mirror : leader->broker->process()->engine()->Status()) {
    const auto found = std::ranges::find(mirror.partitions, id_, &PartitionStatus::partition);
    if (found != mirror.partitions.end()) return std::move(*found);
  }
  return std::nullopt;
}

}  // namespace kmirror::testkit
