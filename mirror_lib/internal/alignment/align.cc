#include "kmirror/internal/alignment/align.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/internal/alignment/cut.h"
#include "kmirror/internal/context/terminal_error.h"

namespace kmirror::internal {
namespace {

constexpr size_t kUpstreamMax = 64;

// Not terminal: the loop is gone once another of its mirrors stops.
absl::Status RefuseLoop(const Partition& partition, const std::vector<std::string>& upstream) {
  const std::string& self = partition.mirror().host().cluster_id;
  const auto found = std::ranges::find(upstream, self);
  if (found == upstream.end()) return absl::OkStatus();
  partition.mirror().Count(Event::kLoopRefused);
  return absl::InvalidArgumentError(
      absl::StrCat("this would make a loop: ", self, " <- ",
                   absl::StrJoin(upstream.begin(), found + 1, " <- ")));
}

// Once the cleanup is held, no replica's log changes under the plan.
Task<CutPlan> FindCut(Partition& partition, const MirrorLookup& source, absl::Time asked_at,
                      AbsentReplicas absent) {
  LocalLog& log = partition.log();
  CO_ASSIGN(const CleanupExtent extent, partition.HoldCleanup());
  if (!extent.awaited.empty() && absent == AbsentReplicas::kAwait && !log.never_held_batch()) {
    partition.mirror().Count(Event::kReplicaAwaited);
    co_return RetriableError(MustCatchUp(extent.awaited));
  }
  if (!log.empty()) {
    CO_TRY(log.Refresh());
  }
  if (log.empty()) {
    const state::PartitionRecord& record = partition.record();
    CutPlan plan{.offset = log.start(),
                 .common_end = log.start(),
                 .copy_again = record.copy_again,
                 .compaction = record.compaction};
    if (record.state == state::PartitionState::kUleRecovery) {
      plan.lost = {log.end(), partition.source().start()};
    }
    plan.compaction.source_replaced_in = source.replaced_in;
    co_return plan;
  }
  CO_ASSIGN(CutPlan plan, PlanCut(partition, extent, source, asked_at));
  // Its log is short only until it has been filled again.
  if (IsInFlux(source) && (plan.diverged || !plan.same_topic)) co_return SourceInFlux();
  co_return plan;
}

absl::Status CheckMayCut(const Partition& partition, const CutPlan& plan) {
  const bool aligned = partition.record().aligned;
  if (aligned && plan.diverged && !partition.mirror().config().follow_unclean_elections) {
    return DivergenceNotFollowed(plan.common_end);
  }
  if (!aligned && partition.topic().unproven && !plan.same_topic && !partition.log().empty()) {
    return TerminalError(kUnrelatedTopic);
  }
  return absl::OkStatus();
}

// Gives the record for the next state.
Task<state::PartitionRecord> CarryOut(Partition& partition, CutPlan plan) {
  CO_TRY(RecordLostRange(partition, plan.lost));
  const auto keep_evidence = [&plan](state::PartitionRecord& record) {
    record.copy_again = plan.copy_again;
    record.suspect = plan.suspect;
    record.compaction = plan.compaction;
  };
  CO_TRY(partition.Amend(keep_evidence));
  CO_TRY(CutEverywhere(partition, plan.offset, plan.common_end));

  state::PartitionRecord next = partition.record();
  next.compaction.stop_markers = {};
  if (const LocalLog& log = partition.log(); log.empty()) {
    next.suspect = false;
    next.compaction = {.refilling = plan.compaction.refilling,
                       .replaced_in = plan.compaction.replaced_in,
                       .source_replaced_in = plan.compaction.source_replaced_in};
    // Mirrors of this log wait until it is whole again.
    if (log.end() < plan.common_end || !plan.copy_again.empty()) {
      next.compaction.refilling = true;
      next.compaction.replaced_in = partition.leadership().epoch;
    }
  }
  if (!plan.copy_again.empty()) {
    next.copy_again.clear();
    partition.mirror().Count(Event::kCopiedAgain);
    partition.Log(Severity::kWarning, absl::StrCat("copying it again: ", plan.copy_again));
  }
  co_return next;
}

}  // namespace

Task<> SurveyBothLogs(Partition& partition) {
  if (!partition.capabilities().keeps_offsets) {
    co_return TerminalError("this host cannot keep the source's offsets");
  }
  CO_TRY(partition.log().Refresh());
  if (partition.log().tiered_storage()) {
    co_return TerminalError("the local topic uses tiered storage");
  }
  if (partition.record().aligned) {
    partition.source().NoteEpoch(partition.log().epochs().last_epoch());
  }
  co_return co_await partition.source().Connect();
}

std::vector<std::string> Upstream(const Partition& partition, const MirrorLookup& source) {
  std::vector<std::string> upstream = {partition.mirror().record().source_cluster_id};
  for (const std::string& id : source.upstream) {
    if (upstream.size() == kUpstreamMax) break;
    if (std::ranges::count(upstream, id) == 0) upstream.push_back(id);
  }
  return upstream;
}

absl::Status DivergenceNotFollowed(Offset at_or_below) {
  return TerminalError(absl::StrCat(HasDiverged(at_or_below),
                                    ", as after an unclean leader election; to follow it, set "
                                    "mirror.unclean.leader.election.enable=true and recover"));
}

std::string HasDiverged(Offset at_or_below) {
  return absl::StrCat("the source's log has diverged from ours, at or below offset ",
                      at_or_below.value());
}

Task<AlignmentPlan> PlanAlignment(Partition& partition, AbsentReplicas absent) {
  CO_TRY(SurveyBothLogs(partition));
  const absl::Time asked_at = partition.mirror().WallTime();
  CO_ASSIGN(const MirrorLookup source, partition.source().LookUp());
  AlignmentPlan plan{Upstream(partition, source),
                     RetriableError("the source partition is itself aligning or stopping"),
                     source.synced_groups};
  if (absl::Status no_loop = RefuseLoop(partition, plan.upstream); !no_loop.ok()) co_return no_loop;
  if (!source.unsettled) plan.cut = co_await FindCut(partition, source, asked_at, absent);
  if (!plan.cut.ok() && !IsRetriable(plan.cut.status())) co_return plan.cut.status();
  co_return plan;
}

Task<> CheckForLoop(Partition& partition) {
  CO_ASSIGN(const MirrorLookup source, partition.source().LookUp());
  const std::vector<std::string> upstream = Upstream(partition, source);
  const auto publish = [&upstream](state::PartitionRecord& next) { next.upstream = upstream; };
  CO_TRY(partition.Amend(publish));
  co_return RefuseLoop(partition, upstream);
}

Task<> Align(Partition& partition) {
  CO_ASSIGN(const AlignmentPlan plan, PlanAlignment(partition, AbsentReplicas::kAwait));
  if (!plan.cut.ok()) {
    // Mirrors that start together in a ring wait for each other. This lets them see the ring.
    const auto publish = [&plan](state::PartitionRecord& next) { next.upstream = plan.upstream; };
    CO_TRY(partition.Amend(publish));
    co_return plan.cut.status();
  }
  if (absl::Status may = CheckMayCut(partition, *plan.cut); !may.ok()) co_return may;
  CO_ASSIGN(state::PartitionRecord next, CarryOut(partition, *plan.cut));
  next.upstream = plan.upstream;
  // The source has had these groups from us, so one that it lacks now has been deleted there.
  next.synced_groups = Joined(next.synced_groups, plan.source_groups);
  co_return co_await partition.Advance(state::Trigger::kAligned, std::move(next));
}

Task<> RecoverFromUncleanElection(Partition& partition) {
  CO_TRY(SurveyBothLogs(partition));
  CO_ASSIGN(const MirrorLookup source, partition.source().LookUp());
  CO_ASSIGN(const CutPlan plan,
            FindCut(partition, source, partition.mirror().WallTime(), AbsentReplicas::kAwait));
  CO_ASSIGN(state::PartitionRecord next, CarryOut(partition, plan));
  co_return co_await partition.Advance(state::Trigger::kTailCut, std::move(next));
}

}  // namespace kmirror::internal
