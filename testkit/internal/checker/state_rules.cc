// The rules for stored states: their order (P8), and what must hold on entering one (P1, P6).
#include <algorithm>
#include <utility>

#include "kmirror/state/record_codec.h"
#include "kmirror/testkit/internal/checker/checker.h"
#include "kmirror/testkit/internal/checker/evidence.h"

namespace kmirror::testkit::model {
namespace {

using enum state::PartitionState;

// The source's topic may be recreated between an engine's last question and its write.
bool CommittedBeforeRecreation(const Partition& source, const Batch& batch) {
  return source.history.recreated &&
         std::ranges::any_of(batch.origin->commits, [&](const auto& commit) {
           return &commit.first->cluster() == &source.cluster();
         });
}

}  // namespace

void Checker::OnStateEntry(Cluster& cluster, const StateEntry& entry) {
  const absl::StatusOr<state::PartitionKey> key = state::DecodePartitionKey(entry.key);
  if (!key.ok()) return Report("contract", "a stored key cannot be read: ", key.status());
  if (!entry.value) {
    records_.erase({&cluster, *key});
    return;
  }
  absl::StatusOr<state::PartitionRecord> record = state::DecodePartitionRecord(*entry.value);
  if (!record.ok()) return Report("contract", "a stored record cannot be read: ", record.status());
  state::PartitionRecord before = std::exchange(records_[{&cluster, *key}], *record);
  Partition* partition = cluster.FindPartition(key->topic_id, key->partition);
  if (partition == nullptr) return;
  env_.Trace(*partition, " STORES ", record->state, " for ", key->mirror, " (write ",
             record->state_epoch, ", epoch ", record->leader_epoch, ", catalog ",
             record->catalog_version, record->aligned ? ", aligned" : "", ", LME ",
             record->last_mirrored, ", target ", record->target_epoch, ") ", record->error);
  OnRecord(*partition, key->mirror, std::move(before), *std::move(record));
}

void Checker::OnRecord(Partition& partition, const std::string& mirror,
                       state::PartitionRecord before, state::PartitionRecord record) {
  const state::Catalog& catalog = partition.cluster().catalog();
  const state::PartitionKey key{.mirror = mirror};
  PartitionHistory& history = partition.history;
  if (catalog.IsObsolete(key, record)) return;
  if (catalog.IsObsolete(key, before)) {
    before = {};
  } else if (record.state_epoch != before.state_epoch + 1 ||
             record.leader_epoch < before.leader_epoch) {
    Report("P8", partition, " stores write ", record.state_epoch, " of epoch ", record.leader_epoch,
           " over write ", before.state_epoch, " of epoch ", before.leader_epoch);
  }
  if (before.state != record.state) env_.coverage().Count(before.state, record.state);
  if (Judged(partition) && !IsLegalTransition(before.state, record.state)) {
    Report("P8", partition, " goes from ", before.state, " to ", record.state);
  }
  const state::TopicRecord* topic = catalog.FindTopic(partition.id().topic, partition.topic_id());
  if (topic == nullptr || topic->mirror != mirror) return;
  history.mirror = mirror;
  history.record = std::move(record);
  if (history.states.empty() || history.states.back() != history.record.state) {
    history.states.push_back(history.record.state);
  }
  if (before.beginning != history.record.beginning) CheckBeginning(partition);
  if (!Judged(partition) || before.state == history.record.state) return;
  if (history.record.state == kEpochFencing &&
      (before.state == kLogAlignment || before.state == kUleRecovery)) {
    CheckAligned(partition);
  }
  const Partition* source = SourceOf(partition);
  if (history.record.state == kUleRecovery && source != nullptr && source->ever_held_batch &&
      !MayHaveDiverged(partition)) {
    Report("P6", partition, " recovers from a divergence, though ", *source, " has lost nothing");
  }
  if (history.record.state == kStopping &&
      (!history.record.copy_again.empty() ||
       history.record.compaction.relies_on > partition.last_leader().log.end())) {
    history.stopped_in_repair = true;
    const Offset end = partition.last_leader().log.end();
    if (history.compacted_below > end) NoteDamage(partition, end);
  }
  if (history.record.state == kStopped &&
      partition.in_sync_count() < partition.cluster().options().min_in_sync) {
    env_.Count(Probe::kStoppedBelowMinInSync);
  }
}

void Checker::CheckBeginning(Partition& partition) {
  const Offset offset = partition.history.record.beginning.offset;
  Lineage& lineage = partition.lineage();
  lineage.left_out_below = std::max(lineage.left_out_below, offset);
  if (offset.known()) env_.Count(Probe::kOlderRecordsLeftOut);
  if (!offset.known() || MayHaveDiverged(partition)) return;
  const Log& log = SourceOf(partition)->last_leader().log;
  for (const auto& [producer, batch] : OpenTransactions(log.Below(offset))) {
    Report("P9", partition, " begins at ", offset, ", inside the transaction of ", *batch);
  }
}

// Any replica may be elected from now on, so each must hold only what the source committed.
void Checker::CheckAligned(Partition& partition) {
  const Partition* source = SourceOf(partition);
  // A deposed leader's write may land after its successor has moved on.
  if (source == nullptr || partition.history.record.leader_epoch != partition.epoch()) return;
  const Log& leader = partition.last_leader().log;
  for (const Replica& replica : partition.replicas()) {
    if (!replica.assigned || replica.log.batches().empty()) continue;
    const Batch& last = *replica.log.batches().back();
    if (last.header.next_offset() > leader.end()) {
      Report("P1", partition, " is aligned at ", leader.end(), " while ", *replica.broker,
             " still has ", replica.log);
    } else if (!last.origin->CommittedIn(source) && !CommittedBeforeRecreation(*source, last) &&
               !Incomparable(partition, *source, last.header.base_offset) &&
               !(last.origin->compacted && LeadsTo(last.origin, source->last_leader().log.tip()))) {
      Report("P1", partition, " is aligned, but ", *source, " never committed ", last, " of ",
             *replica.broker, ' ', replica.log);
    }
  }
}

void Checker::OnCrash(Partition& partition, const Replica& replica) {
  if (!partition.IsActing(replica)) return;
  if (StateOf(partition) == kLogAlignment) env_.Count(Probe::kCrashInAlignment);
  if (StateOf(partition) == kUleRecovery) env_.Count(Probe::kCrashInUleRecovery);
  if (StateOf(partition) == kStopping) env_.Count(Probe::kCrashInStopping);
}

}  // namespace kmirror::testkit::model
