#include "kmirror/internal/cut.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/terminal_error.h"
#include "kmirror/state/internal/record_edits.h"
#include "kmirror/txn/open_at_cut.h"

namespace kmirror::internal {
namespace {

constexpr size_t kScanBytes = 1 << 20;
constexpr int64_t kScanOffsets = 4096;

std::string Text(OffsetRange range) {
  return absl::StrCat("offsets ", range.begin.value(), " to ", (range.end - 1).value());
}

// Where the earliest transaction that is open at the cut begins, or else the cut.
Task<Offset> FirstOffsetToPreserve(LocalLog& log, Offset cut) {
  if (cut == log.start()) co_return cut;
  CO_ASSIGN(const auto open_at_end, log.OpenTransactions());
  txn::OpenAtCut open(cut, open_at_end);
  for (Offset next = cut; next < log.end();) {
    CO_ASSIGN(const auto batches, log.BatchesFrom(next, kScanBytes));
    if (batches.empty()) break;
    for (const wire::BatchHeader& batch : batches) open.SeeCut(batch);
    next = batches.back().next_offset();
  }
  for (Offset end = cut; !open.done();) {
    CO_ASSIGN(const auto batches, log.BatchesBelow(end, kScanOffsets));
    if (batches.empty()) break;
    std::for_each(batches.rbegin(), batches.rend(), [&](const auto& kept) { open.SeeKept(kept); });
    end = batches.front().base_offset;
  }
  co_return std::max(open.first_offset(), log.start());
}

Task<> CutTail(Partition& partition, Offset offset) {
  if (absl::Status can = CheckCanCut(partition, offset); !can.ok()) co_return can;
  LocalLog& log = partition.log();
  const OffsetRange tail{offset, log.end()};

  std::optional<Offset> preserve_from;
  if (partition.mirror().config().preserve_tail) {
    CO_ASSIGN(preserve_from, FirstOffsetToPreserve(log, offset));
  }
  state::PartitionRecord next = partition.record();
  next.cut = tail;
  CO_TRY(partition.Store(std::move(next)));
  CO_TRY(partition.ClampGroupOffsets(offset));
  CO_TRY(log.Cut(offset, preserve_from));

  partition.mirror().Count(Event::kTailCut);
  partition.mirror().Count(Event::kOffsetsCut, tail.end - tail.begin);
  partition.Log(Severity::kWarning, absl::StrCat("cut ", Text(tail), ", which the host has ",
                                                 preserve_from ? "preserved" : "not preserved"));
  co_return absl::OkStatus();
}

}  // namespace

absl::Status CheckCanCut(const Partition& partition, Offset offset) {
  const std::string need = absl::StrCat("the log must be cut at offset ", offset.value());
  if (!partition.capabilities().cuts_tails) {
    return TerminalError(absl::StrCat(need, ", and this host cannot cut a tail"));
  }
  if (partition.mirror().config().preserve_tail && !partition.capabilities().preserves_tails) {
    return TerminalError(absl::StrCat(need, ", and this host cannot preserve a tail; ",
                                      "mirror.preserve.tail=false waives that"));
  }
  return absl::OkStatus();
}

Task<> CutEverywhere(Partition& partition, Offset offset) {
  LocalLog& log = partition.log();
  const bool replicas_are_blank = log.never_held_batch();
  partition.groups().Discard();
  if (offset < log.end()) {
    CO_TRY(CutTail(partition, offset));
  } else {
    // An unclean election here may have left a group beyond the end.
    CO_TRY(partition.ClampGroupOffsets(log.end()));
  }
  if (log.empty()) {
    CO_TRY(RestartAtSourceStart(partition));
  }
  if (replicas_are_blank) co_return absl::OkStatus();
  co_return co_await partition.AwaitReplicas(ReplicaSet::kAllAssigned);
}

Task<> RestartAtSourceStart(Partition& partition) {
  LocalLog& log = partition.log();
  const Offset start = partition.source().start();
  state::PartitionRecord next = partition.record();
  next.source_epochs = {};
  next.suspect = false;
  if (next != partition.record()) {
    CO_TRY(partition.Store(std::move(next)));
  }
  if (log.empty() && log.end() == start && !log.trimmed_epoch().known()) co_return absl::OkStatus();

  if (start < log.end()) {
    partition.groups().Discard();
    CO_TRY(partition.ClampGroupOffsets(start));
  }
  co_return co_await log.Restart(start);
}

Task<> RecordLostRange(Partition& partition, OffsetRange lost) {
  if (lost.empty()) co_return absl::OkStatus();
  state::PartitionRecord next = partition.record();
  state::AddLostRange(next, lost);
  if (next == partition.record()) co_return absl::OkStatus();
  CO_TRY(partition.Store(std::move(next)));

  partition.mirror().Count(Event::kOffsetsLost, lost.end - lost.begin);
  partition.Log(Severity::kWarning,
                absl::StrCat("the source deleted ", Text(lost), " before they were copied"));
  co_return absl::OkStatus();
}

}  // namespace kmirror::internal
