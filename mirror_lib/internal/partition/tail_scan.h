#ifndef KMIRROR_INTERNAL_PARTITION_TAIL_SCAN_H_
#define KMIRROR_INTERNAL_PARTITION_TAIL_SCAN_H_

// What the batches above a cut have to do with those below it.
#include "kmirror/internal/partition/local_log.h"

namespace kmirror::internal {

struct TailScan {
  // Where the earliest transaction that is open at the cut begins, or else the cut.
  Offset first_open;
  // The same, but allowing for first batches that the cleaner has removed.
  Offset may_begin_at;
};

// Needs a refreshed log.
Task<TailScan> ScanTail(LocalLog& log, Offset cut);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_TAIL_SCAN_H_
