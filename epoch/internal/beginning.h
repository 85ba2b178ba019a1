// Where a copy may begin that leaves older records out: never inside a transaction.
#ifndef KMIRROR_EPOCH_INTERNAL_BEGINNING_H_
#define KMIRROR_EPOCH_INTERNAL_BEGINNING_H_

#include <cstdint>

#include "kmirror/epoch/internal/dialogue.h"

namespace kmirror::epoch {

// Kafka's default transaction.max.timeout.ms.
inline constexpr int64_t kTransactionMsMax = int64_t{15} * 60 * 1000;
// Transactions that overlap for longer than this are taken to overlap all the way back.
inline constexpr int64_t kOverlapBytesMax = int64_t{256} << 20;

// The highest offset up to `target` at which no transaction is open, or else the source's log
// start. `target` is where a batch begins, and not above the last stable offset.
//
// It reads the source's log on both sides of `target` for as long as a transaction may last, by the
// times of the markers. While it has met no transaction, it reads ahead only until the records are
// later than `until_ms`.
Task<Offset> FindBeginning(Dialogue& logs, Offset target, int64_t until_ms);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_BEGINNING_H_
