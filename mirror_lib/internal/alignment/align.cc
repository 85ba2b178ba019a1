#include "kmirror/internal/alignment/align.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/alignment/beginning.h"
#include "kmirror/internal/alignment/loop_check.h"
#include "kmirror/internal/alignment/tier_check.h"
#include "kmirror/internal/alignment/truncation.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/partition/driver.h"

namespace kmirror::internal {
namespace {

epoch::Stored StoredIn(const state::PartitionRecord& record) {
  return {record.last_mirrored, {record.copy_again, record.suspect, record.compaction}};
}

void SetCondition(const epoch::Condition& condition, state::PartitionRecord& record) {
  record.copy_again = condition.copy_again;
  record.suspect = condition.suspect;
  record.compaction = condition.compaction;
}

// Each mirror that has had the topic keeps a record of its own.
Task<std::vector<epoch::OtherMirror>> ReadOtherMirrors(Partition& partition) {
  MirrorContext& mirror = partition.mirror();
  const Leadership& leadership = partition.leadership();
  std::vector<std::pair<state::PartitionKey, bool>> keys;
  for (const auto& [name, other] : mirror.engine.catalog().mirrors()) {
    if (name == mirror.name) continue;
    keys.push_back({{name, leadership.topic_id, leadership.partition.partition},
                    other.source_cluster_id == mirror.record().source_cluster_id});
  }
  std::vector<epoch::OtherMirror> others;
  for (const auto& [key, same_source] : keys) {
    CO_ASSIGN(const state::PartitionRecord other, mirror.host_calls.Load(key));
    if (mirror.engine.catalog().IsObsolete(key, other)) continue;
    others.push_back({StoredIn(other), same_source});
  }
  co_return others;
}

epoch::Convergence Converge(const Partition& partition, epoch::Situation in, Purpose purpose) {
  in.logs = LogsOf(partition);
  in.policy = PolicyOf(partition);
  in.policy.follow_unclean_elections |= purpose == Purpose::kDryRun;
  in.known_same_topic = purpose == Purpose::kDryRun || !partition.topic().unproven;
  in.stored = StoredIn(partition.record());
  in.leader_epoch = partition.leadership().epoch;
  if (purpose == Purpose::kRecovery) return epoch::ConvergeAfterUncleanElection(std::move(in));
  if (partition.record().aligned) return epoch::ConvergeAgain(std::move(in));
  return epoch::ConvergeAtStart(std::move(in));
}

// Once the cleanup is held, no replica's log changes under the plan.
Task<> SurveyReplicas(Partition& partition, Purpose purpose, epoch::Situation& in) {
  LocalLog& log = partition.log();
  CO_ASSIGN(const CleanupExtent extent, partition.HoldCleanup());
  if (!extent.awaited.empty() && purpose != Purpose::kDryRun && !log.never_held_batch()) {
    partition.mirror().Count(Event::kReplicaAwaited);
    co_return RetriableError(MustCatchUp(extent.awaited));
  }
  in.deleted_end = extent.start;
  in.compacted_end = extent.compacted_end;
  if (!log.empty() || log.tiered_storage()) {
    CO_TRY(log.Refresh());
  }
  if (!log.empty() && !partition.record().aligned) {
    CO_ASSIGN(in.other_mirrors, ReadOtherMirrors(partition));
  }
  co_return absl::OkStatus();
}

Task<epoch::Plan> FindPlan(Partition& partition, const MirrorLookup& source, absl::Time asked_at,
                           Purpose purpose) {
  epoch::Situation in{.source_mirror = source, .asked_at = asked_at};
  // An alignment waits for an unsettled source whatever the replicas hold.
  if (!source.unsettled || purpose == Purpose::kRecovery) {
    CO_TRY(SurveyReplicas(partition, purpose, in));
  }
  Task<epoch::Plan> convergence = Drive(partition, Converge(partition, std::move(in), purpose));
  co_return co_await std::move(convergence);
}

// In the order that epoch::Plan states. Gives the record for the next state.
Task<state::PartitionRecord> CarryOut(Partition& partition, const epoch::Plan& plan,
                                      const MirrorLookup& source) {
  CO_TRY(CheckTierAllows(partition, plan.offset));
  CO_TRY(RecordLostRange(partition, plan.lost));
  const auto keep = [&plan](state::PartitionRecord& next) { SetCondition(plan.condition, next); };
  CO_TRY(partition.Amend(keep));
  std::vector<ProducerId> committed;
  if (plan.common_end == source.last_mirrored.end) committed = source.committed_at_stop;
  CO_TRY(TruncateEverywhere(partition, plan.offset, plan.common_end, std::move(committed)));

  state::PartitionRecord next = partition.record();
  const OffsetRange left{partition.log().start(), partition.log().end()};
  SetCondition(epoch::ConditionAfter(plan, left, partition.leadership().epoch), next);
  if (const std::string& why = plan.condition.copy_again; !why.empty()) {
    partition.mirror().Count(Event::kCopiedAgain);
    partition.Log(Severity::kWarning, absl::StrCat("copying it again: ", why));
  }
  co_return next;
}

}  // namespace

Task<> SurveyBothLogs(Partition& partition, Purpose purpose) {
  CO_TRY(partition.log().Refresh());
  if (partition.log().tiered_storage() && !partition.capabilities().tiers_logs) {
    co_return TerminalError("the local topic uses tiered storage");
  }
  if (partition.record().aligned) {
    partition.source().NoteEpoch(partition.log().epochs().last_epoch());
  }
  CO_TRY(partition.source().Connect());
  Task<> beginning =
      purpose == Purpose::kDryRun ? PreviewBeginning(partition) : SettleBeginning(partition);
  co_return co_await beginning;
}

Task<AlignmentPlan> PlanAlignment(Partition& partition, Purpose purpose) {
  CO_TRY(SurveyBothLogs(partition, purpose));
  const absl::Time asked_at = partition.mirror().WallTime();
  CO_ASSIGN(const MirrorLookup source, partition.source().LookUp());
  std::vector<std::string> upstream = Upstream(partition, source);
  if (absl::Status no_loop = RefuseLoop(partition, upstream); !no_loop.ok()) co_return no_loop;
  Result<epoch::Plan> cut = co_await FindPlan(partition, source, asked_at, purpose);
  if (!cut.ok() && !IsRetriable(cut.status())) co_return cut.status();
  co_return AlignmentPlan{std::move(upstream), std::move(cut), source};
}

Task<> Align(Partition& partition) {
  CO_TRY(partition.log().AllowUploads(Offset(0)));
  CO_ASSIGN(const AlignmentPlan plan, PlanAlignment(partition, Purpose::kAlignment));
  if (!plan.cut.ok()) {
    // Mirrors that start together in a ring wait for each other. This lets them see the ring.
    const auto publish = [&plan](state::PartitionRecord& next) { next.upstream = plan.upstream; };
    CO_TRY(partition.Amend(publish));
    co_return plan.cut.status();
  }
  CO_ASSIGN(state::PartitionRecord next, CarryOut(partition, *plan.cut, plan.source));
  next.upstream = plan.upstream;
  next.source_mirrored_end = plan.source.last_mirrored.end;
  if (next.in_touch_ms == 0) next.in_touch_ms = absl::ToUnixMillis(partition.mirror().WallTime());
  // The source has had these groups from us, so one that it lacks now has been deleted there.
  next.synced_groups = Joined(next.synced_groups, plan.source.synced_groups);
  co_return co_await partition.Advance(state::Trigger::kAligned, std::move(next));
}

Task<> RecoverFromUncleanElection(Partition& partition) {
  CO_TRY(partition.log().AllowUploads(Offset(0)));
  CO_TRY(SurveyBothLogs(partition));
  CO_ASSIGN(const MirrorLookup source, partition.source().LookUp());
  CO_ASSIGN(const epoch::Plan plan,
            FindPlan(partition, source, partition.mirror().WallTime(), Purpose::kRecovery));
  CO_ASSIGN(state::PartitionRecord next, CarryOut(partition, plan, source));
  co_return co_await partition.Advance(state::Trigger::kTailCut, std::move(next));
}

}  // namespace kmirror::internal
