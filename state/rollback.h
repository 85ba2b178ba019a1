// The stored plan by which a stop keeps each of the source's transactions whole.
#ifndef KMIRROR_STATE_ROLLBACK_H_
#define KMIRROR_STATE_ROLLBACK_H_

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/wire/types.h"

namespace kmirror::state {

// The local topic in which mirrors keep what they have read of their sources' transactions. Its
// record in the catalog belongs to no mirror, so it is closed to clients and never cleaned.
inline constexpr char kJournalTopic[] = "__mirror_transactions";

// A mirror's part of that topic.
struct Journal {
  int32_t partition = 0;
  // Random. It tells this mirror's entries from whatever else the partition has held.
  int64_t nonce = 0;

  friend bool operator==(const Journal&, const Journal&) = default;
};

// A transaction that stays committed, though its marker is truncated.
struct KeptTransaction {
  ProducerId producer_id;
  // Where its records end.
  Offset end;

  friend bool operator==(const KeptTransaction&, const KeptTransaction&) = default;
};

struct PlannedGroup {
  std::string id;
  // Unknown if the group is to have none.
  Offset offset;
  LeaderEpoch leader_epoch;
  std::string metadata;

  friend bool operator==(const PlannedGroup&, const PlannedGroup&) = default;
};

struct PartitionRollback {
  int32_t partition = 0;
  // What to truncate, if anything. It begins with a COMMIT marker that has this timestamp.
  OffsetRange truncated;
  int64_t marker_ms = -1;
  // Where the earliest transaction begins that is open there.
  Offset first_open;
  std::vector<KeptTransaction> kept;
  // The other groups keep their synced offsets.
  std::vector<PlannedGroup> groups;

  friend bool operator==(const PartitionRollback&, const PartitionRollback&) = default;
};

// One topic's part of the plan.
struct Rollback {
  enum class Stage : uint8_t {
    // The topic is not stopped, or its stop has no plan.
    kNone = 0,
    // Its partitions wait in STOPPING. The first plan that is stored stands: a second, made from
    // logs that the first has truncated, would disagree with it.
    kAwaited = 1,
    kPlanned = 2,
    // Every partition has stopped. The truncations are kept for a replica that missed them.
    kDone = 3,
  };

  Stage stage = Stage::kNone;
  // Whether transactions write or read the topic. The rest of the report is empty if not.
  bool involved = false;
  // Of the whole stop: the commits taken back, and the time from the oldest to the newest copied.
  int64_t transactions = 0;
  int64_t went_back_ms = 0;
  // Why a transaction may not be whole, a sentence each.
  std::vector<std::string> doubts;
  // In order, and only those that have something to do.
  std::vector<PartitionRollback> partitions;
  // The source's coordinators had waited for this cluster. Nothing is truncated then: each
  // partition commits what `committing` have open, and aborts the rest.
  bool synchronous = false;
  std::vector<ProducerId> committing;

  // Null if it has nothing to do.
  const PartitionRollback* Find(int32_t partition) const {
    const auto found =
        std::ranges::lower_bound(partitions, partition, {}, &PartitionRollback::partition);
    return found != partitions.end() && found->partition == partition ? &*found : nullptr;
  }

  friend bool operator==(const Rollback&, const Rollback&) = default;
};

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_ROLLBACK_H_
