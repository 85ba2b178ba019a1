// What a broker's own retention and cleaner do to a partition.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_HOUSEKEEPING_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_HOUSEKEEPING_H_

#include "kmirror/testkit/internal/cluster/partition.h"
#include "kmirror/testkit/options.h"

namespace kmirror::testkit::model {

// These two go by the topic's settings and by what a mirror allows, on a replica that runs. The
// active segment, which neither touches, begins at `rolled_at`.
void RunRetention(Partition& partition, Replica& replica, Offset rolled_at);
void RunCleaner(Partition& partition, Replica& replica, Offset rolled_at, bool keep_empty_batches);

// These two go by nothing.
void DeleteBefore(Partition& partition, Offset offset);
void CompactReplica(Partition& partition, Replica& replica, CompactOptions options);

// See LogStore.
void AllowCompaction(Partition& partition, const Replica& leader, Offset end);
CleanupExtent HoldCleanup(Partition& partition, const Replica& leader);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_HOUSEKEEPING_H_
