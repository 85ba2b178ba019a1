#include "kmirror/internal/fetch/restorer.h"

#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/control_batch.h"

namespace kmirror::internal {
namespace {

// Beyond so many, a transaction is not followed.
constexpr size_t kFollowedTransactionsMax = 100'000;

}  // namespace

Restorer::Restorer(absl::Span<const txn::OpenTransaction> open) {
  for (const txn::OpenTransaction& one : open) open_[one.producer_id] = one.producer_epoch;
}

void Restorer::Track(const wire::BatchHeader& batch) {
  if (batch.resets_producers()) {
    open_.clear();
  } else if (batch.control()) {
    open_.erase(batch.producer_id);
  } else if (batch.producer_id.known() && open_.size() < kFollowedTransactionsMax) {
    open_[batch.producer_id] = batch.producer_epoch;
  }
}

// A producer with a transactional id writes nothing outside of transactions, and its epoch only
// rises. A lower one is another producer's, from before a failover.
bool Restorer::IsOpen(const wire::BatchHeader& batch) const {
  const auto found = open_.find(batch.producer_id);
  return found != open_.end() && batch.producer_epoch >= found->second;
}

std::string Restorer::Restore(wire::BatchHeader& batch, const absl::Cord& bytes) {
  const std::string model = batch.control_type
                                ? wire::EncodeControlBatch({.type = *batch.control_type})
                                : std::string(bytes);
  batch.attributes |= wire::layout::kTransactionalBit;
  std::string restored =
      wire::layout::AssembleBatch(batch, absl::string_view(model).substr(wire::kBatchHeaderBytes));
  batch = wire::ParseBatchHeader(restored).value_or(batch);
  return restored;
}

}  // namespace kmirror::internal
