// What a mirror appends to a partition before clients may write to it.
#ifndef KMIRROR_TXN_STOP_BATCHES_H_
#define KMIRROR_TXN_STOP_BATCHES_H_

#include <cstdint>
#include <string>

#include "absl/types/span.h"
#include "kmirror/txn/open_transaction.h"
#include "kmirror/wire/types.h"

namespace kmirror::txn {

// One ABORT for each of `open`, in that order, one COMMIT for each of `kept`, and then
// MIRROR_PID_RESET: batches of one offset each, from `first_offset` on. `kept` are the transactions
// that the source committed, and whose markers a rollback has truncated.
//
// The source's coordinator will never end those transactions here, and until they end a
// read-committed consumer cannot pass them. The reset keeps a local producer that is given a
// mirrored producer's id from having its records dropped as duplicates.
std::string EncodeStopBatches(absl::Span<const OpenTransaction> open, Offset first_offset,
                              LeaderEpoch epoch, int64_t timestamp_ms,
                              absl::Span<const OpenTransaction> kept = {});

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_STOP_BATCHES_H_
