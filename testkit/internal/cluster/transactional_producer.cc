#include "kmirror/testkit/internal/cluster/transactional_producer.h"

#include <algorithm>
#include <memory>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/internal/cluster/network.h"

namespace kmirror::testkit::model {
namespace {

constexpr int32_t kTransactionTimeoutMs = 60'000;
constexpr Micros kLateMarkerMax = 300 * kMillisecond;

void AppendMarker(Partition& partition, Replica& leader, wire::ControlBatch marker) {
  marker.offset = leader.log.end();
  marker.leader_epoch = leader.known_epoch;
  marker.timestamp_ms = leader.broker->now_ms();
  AppendFromBroker(partition, leader, wire::EncodeControlBatch(marker));
}

// A leader refuses the marker of an old epoch. One that came within the producer's next transaction
// would end that too early, with or without a mirror, so the model leaves it out.
bool TakesRepeat(const Log& log, const wire::ControlBatch& marker) {
  for (const txn::ProducerState& producer : log.producers().Snapshot()) {
    if (producer.id != marker.producer_id) continue;
    return producer.epoch == marker.producer_epoch && !producer.transaction_start.known() &&
           producer.coordinator_epoch == marker.coordinator_epoch;
  }
  return false;
}

}  // namespace

TransactionalProducer::TransactionalProducer(Cluster& cluster, std::string id)
    : cluster_(cluster),
      env_(cluster.env()),
      logs_(*cluster.coordinator_logs),
      id_(std::move(id)),
      state_log_(logs_.StateLogOf(id_)) {}

TransactionalProducer& TransactionalProducer::Start(Cluster& cluster, const std::string& id,
                                                    TransactionVersion version) {
  if (cluster.coordinator_logs == nullptr) {
    cluster.coordinator_logs = std::make_unique<CoordinatorLogs>(cluster);
  }
  std::unique_ptr<TransactionalProducer>& producer = cluster.transactional_producers[id];
  if (producer == nullptr) producer = std::make_unique<TransactionalProducer>(cluster, id);
  // A host that resets producers by moving its allocator has given the old id up.
  producer->Restart(/*new_id=*/!cluster.capabilities().pid_reset);
  producer->Then([&started = *producer, version] {
    started.version_ = version;
    started.series_ = started.cluster_.network().NextNumber();
  });
  return *producer;
}

void TransactionalProducer::Add(Task step) {
  steps_.push_back(std::move(step));
  if (!busy_) Next();
}

void TransactionalProducer::AddUnlessFenced(Task step) {
  Add([this, incarnation = incarnation_, step = std::move(step)]() mutable {
    incarnation == incarnation_ ? std::move(step)() : Next();
  });
}

void TransactionalProducer::Disown() {
  ++incarnation_;
  for (Partition* partition : listed_) partition->WakeClients();
}

void TransactionalProducer::Kill() {
  steps_.clear();
  Disown();
}

void TransactionalProducer::Fence() {
  if (transaction_ == nullptr || std::exchange(decided_, true)) return;
  env_.Trace(transaction_->name, " is FENCED");
  env_.Count(Probe::kTransactionFenced);
  Disown();
  steps_.emplace_front([this] { Initialize(/*new_id=*/false); });
  steps_.emplace_front([this] { Prepare(/*commit=*/false, /*fences=*/true); });
  if (!busy_) Next();
}

void TransactionalProducer::Next() {
  busy_ = !steps_.empty();
  if (!busy_) return;
  Task step = std::move(steps_.front());
  steps_.pop_front();
  std::move(step)();
}

void TransactionalProducer::Then(Task task) {
  Add([this, task = std::move(task)]() mutable {
    std::move(task)();
    Next();
  });
}

Transaction& TransactionalProducer::Current() {
  if (transaction_ != nullptr) return *transaction_;
  std::deque<Transaction>& all = cluster_.network().ledger().transactions;
  all.push_back({absl::StrCat(cluster_.name(), "/", id_, "#", all.size()), series_});
  transaction_ = &all.back();
  env_.Trace(transaction_->name, " begins, as producer ", producer_id_, " in epoch ", epoch_);
  return *transaction_;
}

void TransactionalProducer::AppendState(Replica& leader, Status status) {
  wire::TransactionLogValue value{
      .producer_id = producer_id_,
      .producer_epoch = epoch_,
      .timeout_ms = kTransactionTimeoutMs,
      .status = status,
      .transaction_version = static_cast<int16_t>(version_ == TransactionVersion::k2 ? 2 : 0)};
  if (status != Status::kCompleteCommit && status != Status::kCompleteAbort) {
    std::map<std::string, std::vector<int32_t>> topics;
    for (const Partition* each : listed_) topics[each->id().topic].push_back(each->id().partition);
    for (auto& [name, partitions] : topics) value.topics.push_back({name, std::move(partitions)});
  }
  logs_.AppendState(leader, id_, std::move(value));
}

void TransactionalProducer::LogState(Status status, Task done) {
  const auto attempt = [this, status](Replica& leader) {
    AppendState(leader, status);
    return true;
  };
  WriteAcked(state_log_, kMillisecond,
             {attempt, [done = std::move(done)](const Origin*) mutable { std::move(done)(); }});
}

void TransactionalProducer::List(std::vector<Partition*> partitions) {
  AddUnlessFenced([this, partitions = std::move(partitions)] {
    // The coordinator asks for the same right as the leader.
    const auto denied = [this](auto* each) { return DeniesWrites(cluster_, each->id().topic); };
    failed_ = failed_ || std::ranges::any_of(partitions, denied);
    if (failed_) return Next();
    Current();
    const size_t count_before = listed_.size();
    for (Partition* partition : partitions) {
      if (std::ranges::find(listed_, partition) == listed_.end()) listed_.push_back(partition);
    }
    if (listed_.size() == count_before) return Next();
    LogState(Status::kOngoing, [this] { Next(); });
  });
}

void TransactionalProducer::Send(Partition& partition, Write write) {
  List({&partition});
  AddUnlessFenced([this, &partition, write = std::move(write)]() mutable {
    if (failed_) return Next();
    write.producer = producer_id_;
    write.producer_epoch = epoch_;
    write.transactional = true;
    const auto attempt = [&partition, write = std::move(write)](Replica& leader) {
      const Offset end = leader.log.end();
      const absl::StatusOr<Offset> offset = Produce(partition, &leader, write);
      Require(offset.ok(), offset.status().message());
      Require(*offset == end, "a transactional write repeats a sequence");
      return true;
    };
    const auto done = [this, &partition](const Origin* batch) {
      if (batch == nullptr) {
        Fence();
      } else {
        Current().parts.push_back({partition.id(), batch});
      }
      Next();
    };
    WriteAcked(partition, kMillisecond,
               {attempt,
                done,
                {Writer::Kind::kTransactionalProducer, producer_id_},
                [this, incarnation = incarnation_] { return incarnation != incarnation_; }});
  });
}

void TransactionalProducer::SendOffset(Partition& input, const std::string& group, Offset offset,
                                       std::string metadata) {
  List({&logs_.OffsetsLogOf(group)});
  AddUnlessFenced([this, &input, group, offset, metadata = std::move(metadata)] {
    if (failed_) return Next();
    const std::span<const BatchPtr> seen = input.last_leader().log.Below(offset);
    if (!seen.empty()) input.lineage().MarkSeen(input.StemOf(group), seen.back()->origin);
    const LeaderEpoch epoch = seen.empty() ? kNoEpoch : seen.back()->header.leader_epoch;
    const Transaction::Read read{group, input.id(), {offset, epoch, metadata}};
    env_.Trace(Current().name, " takes group ", group, " to ", offset, " in ", input.id());
    Current().reads.push_back(read);
    logs_.LogPendingOffset(read, producer_id_, epoch_, [this, &input, read](int64_t record) {
      input.pending_offsets.insert(read.group);
      pending_.emplace_back(read, record);
      Next();
    });
  });
}

void TransactionalProducer::End(bool commit) {
  AddUnlessFenced([this, commit] { Prepare(commit, /*fences=*/false); });
}

void TransactionalProducer::Restart(bool new_id) {
  Add([this] { Prepare(/*commit=*/false, /*fences=*/true); });
  Add([this, new_id] { Initialize(new_id); });
}

void TransactionalProducer::Initialize(bool new_id) {
  if (new_id || !producer_id_.known()) {
    producer_id_ = ProducerId(cluster_.next_producer_id++);
    epoch_ = 0;
  } else {
    ++epoch_;
  }
  LogState(Status::kEmpty, [this] { Next(); });
}

void TransactionalProducer::Prepare(bool commit, bool fences) {
  commit = !std::exchange(failed_, false) && commit;
  if (transaction_ == nullptr) return Next();
  env_.Trace(transaction_->name, commit ? " commits" : " aborts");
  transaction_->commits = commit;
  decided_ = true;
  if (fences || version_ == TransactionVersion::k2) ++epoch_;
  LogState(commit ? Status::kPrepareCommit : Status::kPrepareAbort,
           [this, commit, incarnation = incarnation_] {
             transaction_->returned = commit && incarnation == incarnation_;
             SendMarkers(commit);
           });
}

void TransactionalProducer::SendMarkers(bool commit) {
  markers_due_ = listed_.size();
  for (Partition* partition : listed_) SendMarker(*partition, commit, state_log_.epoch());
}

void TransactionalProducer::SendMarker(Partition& partition, bool commit,
                                       LeaderEpoch coordinator_epoch) {
  const wire::ControlBatch marker{
      .type = commit ? wire::ControlType::kCommit : wire::ControlType::kAbort,
      .producer_id = producer_id_,
      .producer_epoch = epoch_,
      .coordinator_epoch = coordinator_epoch.value()};
  const auto attempt = [&partition, marker](Replica& leader) {
    AppendMarker(partition, leader, marker);
    return true;
  };
  const auto done = [this, &partition, marker, commit, coordinator_epoch](const Origin*) {
    SettleOffsets(partition, commit);
    if (env_.random().Chance(env_.faults().marker_repeated)) RepeatMarker(partition, marker);
    if (--markers_due_ == 0) Complete(commit, coordinator_epoch);
  };
  Micros delay = kMillisecond + marker_delays[partition.id()];
  delay += env_.random().Between<Micros>(0, env_.faults().jitter);
  if (env_.random().Chance(env_.faults().marker_late)) {
    delay += env_.random().Between<Micros>(0, kLateMarkerMax);
  }
  WriteAcked(partition, delay, {attempt, done, {Writer::Kind::kMarker}});
}

void TransactionalProducer::RepeatMarker(Partition& partition, const wire::ControlBatch& marker) {
  const Micros delay = env_.random().Between<Micros>(0, kLateMarkerMax);
  env_.scheduler().After(delay, nullptr, [this, &partition, marker] {
    Replica* leader = partition.acting_leader();
    if (leader == nullptr || !leader->broker->running() || !partition.IsWritable(*leader) ||
        GuardOf(partition, *leader).refuses_markers || !TakesRepeat(leader->log, marker)) {
      return;
    }
    env_.Count(Probe::kMarkerRepeated);
    AppendMarker(partition, *leader, marker);
  });
}

void TransactionalProducer::SettleOffsets(const Partition& log, bool commit) {
  for (auto& [read, record] : std::exchange(pending_, {})) {
    Partition* input = cluster_.FindPartition(read.input);
    if (&logs_.OffsetsLogOf(read.group) != &log) {
      pending_.emplace_back(std::move(read), record);
    } else if (input != nullptr) {
      input->pending_offsets.erase(read.group);
      if (commit && !logs_.Overridden(read, record)) StoreOffset(*input, read.group, read.position);
    }
  }
}

void TransactionalProducer::Complete(bool commit, LeaderEpoch coordinator_epoch) {
  const auto attempt = [this, commit, coordinator_epoch](Replica& leader) {
    if (leader.known_epoch > coordinator_epoch) return false;
    AppendState(leader, commit ? Status::kCompleteCommit : Status::kCompleteAbort);
    return true;
  };
  const auto done = [this, commit](const Origin* record) {
    // A new coordinator has found only the Prepare record.
    if (record == nullptr) return SendMarkers(commit);
    transaction_ = nullptr;
    decided_ = false;
    listed_.clear();
    Next();
  };
  WriteAcked(state_log_, kMillisecond, {attempt, done});
}

}  // namespace kmirror::testkit::model
