#include "kmirror/internal/upkeep/completeness.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/messages.h"
#include "kmirror/epoch/internal/missing_head.h"
#include "kmirror/epoch/internal/source_reads.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/partition/driver.h"
#include "kmirror/internal/partition/local_groups.h"
#include "kmirror/internal/upkeep/compaction_grant.h"

namespace kmirror::internal {
namespace {

constexpr absl::Duration kStepPause = absl::Milliseconds(10);
constexpr absl::Duration kSetbackPauseMin = absl::Milliseconds(100);
constexpr absl::Duration kSetbackPauseMax = absl::Seconds(3);
// See epoch::MayPassSoon().
constexpr absl::Duration kHeadGrace = absl::Minutes(15);
constexpr int32_t kRepairDoublingsMax = 10;

}  // namespace

void Completeness::Run() {
  if (!work_.running() && IsDue()) work_.Run(Work());
}

void Completeness::OnRefreshInterval() {
  interval_passed_ = true;
  Run();
}

bool Completeness::IsHeadUnchecked() const {
  return !head().empty() && head().end != checked_start_ &&
         partition_.topic().own_retention.empty();
}

bool Completeness::IsDue() const {
  return (interval_passed_ || IsHeadUnchecked() || gaps_.due() || !Flaw().empty()) &&
         feed_.healthy() && !feed_.ended();
}

const std::string& Completeness::Flaw() const {
  if (!gaps_.flaw().empty()) return gaps_.flaw();
  return needlessly_compacted_.empty() ? lacks_head_ : needlessly_compacted_;
}

std::string Completeness::Shortfall() const {
  if (!Flaw().empty()) return absl::StrCat(Flaw(), delay_.empty() ? "" : "; ", delay_);
  if (IsHeadUnchecked()) return "it starts above the source's log start, and is being checked";
  if (partition_.record().suspect) {
    return "it may have missed a tombstone or a marker, and is being compared with the source";
  }
  if (partition_.record().compaction.refilling && feed_.Lag() != 0)
    return "it is being copied again";
  // Until it has caught up, it is merely behind.
  if (gaps_.pending() && feed_.Lag().value_or(0) == 0) {
    return absl::StrCat("it is not yet known to be complete", delay_.empty() ? "" : ": ", delay_);
  }
  return "";
}

Task<> Completeness::Work() {
  for (absl::Duration pause; IsDue();) {
    const absl::Status status = co_await Check(std::exchange(interval_passed_, false));
    if (NeedsClaim(status) || IsTerminal(status)) feed_.End(status);
    delay_ = std::string(status.message());
    pause = status.ok() ? kStepPause : std::clamp(pause * 2, kSetbackPauseMin, kSetbackPauseMax);
    CO_TRY(partition_.scope().Sleep(pause));
  }
  co_return absl::OkStatus();
}

Task<> Completeness::Check(bool periodic) {
  if (periodic) {
    CO_TRY(partition_.log().RefreshStart());
    CO_TRY(CheckStillCompacted());
  }
  if (periodic || IsHeadUnchecked() || !lacks_head_.empty()) {
    CO_TRY(CheckHead());
  }
  absl::Status status = co_await gaps_.Run();
  if (NeedsClaim(status) || IsTerminal(status)) co_return status;
  if (!Flaw().empty()) co_return co_await Repair();
  flawed_since_.reset();
  if (periodic && !gaps_.pending()) status.Update(co_await GrantCompaction(partition_));
  co_return status;
}

Task<> Completeness::CheckHead() {
  const OffsetRange checked = head();
  CO_ASSIGN(const bool missing, Consult(partition_, epoch::IsMissing, checked));
  checked_start_ = checked.end;
  lacks_head_ = missing ? epoch::LacksHead(checked) : "";
  co_return absl::OkStatus();
}

// The source's cleaner may have been behind ours when it was turned off.
Task<> Completeness::CheckStillCompacted() {
  if (!partition_.record().compaction.compacted_here || partition_.source().compacted() ||
      HasOwnCompaction(partition_.topic())) {
    needlessly_compacted_.clear();
    co_return absl::OkStatus();
  }
  CO_ASSIGN(const auto settings, partition_.source().ReadCompaction());
  if (!settings || settings->compacted) co_return absl::OkStatus();
  CO_ASSIGN(const CleanupExtent extent, partition_.HoldCleanup());
  if (extent.compacted_end > partition_.log().start()) {
    needlessly_compacted_ = "it was compacted, and the source's topic no longer is";
    co_return absl::OkStatus();
  }
  if (!extent.awaited.empty()) co_return absl::OkStatus();
  const auto doubt = [this](state::PartitionRecord& next) {
    next.suspect = true;
    next.compaction.unchecked_from = partition_.log().start();
    next.compaction.compacted_here = false;
  };
  co_return co_await partition_.Amend(doubt);
}

absl::Status Completeness::CheckCanCopyAgain() const {
  const LocalLog& log = partition_.log();
  if (log.start() < log.tier().cut_floor) {
    return RetriableError(
        "the destination cannot copy it again while it has records in the remote tier. Stop the "
        "topic, delete it, and start it again for a new copy");
  }
  if (log.empty() || partition_.CheckCanTruncate(log.start()).ok()) return absl::OkStatus();
  return RetriableError("the destination cannot copy it again");
}

// A copy with a flaw is better than none, so it is cut only when it can be made again at once.
Task<> Completeness::Repair() {
  Partition::Progress& progress = partition_.progress();
  const Instant now = partition_.mirror().Now();
  if (!flawed_since_) {
    flawed_since_ = now;
    partition_.Log(Severity::kWarning, Flaw());
  }
  if (absl::Status can = CheckCanCopyAgain(); !can.ok()) co_return can;

  // A copy that takes too long to be trusted would otherwise be made again without a pause.
  absl::Duration wait;
  if (progress.repairs > 0) {
    wait = (*flawed_since_ - began_at_) * (int64_t{1} << (progress.repairs - 1));
  }
  if (&Flaw() == &lacks_head_ && epoch::MayPassSoon(head(), partition_.log().end())) {
    wait = kHeadGrace;
  }
  if (now < *flawed_since_ + wait) {
    const absl::Duration left = absl::Ceil(*flawed_since_ + wait - now, absl::Seconds(1));
    co_return RetriableError(absl::StrCat("it is copied again in ", absl::FormatDuration(left)));
  }
  CO_ASSIGN(const MirrorLookup source, partition_.source().LookUp());
  if (source.in_flux()) co_return epoch::SourceInFlux();
  CO_ASSIGN(const CleanupExtent extent, partition_.HoldCleanup());
  if (!extent.awaited.empty()) co_return RetriableError(MustCatchUp(extent.awaited));
  if (partition_.log().tiered_storage()) {
    // The cut floor is exact only now.
    CO_TRY(partition_.log().RefreshStart());
    if (absl::Status can = CheckCanCopyAgain(); !can.ok()) co_return can;
  }

  // A host may refuse this for as long as a group is at work.
  partition_.groups().Discard();
  CO_TRY(ClampGroupOffsets(partition_, partition_.log().start()));

  const auto copy_again = [why = Flaw()](state::PartitionRecord& next) { next.copy_again = why; };
  CO_TRY(partition_.Amend(copy_again));
  progress.repairs = std::min(progress.repairs + 1, kRepairDoublingsMax);
  feed_.End(RetriableError(Flaw()));
  co_return absl::OkStatus();
}

}  // namespace kmirror::internal
