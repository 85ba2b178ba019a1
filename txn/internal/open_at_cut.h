#ifndef KMIRROR_TXN_INTERNAL_OPEN_AT_CUT_H_
#define KMIRROR_TXN_INTERNAL_OPEN_AT_CUT_H_

// Finds where the transactions that are open at a cut begin.
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "kmirror/txn/open_transaction.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/types.h"

namespace kmirror::txn {

// A preserved tail starts at first_offset(), so that a marker in it comes with its data. Hosts know
// only what is open at the log's end, so this reads the tail, and then no more of the kept log than
// it must.
class OpenAtCut {
 public:
  OpenAtCut(Offset cut, const std::vector<OpenTransaction>& open_at_end);

  // First every batch from the cut on, oldest first.
  void SeeCut(const wire::BatchHeader& batch);
  // Then the batches below the cut, newest first, until done() or there are no more.
  void SeeKept(const wire::BatchHeader& batch);

  bool done() const { return searching_.empty(); }
  // The cut itself if nothing is open there.
  Offset first_offset() const { return first_offset_; }

 private:
  Offset first_offset_;
  absl::flat_hash_set<ProducerId> seen_;
  // Those whose first batch in the tail may continue a transaction.
  absl::flat_hash_set<ProducerId> searching_;
};

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_OPEN_AT_CUT_H_
