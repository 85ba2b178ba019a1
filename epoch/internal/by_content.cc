#include "kmirror/epoch/internal/by_content.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/epoch/internal/source_reads.h"

namespace kmirror::epoch {
namespace {

using wire::BatchHeader;

constexpr int64_t kStepBackSpanMax = 4096;

struct Comparison {
  BatchHeader batch;
  bool same = false;
};

Comparison Noted(Evidence& found, const BatchHeader& batch, bool same) {
  if (same) {
    found.same_batch = std::max(found.same_batch, batch.base_offset);
  } else if (!found.different_batch.known() || batch.base_offset < found.different_batch) {
    found.different_batch = batch.base_offset;
  }
  return {batch, same};
}

// The newest batch that ends in `range` and is known to be the same or different. It steps back in
// growing windows, since a compacted log can be unknown for a long way.
Task<std::optional<Comparison>> NewestComparable(Dialogue& logs, OffsetRange range) {
  range.begin = std::max(range.begin, logs.source().start);
  for (int64_t span = 1; !range.empty(); span = std::min(span * 8, kStepBackSpanMax)) {
    CO_ASSIGN(Batches ours, BatchesBelow(logs, range.end, span));
    std::erase_if(ours, [&](const BatchHeader& batch) { return batch.last_offset < range.begin; });
    if (ours.empty()) break;

    CO_ASSIGN(const std::vector<Likeness> verdicts, CompareWithSource(logs, ours));
    if (verdicts.size() < ours.size()) co_return Noted(logs.found(), ours[verdicts.size()], false);
    for (size_t i = ours.size(); i-- > 0;) {
      if (verdicts[i] != Likeness::kUnknown) {
        co_return Noted(logs.found(), ours[i], verdicts[i] == Likeness::kSame);
      }
    }
    ++logs.found().incomparable;
    range.end = ours.front().base_offset;
  }
  co_return std::optional<Comparison>();
}

// An epoch has one writer, so a batch that is the same vouches for the rest of its epoch, as far as
// both logs have that. It is what keeps a compacted log from being truncated further.
Task<CommonPrefix> ThroughEpochOf(Dialogue& logs, BatchHeader same, Offset limit) {
  CommonPrefix common{same.next_offset(), same.next_offset()};
  limit = std::min(limit, logs.copy().epochs.StartAbove(same.leader_epoch, limit));
  if (limit <= common.end || !same.leader_epoch.known() || !logs.copy().keeps_epochs) {
    co_return common;
  }
  const EpochEnd theirs = co_await logs.Ask(AskEpochEnd{same.leader_epoch});
  if (theirs.epoch != same.leader_epoch || theirs.end <= common.end) co_return common;
  common.proven_end = std::min(limit, theirs.end);
  CO_ASSIGN(common.end, BatchEndBelow(logs, common.proven_end));
  co_return common;
}

}  // namespace

Task<bool> DiffersBelow(Dialogue& logs, Offset end) {
  const OffsetRange held{logs.copy().start, end};
  CO_ASSIGN(const auto newest, NewestComparable(logs, held));
  co_return newest && !newest->same;
}

Task<CommonPrefix> AgreeOnContent(Dialogue& logs, Offset cut) {
  const Offset start = logs.copy().start;
  const OffsetRange kept{start, cut};
  CO_ASSIGN(const auto boundary, NewestComparable(logs, kept));
  if (!boundary) co_return CommonPrefix{start, start};
  if (boundary->same) co_return co_await ThroughEpochOf(logs, boundary->batch, cut);

  logs.found().divergence = Evidence::Divergence::kByContent;
  CO_ASSIGN(CommonPrefix common, SearchCommonPrefix(logs, boundary->batch.base_offset));
  common.mismatch = true;
  co_return common;
}

Task<CommonPrefix> SearchCommonPrefix(Dialogue& logs, Offset end) {
  ++logs.found().searches;
  const Offset start = logs.copy().start;
  std::optional<BatchHeader> same;
  for (OffsetRange open{start, end}; !open.empty();) {
    const OffsetRange lower_half{open.begin, open.end - (open.end - open.begin) / 2};
    CO_ASSIGN(const auto found, NewestComparable(logs, lower_half));
    if (found && !found->same) {
      end = open.end = found->batch.base_offset;
      continue;
    }
    if (found) same = found->batch;
    open.begin = lower_half.end;
  }
  if (!same) co_return CommonPrefix{start, start};
  co_return co_await ThroughEpochOf(logs, *same, end);
}

}  // namespace kmirror::epoch
