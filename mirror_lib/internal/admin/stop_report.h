// Turns the partitions' stored stop reports into what a describe shows.
#ifndef KMIRROR_INTERNAL_ADMIN_STOP_REPORT_H_
#define KMIRROR_INTERNAL_ADMIN_STOP_REPORT_H_

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/wire/admin.h"

namespace kmirror::internal {

// None for a topic that transactions do not touch.
std::optional<wire::DescribedRollback> DescribeRollback(const state::Rollback& rollback);

// For a topic that is asked to stop, with what its partitions have reported.
std::optional<wire::DescribedRollback> DescribeRollback(const StoredTopic& topic);

// Partitions stop on their own, so only here can one's aborts be held against another's commits.
class StopReports {
 public:
  // Whether any of `topics` has an abort, and so has a use for the commits of the whole mirror.
  static bool HaveAborts(const std::vector<StoredTopic>& topics);

  void AddCommits(const std::vector<StoredTopic>& topics);

  // For a topic that is asked to stop. Unset until the partition has begun its report. An abort
  // that was `planned` without a doubt is held against no commit.
  std::optional<wire::DescribedStop> Describe(const TopicPartition& id,
                                              const state::PartitionRecord& record, bool planned,
                                              absl::Time now) const;

 private:
  struct Commit {
    TopicPartition partition;
    state::LastCommit last;
  };

  void Add(Commit commit);

  // Each producer's two latest, the latest first: one may be in the partition of the abort.
  std::map<ProducerId, std::vector<Commit>> commits_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_STOP_REPORT_H_
