// What a machine asks, or how it has ended, in C.
#include <variant>

#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/parts/internal/machine.h"

namespace kmirror::capi {
namespace {

using Reason = epoch::Refusal::Reason;
using Action = epoch::Continuity::Action;
using Divergence = epoch::Evidence::Divergence;

// In these two, 0 stands for "does not apply".
static_assert(Same(KMIRROR_REFUSAL_DIVERGED - 1, Reason::kDiverged));
static_assert(Same(KMIRROR_REFUSAL_RECREATED - 1, Reason::kRecreated));
static_assert(Same(KMIRROR_REFUSAL_UNRELATED_TOPIC - 1, Reason::kUnrelatedTopic));
static_assert(Same(KMIRROR_CONTINUITY_FETCH - 1, Action::kFetch));
static_assert(Same(KMIRROR_CONTINUITY_RESTART - 1, Action::kRestart));
static_assert(Same(KMIRROR_CONTINUITY_COPY_AGAIN - 1, Action::kCopyAgain));
static_assert(Same(KMIRROR_CONTINUITY_RECOVER - 1, Action::kRecover));

static_assert(Same(KMIRROR_DIVERGENCE_NONE, Divergence::kNone));
static_assert(Same(KMIRROR_DIVERGENCE_BY_EPOCH, Divergence::kByEpoch));
static_assert(Same(KMIRROR_DIVERGENCE_BY_CONTENT, Divergence::kByContent));

kmirror_step WaitWith(const epoch::Evidence& evidence) {
  return {.size = sizeof(kmirror_step),
          .kind = KMIRROR_STEP_WAIT,
          .offset = -1,
          .epoch = -1,
          .common_end = -1,
          .lost = {-1, -1},
          .last_mirrored = ToC(evidence.last_mirrored),
          .epochs_agree_to = evidence.epochs_agree_to.value(),
          .same_batch = evidence.same_batch.value(),
          .different_batch = evidence.different_batch.value(),
          .divergence = static_cast<kmirror_divergence>(evidence.divergence),
          .searches = evidence.searches,
          .incomparable = evidence.incomparable};
}

struct StepWriter {
  void operator()(const epoch::Question& question) const {
    step.kind = KMIRROR_STEP_QUESTION;
    std::visit(*this, question);
  }
  void operator()(epoch::ReadSource q) const {
    Read(KMIRROR_ASK_SOURCE_BATCHES, q.from, q.max_bytes);
  }
  void operator()(epoch::ReadLocal q) const {
    Read(KMIRROR_ASK_LOCAL_BATCHES, q.from, q.max_bytes);
  }
  void operator()(epoch::AskEpochEnd q) const { Ask(KMIRROR_ASK_SOURCE_EPOCH_END, q.epoch); }
  void operator()(epoch::CompareLeaderEpoch q) const {
    Ask(KMIRROR_ASK_SOURCE_LEADER_EPOCH, q.epoch);
  }
  void operator()(epoch::AskLogStart) const { Ask(KMIRROR_ASK_SOURCE_START); }
  void operator()(epoch::AskIfCompacted) const { Ask(KMIRROR_ASK_IF_COMPACTED); }
  void operator()(epoch::LookUpMirror) const { Ask(KMIRROR_ASK_SOURCE_MIRROR); }
  void operator()(epoch::ListOpenTransactions) const { Ask(KMIRROR_ASK_OPEN_TRANSACTIONS); }
  void operator()(epoch::AskIfOwnRetention) const { Ask(KMIRROR_ASK_IF_OWN_RETENTION); }

  void operator()(const epoch::Wait& wait) const { step.why = ToC(wait.why); }

  void operator()(const epoch::Refusal& refusal) const {
    step.kind = KMIRROR_STEP_REFUSAL;
    step.refusal = static_cast<kmirror_refusal>(refusal.reason) + 1;
    step.why = ToC(refusal.why);
  }

  void operator()(const epoch::Plan& plan) const {
    step.kind = KMIRROR_STEP_PLAN;
    step.why = ToC(plan.condition.copy_again);
    step.offset = plan.offset.value();
    step.same_topic = plan.same_topic;
    step.diverged = plan.diverged;
    step.common_end = plan.common_end.value();
    step.lost = ToC(plan.lost);
  }

  void operator()(const epoch::Continuity& continuity) const {
    step.kind = KMIRROR_STEP_CONTINUITY;
    step.continuity = static_cast<kmirror_continuity>(continuity.action) + 1;
    step.why = ToC(continuity.why);
    step.epoch = continuity.last_fetched_epoch.value();
    step.lost = ToC(continuity.lost);
  }

  void operator()(bool same) const { step.kind = same ? KMIRROR_STEP_SAME : KMIRROR_STEP_CHANGED; }

  void Ask(kmirror_question question, LeaderEpoch about = kNoEpoch) const {
    step.question = question;
    step.epoch = about.value();
  }

  void Read(kmirror_question question, Offset from, int64_t max_bytes) const {
    step.question = question;
    step.offset = from.value();
    step.max_bytes = max_bytes;
  }

  kmirror_step& step;
};

}  // namespace

kmirror_step StepOf(const AnyMachine& machine) {
  const auto step_of = [](const auto& any) {
    kmirror_step step = WaitWith(any.evidence());
    std::visit(StepWriter{step}, any.Next());
    return step;
  };
  return std::visit(step_of, machine);
}

}  // namespace kmirror::capi

const kmirror_step* kmirror_machine_step(const kmirror_machine* machine) {
  static const kmirror_step kOfNone = [] {
    kmirror_step step = kmirror::capi::WaitWith({});
    step.why = kmirror_text("the machine is null");
    return step;
  }();
  return machine == nullptr ? &kOfNone : &machine->step;
}
