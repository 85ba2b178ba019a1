// What a cluster's own housekeeping and its administrators do to topics and groups.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_UPKEEP_ACTS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_UPKEEP_ACTS_H_

#include "kmirror/testkit/simulator/internal/scene.h"

namespace kmirror::testkit::simulator::acts {

void ExpireOffsets(Scene& scene, model::Cluster& cluster);
void Retain(Scene& scene, model::Cluster& cluster);
void SwitchPolicy(Scene& scene, model::Cluster& cluster);
void DeleteRecords(Scene& scene, model::Cluster& cluster);
void DenyConfigs(Scene& scene, model::Cluster& cluster);
void BreakTier(Scene& scene, model::Cluster& cluster);
void ChangeMetadata(Scene& scene, model::Cluster& cluster);
void RecreateTopic(Scene& scene, model::Cluster& cluster);

}  // namespace kmirror::testkit::simulator::acts

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_UPKEEP_ACTS_H_
