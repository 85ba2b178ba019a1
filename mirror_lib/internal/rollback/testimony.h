// What a partition's leader tells the engine that plans a rollback.
#ifndef KMIRROR_INTERNAL_ROLLBACK_TESTIMONY_H_
#define KMIRROR_INTERNAL_ROLLBACK_TESTIMONY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/txn/internal/rollback/layouts.h"

namespace kmirror::internal {

inline constexpr wire::Api kTestimonyApi = {.key = -1, .name = "Testimony", .first_flexible = 0};

struct Testimony {
  static constexpr const wire::Api& kApi = kTestimonyApi;

  struct HeldGroup {
    std::string id;
    Offset offset;
    // The offset is known to be the mirror's.
    bool synced = false;

    void Fields(wire::Codec& c) {
      c.Field(id);
      c.Field(offset);
      c.Field(synced);
    }
  };

  // Its times are those that markers show: see RecentRuns::AddTo().
  txn::PartitionEvidence evidence;
  // Why it can take no part, as in "had not finished log alignment". Empty if it can.
  std::string obstacle;
  bool has_commits = false;
  // The source is known to have had more.
  bool lagging = false;
  // A transaction is open that began before the last marker, and so may have been committed by
  // then.
  bool may_await_marker = false;
  // See Instant::AgeMs(). Since the source last answered, since the copy last lacked nothing, and
  // since its leader began to keep runs.
  int64_t heard_age_ms = -1;
  int64_t level_age_ms = -1;
  int64_t runs_age_ms = -1;
  std::vector<HeldGroup> groups;
  // No group stood higher when this run of the mirror began on a log that clients had written.
  // Unknown if the log has never been anything but a copy.
  Offset rejoined_at;

  void Fields(wire::Codec& c) {
    c.Field(evidence);
    c.Field(obstacle);
    c.Field(has_commits);
    c.Field(lagging);
    c.Field(may_await_marker);
    c.Field(heard_age_ms);
    c.Field(level_age_ms);
    c.Field(runs_age_ms);
    c.Field(groups);
    c.Field(rejoined_at);
  }
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_TESTIMONY_H_
