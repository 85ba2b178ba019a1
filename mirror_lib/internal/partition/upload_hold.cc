#include "kmirror/internal/partition/upload_hold.h"

#include <cstddef>
#include <utility>

namespace kmirror::internal {
namespace {

// More are joined to the last, which only holds that for longer.
constexpr size_t kStretchesMax = 1024;
// A marker has a broker's time, and any other batch its producer's.
constexpr absl::Duration kProducerClockSlack = absl::Minutes(10);

}  // namespace

void UploadHold::Begin(bool may_have_markers) {
  if (!std::exchange(begun_, true) && may_have_markers) new_marker_ = true;
}

Offset UploadHold::Release(Offset stable_end, const Times& times, absl::Duration memory) {
  if (std::exchange(new_marker_, false)) {
    if (held_.size() == kStretchesMax) held_.pop_back();
    held_.push_back({.copied_by = times.now, .newest_ms = newest_ms_});
  }
  (held_.empty() ? released_ : held_.back().end) = stable_end;

  const absl::Time reached =
      std::max(absl::FromUnixMillis(newest_ms_.value_or(0)),
               std::min(absl::FromUnixMillis(last_batch_ms_), times.wall) - kProducerClockSlack);
  const auto is_old = [&](const Stretch& stretch) {
    return times.heard >= stretch.copied_by + memory ||
           (stretch.newest_ms && reached - absl::FromUnixMillis(*stretch.newest_ms) > memory);
  };
  const auto last_old = std::find_if(held_.rbegin(), held_.rend(), is_old);
  if (last_old != held_.rend()) released_ = last_old->end;
  held_.erase(held_.begin(), last_old.base());
  return released_;
}

}  // namespace kmirror::internal
