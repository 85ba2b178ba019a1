#include "kmirror/txn/internal/rollback/matching.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <utility>

namespace kmirror::txn {
namespace {

// Timestamps are whole milliseconds, so two of them can each be wrong by nearly one.
constexpr double kRoundingMs = 1;
// NTP slews a clock by at most 500 parts in a million, and two clocks may go opposite ways.
constexpr double kDriftMax = 0.001;

// In a double, since a timestamp in a log can be anything.
double Minus(int64_t a, int64_t b) { return static_cast<double>(a) - static_cast<double>(b); }

// How far the clock of the partition's leader may be ahead of the coordinator's.
struct Skew {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  // The leaderships that this holds for, and when it was measured.
  std::pair<LeaderEpoch, LeaderEpoch> clocks;
  int64_t timestamp_ms = 0;
};

// One that allows whatever either does.
Skew Either(const Skew& a, const Skew& b) {
  if (a.clocks != b.clocks || a.timestamp_ms != b.timestamp_ms) return {};
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.clocks, a.timestamp_ms};
}

// What is left of `known` if `marker` is `transaction`'s. None if it cannot be.
std::optional<Skew> Narrow(const Skew& known, const Marker& marker, const Transaction& transaction,
                           double skew_max) {
  if (marker.commit != transaction.commit) return std::nullopt;
  if (marker.producer_epoch != transaction.producer_epoch) return std::nullopt;
  if (transaction.own_epoch) return known;

  const Stamp& prepared = transaction.prepared;
  Skew skew = {
      -skew_max, skew_max, {marker.leader_epoch, prepared.coordinator_epoch}, marker.timestamp_ms};
  if (known.clocks == skew.clocks) {
    const double drift = kDriftMax * std::abs(Minus(marker.timestamp_ms, known.timestamp_ms));
    skew.low = std::max(skew.low, known.low - drift);
    skew.high = std::min(skew.high, known.high + drift);
  }
  skew.high = std::min(skew.high, Minus(marker.timestamp_ms, prepared.timestamp_ms) + kRoundingMs);
  // The Complete of a later coordinator is by a third clock.
  const std::optional<Stamp>& completed = transaction.completed;
  if (completed && completed->coordinator_epoch == prepared.coordinator_epoch) {
    skew.low =
        std::max(skew.low, Minus(marker.timestamp_ms, completed->timestamp_ms) - kRoundingMs);
  }
  if (skew.low > skew.high) return std::nullopt;
  return skew;
}

// Follows every way of counting through the markers, and then goes back along those that survived.
//
// A way's position is the index of the next transaction that owes a marker. One more than the count
// of transactions says that a marker from after them all has been seen.
class Counting {
 public:
  explicit Counting(const MatchingProblem& problem)
      : problem_(problem),
        count_(static_cast<int>(problem.listed.size())),
        skew_max_(static_cast<double>(problem.skew_max_ms)) {}

  Matching Solve() {
    ways_[0] = {};
    for (int i = 0; i < count_ && MayBeForgotten(*problem_.listed[i]); ++i) ways_[i + 1] = {};
    const size_t budget = kMatchingStepsMax * (problem_.runs.size() + problem_.listed.size());
    size_t total = 0;
    for (const Run* run : problem_.runs) {
      steps_.emplace_back();
      for (const auto& [position, skew] : std::exchange(ways_, {})) Advance(position, skew, *run);
      if (ways_.empty()) return {.outcome = Matching::Outcome::kDoesNotFit};
      total += steps_.back().size();
      if (total > budget) return {.outcome = Matching::Outcome::kTooManyWays};
    }
    // If no way has the marker that is due, the last one says best what is missing.
    while (ways_.size() > 1 && !MayBeUncopied(ways_.begin()->first)) ways_.erase(ways_.begin());
    return Survivors();
  }

 private:
  struct Step {
    int from;
    int to;
    int transaction;
  };

  void Advance(int position, const Skew& skew, const Run& run) {
    const Marker& marker = *run.marker;
    if (position < count_) {
      if (auto narrowed = Narrow(skew, marker, *problem_.listed[position], skew_max_)) {
        Take({position, position + 1, position}, *narrowed);
      }
    } else if (MayBeLater(marker)) {
      Take({position, count_ + 1, count_}, skew);
    }
    // A coordinator that gets no answer sends a marker again, which may arrive at any time.
    const bool repeat = run.data.empty();
    if (MayPrecede(marker, position) && (repeat || (position == 0 && MayBeEarlier(marker)))) {
      Take({position, position, position - 1}, skew);
    }
  }

  void Take(const Step& step, const Skew& skew) {
    steps_.back().push_back(step);
    const auto [way, added] = ways_.emplace(step.to, skew);
    if (!added) way->second = Either(way->second, skew);
  }

  bool MayBeForgotten(const Transaction& transaction) const {
    return Minus(transaction.prepared.timestamp_ms, problem_.runs_since_ms) <=
           skew_max_ + kRoundingMs;
  }

  bool MayBeUncopied(int position) const {
    if (position >= count_) return true;
    const std::optional<Stamp>& completed = problem_.listed[position]->completed;
    return !completed ||
           Minus(problem_.complete_ms, completed->timestamp_ms) <= skew_max_ + kRoundingMs;
  }

  bool MayBeEarlier(const Marker& marker) const {
    return Minus(marker.timestamp_ms, problem_.series_since_ms) <= skew_max_ + kRoundingMs;
  }

  bool MayPrecede(const Marker& marker, int position) const {
    if (position >= count_) return true;
    const Transaction& next = *problem_.listed[position];
    return marker.producer_epoch + (next.own_epoch ? 1 : 0) <= next.producer_epoch;
  }

  bool MayBeLater(const Marker& marker) const {
    const Transaction* last = problem_.last;
    if (last == nullptr) return true;
    if (last->own_epoch) return marker.producer_epoch > last->producer_epoch;
    return marker.producer_epoch >= last->producer_epoch &&
           Minus(last->prepared.timestamp_ms, marker.timestamp_ms) <= skew_max_ + kRoundingMs;
  }

  Matching Survivors() const {
    Matching matching = {.transactions = std::vector<Candidates>(steps_.size(), {count_, -1}),
                         .first_missing = {std::min(ways_.begin()->first, count_),
                                           std::min(ways_.rbegin()->first, count_)}};
    std::set<int> alive;
    for (const auto& [position, skew] : ways_) alive.insert(position);
    for (size_t i = steps_.size(); i-- > 0;) {
      const std::set<int> after = std::exchange(alive, {});
      Candidates& candidates = matching.transactions[i];
      for (const Step& step : steps_[i]) {
        if (!after.contains(step.to)) continue;
        alive.insert(step.from);
        candidates = {std::min(candidates.first, step.transaction),
                      std::max(candidates.last, step.transaction)};
      }
    }
    return matching;
  }

  const MatchingProblem& problem_;
  const int count_;
  const double skew_max_;
  std::map<int, Skew> ways_;
  // For each run.
  std::vector<std::vector<Step>> steps_;
};

}  // namespace

Matching MatchMarkers(const MatchingProblem& problem) { return Counting(problem).Solve(); }

}  // namespace kmirror::txn
