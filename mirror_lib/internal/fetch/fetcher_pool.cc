#include "kmirror/internal/fetch/fetcher_pool.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>
#include <vector>

namespace kmirror::internal {
namespace {

// A connection that moves this many bytes a second is limited by processors or disks, and more of
// them would only cost both sides memory and time.
constexpr double kFastRate = 64e6;
constexpr absl::Duration kQuickFetch = absl::Milliseconds(20);
// One alone may have waited for a connection, or for its first batch.
constexpr int64_t kSlowFetchesMin = 2;
// Several times what a broker sends in one round trip, by default.
constexpr size_t kHeavyReplyBytes = size_t{256} << 10;
// A crowd has this many partitions, and this many for each that is behind.
constexpr size_t kCrowdMin = 100;
constexpr size_t kCrowdPerBacklog = 8;
constexpr absl::Duration kReviewPeriod = absl::Seconds(5);
// Connections that move less than this part of what each could alone share some other limit.
constexpr double kUsefulShare = 0.55;
// Up to so many open at once. More come only after a fetch that was about as fast as one alone: one
// for each of these bytes a second, so that a narrow link is soon through with their first fetches.
constexpr int64_t kUnprovenLanesMax = 16;
constexpr double kRatePerNewLane = 400e3;
// One that reads ahead, and has had nothing to fetch for so long, goes to another partition.
constexpr absl::Duration kSpareAfter = absl::Seconds(1);
// After extra fetchers have failed, or have added nothing.
constexpr absl::Duration kExtrasPause = absl::Minutes(1);

// The same in every run, and even for the partitions of one topic.
uint32_t Scatter(const TopicPartition& id) {
  return std::accumulate(id.topic.begin(), id.topic.end(), static_cast<uint32_t>(id.partition),
                         [](uint32_t sum, char c) { return sum + static_cast<uint8_t>(c); });
}

FetchSink& LastBacklog(const Fetcher& fetcher) {
  return *fetcher.session().backlogs().rbegin()->second;
}

}  // namespace

bool FetcherPool::Lane::crowded() const {
  return fetcher.session().size() >= std::max(kCrowdMin, backlogs() * kCrowdPerBacklog);
}

bool FetcherPool::Lane::IsSpare(Instant now) const {
  return reads_ahead && open() && !fetcher.session().has_work() &&
         now - fetcher.replies().last.value_or(Instant()) > kSpareAfter;
}

Fetcher& FetcherPool::HomeOf(const TopicPartition& partition) {
  const auto homes = static_cast<uint32_t>(mirror_.fetchers_per_broker());
  return LaneAt(static_cast<int32_t>(Scatter(partition) % homes)).fetcher;
}

FetcherPool::Lane& FetcherPool::LaneAt(int32_t number) {
  Fetcher::Listener& listener = *this;
  return lanes_.try_emplace(number, mirror_, FetchChannel{broker_, number}, listener).first->second;
}

void FetcherPool::OnReplied(Fetcher& fetcher, size_t bytes, absl::Duration took) {
  Lane& lane = LaneAt(fetcher.number());
  Measure(lane, bytes, took);
  if (mirror_.Now() - period_began_ >= kReviewPeriod) Review();
  for (auto& [number, other] : lanes_) {
    if (other.retiring && (other.reads_ahead || !fetcher.extra())) SendHome(other);
  }
  if (lane.retiring) return SendHome(lane);
  const bool proves_room =
      static_cast<double>(bytes) >= kUsefulShare * best_rate_ * absl::ToDoubleSeconds(took);
  const double lanes = std::clamp<double>(best_rate_ / kRatePerNewLane, 1, kUnprovenLanesMax / 2.0);
  proven_lanes_ = proves_room ? static_cast<int64_t>(lanes) : 0;
  if (lane.reads_ahead) return Reinforce(lane);
  if (slow() || fetcher.served_only_one()) Spread(lane);
  if (slow() && HoldsProducersUp(bytes)) Halve(lane);
  // Less than this is a burst that the next fetch will finish.
  if (lane.crowded() && bytes > 2 * MemoryBudget::kFetchBytesMin) Isolate(lane);
  Reinforce(lane);
}

// The source may limit our connections, and each failure costs its partitions a verification. This
// one has lost its partitions already.
void FetcherPool::OnFailed(Fetcher& fetcher) {
  slow_fetches_ = 0;
  if (fetcher.extra()) LimitLanes(OpenLanes());
}

void FetcherPool::Measure(Lane& lane, size_t bytes, absl::Duration took) {
  const bool behind = lane.backlogs() > 0;
  lane.period.bytes += bytes;
  (behind ? lane.period.ever_behind : lane.period.ever_level) = true;
  if (took > absl::ZeroDuration()) {
    const double rate = static_cast<double>(bytes) / absl::ToDoubleSeconds(took);
    period_best_rate_ = std::max(period_best_rate_, rate);
    best_rate_ = std::max(best_rate_, rate);
  }
  if (took < kQuickFetch) {
    slow_fetches_ = 0;
  } else if (behind || HoldsProducersUp(bytes)) {
    ++slow_fetches_;
  }
}

bool FetcherPool::slow() const {
  return slow_fetches_ >= kSlowFetchesMin && best_rate_ < kFastRate;
}

// All at once: to double the connections step by step would take seconds on a long link.
void FetcherPool::Spread(Lane& from) {
  while (from.backlogs() > 1) {
    Lane* to = LeastBusyExtra();
    if (to == nullptr || to->backlogs() > 0) {
      if (Lane* added = AddExtra()) to = added;
    }
    if (to == nullptr || to->backlogs() + 1 >= from.backlogs()) return;
    from.fetcher.HandOver(LastBacklog(from.fetcher), to->fetcher);
  }
}

// A synchronous partition is never behind, since its producers wait for each reply.
bool FetcherPool::HoldsProducersUp(size_t reply_bytes) const {
  return mirror_.confirmer && reply_bytes >= kHeavyReplyBytes;
}

void FetcherPool::Halve(Lane& from) {
  const std::vector<FetchSink*> sinks = from.fetcher.session().Sinks();
  Lane* to = sinks.size() > 1 ? AddExtra() : nullptr;
  for (size_t i = 1; to != nullptr && i < sinks.size(); i += 2) {
    from.fetcher.HandOver(*sinks[i], to->fetcher);
  }
}

void FetcherPool::Reinforce(Lane& lane) {
  const auto lend = [this]() -> Fetcher* {
    Lane* added = AddExtra();
    if (added == nullptr) return nullptr;
    added->reads_ahead = true;
    return &added->fetcher;
  };
  if (!slow() || lane.backlogs() != 1) return;
  FetchSink& sink = LastBacklog(lane.fetcher);
  const int64_t due = LanesDueTo(sink.partition());
  if (due < 0 && lane.reads_ahead) lane.retiring = true;
  for (int64_t left = std::min(due, proven_lanes_); left > 0; --left) sink.ReadAheadOn(lend);
}

// Negative if it has more than its share. The one that began first would otherwise keep them all,
// and leave the others to crawl on when it is done.
int64_t FetcherPool::LanesDueTo(const TopicPartition& partition) const {
  std::map<TopicPartition, int64_t> lanes_of;
  for (const auto& [number, lane] : lanes_) {
    if (lane.backlogs() != 1 || lane.retiring || lane.IsSpare(mirror_.Now())) continue;
    ++lanes_of[LastBacklog(lane.fetcher).partition()];
  }
  const int64_t own = lanes_of[partition];
  return std::max<int64_t>(LanesMax() / std::ssize(lanes_of), 1) - own;
}

void FetcherPool::Isolate(Lane& from) {
  if (from.backlogs() == 0) return;
  Lane* to = LeastBusyExtra();
  if (to == nullptr || to->crowded()) to = AddExtra();
  if (to == nullptr) return;
  while (from.backlogs() > 0) from.fetcher.HandOver(LastBacklog(from.fetcher), to->fetcher);
}

FetcherPool::Lane* FetcherPool::LeastBusyExtra() {
  const auto load = [](const Lane& lane) {
    return std::pair(lane.backlogs(), lane.fetcher.session().size());
  };
  Lane* least = nullptr;
  for (auto& [number, lane] : lanes_) {
    if (!lane.fetcher.extra() || !lane.open() || lane.retiring || lane.reads_ahead) continue;
    if (least == nullptr || load(lane) < load(*least)) least = &lane;
  }
  return least;
}

// Null if there may be no more. The caller gives it a partition.
FetcherPool::Lane* FetcherPool::AddExtra() {
  for (auto& [number, lane] : lanes_) {
    if (lane.IsSpare(mirror_.Now()) && OpenLanes() >= LanesMax()) SendHome(lane);
  }
  const int64_t open = OpenLanes();
  if (open >= LanesMax() || mirror_.memory.spare() == 0) return nullptr;
  if (mirror_.rate.IsReachedBy(best_rate_ * static_cast<double>(open))) return nullptr;
  if (open >= kUnprovenLanesMax && proven_lanes_ == 0) return nullptr;

  const int32_t cap = mirror_.engine.options().fetchers_per_broker_max;
  for (int32_t number = mirror_.fetchers_per_broker(); number < cap; ++number) {
    Lane& lane = LaneAt(number);
    if (lane.open()) continue;
    lane.retiring = lane.reads_ahead = false;
    proven_lanes_ = std::max<int64_t>(proven_lanes_ - 1, 0);
    mirror_.Count(Event::kFetcherAdded);
    BeginPeriod();
    return &lane;
  }
  return nullptr;
}

void FetcherPool::Review() {
  const double seconds = absl::ToDoubleSeconds(mirror_.Now() - period_began_);
  RetireUnneeded(best_rate_ * seconds);
  RetireUseless(best_rate_ * seconds);
  // Only a connection that is alone shows what one can move.
  const auto is_open_extra = [](const Lane& lane) { return lane.fetcher.extra() && lane.open(); };
  if (std::ranges::none_of(lanes_ | std::views::values, is_open_extra)) {
    best_rate_ = period_best_rate_;
  }
  period_best_rate_ = 0;
  BeginPeriod();
}

// Those that have kept up, as far as one connection could carry their traffic with ease. A steady
// load that needs several keeps them.
void FetcherPool::RetireUnneeded(double bytes_per_lane) {
  double load = 0;
  for (auto& [number, lane] : lanes_) {
    if (!lane.open() || lane.period.ever_behind) continue;
    const auto bytes = static_cast<double>(lane.period.bytes);
    if (lane.fetcher.extra() && bytes > 0 && load + bytes > bytes_per_lane / 2) continue;
    lane.retiring = lane.fetcher.extra();
    load += bytes;
  }
}

// When the limit is the link's width, the host, the budget or a rate, fewer move as much.
void FetcherPool::RetireUseless(double bytes_per_lane) {
  double bytes = 0;
  double saturated = 0;
  for (const auto& [number, lane] : lanes_) {
    bytes += static_cast<double>(lane.period.bytes);
    if (lane.open() && lane.period.saturated()) ++saturated;
  }
  if (bytes >= kUsefulShare * saturated * bytes_per_lane) return;
  const double needed = std::max(std::round(1.4 * bytes / bytes_per_lane), 1.0);
  for (auto& [number, lane] : lanes_ | std::views::reverse) {
    if (saturated <= needed || !lane.fetcher.extra()) return;
    if (!lane.open() || !lane.period.saturated()) continue;
    lane.retiring = true;
    LimitLanes(static_cast<int64_t>(needed));
    --saturated;
  }
}

int64_t FetcherPool::OpenLanes() const {
  return std::ranges::count_if(lanes_ | std::views::values, &Lane::open);
}

int64_t FetcherPool::LanesMax() const {
  return mirror_.Now() < limited_until_ ? lanes_max_
                                        : mirror_.engine.options().fetchers_per_broker_max;
}

void FetcherPool::LimitLanes(int64_t count) {
  lanes_max_ = count;
  limited_until_ = mirror_.Now() + kExtrasPause;
}

void FetcherPool::BeginPeriod() {
  period_began_ = mirror_.Now();
  for (auto& [number, lane] : lanes_) lane.period = {};
}

// Only between two fetches of the home, so that no partition waits for a long poll to end. One that
// reads ahead first gets its reply.
void FetcherPool::SendHome(Lane& lane) {
  const bool was_open = lane.open();
  for (FetchSink* sink : lane.fetcher.session().Sinks()) {
    Fetcher& home = HomeOf(sink->partition());
    if (lane.reads_ahead) {
      if (lane.fetcher.fetching()) continue;
      sink->OnFetchFailed(RetriableError("the connection was given back"));
    } else if (!home.fetching()) {
      lane.fetcher.HandOver(*sink, home);
    }
  }
  lane.retiring = lane.open();
  if (was_open && !lane.open()) mirror_.Count(Event::kFetcherRetired);
}

}  // namespace kmirror::internal
