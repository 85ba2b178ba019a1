// Where two logs part, as far as their epochs can tell. by_content.h must confirm it.
#ifndef KMIRROR_EPOCH_INTERNAL_BY_EPOCH_H_
#define KMIRROR_EPOCH_INTERNAL_BY_EPOCH_H_

#include "kmirror/epoch/internal/dialogue.h"

namespace kmirror::epoch {

// Of two LMEs, either of which may be unknown, the one that reaches further.
EpochEnd FurtherOf(EpochEnd a, EpochEnd b);

// Phase one: how much of the copy the two clusters shared at a known LME.
Offset CutAtLme(const Copy& copy, EpochEnd lme);

// One round of phase two. `answer` is the source's end offset for `ours.EpochAt(cut - 1)`, which
// must be known. The histories agree once this returns `cut` itself; otherwise the result is lower,
// and the next round asks about the epoch below it.
Offset LowerCut(const EpochHistory& ours, Offset cut, EpochEnd answer);

// Phase two: lowers `cut` by the source's epochs, as a follower would.
Task<Offset> AgreeOnEpochs(Dialogue& logs, Offset cut);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_BY_EPOCH_H_
