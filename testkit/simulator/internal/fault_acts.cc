#include "kmirror/testkit/simulator/internal/fault_acts.h"

#include "kmirror/testkit/simulator/internal/client_acts.h"

namespace kmirror::testkit::simulator::acts {
namespace {

using model::Broker;
using model::Cluster;
using model::kMillisecond;
using model::kSecond;
using model::Micros;
using model::Partition;
using model::Replica;
using state::DesiredState;

bool Electable(const Replica& replica) { return replica.assigned && !replica.broker->fenced(); }

}  // namespace

void Crash(Scene& scene, Cluster& cluster) {
  const bool all = scene.random.Chance(0.15);
  const Broker* chosen = &scene.AnyBroker(cluster);
  for (Broker& broker : cluster.brokers()) {
    if (!all && &broker != chosen) continue;
    if (scene.random.Chance(0.3)) broker.Flush();
    broker.Crash(&scene.random);
    scene.Later([&broker] { broker.Start(); });
  }
}

void Sleep(Scene& scene, Cluster& cluster) {
  Broker& broker = scene.AnyBroker(cluster);
  if (!broker.running()) return;
  broker.Sleep();
  if (scene.random.Chance(0.8)) broker.Fence();
  scene.Later([&scene, &broker] {
    if (broker.process() != nullptr) broker.process()->DelayNews(scene.RandomPause());
    broker.Wake();
    broker.Unfence();
  });
}

// The broker runs on, and does not hear that it has been deposed.
void Isolate(Scene& scene, Cluster& cluster) {
  Broker& broker = scene.AnyBroker(cluster);
  if (!broker.running()) return;
  const Micros duration = scene.random.Between(10 * kMillisecond, kSecond);
  scene.env.Trace(broker, " is CUT OFF from its controller for ", duration / kMillisecond, " ms");
  broker.process()->DelayNews(duration);
  if (scene.random.Chance(0.3)) return;
  broker.Fence();
  scene.env.scheduler().After(duration, nullptr, [&scene, &broker] {
    if (scene.running && broker.running()) broker.Unfence();
  });
}

void Elect(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition == nullptr) return;
  Replica& replica = scene.random.Among(partition->replicas());
  if (replica.in_sync && Electable(replica)) partition->Elect(&replica);
}

void ElectUncleanly(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition == nullptr || cluster.options().kind == HostKind::kRaft) return;
  for (Replica& replica : partition->replicas()) {
    if (replica.in_sync || !replica.assigned) continue;
    replica.broker->Revive();
    return partition->Elect(&replica);
  }
  // All are in sync, so one is made to fall behind for next time.
  Replica& behind = scene.random.Among(partition->replicas());
  if (partition->replicas().size() == 1 || !behind.broker->running()) return;
  behind.broker->Sleep();
  behind.broker->Fence();
}

// A source commits writes that one replica, or its own disk, never gets. A little later that is all
// there is, and it takes other writes in their place.
void LoseCommittedWrites(Scene& scene, Cluster& cluster) {
  const Edge* edge = scene.stage.EdgeInto(cluster);
  Cluster& source = Stage::Desired(cluster) == DesiredState::kStopped ? cluster : *edge->source;
  Partition* partition = scene.AnyPartition(source);
  if (partition == nullptr || source.options().kind == HostKind::kRaft) return;
  Replica& heir = scene.random.Among(partition->replicas());
  if (&heir != partition->leader() && heir.broker->running()) {
    heir.broker->Sleep();
    heir.broker->Fence();
  }
  for (int left = scene.random.Between(1, 3); left > 0; --left) Produce(scene, source);
  scene.env.scheduler().After(scene.RandomPause(), nullptr, [&scene, partition, &heir, &source] {
    if (!scene.running || !heir.assigned) return;
    if (scene.random.Chance(0.5)) Consume(scene, source);
    if (heir.in_sync) heir.broker->Crash(&scene.random);
    heir.broker->Revive();
    if (partition->leader() != &heir) partition->Elect(&heir);
    heir.broker->process()->DeliverAllNews();
    for (int left = scene.random.Between(0, 4); left > 0; --left) Produce(scene, source);
  });
}

// A leader takes a write that nobody copies, and sleeps until the end or an unclean election.
void StrandWrite(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition == nullptr || partition->acting_leader() == nullptr ||
      partition->in_sync_count() < 2) {
    return;
  }
  Replica& leader = *partition->acting_leader();
  ProduceTo(scene, *partition, leader);
  leader.broker->Sleep();
  leader.broker->Fence();
}

// Often to where another cluster is, or will be after a stop, so that their epochs collide.
void RaiseEpoch(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition == nullptr || partition->leader() == nullptr) return;
  const Partition* other = scene.AnyCluster().FindPartition(partition->id());
  const bool collide = other != nullptr && other->epoch() >= partition->epoch();
  partition->RaiseEpoch(collide && other != partition
                            ? other->epoch() + scene.random.Between(0, 1)
                            : partition->epoch() + scene.random.Between(1, 14));
}

void RemoveReplica(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition == nullptr || cluster.options().min_in_sync > 1) return;
  Replica& replica = scene.random.Among(partition->replicas());
  if (replica.assigned && !replica.in_sync) partition->Unassign(replica);
}

void MoveShard(Scene& scene, Cluster& cluster) {
  Broker& broker = scene.AnyBroker(cluster);
  if (!broker.fenced()) cluster.MoveShard(scene.random.Between(0, model::kShardCount - 1), &broker);
}

void Disconnect(Scene& scene, Cluster& cluster) {
  Cluster& other = scene.AnyCluster();
  if (&other == &cluster) return;
  scene.stage.universe().SetConnected(cluster, other, false);
  scene.Later(
      [&scene, &cluster, &other] { scene.stage.universe().SetConnected(cluster, other, true); });
}

void EvictSessions(Scene& scene, Cluster& cluster) {
  if (model::Process* process = scene.AnyBroker(cluster).process())
    process->server().EvictSessions();
}

// Only the wall clock tells a new leader how long ago its predecessor saw every tombstone.
void StepClock(Scene& scene, Cluster& cluster) {
  const int64_t seconds = scene.random.Chance(0.5) ? scene.random.Between(1, 5) : 3600;
  const bool back = !scene.keyed && scene.random.Chance(0.7);
  scene.env.Trace(cluster.name(), " sets its CLOCK by ", back ? -seconds : seconds, " s");
  cluster.StepClock(absl::Seconds(back ? -seconds : seconds));
}

}  // namespace kmirror::testkit::simulator::acts
