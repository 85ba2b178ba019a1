// What the operator of a cluster is told, by the requests that the tool sends. Each function runs
// the world until it has an answer, so the cluster must be free of faults.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_REPORTS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_REPORTS_H_

#include <cstdint>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit::simulator {

// The doubts that a describe gives for the mirror's stop.
std::vector<std::string> DoubtsOf(Stage& stage, const Edge& edge);

// A record's partition, offset and timestamp, which no other record has.
using RecordId = std::tuple<TopicPartition, Offset, int64_t>;

// The records of the cluster's backups that salvage would have produced again.
std::set<RecordId> StrandedIn(Stage& stage, model::Cluster& cluster);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_REPORTS_H_
