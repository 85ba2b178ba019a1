#include "kmirror/internal/alignment/common_prefix.h"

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

// An epoch has one writer, so a batch that is the same vouches for the rest of its epoch, as far as
// both logs have that. It is what keeps a compacted log from being cut back.
Task<CommonPrefix> ThroughEpochOf(Partition& partition, BatchHeader same, Offset limit) {
  CommonPrefix common{same.next_offset(), same.next_offset()};
  limit = std::min(limit, partition.log().epochs().StartAbove(same.leader_epoch, limit));
  if (limit <= common.end || !same.leader_epoch.known() || !partition.capabilities().keeps_epochs) {
    co_return common;
  }
  CO_ASSIGN(const EpochEnd theirs, partition.source().EndOf(same.leader_epoch));
  if (theirs.epoch != same.leader_epoch || theirs.end <= common.end) co_return common;
  common.proven_end = std::min(limit, theirs.end);
  CO_ASSIGN(common.end, BatchEndBelow(partition.log(), common.proven_end));
  co_return common;
}

}  // namespace

Task<Offset> BatchEndBelow(LocalLog& log, Offset offset) {
  CO_ASSIGN(const auto last, log.LastBatchBelow(offset));
  co_return last ? std::max(last->next_offset(), log.start()) : log.start();
}

Task<Offset> AgreeOnEpochs(Partition& partition, Offset cut) {
  LocalLog& log = partition.log();
  CO_ASSIGN(const auto last, log.LastBatchBelow(cut));
  if (!last || !last->leader_epoch.known()) co_return cut;

  while (cut > log.start() && log.epochs().EpochAt(cut - 1).known()) {
    const LeaderEpoch asked = log.epochs().EpochAt(cut - 1);
    CO_ASSIGN(const EpochEnd answer, partition.source().EndOf(asked));
    if (!answer.known()) {
      // From a leader that has reached that epoch, this is no answer. Content has to decide.
      CO_ASSIGN(const auto order, partition.source().CompareLeaderEpoch(asked));
      if (order >= 0) break;
    }
    const Offset lower = epoch::LowerCut(log.epochs(), cut, answer);
    if (lower == cut) break;
    cut = lower;
  }
  co_return cut;
}

Task<CommonPrefix> AgreeOnContent(Partition& partition, Offset cut) {
  const Offset start = partition.log().start();
  const OffsetRange kept{start, cut};
  CO_ASSIGN(const auto boundary, NewestComparable(partition, kept));
  if (!boundary) co_return CommonPrefix{start, start};
  if (boundary->same) co_return co_await ThroughEpochOf(partition, boundary->batch, cut);

  partition.mirror().Count(Event::kDivergenceByContent);
  CO_ASSIGN(CommonPrefix common, SearchCommonPrefix(partition, boundary->batch.base_offset));
  common.mismatch = true;
  co_return common;
}

Task<CommonPrefix> SearchCommonPrefix(Partition& partition, Offset end) {
  partition.mirror().Count(Event::kAlignmentSearch);
  const Offset start = partition.log().start();
  std::optional<BatchHeader> same;
  for (OffsetRange open{start, end}; !open.empty();) {
    const OffsetRange lower_half{open.begin, open.end - (open.end - open.begin) / 2};
    CO_ASSIGN(const auto found, NewestComparable(partition, lower_half));
    if (found && !found->same) {
      end = open.end = found->batch.base_offset;
      continue;
    }
    if (found) same = found->batch;
    open.begin = lower_half.end;
  }
  if (!same) co_return CommonPrefix{start, start};
  co_return co_await ThroughEpochOf(partition, *same, end);
}

}  // namespace kmirror::internal
