#include "kmirror/txn/internal/open_at_cut.h"

#include <algorithm>

namespace kmirror::txn {
namespace {

// A producer's sequence starts at 0 with each epoch, and no transaction spans two epochs.
bool BeginsEpoch(const wire::BatchHeader& batch) {
  return !batch.control() && batch.base_sequence == 0;
}

}  // namespace

OpenAtCut::OpenAtCut(Offset cut, const std::vector<OpenTransaction>& open_at_end)
    : first_offset_(cut) {
  for (const OpenTransaction& open : open_at_end) {
    first_offset_ = std::min(first_offset_, open.first_offset);
  }
}

void OpenAtCut::SeeCut(const wire::BatchHeader& batch) {
  if (!batch.transactional()) return;
  const bool is_first = seen_.insert(batch.producer_id).second;
  if (is_first && !BeginsEpoch(batch)) searching_.insert(batch.producer_id);
}

void OpenAtCut::SeeKept(const wire::BatchHeader& batch) {
  if (!searching_.contains(batch.producer_id)) return;
  const bool is_data = batch.transactional() && !batch.control();
  if (is_data) first_offset_ = std::min(first_offset_, batch.base_offset);
  if (!is_data || BeginsEpoch(batch)) searching_.erase(batch.producer_id);
}

}  // namespace kmirror::txn
