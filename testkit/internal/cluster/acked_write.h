// A write with acks=all, which its writer repeats until a leader has committed it.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_ACKED_WRITE_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_ACKED_WRITE_H_

#include "absl/functional/any_invocable.h"
#include "kmirror/testkit/internal/cluster/partition.h"

namespace kmirror::testkit::model {

struct AckedWrite {
  // Appends one batch to a leader that is writable and has none of the earlier attempts. False
  // gives the write up.
  absl::AnyInvocable<bool(Replica& leader)> attempt;
  // Gets the batch that was committed, or null if the write was given up.
  absl::AnyInvocable<void(const Origin*) &&> done;
};

// The first attempt comes after `delay`. It waits for as long as the partition takes no writes.
void WriteAcked(Partition& partition, Micros delay, AckedWrite write);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_ACKED_WRITE_H_
