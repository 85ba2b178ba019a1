#include "kmirror/internal/verify.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/alignment.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/internal/align.h"
#include "kmirror/internal/cut.h"
#include "kmirror/internal/terminal_error.h"

namespace kmirror::internal {
namespace {

using state::Trigger;
using wire::BatchHeader;

enum class Agreement : uint8_t {
  kAgrees,
  // The source has forgotten our last epoch, because compaction has left nothing of it.
  kAgreesWithoutEpoch,
  kDiverges,
};

// For a log that local retention has emptied, while the source still holds older records.
Task<bool> SourceContinuesEmptyLog(Partition& partition) {
  const LocalLog& log = partition.log();
  if (log.trimmed_epoch().known()) {
    const EpochEnd ours{log.trimmed_epoch(), log.end()};
    co_return co_await partition.source().Continues(ours);
  }
  CO_ASSIGN(const Probe probe, partition.source().ProbeAt(log.end(), 1));
  co_return !probe.out_of_range;
}

// For a log with no batch that the source could still hold.
Task<> FollowSourceStart(Partition& partition) {
  const Offset end = partition.log().end();
  if (partition.source().start() < end) {
    CO_ASSIGN(const bool continues, SourceContinuesEmptyLog(partition));
    if (continues) co_return absl::OkStatus();
    partition.Log(Severity::kWarning, "the source does not continue the empty log; starting anew");
  }
  const OffsetRange lost{end, partition.source().start()};
  CO_TRY(RecordLostRange(partition, lost));
  co_return co_await RestartAtSourceStart(partition);
}

Task<Agreement> CheckEpochs(Partition& partition) {
  const LocalLog& log = partition.log();
  CO_ASSIGN(const EpochEnd answer, partition.source().EndOf(log.epochs().last_epoch()));
  const Offset cut = epoch::LowerCut(log.epochs(), log.end(), answer);
  if (cut == log.end()) co_return Agreement::kAgrees;

  if (answer.known() && answer.end >= log.end()) {
    CO_ASSIGN(const Probe probe, partition.source().ProbeAt(cut, 1));
    const Offset first_held =
        probe.batches.empty() ? probe.high_watermark : probe.batches[0].base_offset;
    const bool goes_back = !probe.batches.empty() && probe.batches[0].leader_epoch.known() &&
                           probe.batches[0].leader_epoch < log.epochs().last_epoch();
    if (first_held >= log.end() && !goes_back) co_return Agreement::kAgreesWithoutEpoch;
    if (probe.batches.empty()) co_return RetriableError("the source's high watermark is behind");
  }
  // A source that is a mirror forgets its epochs when it restarts its log.
  CO_TRY(partition.source().ConfirmStart());
  partition.mirror().Count(Event::kDivergenceByEpoch);
  co_return Agreement::kDiverges;
}

Task<Agreement> CheckContent(Partition& partition, const BatchHeader& last) {
  CO_ASSIGN(const auto verdicts, partition.source().Compare(absl::MakeConstSpan(&last, 1)));
  if (verdicts.empty()) {
    // Without an epoch nothing bears this error out, and alone it never justifies a cut.
    co_return RetriableError(absl::StrCat("the source answers OFFSET_OUT_OF_RANGE for offset ",
                                          last.last_offset.value()));
  }
  if (verdicts[0] == epoch::Likeness::kUnknown) partition.mirror().Count(Event::kBoundaryUnknown);
  if (verdicts[0] != epoch::Likeness::kDifferent) co_return Agreement::kAgrees;
  partition.mirror().Count(Event::kDivergenceByContent);
  co_return Agreement::kDiverges;
}

Task<> OnDivergence(Partition& partition, LeaderEpoch last_epoch) {
  const std::string where =
      absl::StrCat("the source's log has diverged from ours, at or below offset ",
                   (partition.log().end() - 1).value());
  if (!partition.source().topic_id().known() && last_epoch.known()) {
    // Without topic ids, only this tells a new topic of the same name from an unclean election.
    CO_ASSIGN(const auto order, partition.source().CompareLeaderEpoch(last_epoch));
    if (order <= 0) {
      co_return TerminalError(absl::StrCat(where, ", with no election: the topic was recreated"));
    }
  }
  if (!partition.mirror().config().follow_unclean_elections) {
    co_return TerminalError(absl::StrCat(where,
                                         ", as after an unclean leader election; to follow it, set "
                                         "mirror.unclean.leader.election.enable=true and recover"));
  }
  partition.Log(Severity::kWarning, where);
  co_return co_await partition.Advance(Trigger::kDiverged);
}

// The source drops a tombstone or a marker once delete.retention.ms has passed.
bool MayHaveMissedDeletions(const Partition& partition) {
  const std::optional<int64_t> retention_ms = partition.topic().delete_retention_ms;
  int64_t in_touch_ms = partition.record().in_touch_ms;
  if (const auto last_fetch = partition.progress().last_fetch) {
    in_touch_ms = std::max(in_touch_ms, absl::ToUnixMillis(*last_fetch));
  }
  return retention_ms && in_touch_ms > 0 && !partition.log().empty() &&
         absl::ToUnixMillis(partition.mirror().Now()) - in_touch_ms > *retention_ms;
}

// What must be stored before the next append.
Task<> UpdateRecord(Partition& partition, LeaderEpoch next_epoch) {
  state::PartitionRecord next = partition.record();
  if (!partition.capabilities().keeps_epochs && next_epoch.known()) {
    next.source_epochs.CutTail(partition.log().end());
    next.source_epochs.TrimHead(partition.log().start());
    next.source_epochs.Observe(next_epoch, partition.log().end());
  }
  if (next.in_touch_ms == 0) next.in_touch_ms = absl::ToUnixMillis(partition.mirror().Now());
  const bool newly_suspect = !next.suspect && MayHaveMissedDeletions(partition);
  next.suspect = next.suspect || newly_suspect;
  if (next == partition.record()) co_return absl::OkStatus();

  CO_TRY(partition.Store(std::move(next)));
  if (newly_suspect) {
    partition.mirror().Count(Event::kMarkedSuspect);
    partition.Log(Severity::kWarning, "out of touch for longer than delete.retention.ms");
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<std::optional<Clearance>> Verify(Partition& partition, LeaderEpoch next_epoch) {
  LocalLog& log = partition.log();
  CO_TRY(SurveyBothLogs(partition));
  if (partition.capabilities().keeps_epochs &&
      partition.source().highest_epoch() > partition.leadership().epoch) {
    CO_TRY(partition.Advance(Trigger::kEpochOvertaken));
    partition.mirror().Count(Event::kReactiveBump);
    co_return std::optional<Clearance>();
  }

  Clearance clearance{.next_epoch = next_epoch};
  CO_ASSIGN(const auto last, log.LastBatchBelow(log.end()));
  if (log.empty() || partition.source().start() >= log.end()) {
    CO_TRY(FollowSourceStart(partition));
  } else {
    const LeaderEpoch last_epoch = log.LastEpoch(last);
    Agreement agreement = Agreement::kAgrees;
    if (last_epoch.known()) {
      CO_ASSIGN(agreement, CheckEpochs(partition));
    }
    if (agreement == Agreement::kAgrees && last) {
      CO_ASSIGN(agreement, CheckContent(partition, *last));
    }
    if (agreement == Agreement::kDiverges) {
      CO_TRY(OnDivergence(partition, last_epoch));
      co_return std::optional<Clearance>();
    }
    if (agreement == Agreement::kAgrees) clearance.last_fetched_epoch = last_epoch;
  }
  CO_TRY(UpdateRecord(partition, next_epoch));
  co_return clearance;
}

}  // namespace kmirror::internal
