// How a Log takes batches in. This is the hot path: it reads most headers once, and allocates
// nothing for a batch.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/log/log.h"
#include "kmirror/adapters/disk/internal/log/plain_batches.h"

namespace kmirror::disk {
namespace {

// The base for a new segment that begins with `batch`, in a log that ends at `end`.
Offset BaseFor(const wire::BatchHeader& batch, Offset end) {
  if (batch.last_offset - end <= kRelativeOffsetMax) return std::min(end, batch.base_offset);
  // A compressed v0 or v1 message does not say where it begins.
  return batch.legacy() ? batch.last_offset - kRelativeOffsetMax : batch.base_offset;
}

absl::Status BelowTheEnd(const wire::BatchHeader& batch, Offset end) {
  return absl::InvalidArgumentError(absl::StrCat("the batch at offset ", batch.base_offset.value(),
                                                 " begins below the end, ", end.value()));
}

// For a scanner that has no more batches.
absl::Status CheckAllScanned(const wire::BatchScanner& scanner, const absl::Cord& batches) {
  TRY(scanner.status());
  if (scanner.scanned_bytes() != batches.size()) return CorruptError("a batch is cut short");
  return absl::OkStatus();
}

// Notes the batches for which `segment` has room, and gives their size. None may begin below `end`.
absl::StatusOr<size_t> NoteAnyBatches(const absl::Cord& batches, Offset end, Segment& segment) {
  wire::BatchScanner scanner(batches, wire::CrcCheck::kSkip);
  while (const wire::BatchHeader* batch = scanner.Next()) {
    if (batch->base_offset < end) return BelowTheEnd(*batch, end);
    if (!segment.HasRoomFor(*batch)) return scanner.scanned_bytes() - batch->size;
    segment.Note(*batch);
    end = batch->next_offset();
  }
  TRY(CheckAllScanned(scanner, batches));
  return batches.size();
}

}  // namespace

absl::Status Log::Append(absl::Cord batches) {
  TRY(MakeWayFor(batches));
  const Offset old_end = end_;
  while (!batches.empty()) {
    const absl::StatusOr<size_t> bytes = AppendRun(batches);
    if (!bytes.ok()) {
      return end_ == old_end ? bytes.status() : OutcomeUnknownError(bytes.status().message());
    }
    batches.RemovePrefix(*bytes);
  }
  return absl::OkStatus();
}

// An empty log may still have batches below its start, which the new ones need not continue.
absl::Status Log::MakeWayFor(const absl::Cord& batches) {
  if (start_ != end_ || segments_.empty()) return absl::OkStatus();
  wire::BatchScanner scanner(batches, wire::CrcCheck::kSkip);
  const wire::BatchHeader* first = scanner.Next();
  if (first == nullptr) return absl::OkStatus();
  const bool older_epoch =
      first->leader_epoch.known() && first->leader_epoch < epochs_.last_epoch();
  return first->base_offset < end_ || older_epoch ? InDoubt(DropAll()) : absl::OkStatus();
}

// The batches are checked and indexed in one pass before the write, which is undone if that fails.
absl::StatusOr<size_t> Log::AppendRun(const absl::Cord& batches) {
  wire::BatchScanner scanner(batches, wire::CrcCheck::kSkip);
  const wire::BatchHeader* batch = scanner.Next();
  if (batch == nullptr) return CheckAllScanned(scanner, batches);
  if ((segments_.empty() ? batch->last_offset : batch->base_offset) < end_) {
    return BelowTheEnd(*batch, end_);
  }
  const bool rolls = segments_.empty() || !segments_.back().HasRoomFor(*batch);
  if (rolls) TRY(Remember(Roll(BaseFor(*batch, end_))));

  Segment& segment = segments_.back();
  const Segment::Mark before = segment.mark();
  const absl::string_view fragment = *batches.chunk_begin();
  const PlainBatches plain = NotePlainBatches(fragment, batch->base_offset, segment);
  const absl::StatusOr<size_t> others =
      NoteAnyBatches(batches.Subcord(plain.bytes, batches.size()), plain.end, segment);
  const absl::Cord run = batches.Subcord(0, plain.bytes + others.value_or(0));
  absl::Status status = others.status();
  if (status.ok()) {
    batches_synced_ = checkpointed_ = false;
    status = segment.WriteNoted(run);
  }
  if (!status.ok()) {
    TRY(InDoubt(segment.Rewind(before)));
    return status;
  }
  if (producers_.producer_count() + plain.traced.size() < txn::kProducersMax) {
    for (const size_t at : plain.traced)
      Follow(segment, *wire::ParseBatchHeader(fragment.substr(at)));
    Follow(segment, run.Subcord(plain.bytes, run.size()));
  } else {
    // Which producers are forgotten at the limit depends on every batch before that moment.
    Follow(segment, run);
  }
  if (rolls) epochs_.TrimHead(start_);
  return run.size();
}

void Log::Follow(Segment& segment, const absl::Cord& batches) {
  wire::BatchScanner scanner(batches, wire::CrcCheck::kSkip);
  while (const wire::BatchHeader* batch = scanner.Next()) Follow(segment, *batch);
  segment.FlushFullIndexes();
}

void Log::Follow(Segment& segment, const wire::BatchHeader& batch) {
  if (batch.leader_epoch > epochs_.last_epoch()) {
    epochs_.Observe(batch.leader_epoch, batch.base_offset);
  }
  if (batch.producer_id.known() || batch.control()) {
    if (const auto aborted = producers_.Apply(batch)) segment.Note(*aborted);
  }
  end_ = batch.next_offset();
}

}  // namespace kmirror::disk
