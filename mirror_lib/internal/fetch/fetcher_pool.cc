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
  // The wall clock may step back.
  if (mirror_.Now() - period_began_ >= kReviewPeriod) Review();
  for (auto& [number, other] : lanes_) {
    if (other.retiring && !fetcher.extra()) SendHome(other);
  }
  if (lane.retiring) return SendHome(lane);
  if (lane.reads_ahead) return;
  if (slow() || fetcher.served_only_one()) Spread(lane);
  if (slow() && HoldsProducersUp(bytes)) Halve(lane);
  // Less than this is a burst that the next fetch will finish.
  if (lane.crowded() && bytes > 2 * MemoryBudget::kFetchBytesMin) Isolate(lane);
  if (slow() && lane.backlogs() == 1) Reinforce(lane);
}

// The source may limit our connections, and each failure costs its partitions a verification.
void FetcherPool::OnFailed(Fetcher& fetcher) {
  slow_fetches_ = 0;
  if (fetcher.extra()) no_extras_until_ = mirror_.Now() + kExtrasPause;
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
  FetchSink& sink = LastBacklog(lane.fetcher);
  Lane* second = sink.WantsReadAhead() ? AddExtra() : nullptr;
  if (second == nullptr) return;
  second->reads_ahead = true;
  second->fetcher.TakeFetchSize(lane.fetcher);
  sink.ReadAheadOn(second->fetcher);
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
  if (mirror_.Now() < no_extras_until_ || mirror_.memory.tight()) return nullptr;
  const auto open = std::ranges::count_if(lanes_ | std::views::values, &Lane::open);
  if (mirror_.rate.IsReachedBy(best_rate_ * static_cast<double>(open))) return nullptr;

  const int32_t cap = mirror_.engine.options().fetchers_per_broker_max;
  for (int32_t number = mirror_.fetchers_per_broker(); number < cap; ++number) {
    Lane& lane = LaneAt(number);
    if (lane.open()) continue;
    lane.retiring = lane.reads_ahead = false;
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
    --saturated;
    no_extras_until_ = mirror_.Now() + kExtrasPause;
  }
}

void FetcherPool::BeginPeriod() {
  period_began_ = mirror_.Now();
  for (auto& [number, lane] : lanes_) lane.period = {};
}

// Only between two fetches of the home, so that no partition waits for a long poll to end.
void FetcherPool::SendHome(Lane& lane) {
  const bool was_open = lane.open();
  for (FetchSink* sink : lane.fetcher.session().Sinks()) {
    Fetcher& home = HomeOf(sink->partition());
    if (lane.reads_ahead) {
      sink->OnFetchFailed(RetriableError("the connection was given back"));
    } else if (!home.fetching()) {
      lane.fetcher.HandOver(*sink, home);
    }
  }
  lane.retiring = lane.open();
  if (was_open && !lane.open()) mirror_.Count(Event::kFetcherRetired);
}

}  // namespace kmirror::internal
