#include "kmirror/epoch/internal/planner.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/by_content.h"
#include "kmirror/epoch/internal/by_epoch.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/epoch/internal/messages.h"
#include "kmirror/epoch/internal/missing_head.h"
#include "kmirror/epoch/internal/source_reads.h"

namespace kmirror::epoch {
namespace {

constexpr int64_t kMarkersReadBytes = 16 << 10;
constexpr int64_t kSourceReadBytes = 1 << 20;

// Whether the source's cleaner has removed nothing there, nor marked anything for removal.
Task<bool> SourceHoldsWhole(Dialogue& logs, OffsetRange range) {
  range.begin = std::max(range.begin, logs.source().start);
  while (!range.empty()) {
    CO_ASSIGN(const SourceBatches read, SourceBatchesFrom(logs, range.begin, kSourceReadBytes));
    if (read.batches.empty()) co_return false;
    for (const wire::BatchHeader& batch : read.batches) {
      if (range.empty()) break;
      if (batch.base_offset > range.begin || batch.thinned() || batch.has_delete_horizon()) {
        co_return false;
      }
      range.begin = batch.next_offset();
    }
  }
  co_return true;
}

class Planner {
 public:
  Planner(Dialogue& logs, const Situation& situation, bool aligned)
      : logs_(logs),
        copy_(logs.copy()),
        in_(situation),
        aligned_(aligned),
        plan_{.condition = situation.stored.condition} {}

  Task<Plan> Run();

 private:
  void WeighEarlierMirrors();
  Task<> FindCommonPrefix();
  Task<> WeighCompaction();
  Task<> WeighTransactions();
  Task<> WeighCleanedTail();
  Task<> WeighHead();
  Task<> WeighHistory();
  Task<> WeighRollback();
  Task<bool> SourceBeginsAfter(LeaderEpoch epoch);
  Task<> KeepHeadThatSourceNeverHad();
  bool copies_again() const { return !plan_.condition.copy_again.empty(); }
  Task<bool> PartAtOwnStop();
  void CopyAgain(std::string why);

  Dialogue& logs_;
  const Copy& copy_;
  const Situation& in_;
  const bool aligned_;
  Plan plan_;
  CompactionEvidence& compaction_ = plan_.condition.compaction;
  // The further of the two clusters' LMEs. Only a start has one.
  EpochEnd& lme_ = logs_.found().last_mirrored;
  // Another mirror of this cluster left the log in doubt.
  bool left_in_doubt_ = false;
  bool at_own_stop_ = false;
  // The truncation takes transactions that the stop aborted.
  bool drops_aborted_ = false;
  CommonPrefix common_;
  Offset compacted_end_ = in_.compacted_end;
};

Task<Plan> Planner::Run() {
  if (!aligned_) WeighEarlierMirrors();
  if (aligned_ && copies_again() && !copy_.can_truncate) {
    // It was empty when that was decided. A copy with a flaw is better than one that has failed.
    plan_.condition.copy_again.clear();
    plan_.condition.suspect = true;
  }
  CO_TRY(FindCommonPrefix());
  CO_ASSIGN(at_own_stop_, PartAtOwnStop());
  if (plan_.offset > copy_.start && !copies_again()) {
    CO_TRY(WeighCompaction());
    CO_TRY(WeighHead());
  } else if (!copies_again() && plan_.common_end > std::max(copy_.start, logs_.source().start) &&
             plan_.common_end < copy_.end) {
    // It all goes, in two cuts. An attempt between them may find a batch to keep, and could no
    // longer see how far the cleaners had come.
    CO_TRY(WeighCompaction());
  }
  const bool nothing_left = plan_.offset <= logs_.source().start;
  if (nothing_left || copies_again()) plan_.offset = copy_.start;
  CO_TRY(KeepHeadThatSourceNeverHad());
  const bool drops_aborted = drops_aborted_ || (copies_again() && compaction_.compacted_here);
  if (drops_aborted && at_own_stop_ && compaction_.stop_markers.end <= copy_.end) {
    // The markers go only with their transactions, which a replica may hold though we do not.
    plan_.common_end = compaction_.stop_markers.end;
  }
  if (plan_.offset < plan_.common_end) compaction_.replaced_in = in_.leader_epoch;
  CO_TRY(WeighRollback());
  if (plan_.offset == copy_.start) {
    compaction_.source_replaced_in = in_.source_mirror.replaced_in;
  } else if (!aligned_) {
    CO_TRY(WeighHistory());
  }
  co_return std::move(plan_);
}

// Whether the logs part where this mirror's stop wrote its markers. An earlier attempt may have
// truncated those already, and a gap below them.
Task<bool> Planner::PartAtOwnStop() {
  const Offset stop = in_.stored.last_mirrored.end;
  if (compaction_.stop_markers.empty() || common_.proven_end != std::min(stop, copy_.end)) {
    co_return false;
  }
  // Another mirror may since have put records in their place.
  for (OffsetRange rest{stop, std::min(compaction_.stop_markers.end, copy_.end)}; !rest.empty();) {
    CO_ASSIGN(const Batches batches, BatchesFrom(logs_, rest.begin, kMarkersReadBytes));
    const auto intrudes = [&](const wire::BatchHeader& batch) {
      return batch.base_offset < rest.end && !batch.control();
    };
    if (std::ranges::any_of(batches, intrudes)) co_return false;
    rest.begin = batches.empty() ? rest.end : batches.back().next_offset();
  }
  co_return true;
}

void Planner::CopyAgain(std::string why) {
  if (!copies_again()) plan_.condition.copy_again = std::move(why);
}

void Planner::WeighEarlierMirrors() {
  lme_ = FurtherOf(in_.source_mirror.last_mirrored, in_.stored.last_mirrored);
  for (const auto& [stored, same_source] : in_.other_mirrors) {
    const CompactionEvidence& other = stored.condition.compaction;
    if (same_source) lme_ = FurtherOf(lme_, stored.last_mirrored);
    compaction_.relies_on = std::max(compaction_.relies_on, other.relies_on);
    compaction_.replaced_in = std::max(compaction_.replaced_in, other.replaced_in);
    left_in_doubt_ = left_in_doubt_ || stored.condition.in_doubt();
  }
}

Task<> Planner::FindCommonPrefix() {
  Offset claimed = copy_.end;
  if (lme_.known()) {
    claimed = CutAtLme(copy_, lme_);
  } else if (!aligned_) {
    CO_ASSIGN(common_, SearchCommonPrefix(logs_, copy_.end));
    claimed = common_.proven_end;
  }
  CO_ASSIGN(const Offset agreed, AgreeOnEpochs(logs_, claimed));
  logs_.found().epochs_agree_to = agreed;
  CO_ASSIGN(common_, AgreeOnContent(logs_, agreed));

  // Logs that share nothing begin afresh, and so have missed nothing.
  if (agreed > copy_.start || aligned_) plan_.lost = {agreed, logs_.source().start};
  plan_.offset = plan_.common_end = common_.end;
  if (!common_.mismatch && agreed > common_.proven_end) {
    CO_ASSIGN(plan_.common_end, BatchEndBelow(logs_, agreed));
  }
  plan_.same_topic = lme_.known() || common_.end > copy_.start;
  plan_.diverged = common_.mismatch;
  if (agreed < claimed) {
    // Epochs that disagree only over a gap at our end contradict none of our batches.
    CO_ASSIGN(const auto last, LastBatchBelow(logs_, claimed));
    plan_.diverged = plan_.diverged || !last || agreed < last->next_offset();
  }

  const bool searched = !aligned_ && (!lme_.known() || common_.mismatch);
  if (searched && common_.end > copy_.start && !in_.policy.align_by_search) {
    CopyAgain("mirror.alignment=lme, and no last mirror epoch fits the log");
  }
  co_return absl::OkStatus();
}

// A cleaner removes a record because of later ones. If those go, the record must come back.
Task<> Planner::WeighCompaction() {
  const Offset end = common_.proven_end;
  if (!compacted_end_.known()) {
    bool compacted = compaction_.compacted_here;
    if (!compacted) compacted = co_await logs_.Ask(AskIfCompacted{});
    compacted_end_ = compacted ? copy_.end : copy_.start;
  }
  const Offset compacted_end = compacted_end_;
  if (compaction_.relies_on > end && end < copy_.end) {
    CopyAgain(
        "it was copied from a log that was compacted because of records that are now truncated");
  }
  if (compacted_end <= std::max(copy_.start, logs_.source().start)) co_return absl::OkStatus();
  compaction_.compacted_here = true;
  // A rollback must know that too.
  compaction_.relies_on = std::max(compaction_.relies_on, std::min(compacted_end, end));

  const OffsetRange markers = compaction_.stop_markers;
  if (compacted_end > (at_own_stop_ ? markers.end : end)) {
    CopyAgain(absl::StrCat("it was compacted because of records from offset ", end.value(),
                           " on, which it does not keep"));
  } else if (!at_own_stop_ && end < copy_.end) {
    CO_TRY(WeighTransactions());
  } else if (at_own_stop_ && markers.begin < std::min(compacted_end, end)) {
    // The stop aborted these transactions, and the source may since have committed them.
    CO_ASSIGN(plan_.offset, BatchEndBelow(logs_, markers.begin));
    drops_aborted_ = true;
  }
  co_return co_await WeighCleanedTail();
}

// The truncation may reach below the common history's end, into what the cleaners have gone by.
// Each replica cleans at its own pace, so a follower may need a tombstone or a marker from there
// that the leader does not, and no comparison of the leader's log would show its loss.
Task<> Planner::WeighCleanedTail() {
  const OffsetRange tail{plan_.offset, common_.proven_end};
  if (compacted_end_ <= tail.begin || tail.empty()) co_return absl::OkStatus();
  compaction_.relies_on = std::max(compaction_.relies_on, tail.end);
  if (!compaction_.unchecked_from.known()) compaction_.unchecked_from = tail.end;
  if (copies_again()) co_return absl::OkStatus();
  CO_ASSIGN(const bool comes_back, SourceHoldsWhole(logs_, tail));
  if (!comes_back) {
    CopyAgain(absl::StrCat("it is truncated at offset ", tail.begin.value(),
                           ", and both clusters have compacted what follows"));
  }
  co_return absl::OkStatus();
}

// The cleaner goes by a transaction's marker, however far ahead that is.
Task<> Planner::WeighTransactions() {
  CO_ASSIGN(const Reopened reopened, FindReopened(logs_, common_.end));
  if (reopened.may_begin_at < std::min(compacted_end_, common_.end)) {
    CopyAgain("it was compacted because of a transaction marker that is now truncated");
  }
  co_return absl::OkStatus();
}

Task<> Planner::WeighHead() {
  const OffsetRange head{logs_.source().start, std::max(in_.deleted_end, copy_.start)};
  if (copies_again() || !copy_.can_truncate || MayPassSoon(head, copy_.end)) {
    co_return absl::OkStatus();
  }
  CO_ASSIGN(const bool missing, IsMissing(logs_, head));
  if (missing) CopyAgain(LacksHead(head));
  co_return absl::OkStatus();
}

// An empty source that still mirrors may yet get batches of any epoch.
Task<bool> Planner::SourceBeginsAfter(LeaderEpoch epoch) {
  if (!copy_.keeps_epochs || !epoch.known()) co_return true;
  CO_ASSIGN(const SourceBatches first, SourceBatchesFrom(logs_, logs_.source().start, 1));
  if (!first.batches.empty()) co_return first.batches.front().leader_epoch >= epoch;
  CO_ASSIGN(const auto order, LeaderEpochAgainst(logs_, epoch));
  co_return order >= 0 && in_.source_mirror.upstream.empty();
}

// No batch of it can be compared, and no copy would bring it back. The source's log goes on from it
// only if it ends just there, outside any transaction, and in no later epoch.
Task<> Planner::KeepHeadThatSourceNeverHad() {
  const Offset head_end = logs_.source().start;
  if (!logs_.source().never_had_head || plan_.offset >= head_end || copy_.start >= head_end ||
      copy_.end < head_end) {
    co_return absl::OkStatus();
  }
  CO_ASSIGN(const auto last, LastBatchBelow(logs_, head_end));
  if (!last || last->next_offset() != head_end) co_return absl::OkStatus();
  CO_ASSIGN(const bool is_older, SourceBeginsAfter(last->leader_epoch));
  if (!is_older) co_return absl::OkStatus();
  CO_ASSIGN(const Reopened reopened, FindReopened(logs_, head_end));
  if (reopened.first_open < head_end) co_return absl::OkStatus();
  plan_.offset = head_end;
  plan_.common_end = std::max(plan_.common_end, head_end);
  plan_.lost = {};
  plan_.same_topic = true;
  co_return absl::OkStatus();
}

// What the source's stop took back is in a backup there, which already offers it for salvage.
Task<> Planner::WeighRollback() {
  const RolledBack& theirs = in_.source_mirror.rolled_back;
  // Where this log's start has passed the truncation, only the LME shows that it is about this log.
  const Offset parted = std::max(theirs.offsets.begin, lme_.known() ? copy_.start : kNoOffset);
  if (!theirs.preserved || plan_.common_end != parted) co_return absl::OkStatus();
  const Offset held = CutAtLme(copy_, {theirs.last_epoch, theirs.offsets.end});
  if (held > plan_.common_end && copy_.epochs.EpochAt(held - 1) == theirs.last_epoch) {
    CO_ASSIGN(const Offset end, BatchEndBelow(logs_, held));
    plan_.common_end = std::max(plan_.common_end, end);
  }
  co_return absl::OkStatus();
}

// What is kept may be common history and still lack a tombstone, on either side.
Task<> Planner::WeighHistory() {
  const MirrorLookup& source = in_.source_mirror;
  bool doubt = left_in_doubt_ || source.incomplete;
  if (!doubt && !lme_.known()) doubt = co_await logs_.Ask(AskIfCompacted{});
  if (doubt) {
    plan_.condition.suspect = true;
    compaction_.unchecked_from = copy_.start;
  }
  if (source.written_within && source.last_mirrored.known()) {
    // A failback. Whatever the source copied again, it had from here.
    compaction_.source_replaced_in = source.replaced_in;
    compaction_.level = {absl::ToUnixMillis(in_.asked_at - *source.written_within),
                         source.last_mirrored.end, logs_.source().leader_epoch};
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<Plan> PlanTruncation(Dialogue& logs, const Situation& situation, bool aligned) {
  Planner planner(logs, situation, aligned);
  co_return co_await planner.Run();
}

}  // namespace kmirror::epoch
