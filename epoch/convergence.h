// Convergence: how much of the destination's log may stay, so that it is a prefix of the source's.
//
// Phase one goes back to the last mirror epoch (LME). Phase two goes back further by the source's
// epochs, as a follower would. Content then has to confirm the result, since one epoch number can
// mean different records in two clusters. Last, whatever a cleaner has removed because of a record
// that goes must be copied again. machine.h says how to drive it.
#ifndef KMIRROR_EPOCH_CONVERGENCE_H_
#define KMIRROR_EPOCH_CONVERGENCE_H_

#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kmirror/epoch/compaction_evidence.h"
#include "kmirror/epoch/machine.h"
#include "kmirror/epoch/source_mirror.h"
#include "kmirror/wire/types.h"

namespace kmirror::epoch {

// What the destination stores about a copy's quality. A copy that was never a mirror's has none.
struct Condition {
  // Why the whole log is to be copied again. Empty if it is not.
  std::string copy_again;
  // It may keep a record that the source has deleted, or lack one, until the two are compared.
  bool suspect = false;
  CompactionEvidence compaction;

  bool in_doubt() const {
    return suspect || compaction.unchecked_from.known() || compaction.refilling ||
           !copy_again.empty();
  }
};

// What one of the destination's mirrors has stored for the partition.
struct Stored {
  // The LME of its last stop; unknown if it has none.
  EpochEnd last_mirrored;
  Condition condition;
};

// Another mirror that has had the topic.
struct OtherMirror {
  Stored stored;
  bool same_source = false;
};

struct Situation {
  Logs logs;
  Policy policy;
  Stored stored;
  // The destination's leader epoch.
  LeaderEpoch leader_epoch;
  // The highest log start and first dirty offset on any of its replicas, whose retention and
  // cleaners are held. If the second is unknown, all of a compacted topic counts as cleaned, so a
  // plan that truncates anything copies it all again.
  Offset deleted_end;
  Offset compacted_end;
  // What the source says of its own mirrors, and a time before it was asked.
  MirrorLookup source_mirror;
  absl::Time asked_at;
  // Only for a start.
  std::vector<OtherMirror> other_mirrors;
  // Only for a start: equal topic ids, or the like, show that the local topic is the source's.
  bool known_same_topic = false;
};

// Carry it out in this order:
//   1. Store `lost` and `condition`, before the truncation destroys the evidence.
//   2. Lower each group offset that is above `offset`.
//   3. Save the records from `offset` on. Those of a transaction that is open there begin earlier.
//   4. Truncate to `offset`. A log that is left empty starts where the source's does.
//   5. Wait until every assigned replica has done so, and store ConditionAfter().
struct Plan {
  // The end of a batch, or the log's start.
  Offset offset;
  // Only the destination has held the records from here on. It is not below `offset`. A truncation
  // in two steps may rest here, and nowhere else.
  Offset common_end;
  // What the source deleted before it was copied.
  OffsetRange lost;
  Condition condition;
  // An LME or the content shows that both logs are of one topic.
  bool same_topic = false;
  // The logs have a batch that differs, or the source's ends sooner, below where they should agree.
  bool diverged = false;
};

using Convergence = Machine<Plan>;

// For a mirror that starts, on a log that may have any history.
Convergence ConvergeAtStart(Situation situation);

// For a copy that was a prefix of the source's log, and is to be checked or copied again. It
// refuses a source that has diverged, unless the policy follows unclean elections.
Convergence ConvergeAgain(Situation situation);

// For a copy whose source a ContinuityCheck has found to have diverged.
Convergence ConvergeAfterUncleanElection(Situation situation);

// `log` holds the offsets that are left once `plan` has been carried out.
Condition ConditionAfter(const Plan& plan, OffsetRange log, LeaderEpoch leader_epoch);

inline constexpr const char* kUnrelatedTopic =
    "a local topic of this name has records, and no topic id, last mirror epoch or common record "
    "shows that it is the source's; delete the local topic, or exclude it";

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_CONVERGENCE_H_
