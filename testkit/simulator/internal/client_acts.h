// What producers and consumers do.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CLIENT_ACTS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CLIENT_ACTS_H_

#include "kmirror/testkit/simulator/internal/scene.h"

namespace kmirror::testkit::simulator::acts {

void Produce(Scene& scene, model::Cluster& cluster);
void ProduceWhereWritable(Scene& scene, model::Cluster& cluster);
void Consume(Scene& scene, model::Cluster& cluster);
void CommitAtTheEnd(Scene& scene, model::Cluster& cluster);
void DeleteOffset(Scene& scene, model::Cluster& cluster);
void ToggleGroup(Scene& scene, model::Cluster& cluster);

// One write, or the end of a transaction.
void ProduceTo(Scene& scene, model::Partition& partition, model::Replica& replica);

}  // namespace kmirror::testkit::simulator::acts

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CLIENT_ACTS_H_
