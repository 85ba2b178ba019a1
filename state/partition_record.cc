#include "kmirror/state/partition_record.h"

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

}  // namespace kmirror::state
