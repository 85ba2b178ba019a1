#include "kmirror/internal/alignment/continuity.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/alignment.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/internal/alignment/align.h"
#include "kmirror/internal/alignment/cut.h"
#include "kmirror/internal/alignment/gap_allowance.h"
#include "kmirror/internal/alignment/missing_head.h"
#include "kmirror/internal/context/terminal_error.h"

namespace kmirror::internal {
namespace {

using state::Trigger;
using wire::BatchHeader;

enum class Agreement : uint8_t {
  kAgrees,
  // The source has forgotten our last epoch, because compaction has left nothing of it.
  kAgreesWithoutEpoch,
  // Our log ends in a gap, as a crash can leave it, and the source has batches there.
  kLacksBatches,
  kDiverges,
};

// For a log that local retention has emptied, while the source still holds older records.
Task<bool> SourceContinuesEmptyLog(Partition& partition) {
  const LocalLog& log = partition.log();
  if (log.trimmed_epoch().known()) {
    const EpochEnd ours{log.trimmed_epoch(), log.end()};
    co_return co_await partition.source().Continues(ours);
  }
  CO_ASSIGN(const Probe probe, partition.source().ProbeAt(log.end(), 1));
  co_return !probe.out_of_range;
}

// For a log with no batch that the source could still hold.
Task<> FollowSourceStart(Partition& partition) {
  const Offset end = partition.log().end();
  if (partition.source().start() < end) {
    CO_ASSIGN(const bool continues, SourceContinuesEmptyLog(partition));
    if (continues) co_return absl::OkStatus();
    partition.Log(Severity::kWarning, "the source does not continue the empty log; starting anew");
  }
  const OffsetRange lost{end, partition.source().start()};
  CO_TRY(RecordLostRange(partition, lost));
  co_return co_await RestartAtSourceStart(partition);
}

bool GoesBack(const Probe& probe, const LocalLog& log) {
  return !probe.batches.empty() && probe.batches[0].leader_epoch.known() &&
         probe.batches[0].leader_epoch < log.epochs().last_epoch();
}

Task<Agreement> Diverges(Partition& partition, Event how) {
  // A source that is a mirror forgets its epochs when it restarts its log.
  CO_TRY(partition.source().ConfirmStart());
  partition.mirror().Count(how);
  co_return Agreement::kDiverges;
}

// For a leader that has reached our last epoch, and yet does not say where that ends.
Task<Agreement> CheckWithoutEpoch(Partition& partition, std::optional<BatchHeader> last) {
  const LocalLog& log = partition.log();
  SourceLog& source = partition.source();
  CO_TRY(source.ConfirmStart());
  if (last) {
    CO_ASSIGN(const auto verdicts, source.Compare(absl::MakeConstSpan(&*last, 1)));
    if (verdicts.empty() || verdicts[0] == epoch::Likeness::kDifferent) {
      co_return co_await Diverges(partition, Event::kDivergenceByContent);
    }
    if (verdicts[0] == epoch::Likeness::kSame && last->next_offset() == log.end()) {
      co_return Agreement::kAgreesWithoutEpoch;
    }
  }
  CO_ASSIGN(const Probe probe, source.ProbeAt(log.end() - 1, 1));
  if (probe.batches.empty() && !probe.out_of_range) {
    co_return RetriableError("neither the source's epochs nor its batches show where its log goes");
  }
  if (probe.out_of_range || GoesBack(probe, log)) {
    co_return co_await Diverges(partition, Event::kDivergenceByEpoch);
  }
  co_return Agreement::kAgreesWithoutEpoch;
}

Task<Agreement> CheckEpochs(Partition& partition, std::optional<BatchHeader> last) {
  const LocalLog& log = partition.log();
  CO_ASSIGN(const EpochEnd answer, partition.source().EndOf(log.epochs().last_epoch()));
  if (!answer.known()) {
    CO_ASSIGN(const auto order, partition.source().CompareLeaderEpoch(log.epochs().last_epoch()));
    if (order >= 0) co_return co_await CheckWithoutEpoch(partition, last);
  }
  const Offset cut = epoch::LowerCut(log.epochs(), log.end(), answer);
  if (cut == log.end()) co_return Agreement::kAgrees;

  const bool only_a_gap = last && cut >= last->next_offset();
  if (answer.known() && (answer.end >= log.end() || only_a_gap)) {
    CO_ASSIGN(const Probe probe, partition.source().ProbeAt(cut, 1));
    const Offset first_held =
        probe.batches.empty() ? probe.high_watermark : probe.batches[0].base_offset;
    if (first_held >= log.end() && !GoesBack(probe, log)) co_return Agreement::kAgreesWithoutEpoch;
    if (probe.batches.empty()) co_return RetriableError("the source's high watermark is behind");
    if (only_a_gap && CanCopyAgain(partition)) co_return Agreement::kLacksBatches;
  }
  co_return co_await Diverges(partition, Event::kDivergenceByEpoch);
}

Task<Agreement> CheckContent(Partition& partition, const BatchHeader& last) {
  CO_ASSIGN(const auto verdicts, partition.source().Compare(absl::MakeConstSpan(&last, 1)));
  if (verdicts.empty()) {
    // Without an epoch nothing bears this error out, and alone it never justifies a cut.
    co_return RetriableError(absl::StrCat("the source answers OFFSET_OUT_OF_RANGE for offset ",
                                          last.last_offset.value()));
  }
  if (verdicts[0] == epoch::Likeness::kUnknown) partition.mirror().Count(Event::kBoundaryUnknown);
  if (verdicts[0] != epoch::Likeness::kDifferent) co_return Agreement::kAgrees;
  partition.mirror().Count(Event::kDivergenceByContent);
  co_return Agreement::kDiverges;
}

// Without topic ids, a topic that is recreated and filled between two fetches gives no error, and
// our newest batches then match it. The oldest shows it to any leader, at any later time.
Task<> CheckOldestBatch(Partition& partition) {
  const Offset oldest = std::max(partition.log().start(), partition.source().start());
  CO_ASSIGN(const std::optional<std::string> change, FindChangedBatch(partition, oldest));
  co_return change ? Recreated(*change) : absl::OkStatus();
}

Task<> OnDivergence(Partition& partition, LeaderEpoch last_epoch) {
  CO_ASSIGN(const MirrorLookup source, partition.source().LookUp());
  if (IsInFlux(source)) co_return SourceInFlux();
  const Offset last = partition.log().end() - 1;
  if (!partition.source().topic_id().known() && last_epoch.known()) {
    // Without topic ids, only this tells a new topic of the same name from an unclean election.
    CO_ASSIGN(const auto order, partition.source().CompareLeaderEpoch(last_epoch));
    if (order <= 0) {
      co_return TerminalError(
          absl::StrCat(HasDiverged(last), ", with no election: the topic was recreated"));
    }
  }
  if (!partition.mirror().config().follow_unclean_elections) co_return DivergenceNotFollowed(last);
  partition.Log(Severity::kWarning, HasDiverged(last));
  co_return co_await partition.Advance(Trigger::kDiverged);
}

Task<> CopyAgain(Partition& partition) {
  const auto copy_again = [](state::PartitionRecord& next) {
    next.copy_again = "it ends in a gap where the source has records";
  };
  CO_TRY(partition.Amend(copy_again));
  co_return co_await partition.Advance(Trigger::kIncomplete);
}

// What must be stored before the next append.
Task<> UpdateRecord(Partition& partition, LeaderEpoch next_epoch) {
  CO_ASSIGN(state::PartitionRecord next, WithGapsAllowedFor(partition));
  if (!partition.capabilities().keeps_epochs && next_epoch.known()) {
    next.source_epochs.CutTail(partition.log().end());
    next.source_epochs.TrimHead(partition.log().start());
    next.source_epochs.Observe(next_epoch, partition.log().end());
  }
  if (next.in_touch_ms == 0) next.in_touch_ms = absl::ToUnixMillis(partition.mirror().WallTime());
  // The last feed may have left a write in flight that closes the gaps. This one fences it.
  const bool takes_gaps = next.compaction.unchecked_from.known();
  if (next == partition.record() && !takes_gaps) co_return absl::OkStatus();
  co_return co_await partition.Store(std::move(next));
}

}  // namespace

Task<std::optional<std::string>> FindChangedBatch(Partition& partition, Offset offset) {
  CO_ASSIGN(std::vector<BatchHeader> ours, partition.log().BatchesFrom(offset, 1));
  std::optional<std::string> change;
  if (ours.empty() || !ours[0].leader_epoch.known()) co_return change;
  ours.resize(1);
  // A source that stamps its own epochs holds our old batches under others.
  ours[0].leader_epoch = kNoEpoch;
  CO_ASSIGN(const auto verdicts, partition.source().Compare(ours));
  if (std::ranges::count(verdicts, epoch::Likeness::kDifferent) > 0) {
    change = absl::StrCat("its batch at offset ", ours[0].base_offset.value(), " has changed");
  }
  co_return change;
}

absl::Status Recreated(const std::string& change) {
  return TerminalError(absl::StrCat("the source topic was recreated: ", change,
                                    ", and our later ones may be the new topic's"));
}

Task<std::optional<Clearance>> Verify(Partition& partition, LeaderEpoch next_epoch) {
  LocalLog& log = partition.log();
  if (!partition.record().copy_again.empty()) {
    CO_TRY(partition.Advance(Trigger::kIncomplete));
    co_return std::optional<Clearance>();
  }
  CO_TRY(SurveyBothLogs(partition));
  const bool overtaken = partition.capabilities().keeps_epochs &&
                         partition.source().highest_epoch() > partition.leadership().epoch;
  // The mirrors of a loop that no start saw would overtake each other without end.
  if (overtaken ||
      std::ranges::count(partition.record().upstream, partition.mirror().host().cluster_id) > 0) {
    CO_TRY(CheckForLoop(partition));
  }
  if (overtaken) {
    CO_TRY(partition.Advance(Trigger::kEpochOvertaken));
    partition.mirror().Count(Event::kReactiveBump);
    co_return std::optional<Clearance>();
  }

  Clearance clearance{.next_epoch = next_epoch};
  CO_ASSIGN(const auto last, log.LastBatchBelow(log.end()));
  if (log.empty() || partition.source().start() >= log.end()) {
    CO_TRY(FollowSourceStart(partition));
  } else {
    const LeaderEpoch last_epoch = log.LastEpoch(last);
    Agreement agreement = Agreement::kAgrees;
    if (last_epoch.known()) {
      CO_ASSIGN(agreement, CheckEpochs(partition, last));
    }
    if (agreement == Agreement::kAgrees && last) {
      CO_ASSIGN(agreement, CheckContent(partition, *last));
    }
    if (agreement == Agreement::kLacksBatches) {
      CO_TRY(CopyAgain(partition));
      co_return std::optional<Clearance>();
    }
    if (agreement == Agreement::kDiverges) {
      CO_TRY(OnDivergence(partition, last_epoch));
      co_return std::optional<Clearance>();
    }
    if (!partition.source().topic_id().known() && last_epoch.known()) {
      CO_TRY(CheckOldestBatch(partition));
    }
    if (agreement == Agreement::kAgrees) clearance.last_fetched_epoch = last_epoch;
  }
  CO_TRY(UpdateRecord(partition, next_epoch));
  co_return clearance;
}

}  // namespace kmirror::internal
