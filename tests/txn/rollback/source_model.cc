#include "tests/txn/rollback/source_model.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>

#include "kmirror/txn/internal/rollback/run_history.h"
#include "kmirror/txn/internal/rollback/transaction_history.h"

namespace kmirror::txn::model {
namespace {

using enum Entry::Kind;

constexpr int kSeries = 6;
constexpr int kJobSeries = 4;

class Cluster {
 public:
  Cluster(uint32_t seed, const SourceOptions& options) : random_(seed), options_(options) {
    for (double& clock : clocks_) clock = Between(0, options.skew_ms);
    for (const char* topic :
         {"in", "mid", "out", "side", "outside", "__consumer_offsets", "__transaction_state"}) {
      for (const int32_t partition : {0, 1}) {
        source_.logs[{topic, partition}];
        Elect({topic, partition});
      }
    }
    for (int i = 0; i < options.elections; ++i) {
      const auto log = std::next(source_.logs.begin(), Below(source_.logs.size()));
      After(Between(0, options.duration_ms), [this, id = log->first] { Elect(id); });
    }
    for (int series = 0; series < kSeries; ++series) {
      producers_.push_back({.producer_id = ProducerId(next_id_--),
                            .producer_epoch = 0,
                            .own_epoch = Chance(options.version_2_share)});
      After(Between(0, 50), [this, series] { Begin(series); });
    }
    Feed(0);
  }

  Source Run() && {
    while (now_ < options_.duration_ms) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    return std::move(source_);
  }

 private:
  using Writes = std::vector<std::pair<TopicPartition, Entry>>;

  struct Leader {
    double clock = 0;
    LeaderEpoch epoch;
  };

  double Between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  int Below(size_t count) { return static_cast<int>(random_() % count); }
  bool Chance(double share) { return Between(0, 1) < share; }
  void After(double delay_ms, std::function<void()> event) {
    events_.emplace(now_ + delay_ms, std::move(event));
  }

  void Elect(const TopicPartition& id) {
    leaders_[id] = {clocks_[Below(3)], leaders_[id].epoch + 1};
  }

  void Append(const TopicPartition& id, Entry entry) {
    entry.time_ms = now_;
    entry.timestamp_ms = static_cast<int64_t>(now_ + leaders_[id].clock);
    entry.leader_epoch = leaders_[id].epoch;
    source_.logs[id].push_back(std::move(entry));
  }

  void Feed(int value) {
    Append({Chance(0.8) ? "in" : "side", Below(2)}, {.value = value});
    After(Between(2, 20), [this, value] { Feed(value + 1); });
  }

  // Reads as a read_committed consumer does, and writes what it read to the next topic.
  Writes Process(int stage, const TopicPartition& input) {
    const std::vector<Entry>& log = source_.logs[input];
    Writes writes;
    size_t at = positions_[input];
    for (const size_t wanted = 1 + Below(12); at < log.size() && writes.size() < wanted; ++at) {
      const Entry& entry = log[at];
      if (entry.kind == kMarker) continue;
      if (entry.kind == kRecord && !marked_.contains({entry.transaction, input})) break;
      if (entry.kind == kRecord && !source_.transactions[entry.transaction].facts.commit) continue;
      writes.push_back({{stage == 0 ? "mid" : "out", Below(2)}, {kRecord, -1, entry.value}});
    }
    if (writes.empty()) return {};
    const OffsetCommit read = {"job", input, {Offset(static_cast<int64_t>(at))}};
    writes.push_back({{"__consumer_offsets", stage}, {.kind = kOffsets, .read = read}});
    busy_.insert(input);
    return writes;
  }

  Writes NextWrites(int series) {
    if (series < kJobSeries) {
      const int stage = series / 2;
      const TopicPartition input = {stage == 0 ? "in" : "mid", Below(2)};
      return busy_.contains(input) ? Writes() : Process(stage, input);
    }
    Writes writes(1 + Below(4));
    for (auto& write : writes) write = {{Chance(0.8) ? "side" : "outside", Below(2)}, {kRecord}};
    return writes;
  }

  void Begin(int series) {
    Writes writes = NextWrites(series);
    if (writes.empty()) return After(5, [this, series] { Begin(series); });
    const int index = static_cast<int>(source_.transactions.size());
    std::set<TopicPartition> listed;
    if (Chance(options_.unwritten_share)) listed.insert({"side", Below(2)});
    const double span = Between(0.7, 1.1) * options_.commit_interval_ms * (Chance(0.02) ? 3 : 1);
    double delay = 0;
    for (auto& write : writes) {
      listed.insert(write.first);
      write.second.transaction = index;
      delay += span / static_cast<double>(writes.size() + 1);
      After(delay, [this, write] { Append(write.first, write.second); });
    }
    Transaction facts = producers_[series];
    facts.partitions.assign(listed.begin(), listed.end());
    source_.transactions.push_back({.series = series, .facts = std::move(facts)});
    After(span, [this, index, read = writes.back().second.read] { Decide(index, read); });
  }

  void Decide(int index, const OffsetCommit& read) {
    TrueTransaction& transaction = source_.transactions[index];
    Transaction& producer = producers_[transaction.series];
    transaction.facts.commit = Chance(0.9);
    const bool restarts = !transaction.facts.commit && Chance(0.2);
    if (producer.own_epoch || restarts)
      transaction.facts.producer_epoch = ++producer.producer_epoch;
    if (restarts) ++producer.producer_epoch;
    if (Chance(0.005)) {
      producer.producer_id = ProducerId(next_id_--);
      producer.producer_epoch = 0;
    }
    Append({"__transaction_state", transaction.series % 2}, {kPrepare, index});
    double slowest = 0;
    for (const TopicPartition& id : transaction.facts.partitions) {
      for (int sends = Chance(0.03) ? 2 : 1; sends > 0; --sends) {
        const double delay =
            Chance(0.03) ? Between(5, options_.marker_delay_max_ms) : Between(0.5, 4);
        slowest = std::max(slowest, delay);
        After(delay, [this, id, index] {
          marked_.insert({index, id});
          Append(id, {kMarker, index});
        });
      }
    }
    After(slowest + 0.5, [this, index, read] { Complete(index, read); });
  }

  void Complete(int index, const OffsetCommit& read) {
    const TrueTransaction& transaction = source_.transactions[index];
    Append({"__transaction_state", transaction.series % 2}, {kComplete, index});
    if (read.position.offset.known() && transaction.facts.commit)
      positions_[read.input] = read.position.offset.value();
    busy_.erase(read.input);
    Begin(transaction.series);
  }

  std::mt19937 random_;
  const SourceOptions options_;
  double clocks_[3] = {};
  double now_ = 0;
  int64_t next_id_ = 1000;
  std::multimap<double, std::function<void()>> events_;
  std::map<TopicPartition, Leader> leaders_;
  // What each series' next transaction begins with.
  std::vector<Transaction> producers_;
  std::map<TopicPartition, size_t> positions_;
  std::set<TopicPartition> busy_;
  std::set<std::pair<int, TopicPartition>> marked_;
  Source source_;
};

void AddRuns(const Source& source, PartitionEvidence& partition) {
  RunHistory history(/*since_ms=*/partition.since_ms);
  for (Offset offset(0); offset < partition.end; offset = offset + 1) {
    const Entry& entry = source.logs.at(partition.id)[offset.value()];
    if (entry.kind == kPlain) continue;
    const Transaction& facts = source.transactions[entry.transaction].facts;
    wire::BatchHeader batch = {.base_offset = offset,
                               .last_offset = offset,
                               .leader_epoch = entry.leader_epoch,
                               .attributes = 0x10,
                               .max_timestamp = entry.timestamp_ms,
                               .producer_id = facts.producer_id,
                               .producer_epoch = facts.producer_epoch,
                               .record_count = 1};
    if (entry.kind == kMarker) {
      batch.control_type = facts.commit ? wire::ControlType::kCommit : wire::ControlType::kAbort;
    }
    EXPECT_TRUE(history.Apply(batch).ok());
    if (entry.kind != kOffsets) continue;
    const auto& [topic, index] = entry.read.input;
    const std::string key = Versioned(wire::OffsetCommitKey{entry.read.group, topic, index}, 1);
    const std::string value = Versioned(wire::OffsetCommitValue{entry.read.position.offset}, 3);
    EXPECT_TRUE(history.ApplyGroupRecord(batch, offset, key, value).ok());
  }
  history.ForgetBefore(partition.since_ms);
  history.AddTo(partition);
}

void AddTransactions(const Source& source, const PartitionEvidence& partition, Evidence& evidence) {
  using Status = wire::TransactionLogValue::Status;
  TransactionHistory history;
  for (Offset offset(0); offset < partition.end; offset = offset + 1) {
    const Entry& entry = source.logs.at(partition.id)[offset.value()];
    const auto& [series, facts] = source.transactions[entry.transaction];
    wire::TransactionLogValue value = {
        .producer_id = facts.producer_id,
        .producer_epoch = facts.producer_epoch,
        .status = facts.commit ? Status::kCompleteCommit : Status::kCompleteAbort,
        .transaction_version = static_cast<int16_t>(facts.own_epoch ? 2 : 1)};
    if (entry.kind == kPrepare) {
      value.status = facts.commit ? Status::kPrepareCommit : Status::kPrepareAbort;
      for (const auto& [topic, index] : facts.partitions) value.topics.push_back({topic, {index}});
    }
    const std::string key = Versioned(wire::TransactionLogKey{std::to_string(series)}, 0);
    const Stamp stamp = {entry.timestamp_ms, entry.leader_epoch};
    EXPECT_TRUE(history.Apply(offset, stamp, key, Versioned(value, 1)).ok());
  }
  history.ForgetBefore(partition.since_ms);
  history.AddTo(evidence);
}

}  // namespace

Source RunSource(uint32_t seed, const SourceOptions& options) {
  return Cluster(seed, options).Run();
}

Evidence CopyOf(const Source& source, const std::map<TopicPartition, Copied>& copies) {
  Evidence evidence;
  for (const auto& [id, copied] : copies) {
    const auto [until, memory_ms] = copied;
    const std::vector<Entry>& log = source.logs.at(id);
    const auto end = std::ranges::upper_bound(log, until, {}, &Entry::time_ms);
    const Entry last = end == log.begin() ? Entry() : *std::prev(end);
    PartitionEvidence partition = {
        .id = id,
        .end = Offset(end - log.begin()),
        .since_ms = last.timestamp_ms - memory_ms,
        .complete_ms = last.timestamp_ms + static_cast<int64_t>(until - last.time_ms)};
    if (id.topic == "__transaction_state") {
      AddTransactions(source, partition, evidence);
    } else {
      AddRuns(source, partition);
    }
    evidence.partitions.push_back(std::move(partition));
  }
  return evidence;
}

}  // namespace kmirror::txn::model
