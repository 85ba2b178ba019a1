#include "kmirror/internal/common_prefix.h"

#include <algorithm>
#include <optional>

#include "kmirror/epoch/alignment.h"

namespace kmirror::internal {
namespace {

using epoch::Likeness;
using wire::BatchHeader;

constexpr int64_t kStepBackSpanMax = 4096;

struct Comparison {
  BatchHeader batch;
  bool same = false;
};

// The newest batch that ends in `range` and is known to be the same or different. It steps back in
// growing windows, since a compacted log can be unknown for a long way.
Task<std::optional<Comparison>> NewestComparable(Partition& partition, OffsetRange range) {
  range.begin = std::max(range.begin, partition.source().start());
  for (int64_t span = 1; !range.empty(); span = std::min(span * 8, kStepBackSpanMax)) {
    CO_ASSIGN(std::vector<BatchHeader> ours, partition.log().BatchesBelow(range.end, span));
    std::erase_if(ours, [&](const BatchHeader& batch) { return batch.last_offset < range.begin; });
    if (ours.empty()) break;

    CO_ASSIGN(const std::vector<Likeness> verdicts, partition.source().Compare(ours));
    if (verdicts.size() < ours.size()) co_return Comparison{ours[verdicts.size()], false};
    for (size_t i = ours.size(); i-- > 0;) {
      if (verdicts[i] != Likeness::kUnknown) {
        co_return Comparison{ours[i], verdicts[i] == Likeness::kSame};
      }
    }
    partition.mirror().Count(Event::kBoundaryUnknown);
    range.end = ours.front().base_offset;
  }
  co_return std::optional<Comparison>();
}

}  // namespace

Task<Offset> AgreeOnEpochs(Partition& partition, Offset cut) {
  LocalLog& log = partition.log();
  CO_ASSIGN(const auto last, log.LastBatchBelow(cut));
  if (!last || !last->leader_epoch.known()) co_return cut;

  while (cut > log.start() && log.epochs().EpochAt(cut - 1).known()) {
    CO_ASSIGN(const EpochEnd answer, partition.source().EndOf(log.epochs().EpochAt(cut - 1)));
    const Offset lower = epoch::LowerCut(log.epochs(), cut, answer);
    if (lower == cut) break;
    cut = lower;
  }
  co_return cut;
}

Task<Offset> AgreeOnContent(Partition& partition, Offset cut, OnMismatch on_mismatch) {
  const Offset start = partition.log().start();
  const OffsetRange kept{start, cut};
  CO_ASSIGN(const auto boundary, NewestComparable(partition, kept));
  if (!boundary) co_return start;
  if (boundary->same) co_return boundary->batch.next_offset();

  partition.mirror().Count(Event::kDivergenceByContent);
  if (on_mismatch == OnMismatch::kKeepNothing) co_return start;
  co_return co_await SearchCommonPrefix(partition, boundary->batch.base_offset);
}

Task<Offset> SearchCommonPrefix(Partition& partition, Offset end) {
  partition.mirror().Count(Event::kAlignmentSearch);
  Offset common_end = partition.log().start();
  for (OffsetRange open{common_end, end}; !open.empty();) {
    const OffsetRange lower_half{open.begin, open.end - (open.end - open.begin) / 2};
    CO_ASSIGN(const auto found, NewestComparable(partition, lower_half));
    if (found && !found->same) {
      open.end = found->batch.base_offset;
      continue;
    }
    if (found) common_end = found->batch.next_offset();
    open.begin = lower_half.end;
  }
  co_return common_end;
}

}  // namespace kmirror::internal
