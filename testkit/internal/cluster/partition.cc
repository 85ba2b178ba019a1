// Leadership: what the controller decides, and how replicas hear of it.
#include "kmirror/testkit/internal/cluster/partition.h"

#include <algorithm>
#include <utility>

#include "kmirror/testkit/internal/cluster/network.h"

namespace kmirror::testkit::model {
namespace {

constexpr Micros kFlushInterval = kSecond;

// What an engine has allowed lasts for one leadership.
void BeginEpoch(Replica& replica, Replica* leader, LeaderEpoch epoch) {
  replica.known_leader = leader;
  replica.known_epoch = epoch;
  replica.may_compact_below = kNoOffset;
  replica.gate_open = false;
  replica.may_upload_below = Offset(0);
  replica.acks = {};
  replica.follower_ends.clear();
}

}  // namespace

Partition::Partition(Cluster& cluster, TopicPartition id, TopicId topic_id, LeaderEpoch epoch)
    : cluster_(cluster),
      env_(cluster.env()),
      id_(std::move(id)),
      topic_id_(topic_id),
      prefix_(cluster.NamingOf(id_.topic).local_prefix),
      lineage_(cluster.network().LineageOf(stem())) {
  epoch_ = epoch;
  const int32_t brokers = cluster.options().brokers;
  for (int32_t i = 0; i < cluster.replicas(); ++i) {
    replicas_.push_back({.broker = &cluster.broker((id_.partition + i) % brokers),
                         .log = Log(cluster.capabilities().pid_reset)});
  }
  const auto live = std::ranges::find(
      replicas_, false, [](const Replica& replica) { return replica.broker->fenced(); });
  leader_ = live == replicas_.end() ? nullptr : &*live;
  last_leader_ = leader_ != nullptr ? leader_ : &replicas_.front();
  for (Replica& replica : replicas_) {
    replica.in_sync = &replica == last_leader_ || !replica.broker->fenced();
  }
  AnnounceToAll();
}

Replica* Partition::ReplicaOn(int32_t broker) {
  for (Replica& replica : replicas_) {
    if (replica.broker->id() == broker) return &replica;
  }
  return nullptr;
}

int32_t Partition::in_sync_count() const {
  return static_cast<int32_t>(std::ranges::count(replicas_, true, &Replica::in_sync));
}

bool Partition::IsActing(const Replica& replica) const {
  return leader_ == &replica && replica.leading() && replica.known_epoch >= elected_in_;
}

Replica* Partition::acting_leader() const {
  return leader_ != nullptr && IsActing(*leader_) ? leader_ : nullptr;
}

bool Partition::IsMirrored(const Replica& replica) const {
  const Process* process = replica.broker->process();
  return process != nullptr &&
         process->catalog().GateOf(id_.topic, topic_id_) != state::WriteGate::kNone;
}

bool Partition::IsWritable(const Replica& replica) const {
  return replica.leading() && (replica.gate_open || !IsMirrored(replica));
}

EpochEnd Partition::EndOfEpoch(const Replica& replica, LeaderEpoch epoch) const {
  const Log& log = replica.log;
  const bool epochless =
      !log.batches().empty() && !log.batches().back()->header.leader_epoch.known();
  if (!replica.leading() || IsMirrored(replica) || epochless) {
    return log.epochs().EndOf(epoch, log.end());
  }
  // An ordinary leader records its epoch even if it never writes.
  epoch::EpochHistory epochs = log.epochs();
  epochs.Observe(replica.known_epoch, log.end());
  return epochs.EndOf(epoch, log.end());
}

void Partition::Elect(Replica* leader) {
  const bool unclean = leader != nullptr && !leader->in_sync;
  epoch_ = epoch_ + 1;
  if (leader != leader_) elected_in_ = epoch_;
  leader_ = leader;
  if (leader == nullptr) {
    env_.Trace(*this, " has no leader in epoch ", epoch_);
  } else {
    env_.Trace(*this, unclean ? " UNCLEANLY" : "", " elects ", *leader->broker, " in epoch ",
               epoch_, ' ', leader->log);
    last_leader_ = leader;
  }
  if (unclean) {
    for (Replica& replica : replicas_) replica.in_sync = &replica == leader;
    tier.ForgetFrom(leader->log.committed_end());
  }
  // It has yet to hear that an earlier leadership has ended, and so serves its log at once.
  if (leader != nullptr && elected_in_ == epoch_ && leader->leading()) {
    cluster_.watcher().OnLeading(*this, *leader);
  }
  AnnounceToAll();
}

void Partition::RaiseEpoch(LeaderEpoch epoch) {
  if (epoch <= epoch_) return;
  env_.Trace(*this, " rises to epoch ", epoch);
  epoch_ = epoch;
  AnnounceToAll();
}

void Partition::Unassign(Replica& replica) {
  env_.Trace(*this, " is reassigned away from ", *replica.broker);
  replica.assigned = false;
  replica.in_sync = false;
  Announce(replica);
  if (Replica* leader = acting_leader()) Replicate(*leader);
}

void Partition::OnFenced(Replica& replica) {
  if (!replica.in_sync) return;
  replica.in_sync = in_sync_count() == 1;
  if (leader_ == &replica) {
    const auto next = std::ranges::find_if(
        replicas_, [](const Replica& other) { return other.in_sync && !other.broker->fenced(); });
    Elect(next == replicas_.end() ? nullptr : &*next);
    return;
  }
  // ZooKeeper's controller raises the epoch when a follower stops.
  if (cluster_.options().version != SourceVersion::kKafka4) RaiseEpoch(epoch_ + 1);
  if (Replica* leader = acting_leader()) Replicate(*leader);
}

void Partition::OnUnfenced(Replica& replica) {
  if (leader_ == nullptr && replica.in_sync) Elect(&replica);
  WakeFollowers();
}

void Partition::Delete() {
  for (Replica& replica : replicas_) replica.assigned = replica.in_sync = false;
  Elect(nullptr);
}

void Partition::AnnounceToAll() {
  for (Replica& replica : replicas_) Announce(replica);
}

void Partition::Announce(Replica& replica) {
  Process* process = replica.broker->process();
  if (process == nullptr) return;
  process->Tell([this, &replica, leader = replica.assigned ? leader_ : nullptr, epoch = epoch_] {
    Learn(replica, leader, epoch);
  });
}

void Partition::Learn(Replica& replica, Replica* leader, LeaderEpoch epoch) {
  if (replica.known_leader == leader && replica.known_epoch == epoch) return;
  const bool led = replica.leading();
  BeginEpoch(replica, leader, epoch);
  for (ReplicaWait& wait : std::exchange(replica.waits, {})) {
    std::move(wait.done)(FencedError("the leadership has ended"));
  }
  Process& process = *replica.broker->process();
  if (replica.leading() && leader_ == &replica) tier.ForgetFrom(replica.log.end());
  // It serves its log at once, even if it has yet to hear of its present epoch.
  if (replica.leading() && leader_ == &replica) cluster_.watcher().OnLeading(*this, replica);
  if (Engine* engine = process.engine()) {
    if (replica.leading()) {
      engine->OnLeadership({id_, topic_id_, epoch});
    } else if (led) {
      engine->OnLeadershipLost(id_);
    }
  }
  process.server().Poke();
  if (replica.leading()) {
    Replicate(replica);
  } else {
    ScheduleFetch(replica);
  }
}

void Partition::OnCrash(Replica& replica, Random* random) {
  cluster_.watcher().OnCrash(*this, replica);
  Log& log = replica.log;
  if (env_.now() - replica.dirty_since >= kFlushInterval) log.Flush();
  Offset kept = log.flushed_end();
  if (random != nullptr) kept = Offset(random->Between(kept.value(), log.end().value()));
  if (kept < log.end()) {
    // It ends in a gap only if the batch after that was torn, as an empty segment does.
    const std::span<const BatchPtr> below = log.Below(kept);
    const Offset last_end = below.empty() ? log.start() : below.back()->header.next_offset();
    log.Truncate(std::max(log.flushed_end(), std::min(kept, last_end)));
    env_.Count(Probe::kUnflushedWritesLost);
    env_.Trace(*replica.broker, ' ', id_, " loses unflushed writes, leaving ", log);
  }
  log.Flush();
  BeginEpoch(replica, nullptr, kNoEpoch);
  replica.refused.clear();
  replica.waits.clear();
  for (Replica& other : replicas_) other.follower_ends.erase(replica.broker->id());
}

void Partition::Append(Replica& replica, BatchPtr batch) {
  Log& log = replica.log;
  if (env_.now() - replica.dirty_since >= kFlushInterval) log.Flush();
  if (log.flushed_end() == log.end()) replica.dirty_since = env_.now();
  log.Append(std::move(batch));
  if (cluster_.flushes_every_write) log.Flush();
  ever_held_batch = true;
}

void Partition::Trim(Replica& replica, Offset offset) {
  replica.log.Trim(offset);
  history.deleted_below = std::max(history.deleted_below, replica.log.start());
  lineage_.deleted_below = std::max(lineage_.deleted_below, replica.log.start());
}

std::ostream& operator<<(std::ostream& out, const Partition& partition) {
  return out << partition.cluster().name() << '/' << partition.id();
}

}  // namespace kmirror::testkit::model
