#include "kmirror/testkit/simulator/internal/scene.h"

#include <array>
#include <utility>

namespace kmirror::testkit::simulator {
namespace {

using model::Broker;
using model::Cluster;
using model::kMillisecond;
using model::kSecond;
using model::Micros;
using model::Partition;

}  // namespace

Micros Scene::RandomPause() {
  static constexpr std::array<Micros, 5> kLongest = {2, 20, 100, 100, 500};
  const Micros longest = random.Among(kLongest) * kMillisecond;
  return random.Between<Micros>(0, longest);
}

void Scene::Later(model::Task task) {
  const Micros longest = random.Chance(0.5) ? 200 * kMillisecond : 3 * kSecond;
  env.scheduler().After(random.Between(kMillisecond, longest), nullptr,
                        [this, task = std::move(task)]() mutable {
                          if (running) std::move(task)();
                        });
}

Cluster& Scene::AnyCluster() { return random.Among(stage.universe().clusters()); }

Broker& Scene::AnyBroker(Cluster& cluster) { return random.Among(cluster.brokers()); }

Partition* Scene::AnyPartition(Cluster& cluster) {
  return cluster.partitions().empty() ? nullptr : random.Among(cluster.partitions());
}

}  // namespace kmirror::testkit::simulator
