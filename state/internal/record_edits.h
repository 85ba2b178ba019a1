// How the engine fills the lists of a partition's record, and keeps them bounded.
#ifndef KMIRROR_STATE_INTERNAL_RECORD_EDITS_H_
#define KMIRROR_STATE_INTERNAL_RECORD_EDITS_H_

#include <cstddef>
#include <vector>

#include "kmirror/state/partition_record.h"
#include "kmirror/state/stop_report.h"

namespace kmirror::state {

// A record keeps this many lost ranges. Beyond that the oldest two merge, gap included.
inline constexpr size_t kLostRangesMax = 16;
// Each list of a report holds at most this many entries.
inline constexpr size_t kReportEntriesMax = 32;
// A longer group id is cut to this length.
inline constexpr size_t kReportedGroupBytesMax = 255;

// Adds `range` to `record.lost`. Adding it again changes nothing.
void AddLostRange(PartitionRecord& record, OffsetRange range);

// A stop may be repeated, so adding the same entries again changes nothing.
void AddAborted(StopReport& report, const std::vector<StoppedTransaction>& transactions);
void AddClamped(StopReport& report, const std::vector<ClampedGroup>& groups);

// Whether `commit`, in another partition, may be that of `aborted` or of a later transaction.
// Within one producer epoch only the timestamps tell, so it can be true of the transaction before.
bool MayHaveCommitted(const StoppedTransaction& aborted, const LastCommit& commit);

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_INTERNAL_RECORD_EDITS_H_
