#include "kmirror/txn/stop_batches.h"

#include <algorithm>

#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::txn {

std::string EncodeStopBatches(absl::Span<const OpenTransaction> open, Offset first_offset,
                              LeaderEpoch epoch, int64_t timestamp_ms,
                              absl::Span<const OpenTransaction> kept) {
  std::string batches;
  Offset offset = first_offset;
  const auto end = [&](const OpenTransaction& transaction, wire::ControlType type) {
    // Neither epoch is raised: an inflated one would fence the markers of a real coordinator.
    batches +=
        wire::EncodeControlBatch({.type = type,
                                  .offset = offset,
                                  .leader_epoch = epoch,
                                  .timestamp_ms = timestamp_ms,
                                  .producer_id = transaction.producer_id,
                                  .producer_epoch = transaction.producer_epoch,
                                  .coordinator_epoch = std::max(transaction.coordinator_epoch, 0)});
    offset = offset + 1;
  };
  for (const OpenTransaction& transaction : open) end(transaction, wire::ControlType::kAbort);
  for (const OpenTransaction& transaction : kept) end(transaction, wire::ControlType::kCommit);
  return batches + wire::EncodeControlBatch({.type = wire::ControlType::kMirrorPidReset,
                                             .offset = offset,
                                             .leader_epoch = epoch,
                                             .timestamp_ms = timestamp_ms});
}

}  // namespace kmirror::txn
