// A cluster's __transaction_state and __consumer_offsets, in Kafka's formats.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_COORDINATOR_LOGS_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_COORDINATOR_LOGS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>

#include "kmirror/testkit/internal/cluster/acked_write.h"
#include "kmirror/testkit/internal/log/ledger.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit::model {

inline bool IsCoordinatorTopic(const std::string& name) {
  return name == wire::kTransactionStateTopic || name == wire::kConsumerOffsetsTopic;
}

// No client writes to it, and no mirror copies it.
inline bool IsInternal(const Partition& partition) {
  return IsCoordinatorTopic(partition.id().topic) || partition.id().topic == state::kJournalTopic;
}

// The offsets that a cluster serves are in Partition::group_offsets. These logs only witness them.
class CoordinatorLogs {
 public:
  // Creates both topics, and logs the offsets that the groups have.
  explicit CoordinatorLogs(Cluster& cluster);

  Partition& StateLogOf(const std::string& transactional_id) const;
  Partition& OffsetsLogOf(const std::string& group) const;

  // As the coordinator on `leader` does.
  void AppendState(Replica& leader, const std::string& transactional_id,
                   wire::TransactionLogValue value) const;

  // Logs what the group has now, which is a tombstone if it has no offset.
  void LogPlainOffset(const Partition& input, const std::string& group);
  // `done` gets a number for Overridden().
  void LogPendingOffset(const Transaction::Read& read, ProducerId producer, int16_t producer_epoch,
                        absl::AnyInvocable<void(int64_t) &&> done);
  // Whether a plain commit or a deletion has come after that record, and so wins.
  bool Overridden(const Transaction::Read& read, int64_t record) const;

 private:
  // Only the first is in flight, so that the log has them in this order.
  using Queue = std::deque<AckedWrite>;

  void Enqueue(const Transaction::Read& read, wire::Batch batch, Task done);
  void WriteFirst(Partition& log);

  Cluster& cluster_;
  std::map<int32_t, Queue> queues_;
  int64_t records_ = 0;
  std::map<std::pair<std::string, TopicPartition>, int64_t> last_plain_;
};

// Call it after each change of a group's offset that is not a transaction's.
void NoteOffsetChanged(const Partition& input, const std::string& group);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_COORDINATOR_LOGS_H_
