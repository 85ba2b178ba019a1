// Builds the batches that a broker itself writes: transaction markers and MIRROR_PID_RESET.
#ifndef KMIRROR_WIRE_INTERNAL_CONTROL_BATCH_H_
#define KMIRROR_WIRE_INTERNAL_CONTROL_BATCH_H_

#include <cstdint>
#include <string>

#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

struct ControlBatch {
  ControlType type = ControlType::kAbort;
  Offset offset;
  LeaderEpoch leader_epoch;
  int64_t timestamp_ms = 0;
  // The rest is for ABORT and COMMIT only. A reset names no producer: stock Kafka would refuse to
  // start on a log in which one did.
  ProducerId producer_id;
  int16_t producer_epoch = -1;
  int32_t coordinator_epoch = 0;
};

// One uncompressed batch of one record, with the bytes that Kafka gives it.
std::string EncodeControlBatch(const ControlBatch& batch);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_CONTROL_BATCH_H_
