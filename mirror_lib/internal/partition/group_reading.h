#ifndef KMIRROR_INTERNAL_PARTITION_GROUP_READING_H_
#define KMIRROR_INTERNAL_PARTITION_GROUP_READING_H_

// What one round of GroupSync has read on the source.
#include <cstdint>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "kmirror/async/instant.h"
#include "kmirror/group_offset.h"

namespace kmirror::internal {

using GroupOffsets = std::vector<std::pair<Group, GroupOffset>>;

struct GroupRound {
  int64_t number = 0;
  Instant began;
  // Each has no offset but those that the round gives.
  std::set<Group> answered;
  // Nothing new is known of these.
  std::set<Group> failed;
  // No group failed, and every broker listed its own.
  bool whole = false;
};

// One partition's part.
struct GroupReading {
  GroupOffsets offsets;
  // A transaction is about to move these.
  std::vector<Group> unstable;
  // These have read from a later leader than ours, so their offsets have been left out.
  std::vector<Group> unvouched;
  std::shared_ptr<const GroupRound> round;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_PARTITION_GROUP_READING_H_
