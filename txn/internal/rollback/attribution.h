// Sorts the committed runs of all partitions by the transaction that each belongs to.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_ATTRIBUTION_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_ATTRIBUTION_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "kmirror/txn/internal/rollback/doubt.h"
#include "kmirror/txn/internal/rollback/evidence.h"

namespace kmirror::txn {

struct Horizon {
  // A stop takes back nothing for the sake of a transaction from before this time.
  int64_t timestamp_ms = 0;
  int64_t skew_max_ms = 0;

  // What any broker stamped before this time is before the horizon by every clock.
  int64_t settled_ms() const { return timestamp_ms - skew_max_ms; }
};

struct Part {
  // An index into Evidence::partitions.
  size_t partition = 0;
  const Run* run = nullptr;
};

struct Commit {
  const Transaction* transaction = nullptr;
  // An index into Evidence::series.
  size_t series = 0;
  std::vector<Part> parts;
  // The partitions that it lists, and that are not known to have its marker.
  std::vector<size_t> lacking;
};

// It points into the evidence.
struct Attribution {
  // Into Evidence::partitions.
  std::map<TopicPartition, size_t> indexes;
  // Those of a series are in order. A producer whose runs cannot be told apart has none.
  std::vector<Commit> commits;
  // Committed runs whose transaction is not known, and so not known to be whole.
  std::vector<Part> unknown;
  // The same from before the horizon, which are taken to be whole.
  std::vector<Part> settled;
  std::vector<Doubt> doubts;
};

Attribution AttributeRuns(const Evidence& evidence, const Horizon& horizon);

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_ATTRIBUTION_H_
