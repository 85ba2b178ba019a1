// What producers and consumers do to a partition.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLIENTS_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLIENTS_H_

#include <optional>
#include <string>
#include <vector>

#include "kmirror/testkit/internal/cluster/partition.h"
#include "kmirror/testkit/options.h"

namespace kmirror::testkit::model {

// Each write goes to a replica that may or may not lead. Null stands for no leader.
absl::StatusOr<Offset> Produce(Partition& partition, Replica* replica, const Write& write);
absl::StatusOr<Offset> EndTransaction(Partition& partition, Replica* replica, ProducerId producer,
                                      wire::ControlType type);
absl::Status ProduceRaw(Partition& partition, Replica* replica, const absl::Cord& bytes);
// With acks=all, and retries. The ledger has it once it is acknowledged. See AckedWrite.
void ProduceAcked(Partition& partition, Write write, absl::AnyInvocable<bool()> is_abandoned);
// A marker, or a coordinator's record. `bytes` is one batch at the end of the leader's log.
void AppendFromBroker(Partition& partition, Replica& leader, std::string bytes);

// Where the group goes on reading from the leader. Like Java's consumer, it steps back if the
// epoch of its offset shows that the log has been truncated.
Offset ResumePosition(Partition& partition, const std::string& group);
void CommitOffset(Partition& partition, const std::string& group, Offset offset,
                  std::string metadata = "");
// What a commit does to the offset that the cluster serves, in or out of a transaction.
void StoreOffset(Partition& partition, const std::string& group, GroupOffset position);
void DeleteOffset(Partition& partition, const std::string& group);
void ExpireOffsets(Cluster& cluster);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLIENTS_H_
