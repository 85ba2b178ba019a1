// Compares what a read_committed consumer gets from a copy with what it gets from the source.
#ifndef KMIRROR_TESTKIT_INTERNAL_CHECKER_CONSUMER_VIEW_H_
#define KMIRROR_TESTKIT_INTERNAL_CHECKER_CONSUMER_VIEW_H_

#include <string>

#include "kmirror/testkit/internal/cluster/partition.h"

namespace kmirror::testkit::model {

// For a replica that has caught up. Empty if the two read the same. `source` must have a leader.
std::string ReadDifference(const Partition& copy, const Replica& replica, const Partition& source);

// The first setting of retention or compaction in which the two topics differ; empty if none does.
std::string SettingsDifference(const Partition& copy, const Partition& source);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CHECKER_CONSUMER_VIEW_H_
