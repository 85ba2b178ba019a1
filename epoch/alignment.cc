#include "kmirror/epoch/alignment.h"

#include <algorithm>

namespace kmirror::epoch {

EpochEnd FurtherOf(EpochEnd a, EpochEnd b) {
  if (!a.known()) return b;
  return b.known() && b.end > a.end ? b : a;
}

Offset CutAtLme(const EpochHistory& ours, Offset log_end, EpochEnd lme) {
  return std::min(lme.end, ours.StartAbove(lme.epoch, log_end));
}

Offset LowerCut(const EpochHistory& ours, Offset cut, EpochEnd answer) {
  const LeaderEpoch asked = ours.EpochAt(cut - 1);
  const bool source_knows_it = answer.known() && answer.epoch <= asked;
  if (!source_knows_it) return ours.StartAbove(asked - 1, cut);
  return std::min(answer.end, ours.StartAbove(answer.epoch, cut));
}

}  // namespace kmirror::epoch
