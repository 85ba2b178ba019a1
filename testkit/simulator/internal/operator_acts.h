// The commands that a mirror's operator sends.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_OPERATOR_ACTS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_OPERATOR_ACTS_H_

#include "kmirror/testkit/simulator/internal/scene.h"

namespace kmirror::testkit::simulator::acts {

void SwitchOver(Scene& scene, model::Cluster& cluster);
void StartOrStop(Scene& scene, model::Cluster& cluster);
void Drain(Scene& scene, model::Cluster& cluster);
void PauseOrResume(Scene& scene, model::Cluster& cluster);
void AnyCommand(Scene& scene, model::Cluster& cluster);

}  // namespace kmirror::testkit::simulator::acts

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_OPERATOR_ACTS_H_
