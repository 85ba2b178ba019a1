#ifndef KMIRROR_INTERNAL_ALIGNMENT_MISSING_HEAD_H_
#define KMIRROR_INTERNAL_ALIGNMENT_MISSING_HEAD_H_

// A copy that starts above its source's log start. A log grows only at its end, so the one remedy
// is to copy it again. In each of these, `head` runs from the source's start to the copy's.
#include <string>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// Whether the source has records there, which the operator did not choose to drop.
Task<bool> IsMissing(Partition& partition, OffsetRange head);

// Two brokers with one retention delete at different offsets, since their segments differ. A large
// log that lacks only a sliver is worth a wait, for the source to delete that too.
bool MayPassSoon(OffsetRange head, Offset log_end);
inline constexpr absl::Duration kHeadGrace = absl::Minutes(15);

// For the status and the log.
std::string LacksHead(OffsetRange head);

// Whether this host could cut the whole log.
bool CanCopyAgain(const Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_MISSING_HEAD_H_
