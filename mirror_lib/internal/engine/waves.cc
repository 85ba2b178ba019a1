#include "kmirror/internal/engine/waves.h"

namespace kmirror::internal {
namespace {

constexpr size_t kWaveSize = kPartitionsPerTask;
constexpr absl::Duration kWaveTimeMax = absl::Milliseconds(100);

}  // namespace

Waves::Turn::~Turn() {
  if (place_) waves_.waiting_.erase(*place_);
  End();
}

void Waves::Turn::Ask() {
  if (waiting()) return;
  if (waves_.waiting_.empty() && waves_.begun_ < kWaveSize) return Begin();
  if (waves_.waiting_.empty()) waves_.NextAfter(kWaveTimeMax);
  place_ = waves_.waiting_.insert(waves_.waiting_.end(), this);
}

void Waves::Turn::Begin() {
  ++waves_.begun_;
  if (!std::exchange(at_work_, true)) ++waves_.at_work_;
  begin_();
}

void Waves::Turn::End() {
  if (!std::exchange(at_work_, false) || --waves_.at_work_ > 0) return;
  if (waves_.waiting_.empty()) {
    waves_.begun_ = 0;
  } else {
    waves_.NextAfter(absl::ZeroDuration());
  }
}

void Waves::NextAfter(absl::Duration delay) {
  scope_.PostAfter(delay, [this, wave = wave_] {
    if (wave != wave_) return;
    ++wave_;
    for (begun_ = 0; begun_ < kWaveSize && !waiting_.empty();) {
      Turn& turn = *waiting_.front();
      waiting_.pop_front();
      turn.place_.reset();
      turn.Begin();
    }
    if (!waiting_.empty()) NextAfter(kWaveTimeMax);
  });
}

}  // namespace kmirror::internal
