// Notes what leaders commit and lose, and checks that followers agree with them (P1).
#include <algorithm>
#include <utility>

#include "kmirror/testkit/internal/checker/checker.h"
#include "kmirror/testkit/internal/checker/evidence.h"

namespace kmirror::testkit::model {
namespace {

// Kafka's own fault: a replica that is built from a compacted log misplaces its epochs.
bool HidesInAGap(const Batch& batch, const Log& leader) {
  if (!batch.mirrored) return batch.header.base_offset < leader.compacted_end();
  const auto above = leader.From(batch.header.base_offset);
  return !above.empty() && above.front()->header.base_offset > batch.header.last_offset;
}

// Where the history that led to `tip` leaves that of the log.
Offset ForkOf(const Origin* tip, const Log& log) {
  while (!LeadsTo(tip, log.tip())) tip = tip->parent;
  return std::min(tip == nullptr ? Offset(0) : tip->next, log.end());
}

// A deposed leader can copy a batch of its own cluster back from a failback that stamps its own
// epochs. Its election then takes back the epoch that was committed, though not the bytes.
bool ChangesACommittedEpoch(const Partition& partition, const Log& log) {
  return std::ranges::any_of(log.batches(), [&](const BatchPtr& batch) {
    const std::pair<const Partition*, LeaderEpoch> commit(&partition, batch->header.leader_epoch);
    return batch->origin->CommittedIn(&partition) &&
           std::ranges::count(batch->origin->commits, commit) == 0;
  });
}

}  // namespace

void Checker::OnLeading(Partition& partition, const Replica& leader) {
  const Log& log = leader.log;
  const Origin* committed = partition.history.committed_tip;
  if (committed != nullptr && !log.Holds(committed) &&
      (committed->next > log.end() || !LeadsTo(committed, log.tip()))) {
    env_.Trace(partition, " has LOST committed data: ", *leader.broker, " leads with ", log);
    env_.Count(Probe::kCommittedDataLost);
    ++partition.history.rewinds;
    partition.history.lost_committed = true;
    partition.history.committed_tip = nullptr;
    if (partition.history.relied_on > ForkOf(committed, log))
      NoteDamage(partition, partition.history.relied_on);
    for (auto& [group, stored] : partition.group_offsets) stored.excused = true;
  } else if (ChangesACommittedEpoch(partition, log)) {
    env_.Trace(partition, " has LOST a committed epoch: ", *leader.broker, " leads with ", log);
    ++partition.history.rewinds;
  } else if (partition.history.deleted_below > log.end()) {
    env_.Trace(partition, " has LOST offsets that it had deleted: ", *leader.broker, " leads");
    ++partition.history.rewinds;
  }
  // Each leader may bring other batches in place of what was lost.
  for (const auto& [group, stored] : partition.group_offsets) {
    if (!stored.excused) continue;
    for (const BatchPtr& batch : log.batches()) WriteOff(partition, group, *batch);
  }
  OnCommitted(partition, leader,
              partition.history.committed_tip != nullptr ? partition.history.committed_tip->next
                                                         : log.start());
}

void Checker::OnCommitted(Partition& partition, const Replica& leader, Offset from) {
  const Origin*& tip = partition.history.committed_tip;
  for (const BatchPtr& batch : leader.log.From(from)) {
    if (batch->header.last_offset >= leader.log.committed_end()) break;
    const std::pair<const Partition*, LeaderEpoch> commit(&partition, batch->header.leader_epoch);
    auto& commits = batch->origin->commits;
    if (std::ranges::find(commits, commit) == commits.end()) commits.push_back(commit);
    if (tip == nullptr || batch->origin->next > tip->next) tip = batch->origin;
  }
}

void Checker::OnFollowerAgrees(Partition& partition, const Replica& follower,
                               const Replica& leader) {
  if (follower.log.batches().empty() || !partition.IsActing(leader)) return;
  const Batch& last = *follower.log.batches().back();
  if (last.header.last_offset < std::max(leader.log.start(), partition.lineage().joined_below) ||
      leader.log.Holds(last.origin) || LeadsTo(last.origin, leader.log.tip())) {
    return;
  }
  if (!Judged(partition)) return;
  if (HidesInAGap(last, leader.log) || IsOfAnEarlierTopic(last, partition)) {
    env_.Count(Probe::kUndetectableDivergence);
    Offset& joined_below = partition.lineage().joined_below;
    joined_below = std::max(joined_below, last.header.next_offset());
    return;
  }
  Report("P1", "two replicas of ", partition,
         " agree by epoch, but not by content: ", *follower.broker, " has ", follower.log, " and ",
         *leader.broker, " has ", leader.log);
}

}  // namespace kmirror::testkit::model
