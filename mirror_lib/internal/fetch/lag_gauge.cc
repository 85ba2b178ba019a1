#include "kmirror/internal/fetch/lag_gauge.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace kmirror::internal {
namespace {

// How late a reply may be, or how far ahead a producer's clock.
constexpr absl::Duration kGrace = absl::Seconds(5);
constexpr int64_t kLeftOut = std::numeric_limits<int64_t>::max();

}  // namespace

void LagGauge::NoteHealthy() {
  healthy_ = true;
  partition_.progress().waiting_for.clear();
}

void LagGauge::NoteReply() {
  const bool in_previous = replies_->count > included_from_;
  NoteLevelAt(in_previous ? Vouched(replies_->previous) : partition_.progress().last_fetch);
  included_from_ = std::min(included_from_, replies_->count);
}

void LagGauge::NoteSourceEnd(const FetchedPartition& fetched, Offset position) {
  Partition::Progress& progress = partition_.progress();
  const Offset source_end = std::max({fetched.high_watermark, position, leader_end_});
  const Offset known_end = std::exchange(progress.source_end, source_end);
  if (known_end != source_end || !fetched.batches.empty()) progress.copyable_end = source_end;
  if (known_end < source_end || !fetched.batches.empty() || last_news_ == 0) {
    last_news_ = std::max(last_news_, replies_->count);
  }
}

void LagGauge::NoteReadAhead(Instant came_at) {
  std::optional<Instant>& last_fetch = partition_.progress().last_fetch;
  if (healthy_) last_fetch = std::max(last_fetch, Vouched(came_at));
}

void LagGauge::NoteLeaderEnd(Offset high_watermark, Instant asked_at) {
  Partition::Progress& progress = partition_.progress();
  leader_end_ = high_watermark;
  leader_asked_at_ = asked_at;
  if (high_watermark > progress.source_end) {
    progress.source_end = progress.copyable_end = high_watermark;
  }
}

void LagGauge::NoteLeftOut() {
  partition_.progress().last_fetch = last_fetch();
  included_from_ = kLeftOut;
}

void LagGauge::NoteRejoin() {
  partition_.progress().last_fetch = last_fetch();
  // The fetch that is in flight was made without us.
  last_news_ = included_from_ = replies_->count + 2;
}

void LagGauge::NoteMove(const ReplyHistory& replies, Offset resting_at) {
  Save(resting_at);
  replies_ = &replies;
  last_news_ = replies.count + 2;
  if (included_from_ != kLeftOut) included_from_ = last_news_;
}

void LagGauge::Save(Offset resting_at) {
  Partition::Progress& progress = partition_.progress();
  progress.last_fetch = last_fetch();
  if (IsDrained(resting_at)) progress.copyable_end = resting_at;
  NoteLevelAt(progress.last_fetch);
}

void LagGauge::NoteLevelAt(std::optional<Instant> time) {
  Partition::Progress& progress = partition_.progress();
  if (time && healthy_ && partition_.log().committed_end() >= progress.copyable_end) {
    progress.level_at = std::max(progress.level_at, *time);
  }
}

std::optional<Instant> LagGauge::last_fetch() const {
  const std::optional<Instant> saved = partition_.progress().last_fetch;
  return healthy_ && replies_->count >= included_from_ ? std::max(saved, Vouched(replies_->last))
                                                       : saved;
}

bool LagGauge::IsDrained(Offset resting_at) const {
  // A reply says nothing of a partition that was left out of its request.
  const bool heard_empty = replies_->last_empty >= std::max(last_news_, included_from_);
  return healthy_ && resting_at.known() && heard_empty &&
         partition_.source().TrustsEmptyAnswer(resting_at, partition_.progress().source_end);
}

std::optional<int64_t> LagGauge::Lag(Offset resting_at) const {
  if (!healthy_ || (of_follower_ && !leader_asked_at_)) return std::nullopt;
  const LocalLog& log = partition_.log();
  const Offset goal = IsDrained(resting_at) ? log.end() : partition_.progress().copyable_end;
  if (goal > log.committed_end()) return goal - log.committed_end();
  // A source that goes silent takes a whole time-out to fail a fetch.
  const MirrorContext& mirror = partition_.mirror();
  const absl::Duration silence = mirror.Now() - last_fetch().value_or(Instant());
  if (silence > mirror.config().fetch_wait_max + kGrace) return std::nullopt;
  return 0;
}

// What is missing was written after the copy was last level, and after its last batch. The first
// may be long ago under a steady load, and the second on a topic that was idle.
std::optional<absl::Duration> LagGauge::TimeLag(Offset resting_at) const {
  const std::optional<int64_t> lag = Lag(resting_at);
  if (!lag) return std::nullopt;
  if (*lag == 0) return absl::ZeroDuration();
  const Partition::Progress& progress = partition_.progress();
  const Instant now = partition_.mirror().Now();
  const absl::Duration stamp_age =
      partition_.mirror().WallTime() - absl::FromUnixMillis(progress.last_timestamp_ms);
  Instant since = progress.level_at;
  if (progress.last_timestamp_ms > 0 && stamp_age >= -kGrace) {
    since = std::max(since, now - stamp_age);
  }
  if (since == Instant()) return std::nullopt;
  return std::max(now - since, absl::ZeroDuration());
}

}  // namespace kmirror::internal
