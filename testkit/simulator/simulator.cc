#include "kmirror/testkit/simulator/simulator.h"

#include <utility>

#include "kmirror/testkit/simulator/internal/chaos.h"
#include "kmirror/testkit/simulator/internal/ending.h"
#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit {

SimulationResult Simulate(const SimulationOptions& options) {
  return simulator::Simulate(options, nullptr);
}

SimulationResult simulator::Simulate(const SimulationOptions& options, const Recipe* recipe) {
  model::Universe universe(options.seed);
  universe.env().TraceTo(options.trace);
  Stage stage(universe, options);
  Chaos chaos(stage, recipe);
  chaos.Run();
  RunEnding(stage);

  SimulationResult result{universe.checker().violations(), universe.env().scheduler().steps()};
  for (model::Coverage::Row& row : universe.env().coverage().Rows()) {
    result.coverage.push_back({std::move(row.kind), std::move(row.name), row.count});
  }
  return result;
}

}  // namespace kmirror::testkit
