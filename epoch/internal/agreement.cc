#include "kmirror/epoch/internal/agreement.h"

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/by_content.h"
#include "kmirror/epoch/internal/by_epoch.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/epoch/internal/source_reads.h"

namespace kmirror::epoch {
namespace {

using Divergence = Evidence::Divergence;
using wire::BatchHeader;

bool GoesBack(const SourceBatches& read, const Copy& copy) {
  return !read.batches.empty() && read.batches[0].leader_epoch.known() &&
         read.batches[0].leader_epoch < copy.epochs.last_epoch();
}

Task<Agreement> Diverges(Dialogue& logs, Divergence how) {
  // A source that is a mirror forgets its epochs when it restarts its log.
  CO_TRY(ConfirmStart(logs));
  logs.found().divergence = how;
  co_return Agreement::kDiverges;
}

// For a leader that has reached our last epoch, and yet does not say where that ends.
Task<Agreement> CheckWithoutEpoch(Dialogue& logs, std::optional<BatchHeader> last) {
  const Copy& copy = logs.copy();
  CO_TRY(ConfirmStart(logs));
  if (last) {
    CO_ASSIGN(const auto verdicts, CompareWithSource(logs, Batches(1, *last)));
    if (verdicts.empty() || verdicts[0] == Likeness::kDifferent) {
      logs.found().different_batch = last->base_offset;
      co_return co_await Diverges(logs, Divergence::kByContent);
    }
    if (verdicts[0] == Likeness::kSame && last->next_offset() == copy.end) {
      logs.found().same_batch = last->base_offset;
      co_return Agreement::kAgreesWithoutEpoch;
    }
  }
  CO_ASSIGN(const SourceBatches read, SourceBatchesFrom(logs, copy.end - 1, 1));
  if (read.batches.empty() && !read.out_of_range) {
    co_return MustWait("neither the source's epochs nor its batches show where its log goes");
  }
  if (read.out_of_range || GoesBack(read, copy)) {
    co_return co_await Diverges(logs, Divergence::kByEpoch);
  }
  co_return Agreement::kAgreesWithoutEpoch;
}

// Whether the source has nothing left to commit above its high watermark.
Task<bool> EndsAt(Dialogue& logs, Offset high_watermark) {
  if (!high_watermark.known()) co_return false;
  CO_ASSIGN(const SourceBatches beyond, SourceBatchesFrom(logs, high_watermark + 1, 1));
  co_return beyond.out_of_range;
}

Task<Agreement> CheckEpochs(Dialogue& logs, std::optional<BatchHeader> last) {
  const Copy& copy = logs.copy();
  const EpochEnd answer = co_await logs.Ask(AskEpochEnd{copy.epochs.last_epoch()});
  if (!answer.known()) {
    CO_ASSIGN(const auto order, LeaderEpochAgainst(logs, copy.epochs.last_epoch()));
    if (order >= 0) co_return co_await CheckWithoutEpoch(logs, last);
  }
  const Offset cut = logs.found().epochs_agree_to = LowerCut(copy.epochs, copy.end, answer);
  if (cut == copy.end) co_return Agreement::kAgrees;

  const bool only_a_gap = last && cut >= last->next_offset();
  if (answer.known() && (answer.end >= copy.end || only_a_gap)) {
    CO_ASSIGN(const SourceBatches read, SourceBatchesFrom(logs, cut, 1));
    const Offset first_held =
        read.batches.empty() ? read.high_watermark : read.batches[0].base_offset;
    if (first_held >= copy.end && !GoesBack(read, copy)) co_return Agreement::kAgreesWithoutEpoch;
    if (read.batches.empty()) {
      CO_ASSIGN(const bool ends, EndsAt(logs, read.high_watermark));
      if (!ends || !only_a_gap) co_return MustWait("the source's high watermark is behind");
    }
    if (only_a_gap && copy.can_truncate) co_return Agreement::kEndsInAFalseGap;
  }
  co_return co_await Diverges(logs, Divergence::kByEpoch);
}

Task<Agreement> CheckContent(Dialogue& logs, BatchHeader last) {
  CO_ASSIGN(const auto verdicts, CompareWithSource(logs, Batches(1, last)));
  if (verdicts.empty()) {
    // Without an epoch nothing bears this error out, and alone it never justifies a truncation.
    co_return MustWait(absl::StrCat("the source answers OFFSET_OUT_OF_RANGE for offset ",
                                    last.last_offset.value()));
  }
  Evidence& found = logs.found();
  if (verdicts[0] == Likeness::kUnknown) ++found.incomparable;
  if (verdicts[0] == Likeness::kSame) found.same_batch = last.base_offset;
  if (verdicts[0] != Likeness::kDifferent) co_return Agreement::kAgrees;
  found.different_batch = last.base_offset;
  found.divergence = Divergence::kByContent;
  co_return Agreement::kDiverges;
}

// For a source without epochs. No epoch vouches for a last batch that cannot be compared, so an
// earlier one has to. And a log that is too short may only be waiting for its replicas.
Task<Agreement> CheckContentAlone(Dialogue& logs, std::optional<BatchHeader> last) {
  const Copy& copy = logs.copy();
  if (last) {
    CO_ASSIGN(const auto verdicts, CompareWithSource(logs, Batches(1, *last)));
    if (verdicts.empty()) {
      co_return MustWait(absl::StrCat("the source's log ends before offset ",
                                      last->last_offset.value(), ", which the copy holds"));
    }
    if (verdicts[0] == Likeness::kSame) {
      logs.found().same_batch = last->base_offset;
    } else {
      CO_ASSIGN(const bool differs, DiffersBelow(logs, copy.end));
      if (differs) co_return co_await Diverges(logs, Divergence::kByContent);
    }
  }
  const Offset gap = last ? last->next_offset() : copy.start;
  if (gap >= copy.end) co_return Agreement::kAgreesWithoutEpoch;
  CO_ASSIGN(const SourceBatches read, SourceBatchesFrom(logs, gap, 1));
  const Offset first_held =
      read.batches.empty() ? read.high_watermark : read.batches[0].base_offset;
  if (first_held >= copy.end) co_return Agreement::kAgreesWithoutEpoch;
  if (copy.can_truncate) co_return Agreement::kEndsInAFalseGap;
  co_return co_await Diverges(logs, Divergence::kByContent);
}

}  // namespace

Task<Agreement> CheckEnd(Dialogue& logs, std::optional<BatchHeader> last) {
  if (!logs.source().ends_epochs) co_return co_await CheckContentAlone(logs, last);
  Agreement agreement = Agreement::kAgrees;
  if (LastEpoch(logs.copy().epochs, last).known()) {
    CO_ASSIGN(agreement, CheckEpochs(logs, last));
  }
  if (agreement != Agreement::kAgrees || !last) co_return agreement;
  co_return co_await CheckContent(logs, *last);
}

}  // namespace kmirror::epoch
