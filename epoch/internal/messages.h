// What an operator reads, where several rules come to the same finding.
#ifndef KMIRROR_EPOCH_INTERNAL_MESSAGES_H_
#define KMIRROR_EPOCH_INTERNAL_MESSAGES_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/types.h"

namespace kmirror::epoch {

// Such as "offsets 3 to 7".
inline std::string Text(OffsetRange range) {
  return absl::StrCat("offsets ", range.begin.value(), " to ", (range.end - 1).value());
}

inline std::string LacksHead(OffsetRange head) {
  return absl::StrCat("it lacks ", Text(head), ", which the source still holds");
}

inline std::string HasDiverged(Offset at_or_below) {
  return absl::StrCat("the source's log has diverged from the local log, at or below offset ",
                      at_or_below.value());
}

inline std::string DivergenceNotFollowed(Offset at_or_below) {
  return absl::StrCat(HasDiverged(at_or_below),
                      ", as after an unclean leader election; to follow it, set "
                      "mirror.unclean.leader.election.enable=true and recover");
}

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_MESSAGES_H_
