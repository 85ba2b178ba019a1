#include "kmirror/txn/internal/rollback/plan.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "kmirror/txn/internal/rollback/attribution.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::txn {
namespace {

bool HoldsOffsets(const TopicPartition& id) { return id.topic == wire::kConsumerOffsetsTopic; }

Horizon HorizonOf(const Evidence& evidence, int64_t rollback_max_ms) {
  int64_t newest_ms = evidence.heard_ms;
  for (const PartitionEvidence& partition : evidence.partitions) {
    for (const Run& run : partition.runs) {
      if (run.marker && run.marker->commit) {
        newest_ms = std::max(newest_ms, run.marker->timestamp_ms);
      }
    }
  }
  return {.timestamp_ms = newest_ms - rollback_max_ms, .skew_max_ms = rollback_max_ms / 2};
}

class Planner {
 public:
  Planner(const Evidence& evidence, int64_t rollback_max_ms)
      : evidence_(evidence),
        horizon_(HorizonOf(evidence, rollback_max_ms)),
        attribution_(AttributeRuns(evidence, horizon_)) {
    for (const PartitionEvidence& partition : evidence.partitions) {
      // It may lack any group's offset. Of other partitions, the transactions show what they lack.
      const bool behind =
          HoldsOffsets(partition.id) && partition.complete_ms < horizon_.timestamp_ms;
      Log log = {.end = partition.end, .stable = partition.end, .behind = behind};
      for (const Run& run : partition.runs) {
        if (!run.marker) log.stable = std::min(log.stable, run.data.begin);
      }
      logs_.push_back(log);
    }
  }

  RollbackPlan Plan() && {
    plan_.doubts = attribution_.doubts;
    for (const Commit& commit : attribution_.commits) FindBehind(commit);
    for (const Part& part : attribution_.unknown) {
      plan_.dropped.push_back({part.run->producer_id, part.run->marker->timestamp_ms,
                               Dropped::Cause::kUnknown, IdOf(part.partition)});
      TakeBack(part);
    }
    std::vector<bool> dropped(attribution_.commits.size());
    while (DropMore(dropped)) {
    }
    for (const Part& part : attribution_.settled) {
      if (!Truncated(part)) continue;
      plan_.doubts.push_back(
          {part.run->producer_id, IdOf(part.partition), Doubt::Cause::kUnknownCommit});
    }
    const auto earliest = std::ranges::min_element(plan_.dropped, {}, &Dropped::timestamp_ms);
    FindLostHeads();
    for (size_t p = 0; p < logs_.size(); ++p) {
      if (!HoldsOffsets(IdOf(p))) {
        PlanTruncation(p);
      } else if (!logs_[p].behind) {
        PlanOffsets(p);
      }
      const auto shortfall = ShortfallOf(p, earliest == plan_.dropped.end() ? nullptr : &*earliest);
      if (shortfall) plan_.shortfalls[IdOf(p)] = *shortfall;
    }
    FindUnreadHeads();
    for (size_t i = 0; i < dropped.size(); ++i) {
      if (dropped[i]) FindLostRecords(*attribution_.commits[i].transaction);
    }
    return std::move(plan_);
  }

 private:
  // A partition as the stop would leave it.
  struct Log {
    Offset end;
    // Up to here a read_committed consumer gets what it got from the source.
    Offset stable;
    bool behind = false;
    // What lies just below its start was never copied, and the stop may go back to before that.
    bool lost_head = false;
  };

  struct Objection {
    Dropped::Cause cause;
    TopicPartition partition;
  };

  // A partition is behind if it lacks what a transaction from before the horizon needs.
  void FindBehind(const Commit& commit) {
    if (commit.transaction->prepared.timestamp_ms >= horizon_.timestamp_ms) return;
    for (const size_t p : commit.lacking) logs_[p].behind = true;
    while (const std::optional<size_t> p = DroppedInput(commit)) logs_[*p].behind = true;
  }

  // Each drop can truncate a partition, and so cause more. False once none does.
  bool DropMore(std::vector<bool>& dropped) {
    const size_t count_before = plan_.dropped.size();
    std::set<size_t> broken;
    for (size_t i = 0; i < dropped.size(); ++i) {
      const Commit& commit = attribution_.commits[i];
      if (!dropped[i]) {
        const std::optional<Objection> objection = Judge(commit, broken.contains(commit.series));
        if (!objection) continue;
        const Transaction& transaction = *commit.transaction;
        plan_.dropped.push_back({transaction.producer_id, transaction.prepared.timestamp_ms,
                                 objection->cause, objection->partition, !commit.parts.empty()});
        for (const Part& part : commit.parts) TakeBack(part);
        dropped[i] = true;
      }
      broken.insert(commit.series);
    }
    return plan_.dropped.size() > count_before;
  }

  std::optional<Objection> Judge(const Commit& commit, bool earlier_dropped) const {
    using enum Dropped::Cause;
    for (const size_t p : commit.lacking) {
      if (!logs_[p].behind) return Objection{kMarkerMissing, IdOf(p)};
    }
    if (earlier_dropped) return Objection{kEarlierDropped};
    for (const Part& part : commit.parts) {
      if (Truncated(part)) return Objection{kRecordsTruncated, IdOf(part.partition)};
    }
    if (const std::optional<size_t> p = DroppedInput(commit)) {
      return Objection{kInputDropped, IdOf(*p)};
    }
    return std::nullopt;
  }

  std::optional<size_t> DroppedInput(const Commit& commit) const {
    for (const Part& part : commit.parts) {
      for (const OffsetCommit& read : part.run->commits) {
        const auto index = attribution_.indexes.find(read.input);
        if (index == attribution_.indexes.end()) continue;
        const Log& input = logs_[index->second];
        if (!input.behind && read.position.offset > input.stable) return index->second;
      }
    }
    return std::nullopt;
  }

  void TakeBack(const Part& part) {
    Log& log = logs_[part.partition];
    log.end = std::min(log.end, part.run->marker->offset);
    log.stable = std::min(log.stable, part.run->data.begin);
    taken_back_.insert(part.run);
  }

  bool Truncated(const Part& part) const { return part.run->data.end > logs_[part.partition].end; }

  bool Kept(const Part& part) const {
    return part.run->has_committed_records() && !taken_back_.contains(part.run) && !Truncated(part);
  }

  // A copy that began at the source's log start has reported no loss. But the commits that led to
  // that purge may be among those that are taken back, or whose offsets have not been read.
  void FindLostHeads() {
    int64_t sure_until_ms = std::numeric_limits<int64_t>::max();
    for (const Dropped& dropped : plan_.dropped) {
      sure_until_ms = std::min(sure_until_ms, dropped.timestamp_ms);
    }
    for (const PartitionEvidence& partition : evidence_.partitions) {
      if (HoldsOffsets(partition.id))
        sure_until_ms = std::min(sure_until_ms, partition.complete_ms);
    }
    std::set<TopicPartition> listed;
    for (const Commit& commit : attribution_.commits) {
      listed.insert(commit.transaction->partitions.begin(), commit.transaction->partitions.end());
    }
    for (size_t p = 0; p < logs_.size(); ++p) {
      const PartitionEvidence& partition = evidence_.partitions[p];
      const bool written = !partition.runs.empty() || listed.contains(partition.id);
      const bool began_late = written && partition.all_runs && partition.start > Offset(0) &&
                              MayPrecede(sure_until_ms, partition.since_ms);
      logs_[p].lost_head = partition.lost_head || began_late;
    }
  }

  void PlanTruncation(size_t p) {
    const PartitionEvidence& partition = evidence_.partitions[p];
    if (logs_[p].end == partition.end) return;
    Truncation& truncation = plan_.truncations[partition.id] = {.end = logs_[p].end};
    for (const Run& run : partition.runs) {
      if (Kept({p, &run}) && run.marker->offset >= truncation.end) {
        truncation.commit.insert(run.producer_id);
      }
    }
  }

  // A group goes back to before its first commit that is taken back, unless a later one is kept.
  void PlanOffsets(size_t p) {
    const PartitionEvidence& partition = evidence_.partitions[p];
    std::map<Offset, std::pair<const OffsetCommit*, bool>> by_record;
    for (const Run& run : partition.runs) {
      if (!run.has_committed_records()) continue;
      for (const OffsetCommit& read : run.commits)
        by_record[read.record] = {&read, Kept({p, &run})};
    }
    std::map<GroupOffsets::key_type, const OffsetCommit*> undone;
    std::set<GroupOffsets::key_type> moved;
    for (const auto& [record, entry] : by_record) {
      const auto& [read, kept] = entry;
      moved.insert({read->group, read->input});
      if (kept) {
        undone.erase({read->group, read->input});
      } else {
        undone.try_emplace({read->group, read->input}, read);
      }
    }
    for (const auto& [key, last] : partition.offsets) {
      Committed position = last;
      const auto found = undone.find(key);
      if (found != undone.end()) {
        // A plain commit that came later may have passed the output that is taken back.
        const OffsetCommit& read = *found->second;
        if (!read.superseded || read.previous.offset < last.offset) position = read.previous;
      }
      // Even after a plain commit, what was synced may be from before the output that is kept.
      position.transactional = position.transactional || moved.contains(key);
      CheckInput(key.second, position, moved.contains(key));
      plan_.offsets[key] = std::move(position);
    }
  }

  // This finds what no remembered commit shows. Retention may well pass a group that is not active.
  void CheckInput(const TopicPartition& id, const Committed& position, bool active) {
    const auto index = attribution_.indexes.find(id);
    if (index == attribution_.indexes.end() || !position.transactional) return;
    const PartitionEvidence& input = evidence_.partitions[index->second];
    const Offset next = position.offset;
    if (next > logs_[index->second].end) plan_.shortfalls.emplace(id, Shortfall::kBehind);
    if (std::max(next, Offset(0)) < input.start && (logs_[index->second].lost_head || active)) {
      plan_.shortfalls.emplace(id, Shortfall::kInputDeleted);
    }
  }

  // A job purges its input after its first commit too, of which the plan may know nothing.
  void FindUnreadHeads() {
    std::set<TopicPartition> read;
    for (const auto& [key, position] : plan_.offsets) {
      if (position.transactional) read.insert(key.second);
    }
    for (size_t p = 0; p < logs_.size(); ++p) {
      if (!logs_[p].lost_head || read.contains(IdOf(p))) continue;
      plan_.shortfalls.emplace(IdOf(p), Shortfall::kInputDeleted);
    }
  }

  // Rule 4 cannot see records that were deleted before they were copied, but a kept commit may have
  // read them. Only an earlier run of the same producer shows that the dropped one has none there.
  void FindLostRecords(const Transaction& dropped) {
    for (const TopicPartition& id : dropped.partitions) {
      const auto index = attribution_.indexes.find(id);
      if (index == attribution_.indexes.end()) continue;
      const PartitionEvidence& partition = evidence_.partitions[index->second];
      // No consumer had got its records before it committed.
      if (partition.lost_by_ms &&
          !MayPrecede(dropped.prepared.timestamp_ms, *partition.lost_by_ms)) {
        continue;
      }
      const auto is_earlier = [&](const Run& run) {
        return run.producer_id == dropped.producer_id && run.marker &&
               (run.marker->producer_epoch < dropped.producer_epoch ||
                (run.has_committed_records() && !taken_back_.contains(&run)));
      };
      if (!logs_[index->second].lost_head || std::ranges::any_of(partition.runs, is_earlier))
        continue;
      plan_.shortfalls.emplace(id, Shortfall::kRecordsLost);
    }
  }

  std::optional<Shortfall> ShortfallOf(size_t p, const Dropped* earliest) const {
    const PartitionEvidence& partition = evidence_.partitions[p];
    if (logs_[p].behind) return Shortfall::kBehind;
    const bool may_hold_dropped = !partition.all_runs && earliest != nullptr &&
                                  MayPrecede(earliest->timestamp_ms, partition.since_ms);
    if (may_hold_dropped || MayPrecede(partition.complete_ms, evidence_.series_since_ms)) {
      return Shortfall::kHistoryTooShort;
    }
    if (partition.relies_on > logs_[p].stable) return Shortfall::kCompacted;
    return std::nullopt;
  }

  bool MayPrecede(int64_t a_ms, int64_t b_ms) const {
    return static_cast<double>(a_ms) - static_cast<double>(b_ms) <=
           static_cast<double>(horizon_.skew_max_ms);
  }

  const TopicPartition& IdOf(size_t p) const { return evidence_.partitions[p].id; }

  const Evidence& evidence_;
  const Horizon horizon_;
  const Attribution attribution_;
  std::vector<Log> logs_;
  std::set<const Run*> taken_back_;
  RollbackPlan plan_;
};

}  // namespace

RollbackPlan PlanRollback(const Evidence& evidence, int64_t rollback_max_ms) {
  return Planner(evidence, rollback_max_ms).Plan();
}

}  // namespace kmirror::txn
