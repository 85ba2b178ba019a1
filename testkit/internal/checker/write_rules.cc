// The rules for what is appended, by an engine or a client, and for the write gate (P1 to P4).
#include <algorithm>

#include "kmirror/testkit/internal/checker/checker.h"
#include "kmirror/testkit/internal/checker/evidence.h"

namespace kmirror::testkit::model {
namespace {

using enum state::PartitionState;

// A mirrored batch whose producer a new local one could be mistaken for; null if there is none.
const Batch* LingeringProducer(const Cluster& cluster, const Log& log) {
  const Batch* found = nullptr;
  for (const BatchPtr& batch : log.batches()) {
    const wire::BatchHeader& header = batch->header;
    if (!cluster.capabilities().pid_reset || !cluster.capabilities().transactional_batches) {
      if (batch->mirrored && header.producer_id.value() >= cluster.next_producer_id) {
        return batch.get();
      }
    } else if (header.resets_producers()) {
      found = nullptr;
    } else if (batch->mirrored && header.producer_id.known() && !header.control()) {
      found = batch.get();
    }
  }
  return found;
}

// Without topic ids, a new topic that is refilled between two fetches, in the same epoch, gives no
// error. Only a later comparison can show it.
bool RecreatedSilently(const Partition& source, const Batch& last, const Batch& next) {
  return source.history.recreated && last.origin->writer != &source &&
         !last.origin->commits.empty() &&
         source.cluster().options().version != SourceVersion::kKafka4 &&
         last.origin->commits.front().second == next.header.leader_epoch;
}

// The batch that stood in place of `last`, in the history of `next`, was compacted away before the
// source could copy it.
bool CompactedUpstream(const Batch& last, const Batch& next) {
  const Origin* rival = next.origin;
  while (rival != nullptr && rival->base > last.header.base_offset) rival = rival->parent;
  return rival != nullptr && rival->compacted;
}

// Two attempts at a stop write the same bytes if their clocks show the same millisecond, however
// far apart their appends land. A copy would have had to come through another cluster.
bool IsWrittenAgain(const Partition& partition, const Replica& replica, const Batch& batch) {
  const Origin& first = *batch.origin;
  return first.writer == &partition && batch.header.control() &&
         batch.header.leader_epoch == replica.known_epoch &&
         std::ranges::all_of(first.commits,
                             [&](const auto& commit) { return commit.first == &partition; }) &&
         first.parent == replica.log.tip();
}

// Whether the batch continues the log's history, or another that the engine cannot tell from it.
bool GoesOnOrJoins(Partition& partition, const Partition& source, const Log& log,
                   const Batch& batch) {
  if (log.batches().empty() || LeadsTo(log.batches().back()->origin, batch.origin)) return true;
  const Batch& last = *log.batches().back();
  if (!Incomparable(partition, source, last.header.base_offset) &&
      !CompactedUpstream(last, batch) && !RecreatedSilently(source, last, batch)) {
    return false;
  }
  Environment& env = partition.cluster().env();
  env.Trace(partition, " joins two histories at ", batch, ", which it could not know");
  env.Count(Probe::kUndetectableDivergence);
  Offset& joined_below = partition.lineage().joined_below;
  joined_below = std::max(joined_below, batch.header.base_offset);
  return true;
}

}  // namespace

void Checker::OnEngineAppend(Partition& partition, const Replica& replica, Batch& batch) {
  if (partition.id().topic == state::kJournalTopic)
    return CheckJournalBatch(partition, replica, batch);
  const wire::BatchHeader& header = batch.header;
  batch.origin = partition.lineage().Find(header);
  batch.mirrored = batch.origin != nullptr && !IsWrittenAgain(partition, replica, batch);
  if (batch.origin == nullptr) {
    batch.origin = partition.lineage().Add(header, replica.log.tip(), &partition, env_.now());
  }
  if (!Judged(partition)) return;
  if (partition.cluster().capabilities().keeps_epochs &&
      header.leader_epoch > replica.known_epoch) {
    Report("P2", partition, " stores ", batch, " in epoch ", replica.known_epoch);
  }
  if (!partition.IsActing(replica)) {
    // It may lead again with this batch, so a join counts.
    const Partition* source = SourceOf(partition);
    if (batch.mirrored && source != nullptr) GoesOnOrJoins(partition, *source, replica.log, batch);
    return;
  }
  if (batch.mirrored) {
    CheckSourceBatch(partition, replica, batch);
  } else {
    CheckStopBatch(partition, replica, batch);
  }
}

void Checker::CheckStopBatch(Partition& partition, const Replica& leader, const Batch& batch) {
  const wire::BatchHeader& header = batch.header;
  if (header.control_type == wire::ControlType::kCommit) {
    CheckStopCommit(partition, leader, batch);
  } else if (header.control_type != wire::ControlType::kAbort && !header.resets_producers()) {
    return Report("P1", partition, " stores ", batch, ", which nobody wrote at that offset");
  }
  if (StateOf(partition) != kStopping && StateOf(partition) != kStopped &&
      StateOf(partition) != kFailed) {
    Report("P3", partition, " writes ", batch, " of its own in ", StateOf(partition));
  }
  if (!partition.cluster().capabilities().keeps_epochs) return;
  // Otherwise replicas, and later a failback, could not tell it from the source's data.
  LeaderEpoch source_epoch = partition.history.record.source_epoch;
  for (const BatchPtr& other : leader.log.batches()) {
    if (other->mirrored) source_epoch = std::max(source_epoch, other->header.leader_epoch);
  }
  if (header.leader_epoch <= source_epoch) {
    Report("P4", partition, " writes ", batch, ", though its source has used epoch ", source_epoch);
  }
}

void Checker::CheckSourceBatch(Partition& partition, const Replica& leader, const Batch& batch) {
  const state::PartitionRecord& record = partition.history.record;
  if (record.state == kStopping || record.state == kStopped || leader.gate_open) {
    return Report("P3", partition, " copies ", batch, " in ", record.state);
  }
  if (!record.aligned || record.state == kPaused) {
    return Report("P1", partition, " copies ", batch, " in ", record.state);
  }
  // The source's topic may have been deleted since it answered.
  const Partition* source = SourceOf(partition);
  if (source != nullptr && source->ever_held_batch) {
    const auto& commits = batch.origin->commits;
    const bool committed = std::ranges::any_of(commits, [&](const auto& commit) {
      return &commit.first->cluster() == &source->cluster() &&
             commit.second == batch.header.leader_epoch;
    });
    // A replica may lead with a batch that its predecessor, which had a gap there, committed past.
    const Log& theirs = source->last_leader().log;
    const bool passed =
        theirs.Holds(batch.origin) && batch.header.last_offset < theirs.committed_end();
    if (!committed && !passed)
      Report("P1", partition, " copies ", batch, ", which its source never committed");
    CheckSuccession(partition, leader, batch);
  }
  CheckNoGroupPasses(partition, batch);
}

// The batch must go on from the last one, with nothing between them but what compaction removed.
void Checker::CheckSuccession(Partition& partition, const Replica& leader, const Batch& batch) {
  const Log& log = leader.log;
  const Partition& source = *SourceOf(partition);
  Lineage& lineage = partition.lineage();
  for (const Origin* skipped = batch.origin->parent;
       skipped != nullptr && skipped->base >= log.end(); skipped = skipped->parent) {
    if (skipped->compacted || skipped->base < lineage.joined_below) continue;
    return Report("P6", partition, " skips offset ", skipped->base, " to copy ", batch);
  }
  if (GoesOnOrJoins(partition, source, log, batch)) return;
  const Batch& last = *log.batches().back();
  Report("P1", partition, " copies ", batch, " after ", last,
         ", which is of another history: ", log, "; ", source, " has ", source.last_leader().log);
}

void Checker::OnClientWrite(Partition& partition, const Replica& replica, const Batch& batch) {
  if (!partition.IsActing(replica)) return;
  CheckOneWriter(partition, batch);
  // A partition may be added, and left empty, just as its mirror is deleted.
  const bool never_followed = !partition.IsMirrored(replica) && !partition.history.record.aligned &&
                              SourceOf(partition) == nullptr;
  if (Judged(partition) && !never_followed && StateOf(partition) != kUnknown &&
      StateOf(partition) != kStopped) {
    Report("P3", partition, " takes ", batch, " from a client in ", StateOf(partition));
  }
  CheckNoGroupPasses(partition, batch);
}

void Checker::OnOpened(Partition& partition, const Replica& replica) {
  if (!Judged(partition) || !partition.IsActing(replica)) return;
  if (StateOf(partition) != kStopped) Report("P3", partition, " opens in ", StateOf(partition));
  for (const auto& [producer, batch] : OpenTransactions(replica.log.batches())) {
    // The stop's leader had compacted it away, by a marker that no replica has any more.
    const bool hidden = batch->origin->compacted &&
                        (batch->header.base_offset < partition.lineage().damaged_below ||
                         partition.history.stopped_in_repair);
    if (batch->mirrored && !hidden && !IsOfAnEarlierTopic(*batch, partition)) {
      Report("P4", partition, " opens with ", *batch, " open: ", replica.log);
    }
  }
  if (const Batch* batch = LingeringProducer(partition.cluster(), replica.log)) {
    Report("P4", partition, " opens with the producer of ", *batch, " known: ", replica.log);
  }
}

}  // namespace kmirror::testkit::model
