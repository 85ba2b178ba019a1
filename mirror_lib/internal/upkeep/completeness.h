#ifndef KMIRROR_INTERNAL_UPKEEP_COMPLETENESS_H_
#define KMIRROR_INTERNAL_UPKEEP_COMPLETENESS_H_

// Sees to it that a consumer reads from a running mirror what it would read from the source. It
// looks for what the copy lacks, and has the partition copied again if there is anything.
#include <optional>
#include <string>

#include "kmirror/internal/fetch/feed.h"
#include "kmirror/internal/upkeep/gap_check.h"

namespace kmirror::internal {

// Lives as long as the feed.
class Completeness {
 public:
  Completeness(Partition& partition, Feed& feed)
      : partition_(partition), feed_(feed), gaps_(partition, feed) {}

  // Starts whatever has become due. Cheap when nothing has.
  void Run();
  void OnRefreshInterval();

  // Why the copy is not known to be complete, as far as it goes. Empty if it is.
  std::string Shortfall() const;

 private:
  OffsetRange head() const { return {feed_.source_start(), partition_.log().start()}; }
  bool IsHeadUnchecked() const;
  bool IsDue() const;
  const std::string& Flaw() const;
  Task<> Work();
  Task<> Check(bool periodic);
  Task<> CheckHead();
  Task<> CheckStillCompacted();
  absl::Status CheckCanCopyAgain() const;
  Task<> Repair();

  Partition& partition_;
  Feed& feed_;
  GapCheck gaps_;
  const Instant began_at_ = partition_.mirror().Now();
  bool interval_passed_ = false;
  // The local log's start at the last check of its head.
  Offset checked_start_;
  // Each is empty unless the copy has that flaw.
  std::string lacks_head_;
  std::string needlessly_compacted_;
  // When a flaw was first found, and what keeps it from being repaired.
  std::optional<Instant> flawed_since_;
  std::string delay_;
  Task<> work_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_COMPLETENESS_H_
