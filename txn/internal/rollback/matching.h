// Which transaction each of a producer's markers in one partition belongs to.
//
// Before transaction version 2 a marker does not say. But a producer's transactions never overlap,
// and each leaves a marker in every partition that it lists, between its Prepare and its Complete.
// So the markers follow the transactions in order, and the question is only where to start counting
// and which markers are repeats. The clocks need not agree for that. Whatever they differ by is the
// same for every marker until a leader changes, and the uneven gaps between transactions seldom fit
// in a second place. Every way of counting that fits is kept, so the result shows what is certain.
#ifndef KMIRROR_TXN_INTERNAL_ROLLBACK_MATCHING_H_
#define KMIRROR_TXN_INTERNAL_ROLLBACK_MATCHING_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "kmirror/txn/internal/rollback/evidence.h"

namespace kmirror::txn {

// A matching gives up after this many steps for each marker and transaction. A step pairs a marker
// with a way of counting.
inline constexpr size_t kMatchingStepsMax = 64;

struct MatchingProblem {
  // The producer's runs here that have a marker, in order.
  absl::Span<const Run* const> runs;
  // The producer's transactions that list this partition, in order.
  absl::Span<const Transaction* const> listed;
  // Its last known transaction in any partition, if it has one.
  const Transaction* last = nullptr;
  // PartitionEvidence::since_ms and ::complete_ms, and Evidence::series_since_ms.
  int64_t runs_since_ms = 0;
  int64_t complete_ms = 0;
  int64_t series_since_ms = 0;
  // The most that two brokers' clocks are taken to differ by.
  int64_t skew_max_ms = 0;
};

// Indexes into `listed`, both included. -1 stands for any transaction from before those, and
// `listed.size()` for any after them.
struct Candidates {
  int first = 0;
  int last = 0;

  bool certain() const { return first == last; }
  friend bool operator==(const Candidates&, const Candidates&) = default;
};

struct Matching {
  enum class Outcome { kFits, kDoesNotFit, kTooManyWays };

  Outcome outcome = Outcome::kFits;
  // For each run. It means nothing for one without data.
  std::vector<Candidates> transactions;
  // The first transaction whose marker has not been copied.
  Candidates first_missing;
};

Matching MatchMarkers(const MatchingProblem& problem);

}  // namespace kmirror::txn

#endif  // KMIRROR_TXN_INTERNAL_ROLLBACK_MATCHING_H_
