#ifndef KMIRROR_INTERNAL_UPKEEP_GROUP_SYNC_H_
#define KMIRROR_INTERNAL_UPKEEP_GROUP_SYNC_H_

// Reads the source's group offsets for the partitions that this engine leads.
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kmirror/internal/context/mirror_context.h"
#include "kmirror/internal/partition/group_reading.h"
#include "kmirror/status.h"

namespace kmirror::internal {

// It works in rounds. Each partition then validates and commits its own share (see GroupUpkeep).
class GroupSync {
 public:
  using Shares = std::map<TopicPartition, GroupReading>;

  class Partitions {
   public:
    virtual ~Partitions() = default;

    // Adds an empty share for each partition that is being fetched, and their orphans: the groups
    // that were synced once, and that the source has not given since.
    virtual Task<> ListFetching(Shares& shares, std::set<Group>& orphans) const = 0;
    // Whether the partition took its share.
    virtual bool Offer(const TopicPartition& partition, GroupReading share) = 0;
  };

  GroupSync(MirrorContext& mirror, Partitions& partitions);

  // Runs a round shortly. Calls before it begins count as one.
  void RunSoon();
  // Begins a round without the usual rest. `done` gets its number once it, or a later one, has
  // worked for all the partitions that took part. It must not act inline.
  void RunNow(Callback<int64_t> done);
  // For new settings: a rest that was measured by the old interval ends.
  void Restart();
  // The number of the last round that began.
  int64_t round() const { return round_; }
  // From within Offer(): the round lasts until that partition calls Finish() or Abandon().
  void Join() { ++unfinished_; }
  void Finish(int64_t round, const absl::Status& status);
  // In place of Finish(): the round is then no success, and no failure either.
  void Abandon(int64_t round);

  // Unset before the first round ends.
  std::optional<SyncStatus> Status() const;

 private:
  Task<> RunWhileWanted();
  Task<> RunRound(Shares shares, std::set<Group> orphans);
  Task<> Read(std::set<Group> groups, Shares& shares, GroupRound& round);
  Task<> ReadGroups(std::vector<Group> groups, Shares& shares, GroupRound& round);
  void TakeOffsets(const Group& group, std::vector<PartitionGroupOffset> offsets, Shares& shares);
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
  // Of the last round: the groups with an offset in any topic that the mirror runs.
  int64_t group_count_ = 0;
  // Without `last_success`, which is `succeeded_`.
  std::optional<SyncStatus> status_;
  std::optional<Instant> succeeded_;
  // By the round that they wait for.
  std::multimap<int64_t, Callback<int64_t>> waiters_;
  Task<> task_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_GROUP_SYNC_H_
