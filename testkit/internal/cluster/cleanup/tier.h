// A remote tier. The replicas' logs keep every batch, so it is only a matter of where each one is.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_TIER_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_TIER_H_

#include <cstdint>

#include "kmirror/testkit/internal/cluster/partition.h"

namespace kmirror::testkit::model {

// By its topic's settings, or because it has uploaded batches.
bool IsTiered(const Partition& partition);

// As that replica has it when it leads.
TierDescription DescribeTier(const Partition& partition, const Replica& replica);
Offset LocalStart(const Partition& partition, const Log& log);
int64_t LocalBytes(const Partition& partition, const Log& log);

// Its leader uploads the closed segments that it may, and then applies its local retention.
// With `roll` it first closes the active segment.
void RunUploads(Partition& partition, bool roll = false);

// Does that for each partition of the cluster, from now on.
void KeepUploading(Cluster& cluster);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_TIER_H_
