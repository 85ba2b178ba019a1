// Random stories: clusters, faults and operator commands that all follow from one seed.
#ifndef KMIRROR_TESTKIT_SIMULATOR_SIMULATOR_H_
#define KMIRROR_TESTKIT_SIMULATOR_SIMULATOR_H_

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "kmirror/testkit/inspection.h"
#include "kmirror/testkit/options.h"

namespace kmirror::testkit {

struct Reached {
  // "state", "transition", "event" or "path".
  std::string kind;
  std::string name;
  int64_t count = 0;

  friend bool operator==(const Reached&, const Reached&) = default;
};

struct SimulationResult {
  // The run ends at the first step that breaks a promise.
  std::vector<Violation> violations;
  int64_t steps = 0;
  // The same rows, in the same order, for every seed.
  std::vector<Reached> coverage;
};

enum class Plot : uint8_t {
  // Faults of every kind, and an operator who does anything.
  kChaos,
  // Exactly-once applications, which live through failovers.
  kExactlyOnce,
  // The same, with switchovers or synchronous mirroring.
  kZeroLoss,
};

struct SimulationOptions {
  uint64_t seed = 1;
  // Of every cluster that mirrors. Unset for a random one each.
  std::optional<HostKind> kind;
  // In place of those of `kind`, which then defaults to kKafka. Only kRaft can lack `keeps_epochs`,
  // so it is the default for such a host.
  std::optional<Capabilities> capabilities;
  // Gets a line for each thing that happens.
  std::ostream* trace = nullptr;
  // Unset for chaos in the odd seeds, and the other two by turns. It is always chaos on a host that
  // lacks transactions, groups, offset gaps or `holds_cleanup`.
  std::optional<Plot> plot;
};

// False if every story on such a host is chaos: see SimulationOptions::plot.
bool SuitsEveryPlot(const Capabilities& host);

// The same options run the same way every time, with or without a trace, until the code changes.
SimulationResult Simulate(const SimulationOptions& options);

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTKIT_SIMULATOR_SIMULATOR_H_
