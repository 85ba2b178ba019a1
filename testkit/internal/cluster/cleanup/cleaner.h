// Kafka's log cleaner.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_CLEANER_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_CLEANER_H_

#include <functional>

#include "kmirror/testkit/internal/cluster/partition.h"

namespace kmirror::testkit::model {

struct CleanerPass {
  // The end of a batch, at most the last stable offset. The records from here on replace nothing,
  // but the markers count.
  Offset end;
  // Asked of a batch with a tombstone, and of a marker whose records are gone.
  std::function<bool(const Batch&)> has_expired;
  bool keep_empty_batches = false;
};

// False if it found nothing to change.
bool Compact(const Partition& partition, Log& log, const CleanerPass& pass);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLEANUP_CLEANER_H_
