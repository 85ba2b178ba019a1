#include "kmirror/internal/fetch/read_ahead.h"

#include <algorithm>
#include <utility>

namespace kmirror::internal {
namespace {

// Of the way to where the feed's fetch is expected to end. To begin too early wastes the overlap,
// and to begin too late the whole reply.
constexpr double kStrideShare = 0.93;
constexpr double kStridesLeftMin = 3;
constexpr int32_t kMissesMax = 3;
// The feed may be waiting for the reply, or the reply for a feed that needs its memory.
constexpr absl::Duration kRoundTimeMax = absl::Seconds(5);

}  // namespace

// Unknown if the backlog is too short.
Offset ReadAhead::Guess(const Partition& partition, Mark since, Offset position,
                        size_t turn_bytes) {
  const Partition::Progress& progress = partition.progress();
  const auto bytes = static_cast<double>(progress.copied_bytes - since.copied_bytes);
  if (bytes <= 0 || progress.source_end > kOffsetMax) return kNoOffset;
  const double offsets_per_byte = static_cast<double>(position - since.position) / bytes;
  const double stride =
      std::max(kStrideShare * static_cast<double>(turn_bytes) * offsets_per_byte, 1.0);
  if (kStridesLeftMin * stride > static_cast<double>(progress.source_end - position)) {
    return kNoOffset;
  }
  return position + static_cast<int64_t>(stride);
}

bool ReadAhead::IsWorthwhile(Partition& partition, Offset position, size_t turn_bytes) {
  const SourceLog& source = partition.source();
  // A rate limit is better spent without overlaps.
  return source.topic_id().known() && source.current_epoch().known() &&
         !partition.mirror().config().rate_limit &&
         Guess(partition, {partition.progress().copied_from}, position, turn_bytes).known();
}

ReadAhead::ReadAhead(Partition& partition, Fetcher& fetcher, Listener& listener)
    : partition_(partition),
      fetcher_(&fetcher),
      listener_(listener),
      scope_(partition.mirror().host().executor),
      last_launch_{partition.progress().copied_from} {
  fetcher_->Update(*this, /*full=*/true);
}

ReadAhead::~ReadAhead() {
  Unpin();
  fetcher_->Remove(*this);
}

void ReadAhead::Launch(Offset position, size_t turn_bytes) {
  if (from_.known()) return;
  from_ = Guess(partition_, last_launch_, position, turn_bytes);
  if (!from_.known()) return;
  last_launch_ = {position, partition_.progress().copied_bytes};
  fetcher_->Update(*this, /*full=*/false);
  scope_.PostAfter(kRoundTimeMax, [this, round = ++round_] {
    if (round == round_ && from_.known()) listener_.OnReadAheadEnded(/*futile=*/true);
  });
}

void ReadAhead::OnFetched(const FetchedPartition& fetched, bool /*checks_divergence*/,
                          const std::shared_ptr<MemoryBudget::Pin>& pin) {
  // A reply that names the partition twice would be taken for the next round's.
  const int64_t number = fetcher_->replies().count;
  const bool repeated = std::exchange(last_reply_, number) == number;
  if (repeated || !fetcher_->replies().checks_topic_id || fetched.error != ErrorCode::kNone ||
      fetched.diverging_epoch) {
    return listener_.OnReadAheadEnded(/*futile=*/true);
  }
  fetcher_->Update(*this, /*full=*/true);
  reply_ = {fetched, pin};
  unpin_ = partition_.mirror().memory.Holding<void>(pin, [](const auto&) {});
  listener_.OnReadAhead();
}

std::optional<ReadAhead::Reply> ReadAhead::Take(Offset position) {
  if (!reply_ || !Covers(position)) return std::nullopt;
  from_ = kNoOffset;
  Unpin();
  // The feed may have heard from the leader since.
  Offset& high_watermark = reply_->fetched.high_watermark;
  high_watermark = std::max(high_watermark, partition_.progress().source_end);
  return std::exchange(reply_, std::nullopt);
}

bool ReadAhead::NoteGain(size_t new_bytes, size_t reply_bytes) {
  misses_ = 2 * new_bytes > reply_bytes ? 0 : misses_ + 1;
  return misses_ < kMissesMax;
}

void ReadAhead::Unpin() {
  if (unpin_) std::exchange(unpin_, nullptr)(absl::OkStatus());
}

}  // namespace kmirror::internal
