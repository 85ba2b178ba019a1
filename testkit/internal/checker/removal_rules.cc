// The rules for what leaves a log, by a cut, a trim, retention or compaction (P6, P7, P9).
#include <algorithm>
#include <utility>

#include "kmirror/testkit/internal/checker/checker.h"
#include "kmirror/testkit/internal/checker/evidence.h"

namespace kmirror::testkit::model {
namespace {

using enum state::PartitionState;

// A producer that starts its sequence again, as one with a reused id does after a reset, begins a
// new transaction as far as a cut is concerned.
Offset BeginningOf(const Batch& first, const Log& log) {
  Offset beginning = first.header.base_offset;
  for (const BatchPtr& batch : log.From(beginning)) {
    if (batch->header.producer_id != first.header.producer_id) continue;
    if (batch->header.control()) break;
    if (batch->header.base_sequence == 0) beginning = batch->header.base_offset;
  }
  return std::max(beginning, log.start());
}

// The source's cleaner had emptied the marker when it was copied. The transaction has ended.
bool LostItsMarker(const Batch& first, const Log& log) {
  return std::ranges::any_of(log.From(first.header.base_offset), [&](const BatchPtr& batch) {
    const wire::BatchHeader& header = batch->header;
    return header.control() && header.thinned() && header.producer_id == first.header.producer_id;
  });
}

// The source had deleted the transaction's records when it stopped, and so wrote no ABORT. A marker
// beyond its reset is of another producer with the same id.
bool IsResetBetween(Offset begin, Offset end, const Log& log) {
  return std::ranges::any_of(log.From(begin), [&](const BatchPtr& batch) {
    return batch->header.base_offset < end && batch->header.resets_producers();
  });
}

bool Recorded(const std::vector<OffsetRange>& lost, OffsetRange range) {
  return std::ranges::any_of(lost, [&](const OffsetRange& recorded) {
    return recorded.begin <= range.begin && range.end <= recorded.end;
  });
}

}  // namespace

void Checker::OnCut(Partition& partition, const Replica& leader, const CutRequest& request) {
  if (!Judged(partition) || request.offset == leader.log.end()) return;
  const bool recovers = StateOf(partition) == kUleRecovery &&
                        (EverSet(partition, "mirror.unclean.leader.election.enable=true") ||
                         FollowsRollback(partition, request.offset));
  if (StateOf(partition) == kStopping || StateOf(partition) == kStopped) {
    CheckStopCut(partition, leader, request.offset);
  } else if (StateOf(partition) != kLogAlignment && !recovers) {
    Report("P6", partition, " is cut at ", request.offset, " in ", StateOf(partition));
  }
  Offset needed = request.offset;
  for (const auto& [producer, batch] : OpenTransactions(leader.log.Below(request.offset))) {
    if (LostItsMarker(*batch, leader.log)) continue;
    const Offset beginning = BeginningOf(*batch, leader.log);
    if (!IsResetBetween(beginning, request.offset, leader.log))
      needed = std::min(needed, beginning);
  }
  if (needed < request.offset) env_.Count(Probe::kOpenTransactionPreserved);
  const OffsetRange set_aside = partition.history.set_aside;
  const bool kept = set_aside.begin <= request.offset && set_aside.end >= leader.log.end();
  if (request.preserve_from ? *request.preserve_from > needed
                            : !kept && !EverSet(partition, "mirror.preserve.tail=false")) {
    Report("P6", partition, " is cut at ", request.offset, " without preserving from ", needed,
           ": ", leader.log);
  }
}

void Checker::OnRestart(Partition& partition, const Replica& leader, Offset offset) {
  const Log& log = leader.log;
  const state::PartitionRecord& record = partition.history.record;
  if (!Judged(partition)) return;
  if (!log.batches().empty()) OnTrim(partition, leader, offset);
  if (record.state == kLogAlignment || record.state == kUleRecovery || offset <= log.end()) return;
  env_.Count(Probe::kRestartedPastLostRange);
  if (!Recorded(record.lost, {log.end(), offset})) {
    Report("P6", partition, " restarts at ", offset, " without reporting the loss from ",
           log.end());
  }
}

void Checker::OnTrim(Partition& partition, const Replica& leader, Offset offset) {
  const Partition* source = SourceOf(partition);
  if (!Judged(partition) || source == nullptr || offset <= leader.log.start()) return;
  // The engine may be following the start of a topic that has been deleted since.
  const Offset deleted_below =
      source->history.recreated
          ? std::max(partition.lineage().deleted_below, source->history.deleted_below)
          : source->history.deleted_below;
  const Offset left_out_below = partition.history.record.beginning.offset;
  if (leader.gate_open || offset > std::max(deleted_below, left_out_below)) {
    Report("P6", partition, " drops its records below ", offset, " in ", StateOf(partition),
           ", though ", *source, " has only deleted those below ", deleted_below);
  }
}

void Checker::OnRetention(Partition& partition, const Replica& replica) {
  const state::TopicRecord* topic =
      replica.broker->process()->catalog().FindTopic(partition.id().topic, partition.topic_id());
  if (topic != nullptr && topic->desired != state::DesiredState::kStopped &&
      topic->own_retention.empty()) {
    Report("P9", *replica.broker, " applies its retention to ", partition, ", which is mirroring");
  }
  CheckSettingsKnown(partition, replica);
}

void Checker::OnCleaner(Partition& partition, const Replica& replica) {
  CheckSettingsKnown(partition, replica);
  // It has yet to hear that its leader lacks what it takes for committed.
  const std::span<const BatchPtr> committed = replica.log.Below(replica.log.committed_end());
  const Log& leader = partition.last_leader().log;
  if (!committed.empty() && committed.back()->header.last_offset >= leader.start() &&
      !leader.Holds(committed.back()->origin) && !LeadsTo(committed.back()->origin, leader.tip())) {
    NoteDamage(partition, replica.log.committed_end());
  }
}

void Checker::CheckSettingsKnown(Partition& partition, const Replica& replica) {
  const Cluster& cluster = partition.cluster();
  const state::TopicRecord* topic =
      cluster.catalog().FindTopic(partition.id().topic, partition.topic_id());
  if (topic != nullptr && topic->own_retention.empty() &&
      cluster.topics().at(topic->name).awaits_settings) {
    Report("P9", *replica.broker, " cleans ", partition, " without knowing the source's settings");
  }
}

void Checker::OnLogRewritten(Partition& partition, const Replica& leader, Offset old_end) {
  PartitionHistory& history = partition.history;
  const Log& log = leader.log;
  history.relied_on = std::min(history.relied_on, log.end());
  // What retention has deleted was committed too.
  const bool committed_more =
      history.committed_tip != nullptr && history.committed_tip->next > log.end();
  if (committed_more || history.deleted_below > log.end()) ++history.rewinds;
  if (history.committed_tip != nullptr && !LeadsTo(history.committed_tip, log.tip())) {
    history.committed_tip = log.committed_end() == log.end() ? log.tip() : nullptr;
  }
  for (auto& [group, stored] : partition.group_offsets) {
    if (std::exchange(stored.raced_clamp, false) && history.clamped_to <= log.end()) {
      stored.excused = true;
    }
    if (Judged(partition) && !stored.excused && log.end() < old_end &&
        stored.position.offset > log.end()) {
      Report("P7", partition, " now ends at ", log.end(), ", but group ", group, " stands at ",
             stored.position.offset);
    }
  }
}

}  // namespace kmirror::testkit::model
