// Looks for records that only the old source of a stopped partition has.
#ifndef KMIRROR_INTERNAL_UPKEEP_STRAY_WATCH_H_
#define KMIRROR_INTERNAL_UPKEEP_STRAY_WATCH_H_

#include <cstdint>
#include <optional>

#include "kmirror/internal/partition/partition.h"

namespace kmirror::internal {

// They were never copied, or a producer has not been moved. It needs no right beyond a fetch's.
class StrayWatch {
 public:
  explicit StrayWatch(Partition& partition) : partition_(partition) {}

  // For a partition that is STOPPED. What it last found stands while the source is away.
  void Look();
  void Forget();
  // See PartitionStatus.
  std::optional<int64_t> offsets() const { return offsets_; }

 private:
  Task<> Count();
  Task<> Scan(BrokerId leader, SourcePartition source, Offset from);

  Partition& partition_;
  // The source has only markers from the copy's end up to here.
  Offset next_;
  // A producer's batch begins at `next_`, and the source's log ended here.
  Offset source_end_;
  std::optional<int64_t> offsets_;
  Task<> looking_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_STRAY_WATCH_H_
