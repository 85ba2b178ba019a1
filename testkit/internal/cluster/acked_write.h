// A write with acks=all, which its writer repeats until a leader has acknowledged it.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_ACKED_WRITE_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_ACKED_WRITE_H_

#include "absl/functional/any_invocable.h"
#include "kmirror/testkit/internal/cluster/write_guard.h"

namespace kmirror::testkit::model {

struct AckedWrite {
  // Appends one batch to a leader that is writable and has none of the earlier attempts. False
  // gives the write up.
  absl::AnyInvocable<bool(Replica& leader)> attempt;
  // Gets the batch that was committed, or null if the write was given up.
  absl::AnyInvocable<void(const Origin*) &&> done;
  Writer writer;
  // Is asked when a guard refuses it for now.
  absl::AnyInvocable<bool()> is_abandoned = [] { return false; };
};

// The first attempt comes after `delay`. It is given up after an error that no client retries, or
// when the topic has become a mirror.
void WriteAcked(Partition& partition, Micros delay, AckedWrite write);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_ACKED_WRITE_H_
