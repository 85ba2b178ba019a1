// The stories in which topics use tiered storage.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_TIERS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_TIERS_H_

#include "kmirror/testkit/internal/universe.h"
#include "kmirror/testkit/options.h"

namespace kmirror::testkit::simulator {

TierOptions RandomTier(model::Random& random, bool slow_reads);

// From now on, each cluster that has a remote tier soon turns it on for each topic that is not
// compacted, unless a mirror has done so first.
void KeepTieringTopics(model::Universe& universe);

// Some of its records are in the remote tier.
bool HasUploads(const model::Partition& partition);

// `heir` has deleted records that `old` has uploaded, so a failback may be refused.
bool HasDeletedUploads(model::Cluster& heir, const model::Cluster& old);

// It has failed because an alignment would reach into the remote tier.
bool IsRefusedForTier(const model::Partition& partition);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_TIERS_H_
