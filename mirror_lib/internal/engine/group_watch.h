#ifndef KMIRROR_INTERNAL_ENGINE_GROUP_WATCH_H_
#define KMIRROR_INTERNAL_ENGINE_GROUP_WATCH_H_

// Looks at the group offsets that the host holds, which may expire or be moved by a client here.
#include <map>
#include <vector>

#include "kmirror/internal/engine/partition_leader.h"

namespace kmirror::internal {

// It needs no source, so it keeps the offsets of a paused or cut-off mirror alive too.
class GroupWatch {
 public:
  using Partitions = std::map<TopicPartition, PartitionLeader>;

  // Both must outlive it.
  GroupWatch(MirrorContext& mirror, Partitions& partitions);

 private:
  Task<> Watch();
  Task<> Check(std::vector<Leadership> slice);

  MirrorContext& mirror_;
  Partitions& partitions_;
  Scope scope_;
  Task<> task_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_GROUP_WATCH_H_
