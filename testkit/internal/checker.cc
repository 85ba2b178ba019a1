#include "kmirror/testkit/internal/checker.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/testkit/internal/consumer_view.h"
#include "kmirror/testkit/internal/universe.h"

namespace kmirror::testkit::model {
namespace {

using enum state::PartitionState;

constexpr size_t kViolationsMax = 20;

// Whether an engine answers for what happens to this partition.
bool Judged(const Partition& partition) { return partition.cluster().options().mirroring; }

state::PartitionState StateOf(const Partition& partition) { return partition.history.record.state; }

// The first batch of each transaction that is open after `batches`, by producer.
std::map<ProducerId, const Batch*> OpenTransactions(std::span<const BatchPtr> batches) {
  std::map<ProducerId, const Batch*> open;
  for (const BatchPtr& batch : batches) {
    const wire::BatchHeader& header = batch->header;
    if (header.ends_transaction()) {
      open.erase(header.producer_id);
    } else if (header.transactional() && batch->has_records()) {
      open.try_emplace(header.producer_id, batch.get());
    }
  }
  return open;
}

// A mirrored batch whose producer a new local one could be mistaken for; null if there is none.
const Batch* LingeringProducer(const Cluster& cluster, const Log& log) {
  const Batch* found = nullptr;
  for (const BatchPtr& batch : log.batches()) {
    const wire::BatchHeader& header = batch->header;
    if (!cluster.capabilities().pid_reset) {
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

// Whether one side may have deleted or compacted its batch at that offset, so that the boundary
// check had nothing to compare.
bool Incomparable(const Partition& copy, const Partition& source, Offset offset) {
  const std::span<const BatchPtr> theirs = source.last_leader().log.From(offset);
  // A source that is a mirror passes on the gaps of its own source.
  if (!theirs.empty() && theirs.front()->header.base_offset > offset) return true;
  return offset < std::max({source.history.deleted_below, source.history.compacted_below,
                            copy.history.compacted_below, copy.lineage().joined_below});
}

// A group whose partition has lost what it read knows only an offset and an epoch. It finds the
// batches of later epochs, but passes the others, on this cluster and so on any copy of it.
void WriteOff(Partition& partition, const std::string& group, const Batch& batch) {
  const GroupOffset& position = partition.group_offsets[group].position;
  if (batch.header.base_offset < position.offset &&
      (!position.leader_epoch.known() || batch.header.leader_epoch <= position.leader_epoch)) {
    partition.lineage().MarkSeen(group, batch.origin);
  }
}

// Without topic ids, a new topic that is refilled between two fetches, in the same epoch, gives no
// error. Only a later comparison can show it.
bool RecreatedSilently(const Partition& source, const Batch& last, const Batch& next) {
  return source.history.recreated && last.origin->writer != &source &&
         !last.origin->commits.empty() &&
         source.cluster().options().version != SourceVersion::kKafka4 &&
         last.origin->commits.front().second == next.header.leader_epoch;
}

// The source's topic may be recreated between an engine's last question and its write.
bool CommittedBeforeRecreation(const Partition& source, const Batch& batch) {
  return source.history.recreated &&
         std::ranges::any_of(batch.origin->commits, [&](const auto& commit) {
           return &commit.first->cluster() == &source.cluster();
         });
}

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

// The batch that stood in place of `last`, in the history of `next`, was compacted away before the
// source could copy it.
bool CompactedUpstream(const Batch& last, const Batch& next) {
  const Origin* rival = next.origin;
  while (rival != nullptr && rival->base > last.header.base_offset) rival = rival->parent;
  return rival != nullptr && rival->compacted;
}

// A cleaner goes by what is committed, so it cannot foresee that a leader will lack that.
void NoteDamage(Partition& partition, Offset relied_on) {
  partition.cluster().env().Count(Probe::kCompactedThenLost);
  partition.lineage().damaged_below = std::max(partition.lineage().damaged_below, relied_on);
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

// Where the history that led to `tip` leaves that of the log.
Offset ForkOf(const Origin* tip, const Log& log) {
  while (!LeadsTo(tip, log.tip())) tip = tip->parent;
  return std::min(tip == nullptr ? Offset(0) : tip->next, log.end());
}

bool Recorded(const std::vector<OffsetRange>& lost, OffsetRange range) {
  return std::ranges::any_of(lost, [&](const OffsetRange& recorded) {
    return recorded.begin <= range.begin && range.end <= recorded.end;
  });
}

// A batch of `from` that `to` should hold too, but does not; null if there is none.
const Batch* FirstMissing(const Partition& partition, const Log& from, const Log& to) {
  const Offset start = std::max({from.start(), to.start(), partition.lineage().joined_below});
  for (const BatchPtr& batch : from.From(start)) {
    if (!batch->origin->compacted && !to.Holds(batch->origin)) return batch.get();
  }
  return nullptr;
}

}  // namespace

Partition* SourceOf(const Partition& partition) {
  const Cluster& cluster = partition.cluster();
  const state::MirrorRecord* mirror = cluster.catalog().FindMirror(partition.history.mirror);
  Cluster* source =
      mirror != nullptr ? cluster.universe().FindCluster(mirror->source_cluster_id) : nullptr;
  return source != nullptr ? source->FindPartition(partition.id()) : nullptr;
}

bool MayHaveDiverged(const Partition& partition) {
  const Partition* source = SourceOf(partition);
  return source == nullptr || source->history.rewinds > 0 || source->history.recreated ||
         partition.lineage().joined_below > Offset(0);
}

bool HasCaughtUp(Partition& partition) {
  const Partition* source = SourceOf(partition);
  if (StateOf(partition) != kMirroring || source == nullptr || source->acting_leader() == nullptr ||
      partition.acting_leader() == nullptr) {
    return false;
  }
  const Log& original = source->acting_leader()->log;
  const Origin* last = original.batches().empty() ? nullptr : original.batches().back()->origin;
  return std::ranges::all_of(partition.replicas(), [&](const Replica& replica) {
    if (!replica.assigned || !replica.broker->running()) return true;
    const Log& log = replica.log;
    if (log.committed_end() != log.end() || log.end() > original.end() ||
        log.start() < std::min(original.start(), log.end())) {
      return false;
    }
    if (last == nullptr) return log.end() >= original.start();
    return log.end() >= last->next && (log.start() >= last->next || LeadsTo(last, log.tip()));
  });
}

Violation Checker::Difference(Partition& partition) {
  const Partition* source = SourceOf(partition);
  if (source == nullptr || source->acting_leader() == nullptr) return {"P1", "it has no source"};
  const Log& original = source->acting_leader()->log;
  for (const Replica& replica : partition.replicas()) {
    if (!replica.assigned) continue;
    const Log& log = replica.log;
    const auto differs = [&](const char* promise, const auto&... how) {
      std::ostringstream text;
      ((text << *replica.broker) << ... << how);
      text << ": it has " << log << ", and " << *source << " has " << original;
      return Violation{promise, text.str()};
    };
    if (const Batch* batch = FirstMissing(partition, original, log))
      return differs("P1", " lacks ", *batch);
    if (const Batch* batch = FirstMissing(partition, log, original))
      return differs("P1", " keeps ", *batch);
    if (log.committed_end() != log.end()) return differs("P1", " has not committed its log");
    if (log.start() < std::min(original.start(), log.end())) {
      return differs("P1", " has not followed the source's start");
    }
    const std::string reads = ReadDifference(partition, replica, *source);
    if (!reads.empty()) return differs("P9", reads);
  }
  return {"P9", SettingsDifference(partition, *source)};
}

void Checker::Add(Violation violation) {
  env_.Trace("VIOLATION ", violation);
  if (violations_.size() < kViolationsMax) violations_.push_back(std::move(violation));
}

bool Checker::EverSet(const Partition& partition, const char* setting) const {
  const auto found = settings_.find({partition.cluster().name(), partition.history.mirror});
  return found != settings_.end() && found->second.contains(setting);
}

void Checker::OnCatalogChange(Cluster& cluster, const state::CatalogChange& change) {
  for (const std::string& mirror : change.removed_mirrors) {
    env_.Trace(cluster.name(), " catalog ", change.version, ": ", mirror, " is deleted");
  }
  for (const state::MirrorRecord& mirror : change.mirrors) {
    for (const char* key : {"mirror.unclean.leader.election.enable", "mirror.preserve.tail"}) {
      const auto found = mirror.config.find(key);
      if (found == mirror.config.end()) continue;
      settings_[{cluster.name(), mirror.name}].insert(absl::StrCat(key, "=", found->second));
    }
  }
  for (const state::TopicRecord& topic : change.topics) {
    env_.Trace(cluster.name(), " catalog ", change.version, ": ", topic.name, " of ", topic.mirror,
               " is to be ", topic.desired);
  }
}

void Checker::OnStateEntry(Cluster& cluster, const StateEntry& entry) {
  const absl::StatusOr<state::PartitionKey> key = state::DecodePartitionKey(entry.key);
  if (!key.ok()) return Report("contract", "a stored key cannot be read: ", key.status());
  Partition* partition = cluster.FindPartition(key->topic_id, key->partition);
  if (partition == nullptr) return;
  if (!entry.value) {
    partition->history.records.erase(key->mirror);
    return;
  }
  absl::StatusOr<state::PartitionRecord> record = state::DecodePartitionRecord(*entry.value);
  if (!record.ok()) return Report("contract", "a stored record cannot be read: ", record.status());
  env_.Trace(*partition, " STORES ", record->state, " for ", key->mirror, " (write ",
             record->state_epoch, ", epoch ", record->leader_epoch, ", catalog ",
             record->catalog_version, record->aligned ? ", aligned" : "", ", LME ",
             record->last_mirrored, ", target ", record->target_epoch, ") ", record->error);
  OnRecord(*partition, key->mirror, *std::move(record));
}

void Checker::OnRecord(Partition& partition, const std::string& mirror,
                       state::PartitionRecord record) {
  const state::Catalog& catalog = partition.cluster().catalog();
  const state::PartitionKey key{.mirror = mirror};
  PartitionHistory& history = partition.history;
  state::PartitionRecord before = std::exchange(history.records[mirror], record);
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

void Checker::OnForbiddenCall(const Partition& partition, const absl::Status& why) {
  if (Judged(partition)) Report("contract", partition, ": ", why.message());
}

void Checker::OnLeading(Partition& partition, const Replica& leader) {
  const Log& log = leader.log;
  const Origin* committed = partition.history.committed_tip;
  if (committed != nullptr && !log.Holds(committed) &&
      (committed->next > log.end() || !LeadsTo(committed, log.tip()))) {
    env_.Trace(partition, " has LOST committed data: ", *leader.broker, " leads with ", log);
    env_.Count(Probe::kCommittedDataLost);
    ++partition.history.rewinds;
    partition.history.committed_tip = nullptr;
    if (partition.history.relied_on > ForkOf(committed, log))
      NoteDamage(partition, partition.history.relied_on);
    for (auto& [group, stored] : partition.group_offsets) stored.excused = true;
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

void Checker::OnCrash(Partition& partition, const Replica& replica) {
  if (!partition.IsActing(replica)) return;
  if (StateOf(partition) == kLogAlignment) env_.Count(Probe::kCrashInAlignment);
  if (StateOf(partition) == kUleRecovery) env_.Count(Probe::kCrashInUleRecovery);
  if (StateOf(partition) == kStopping) env_.Count(Probe::kCrashInStopping);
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
  if (last.header.base_offset < leader.log.compacted_end() && !last.mirrored) {
    // Kafka's own fault: a replica that is built from a compacted log misplaces its epochs.
    env_.Count(Probe::kUndetectableDivergence);
    Offset& joined_below = partition.lineage().joined_below;
    joined_below = std::max(joined_below, last.header.next_offset());
    return;
  }
  Report("P1", "two replicas of ", partition,
         " agree by epoch, but not by content: ", *follower.broker, " has ", follower.log, " and ",
         *leader.broker, " has ", leader.log);
}

void Checker::OnEngineAppend(Partition& partition, const Replica& replica, Batch& batch) {
  const wire::BatchHeader& header = batch.header;
  batch.origin = partition.lineage().Find(header);
  // A stop that is repeated within a millisecond writes the same bytes again.
  const bool repeated = batch.origin != nullptr && batch.origin->writer == &partition &&
                        header.control() && header.leader_epoch == replica.known_epoch &&
                        batch.origin->parent == replica.log.tip() &&
                        header.max_timestamp + 1 >= absl::ToUnixMillis(partition.cluster().now());
  batch.mirrored = batch.origin != nullptr && !repeated;
  if (batch.origin == nullptr) {
    batch.origin = partition.lineage().Add(header, replica.log.tip(), &partition);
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
  if (header.control_type != wire::ControlType::kAbort && !header.resets_producers()) {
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
    if (!committed)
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
    if (batch->mirrored && !hidden) {
      Report("P4", partition, " opens with ", *batch, " open: ", replica.log);
    }
  }
  if (const Batch* batch = LingeringProducer(partition.cluster(), replica.log)) {
    Report("P4", partition, " opens with the producer of ", *batch, " known: ", replica.log);
  }
}

void Checker::OnCut(Partition& partition, const Replica& leader, const CutRequest& request) {
  if (!Judged(partition) || request.offset == leader.log.end()) return;
  const bool recovers = StateOf(partition) == kUleRecovery &&
                        EverSet(partition, "mirror.unclean.leader.election.enable=true");
  if (StateOf(partition) != kLogAlignment && !recovers) {
    Report("P6", partition, " is cut at ", request.offset, " in ", StateOf(partition));
  }
  Offset needed = request.offset;
  for (const auto& [producer, batch] : OpenTransactions(leader.log.Below(request.offset))) {
    if (LostItsMarker(*batch, leader.log)) continue;
    needed = std::min(needed, BeginningOf(*batch, leader.log));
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
  if (leader.gate_open || offset > deleted_below) {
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

void Checker::OnConsumerCommit(Partition& partition, const std::string& group) {
  StoredOffset& stored = partition.group_offsets[group];
  const Log& log = partition.last_leader().log;
  for (const BatchPtr& batch : log.Below(stored.position.offset)) {
    partition.lineage().MarkSeen(group, batch->origin);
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
  const Partition* source = SourceOf(partition);
  for (const BatchPtr& batch : log.Below(position.offset)) {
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
  if (!batch.has_records() || base < std::max(lineage.deleted_below, lineage.joined_below) ||
      !batch.origin->thinned_in.empty() || lineage.Seen(group, batch.origin)) {
    return;
  }
  Report("P7", "group ", group, " stands at ", partition.group_offsets[group].position.offset,
         " in ", partition, ", but has never seen ", batch);
}

}  // namespace kmirror::testkit::model
