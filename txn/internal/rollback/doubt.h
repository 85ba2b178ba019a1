// Why a producer's transactions may not be whole after a stop.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_DOUBT_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_DOUBT_H_

#include <cstdint>

#include "kmirror/wire/types.h"

namespace kmirror::txn {

struct Doubt {
  enum class Cause {
    // They are whole if the source brokers' clocks differ by no more than `skew_max_ms`.
    kClocksAssumed,
    // No clocks fit its markers to __transaction_state in one way, as after a clock was set.
    kMarkersDoNotFit,
    // It has a commit that __transaction_state does not show, and that cannot be taken back whole.
    kUnknownCommit,
  };

  ProducerId producer_id;
  // Where the cause was found. Its transactions may be torn in any partition.
  TopicPartition partition;
  Cause cause = Cause::kClocksAssumed;
  int64_t skew_max_ms = 0;

  friend bool operator==(const Doubt&, const Doubt&) = default;
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_DOUBT_H_
