// Whether an alignment can be carried out on a log that has records in a remote tier.
#ifndef KMIRROR_INTERNAL_ALIGNMENT_TIER_CHECK_H_
#define KMIRROR_INTERNAL_ALIGNMENT_TIER_CHECK_H_

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// Those records can be neither truncated nor set aside. So it is terminal if the truncation at
// `offset` reaches them, or if a start would delete some that this topic's retention keeps.
Task<> CheckTierAllows(Partition& partition, Offset offset);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ALIGNMENT_TIER_CHECK_H_
