// Where a partition begins that was started with older records left out. Each function needs a
// connected source, and leaves the answer in its start().
#ifndef KMIRROR_INTERNAL_ALIGNMENT_BEGINNING_H_
#define KMIRROR_INTERNAL_ALIGNMENT_BEGINNING_H_

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// Finds and stores it, unless that has been done and the source has lost nothing below it since.
Task<> SettleBeginning(Partition& partition);

// For a dry run. It stores nothing, and does not look for transactions, which can take long.
Task<> PreviewBeginning(Partition& partition);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_BEGINNING_H_
