#include "kmirror/txn/stop_batches.h"

#include <algorithm>

#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::txn {

std::string EncodeStopBatches(absl::Span<const OpenTransaction> open, Offset first_offset,
                              LeaderEpoch epoch, int64_t timestamp_ms) {
  std::string batches;
  Offset offset = first_offset;
  for (const OpenTransaction& transaction : open) {
    // Neither epoch is raised: an inflated one would fence the markers of a real coordinator.
    batches +=
        wire::EncodeControlBatch({.type = wire::ControlType::kAbort,
                                  .offset = offset,
                                  .leader_epoch = epoch,
                                  .timestamp_ms = timestamp_ms,
                                  .producer_id = transaction.producer_id,
                                  .producer_epoch = transaction.producer_epoch,
                                  .coordinator_epoch = std::max(transaction.coordinator_epoch, 0)});
    offset = offset + 1;
  }
  return batches + wire::EncodeControlBatch({.type = wire::ControlType::kMirrorPidReset,
                                             .offset = offset,
                                             .leader_epoch = epoch,
                                             .timestamp_ms = timestamp_ms});
}

}  // namespace kmirror::txn
