#include "kmirror/epoch/epoch_history.h"

#include <algorithm>
#include <iterator>

namespace kmirror::epoch {

void EpochHistory::Observe(LeaderEpoch epoch, Offset offset) {
  if (epoch <= last_epoch()) return;
  CutTail(offset);
  entries_.push_back({epoch, offset});
}

void EpochHistory::CutTail(Offset end) {
  entries_.erase(std::ranges::lower_bound(entries_, end, {}, &EpochStart::start), entries_.end());
}

void EpochHistory::TrimHead(Offset start) {
  const auto above = std::ranges::upper_bound(entries_, start, {}, &EpochStart::start);
  if (above == entries_.begin()) return;
  entries_.erase(entries_.begin(), std::prev(above));
  entries_.front().start = start;
}

EpochEnd EpochHistory::EndOf(LeaderEpoch epoch, Offset log_end) const {
  if (!epoch.known() || epoch > last_epoch()) return {};
  const auto above = std::ranges::upper_bound(entries_, epoch, {}, &EpochStart::epoch);
  if (above == entries_.end()) return {epoch, log_end};
  if (above == entries_.begin()) return {epoch, above->start};
  return {std::prev(above)->epoch, above->start};
}

Offset EpochHistory::StartAbove(LeaderEpoch epoch, Offset log_end) const {
  const auto above = std::ranges::upper_bound(entries_, epoch, {}, &EpochStart::epoch);
  return above == entries_.end() ? log_end : std::min(above->start, log_end);
}

LeaderEpoch EpochHistory::EpochAt(Offset offset) const {
  const auto above = std::ranges::upper_bound(entries_, offset, {}, &EpochStart::start);
  return above == entries_.begin() ? kNoEpoch : std::prev(above)->epoch;
}

}  // namespace kmirror::epoch
