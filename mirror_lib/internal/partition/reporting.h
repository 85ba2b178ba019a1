#ifndef KMIRROR_INTERNAL_PARTITION_REPORTING_H_
#define KMIRROR_INTERNAL_PARTITION_REPORTING_H_

// Gathers a stop's report. Each part is stored before the stop destroys the evidence for it, so a
// later leader that repeats the stop loses none. A log that cannot be read only makes it say less.
#include <string>
#include <vector>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// The report's first parts, for a log that holds nothing but the copy so far. It stores nothing.
Task<state::StopReport> BeginReport(Partition& partition);

// The part of the report that is worth no write of its own. A stop that is repeated without it
// finds the last stored age, which is no less.
struct GroupTally {
  // An age that the report already has stays.
  void AddTo(state::StopReport& report) const;

  int32_t count = 0;
  int64_t age_ms = -1;
};

// These write only if they have news.
Task<> ReportMarkers(Partition& partition, const std::vector<txn::OpenTransaction>& open,
                     int32_t committed_count);
Task<> ReportDoubt(Partition& partition, std::string doubt);
Task<GroupTally> ReportGroups(Partition& partition);
Task<> ReportClamps(Partition& partition, std::vector<state::ClampedGroup> groups);

// ClampGroupOffsets(), and then ReportClamps() for the groups that it has lowered.
Task<> ClampAndReport(Partition& partition, Offset end);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_REPORTING_H_
