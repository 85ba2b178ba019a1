// One partition's evidence for a rollback.
#ifndef KMIRROR_INTERNAL_ROLLBACK_WITNESS_H_
#define KMIRROR_INTERNAL_ROLLBACK_WITNESS_H_

#include <map>
#include <memory>

#include "kmirror/internal/fetch/feed.h"
#include "kmirror/internal/rollback/testimony.h"
#include "kmirror/wire/internal/engine_requests.h"

namespace kmirror::internal {

// Before each feed: has the partition keep its recent runs, if its mirror follows transactions.
Task<> BeginRecentRuns(Partition& partition);

// See Testimony::rejoined_at.
Offset RejoinedAt(const state::PartitionRecord& record);

class Witness {
 public:
  explicit Witness(Partition& partition) : partition_(partition) {}

  // Answers at once, and begins whatever a later call needs to be ready. `feed` may be null.
  void Answer(const wire::ReadRunsRequest& request, const Feed* feed,
              wire::ReadRunsResponse::Partition& answer);

 private:
  // What had to be asked of the host.
  struct Findings {
    Instant at;
    // Which stop they are for.
    state::CatalogVersion stop_version;
    bool frozen = false;
    std::optional<RecentRuns> runs;
    std::map<Group, Offset> groups;
    absl::Status error;
  };

  std::string Obstacle() const;
  bool NeedsLookBack(const Feed* feed) const;
  Task<> Find(bool looks_back);
  Testimony Testify(const Findings& found, const Feed* feed, int64_t since_ms) const;

  Partition& partition_;
  std::unique_ptr<Findings> found_;
  Task<> finding_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_WITNESS_H_
