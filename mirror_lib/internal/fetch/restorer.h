#ifndef KMIRROR_INTERNAL_FETCH_RESTORER_H_
#define KMIRROR_INTERNAL_FETCH_RESTORER_H_

// The only two batches whose CRC in a copy is not the source's. Both are Redpanda's, and Kafka's
// append refuses them as they come:
//   - A marker without a value gets the one that later releases of Redpanda write.
//   - A batch whose transactional bit the cleaner has cleared gets it back, if the copy already
//     holds the beginning of its transaction.
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/cord.h"
#include "absl/types/span.h"
#include "kmirror/epoch/internal/boundary.h"
#include "kmirror/txn/open_transaction.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::internal {

class Restorer {
 public:
  explicit Restorer(absl::Span<const txn::OpenTransaction> open);

  // Each batch that is stored, in order.
  void See(const wire::BatchHeader& batch) {
    if (batch.transactional() || batch.control()) Track(batch);
  }

  bool IsNeeded(const wire::BatchHeader& batch) const {
    if (batch.control()) return epoch::LacksValue(batch);
    return !open_.empty() && !batch.transactional() && IsOpen(batch);
  }

  // Gives the batch to store in place of `bytes`, and makes `batch` its header.
  static std::string Restore(wire::BatchHeader& batch, const absl::Cord& bytes);

 private:
  void Track(const wire::BatchHeader& batch);
  bool IsOpen(const wire::BatchHeader& batch) const;

  // The epoch of each producer that has a transaction open.
  absl::flat_hash_map<ProducerId, int16_t> open_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_RESTORER_H_
