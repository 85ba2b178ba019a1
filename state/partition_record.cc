#include "kmirror/state/partition_record.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::state {

absl::Status CheckWrite(const PartitionRecord& stored, const PartitionRecord& next) {
  if (next.leader_epoch < stored.leader_epoch) {
    return KafkaError(ErrorCode::kFencedLeaderEpoch,
                      absl::StrCat("leader epoch ", next.leader_epoch.value(),
                                   " is below the stored ", stored.leader_epoch.value()));
  }
  if (next.state_epoch != stored.state_epoch + 1) {
    return KafkaError(ErrorCode::kFencedStateEpoch,
                      absl::StrCat("state epoch ", next.state_epoch.value(),
                                   " does not follow the stored ", stored.state_epoch.value()));
  }
  return absl::OkStatus();
}

void AddLostRange(PartitionRecord& record, OffsetRange range) {
  std::vector<OffsetRange>& lost = record.lost;
  std::erase_if(lost, [&range](const OffsetRange& other) {
    if (other.end < range.begin || range.end < other.begin) return false;
    range = {std::min(range.begin, other.begin), std::max(range.end, other.end)};
    return true;
  });
  lost.insert(std::ranges::upper_bound(lost, range.begin, {}, &OffsetRange::begin), range);
  if (lost.size() > kLostRangesMax) {
    lost[1].begin = lost[0].begin;
    lost.erase(lost.begin());
  }
}

}  // namespace kmirror::state
