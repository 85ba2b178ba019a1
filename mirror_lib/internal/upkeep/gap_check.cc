#include "kmirror/internal/upkeep/gap_check.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/source_reads.h"
#include "kmirror/internal/alignment/gap_allowance.h"
#include "kmirror/internal/fetch/feed.h"
#include "kmirror/internal/upkeep/content_check.h"

namespace kmirror::internal {
namespace {

using epoch::CompactionEvidence;
using epoch::Level;
using state::PartitionRecord;

// Of delete.retention.ms. A level vouches for half of it, which allows for clocks that drift.
constexpr int64_t kTimelyFraction = 2;

}  // namespace

bool GapCheck::HasNewEmptyTail() const {
  const Offset source_end = partition_.progress().source_end;
  return feed_.position().end < source_end && source_end > empty_tail_end_ && feed_.Lag() == 0;
}

bool GapCheck::pending() const { return partition_.record().in_doubt() || HasNewEmptyTail(); }

bool GapCheck::due() const {
  if (!flaw_.empty()) return false;
  return HasNewEmptyTail() || (partition_.record().in_doubt() &&
                               partition_.log().committed_end() >= feed_.gaps().horizon);
}

Task<GapCheck::Sighting> GapCheck::Look() {
  SourceLog& source = partition_.source();
  Sighting seen{.level = {.time_ms = absl::ToUnixMillis(partition_.mirror().WallTime())}};
  // A mirror passes its own gaps on, so it has to vouch for them first.
  CO_ASSIGN(const MirrorLookup lookup, source.LookUp());
  if (lookup.in_flux()) co_return epoch::SourceInFlux();
  CO_ASSIGN(seen.level.epoch, source.AskEpoch());

  const Offset position = feed_.position().end;
  CO_ASSIGN(Probe probe, source.GlanceAt(position));
  // A glance costs nothing per partition, but may not show that there is no batch left.
  const bool unproven =
      probe.crowded_out ? pending() : probe.batches.empty() && probe.high_watermark > position;
  if (unproven && feed_.position().end == position) {
    CO_ASSIGN(probe, source.ProbeAt(position, 1));
  }
  if (probe.out_of_range || probe.high_watermark < position) {
    co_return RetriableError("the source's log ends before the local log does");
  }
  const bool at_end = probe.batches.empty() && !probe.crowded_out &&
                      source.TrustsEmptyAnswer(position, probe.high_watermark);
  seen.high_watermark = probe.high_watermark;
  seen.level.offset = at_end ? position : probe.high_watermark;
  co_return seen;
}

Task<> GapCheck::Run() {
  if (!flaw_.empty() || !MayHaveGaps(partition_)) co_return absl::OkStatus();
  GapTally& gaps = feed_.gaps();
  const int64_t gaps_before = gaps.count;
  CO_ASSIGN(const Sighting seen, Look());

  if (seen.level.offset < seen.high_watermark && seen.high_watermark > empty_tail_end_) {
    // No batch will bring this gap to the feed's notice.
    CO_ASSIGN(const bool ahead, MayBeAheadElsewhere(partition_));
    const auto uncheck = [&](PartitionRecord& next) {
      if (ahead) next.compaction.replica_may_fill_gaps = true;
      if (next.compaction.level.offset > seen.level.offset) next.compaction.level = {};
      UncheckFrom(seen.level.offset, next.compaction);
    };
    CO_TRY(partition_.Amend(uncheck));
    empty_tail_end_ = seen.high_watermark;
    ++gaps.count;
    gaps.horizon = kNoOffset;
    co_return absl::OkStatus();
  }
  if (!partition_.record().in_doubt()) co_return co_await NoteLevel(seen.level);

  if (gaps.count == gaps_before) {
    gaps.horizon =
        gaps.horizon.known() ? std::min(gaps.horizon, seen.level.offset) : seen.level.offset;
  }
  bool timely = !partition_.record().suspect;
  if (timely && partition_.record().compaction.unchecked_from.known()) {
    CO_ASSIGN(timely, IsTimely(seen.level.epoch));
  }
  if (gaps.count != gaps_before || partition_.log().committed_end() < gaps.horizon) {
    // A long catch-up stays timely by its steps.
    if (timely && gaps.count == gaps_before) co_return co_await NoteLevel(seen.level);
    co_return absl::OkStatus();
  }
  const bool compared = compared_gaps_ == gaps.count && !partition_.record().suspect &&
                        partition_.record().compaction.level.epoch == seen.level.epoch;
  if (!timely && !compared) co_return co_await Compare(seen.level);
  CO_TRY(AwaitReopened());
  if (gaps.count != gaps_before) co_return absl::OkStatus();
  CO_TRY(Vouch());
  goal_.reset();
  co_return co_await NoteLevel(seen.level);
}

// Under another leader, the source may have lost the records that replace the missing ones.
Task<bool> GapCheck::IsTimely(LeaderEpoch source_epoch) {
  const Level level = partition_.record().compaction.level;
  if (level.epoch != source_epoch || !partition_.source().ends_epochs()) co_return false;
  CO_ASSIGN(const auto settings, partition_.source().ReadCompaction());
  if (!settings) co_return false;
  const int64_t retention_ms =
      std::min(settings->delete_retention_ms,
               partition_.topic().delete_retention_ms.value_or(settings->delete_retention_ms));
  co_return partition_.LevelAge() < absl::Milliseconds(retention_ms / kTimelyFraction);
}

// A copy that passes is as good as one that was begun when the comparison was.
Task<> GapCheck::Compare(Level now) {
  const int64_t gaps = feed_.gaps().count;
  now.offset = partition_.log().start();
  if (!partition_.record().suspect) partition_.mirror().Count(Event::kMarkedSuspect);
  const auto suspect = [](PartitionRecord& next) { next.suspect = true; };
  CO_TRY(partition_.Amend(suspect));
  CO_ASSIGN(flaw_, CompareContent(partition_, partition_.record().compaction.unchecked_from));
  partition_.mirror().Count(Event::kComparedAgain);
  if (flaw_.empty() && partition_.record().compaction.replica_may_fill_gaps) {
    flaw_ = "a replica that was away may hold records whose tombstones the source has removed";
  }
  if (!flaw_.empty()) co_return absl::OkStatus();

  const auto clear = [&now](PartitionRecord& next) {
    next.suspect = false;
    next.compaction.level = now;
  };
  CO_TRY(partition_.Amend(clear));
  compared_gaps_ = gaps;
  goal_.reset();
  // What this leader of the source lacks, it may have removed for later records than we have.
  feed_.gaps().horizon = kNoOffset;
  co_return absl::OkStatus();
}

// A cut can reopen a transaction below records that others were removed for. A consumer gets
// neither until it ends.
Task<> GapCheck::AwaitReopened() {
  const CompactionEvidence evidence = partition_.record().compaction;
  if (evidence.relies_on < evidence.unchecked_from || !evidence.relies_on.known()) {
    co_return absl::OkStatus();
  }
  CO_ASSIGN(const auto open, partition_.log().OpenTransactions());
  for (const txn::OpenTransaction& transaction : open) {
    if (transaction.first_offset >= evidence.relies_on) continue;
    co_return RetriableError(absl::StrCat("the transaction that began at offset ",
                                          transaction.first_offset.value(), " has yet to end"));
  }
  co_return absl::OkStatus();
}

Task<> GapCheck::Vouch() {
  GapTally& gaps = feed_.gaps();
  gaps.allowed_from = kNoOffset;
  const Offset relied_on = std::exchange(gaps.horizon, kNoOffset);
  const auto vouch = [&](PartitionRecord& next) {
    CompactionEvidence& evidence = next.compaction;
    evidence.refilling = false;
    evidence.replica_may_fill_gaps = false;
    if (!std::exchange(evidence.unchecked_from, kNoOffset).known()) return;
    evidence.relies_on = std::min(std::max(evidence.relies_on, relied_on), partition_.log().end());
    evidence.compacted_here = evidence.compacted_here || partition_.source().compacted();
  };
  CO_TRY(partition_.Amend(vouch));
  partition_.progress().repairs = 0;
  co_return absl::OkStatus();
}

Task<> GapCheck::NoteLevel(Level now) {
  const Offset committed = partition_.log().committed_end();
  std::optional<Level> reached;
  if (goal_ && goal_->offset <= committed) reached = std::exchange(goal_, std::nullopt);
  if (now.offset <= committed) {
    reached = now;
  } else if (!goal_) {
    goal_ = now;
  }
  const auto note = [&](PartitionRecord& next) {
    Level& stored = next.compaction.level;
    if (reached && IsBetter(*reached, stored, partition_.topic())) stored = *reached;
  };
  co_return co_await partition_.Amend(note);
}

}  // namespace kmirror::internal
