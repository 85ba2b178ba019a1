#include "kmirror/internal/alignment/truncation.h"

#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/epoch/internal/messages.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/partition/driver.h"
#include "kmirror/internal/partition/local_groups.h"
#include "kmirror/state/internal/record_edits.h"

namespace kmirror::internal {
namespace {

using epoch::Text;

Task<> CutAt(Partition& partition, Offset offset, std::optional<Offset> preserve_from,
             std::vector<ProducerId> kept = {}) {
  CO_TRY(ClampGroupOffsets(partition, offset));
  // The source has had these transactions all along.
  if (offset == partition.record().rolled_back.offsets.begin) {
    kept = partition.record().kept_transactions;
  }
  co_return co_await partition.Cut(offset, preserve_from, std::move(kept));
}

// For the records that only this cluster has held.
Task<> Truncate(Partition& partition, Offset offset, std::vector<ProducerId> committed) {
  const OffsetRange tail{offset, partition.log().end()};
  std::optional<Offset> preserve_from;
  if (partition.mirror().config().preserve_tail) {
    CO_ASSIGN(const auto reopened, Consult(partition, epoch::FindReopened, offset));
    preserve_from = reopened.first_open;
  }
  state::PartitionRecord next = partition.record();
  next.cut = tail;
  CO_TRY(partition.Store(std::move(next)));
  CO_TRY(CutAt(partition, offset, preserve_from, std::move(committed)));
  partition.Log(Severity::kWarning, absl::StrCat("truncated ", Text(tail), ", with ",
                                                 preserve_from ? "a backup" : "no backup"));
  co_return absl::OkStatus();
}

// For records that the source has held too. False if the host has yet to keep them.
Task<bool> SetAside(Partition& partition, OffsetRange offsets) {
  state::PartitionRecord next = partition.record();
  next.set_aside = offsets;
  CO_TRY(partition.Store(std::move(next)));
  if (!partition.mirror().config().preserve_tail) co_return true;
  const absl::Status kept = co_await partition.log().Preserve(offsets);
  if (IsUnsupported(kept)) co_return false;
  if (!kept.ok()) co_return kept;
  partition.Log(Severity::kInfo, absl::StrCat("set ", Text(offsets), " aside"));
  co_return true;
}

Task<> CutTail(Partition& partition, Offset offset, Offset common_end,
               std::vector<ProducerId> committed) {
  if (absl::Status can = partition.CheckCanTruncate(offset); !can.ok()) co_return can;
  LocalLog& log = partition.log();
  if (offset < common_end) {
    // Before anything is kept, or each attempt that the groups hold up would keep it again.
    CO_TRY(ClampGroupOffsets(partition, offset));
  }
  if (common_end < log.end()) {
    CO_TRY(Truncate(partition, common_end, std::move(committed)));
  }
  const OffsetRange common{offset, log.end()};
  if (common.empty() || log.empty()) co_return absl::OkStatus();
  CO_ASSIGN(const bool kept, SetAside(partition, common));
  std::optional<Offset> preserve_from;
  if (!kept) {
    CO_ASSIGN(const auto reopened, Consult(partition, epoch::FindReopened, offset));
    preserve_from = reopened.first_open;
  }
  co_return co_await CutAt(partition, offset, preserve_from);
}

// A running mirror follows the source's log start as a matter of course. But until a start these
// records were this cluster's own, under its own retention. CheckTierAllows() has seen to those
// that are not local.
Task<> SetHeadAside(Partition& partition) {
  const SourceLog& source = partition.source();
  const OffsetRange head{partition.log().local_start(), source.DeletedBelow(source.start())};
  if (head.empty() || partition.record().aligned || !partition.capabilities().preserves_tails) {
    co_return absl::OkStatus();
  }
  CO_TRY(SetAside(partition, head));
  // So that an alignment that is repeated does not keep them twice.
  const absl::Status trimmed = co_await partition.log().Trim(head.end);
  co_return IsUnsupported(trimmed) ? absl::OkStatus() : trimmed;
}

// No copy would bring these records back, so they go only with a backup.
Task<> SetWholeLogAside(Partition& partition) {
  const LocalLog& log = partition.log();
  const bool preserves = partition.mirror().config().preserve_tail;
  if (preserves && log.start() < log.local_start()) {
    if (absl::Status can = partition.CheckCanTruncate(log.start()); !can.ok()) co_return can;
  }
  const OffsetRange all{log.local_start(), log.end()};
  CO_ASSIGN(const bool kept, SetAside(partition, all));
  if (kept) co_return absl::OkStatus();
  co_return TerminalError(absl::StrCat(
      "the log must be truncated at offset ", all.begin.value(),
      ", and the destination cannot set its records aside; stop the topic, and start it again"));
}

}  // namespace

Task<> TruncateEverywhere(Partition& partition, Offset offset, Offset common_end,
                          std::vector<ProducerId> committed) {
  LocalLog& log = partition.log();
  const bool replicas_are_blank = log.never_held_batch();
  partition.groups().Discard();
  partition.progress().recent = {};
  if (offset < log.end()) {
    CO_TRY(CutTail(partition, offset, common_end, std::move(committed)));
  } else {
    // An unclean election here may have left a group beyond the end.
    CO_TRY(ClampGroupOffsets(partition, log.end()));
  }
  if (log.empty()) {
    CO_TRY(RestartAtSourceStart(partition));
  } else {
    CO_TRY(SetHeadAside(partition));
  }
  if (!replicas_are_blank) {
    CO_TRY(partition.AwaitReplicas(ReplicaSet::kAllAssigned));
  }
  partition.progress().replicas_follow = true;
  co_return absl::OkStatus();
}

Task<> RestartAtSourceStart(Partition& partition) {
  LocalLog& log = partition.log();
  const Offset start = partition.source().start();
  state::PartitionRecord next = partition.record();
  next.source_epochs = {};
  if (next != partition.record()) {
    CO_TRY(partition.Store(std::move(next)));
  }
  if (log.empty() && log.end() == start && !log.trimmed_epoch().known()) co_return absl::OkStatus();

  if (const Offset floor = log.tier().cut_floor; start < floor) {
    co_return RetriableError(
        absl::StrCat("the remote tier has yet to delete the offsets below ", floor.value()));
  }
  if (partition.source().never_had_head() && !log.empty()) {
    CO_TRY(SetWholeLogAside(partition));
  }
  partition.progress().recent = {};
  if (start < log.end()) {
    partition.groups().Discard();
    CO_TRY(ClampGroupOffsets(partition, start));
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
