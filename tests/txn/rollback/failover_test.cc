// Random failovers, judged by what read_committed consumers and a resumed job would find.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "kmirror/txn/internal/rollback/plan.h"
#include "tests/txn/rollback/source_model.h"

namespace kmirror::txn::model {
namespace {

constexpr int64_t kLimitMs = 2000;
constexpr double kLagMaxMs = 150;
constexpr int kHistories = 20;
constexpr int kFailoversOfEach = 5;

// The destination after a stop that followed `plan`.
class StoppedCopy {
 public:
  StoppedCopy(const Source& source, const Evidence& evidence, const RollbackPlan& plan)
      : source_(source), plan_(plan) {
    for (const PartitionEvidence& partition : evidence.partitions) {
      if (partition.id.topic.starts_with("__")) continue;
      const auto truncation = plan.truncations.find(partition.id);
      Read(partition.id,
           truncation == plan.truncations.end() ? Truncation{partition.end} : truncation->second);
    }
  }

  // Those that the plan does not warn of.
  std::set<std::string> Faults() const {
    std::set<std::string> faults;
    std::map<int, int> kept;
    std::set<int> lost;
    for (const auto& [id, visible] : visible_) {
      if (plan_.shortfalls.contains(id)) continue;
      const std::vector<Entry>& log = source_.logs.at(id);
      for (size_t offset = 0; offset < log.size(); ++offset) {
        if (log[offset].kind != Entry::Kind::kRecord) continue;
        const TrueTransaction& transaction = source_.transactions[log[offset].transaction];
        if (Doubted(transaction.series)) continue;
        if (visible.contains(offset)) {
          if (!transaction.facts.commit) faults.insert("an aborted record is visible");
          kept[transaction.series] = std::max(kept[transaction.series], log[offset].transaction);
        } else if (transaction.facts.commit) {
          lost.insert(log[offset].transaction);
        }
      }
    }
    for (const int index : lost) {
      const auto last = kept.find(source_.transactions[index].series);
      if (last == kept.end() || index > last->second) continue;
      faults.insert("a transaction is torn, or missing before a later one");
    }
    if (plan_.shortfalls.empty() && plan_.doubts.empty() && !ProcessesEachInputOnce()) {
      faults.insert("the job does not process each input once");
    }
    return faults;
  }

 private:
  void Read(const TopicPartition& id, const Truncation& truncation) {
    const std::vector<Entry>& log = source_.logs.at(id);
    std::set<size_t>& visible = visible_[id];
    std::map<ProducerId, std::set<size_t>> open;
    for (int64_t offset = 0; offset < truncation.end.value(); ++offset) {
      const Entry& entry = log[offset];
      if (entry.kind == Entry::Kind::kPlain) {
        visible.insert(offset);
        continue;
      }
      const Transaction& facts = source_.transactions[entry.transaction].facts;
      if (entry.kind == Entry::Kind::kRecord) {
        open[facts.producer_id].insert(offset);
        continue;
      }
      if (facts.commit) visible.merge(open[facts.producer_id]);
      open.erase(facts.producer_id);
    }
    for (const ProducerId producer : truncation.commit) visible.merge(open[producer]);
  }

  bool Doubted(int series) const {
    return std::ranges::any_of(plan_.doubts, [&](const Doubt& doubt) {
      return std::ranges::any_of(source_.transactions, [&](const TrueTransaction& transaction) {
        return transaction.series == series && transaction.facts.producer_id == doubt.producer_id;
      });
    });
  }

  bool ProcessesEachInputOnce() const {
    std::multiset<int> inputs;
    std::multiset<int> outputs;
    for (const auto& [id, visible] : visible_) {
      if (id.topic == "side") continue;
      const auto resumes = plan_.offsets.find({"job", id});
      const size_t first =
          resumes == plan_.offsets.end() ? 0 : std::max<int64_t>(resumes->second.offset.value(), 0);
      for (const size_t offset : visible) {
        const int value = source_.logs.at(id)[offset].value;
        if (id.topic == "in") inputs.insert(value);
        if (offset >= first) outputs.insert(value);
      }
    }
    return inputs == outputs;
  }

  const Source& source_;
  const RollbackPlan& plan_;
  std::map<TopicPartition, std::set<size_t>> visible_;
};

struct Tally {
  int failovers = 0;
  // Those whose plan names something that may not be whole.
  int named = 0;
  int wrong_without_a_plan = 0;
  double deepest_ms = 0;
};

void FailOver(const Source& source, const std::map<TopicPartition, Copied>& copied, Tally& tally) {
  const Evidence evidence = CopyOf(source, copied);
  const RollbackPlan plan = PlanRollback(evidence, kLimitMs);
  EXPECT_THAT(StoppedCopy(source, evidence, plan).Faults(), testing::IsEmpty());
  ++tally.failovers;
  tally.named += !plan.shortfalls.empty() || !plan.doubts.empty();
  tally.wrong_without_a_plan +=
      !StoppedCopy(source, evidence, {.offsets = plan.offsets}).Faults().empty();
  for (const auto& [id, truncation] : plan.truncations) {
    EXPECT_NE(id.topic, "in");
    const double truncated_ms = source.logs.at(id)[truncation.end.value()].time_ms;
    tally.deepest_ms = std::max(tally.deepest_ms, copied.at(id).until_ms - truncated_ms);
  }
}

// What befalls one partition.
enum class Trouble { kNone, kStuck, kForgetful };

Tally FailOverOften(const SourceOptions& options, Trouble trouble = Trouble::kNone) {
  Tally tally;
  for (uint32_t seed = 0; seed < kHistories; ++seed) {
    const Source source = RunSource(seed, options);
    std::mt19937 random(seed);
    const auto up_to = [&](double high) {
      return std::uniform_real_distribution(0.0, high)(random);
    };
    for (int i = 0; i < kFailoversOfEach; ++i) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", failover " << i);
      const double death_ms = options.duration_ms - up_to(1000);
      std::map<TopicPartition, Copied> copied;
      for (const auto& [id, log] : source.logs) {
        if (id.topic != "outside") copied[id] = {death_ms - up_to(kLagMaxMs), 2 * kLimitMs};
      }
      Copied& one = std::next(copied.begin(), static_cast<int>(random() % copied.size()))->second;
      if (trouble == Trouble::kStuck) one.until_ms = up_to(death_ms);
      if (trouble == Trouble::kForgetful) one.memory_ms = static_cast<int64_t>(up_to(kLimitMs));
      FailOver(source, copied, tally);
    }
  }
  return tally;
}

TEST(RandomFailovers, KeepEveryTransactionWholeAndGoBackLittle) {
  for (const double commit_interval_ms : {100, 10}) {
    const Tally tally =
        FailOverOften({.commit_interval_ms = commit_interval_ms, .unwritten_share = 0});
    EXPECT_LE(tally.named, tally.failovers / 20);
    EXPECT_GT(tally.wrong_without_a_plan, tally.failovers / 2);
    EXPECT_LT(tally.deepest_ms, 1000);
  }
}

TEST(RandomFailovers, NeedNoClocksThatAgree) {
  for (const double commit_interval_ms : {100, 10}) {
    const Tally tally = FailOverOften(
        {.commit_interval_ms = commit_interval_ms, .skew_ms = 500, .version_2_share = 0});
    EXPECT_LE(tally.named, tally.failovers / 10);
  }
}

TEST(RandomFailovers, FollowLeadersWithOtherClocks) {
  const Tally tally = FailOverOften({.skew_ms = 300, .version_2_share = 0.2, .elections = 10});
  EXPECT_LE(tally.named, tally.failovers / 10);
}

TEST(RandomFailovers, NameWhatClocksBeyondTheLimitMayHaveTorn) {
  EXPECT_GT(FailOverOften({.skew_ms = 3 * kLimitMs, .version_2_share = 0.2}).named, 0);
}

TEST(RandomFailovers, NameWhatAShortHistoryMayHaveTorn) {
  EXPECT_GT(FailOverOften({}, Trouble::kForgetful).named, 0);
}

TEST(RandomFailovers, NameAPartitionWhoseMarkerIsHeldUpForLong) {
  EXPECT_GT(FailOverOften({.marker_delay_max_ms = 3 * kLimitMs}).named, 0);
}

TEST(RandomFailovers, DoNotGoFarBackForOneStuckPartition) {
  const Tally tally = FailOverOften({}, Trouble::kStuck);
  EXPECT_GT(tally.named, 0);
  EXPECT_LT(tally.named, tally.failovers);
  EXPECT_LT(tally.deepest_ms, kLimitMs + kLagMaxMs);
}

}  // namespace
}  // namespace kmirror::txn::model
