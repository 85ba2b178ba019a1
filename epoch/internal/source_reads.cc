#include "kmirror/epoch/internal/source_reads.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"

namespace kmirror::epoch {
namespace {

using wire::BatchHeader;

int64_t BytesOf(absl::Span<const BatchHeader> batches) {
  int64_t bytes = 0;
  for (const BatchHeader& batch : batches) bytes += batch.size;
  return bytes;
}

// For a read at `ours` that brought no batch.
Task<bool> EndsBefore(Dialogue& logs, const BatchHeader& ours, const SourceBatches& read) {
  const int64_t offset = ours.last_offset.value();
  if (!read.out_of_range) {
    if (read.high_watermark > ours.last_offset) co_return false;
    CO_ASSIGN(const SourceBatches beyond, SourceBatchesFrom(logs, ours.next_offset(), 1));
    if (!beyond.out_of_range) {
      co_return MustWait(absl::StrCat("the source's high watermark, ", read.high_watermark.value(),
                                      ", has yet to pass offset ", offset));
    }
  }
  // The error alone never justifies a truncation.
  const EpochEnd end = co_await logs.Ask(AskEpochEnd{ours.leader_epoch});
  if (!end.known() || end.end <= ours.last_offset) co_return true;
  co_return MustWait(absl::StrCat("the source answers OFFSET_OUT_OF_RANGE for offset ", offset,
                                  ", which its epochs say that it holds"));
}

}  // namespace

Task<> ConfirmStart(Dialogue& logs) {
  const Offset start = co_await logs.Ask(AskLogStart{});
  co_return start == logs.source().start ? absl::OkStatus()
                                         : MustWait("the source's log start has moved");
}

Task<std::strong_ordering> LeaderEpochAgainst(Dialogue& logs, LeaderEpoch epoch) {
  if (logs.source().leader_epoch.known()) co_return logs.source().leader_epoch <=> epoch;
  co_return co_await logs.Ask(CompareLeaderEpoch{epoch});
}

Task<std::strong_ordering> ConfirmLeader(Dialogue& logs) {
  const LeaderEpoch ours = logs.copy().epochs.last_epoch();
  if (!ours.known()) co_return std::strong_ordering::greater;
  CO_ASSIGN(const auto order, LeaderEpochAgainst(logs, ours));
  if (order >= 0) co_return order;
  co_return MustWait(absl::StrCat("the source's leader has not reached epoch ", ours.value()));
}

Task<SourceBatches> SourceBatchesFrom(Dialogue& logs, Offset offset, int64_t max_bytes) {
  offset = std::max(offset, logs.source().start);
  SourceBatches read = co_await logs.Ask(ReadSource{offset, max_bytes});
  if (read.out_of_range) {
    // The error does not say at which end.
    CO_TRY(ConfirmStart(logs));
    read.batches.clear();
  } else if (read.batches.empty() ? read.high_watermark > offset && !read.is_gap
                                  : read.batches.back().last_offset < offset) {
    co_return MustWait(absl::StrCat("the source gives no batch for offset ", offset.value()));
  }
  co_return read;
}

Task<std::vector<Likeness>> CompareWithSource(Dialogue& logs, Batches ours) {
  std::vector<Likeness> verdicts;
  absl::Span<const BatchHeader> rest = ours;
  const auto settle_below = [&](Offset end, absl::Span<const BatchHeader> theirs) {
    for (; !rest.empty() && rest.front().base_offset < end; rest.remove_prefix(1)) {
      verdicts.push_back(Compare(rest.front(), theirs, logs.source().compacted));
    }
  };
  for (; !rest.empty() && rest.front().last_offset < logs.source().start; rest.remove_prefix(1)) {
    verdicts.push_back(Likeness::kUnknown);
  }
  while (!rest.empty()) {
    CO_ASSIGN(const SourceBatches read,
              SourceBatchesFrom(logs, rest.front().base_offset, BytesOf(rest)));
    if (!read.batches.empty()) {
      settle_below(read.batches.back().next_offset(), read.batches);
      continue;
    }
    CO_ASSIGN(const bool ends, EndsBefore(logs, rest.front(), read));
    if (ends) break;
    settle_below(read.high_watermark, {});
  }
  co_return verdicts;
}

}  // namespace kmirror::epoch
