// The replication of a Partition, as Kafka does it: followers fetch, and truncate by epoch.
#include <algorithm>
#include <utility>

#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/cluster/partition.h"

namespace kmirror::testkit::model {
namespace {

bool LacksEpoch(const Batch& batch, const Log& leader) {
  return !batch.header.leader_epoch.known() ||
         !leader.epochs().EpochAt(batch.header.last_offset).known();
}

// Kafka can get this wrong, which is why it has epochs. The model goes by content, but like Kafka
// in one step: a follower that stopped halfway could hold a record without its tombstone.
std::optional<Offset> DivergenceByContent(const Log& follower, const Log& leader) {
  std::optional<Offset> cut;
  for (size_t end = follower.batches().size(); end > 0; --end) {
    const Batch& batch = *follower.batches()[end - 1];
    const bool shared = batch.header.last_offset < leader.start() || leader.Holds(batch.origin) ||
                        LeadsTo(batch.origin, leader.tip());
    if (shared || !LacksEpoch(batch, leader)) break;
    cut = batch.header.base_offset;
  }
  return cut;
}

// Where the follower's log has to be cut before it may fetch; unset if the two logs agree.
std::optional<Offset> Divergence(const Log& follower, const Log& leader, EpochEnd leader_end) {
  const epoch::EpochHistory& epochs = follower.epochs();
  if (!follower.batches().empty() && LacksEpoch(*follower.batches().back(), leader)) {
    if (const std::optional<Offset> cut = DivergenceByContent(follower, leader)) return cut;
  } else if (epochs.last_epoch().known()) {
    if (!leader_end.known()) return epochs.entries().back().start;
    if (leader_end.epoch < epochs.last_epoch() || leader_end.end < follower.end()) {
      return std::min(leader_end.end, epochs.StartAbove(leader_end.epoch, follower.end()));
    }
  }
  if (follower.end() > leader.end()) return leader.end();
  return std::nullopt;
}

}  // namespace

void Partition::OnLogRewritten(Replica& leader) {
  leader.log.Flush();
  leader.follower_ends.clear();
  for (ReplicaWait& wait : leader.waits) wait.end = std::min(wait.end, leader.log.end());
  Replicate(leader);
}

void Partition::Replicate(Replica& leader) {
  AdvanceCommittedEnd(leader);
  FinishWaits(leader);
  WakeFollowers();
}

void Partition::WakeFollowers() {
  for (Replica& replica : replicas_) ScheduleFetch(replica);
  WakeClients();
}

void Partition::WakeClients() {
  for (Task& client : std::exchange(waiting_clients, {})) {
    env_.scheduler().Post(nullptr, std::move(client));
  }
}

void Partition::ScheduleFetch(Replica& follower) {
  if (follower.fetch_scheduled || follower.known_leader == nullptr || follower.leading()) return;
  follower.fetch_scheduled = true;
  env_.Send([this, &follower] {
    follower.fetch_scheduled = false;
    Fetch(follower);
  });
}

void Partition::Fetch(Replica& follower) {
  if (follower.known_leader == nullptr || follower.leading()) return;
  Replica& leader = *follower.known_leader;
  if (!leader.leading() || leader.known_epoch != follower.known_epoch ||
      !follower.broker->running() || !leader.broker->running()) {
    return;
  }
  if (TruncateIfDiverged(follower, leader)) {
    ScheduleFetch(follower);
    return;
  }
  cluster_.watcher().OnFollowerAgrees(*this, follower, leader);
  leader.follower_ends[follower.broker->id()] = follower.log.end();
  if (!follower.in_sync && follower.assigned && follower.log.end() == leader.log.end() &&
      IsActing(leader) && !follower.broker->fenced()) {
    env_.Trace(*this, " has ", *follower.broker, " in sync again");
    follower.in_sync = true;
  }
  AdvanceCommittedEnd(leader);
  const bool copied = CopyBatches(follower, leader);
  follower.log.set_committed_end(leader.log.committed_end());
  Trim(follower, leader.log.start());
  follower.broker->process()->server().Poke();
  if (copied) ScheduleFetch(follower);
  FinishWaits(leader);
}

bool Partition::TruncateIfDiverged(Replica& follower, const Replica& leader) {
  Log& log = follower.log;
  const Offset start = leader.log.start();
  // One that its own retention has emptied still knows its last epoch, and goes on from its end.
  const LeaderEpoch last = log.epochs().last_epoch();
  const bool continues = last.known() && log.end() <= leader.log.end() &&
                         leader.log.epochs().EpochAt(log.end() - 1) == last;
  if (log.end() < start || (log.start() == log.end() && log.start() > start && !continues)) {
    env_.Trace(*follower.broker, ' ', id_, " follows its leader's restart at ", start);
    env_.Count(Probe::kFollowerRestarted);
    log.Restart(start);
    return true;
  }
  const std::optional<Offset> cut = Divergence(log, leader.log, EndOfEpoch(leader, last));
  if (!cut) return false;
  log.Truncate(*cut);
  env_.Trace(*follower.broker, ' ', id_, " truncates to ", log.end(), " as a follower");
  env_.Count(Probe::kFollowerTruncated);
  return true;
}

bool Partition::CopyBatches(Replica& follower, const Replica& leader) {
  if (follower.log.end() == leader.log.end()) return false;
  std::span<const BatchPtr> batches = leader.log.From(follower.log.end());
  const Offset thinned_below = leader.log.compacted_end();
  const bool inherits_gaps = thinned_below > follower.log.end();
  if (batches.empty()) follower.log.SkipTo(leader.log);
  if (env_.faults().jitter > 0 && batches.size() > 1 && env_.random().Chance(0.3)) {
    batches = batches.first(env_.random().Between<size_t>(1, batches.size()));
  }
  for (const BatchPtr& batch : batches) Append(follower, batch);
  if (inherits_gaps) follower.log.NoteCompacted(thinned_below);
  return true;
}

void Partition::AdvanceCommittedEnd(Replica& leader) {
  if (!IsActing(leader) || in_sync_count() < cluster_.options().min_in_sync) return;
  Offset end = leader.log.end();
  for (const Replica& replica : replicas_) {
    if (!replica.in_sync || &replica == &leader) continue;
    const auto found = leader.follower_ends.find(replica.broker->id());
    if (found == leader.follower_ends.end()) return;
    end = std::min(end, found->second);
  }
  const Offset before = leader.log.committed_end();
  if (end <= before) return;
  leader.log.set_committed_end(end);
  cluster_.watcher().OnCommitted(*this, leader, before);
  Process& process = *leader.broker->process();
  if (process.engine() != nullptr && IsMirrored(leader)) process.engine()->OnCommitted(id_, end);
  process.server().Poke();
  WakeFollowers();
}

void Partition::Await(Replica& leader, ReplicaSet replicas, Micros timeout,
                      Callback<std::vector<BrokerId>> done) {
  const int64_t number = ++waits_begun_;
  leader.waits.push_back({number, replicas, leader.log.end(), std::move(done)});
  FinishWaits(leader);
  if (leader.waits.empty()) return;
  env_.scheduler().After(timeout, leader.broker->process()->lane(), [this, &leader, number] {
    FinishWaits(leader);
    const auto found = std::ranges::find(leader.waits, number, &ReplicaWait::number);
    if (found == leader.waits.end()) return;
    ReplicaWait wait = std::move(*found);
    leader.waits.erase(found);
    std::move(wait.done)(Awaited(leader, wait));
  });
}

std::vector<BrokerId> Partition::Awaited(const Replica& leader, const ReplicaWait& wait) const {
  std::vector<BrokerId> awaited;
  for (const Replica& replica : replicas_) {
    const bool counts = wait.replicas == ReplicaSet::kInSync ? replica.in_sync : replica.assigned;
    if (!counts || &replica == &leader) continue;
    const auto found = leader.follower_ends.find(replica.broker->id());
    if (found == leader.follower_ends.end() || found->second < wait.end) {
      awaited.emplace_back(replica.broker->id());
    }
  }
  return awaited;
}

void Partition::FinishWaits(Replica& leader) {
  while (true) {
    const auto found = std::ranges::find_if(
        leader.waits, [&](const ReplicaWait& wait) { return Awaited(leader, wait).empty(); });
    if (found == leader.waits.end()) return;
    ReplicaWait wait = std::move(*found);
    leader.waits.erase(found);
    for (Replica& replica : replicas_) {
      const bool holds = &replica == &leader || leader.follower_ends.contains(replica.broker->id());
      if (holds && !env_.faults().lazy_flush) replica.log.Flush();
    }
    std::move(wait.done)(std::vector<BrokerId>());
  }
}

}  // namespace kmirror::testkit::model
