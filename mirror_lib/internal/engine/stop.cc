#include "kmirror/internal/engine/stop.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/internal/partition/driver.h"
#include "kmirror/internal/partition/local_groups.h"
#include "kmirror/internal/partition/reporting.h"
#include "kmirror/internal/rollback/carry_out.h"
#include "kmirror/txn/stop_batches.h"

namespace kmirror::internal {
namespace {

using state::PartitionRecord;
using wire::BatchHeader;

constexpr int kCommitAttemptsMax = 4;
constexpr absl::Duration kCommitRetryPause = absl::Milliseconds(500);

// Each mirror that has had the topic keeps a record of its own, and a failback reads only ours.
Task<bool> IsLeftInDoubtByAnother(Partition& partition) {
  MirrorContext& mirror = partition.mirror();
  std::vector<state::PartitionKey> others;
  for (const auto& [name, other] : mirror.engine.catalog().mirrors()) {
    const Leadership& led = partition.leadership();
    if (name != mirror.name) others.push_back({name, led.topic_id, led.partition.partition});
  }
  for (const state::PartitionKey& key : others) {
    auto loading = mirror.host_calls.Load(key);
    const Result<PartitionRecord> other = co_await loading;
    if (IsRetriable(other.status())) co_return other.status();
    if (other.ok() && other->in_doubt() && !mirror.engine.catalog().IsObsolete(key, *other)) {
      co_return true;
    }
  }
  co_return false;
}

// What a leader has let the cleaner or the remote tier have lasts as long as its epoch. A rollback
// needs both to keep still.
bool MustEndGrants(const Partition& partition) {
  return partition.topic().rollback.stage != state::Rollback::Stage::kNone &&
         (partition.record().compaction.compacted_here || partition.source().compacted() ||
          partition.log().tiered_storage());
}

// Stored before anything is appended, so that a repeated stop does not take its own markers for
// the source's.
Task<> RecordLmeAndTarget(Partition& partition) {
  LocalLog& log = partition.log();
  CO_TRY(partition.AwaitReplicas(ReplicaSet::kInSync));
  CO_ASSIGN(const auto last, ConsultLocally(partition, epoch::LastBatchBelow, log.end()));

  PartitionRecord next = partition.record();
  if (next.aligned) {
    const LeaderEpoch epoch = epoch::LastEpoch(log.epochs(), last);
    next.last_mirrored = epoch.known() ? EpochEnd{epoch, log.end()} : EpochEnd{};
  } else if (!next.suspect && !log.empty()) {
    CO_ASSIGN(next.suspect, IsLeftInDoubtByAnother(partition));
  }
  CO_ASSIGN(next.stop_report, BeginReport(partition));
  const LeaderEpoch used = std::max(partition.source().highest_epoch(), log.epochs().last_epoch());
  next.target_epoch = epoch::StopTarget(partition.leadership().epoch, used,
                                        next.epoch_unused && !MustEndGrants(partition));
  co_return co_await partition.Store(std::move(next));
}

// A group that keeps an older offset only reads some records again, which is no reason to stay
// closed. So this gives up if the host will not take them.
Task<GroupTally> CommitLastGroupOffsets(Partition& partition) {
  CO_TRY(ImposePlannedOffsets(partition));
  partition.groups().LimitTo(partition.log().end());
  for (int attempt = 1;; ++attempt) {
    const absl::Status status = co_await SettleGroupOffsets(partition);
    if (IsFenced(status)) co_return status;
    if (status.ok()) break;
    if (attempt == kCommitAttemptsMax) {
      partition.mirror().Count(Event::kGroupSyncFailed);
      partition.Log(Severity::kWarning,
                    absl::StrCat("stopping without the last group offsets: ", status.message()));
      break;
    }
    CO_TRY(partition.scope().Sleep(kCommitRetryPause));
  }
  CO_TRY(CheckPlannedOffsets(partition));
  CO_ASSIGN(const GroupTally tally, ReportGroups(partition));
  partition.groups().Discard();
  co_return tally;
}

Task<> AppendInPieces(LocalLog& log, const absl::Cord& batches, size_t bytes_max) {
  size_t begin = 0;
  size_t size = 0;
  for (const BatchHeader& batch : wire::ScanHeaders(batches, wire::CrcCheck::kSkip)) {
    if (size > 0 && size + batch.size > bytes_max) {
      CO_TRY(log.Append(batches.Subcord(begin, size)));
      begin += std::exchange(size, 0);
    }
    size += batch.size;
  }
  co_return co_await log.Append(batches.Subcord(begin, size));
}

// Gives the epoch of the reset with which the log then ends.
Task<LeaderEpoch> AppendMarkersAndReset(Partition& partition) {
  LocalLog& log = partition.log();
  CO_ASSIGN(auto open, log.OpenTransactions());
  const LeaderEpoch target = partition.record().target_epoch;
  if (open.empty() && partition.capabilities().keeps_epochs &&
      log.epochs().last_epoch() >= target) {
    CO_ASSIGN(const auto last, ConsultLocally(partition, epoch::LastBatchBelow, log.end()));
    const bool done_before = last && last->resets_producers() && last->leader_epoch >= target &&
                             last->next_offset() == log.end();
    if (done_before) co_return last->leader_epoch;
  }

  const std::vector<txn::OpenTransaction> kept = TakeKept(partition, open);
  CO_TRY(NoteCommitted(partition, kept));
  CO_TRY(ReportMarkers(partition, open, static_cast<int32_t>(kept.size())));
  const LeaderEpoch epoch = partition.leadership().epoch;
  const absl::Cord batches(txn::EncodeStopBatches(
      open, log.end(), epoch, absl::ToUnixMillis(partition.mirror().WallTime()), kept));
  CO_TRY(AppendInPieces(log, batches, partition.capabilities().append_bytes_max));
  partition.mirror().Count(Event::kTransactionsAborted, std::ssize(open));
  if (!open.empty()) {
    partition.Log(Severity::kInfo, absl::StrCat("open transactions aborted: ", open.size()));
  }
  co_return epoch;
}

// An unclean election here may have left fewer copied records, or more. A failback would otherwise
// take what is written next for a copy of its own records, or offer for salvage what was kept.
Task<> MoveLmeToLogEnd(Partition& partition) {
  const LocalLog& log = partition.log();
  PartitionRecord next = partition.record();
  if (!next.aligned || next.last_mirrored.end == log.end()) co_return absl::OkStatus();
  const LeaderEpoch last = log.epochs().last_epoch();
  if (log.end() < next.last_mirrored.end) {
    next.last_mirrored.end = log.end();
  } else if (partition.capabilities().keeps_epochs && last.known() && last < next.target_epoch) {
    next.last_mirrored = {last, log.end()};
  } else {
    co_return absl::OkStatus();
  }
  co_return co_await partition.Store(std::move(next));
}

// Leaves no open transaction, no mirrored producer and no group beyond the end. Gives the record,
// with its new `reset`.
Task<PartitionRecord> Seal(Partition& partition) {
  const Capabilities& host = partition.capabilities();
  CO_TRY(MoveLmeToLogEnd(partition));
  CO_TRY(ClampAndReport(partition, partition.log().end()));
  LeaderEpoch epoch = partition.leadership().epoch;
  if (host.transactional_batches) {
    CO_ASSIGN(epoch, AppendMarkersAndReset(partition));
  }
  if (!host.transactional_batches || !host.pid_reset) {
    CO_TRY(partition.log().ResetProducers());
  }
  CO_TRY(partition.AwaitReplicas(ReplicaSet::kInSync));
  PartitionRecord next = partition.record();
  next.reset = {epoch, partition.log().end()};
  co_return next;
}

// The copy's log start has lagged only for the rollback's sake. It is no reason to stay closed.
Task<> CatchUpLogStart(Partition& partition) {
  const Offset start = std::min(partition.progress().recent.held_start, FirstNeeded(partition));
  if (start > partition.log().start()) (co_await partition.log().Trim(start)).IgnoreError();
  partition.progress().recent = {};
  co_return absl::OkStatus();
}

// A replica that slept through the stop, and was then elected uncleanly, does not.
Task<bool> HoldsReset(Partition& partition) {
  LocalLog& log = partition.log();
  const EpochEnd reset = partition.record().reset;
  if (log.end() < reset.end) co_return false;
  if (!partition.capabilities().transactional_batches) co_return true;
  const bool keeps_epochs = partition.capabilities().keeps_epochs;
  if (log.local_start() < reset.end) {
    CO_ASSIGN(const auto batches, log.BatchesFrom(reset.end - 1, 1));
    if (!batches.empty() && batches[0].resets_producers() &&
        batches[0].next_offset() == reset.end &&
        (!keeps_epochs || batches[0].leader_epoch == reset.epoch)) {
      co_return true;
    }
    // It may have been deleted since the log was described. To seal the log again would abort the
    // transactions of this cluster's own clients, even those that have committed elsewhere.
    CO_TRY(log.Refresh());
    if (log.local_start() < reset.end) co_return false;
  }
  // Either retention has passed the reset, or this replica missed a restart at a lower offset.
  co_return log.empty() || !keeps_epochs || log.epochs().last_epoch() >= reset.epoch;
}

}  // namespace

Task<> Stop(Partition& partition) {
  CO_TRY(partition.log().Refresh());
  if (!partition.record().target_epoch.known()) {
    CO_TRY(RecordLmeAndTarget(partition));
  }
  partition.progress().frozen = true;
  CO_TRY(partition.RaiseEpochToTarget());
  CO_TRY(AwaitPlan(partition));
  CO_TRY(RollBack(partition));
  CO_ASSIGN(const GroupTally groups, CommitLastGroupOffsets(partition));

  CO_ASSIGN(PartitionRecord next, Seal(partition));
  groups.AddTo(next.stop_report);
  CO_TRY(CatchUpLogStart(partition));
  co_return co_await partition.Advance(state::Trigger::kSealed, std::move(next));
}

Task<> OpenForWrites(Partition& partition, bool just_sealed) {
  if (just_sealed) co_return co_await partition.SetWritable(true);
  CO_TRY(partition.log().Refresh());
  CO_ASSIGN(const bool sealed, HoldsReset(partition));
  if (!sealed) {
    partition.mirror().Count(Event::kResetRepeated);
    CO_TRY(partition.SetWritable(false));
    CO_TRY(partition.log().Refresh());
    CO_TRY(RollBack(partition));
    CO_ASSIGN(PartitionRecord next, Seal(partition));
    CO_TRY(partition.Store(std::move(next)));
  }
  co_return co_await partition.SetWritable(true);
}

}  // namespace kmirror::internal
