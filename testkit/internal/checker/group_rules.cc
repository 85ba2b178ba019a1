// The rules for consumer groups' offsets (P2, P3, P7).
#include <algorithm>

#include "kmirror/testkit/internal/checker/checker.h"
#include "kmirror/testkit/internal/checker/evidence.h"

namespace kmirror::testkit::model {
namespace {

using enum state::PartitionState;

}  // namespace

void Checker::OnConsumerCommit(Partition& partition, const std::string& group) {
  StoredOffset& stored = partition.group_offsets[group];
  const Log& log = partition.last_leader().log;
  for (const BatchPtr& batch : log.Below(stored.position.offset)) {
    partition.lineage().MarkSeen(partition.StemOf(group), batch->origin);
  }
  stored.excused = stored.position.offset > log.end();
  stored.raced_clamp =
      partition.history.clamped_to.known() && stored.position.offset > partition.history.clamped_to;
}

void Checker::OnSyncedOffset(Partition& partition, const std::string& group) {
  if (!Judged(partition)) return;
  const GroupOffset& position = partition.group_offsets[group].position;
  const Log& log = partition.last_leader().log;
  if (position.leader_epoch > partition.epoch()) {
    Report("P2", partition, " stores epoch ", position.leader_epoch, " for group ", group,
           " in epoch ", partition.epoch());
  }
  if (StateOf(partition) == kStopped) {
    Report("P3", partition, " syncs group ", group, " in STOPPED");
  }
  if (position.offset > log.end()) {
    Report("P7", partition, " syncs group ", group, " to ", position.offset, ", beyond ", log);
  }
  Partition* source = SourceOf(partition);
  for (const BatchPtr& batch : log.Below(position.offset)) {
    // It came from a deposed leader. Were that elected again, the group would skip it there too.
    if (source != nullptr && source->group_offsets.contains(group) &&
        !LeadsTo(batch->origin, source->last_leader().log.tip())) {
      WriteOff(*source, group, *batch);
    }
    // The source has lost it, and compacted away what came in its place: a join is about to come.
    const bool replaced_unseen = source != nullptr &&
                                 Incomparable(partition, *source, batch->header.base_offset) &&
                                 !LeadsTo(batch->origin, source->last_leader().log.tip());
    if (!replaced_unseen) CheckSeen(partition, group, *batch);
  }
}

void Checker::OnClamp(Partition& partition, EpochEnd limit) {
  partition.history.clamped_to = limit.end;
  for (auto& [group, stored] : partition.group_offsets) stored.raced_clamp = false;
  if (Judged(partition) && limit.epoch > partition.epoch()) {
    Report("P2", partition, " clamps its groups to ", limit, " in epoch ", partition.epoch());
  }
}

void Checker::CheckNoGroupPasses(Partition& partition, const Batch& batch) {
  partition.history.clamped_to = kNoOffset;
  partition.history.set_aside = {};
  for (const auto& [group, stored] : partition.group_offsets) {
    if (stored.excused) {
      WriteOff(partition, group, batch);
    } else if (stored.position.offset > batch.header.base_offset) {
      CheckSeen(partition, group, batch);
    }
  }
}

void Checker::CheckSeen(Partition& partition, const std::string& group, const Batch& batch) {
  const Lineage& lineage = partition.lineage();
  const Offset base = batch.header.base_offset;
  if (!batch.has_records() ||
      base < std::max({lineage.deleted_below, lineage.left_out_below, lineage.joined_below}) ||
      !batch.origin->thinned_in.empty() || lineage.Seen(partition.StemOf(group), batch.origin)) {
    return;
  }
  Report("P7", "group ", group, " stands at ", partition.group_offsets[group].position.offset,
         " in ", partition, ", but has never seen ", batch);
}

}  // namespace kmirror::testkit::model
