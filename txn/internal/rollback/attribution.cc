#include "kmirror/txn/internal/rollback/attribution.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "kmirror/txn/internal/rollback/matching.h"

namespace kmirror::txn {
namespace {

// What one producer id did in one partition, by each of the two witnesses.
struct Trail {
  std::vector<const Run*> runs;
  std::vector<const Transaction*> listed;
};

struct Producer {
  // Each with its index into Evidence::series.
  std::vector<std::pair<const Transaction*, size_t>> transactions;
  std::map<size_t, Trail> trails;
};

std::map<ProducerId, Producer> ByProducer(const Evidence& evidence,
                                          const std::map<TopicPartition, size_t>& indexes) {
  std::map<ProducerId, Producer> producers;
  for (size_t p = 0; p < evidence.partitions.size(); ++p) {
    for (const Run& run : evidence.partitions[p].runs) {
      if (run.marker) producers[run.producer_id].trails[p].runs.push_back(&run);
    }
  }
  for (size_t series = 0; series < evidence.series.size(); ++series) {
    for (const Transaction& transaction : evidence.series[series]) {
      Producer& producer = producers[transaction.producer_id];
      producer.transactions.emplace_back(&transaction, series);
      for (const TopicPartition& id : transaction.partitions) {
        const auto index = indexes.find(id);
        if (index != indexes.end()) producer.trails[index->second].listed.push_back(&transaction);
      }
    }
  }
  return producers;
}

// Attributes the runs of one producer id, in all of its partitions or in none.
class ProducerAttribution {
 public:
  ProducerAttribution(const Evidence& evidence, const Horizon& horizon, ProducerId id,
                      const Producer& producer)
      : evidence_(evidence), horizon_(horizon), id_(id), producer_(producer) {}

  void AddTo(Attribution& all) && {
    for (const auto& [partition, trail] : producer_.trails) {
      const std::optional<Matching> matching = Match(partition, trail);
      if (!matching || !Sort(partition, trail, *matching)) {
        all.doubts.push_back(
            {id_, evidence_.partitions[partition].id,
             matching ? Doubt::Cause::kUnknownCommit : Doubt::Cause::kMarkersDoNotFit});
        return;
      }
    }
    for (const auto& [transaction, series] : producer_.transactions) {
      if (!transaction->commit) continue;
      Commit& commit = all.commits.emplace_back(std::move(commits_[transaction]));
      commit.transaction = transaction;
      commit.series = series;
    }
    all.unknown.insert(all.unknown.end(), unknown_.begin(), unknown_.end());
    all.settled.insert(all.settled.end(), settled_.begin(), settled_.end());
    if (doubt_) all.doubts.push_back(*doubt_);
  }

 private:
  // Trusts the clocks no further than it must, until a stop can go back to all that is uncertain.
  std::optional<Matching> Match(size_t partition, const Trail& trail) {
    MatchingProblem problem = {
        .runs = trail.runs,
        .listed = trail.listed,
        .last = producer_.transactions.empty() ? nullptr : producer_.transactions.back().first,
        .runs_since_ms = evidence_.partitions[partition].since_ms,
        .complete_ms = evidence_.partitions[partition].complete_ms,
        .series_since_ms = evidence_.series_since_ms};
    for (int64_t skew = horizon_.skew_max_ms; skew > 0; skew /= 2) {
      problem.skew_max_ms = skew;
      Matching matching = MatchMarkers(problem);
      if (matching.outcome == Matching::Outcome::kDoesNotFit) break;
      if (matching.outcome == Matching::Outcome::kTooManyWays) continue;
      if (!MayGoBackToUncertain(partition, trail, matching)) continue;
      if (skew < (doubt_ ? doubt_->skew_max_ms : horizon_.skew_max_ms)) {
        doubt_ = {id_, evidence_.partitions[partition].id, Doubt::Cause::kClocksAssumed, skew};
      }
      return matching;
    }
    return std::nullopt;
  }

  // Not to before the horizon, nor to what the source may have deleted: that has been consumed.
  bool MayGoBackToUncertain(size_t partition, const Trail& trail, const Matching& matching) const {
    const size_t uncertain = FirstUncertain(trail, matching);
    if (uncertain < trail.runs.size() && BeforeHorizon(*trail.runs[uncertain])) return false;
    if (!evidence_.partitions[partition].lost_head) return true;
    if (uncertain < trail.runs.size())
      return matching.transactions.front().certain() && uncertain > 0;
    return !trail.runs.empty() ||
           FirstMissing(partition, trail, matching.first_missing) == matching.first_missing.last;
  }

  // False if an unknown commit is too old to take back, and too young to take for whole.
  bool Sort(size_t partition, const Trail& trail, const Matching& matching) {
    const size_t uncertain = FirstUncertain(trail, matching);
    const int count = static_cast<int>(trail.listed.size());
    for (size_t i = 0; i < trail.runs.size(); ++i) {
      const Part part = {partition, trail.runs[i]};
      if (!part.run->has_committed_records()) continue;
      const Candidates candidates = matching.transactions[i];
      const bool known = candidates.certain() && candidates.first >= 0 && candidates.first < count;
      if (known) {
        commits_[trail.listed[candidates.first]].parts.push_back(part);
      } else if (Settled(*part.run) && i < uncertain && candidates.first < count) {
        settled_.push_back(part);
      } else if (BeforeHorizon(*part.run)) {
        return false;
      } else {
        unknown_.push_back(part);
        // Commits that are kept may have come after it.
        if (candidates.first < 0) {
          doubt_ = {id_, evidence_.partitions[partition].id, Doubt::Cause::kUnknownCommit};
        }
      }
    }
    const int missing = uncertain < trail.runs.size()
                            ? std::max(0, matching.transactions[uncertain].first)
                            : FirstMissing(partition, trail, matching.first_missing);
    for (int i = missing; i < count; ++i) commits_[trail.listed[i]].lacking.push_back(partition);
    return true;
  }

  size_t FirstUncertain(const Trail& trail, const Matching& matching) const {
    size_t i = 0;
    while (i < trail.runs.size() &&
           (matching.transactions[i].certain() || !trail.runs[i]->has_committed_records() ||
            Settled(*trail.runs[i]))) {
      ++i;
    }
    return i;
  }

  // Only a settled transaction gets the benefit of the doubt, and not from a partition that lacks a
  // later marker, or has a transaction open, and may have been stuck ever since.
  int FirstMissing(size_t partition, const Trail& trail, Candidates candidates) const {
    int missing = candidates.first;
    while (missing < candidates.last && Settled(*trail.listed[missing])) ++missing;
    const PartitionEvidence& copy = evidence_.partitions[partition];
    const auto is_open = [this](const Run& run) { return run.producer_id == id_ && !run.marker; };
    const bool may_be_stuck =
        (missing < std::ssize(trail.listed) || std::ranges::any_of(copy.runs, is_open)) &&
        copy.complete_ms < horizon_.timestamp_ms;
    return may_be_stuck ? candidates.first : missing;
  }

  bool Settled(const Transaction& transaction) const {
    return transaction.completed && transaction.completed->timestamp_ms <= horizon_.settled_ms();
  }
  bool Settled(const Run& run) const { return run.marker->timestamp_ms < horizon_.settled_ms(); }
  bool BeforeHorizon(const Run& run) const {
    return run.marker->timestamp_ms < horizon_.timestamp_ms;
  }

  const Evidence& evidence_;
  const Horizon& horizon_;
  const ProducerId id_;
  const Producer& producer_;
  std::map<const Transaction*, Commit> commits_;
  std::vector<Part> unknown_;
  std::vector<Part> settled_;
  // The gravest so far.
  std::optional<Doubt> doubt_;
};

}  // namespace

Attribution AttributeRuns(const Evidence& evidence, const Horizon& horizon) {
  Attribution all;
  for (size_t p = 0; p < evidence.partitions.size(); ++p)
    all.indexes[evidence.partitions[p].id] = p;
  for (const auto& [id, producer] : ByProducer(evidence, all.indexes)) {
    ProducerAttribution(evidence, horizon, id, producer).AddTo(all);
  }
  // A series' second producer id need not be the higher one.
  std::ranges::sort(all.commits, {}, [](const Commit& commit) {
    return std::pair(commit.series, commit.transaction);
  });
  return all;
}

}  // namespace kmirror::txn
