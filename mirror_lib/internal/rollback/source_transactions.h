// What a mirror has read of its source's __transaction_state and __consumer_offsets.
#ifndef KMIRROR_INTERNAL_ROLLBACK_SOURCE_TRANSACTIONS_H_
#define KMIRROR_INTERNAL_ROLLBACK_SOURCE_TRANSACTIONS_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "kmirror/internal/context/mirror_context.h"
#include "kmirror/internal/rollback/source_clock.h"
#include "kmirror/txn/internal/rollback/coordinator_log.h"

namespace kmirror::internal {

// A larger snapshot is neither written nor read.
inline constexpr size_t kSnapshotBytesMax = size_t{256} << 20;

struct FollowedLog {
  txn::CoordinatorLog log;
  // When it last lacked nothing that the source had.
  Instant level_at;
  // Why it cannot be read, if it cannot. It then holds nothing.
  std::string error;
};

// In memory it has all of the source's topics and groups, since any may join the mirror. A snapshot
// has only the mirror's, so that the destination stores nothing about the others.
struct SourceTransactions {
  // Takes time in proportion to the transactions and group offsets, as does Restore().
  absl::StatusOr<absl::Cord> Snapshot(const MirrorContext& mirror) const;
  static absl::StatusOr<SourceTransactions> Restore(const absl::Cord& snapshot,
                                                    const MirrorContext& mirror);
  // Whether a topic or a group has joined the mirror that its snapshot had left out.
  bool LacksAnyOf(const MirrorContext& mirror) const;
  bool LacksTopic(const std::string& name) const;
  bool LacksGroupsOf(const MirrorContext& mirror) const;

  // On the source's clock: what ended before this is forgotten.
  int64_t RememberedSinceMs(const MirrorContext& mirror) const {
    return clock.At(heard - mirror.config().rollback_memory());
  }

  // See TransactionHistory::gap_ms().
  int64_t LastGapMs() const;

  // The topics that transactions have written, and those that they have read.
  std::set<std::string> Written() const;
  std::set<std::string> Read() const;
  // Some partition of __transaction_state has been read to its end.
  bool has_begun() const;

  std::map<TopicPartition, FollowedLog> logs;
  SourceClock clock;
  // When the source last answered, and when it last said that it has no __consumer_offsets.
  Instant heard;
  Instant no_offsets_at;
  // Hashes of the topics that are missing here, and of the settings by which groups are.
  std::set<int64_t> topics_left_out;
  std::optional<int64_t> group_filter;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_SOURCE_TRANSACTIONS_H_
