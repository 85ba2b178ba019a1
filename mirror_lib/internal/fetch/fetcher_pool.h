#ifndef KMIRROR_INTERNAL_FETCH_FETCHER_POOL_H_
#define KMIRROR_INTERNAL_FETCH_FETCHER_POOL_H_

// A mirror's fetchers of one source broker: how many there are, and which fetches what.
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "kmirror/internal/fetch/fetcher.h"

namespace kmirror::internal {

// Each partition has a home among the configured fetchers. One that is behind moves to an extra
// fetcher in three cases:
//
// - The link is slow. A stock broker has 100 KiB of send buffer for each connection, and so sends
//   about that much in each round trip, however wide the link.
// - The source serves one partition in each fetch, as Kafka before 4.2 does from a remote tier.
// - It is among many idle partitions, each of which the source reads for every fetch.
//
// On a slow link it may also get further fetchers, for a ReadAhead.
//
// It comes home when that fetcher is no longer needed, or turns out to add nothing.
class FetcherPool final : private Fetcher::Listener {
 public:
  FetcherPool(MirrorContext& mirror, BrokerId broker)
      : mirror_(mirror), broker_(broker), period_began_(mirror.Now()) {}

  Fetcher& HomeOf(const TopicPartition& partition);

 private:
  // What a fetcher has done since the last review.
  struct Period {
    size_t bytes = 0;
    bool ever_behind = false;
    bool ever_level = false;

    bool saturated() const { return ever_behind && !ever_level; }
  };

  struct Lane {
    Lane(MirrorContext& mirror, FetchChannel channel, Fetcher::Listener& listener)
        : fetcher(mirror, channel, listener) {}

    bool open() const { return fetcher.session().size() > 0; }
    size_t backlogs() const { return fetcher.session().backlogs().size(); }
    bool crowded() const;
    bool IsSpare(Instant now) const;

    Fetcher fetcher;
    Period period;
    // Its partitions are going home.
    bool retiring = false;
    // Its one sink is a ReadAhead's.
    bool reads_ahead = false;
  };

  void OnReplied(Fetcher& fetcher, size_t bytes, absl::Duration took) override;
  void OnFailed(Fetcher& fetcher) override;

  Lane& LaneAt(int32_t number);
  void Measure(Lane& lane, size_t bytes, absl::Duration took);
  bool slow() const;
  void Spread(Lane& from);
  bool HoldsProducersUp(size_t reply_bytes) const;
  void Halve(Lane& from);
  void Reinforce(Lane& lane);
  int64_t LanesDueTo(const TopicPartition& partition) const;
  void Isolate(Lane& from);
  Lane* LeastBusyExtra();
  Lane* AddExtra();
  void Review();
  void RetireUnneeded(double bytes_per_lane);
  void RetireUseless(double bytes_per_lane);
  int64_t OpenLanes() const;
  int64_t LanesMax() const;
  void LimitLanes(int64_t count);
  void BeginPeriod();
  void SendHome(Lane& lane);

  MirrorContext& mirror_;
  const BrokerId broker_;
  // By the fetcher's number. None is ever erased, since sinks refer to them.
  std::map<int32_t, Lane> lanes_;
  // The most bytes a second that one fetch has moved: lately, and since the last review.
  double best_rate_ = 0;
  double period_best_rate_ = 0;
  // The fetches in a row that took long and left a backlog.
  int64_t slow_fetches_ = 0;
  // How many more the last reply has shown to be worth trying.
  int64_t proven_lanes_ = 0;
  Instant period_began_;
  // Until then, none is added beyond so many.
  Instant limited_until_;
  int64_t lanes_max_ = 0;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_FETCH_FETCHER_POOL_H_
