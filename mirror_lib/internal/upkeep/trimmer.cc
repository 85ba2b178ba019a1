#include "kmirror/internal/upkeep/trimmer.h"

#include <algorithm>

namespace kmirror::internal {
namespace {

constexpr absl::Duration kRetryPause = absl::Seconds(1);

}  // namespace

Offset Trimmer::Target() const {
  return can_trim_ ? std::min(feed_.source_start(), partition_.log().committed_end()) : kNoOffset;
}

Task<> Trimmer::Trim() {
  LocalLog& log = partition_.log();
  while (Target() > log.start()) {
    const Offset target = Target();
    const absl::Status trimmed = co_await log.Trim(target);
    can_trim_ = !IsUnsupported(trimmed);
    if (log.start() < target) {
      CO_TRY(partition_.scope().Sleep(kRetryPause));
    }
  }
  co_return absl::OkStatus();
}

}  // namespace kmirror::internal
