// After a failback, salvage must offer each record that the failover lost, once, and no other
// (P11).
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_SALVAGE_CHECK_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_SALVAGE_CHECK_H_

#include <set>

#include "kmirror/testkit/simulator/internal/exactly_once/reports.h"

namespace kmirror::testkit::simulator {

// What a read_committed consumer gets from the cluster's topics.
std::set<RecordId> ReadableIn(model::Cluster& cluster);

// A host that stamps its own epochs may not recognise the common history, and one that lost writes
// during its stop may have backed up more or less than it lacks.
bool CanSalvageExactly(const Edge& failback);

// For the mirror of a failback, once it has caught up. `before` was readable in its cluster until
// it started.
void CheckSalvage(Stage& stage, const Edge& failback, const std::set<RecordId>& before);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_SALVAGE_CHECK_H_
