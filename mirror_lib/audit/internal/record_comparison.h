// Compares the records of the batches that a partition's leader could not call equal.
#ifndef KMIRROR_AUDIT_INTERNAL_RECORD_COMPARISON_H_
#define KMIRROR_AUDIT_INTERNAL_RECORD_COMPARISON_H_

#include <array>
#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "kmirror/audit/internal/replay.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror::audit::internal {

struct Findings {
  // It ends the comparison, so the counts stop there.
  std::optional<Difference> difference;
  // Beyond those that the leader has counted.
  int64_t same_records = 0;
  // By Side: the records that the other log lacks, and that a cleaner may have removed there.
  std::array<int64_t, 2> lone_records = {};
  // Those that the copy has in a transaction, and the source's cleaner has taken out of it.
  int64_t settled_records = 0;
};

// `replay`, unless it is null, sees every record of the page. An error means that a batch of the
// source cannot be decoded.
absl::StatusOr<Findings> CompareRecords(const wire::CompareLogsResponse& page, Replay* replay);

}  // namespace kmirror::audit::internal

#endif  // KMIRROR_AUDIT_INTERNAL_RECORD_COMPARISON_H_
