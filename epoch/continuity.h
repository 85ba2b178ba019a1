// The checks that a running copy still continues its source. machine.h says how to drive them.
#ifndef KMIRROR_EPOCH_CONTINUITY_H_
#define KMIRROR_EPOCH_CONTINUITY_H_

#include <cstdint>
#include <string>

#include "kmirror/epoch/machine.h"
#include "kmirror/wire/types.h"

namespace kmirror::epoch {

struct Continuity {
  enum class Action : uint8_t {
    // Fetch from the log's end.
    kFetch,
    // The log holds nothing that the source could: store `lost`, restart the log at the source's
    // log start, and fetch from there.
    kRestart,
    // Store `why` as Condition::copy_again, and then ConvergeAgain().
    kCopyAgain,
    // ConvergeAfterUncleanElection().
    kRecover,
  };

  Action action = Action::kFetch;
  // To send with the fetches. Unknown if the source could not follow it.
  LeaderEpoch last_fetched_epoch;
  // What the source deleted before it was copied.
  OffsetRange lost;
  // For the operator. Empty if all is well.
  std::string why;
};

using ContinuityCheck = Machine<Continuity>;

// Before the first fetch, and again after every error, diverging epoch or change of leader. A fetch
// before version 12 reports no diverging epoch, so check too before a batch of a new epoch.
ContinuityCheck CheckContinuity(Logs logs, Policy policy);

// A source without topic ids gives no error for a topic that is recreated and filled between two
// fetches. The next two look for that. If one ends in false, stop fetching and CheckContinuity().

// For the first reply after a time without a waiting fetch: whether the source may still hold our
// last batch below `end`.
Machine<bool> CheckLastBatch(Logs logs, Offset end);

// At intervals: whether it may still hold our last batch below `checked_end`, where the log ended
// at the check before. `position` is the last epoch and the end of what has been fetched.
Machine<bool> CheckSameTopic(Logs logs, Offset checked_end, EpochEnd position);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_CONTINUITY_H_
