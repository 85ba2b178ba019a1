#include "kmirror/epoch/internal/by_epoch.h"

#include <algorithm>

#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/epoch/internal/source_reads.h"

namespace kmirror::epoch {

EpochEnd FurtherOf(EpochEnd a, EpochEnd b) {
  if (!a.known()) return b;
  return b.known() && b.end > a.end ? b : a;
}

Offset CutAtLme(const Copy& copy, EpochEnd lme) {
  return std::min(lme.end, copy.epochs.StartAbove(lme.epoch, copy.end));
}

Offset LowerCut(const EpochHistory& ours, Offset cut, EpochEnd answer) {
  const LeaderEpoch asked = ours.EpochAt(cut - 1);
  const bool source_knows_it = answer.known() && answer.epoch <= asked;
  if (!source_knows_it) return ours.StartAbove(asked - 1, cut);
  return std::min(answer.end, ours.StartAbove(answer.epoch, cut));
}

Task<Offset> AgreeOnEpochs(Dialogue& logs, Offset cut) {
  const Copy& copy = logs.copy();
  CO_ASSIGN(const auto last, LastBatchBelow(logs, cut));
  if (!last || !last->leader_epoch.known()) co_return cut;

  while (cut > copy.start && copy.epochs.EpochAt(cut - 1).known()) {
    const LeaderEpoch asked = copy.epochs.EpochAt(cut - 1);
    const EpochEnd answer = co_await logs.Ask(AskEpochEnd{asked});
    if (!answer.known()) {
      // From a leader that has reached that epoch, this is no answer. Content has to decide.
      CO_ASSIGN(const auto order, LeaderEpochAgainst(logs, asked));
      if (order >= 0) break;
    }
    const Offset lower = LowerCut(copy.epochs, cut, answer);
    if (lower == cut) break;
    cut = lower;
  }
  co_return cut;
}

}  // namespace kmirror::epoch
