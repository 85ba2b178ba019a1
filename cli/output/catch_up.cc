#include "kmirror/cli/output/catch_up.h"

#include <algorithm>

namespace kmirror::cli {
namespace {

constexpr absl::Duration kWindow = absl::Seconds(30);

std::optional<double> Sum(std::optional<double> a, std::optional<double> b) {
  return a && b ? std::optional(*a + *b) : std::nullopt;
}

}  // namespace

CatchUp operator+(const CatchUp& a, const CatchUp& b) {
  CatchUp both{Sum(a.offsets_per_second, b.offsets_per_second),
               Sum(a.bytes_per_second, b.bytes_per_second)};
  if (a.time_left && b.time_left) both.time_left = std::max(*a.time_left, *b.time_left);
  return both;
}

CatchUp CatchUpMeter::Add(absl::Time now, const wire::DescribedPartition& partition) {
  const Sample last{now, partition.destination_offset, partition.copied_bytes, partition.lag};
  // What came before an outage, a cut or a new leader says nothing of the speed since.
  const bool went_back = !samples_.empty() && (last.destination < samples_.back().destination ||
                                               last.bytes < samples_.back().bytes);
  if (last.lag < 0 || went_back) samples_.clear();
  if (last.lag < 0) return {};
  samples_.push_back(last);
  while (samples_.size() > 2 && now - samples_.front().time > kWindow) samples_.pop_front();

  CatchUp result;
  if (last.lag == 0) result.time_left = absl::ZeroDuration();
  const Sample& first = samples_.front();
  const double seconds = absl::ToDoubleSeconds(now - first.time);
  if (seconds <= 0) return result;
  result.offsets_per_second = static_cast<double>(last.destination - first.destination) / seconds;
  if (first.bytes >= 0) {
    result.bytes_per_second = static_cast<double>(last.bytes - first.bytes) / seconds;
  }
  if (last.lag == 0) return result;
  const double gain = static_cast<double>(first.lag - last.lag) / seconds;
  result.time_left =
      gain > 0 ? absl::Seconds(static_cast<double>(last.lag) / gain) : absl::InfiniteDuration();
  return result;
}

}  // namespace kmirror::cli
