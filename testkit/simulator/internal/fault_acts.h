// What goes wrong with brokers, leaders, links and clocks.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_FAULT_ACTS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_FAULT_ACTS_H_

#include "kmirror/testkit/simulator/internal/scene.h"

namespace kmirror::testkit::simulator::acts {

void Crash(Scene& scene, model::Cluster& cluster);
void Sleep(Scene& scene, model::Cluster& cluster);
void Isolate(Scene& scene, model::Cluster& cluster);
void Elect(Scene& scene, model::Cluster& cluster);
void ElectUncleanly(Scene& scene, model::Cluster& cluster);
void LoseCommittedWrites(Scene& scene, model::Cluster& cluster);
void StrandWrite(Scene& scene, model::Cluster& cluster);
void RaiseEpoch(Scene& scene, model::Cluster& cluster);
void RemoveReplica(Scene& scene, model::Cluster& cluster);
void MoveShard(Scene& scene, model::Cluster& cluster);
void Disconnect(Scene& scene, model::Cluster& cluster);
void EvictSessions(Scene& scene, model::Cluster& cluster);
void StepClock(Scene& scene, model::Cluster& cluster);

}  // namespace kmirror::testkit::simulator::acts

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_FAULT_ACTS_H_
