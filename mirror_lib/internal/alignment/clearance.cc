#include "kmirror/internal/alignment/clearance.h"

#include <algorithm>
#include <string>
#include <utility>

#include "kmirror/epoch/continuity.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/internal/alignment/align.h"
#include "kmirror/internal/alignment/gap_allowance.h"
#include "kmirror/internal/alignment/loop_check.h"
#include "kmirror/internal/alignment/truncation.h"
#include "kmirror/internal/partition/driver.h"

namespace kmirror::internal {
namespace {

using state::Trigger;

// A mirror's batches do not carry its leaders' epochs. If its metadata does not either, only this
// keeps a deposed leader from being believed later.
Task<> LearnEpochOfMirror(Partition& partition) {
  SourceLog& source = partition.source();
  if (source.current_epoch().known() || partition.record().upstream.size() < 2) {
    co_return absl::OkStatus();
  }
  CO_ASSIGN(const LeaderEpoch epoch, source.AskEpoch());
  source.NoteEpoch(epoch);
  co_return absl::OkStatus();
}

// Whether the source's epoch has passed ours, so that the partition has moved to EPOCH_FENCING.
Task<bool> FenceIfOvertaken(Partition& partition) {
  const bool overtaken = partition.capabilities().keeps_epochs &&
                         partition.source().highest_epoch() > partition.leadership().epoch;
  // The mirrors of a loop that no start saw would overtake each other without end.
  if (overtaken ||
      std::ranges::count(partition.record().upstream, partition.mirror().host().cluster_id) > 0) {
    CO_TRY(CheckForLoop(partition));
  }
  if (!overtaken) co_return false;
  CO_TRY(partition.Advance(Trigger::kEpochOvertaken));
  partition.mirror().Count(Event::kReactiveBump);
  co_return true;
}

// A topic's first transactions are copied before the journal has marked it. A new leader must not
// follow the source's deletion of them at once.
Task<> LookForTransactions(Partition& partition) {
  const LocalLog& log = partition.log();
  if (!partition.mirror().follows_transactions() || log.empty() ||
      partition.CleanupDelay() > absl::ZeroDuration() ||
      partition.progress().recent.runs.end() == log.end()) {
    co_return absl::OkStatus();
  }
  CO_ASSIGN(auto last, Consult(partition, epoch::LastBatchBelow, log.end()));
  if (last && last->resets_producers()) {
    // A job that has yet to write since its failover may well be reading.
    const wire::BatchHeader reset = *last;
    CO_ASSIGN(last, Consult(partition, epoch::LastBatchBelow, reset.base_offset));
    if (last) partition.progress().commits.See(*last);
    last = reset;
  }
  if (last) partition.progress().commits.See(*last);
  co_return absl::OkStatus();
}

Task<std::shared_ptr<const Resumption>> FollowSourceStart(Partition& partition, OffsetRange lost) {
  std::shared_ptr<const Resumption> resumption;
  if (partition.CleanupDelay() > absl::ZeroDuration() && !partition.log().empty() &&
      !partition.source().never_had_head()) {
    // The trimmer deletes these in its time.
    if (lost.empty()) co_return resumption;
    CO_ASSIGN(resumption, AwaitResumption(partition));
  }
  CO_TRY(RecordLostRange(partition, lost));
  CO_TRY(RestartAtSourceStart(partition));
  co_return resumption;
}

// False if the partition has moved to another state.
Task<bool> ActOn(Partition& partition, const epoch::Continuity& continuity) {
  using enum epoch::Continuity::Action;
  if (continuity.action == kCopyAgain) {
    const auto note = [&](state::PartitionRecord& next) { next.copy_again = continuity.why; };
    CO_TRY(partition.Amend(note));
    CO_TRY(partition.Advance(Trigger::kIncomplete));
    co_return false;
  }
  if (!continuity.why.empty()) partition.Log(Severity::kWarning, continuity.why);
  if (continuity.action == kRecover) {
    CO_TRY(partition.Advance(Trigger::kDiverged));
    co_return false;
  }
  co_return true;
}

// What must be stored before the next append.
Task<> UpdateRecord(Partition& partition, std::optional<LeaderEpoch> next_epoch) {
  CO_ASSIGN(state::PartitionRecord next, WithGapsAllowedFor(partition));
  if (!partition.capabilities().keeps_epochs && next_epoch) {
    next.source_epochs.CutTail(partition.log().end());
    next.source_epochs.TrimHead(partition.log().start());
    next.source_epochs.Observe(*next_epoch, partition.log().end());
  }
  // The last feed may have left a write in flight that closes the gaps. This one fences it.
  const bool takes_gaps = next.compaction.unchecked_from.known();
  if (next == partition.record() && !takes_gaps) co_return absl::OkStatus();
  co_return co_await partition.Store(std::move(next));
}

}  // namespace

// Each replica is compacted at its own pace, and a synchronous source's producers would wait
// longer.
BrokerId FollowerToRead(const Partition& partition, BrokerId nearer) {
  const bool needs_leader = partition.source().compacted() || partition.mirror().confirmer ||
                            partition.mirror().Now() < partition.progress().leader_only_until;
  return needs_leader ? kNoBroker : nearer;
}

Task<std::optional<Clearance>> ClearForFetching(Partition& partition,
                                                std::optional<LeaderEpoch> next_epoch) {
  const std::optional<Clearance> moved_on;
  if (!partition.record().copy_again.empty()) {
    CO_TRY(partition.Advance(Trigger::kIncomplete));
    co_return moved_on;
  }
  CO_TRY(SurveyBothLogs(partition));
  CO_TRY(LearnEpochOfMirror(partition));
  CO_ASSIGN(const bool fencing, FenceIfOvertaken(partition));
  if (fencing) co_return moved_on;

  auto check = Drive(partition, epoch::CheckContinuity(LogsOf(partition), PolicyOf(partition)));
  CO_ASSIGN(const epoch::Continuity continuity, std::move(check));
  CO_ASSIGN(const bool fetches, ActOn(partition, continuity));
  if (!fetches) co_return moved_on;
  CO_TRY(LookForTransactions(partition));
  std::shared_ptr<const Resumption> resumption;
  if (continuity.action == epoch::Continuity::Action::kRestart) {
    CO_ASSIGN(resumption, FollowSourceStart(partition, continuity.lost));
    if (resumption) next_epoch = resumption->first_epoch;
  }
  CO_TRY(UpdateRecord(partition, next_epoch));
  Clearance clearance{continuity.last_fetched_epoch, next_epoch.value_or(kNoEpoch),
                      std::move(resumption)};
  if (!clearance.resumption)
    clearance.follower = FollowerToRead(partition, partition.source().nearer_follower());
  if (MayHaveGaps(partition) && partition.capabilities().transactional_batches &&
      !partition.log().empty()) {
    CO_ASSIGN(clearance.open_transactions, partition.log().OpenTransactions());
  }
  co_return std::move(clearance);
}

}  // namespace kmirror::internal
