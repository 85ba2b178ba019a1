// A transaction that has records in a log, and no marker yet.
#ifndef KMIRROR_TXN_OPEN_TRANSACTION_H_
#define KMIRROR_TXN_OPEN_TRANSACTION_H_

#include <cstdint>

#include "kmirror/wire/types.h"

namespace kmirror::txn {

struct OpenTransaction {
  ProducerId producer_id;
  // The highest that the log shows for this producer.
  int16_t producer_epoch = -1;
  // Of the producer's last marker, or -1 if it has had none.
  int32_t coordinator_epoch = -1;
  Offset first_offset;

  friend bool operator==(const OpenTransaction&, const OpenTransaction&) = default;
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_OPEN_TRANSACTION_H_
