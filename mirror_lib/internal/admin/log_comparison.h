#ifndef KMIRROR_INTERNAL_ADMIN_LOG_COMPARISON_H_
#define KMIRROR_INTERNAL_ADMIN_LOG_COMPARISON_H_

// Compares a stretch of the local log with the source's, byte for byte. It decodes no record.
#include <cstddef>

#include "kmirror/internal/partition/partition.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror::internal {

struct ComparisonStep {
  Offset end;
  // To read from each log, but for a batch that is larger.
  size_t max_bytes = 0;
  bool include_same_batches = false;
};

// Extends `response.compared` towards `step.end`, or else sets its obstacle. Gives the number of
// bytes that it fetched. Needs a refreshed log and a connected source.
Task<size_t> CompareNext(Partition& partition, ComparisonStep step,
                         wire::CompareLogsResponse& response);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_LOG_COMPARISON_H_
