// What the acts of one simulation share.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_SCENE_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_SCENE_H_

#include "kmirror/testkit/simulator/internal/drains.h"
#include "kmirror/testkit/simulator/internal/janitors.h"
#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit::simulator {

// It must outlive the world's last step.
struct Scene {
  explicit Scene(Stage& on) : stage(on) {}

  model::Micros RandomPause();
  // Ends a fault. The ending of the simulation ends those that are left.
  void Later(model::Task task);
  model::Cluster& AnyCluster();
  model::Broker& AnyBroker(model::Cluster& cluster);
  // Null if the cluster lacks the topic.
  model::Partition* AnyPartition(model::Cluster& cluster);

  Stage& stage;
  model::Environment& env = stage.env();
  model::Random& random = stage.random();
  Drains drains{stage};
  Janitors janitors{stage};
  // What the producers write.
  bool transactions = false;
  bool keyed = false;
  int last_key = 0;
  // Once it is false, what an act has put off does not happen.
  bool running = false;
};

// One thing that a client, an operator or bad luck does, mostly to that cluster.
using Act = void (*)(Scene&, model::Cluster&);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_SCENE_H_
