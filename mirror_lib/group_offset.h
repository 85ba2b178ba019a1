// A consumer group's position in one partition.
#ifndef KMIRROR_GROUP_OFFSET_H_
#define KMIRROR_GROUP_OFFSET_H_

#include <compare>
#include <cstdint>
#include <string>

#include "kmirror/wire/types.h"

namespace kmirror {

struct Group {
  enum class Kind : uint8_t {
    // Commits offsets: classic, new-protocol and streams groups, and those that only commit.
    kConsumer,
    // Has a start offset for each partition.
    kShare,
  };

  std::string id;
  Kind kind = Kind::kConsumer;

  friend bool operator==(const Group&, const Group&) = default;
  friend auto operator<=>(const Group&, const Group&) = default;
};

struct GroupOffset {
  // The next record to read.
  Offset offset;
  // The epoch of the record before it, if the group said.
  LeaderEpoch leader_epoch;
  std::string metadata;

  friend bool operator==(const GroupOffset&, const GroupOffset&) = default;
};

}  // namespace kmirror

#endif  // KMIRROR_GROUP_OFFSET_H_
