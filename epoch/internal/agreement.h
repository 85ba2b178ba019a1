// Whether the source's log goes on from the end of a copy that holds batches.
#ifndef KMIRROR_EPOCH_INTERNAL_AGREEMENT_H_
#define KMIRROR_EPOCH_INTERNAL_AGREEMENT_H_

#include <cstdint>
#include <optional>

#include "kmirror/epoch/internal/dialogue.h"

namespace kmirror::epoch {

enum class Agreement : uint8_t {
  kAgrees,
  // The source has forgotten our last epoch, because compaction has left nothing of it.
  kAgreesWithoutEpoch,
  // Our log ends in a gap, as a crash can leave it, and the source's has batches there, or ends.
  kEndsInAFalseGap,
  kDiverges,
};

// By epoch and then by content. `last` is the copy's last batch.
Task<Agreement> CheckEnd(Dialogue& logs, std::optional<wire::BatchHeader> last);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_AGREEMENT_H_
