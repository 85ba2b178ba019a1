#include "kmirror/testkit/simulator/simulator.h"

#include <utility>
#include <vector>

#include "kmirror/testkit/simulator/internal/chaos.h"
#include "kmirror/testkit/simulator/internal/ending.h"
#include "kmirror/testkit/simulator/internal/exactly_once/story.h"
#include "kmirror/testkit/simulator/internal/recording.h"
#include "kmirror/testkit/simulator/internal/stage.h"
#include "kmirror/testkit/simulator/internal/zero_loss/story.h"

namespace kmirror::testkit {
namespace {

Plot PlotOf(const SimulationOptions& options) {
  if (options.capabilities && !SuitsEveryPlot(*options.capabilities)) return Plot::kChaos;
  const Plot by_seed = options.seed % 4 == 0   ? Plot::kExactlyOnce
                       : options.seed % 4 == 2 ? Plot::kZeroLoss
                                               : Plot::kChaos;
  return options.plot.value_or(by_seed);
}

template <typename Story, typename... Arguments>
void Play(simulator::Stage& stage, Arguments... arguments) {
  Story story(stage, arguments...);
  story.Run();
  RunEnding(stage);
}

// `logs` may be null.
SimulationResult Tell(const SimulationOptions& options, const simulator::Recipe* recipe,
                      std::vector<model::LogHistory>* logs) {
  model::Universe universe(options.seed);
  universe.env().TraceTo(options.trace);
  const Plot plot = recipe != nullptr ? Plot::kChaos : PlotOf(options);
  simulator::Stage stage(universe, options, plot, /*records=*/logs != nullptr);
  if (plot == Plot::kChaos) Play<simulator::Chaos>(stage, recipe);
  if (plot == Plot::kExactlyOnce) Play<simulator::ExactlyOnceStory>(stage);
  if (plot == Plot::kZeroLoss) Play<simulator::ZeroLossStory>(stage);
  if (logs != nullptr) *logs = universe.recorder().Finish();

  SimulationResult result{universe.checker().violations(), universe.env().scheduler().steps()};
  for (model::Coverage::Row& row : universe.env().coverage().Rows()) {
    result.coverage.push_back({std::move(row.kind), std::move(row.name), row.count});
  }
  return result;
}

}  // namespace

bool SuitsEveryPlot(const Capabilities& host) {
  return host.transactional_batches && host.has_groups && host.offset_gaps && host.holds_cleanup;
}

SimulationResult Simulate(const SimulationOptions& options) {
  return Tell(options, nullptr, nullptr);
}

SimulationResult simulator::Simulate(const SimulationOptions& options, const Recipe* recipe) {
  return Tell(options, recipe, nullptr);
}

SimulationResult simulator::RecordLogs(const SimulationOptions& options,
                                       std::vector<model::LogHistory>& logs) {
  return Tell(options, nullptr, &logs);
}

}  // namespace kmirror::testkit
