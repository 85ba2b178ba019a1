// One transactional id: its producer, and what its coordinator does for it.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_TRANSACTIONAL_PRODUCER_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_TRANSACTIONAL_PRODUCER_H_

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/testkit/internal/cluster/coordinator_logs.h"
#include "kmirror/testkit/options.h"
#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::testkit::model {

// Each call adds a step, which begins once the brokers have committed all of the one before it.
class TransactionalProducer {
 public:
  TransactionalProducer(Cluster& cluster, std::string id);

  // An application starts, and gets the id's producer. The first one of a cluster creates the
  // coordinators' topics.
  static TransactionalProducer& Start(Cluster& cluster, const std::string& id,
                                      TransactionVersion version);

  // Adds partitions to the transaction, with one record of the coordinator.
  void List(std::vector<Partition*> partitions);
  // These two list their partition if need be.
  void Send(Partition& partition, Write write);
  void SendOffset(Partition& input, const std::string& group, Offset offset, std::string metadata);
  // It lasts until the Complete record is committed.
  void End(bool commit);
  // InitProducerId. It gives a new producer id, as when the epoch has run out, or a higher epoch.
  void Restart(bool new_id);
  void Then(Task task);

  // The application dies: only the step that has begun is completed, unless a guard refuses it.
  void Kill();
  // The coordinator aborts what is open and undecided. The application starts again, without the
  // steps that it has added so far.
  void Fence();
  bool idle() const { return !busy_; }
  ProducerId producer_id() const { return producer_id_; }

  // On top of the time of a message.
  std::map<TopicPartition, Micros> marker_delays;

 private:
  using Status = wire::TransactionLogValue::Status;

  void Add(Task step);
  // For a step of the application, which a fence cancels.
  void AddUnlessFenced(Task step);
  void Next();
  void Disown();
  void Initialize(bool new_id);
  Transaction& Current();
  void AppendState(Replica& leader, Status status);
  void LogState(Status status, Task done);
  void Prepare(bool commit, bool fences);
  void SendMarkers(bool commit);
  void SendMarker(Partition& partition, bool commit, LeaderEpoch coordinator_epoch);
  void RepeatMarker(Partition& partition, const wire::ControlBatch& marker);
  void SettleOffsets(const Partition& log, bool commit);
  void Complete(bool commit, LeaderEpoch coordinator_epoch);

  Cluster& cluster_;
  Environment& env_;
  CoordinatorLogs& logs_;
  const std::string id_;
  Partition& state_log_;
  TransactionVersion version_ = TransactionVersion::k2;
  int64_t series_ = 0;
  ProducerId producer_id_;
  int16_t epoch_ = 0;

  std::deque<Task> steps_;
  bool busy_ = false;
  // Rises when the application is killed or fenced.
  int64_t incarnation_ = 0;

  // Of the open transaction.
  Transaction* transaction_ = nullptr;
  std::vector<Partition*> listed_;
  // Each with its number in the offsets log.
  std::vector<std::pair<Transaction::Read, int64_t>> pending_;
  size_t markers_due_ = 0;
  bool decided_ = false;
  // It was denied a partition, and can only abort.
  bool failed_ = false;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_TRANSACTIONAL_PRODUCER_H_
