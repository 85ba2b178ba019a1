// A simulation of chosen acts and faults, for paths that seeds alone seldom reach.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_RECIPE_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_RECIPE_H_

#include <vector>

#include "kmirror/testkit/simulator/internal/scene.h"
#include "kmirror/testkit/simulator/simulator.h"

namespace kmirror::testkit::simulator {

// The seed still chooses the clusters, the order of the acts and all timing.
struct Recipe {
  // In place of the seed's choice. Name an act twice to double its weight. They come at random
  // times only, and not also just after an engine's mutations.
  std::vector<Act> acts;
  // All but the jitter, which stays the seed's.
  model::Faults faults;
};

// Without a recipe it is testkit::Simulate().
SimulationResult Simulate(const SimulationOptions& options, const Recipe* recipe);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_RECIPE_H_
