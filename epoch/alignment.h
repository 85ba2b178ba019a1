#ifndef KMIRROR_EPOCH_ALIGNMENT_H_
#define KMIRROR_EPOCH_ALIGNMENT_H_

// Where two logs part, as far as their epochs can tell. boundary.h confirms it by content.
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/wire/types.h"

namespace kmirror::epoch {

// Of two LMEs, either of which may be unknown, the one that reaches further.
EpochEnd FurtherOf(EpochEnd a, EpochEnd b);

// Phase one: how much of a log that ends at `log_end` the two clusters shared at a known LME.
Offset CutAtLme(const EpochHistory& ours, Offset log_end, EpochEnd lme);

// One round of phase two. `answer` is the source's end offset for `ours.EpochAt(cut - 1)`, which
// must be known. The histories agree once this returns `cut` itself; otherwise the result is lower,
// and the next round asks about the epoch below it.
Offset LowerCut(const EpochHistory& ours, Offset cut, EpochEnd answer);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_ALIGNMENT_H_
