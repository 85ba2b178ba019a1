#include "kmirror/internal/upkeep/trimmer.h"

#include <algorithm>

namespace kmirror::internal {
namespace {

constexpr absl::Duration kRetryPause = absl::Seconds(1);

}  // namespace

Offset Trimmer::Target() const {
  const Offset deleted_below = partition_.source().DeletedBelow(feed_.source_start());
  return can_trim_ ? std::min(deleted_below, partition_.log().committed_end()) : kNoOffset;
}

Task<> Trimmer::Trim() {
  LocalLog& log = partition_.log();
  auto& recent = partition_.progress().recent;
  while (Target() > log.start()) {
    Offset target = Target();
    const absl::Duration delay = partition_.CleanupDelay();
    if (delay > absl::ZeroDuration()) {
      recent.held_start = target;
      target = recent.trimmable.Take(target, partition_.mirror().Now(), delay);
    }
    if (target > log.start()) {
      const absl::Status trimmed = co_await log.Trim(target);
      can_trim_ = !IsUnsupported(trimmed);
      if (log.start() >= target) continue;
    }
    CO_TRY(partition_.scope().Sleep(kRetryPause));
  }
  co_return absl::OkStatus();
}

Trimmer::~Trimmer() {
  Offset& held_start = partition_.progress().recent.held_start;
  if (held_start.known()) held_start = Target();
}

}  // namespace kmirror::internal
