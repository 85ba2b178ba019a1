// The first part of a simulation: clients, faults and operator commands, at random.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CHAOS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CHAOS_H_

#include <vector>

#include "kmirror/testkit/simulator/internal/drains.h"
#include "kmirror/testkit/simulator/internal/janitors.h"
#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit::simulator {

// It must outlive the world's last step.
class Chaos {
 public:
  // Each seed leaves out some kinds of act and fault, so that the rest come thick enough to meet.
  explicit Chaos(Stage& stage);

  void Run();

 private:
  using Cluster = model::Cluster;
  using Partition = model::Partition;
  using Act = void (Chaos::*)(Cluster&);

  void ChooseFaults();
  void Allow(Act act, int weight, double chance);
  void StrikeAfterMutations(Cluster& cluster);
  void WriteFirstBatches();
  model::Micros RandomPause();
  void Later(model::Task task);
  Cluster& AnyCluster();
  model::Broker& AnyBroker(Cluster& cluster);
  bool Follows(const Cluster& follower, const Cluster& leader) const;
  // Null if the cluster lacks the topic.
  Partition* AnyPartition(Cluster& cluster);

  // Clients and housekeeping.
  void Produce(Cluster& cluster);
  void ProduceTo(Partition& partition, model::Replica& replica);
  void ProduceWhereWritable(Cluster& cluster);
  void Consume(Cluster& cluster);
  void CommitAtTheEnd(Cluster& cluster);
  void DeleteOffset(Cluster& cluster);
  void ExpireOffsets(Cluster& cluster);
  void ToggleGroup(Cluster& cluster);
  void DeleteRecords(Cluster& cluster);
  void Retain(Cluster& cluster) { janitors_.Retain(cluster); }
  void SwitchPolicy(Cluster& cluster) { janitors_.SwitchPolicy(cluster); }
  void DenyConfigs(Cluster& cluster);
  void ChangeMetadata(Cluster& cluster);
  void RecreateTopic(Cluster& cluster);

  // The operator.
  void SwitchOver(Cluster& cluster);
  void StartOrStop(Cluster& cluster);
  void Drain(Cluster& cluster);
  void PauseOrResume(Cluster& cluster);
  void AnyCommand(Cluster& cluster);

  // Faults.
  void Crash(Cluster& cluster);
  void Sleep(Cluster& cluster);
  void Isolate(Cluster& cluster);
  void Elect(Cluster& cluster);
  void ElectUncleanly(Cluster& cluster);
  void LoseCommittedWrites(Cluster& cluster);
  void StrandWrite(Cluster& cluster);
  void RaiseEpoch(Cluster& cluster);
  void RemoveReplica(Cluster& cluster);
  void MoveShard(Cluster& cluster);
  void Disconnect(Cluster& cluster);
  void EvictSessions(Cluster& cluster);
  void StepClock(Cluster& cluster);

  Stage& stage_;
  model::Environment& env_;
  model::Random& random_;
  Drains drains_{stage_};
  Janitors janitors_{stage_};
  // Each as often as its weight.
  std::vector<Act> acts_;
  bool keyed_ = false;
  int last_key_ = 0;
  bool transactions_ = false;
  bool running_ = false;
};

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_CHAOS_H_
