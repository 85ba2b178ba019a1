#include "kmirror/epoch/internal/local_reads.h"

#include <algorithm>
#include <deque>

#include "absl/strings/str_cat.h"
#include "kmirror/txn/internal/open_at_cut.h"

namespace kmirror::epoch {
namespace {

using wire::BatchHeader;

constexpr size_t kWindowBatchesMax = 4096;
constexpr int64_t kReadBytesMax = 1 << 20;
// Only a guess at how much to read. Too little costs another read.
constexpr int64_t kBytesPerOffset = 256;
constexpr int64_t kReadOffsetsMax = kReadBytesMax / kBytesPerOffset;

// Only the newest, if there are very many.
Task<Batches> BatchesEndingIn(Dialogue& logs, OffsetRange range) {
  std::deque<BatchHeader> found;
  while (!range.empty()) {
    const int64_t offsets = std::min(range.end - range.begin, kReadOffsetsMax);
    CO_ASSIGN(const Batches batches, BatchesFrom(logs, range.begin, offsets * kBytesPerOffset));
    if (batches.empty()) break;
    for (const BatchHeader& batch : batches) {
      if (batch.last_offset < range.end) found.push_back(batch);
      if (found.size() > kWindowBatchesMax) found.pop_front();
    }
    range.begin = batches.back().next_offset();
  }
  co_return Batches(found.begin(), found.end());
}

}  // namespace

Task<Batches> BatchesFrom(Dialogue& logs, Offset offset, int64_t max_bytes) {
  Batches batches = co_await logs.Ask(ReadLocal{offset, max_bytes});
  if (batches.empty() || batches.back().last_offset >= offset) co_return batches;
  co_return MustWait(absl::StrCat("the local log is unreadable at offset ", offset.value()));
}

Task<Batches> BatchesBelow(Dialogue& logs, Offset end, int64_t span) {
  // A gap or a large batch can be of any length.
  const Offset start = logs.copy().start;
  while (end > start) {
    span = std::min(span, end - start);
    const OffsetRange window{end - span, end};
    CO_ASSIGN(Batches batches, BatchesEndingIn(logs, window));
    if (!batches.empty()) co_return batches;
    end = window.begin;
    span += std::min(span, end - start);
  }
  co_return Batches();
}

Task<std::optional<BatchHeader>> LastBatchBelow(Dialogue& logs, Offset end) {
  CO_ASSIGN(const Batches batches, BatchesBelow(logs, end, 1));
  co_return batches.empty() ? std::nullopt : std::optional(batches.back());
}

Task<Offset> BatchEndBelow(Dialogue& logs, Offset offset) {
  CO_ASSIGN(const auto last, LastBatchBelow(logs, offset));
  co_return last ? std::max(last->next_offset(), logs.copy().start) : logs.copy().start;
}

LeaderEpoch LastEpoch(const EpochHistory& epochs, const std::optional<BatchHeader>& last) {
  return last && !last->leader_epoch.known() ? kNoEpoch : epochs.last_epoch();
}

Task<Reopened> FindReopened(Dialogue& logs, Offset cut) {
  const Copy& copy = logs.copy();
  if (cut == copy.start) co_return Reopened{cut, cut};
  const auto open_at_end = co_await logs.Ask(ListOpenTransactions{});
  txn::OpenAtCut open(cut, open_at_end);
  bool has_marker = false;
  for (Offset next = cut; next < copy.end;) {
    CO_ASSIGN(const Batches batches, BatchesFrom(logs, next, kReadBytesMax));
    if (batches.empty()) break;
    for (const BatchHeader& batch : batches) {
      open.SeeCut(batch);
      has_marker = has_marker || batch.ends_transaction();
    }
    next = batches.back().next_offset();
  }
  Offset searched_from = cut;
  while (!open.done() && searched_from > copy.start) {
    CO_ASSIGN(const Batches batches, BatchesBelow(logs, searched_from, kReadOffsetsMax));
    if (batches.empty()) searched_from = copy.start;
    for (auto kept = batches.rbegin(); kept != batches.rend() && !open.done(); ++kept) {
      open.SeeKept(*kept);
      searched_from = kept->base_offset;
    }
  }
  const Offset first_open = std::max(open.first_offset(), copy.start);
  co_return Reopened{first_open, has_marker ? std::min(first_open, searched_from) : first_open};
}

}  // namespace kmirror::epoch
