#include "kmirror/adapters/disk/internal/log/held_acks.h"

#include <utility>

#include "kmirror/wire/error_code.h"

namespace kmirror::disk {
namespace {

// Nothing else bounds them while a mirror answers but does not advance.
constexpr size_t kHeldAcksMax = 10'000;

}  // namespace

absl::Status HeldAcks::Admit(const state::WriteGuard& guard, LeaderEpoch epoch) const {
  if (guard.refuses_records) {
    return KafkaError(ErrorCode::kNotEnoughReplicas, "the topic is closed for a switchover");
  }
  const bool silent = acks_.refuses && acks_.leadership.epoch == epoch;
  if (!guard.holds_acks || (!silent && waiting_.size() < kHeldAcksMax)) return absl::OkStatus();
  return KafkaError(ErrorCode::kNotEnoughReplicas,
                    "the topic's synchronous mirror is not confirming writes");
}

// A mirror copies whole batches, so one that begins below the limit ends there too.
void HeldAcks::Review(const state::WriteGuard& guard, LeaderEpoch epoch) {
  if (guard.fails_acks) return FailAll();
  const AckLimitRequest present = acks_.leadership.epoch == epoch ? acks_ : AckLimitRequest();
  for (Waiting& write : std::exchange(waiting_, {})) {
    if (!guard.holds_acks || write.written.base_offset < present.limit) {
      std::move(write.done)(write.written);
    } else {
      waiting_.push_back(std::move(write));
    }
  }
  if (present.refuses) FailAll();
}

void HeldAcks::FailAll() {
  for (Waiting& write : std::exchange(waiting_, {})) {
    std::move(write.done)(KafkaError(ErrorCode::kRequestTimedOut,
                                     "the topic's synchronous mirror has not confirmed the write"));
  }
}

}  // namespace kmirror::disk
