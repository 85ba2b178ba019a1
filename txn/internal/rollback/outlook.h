// What a stop finishes when the source's coordinators have waited for the mirror.
//
// The source has then acknowledged no record or marker that the copy lacks, and no coordinator has
// acted on a record that the mirror has not stored. So a producer whose last state is PrepareCommit
// has all of that transaction here, and nothing of its next. Any other open transaction has no
// COMMIT anywhere, and no commit of it has returned. Nothing needs to be truncated.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_OUTLOOK_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_OUTLOOK_H_

#include <set>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "kmirror/txn/internal/rollback/evidence.h"

namespace kmirror::txn {

// All that this takes of one partition of __transaction_state or __consumer_offsets.
struct Outlook {
  struct Offsets {
    // Whose open transaction has them. Unknown for those that are committed.
    ProducerId producer_id;
    // They have no `previous`.
    std::vector<OffsetCommit> commits;
  };

  TopicPartition log;
  // Up to where it was read, and from the leader of which epoch.
  EpochEnd read;
  // The producers whose last state is PrepareCommit.
  std::vector<ProducerId> committing;
  // Only of the groups that transactions move.
  std::vector<Offsets> offsets;
};

struct Finish {
  std::set<ProducerId> committing;
  // Where those groups stand once the transactions of `committing` are committed.
  GroupOffsets offsets;
};

// Takes the last outlook of each log.
Finish PlanFinish(absl::Span<const Outlook> outlooks);

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_OUTLOOK_H_
