// A copy that starts above its source's log start. A log grows only at its end, so the one remedy
// is to copy it again. In each of these, `head` runs from the source's start to the copy's.
#ifndef KMIRROR_EPOCH_INTERNAL_MISSING_HEAD_H_
#define KMIRROR_EPOCH_INTERNAL_MISSING_HEAD_H_

#include "kmirror/epoch/internal/dialogue.h"

namespace kmirror::epoch {

// Whether the source has records there, which the operator did not choose to drop.
Task<bool> IsMissing(Dialogue& logs, OffsetRange head);

// Two brokers with one retention delete at different offsets, since their segments differ. A large
// log that lacks only a sliver is worth a wait, for the source to delete that too.
bool MayPassSoon(OffsetRange head, Offset log_end);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_MISSING_HEAD_H_
