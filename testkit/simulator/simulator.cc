#include "kmirror/testkit/simulator/simulator.h"

#include <utility>

#include "kmirror/testkit/simulator/internal/chaos.h"
#include "kmirror/testkit/simulator/internal/ending.h"
#include "kmirror/testkit/simulator/internal/exactly_once/story.h"
#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit {
namespace {

bool IsExactlyOnce(const SimulationOptions& options) {
  const Capabilities host = options.capabilities.value_or(CapabilitiesOf(HostKind::kKafka));
  return options.exactly_once.value_or(options.seed % 4 == 0) && host.transactional_batches &&
         host.has_groups && host.offset_gaps && host.holds_cleanup;
}

}  // namespace

SimulationResult Simulate(const SimulationOptions& options) {
  return simulator::Simulate(options, nullptr);
}

SimulationResult simulator::Simulate(const SimulationOptions& options, const Recipe* recipe) {
  model::Universe universe(options.seed);
  universe.env().TraceTo(options.trace);
  if (recipe == nullptr && IsExactlyOnce(options)) {
    Stage stage(universe, options, Plot::kExactlyOnce);
    ExactlyOnceStory story(stage);
    story.Run();
    RunEnding(stage);
  } else {
    Stage stage(universe, options, Plot::kChaos);
    Chaos chaos(stage, recipe);
    chaos.Run();
    RunEnding(stage);
  }

  SimulationResult result{universe.checker().violations(), universe.env().scheduler().steps()};
  for (model::Coverage::Row& row : universe.env().coverage().Rows()) {
    result.coverage.push_back({std::move(row.kind), std::move(row.name), row.count});
  }
  return result;
}

}  // namespace kmirror::testkit
