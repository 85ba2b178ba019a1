#include "kmirror/epoch/convergence.h"

#include <cstdint>
#include <utility>

#include "kmirror/epoch/internal/dialogue.h"
#include "kmirror/epoch/internal/messages.h"
#include "kmirror/epoch/internal/planner.h"
#include "kmirror/epoch/internal/source_reads.h"

namespace kmirror::epoch {
namespace {

enum class Occasion : uint8_t { kStart, kAgain, kUncleanElection };

Plan PlanForEmptyLog(const Situation& in, Occasion occasion) {
  const Copy& copy = in.logs.copy;
  Plan plan{.offset = copy.start, .common_end = copy.start, .condition = in.stored.condition};
  if (occasion == Occasion::kUncleanElection) plan.lost = {copy.end, in.logs.source.start};
  plan.condition.suspect = false;
  plan.condition.compaction.source_replaced_in = in.source_mirror.replaced_in;
  return plan;
}

Task<Plan> Converge(Dialogue& logs, Situation in, Occasion occasion) {
  if (in.source_mirror.unsettled && occasion != Occasion::kUncleanElection) {
    co_return MustWait("the source partition is a mirror that is in log alignment or stopping");
  }
  if (logs.copy().empty()) co_return PlanForEmptyLog(in, occasion);

  CO_ASSIGN(Plan plan, PlanTruncation(logs, in, occasion != Occasion::kStart));
  // Its log is short only until it has been filled again.
  if (in.source_mirror.in_flux() && (plan.diverged || !plan.same_topic)) co_return SourceInFlux();
  if (occasion != Occasion::kStart && plan.diverged) {
    CO_TRY(ConfirmLeader(logs));
  }
  if (occasion == Occasion::kAgain && plan.diverged && !in.policy.follow_unclean_elections) {
    co_return logs.Refuse(Refusal::Reason::kDiverged, DivergenceNotFollowed(plan.common_end));
  }
  if (occasion == Occasion::kStart && !in.known_same_topic && !plan.same_topic) {
    co_return logs.Refuse(Refusal::Reason::kUnrelatedTopic, kUnrelatedTopic);
  }
  co_return plan;
}

Convergence Begin(Situation situation, Occasion occasion) {
  Logs logs = situation.logs;
  return MachineOf(Converge, std::move(logs), std::move(situation), occasion);
}

}  // namespace

Convergence ConvergeAtStart(Situation situation) {
  return Begin(std::move(situation), Occasion::kStart);
}

Convergence ConvergeAgain(Situation situation) {
  return Begin(std::move(situation), Occasion::kAgain);
}

Convergence ConvergeAfterUncleanElection(Situation situation) {
  return Begin(std::move(situation), Occasion::kUncleanElection);
}

Condition ConditionAfter(const Plan& plan, OffsetRange log, LeaderEpoch leader_epoch) {
  const CompactionEvidence& before = plan.condition.compaction;
  if (!log.empty()) {
    Condition after{.suspect = plan.condition.suspect, .compaction = before};
    after.compaction.stop_markers = {};
    return after;
  }
  // Mirrors of this log wait until it is whole again.
  const bool dropped = log.end < plan.common_end || !plan.condition.copy_again.empty();
  return {.compaction = {.refilling = before.refilling || dropped,
                         .replaced_in = dropped ? leader_epoch : before.replaced_in,
                         .source_replaced_in = before.source_replaced_in}};
}

}  // namespace kmirror::epoch
