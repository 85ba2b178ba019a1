// Compares a copy with its source.
#ifndef KMIRROR_TESTKIT_INTERNAL_CHECKER_COMPARISON_H_
#define KMIRROR_TESTKIT_INTERNAL_CHECKER_COMPARISON_H_

#include "kmirror/testkit/inspection.h"
#include "kmirror/testkit/internal/cluster/partition.h"

namespace kmirror::testkit::model {

// Whether every live replica is at the end of the same history as the source's leader.
bool HasCaughtUp(Partition& partition);

// Once faults have ended: what keeps a mirroring partition from being a copy of its source. Its
// message is empty if nothing does.
Violation Difference(Partition& partition);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CHECKER_COMPARISON_H_
