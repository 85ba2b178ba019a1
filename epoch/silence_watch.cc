#include "kmirror/epoch/silence_watch.h"

namespace kmirror::epoch {
namespace {

constexpr absl::Duration kSilenceMin = absl::Seconds(3);

}  // namespace

void SilenceWatch::NoteSilence(OffsetRange range, absl::Duration asked_at) {
  if (!Covers(range)) silence_ = {range, asked_at};
}

void SilenceWatch::NoteBatch(Offset last_offset) {
  if (silence_ && last_offset >= silence_->range.begin) silence_.reset();
}

bool SilenceWatch::IsGap(OffsetRange range, absl::Duration now) const {
  return Covers(range) && now - silence_->since >= kSilenceMin;
}

bool SilenceWatch::Covers(OffsetRange range) const {
  return silence_ && silence_->range.begin <= range.begin && range.end <= silence_->range.end;
}

}  // namespace kmirror::epoch
