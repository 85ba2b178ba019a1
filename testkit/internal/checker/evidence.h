// What several of the checker's rules need to know of a partition's past.
#ifndef KMIRROR_TESTKIT_INTERNAL_CHECKER_EVIDENCE_H_
#define KMIRROR_TESTKIT_INTERNAL_CHECKER_EVIDENCE_H_

#include <map>
#include <span>
#include <string>

#include "kmirror/testkit/internal/cluster/cluster.h"

namespace kmirror::testkit::model {

// Whether an engine answers for what happens to this partition.
inline bool Judged(const Partition& partition) { return partition.cluster().options().mirroring; }

inline state::PartitionState StateOf(const Partition& partition) {
  return partition.history.record.state;
}

// The partition that `partition` mirrors, or last mirrored; null if there is none.
Partition* SourceOf(const Partition& partition);

// Whether its source has ever taken back what it had committed.
bool MayHaveDiverged(const Partition& partition);

// A leader that has lost its whole log, or never had a batch, cannot tell that a topic without an
// id is a new one.
bool IsOfAnEarlierTopic(const Batch& batch, const Partition& partition);

// The first batch of each transaction that is open after `batches`, by producer.
std::map<ProducerId, const Batch*> OpenTransactions(std::span<const BatchPtr> batches);

// Whether one side may have deleted or compacted its batch at that offset, so that the boundary
// check had nothing to compare.
bool Incomparable(const Partition& copy, const Partition& source, Offset offset);

// A group whose partition has lost what it read knows only an offset and an epoch. It finds the
// batches of later epochs, but passes the others, on this cluster and so on any copy of it.
void WriteOff(Partition& partition, const std::string& group, const Batch& batch);

// A cleaner goes by what is committed, so it cannot foresee that a leader will lack that.
void NoteDamage(Partition& partition, Offset relied_on);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CHECKER_EVIDENCE_H_
