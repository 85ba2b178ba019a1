#include "kmirror/internal/engine/guards.h"

#include <algorithm>
#include <utility>

namespace kmirror::internal {
namespace {

// After this a write is refused before it is appended, so that retries do not fill the log.
constexpr absl::Duration kConfirmationSilenceMax = absl::Seconds(5);
constexpr absl::Duration kGuardTick = absl::Milliseconds(250);

}  // namespace

void Guards::Review(const Leadership& leadership) {
  const state::Guard* guard = context_.catalog().FindGuard(leadership.partition.topic);
  if (guard == nullptr && !guarded_.contains(leadership.partition)) return;
  Guarded& guarded = guarded_[leadership.partition];
  const ClaimId hold = guard != nullptr ? guard->hold : ClaimId();
  if (guarded.hold != hold || guarded.acks.leadership != leadership) {
    const bool was_held = guarded.hold.known();
    guarded = {.acks = {leadership}, .hold = hold, .confirmed_at = scope_.Now()};
    if (was_held || hold.known()) Tell(guarded.acks);
  }
  if (guard == nullptr) return Drop(leadership.partition);
  guarded.closed = guard->fence.known();
  if (hold.known() && !std::exchange(ticking_, true)) Tick();
}

// In one leadership the log only grows, so a copy that was its prefix still is.
ConfirmAnswer::Verdict Guards::Confirm(int64_t token, const Confirmation& confirmation) {
  using enum ConfirmAnswer::Verdict;
  const auto& [source, end] = confirmation;
  const state::Guard* guard = context_.catalog().FindGuard(source.partition.topic);
  if (guard == nullptr || !guard->hold.known() || guard->token != token) return kNotHeld;
  const auto found = guarded_.find(source.partition);
  if (found == guarded_.end()) return kRefused;
  const Leadership& led = found->second.acks.leadership;
  if (led.epoch != source.current_epoch ||
      (source.topic_id.known() && source.topic_id != led.topic_id)) {
    return kRefused;
  }

  Guarded& guarded = found->second;
  guarded.confirmed_at = scope_.Now();
  if (std::exchange(guarded.acks.refuses, false) || end > guarded.acks.limit) {
    guarded.acks.limit = std::max(guarded.acks.limit, end);
    Tell(guarded.acks);
  }
  return kAccepted;
}

bool Guards::ReachesFirstEnd(const Leadership& leadership, Offset end) {
  const auto found = guarded_.find(leadership.partition);
  if (found == guarded_.end() || found->second.acks.leadership != leadership) return false;
  Guarded& guarded = found->second;
  if (!guarded.first_end.known()) guarded.first_end = end;
  return guarded.acks.limit >= guarded.first_end;
}

void Guards::Tell(const AckLimitRequest& acks) {
  const auto done = [this, id = acks.leadership.partition](const absl::Status& status) {
    const auto found = guarded_.find(id);
    if (!status.ok() && found != guarded_.end()) found->second.told = false;
  };
  context_.host().log_store->SetAckLimit(acks, scope_.Bind<absl::Status>(done));
}

void Guards::Tick() {
  ticking_ = false;
  for (auto& [id, guarded] : guarded_) {
    if (!guarded.hold.known()) continue;
    ticking_ = true;
    const bool silent = scope_.Now() >= guarded.confirmed_at + kConfirmationSilenceMax;
    const bool changed = std::exchange(guarded.acks.refuses, silent) != silent;
    if (!std::exchange(guarded.told, true) || changed) Tell(guarded.acks);
  }
  if (ticking_) scope_.PostAfter(kGuardTick, [this] { Tick(); });
}

std::vector<Leadership> Guards::LedOf(const std::string& topic) const {
  std::vector<Leadership> led;
  for (auto next = guarded_.lower_bound({topic, 0});
       next != guarded_.end() && next->first.topic == topic; ++next) {
    led.push_back(next->second.acks.leadership);
  }
  return led;
}

std::vector<GuardStatus> Guards::Status() const {
  std::vector<GuardStatus> statuses;
  statuses.reserve(guarded_.size());
  for (const auto& [id, guarded] : guarded_) {
    statuses.push_back({id, guarded.closed, guarded.hold.known(), guarded.acks.refuses});
  }
  return statuses;
}

}  // namespace kmirror::internal
