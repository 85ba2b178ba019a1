// The first part of a simulation: clients, faults and operator commands, at random.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CHAOS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CHAOS_H_

#include <vector>

#include "kmirror/testkit/simulator/internal/recipe.h"
#include "kmirror/testkit/simulator/internal/scene.h"

namespace kmirror::testkit::simulator {

// It must outlive the world's last step.
class Chaos {
 public:
  // `recipe` may be null.
  Chaos(Stage& stage, const Recipe* recipe);

  void Run();

 private:
  void ChooseActs();
  void Allow(Act act, int weight, double chance);
  void ChooseFaults();
  void StrikeAfterMutations(model::Cluster& cluster);
  void WriteFirstBatches();

  Scene scene_;
  model::Random& random_ = scene_.random;
  const Recipe* recipe_;
  // Each as often as its weight.
  std::vector<Act> acts_;
};

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CHAOS_H_
