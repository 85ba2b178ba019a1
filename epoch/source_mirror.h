// A source that runs cluster mirroring too, as in a failback or a chain of mirrors.
#ifndef KMIRROR_EPOCH_SOURCE_MIRROR_H_
#define KMIRROR_EPOCH_SOURCE_MIRROR_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kmirror/wire/types.h"

namespace kmirror {

// What a stop truncated from a partition to keep transactions whole.
struct RolledBack {
  OffsetRange offsets;
  // The source's epoch in which they ended.
  LeaderEpoch last_epoch;
  // Whatever the partition has held in their place has this epoch, or a later one.
  LeaderEpoch next_epoch;
  // The cluster that truncated them has a backup.
  bool preserved = false;

  friend bool operator==(const RolledBack&, const RolledBack&) = default;
};

// What a source that is itself a mirror, or was one, knows of a partition.
struct MirrorLookup {
  // The highest LME among its mirrors of the asking cluster; unknown if it has none.
  EpochEnd last_mirrored;
  // Its log may be about to change: it is aligning, or it is stopping and has no LME yet.
  bool unsettled = false;
  // The clusters from which data now flows into it. Empty once it is asked to stop.
  std::vector<std::string> upstream;
  // It is, or was at its stop, a copy that may lack records or keep deleted ones.
  bool incomplete = false;
  // Whatever it holds from `last_mirrored` on was written within this time, by its own clock.
  std::optional<absl::Duration> written_within;
  // Its leader epoch when it last dropped batches to copy them again; unknown if it never has.
  LeaderEpoch replaced_in;
  // Its state::PartitionRecord::synced_groups, if it has stopped mirroring the asking cluster.
  std::vector<uint64_t> synced_groups;
  // By its last stop.
  RolledBack rolled_back;
  // These producers had a transaction open at `last_mirrored`, which its stop has committed.
  std::vector<ProducerId> committed_at_stop;
  // It was begun here on purpose, and has never held the topic's older records.
  Offset begun_at;
  // The asking cluster's name for its topic, if the source has mirrored that under another.
  std::string original_topic;

  // It is a running mirror whose log may yet be truncated, or filled again.
  bool in_flux() const { return unsettled || (incomplete && !upstream.empty()); }

  friend bool operator==(const MirrorLookup&, const MirrorLookup&) = default;
};

}  // namespace kmirror

#endif  // KMIRROR_EPOCH_SOURCE_MIRROR_H_
