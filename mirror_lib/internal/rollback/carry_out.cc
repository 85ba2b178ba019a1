#include "kmirror/internal/rollback/carry_out.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/epoch/internal/messages.h"
#include "kmirror/internal/partition/driver.h"
#include "kmirror/internal/partition/local_groups.h"
#include "kmirror/internal/partition/reporting.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using state::PartitionRollback;

// A copy, which a coroutine may keep. It is empty for a partition that has nothing to do.
PartitionRollback OwnPlan(const Partition& partition) {
  const PartitionRollback* plan =
      partition.topic().rollback.Find(partition.leadership().partition.partition);
  return plan != nullptr && partition.record().aligned ? *plan : PartitionRollback();
}

// The stop's own markers have another time.
Task<bool> HoldsTruncated(Partition& partition, const PartitionRollback& plan) {
  const OffsetRange local{partition.log().local_start(), partition.log().end()};
  const bool uploaded = local.begin > std::max(plan.truncated.begin, partition.log().start());
  if (plan.truncated.empty() || local.end <= plan.truncated.begin || uploaded) co_return false;
  CO_ASSIGN(const auto batches, partition.log().BatchesFrom(plan.truncated.begin, 1));
  co_return !batches.empty() && batches[0].base_offset == plan.truncated.begin &&
      batches[0].control_type == wire::ControlType::kCommit &&
      batches[0].max_timestamp == plan.marker_ms;
}

// Stored first, so that no failback finds a last mirror epoch that reaches into the stop's markers.
state::PartitionRecord Lowered(const Partition& partition, const PartitionRollback& plan,
                               Offset end) {
  const LocalLog& log = partition.log();
  state::PartitionRecord next = partition.record();
  if (next.rolled_back.offsets.empty()) {
    // A host that has no bump begins another leadership after the cut.
    const int32_t cut_bumps = partition.capabilities().keeps_epochs ? 0 : 1;
    next.rolled_back = {.offsets = {end, log.end()},
                        .last_epoch = log.epochs().last_epoch(),
                        .next_epoch = partition.leadership().epoch + cut_bumps,
                        .preserved = partition.mirror().config().preserve_tail};
    const LeaderEpoch epoch = log.epochs().EpochAt(end - 1);
    next.last_mirrored = epoch.known() ? EpochEnd{epoch, end} : EpochEnd();
  } else if (log.end() > next.rolled_back.offsets.end) {
    // A replica that missed the cut, and had more. A failback must not offer those records too.
    next.rolled_back.offsets.end = log.end();
    next.rolled_back.last_epoch = log.epochs().last_epoch();
  }
  next.kept_transactions.clear();
  for (const state::KeptTransaction& kept : plan.kept)
    next.kept_transactions.push_back(kept.producer_id);
  next.stop_report.end = end;
  next.source_epochs.CutTail(end);
  return next;
}

Task<> TruncateAsPlanned(Partition& partition, const PartitionRollback& plan) {
  LocalLog& log = partition.log();
  CO_ASSIGN(const Offset end,
            ConsultLocally(partition, epoch::BatchEndBelow, plan.truncated.begin));
  const OffsetRange tail{end, log.end()};
  state::PartitionRecord next = Lowered(partition, plan, end);
  CO_TRY(partition.Store(std::move(next)));
  CO_TRY(ClampAndReport(partition, end));

  std::optional<Offset> preserve_from;
  if (partition.mirror().config().preserve_tail && partition.capabilities().preserves_tails) {
    preserve_from = std::clamp(plan.first_open, log.start(), end);
  }
  CO_TRY(partition.Cut(end, preserve_from, partition.record().kept_transactions));
  partition.Log(Severity::kInfo,
                absl::StrCat("took back ", epoch::Text(tail), " to keep transactions whole"));
  co_return absl::OkStatus();
}

// Whether the mirrored batches end elsewhere than they did, as after an unclean election here.
Task<bool> HasOtherEnd(Partition& partition) {
  const state::PartitionRecord& record = partition.record();
  LocalLog& log = partition.log();
  const Offset end = record.stop_report.end;
  if (log.end() <= end || log.local_start() > end) co_return log.end() < end;
  CO_ASSIGN(const auto batches, log.BatchesFrom(end, 1));
  co_return !batches.empty() &&
      (!batches[0].control() ||
       (partition.capabilities().keeps_epochs && batches[0].leader_epoch < record.target_epoch));
}

}  // namespace

Task<> AwaitPlan(Partition& partition) {
  while (partition.topic().rollback.stage == state::Rollback::Stage::kAwaited) {
    partition.progress().waiting_for = "the plan that keeps transactions whole";
    if (partition.topic().rollback.synchronous) {
      absl::StrAppend(&partition.progress().waiting_for, ", from the leader of ",
                      state::kJournalTopic, "; if that is lost, turn synchronous mirroring off");
    }
    CO_TRY(partition.mirror().plan_waiters.emplace_back().future());
  }
  co_return absl::OkStatus();
}

Task<> RollBack(Partition& partition) {
  const PartitionRollback plan = OwnPlan(partition);
  const LocalLog& log = partition.log();
  const Offset place = plan.truncated.begin;
  if (!plan.truncated.empty() && place >= log.start() && place < log.tier().cut_floor) {
    co_return co_await ReportDoubt(partition, "was not truncated: the place is in the remote tier");
  }
  CO_ASSIGN(const bool holds_it, HoldsTruncated(partition, plan));
  if (holds_it) co_return co_await TruncateAsPlanned(partition, plan);
  if (!partition.topic().rollback.involved || !partition.record().aligned)
    co_return absl::OkStatus();
  if (!plan.truncated.empty()) {
    // Retention runs again once every partition has stopped, also on a replica that missed the cut.
    CO_TRY(partition.log().Refresh());
  }
  if (log.start() > place && log.start() < plan.truncated.end) {
    co_return co_await ReportDoubt(partition, "was not truncated: retention had deleted the place");
  }
  CO_ASSIGN(const bool changed, HasOtherEnd(partition));
  if (!changed) co_return absl::OkStatus();
  co_return co_await ReportDoubt(partition,
                                 "lost or gained records in an unclean election during the stop");
}

Task<> ImposePlannedOffsets(Partition& partition) {
  const std::map<Group, Offset> held = partition.groups().Held();
  std::vector<state::ClampedGroup> lowered;
  std::string doubt;
  const Offset end = partition.record().stop_report.end;
  for (state::PlannedGroup planned : OwnPlan(partition).groups) {
    // It has read on through markers, or through records that the source never acknowledged. Its
    // metadata is of the offset that it had.
    if (partition.topic().rollback.synchronous && planned.offset > end) {
      planned = {planned.id, end};
    }
    const Group group{planned.id};
    const auto found = held.find(group);
    const Offset before = found == held.end() ? kNoOffset : found->second;
    if (planned.leader_epoch > partition.source().highest_epoch() && planned.offset > before) {
      doubt =
          absl::StrCat("may not hold what group ", Quote(planned.id), " read from a later leader");
      continue;
    }
    if (planned.offset < before) {
      lowered.push_back({planned.id, before, planned.offset});
    }
    partition.groups().Impose(group, {planned.offset, planned.leader_epoch, planned.metadata});
  }
  if (!doubt.empty()) {
    CO_TRY(ReportDoubt(partition, std::move(doubt)));
  }
  co_return co_await ReportClamps(partition, std::move(lowered));
}

Task<> CheckPlannedOffsets(Partition& partition) {
  const std::optional<Group> missed = partition.groups().Unimposed(partition.log());
  if (!missed || !partition.capabilities().has_groups) co_return absl::OkStatus();
  co_return co_await ReportDoubt(partition, absl::StrCat("could not give group ", Quote(missed->id),
                                                         " the offset that matches its output"));
}

Task<> NoteCommitted(Partition& partition, const std::vector<txn::OpenTransaction>& kept) {
  if (!partition.topic().rollback.synchronous) co_return absl::OkStatus();
  const auto note = [&kept](state::PartitionRecord& next) {
    for (const txn::OpenTransaction& transaction : kept) {
      if (std::ranges::count(next.kept_transactions, transaction.producer_id) > 0) continue;
      next.kept_transactions.push_back(transaction.producer_id);
    }
  };
  co_return co_await partition.Amend(note);
}

std::vector<txn::OpenTransaction> TakeKept(const Partition& partition,
                                           std::vector<txn::OpenTransaction>& open) {
  const PartitionRollback plan = OwnPlan(partition);
  const std::vector<ProducerId>& committing = partition.topic().rollback.committing;
  const Offset end = partition.record().stop_report.end;
  // A replica that lacks some of its records must not commit the rest.
  const auto is_aborted = [&](const txn::OpenTransaction& transaction) {
    if (std::ranges::count(committing, transaction.producer_id) > 0) {
      return transaction.first_offset >= end || partition.log().end() < end;
    }
    const auto kept =
        std::ranges::find(plan.kept, transaction.producer_id, &state::KeptTransaction::producer_id);
    return kept == plan.kept.end() || partition.log().end() < kept->end ||
           transaction.first_offset >= kept->end;
  };
  const auto kept = std::ranges::stable_partition(open, is_aborted);
  std::vector<txn::OpenTransaction> taken(kept.begin(), kept.end());
  open.erase(kept.begin(), kept.end());
  return taken;
}

Offset FirstNeeded(const Partition& partition) {
  const PartitionRollback plan = OwnPlan(partition);
  Offset first = partition.log().end();
  const GroupHashes& synced = partition.record().synced_groups;
  auto unplanned = std::ssize(synced);
  for (const state::PlannedGroup& group : plan.groups) {
    first = std::min(first, group.offset);
    if (partition.groups().IsSynced({group.id}, synced)) --unplanned;
  }
  // A deletion may be a job's purge after its first commits, which the plan has not seen.
  const bool first_deletion = partition.log().start() == Offset(0) && plan.groups.empty();
  const bool keeps_all = partition.topic().rollback.involved && (first_deletion || unplanned > 0);
  return keeps_all ? partition.log().start() : first;
}

}  // namespace kmirror::internal
