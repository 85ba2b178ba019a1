// What a stop must take back, so that each transaction is whole or absent in all its partitions.
//
// Each partition's copy ends at a moment of its own. A committed transaction is kept only if
//
//   1. every partition that it lists has its marker;
//   2. the earlier commits of its transactional id are kept;
//   3. all its records lie below the truncations;
//   4. the offsets that it commits pass no input that is truncated, open or taken back.
//
// A partition is truncated at the first COMMIT of what is not kept, which leaves those records open
// for the stop to abort. So a partition without transactions is never truncated. A partition that
// is too far behind is left out of rules 1 and 4, and named, rather than taking the rest far back.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_PLAN_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_PLAN_H_

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "kmirror/txn/internal/rollback/doubt.h"
#include "kmirror/txn/internal/rollback/evidence.h"
#include "kmirror/wire/types.h"

namespace kmirror::txn {

struct Truncation {
  Offset end;
  // These producers' open transactions are kept, but their markers lay beyond `end`. The stop
  // commits them, and aborts the others.
  std::set<ProducerId> commit;

  friend bool operator==(const Truncation&, const Truncation&) = default;
};

// A commit that is taken back.
struct Dropped {
  enum class Cause {
    kMarkerMissing,
    kEarlierDropped,
    kRecordsTruncated,
    kInputDropped,
    // __transaction_state does not show which partitions it wrote. There is one for each marker.
    kUnknown,
  };

  ProducerId producer_id;
  int64_t timestamp_ms = -1;
  Cause cause = Cause::kMarkerMissing;
  // Where the cause lies. None for kEarlierDropped.
  TopicPartition partition;
  // Some partition's copy has it as committed.
  bool copied = true;

  friend bool operator==(const Dropped&, const Dropped&) = default;
};

// Why the transactions that wrote or read a partition may not be whole.
enum class Shortfall {
  // Its copy lacks what is too old to go back to.
  kBehind,
  // Its runs, or the transactions that it lacks, are not known far enough back.
  kHistoryTooShort,
  // The source's cleaner may have removed a kept record in favour of one that is not kept.
  kCompacted,
  // A group must read again what the copy no longer has.
  kInputDeleted,
  // Records of a commit that is taken back may have been read, and deleted before they were copied.
  kRecordsLost,
};

struct RollbackPlan {
  // Never of __consumer_offsets: `offsets` has the effect of that.
  std::map<TopicPartition, Truncation> truncations;
  // Where every group stands once the plan is carried out. What was synced in another way may be
  // ahead of the output that is kept. A group that is absent has never had an offset, unless a
  // partition of __consumer_offsets is behind: the groups of that one are left out.
  GroupOffsets offsets;
  std::vector<Dropped> dropped;

  // Together these name all that may not be whole.
  std::map<TopicPartition, Shortfall> shortfalls;
  std::vector<Doubt> doubts;
};

// Takes nothing back for a lack from more than `rollback_max_ms` before the newest COMMIT, or
// before the source was last heard from. The evidence should reach back twice that far, and the
// source's clocks differ by less than half of it.
//
// Only one plan may be made for a stop: a second, from logs that the first has truncated, would
// disagree with it. REQUIRES: `rollback_max_ms` is from 2 to 2^40.
RollbackPlan PlanRollback(const Evidence& evidence, int64_t rollback_max_ms);

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_PLAN_H_
