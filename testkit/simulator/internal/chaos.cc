#include "kmirror/testkit/simulator/internal/chaos.h"

#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/clients.h"
#include "kmirror/testkit/internal/housekeeping.h"
#include "kmirror/testkit/simulator/internal/groups.h"

namespace kmirror::testkit::simulator {
namespace {

using model::Broker;
using model::kMillisecond;
using model::kSecond;
using model::Micros;
using model::Replica;
using state::DesiredState;
using Action = model::Command::Action;

constexpr std::array kGroups = {"g", "h"};

bool Electable(const Replica& replica) { return replica.assigned && !replica.broker->fenced(); }

}  // namespace

Chaos::Chaos(Stage& stage) : stage_(stage), env_(stage.env()), random_(stage.random()) {
  transactions_ = random_.Chance(0.6);
  keyed_ = random_.Chance(0.45);
  // With few, the cleaner has much to remove. With many, a lost key is not soon written again.
  last_key_ = random_.Between(1, 12);
  Allow(&Chaos::ProduceWhereWritable, 8, 1);
  Allow(&Chaos::Produce, 2, 1);
  Allow(&Chaos::Consume, 5, 0.6);
  Allow(&Chaos::ToggleGroup, 1, 0.2);
  Allow(&Chaos::CommitAtTheEnd, 2, 0.3);
  Allow(&Chaos::DeleteOffset, 1, 0.3);
  Allow(&Chaos::ExpireOffsets, 2, 0.4);
  Allow(&Chaos::StepClock, 2, 0.3);
  Allow(&Chaos::DeleteRecords, 2, 0.3);
  Allow(&Chaos::Retain, 3, 0.4);
  Allow(&Chaos::SwitchPolicy, 1, keyed_ ? 0.1 : 0);
  Allow(&Chaos::DenyConfigs, 1, 0.15);
  Allow(&Chaos::ChangeMetadata, 1, 0.15);
  Allow(&Chaos::RecreateTopic, 1, 0.02);
  // Few commands leave mirrors running for long enough to meet the source's faults.
  const int commands = random_.Chance(0.6) ? 4 : 1;
  Allow(&Chaos::SwitchOver, commands, 0.7);
  Allow(&Chaos::StartOrStop, commands + 1, 0.7);
  Allow(&Chaos::Drain, 3, 0.3);
  Allow(&Chaos::PauseOrResume, 2, 0.3);
  Allow(&Chaos::AnyCommand, 2, 0.4);
  Allow(&Chaos::Crash, 2, 0.5);
  Allow(&Chaos::Sleep, 3, 0.5);
  Allow(&Chaos::Isolate, 2, 0.3);
  Allow(&Chaos::Elect, 2, 0.5);
  Allow(&Chaos::ElectUncleanly, 3, 0.4);
  Allow(&Chaos::LoseCommittedWrites, 3, 0.4);
  Allow(&Chaos::StrandWrite, 2, 0.3);
  Allow(&Chaos::RaiseEpoch, 2, 0.5);
  Allow(&Chaos::RemoveReplica, 1, 0.05);
  Allow(&Chaos::MoveShard, 1, 0.4);
  Allow(&Chaos::Disconnect, 2, 0.4);
  Allow(&Chaos::EvictSessions, 1, 0.2);
}

void Chaos::Allow(Act act, int weight, double chance) {
  if (random_.Chance(chance)) acts_.insert(acts_.end(), weight, act);
}

void Chaos::ChooseFaults() {
  const auto sometimes = [this](double chance, double rate) {
    return random_.Chance(chance) ? rate : 0;
  };
  // Braces fix the order of the draws.
  env_.faults() = {.jitter = random_.Between<Micros>(1, 4 * kMillisecond),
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
}

void Chaos::Run() {
  running_ = true;
  WriteFirstBatches();
  ChooseFaults();
  for (const Edge& edge : stage_.first_edges()) {
    const auto started = [&] { return edge.cluster->FindTopic(kTopic) != nullptr; };
    for (int attempts = 0; attempts < 4 && !started(); ++attempts) {
      stage_.Start(edge);
      stage_.RunUntil(started, 20 * kMillisecond, 200 * kMillisecond);
    }
    stage_.RunFor(RandomPause());
  }
  const bool strikes = random_.Chance(0.6);
  for (Cluster& cluster : stage_.universe().clusters()) {
    if (strikes) StrikeAfterMutations(cluster);
  }
  for (int left = random_.Between(15, 70); left > 0 && !stage_.failed(); --left) {
    const Act act = random_.Among(acts_);
    (this->*act)(AnyCluster());
    stage_.RunFor(RandomPause());
  }
  running_ = false;
}

// The moments that matter are those between two steps of an engine, and few random times hit them.
void Chaos::StrikeAfterMutations(Cluster& cluster) {
  const auto strike = [this, &cluster](int32_t /*broker*/, Mutation mutation) {
    const bool rare = mutation == Mutation::kCut || mutation == Mutation::kRestart;
    if (running_ && random_.Chance(rare ? 0.5 : 0.08)) {
      env_.scheduler().After(random_.Between<Micros>(0, 8 * kMillisecond), nullptr,
                             [this, &cluster] {
                               if (!running_) return;
                               const Act act = random_.Among(acts_);
                               (this->*act)(random_.Chance(0.7) ? cluster : AnyCluster());
                             });
    }
    return absl::OkStatus();
  };
  cluster.mutation_hook = std::make_shared<MutationHook>(strike);
}

void Chaos::WriteFirstBatches() {
  Cluster& origin = stage_.universe().clusters().front();
  janitors_.Start(keyed_);
  if (random_.Chance(0.1)) DenyConfigs(origin);
  const bool epochless = origin.options().kind != HostKind::kRaft && random_.Chance(0.05);
  for (int left = random_.Between(0, 3); left > 0; --left) {
    Partition& partition = *AnyPartition(origin);
    model::Produce(partition, partition.leader(), {.epochless = epochless}).IgnoreError();
  }
}

Micros Chaos::RandomPause() {
  static constexpr std::array<Micros, 5> kLongest = {2, 20, 100, 100, 500};
  const Micros longest = random_.Among(kLongest) * kMillisecond;
  return random_.Between<Micros>(0, longest);
}

// Ends a fault. The ending of the simulation ends those that are left.
void Chaos::Later(model::Task task) {
  const Micros longest = random_.Chance(0.5) ? 200 * kMillisecond : 3 * kSecond;
  env_.scheduler().After(random_.Between(kMillisecond, longest), nullptr,
                         [this, task = std::move(task)]() mutable {
                           if (running_) std::move(task)();
                         });
}

model::Cluster& Chaos::AnyCluster() { return random_.Among(stage_.universe().clusters()); }

Broker& Chaos::AnyBroker(Cluster& cluster) { return random_.Among(cluster.brokers()); }

model::Partition* Chaos::AnyPartition(Cluster& cluster) {
  return cluster.partitions().empty() ? nullptr : random_.Among(cluster.partitions());
}

// To whoever takes itself for the leader, and whatever the mirror's state.
void Chaos::Produce(Cluster& cluster) {
  Partition* partition = AnyPartition(cluster);
  if (partition == nullptr) return;
  for (Replica& replica : partition->replicas()) {
    if (replica.leading()) ProduceTo(*partition, replica);
  }
}

void Chaos::ProduceTo(Partition& partition, Replica& replica) {
  Write write{.records = random_.Chance(0.7) ? 1 : random_.Between(2, 3)};
  if (keyed_) {
    for (int i = 0; i < write.records; ++i)
      write.keys.push_back(absl::StrCat(random_.Between(0, last_key_)));
    write.tombstone = random_.Chance(0.15);
  }
  if (transactions_ && random_.Chance(0.6)) {
    // Every cluster hands out the same few ids. Only the last is never in a transaction.
    const int64_t number = random_.Between(0, 2);
    write.producer = ProducerId(partition.cluster().next_producer_id + number);
    write.transactional = number < 2;
    for (const txn::OpenTransaction& open : replica.log.producers().OpenTransactions()) {
      if (open.producer_id != write.producer) continue;
      write.transactional = true;
      if (random_.Chance(0.4)) break;
      const auto type =
          random_.Chance(0.7) ? wire::ControlType::kCommit : wire::ControlType::kAbort;
      return EndTransaction(partition, &replica, write.producer, type).IgnoreError();
    }
  }
  model::Produce(partition, &replica, write).IgnoreError();
}

void Chaos::ProduceWhereWritable(Cluster& /*cluster*/) {
  for (Cluster& cluster : stage_.universe().clusters()) {
    if (Stage::Desired(cluster) != DesiredState::kStopped) continue;
    for (int left = random_.Between(0, 2); left > 0; --left) Produce(cluster);
  }
}

void Chaos::Consume(Cluster& cluster) {
  Cluster& home = random_.Chance(0.5) ? cluster : stage_.universe().clusters().front();
  Partition* partition = AnyPartition(home);
  if (partition == nullptr || partition->acting_leader() == nullptr) return;
  const char* group = random_.Among(kGroups);
  const model::Log& log = partition->acting_leader()->log;
  Offset position = ResumePosition(*partition, group);
  const Offset before = position;
  for (const model::BatchPtr& batch : log.From(position)) {
    if (batch->header.last_offset >= log.committed_end()) break;
    position = batch->header.next_offset();
    if (random_.Chance(0.1)) break;
  }
  if (position > before) CommitWithMetadata(*partition, group, position);
}

// As a smoke test on a copy does.
void Chaos::CommitAtTheEnd(Cluster& cluster) {
  Partition* partition = AnyPartition(cluster);
  if (partition == nullptr || partition->acting_leader() == nullptr) return;
  CommitWithMetadata(*partition, random_.Among(kGroups),
                     partition->acting_leader()->log.committed_end());
}

void Chaos::DeleteOffset(Cluster& cluster) {
  Partition* partition = AnyPartition(cluster);
  if (partition != nullptr) model::DeleteOffset(*partition, random_.Among(kGroups));
}

void Chaos::ExpireOffsets(Cluster& cluster) { model::ExpireOffsets(cluster); }

// Only the wall clock tells a new leader how long ago its predecessor saw every tombstone.
void Chaos::StepClock(Cluster& cluster) {
  const int64_t seconds = random_.Chance(0.5) ? random_.Between(1, 5) : 3600;
  const bool back = !keyed_ && random_.Chance(0.7);
  env_.Trace(cluster.name(), " sets its CLOCK by ", back ? -seconds : seconds, " s");
  cluster.StepClock(absl::Seconds(back ? -seconds : seconds));
}

void Chaos::ToggleGroup(Cluster& cluster) {
  const char* group = random_.Among(kGroups);
  if (cluster.active_groups.erase(group) == 0) cluster.active_groups.insert(group);
}

void Chaos::DeleteRecords(Cluster& cluster) {
  Cluster& home = random_.Chance(0.5) ? cluster : stage_.universe().clusters().front();
  Partition* partition = AnyPartition(home);
  if (partition == nullptr || partition->acting_leader() == nullptr) return;
  const model::Log& log = partition->acting_leader()->log;
  DeleteBefore(*partition,
               Offset(random_.Between(log.start().value(), log.committed_end().value())));
}

void Chaos::DenyConfigs(Cluster& cluster) {
  env_.Trace(cluster.name(), " DENIES DescribeConfigs");
  cluster.denies_configs = true;
  Later([&cluster] { cluster.denies_configs = false; });
}

void Chaos::ChangeMetadata(Cluster& cluster) {
  model::Topic* topic = cluster.FindTopic(kTopic);
  if (topic == nullptr || Stage::Desired(cluster) != DesiredState::kStopped) return;
  topic->config["retention.ms"] = absl::StrCat(random_.Between(1, 9), "000000");
  topic->awaits_settings = false;
  cluster.acls = {{.resource = Acl::Resource::kTopic,
                   .resource_name = kTopic,
                   .principal = absl::StrCat("User:", random_.Between(0, 2)),
                   .host = "*",
                   .operation = Acl::Operation::kRead,
                   .permission = Acl::Permission::kAllow}};
  if (random_.Chance(0.3))
    cluster.EnsureTopic({.name = kTopic, .partition_count = 2}).IgnoreError();
}

void Chaos::RecreateTopic(Cluster& /*cluster*/) {
  Cluster& origin = stage_.universe().clusters().front();
  if (origin.catalog().version().value() > 0 || origin.FindTopic(kTopic) == nullptr) return;
  const auto count = static_cast<int32_t>(origin.partitions().size());
  origin.DeleteTopic(kTopic);
  origin.EnsureTopic({.name = kTopic, .partition_count = count}).IgnoreError();
}

// As the runbook has it: stop a mirror, and soon start the reverse one.
void Chaos::SwitchOver(Cluster& cluster) {
  const Edge* edge = stage_.EdgeInto(cluster);
  if (edge == nullptr) return;
  if (Stage::Desired(cluster) != DesiredState::kStopped) stage_.Send(*edge, Action::kStop);
  for (const Edge& reverse : stage_.edges()) {
    if (reverse.source != &cluster || reverse.cluster != edge->source) continue;
    env_.scheduler().After(RandomPause() + 20 * kMillisecond, nullptr, [this, &reverse] {
      if (running_) stage_.Start(reverse);
    });
  }
}

// Directly or through others.
bool Chaos::Follows(const Cluster& follower, const Cluster& leader) const {
  const Cluster* next = &follower;
  for (size_t hops = 0; hops < stage_.universe().clusters().size(); ++hops) {
    if (Stage::Desired(*next) == DesiredState::kStopped) break;
    next = stage_.EdgeInto(*next)->source;
    if (next == &leader) return true;
  }
  return false;
}

void Chaos::StartOrStop(Cluster& cluster) {
  if (Stage::Desired(cluster) != DesiredState::kStopped) {
    return stage_.Send(*stage_.EdgeInto(cluster), Action::kStop);
  }
  std::vector<const Edge*> edges;
  for (const Edge& edge : stage_.edges()) {
    if (edge.cluster == &cluster) edges.push_back(&edge);
  }
  if (edges.empty()) return;
  const Edge& edge = *random_.Among(edges);
  if (!Follows(*edge.source, cluster) || random_.Chance(0.2)) stage_.Start(edge);
}

void Chaos::Drain(Cluster& cluster) {
  if (Stage::Desired(cluster) != DesiredState::kStopped) drains_.Send(*stage_.EdgeInto(cluster));
}

void Chaos::PauseOrResume(Cluster& cluster) {
  const Edge* edge = stage_.EdgeInto(cluster);
  if (edge == nullptr) return;
  const bool paused = Stage::Desired(cluster) == DesiredState::kPaused;
  stage_.Send(*edge, paused ? Action::kResume : Action::kPause);
}

// Whether or not it makes sense.
void Chaos::AnyCommand(Cluster& cluster) {
  static constexpr std::array kActions = {Action::kAlter,   Action::kStart,  Action::kStop,
                                          Action::kPause,   Action::kResume, Action::kRecover,
                                          Action::kRecover, Action::kDelete, Action::kDescribe};
  const Edge* edge = stage_.EdgeInto(cluster);
  if (edge == nullptr || random_.Chance(0.2)) edge = &random_.Among(stage_.edges());
  const Action action = random_.Among(kActions);
  stage_.Send(*edge, action, action == Action::kAlter ? stage_.RandomConfig() : Properties());
}

void Chaos::Crash(Cluster& cluster) {
  const bool all = random_.Chance(0.15);
  const Broker* chosen = &AnyBroker(cluster);
  for (Broker& broker : cluster.brokers()) {
    if (!all && &broker != chosen) continue;
    if (random_.Chance(0.3)) broker.Flush();
    broker.Crash(&random_);
    Later([&broker] { broker.Start(); });
  }
}

void Chaos::Sleep(Cluster& cluster) {
  Broker& broker = AnyBroker(cluster);
  if (!broker.running()) return;
  broker.Sleep();
  if (random_.Chance(0.8)) broker.Fence();
  Later([this, &broker] {
    if (broker.process() != nullptr) broker.process()->DelayNews(RandomPause());
    broker.Wake();
    broker.Unfence();
  });
}

// The broker runs on, and does not hear that it has been deposed.
void Chaos::Isolate(Cluster& cluster) {
  Broker& broker = AnyBroker(cluster);
  if (!broker.running()) return;
  const Micros duration = random_.Between(10 * kMillisecond, kSecond);
  env_.Trace(broker, " is CUT OFF from its controller for ", duration / kMillisecond, " ms");
  broker.process()->DelayNews(duration);
  if (random_.Chance(0.3)) return;
  broker.Fence();
  env_.scheduler().After(duration, nullptr, [this, &broker] {
    if (running_ && broker.running()) broker.Unfence();
  });
}

void Chaos::Elect(Cluster& cluster) {
  Partition* partition = AnyPartition(cluster);
  if (partition == nullptr) return;
  Replica& replica = random_.Among(partition->replicas());
  if (replica.in_sync && Electable(replica)) partition->Elect(&replica);
}

void Chaos::ElectUncleanly(Cluster& cluster) {
  Partition* partition = AnyPartition(cluster);
  if (partition == nullptr || cluster.options().kind == HostKind::kRaft) return;
  for (Replica& replica : partition->replicas()) {
    if (replica.in_sync || !replica.assigned) continue;
    replica.broker->Start();
    replica.broker->Wake();
    replica.broker->Unfence();
    return partition->Elect(&replica);
  }
  // All are in sync, so one is made to fall behind for next time.
  Replica& behind = random_.Among(partition->replicas());
  if (partition->replicas().size() == 1 || !behind.broker->running()) return;
  behind.broker->Sleep();
  behind.broker->Fence();
}

// A source commits writes that one replica, or its own disk, never gets. A little later that is all
// there is, and it takes other writes in their place.
void Chaos::LoseCommittedWrites(Cluster& cluster) {
  const Edge* edge = stage_.EdgeInto(cluster);
  Cluster& source = Stage::Desired(cluster) == DesiredState::kStopped ? cluster : *edge->source;
  Partition* partition = AnyPartition(source);
  if (partition == nullptr || source.options().kind == HostKind::kRaft) return;
  Replica& heir = random_.Among(partition->replicas());
  if (&heir != partition->leader() && heir.broker->running()) {
    heir.broker->Sleep();
    heir.broker->Fence();
  }
  for (int left = random_.Between(1, 3); left > 0; --left) Produce(source);
  env_.scheduler().After(RandomPause(), nullptr, [this, partition, &heir, &source] {
    if (!running_ || !heir.assigned) return;
    if (random_.Chance(0.5)) Consume(source);
    if (heir.in_sync) heir.broker->Crash(&random_);
    heir.broker->Start();
    heir.broker->Wake();
    heir.broker->Unfence();
    if (partition->leader() != &heir) partition->Elect(&heir);
    heir.broker->process()->DeliverAllNews();
    for (int left = random_.Between(0, 4); left > 0; --left) Produce(source);
  });
}

// A leader takes a write that nobody copies, and sleeps until the end or an unclean election.
void Chaos::StrandWrite(Cluster& cluster) {
  Partition* partition = AnyPartition(cluster);
  if (partition == nullptr || partition->acting_leader() == nullptr ||
      partition->in_sync_count() < 2) {
    return;
  }
  Replica& leader = *partition->acting_leader();
  ProduceTo(*partition, leader);
  leader.broker->Sleep();
  leader.broker->Fence();
}

// Often to where another cluster is, or will be after a stop, so that their epochs collide.
void Chaos::RaiseEpoch(Cluster& cluster) {
  Partition* partition = AnyPartition(cluster);
  if (partition == nullptr || partition->leader() == nullptr) return;
  const Partition* other = AnyCluster().FindPartition(partition->id());
  const bool collide = other != nullptr && other->epoch() >= partition->epoch();
  partition->RaiseEpoch(collide && other != partition
                            ? other->epoch() + random_.Between(0, 1)
                            : partition->epoch() + random_.Between(1, 14));
}

void Chaos::RemoveReplica(Cluster& cluster) {
  Partition* partition = AnyPartition(cluster);
  if (partition == nullptr || cluster.options().min_in_sync > 1) return;
  Replica& replica = random_.Among(partition->replicas());
  if (replica.assigned && !replica.in_sync) partition->Unassign(replica);
}

void Chaos::MoveShard(Cluster& cluster) {
  Broker& broker = AnyBroker(cluster);
  if (!broker.fenced()) cluster.MoveShard(random_.Between(0, model::kShardCount - 1), &broker);
}

void Chaos::Disconnect(Cluster& cluster) {
  Cluster& other = AnyCluster();
  if (&other == &cluster) return;
  stage_.universe().SetConnected(cluster, other, false);
  Later([this, &cluster, &other] { stage_.universe().SetConnected(cluster, other, true); });
}

void Chaos::EvictSessions(Cluster& cluster) {
  if (model::Process* process = AnyBroker(cluster).process()) process->server().EvictSessions();
}

}  // namespace kmirror::testkit::simulator
