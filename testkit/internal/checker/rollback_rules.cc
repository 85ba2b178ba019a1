// The rules for what a stop may do to keep transactions whole, and for its journal (P1, P6, P11).
#include <algorithm>

#include "kmirror/testkit/internal/checker/checker.h"
#include "kmirror/testkit/internal/checker/evidence.h"

namespace kmirror::testkit::model {

void Checker::OnRollback(Cluster& cluster, const state::TopicRecord& record) {
  if (record.name == state::kJournalTopic && !record.mirror.empty()) {
    Report("P1", cluster.name(), " mirrors the journal of its source");
  }
  const Topic* topic = cluster.FindTopic(record.name);
  if (topic == nullptr || record.rollback.stage < state::Rollback::Stage::kPlanned) return;
  // A plan that is done has dropped its groups, or has never had anything to do.
  const bool done = record.rollback.stage == state::Rollback::Stage::kDone;
  for (Partition* partition : topic->partitions) {
    const state::PartitionRollback* found = record.rollback.Find(partition->id().partition);
    const state::PartitionRollback plan = found != nullptr ? *found : state::PartitionRollback();
    PartitionHistory& history = partition->history;
    if (history.planned_stop == record.stop_version) {
      const bool same = done ? history.plan.truncated == plan.truncated : history.plan == plan;
      if (!same) Report("P11", *partition, " gets a second plan for one stop");
      continue;
    }
    env_.Trace(*partition, " is PLANNED to lose ", plan.truncated.begin, " to ", plan.truncated.end,
               ", with ", plan.kept.size(), " kept and ", plan.groups.size(), " groups");
    history.planned_stop = record.stop_version;
    history.plan = plan;
  }
}

void Checker::CheckJournalBatch(Partition& partition, const Replica& replica, Batch& batch) {
  const wire::BatchHeader& header = batch.header;
  batch.origin = partition.lineage().Add(header, replica.log.tip(), &partition, env_.now());
  if (header.control() || header.producer_id.known() ||
      header.leader_epoch != replica.known_epoch) {
    Report("P1", partition, " stores ", batch, " in epoch ", replica.known_epoch);
  }
}

void Checker::CheckStopCut(Partition& partition, const Replica& leader, Offset offset) {
  const std::span<const BatchPtr> tail = leader.log.From(offset);
  const auto from_client = [](const BatchPtr& batch) {
    return !batch->mirrored && !batch->header.control();
  };
  env_.Count(Probe::kStopCut);
  if (offset != partition.history.plan.truncated.begin || leader.gate_open) {
    Report("P6", partition, " is cut at ", offset, " in ", StateOf(partition), ", unplanned");
  } else if (tail.empty() || !tail.front()->mirrored ||
             tail.front()->header.control_type != wire::ControlType::kCommit) {
    Report("P11", partition, " is cut at ", offset, ", where no COMMIT was copied: ", leader.log);
  } else if (std::ranges::any_of(tail, from_client)) {
    Report("P6", partition, " loses a client's write to its stop: ", leader.log);
  }
}

void Checker::CheckStopCommit(Partition& partition, const Replica& leader, const Batch& batch) {
  const ProducerId producer = batch.header.producer_id;
  const std::vector<state::KeptTransaction>& kept = partition.history.plan.kept;
  const auto planned = std::ranges::find(kept, producer, &state::KeptTransaction::producer_id);
  const Batch* last = nullptr;
  for (const BatchPtr& other : leader.log.batches()) {
    if (other->header.producer_id == producer) last = other.get();
  }
  env_.Count(Probe::kStopCommitted);
  const state::TopicRecord& topic = partition.cluster().catalog().topics().at(partition.id().topic);
  // The story judges these, by whether the transaction is whole.
  if (std::ranges::count(topic.rollback.committing, producer) > 0)
    return env_.Count(Probe::kStopFinishedCommit);
  // Retention has deleted its records since the engine found it open.
  if (planned != kept.end() && planned->end <= leader.log.start()) return;
  if (planned == kept.end() || last == nullptr || !last->mirrored || last->header.control() ||
      last->header.next_offset() != planned->end) {
    Report("P1", partition, " writes ", batch, ", which its plan does not call for: ", leader.log);
  }
}

bool Checker::FollowsRollback(const Partition& partition, Offset cut) {
  const Partition* source = SourceOf(partition);
  if (source == nullptr) return false;
  // What the source has no backup of goes first, and a compacted partition may be copied again.
  const OffsetRange truncated = source->history.plan.truncated;
  if (truncated.empty() || cut > truncated.end) return false;
  env_.Count(Probe::kCutFollowedInChain);
  return true;
}

}  // namespace kmirror::testkit::model
