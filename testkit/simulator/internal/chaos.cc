#include "kmirror/testkit/simulator/internal/chaos.h"

#include <memory>

#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/simulator/internal/client_acts.h"
#include "kmirror/testkit/simulator/internal/fault_acts.h"
#include "kmirror/testkit/simulator/internal/operator_acts.h"
#include "kmirror/testkit/simulator/internal/upkeep_acts.h"

namespace kmirror::testkit::simulator {
namespace {

using model::Cluster;
using model::kMillisecond;
using model::Micros;
using model::Partition;

}  // namespace

Chaos::Chaos(Stage& stage, const Recipe* recipe) : scene_(stage), recipe_(recipe) {
  scene_.transactions = random_.Chance(0.6);
  scene_.keyed = random_.Chance(0.45) && stage.host().offset_gaps && !stage.tiered();
  // With few, the cleaner has much to remove. With many, a lost key is not soon written again.
  scene_.last_key = random_.Between(1, 12);
  if (recipe_ != nullptr) {
    acts_ = recipe_->acts;
  } else {
    ChooseActs();
  }
}

// Each seed leaves out some kinds of act and fault, so that the rest come thick enough to meet.
void Chaos::ChooseActs() {
  Allow(acts::ProduceWhereWritable, 8, 1);
  Allow(acts::Produce, 2, 1);
  Allow(acts::Consume, 5, 0.6);
  Allow(acts::ToggleGroup, 1, 0.2);
  Allow(acts::CommitAtTheEnd, 2, 0.3);
  Allow(acts::DeleteOffset, 1, 0.3);
  Allow(acts::ExpireOffsets, 2, 0.4);
  Allow(acts::StepClock, 2, 0.3);
  Allow(acts::DeleteRecords, 2, 0.3);
  Allow(acts::Retain, 3, 0.4);
  // A host without `holds_cleanup` cannot tell what it has compacted, and so cannot mend that.
  Allow(acts::SwitchPolicy, 1, scene_.keyed && scene_.stage.host().holds_cleanup ? 0.1 : 0);
  Allow(acts::DenyConfigs, 1, 0.15);
  Allow(acts::ChangeMetadata, 1, 0.15);
  Allow(acts::RecreateTopic, 1, 0.02);
  // Few commands leave mirrors running for long enough to meet the source's faults.
  const int commands = random_.Chance(0.6) ? 4 : 1;
  Allow(acts::SwitchOver, commands, 0.7);
  Allow(acts::StartOrStop, commands + 1, 0.7);
  Allow(acts::Drain, 3, 0.3);
  Allow(acts::PauseOrResume, 2, 0.3);
  Allow(acts::AnyCommand, 2, 0.4);
  Allow(acts::Crash, 2, 0.5);
  Allow(acts::Sleep, 3, 0.5);
  Allow(acts::Isolate, 2, 0.3);
  Allow(acts::Elect, 2, 0.5);
  Allow(acts::ElectUncleanly, 3, 0.4);
  Allow(acts::LoseCommittedWrites, 3, 0.4);
  Allow(acts::StrandWrite, 2, 0.3);
  Allow(acts::RaiseEpoch, 2, 0.5);
  Allow(acts::RemoveReplica, 1, 0.05);
  Allow(acts::MoveShard, 1, 0.4);
  Allow(acts::Disconnect, 2, 0.4);
  Allow(acts::EvictSessions, 1, 0.2);
  if (scene_.stage.tiered()) Allow(acts::BreakTier, 2, 0.4);
}

void Chaos::Allow(Act act, int weight, double chance) {
  if (random_.Chance(chance)) acts_.insert(acts_.end(), weight, act);
}

void Chaos::ChooseFaults() {
  const auto sometimes = [this](double chance, double rate) {
    return random_.Chance(chance) ? rate : 0;
  };
  // Braces fix the order of the draws.
  scene_.env.faults() = {.jitter = random_.Between<Micros>(1, 4 * kMillisecond),
                         .late = sometimes(0.4, 0.02),
                         .lost = sometimes(0.2, 0.02),
                         .repeated = sometimes(0.2, 0.2),
                         .corrupt = sometimes(0.1, 0.1),
                         .throttled = sometimes(0.1, 0.1),
                         .refused = sometimes(0.2, 0.04),
                         .broken = sometimes(0.15, 0.03),
                         .outcome_unknown = sometimes(0.3, 0.08),
                         .crash = sometimes(0.25, 0.015),
                         .inline_calls = random_.Chance(0.5),
                         .lazy_flush = random_.Chance(0.5)};
  if (recipe_ == nullptr) return;
  const Micros jitter = scene_.env.faults().jitter;
  scene_.env.faults() = recipe_->faults;
  scene_.env.faults().jitter = jitter;
}

void Chaos::Run() {
  scene_.running = true;
  WriteFirstBatches();
  ChooseFaults();
  for (const Edge& edge : scene_.stage.first_edges()) {
    const auto started = [&] { return edge.cluster->FindTopic(kTopic) != nullptr; };
    for (int attempts = 0; attempts < 4 && !started(); ++attempts) {
      scene_.stage.Start(edge);
      scene_.stage.RunUntil(started, 20 * kMillisecond, 200 * kMillisecond);
    }
    scene_.stage.RunFor(scene_.RandomPause());
  }
  const bool strikes = recipe_ == nullptr && random_.Chance(0.6);
  for (Cluster& cluster : scene_.stage.universe().clusters()) {
    if (strikes) StrikeAfterMutations(cluster);
  }
  for (int left = random_.Between(15, 70); left > 0 && !scene_.stage.failed(); --left) {
    const Act act = random_.Among(acts_);
    act(scene_, scene_.AnyCluster());
    scene_.stage.RunFor(scene_.RandomPause());
  }
  scene_.running = false;
}

// The moments that matter are those between two steps of an engine, and few random times hit them.
void Chaos::StrikeAfterMutations(Cluster& cluster) {
  const auto strike = [this, &cluster](int32_t /*broker*/, Mutation mutation) {
    const bool rare = mutation == Mutation::kCut || mutation == Mutation::kRestart;
    if (scene_.running && random_.Chance(rare ? 0.5 : 0.08)) {
      scene_.env.scheduler().After(
          random_.Between<Micros>(0, 8 * kMillisecond), nullptr, [this, &cluster] {
            if (!scene_.running) return;
            const Act act = random_.Among(acts_);
            act(scene_, random_.Chance(0.7) ? cluster : scene_.AnyCluster());
          });
    }
    return absl::OkStatus();
  };
  cluster.mutation_hook = std::make_shared<MutationHook>(strike);
}

void Chaos::WriteFirstBatches() {
  Cluster& origin = scene_.stage.universe().clusters().front();
  scene_.janitors.Start(scene_.keyed);
  if (random_.Chance(0.1)) acts::DenyConfigs(scene_, origin);
  const bool epochless = origin.options().kind != HostKind::kRaft && random_.Chance(0.05) &&
                         scene_.stage.host().epochless_batches;
  for (int left = random_.Between(0, 3); left > 0; --left) {
    Partition& partition = *scene_.AnyPartition(origin);
    model::Produce(partition, partition.leader(), {.epochless = epochless}).IgnoreError();
  }
}

}  // namespace kmirror::testkit::simulator
