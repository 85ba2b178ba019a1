#include "kmirror/testkit/simulator/internal/exactly_once/troubles.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "kmirror/testkit/internal/cluster/cleanup/housekeeping.h"
#include "kmirror/testkit/simulator/internal/exactly_once/applications.h"
#include "kmirror/testkit/simulator/internal/fault_acts.h"
#include "kmirror/testkit/simulator/internal/groups.h"

namespace kmirror::testkit::simulator {
namespace {

using model::Cluster;
using model::kMillisecond;
using model::kSecond;
using model::Micros;
using model::Partition;
using model::Replica;

// Outside any transaction.
void Audit(Scene& scene, Cluster& cluster) {
  Partition* partition = scene.AnyPartition(cluster);
  if (partition == nullptr || IsInternal(*partition) || partition->acting_leader() == nullptr)
    return;
  CommitWithMetadata(*partition, "audit", partition->acting_leader()->log.committed_end());
}

void ElectJournal(Scene& scene, Cluster& cluster) {
  Partition* journal = cluster.FindPartition({state::kJournalTopic, 0});
  if (journal == nullptr) return;
  Replica& replica = scene.random.Among(journal->replicas());
  if (replica.in_sync) journal->Elect(&replica);
}

// How far every cluster that mirrors the partition has copied it.
Offset CopiedEnd(Stage& stage, const Partition& partition) {
  Offset end = partition.last_leader().log.end();
  for (Cluster& other : stage.universe().clusters()) {
    const Partition* copy = other.FindPartition(partition.id());
    if (Stage::Desired(other) == state::DesiredState::kStopped) continue;
    const bool follows =
        copy != nullptr && copy->history.record.state == state::PartitionState::kMirroring;
    end = std::min(end, follows ? copy->last_leader().log.committed_end() : Offset(0));
  }
  return end;
}

}  // namespace

Troubles::Troubles(Scene& scene, Micros limit, bool calm)
    : scene_(scene), limit_(limit), calm_(calm), acts_({acts::Elect}) {
  act_share_ = random_.Chance(0.7) ? 0.15 : 0;
  housekeeping_share_ = random_.Chance(0.7) ? 0.3 : 0;
  // Beyond half the limit, a stop promises nothing.
  const std::array<Micros, 4> skews = {0, 5 * kMillisecond, calm ? 0 : 200 * kMillisecond,
                                       calm ? 20 * kMillisecond : limit * 2 / 5};
  const Micros skew = random_.Among(skews);
  for (Cluster& cluster : scene.stage.universe().clusters()) {
    for (model::Broker& broker : cluster.brokers()) {
      broker.skew = absl::Microseconds(random_.Between<Micros>(0, skew));
      scene.env.Trace(broker, " has a clock that is ", broker.skew, " ahead");
    }
  }
  keeps_copies_leaders_ = calm && random_.Chance(0.6);
  if (calm) return;
  for (const Act act : {acts::Elect, acts::Crash, acts::Crash, acts::Sleep, acts::Isolate,
                        acts::RaiseEpoch, acts::MoveShard, acts::Disconnect, acts::EvictSessions}) {
    if (random_.Chance(0.4)) acts_.push_back(act);
  }
  unclean_ = random_.Chance(0.1);
  cleans_coordinator_logs_ = random_.Chance(0.1);
}

void Troubles::Begin(const Edge& edge) {
  edge_ = &edge;
  elected_journal_ = false;
  ChooseFaults();
  ChooseLags();
}

void Troubles::ChooseFaults() {
  const auto sometimes = [this](double chance, double rate) {
    return !calm_ && random_.Chance(chance) ? rate : 0;
  };
  // Braces fix the order of the draws.
  scene_.env.faults() = {.jitter = random_.Between<Micros>(1, 3 * kMillisecond),
                         .late = sometimes(0.2, 0.005),
                         .lost = sometimes(0.2, 0.02),
                         .repeated = sometimes(0.2, 0.2),
                         .corrupt = sometimes(0.05, 0.05),
                         .throttled = sometimes(0.05, 0.1),
                         .refused = sometimes(0.15, 0.03),
                         .outcome_unknown = sometimes(0.2, 0.04),
                         .crash = sometimes(0.1, 0.005),
                         .marker_late = random_.Chance(0.5) ? 0.1 : 0,
                         .marker_repeated = random_.Chance(0.5) ? 0.1 : 0,
                         .inline_calls = random_.Chance(0.7),
                         .lazy_flush = random_.Chance(0.5)};
}

void Troubles::ChooseLags() {
  const std::array<Micros, 4> longest = {0, 50 * kMillisecond, limit_ / 16,
                                         calm_ ? limit_ / 16 : limit_ / 3};
  const Micros lag_max = random_.Among(longest);
  for (const Partition* partition : edge_->source->partitions()) {
    if (lag_max == 0 || random_.Chance(0.6)) continue;
    const Micros lag = random_.Between<Micros>(0, lag_max);
    scene_.env.Trace(*partition, " LAGS by ", lag / kMillisecond, " ms");
    edge_->cluster->mirror(edge_->mirror).lags[partition->id()] = lag;
  }
  if (calm_ || random_.Chance(0.65)) return;
  const TopicPartition id = scene_.AnyPartition(*edge_->source)->id();
  scene_.env.scheduler().After(random_.Between<Micros>(0, kSecond), nullptr,
                               [this, id, edge = edge_] {
                                 if (edge_ == edge) Stick(id);
                               });
}

// Its leader answers with an error as soon as it has batches to give, and the others go on.
void Troubles::Stick(const TopicPartition& id) {
  scene_.env.Trace(edge_->source->name(), '/', id, " is STUCK");
  edge_->cluster->mirror(edge_->mirror).hooks.fetch = [id](const FetchRequest&,
                                                           Result<FetchResponse>& reply) {
    if (!reply.ok()) return Delivery::kDeliver;
    for (FetchedPartition& answer : reply->partitions) {
      if (answer.partition != id || answer.batches.empty()) continue;
      answer = {.partition = id, .error = ErrorCode::kKafkaStorageError};
    }
    return Delivery::kDeliver;
  };
}

void Troubles::Strike() {
  if (random_.Chance(housekeeping_share_)) KeepHouse(*edge_->source);
  if (random_.Chance(housekeeping_share_)) KeepHouse(*edge_->cluster);
  if (random_.Chance(housekeeping_share_ / 3)) Audit(scene_, *edge_->source);
  if (!random_.Chance(act_share_)) return;
  if (random_.Chance(0.5)) return StrikeDestination();
  const Act act = random_.Among(acts_);
  act(scene_, *edge_->source);
}

void Troubles::StrikeDestination() {
  Cluster& cluster = *edge_->cluster;
  if (keeps_copies_leaders_) {
    // One leader after another, each too soon for a snapshot, would leave only a stale one.
    if (!std::exchange(elected_journal_, true)) ElectJournal(scene_, cluster);
    return;
  }
  // A cluster that flushes is the source of a chain.
  const bool loses = unclean_ && !cluster.flushes_every_write && random_.Chance(0.5);
  const Act act = loses ? acts::ElectUncleanly : random_.Among(acts_);
  act(scene_, cluster);
}

void Troubles::KeepHouse(Cluster& cluster) {
  const bool serves = &cluster == edge_->source;
  for (Partition* partition : cluster.partitions()) {
    const bool cleans =
        !model::IsCoordinatorTopic(partition->id().topic) || cleans_coordinator_logs_;
    if (!cleans || random_.Chance(0.3)) continue;
    const Offset end = partition->last_leader().log.end();
    const Offset rolled_at = calm_ && serves ? CopiedEnd(scene_.stage, *partition) : end;
    // As Kafka Streams purges a repartition topic.
    const auto read = partition->group_offsets.find(kJobGroup);
    if (serves && partition->id().topic == kMid && read != partition->group_offsets.end()) {
      DeleteBefore(*partition, std::min(rolled_at, read->second.position.offset));
    }
    for (Replica& replica : partition->replicas()) {
      if (serves || !calm_) RunRetention(*partition, replica, rolled_at);
      RunCleaner(*partition, replica, rolled_at, /*keep_empty_batches=*/true);
    }
  }
}

Micros Troubles::StrikeTheStop() {
  Cluster& cluster = *edge_->cluster;
  if (random_.Chance(0.6)) {
    cluster.mutation_hook = std::make_shared<MutationHook>([this](int32_t, Mutation mutation) {
      const bool rare = mutation == Mutation::kCut || mutation == Mutation::kChangeCatalog;
      if (!random_.Chance(rare ? 0.3 : 0.03)) return absl::OkStatus();
      scene_.env.scheduler().After(random_.Between<Micros>(0, 8 * kMillisecond), nullptr,
                                   [this, edge = edge_] {
                                     if (edge_ != edge) return;
                                     if (random_.Chance(0.3)) return KeepHouse(*edge->cluster);
                                     StrikeDestination();
                                   });
      return absl::OkStatus();
    });
  }
  if (calm_) return 3 * kSecond;
  if (random_.Chance(0.3)) acts::Crash(scene_, cluster);
  if (random_.Chance(0.93)) return 3 * kSecond;
  // For about as long as a stop waits for it.
  scene_.AnyPartition(cluster)->Elect(nullptr);
  return random_.Between(8 * kSecond, 20 * kSecond);
}

void Troubles::End() {
  if (edge_ == nullptr) return;
  Cluster& cluster = *edge_->cluster;
  model::MirrorTap& tap = cluster.mirror(edge_->mirror);
  tap.lags.clear();
  tap.hooks = {};
  cluster.mutation_hook = nullptr;
  const model::Faults& faults = scene_.env.faults();
  scene_.env.faults() = {.jitter = faults.jitter, .inline_calls = faults.inline_calls};
  edge_ = nullptr;
  Revive(cluster);
}

void Revive(Cluster& cluster) {
  for (model::Broker& broker : cluster.brokers()) broker.Revive();
  for (Partition* partition : cluster.partitions()) {
    for (Replica& replica : partition->replicas()) partition->OnUnfenced(replica);
  }
}

}  // namespace kmirror::testkit::simulator
