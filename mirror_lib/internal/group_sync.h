#ifndef KMIRROR_INTERNAL_GROUP_SYNC_H_
#define KMIRROR_INTERNAL_GROUP_SYNC_H_

// Reads the source's group offsets for the partitions that this engine leads.
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kmirror/internal/group_positions.h"
#include "kmirror/internal/mirror_context.h"
#include "kmirror/status.h"

namespace kmirror::internal {

// It works in rounds. Each partition then validates and commits its own share (see Upkeep).
class GroupSync {
 public:
  using Shares = std::map<TopicPartition, GroupOffsets>;

  class Partitions {
   public:
    virtual ~Partitions() = default;

    // An empty share for each partition that is being fetched.
    virtual Shares ListFetching() const = 0;
    // Gives the number of partitions that took their share.
    virtual int64_t Distribute(Shares shares, int64_t round) = 0;
  };

  GroupSync(MirrorContext& mirror, Partitions& partitions);

  // Runs a round shortly. Calls before it begins count as one.
  void RunSoon();
  // Begins a round without the usual rest. `done` gets its number once it, or a later one, has
  // worked for all the partitions that took part. It must not act inline.
  void RunNow(Callback<int64_t> done);
  // The number of the last round that began.
  int64_t round() const { return round_; }
  // From within Distribute(): the round lasts until that partition calls Finish() or Abandon().
  void Join() { ++unfinished_; }
  void Finish(int64_t round, const absl::Status& status);
  // In place of Finish(): the round is then no success, and no failure either.
  void Abandon(int64_t round);

  // Unset before the first round ends.
  const std::optional<SyncStatus>& status() const { return status_; }

 private:
  Task<> RunWhileWanted();
  Task<> Read(Shares& shares);
  Task<> ReadGroups(std::vector<Group> groups, Shares& shares);
  void Publish();
  void Answer(int64_t up_to_round, const absl::Status& status);

  MirrorContext& mirror_;
  Partitions& partitions_;
  Scope scope_;
  // The groups that had an offset in one of our partitions when they were last read.
  std::set<Group> with_offsets_;
  bool wanted_ = false;
  int64_t round_ = 0;
  // Of the last round: when it began, its first error, and the partitions yet to finish.
  Instant began_;
  absl::Status error_;
  int64_t unfinished_ = 0;
  bool abandoned_ = false;
  std::optional<SyncStatus> status_;
  // By the round that they wait for.
  std::multimap<int64_t, Callback<int64_t>> waiters_;
  Task<> task_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_GROUP_SYNC_H_
