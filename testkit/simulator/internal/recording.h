// A simulation that also tells what happened to one broker's logs.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_RECORDING_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_RECORDING_H_

#include <vector>

#include "kmirror/testkit/internal/host/log_history.h"
#include "kmirror/testkit/simulator/simulator.h"

namespace kmirror::testkit::simulator {

// As testkit::Simulate(), but the first mirror's cluster has one broker. The logs are that
// broker's.
SimulationResult RecordLogs(const SimulationOptions& options, std::vector<model::LogHistory>& logs);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_RECORDING_H_
