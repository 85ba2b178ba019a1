#include "kmirror/coordinator.h"

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/wire/error_code.h"

namespace kmirror {
namespace {

using state::CatalogVersion;
using state::PartitionKey;
using state::PartitionRecord;
using state::StateEpoch;

constexpr int32_t kShardCount = 2;

class ManualExecutor : public Executor {
 public:
  void Post(Task task) override { tasks.push_back(std::move(task)); }
  void PostAfter(absl::Duration, Task task) override { timers.push_back(std::move(task)); }
  absl::Time Now() override { return absl::UnixEpoch(); }

  void Run() {
    while (!tasks.empty()) {
      Task task = std::move(tasks.front());
      tasks.pop_front();
      std::move(task)();
    }
  }

  std::deque<Task> tasks;
  std::deque<Task> timers;
};

// Holds each call until the test ends it.
class ManualLog : public StateLog {
 public:
  void Replay(ShardLeadership shard, Callback<std::vector<StateEntry>> done) override {
    ++replays;
    calls.emplace_back([this, shard, done = std::move(done)](absl::Status status, bool) mutable {
      if (!status.ok()) return std::move(done)(status);
      std::move(done)(entries[shard.shard]);
    });
  }

  void Append(ShardLeadership shard, std::vector<StateEntry> added, Callback<void> done) override {
    appends.push_back(shard.epoch);
    calls.emplace_back(
        [this, shard, added, done = std::move(done)](absl::Status status, bool stored) mutable {
          std::vector<StateEntry>& log = entries[shard.shard];
          if (stored) log.insert(log.end(), added.begin(), added.end());
          std::move(done)(status);
        });
  }

  std::map<int32_t, std::vector<StateEntry>> entries;
  std::deque<absl::AnyInvocable<void(absl::Status, bool stored)>> calls;
  int replays = 0;
  std::vector<LeaderEpoch> appends;
};

// The n-th key of a shard.
PartitionKey Key(int32_t shard, int n = 0, const std::string& mirror = "m") {
  for (PartitionKey key = {mirror, TopicId::FromRandomBits(1, 2)};; ++key.partition) {
    if (state::ShardOf(key, kShardCount) == shard && n-- == 0) return key;
  }
}

PartitionRecord Record(int32_t state_epoch, int32_t leader_epoch = 0, int64_t catalog = 1) {
  return {.leader_epoch = LeaderEpoch(leader_epoch),
          .state_epoch = StateEpoch(state_epoch),
          .catalog_version = CatalogVersion(catalog)};
}

// Empty until the call completes.
template <typename T>
using Answers = std::shared_ptr<std::vector<Result<T>>>;

class CoordinatorTest : public testing::Test {
 protected:
  void Lead(int32_t shard, int32_t epoch = 0) {
    coordinator->OnShardLeadership({shard, LeaderEpoch(epoch)});
  }

  void Seed(const PartitionKey& key, const PartitionRecord& record) {
    log.entries[state::ShardOf(key, kShardCount)].push_back(
        {state::Encode(key), state::Encode(record)});
  }

  Answers<void> Store(std::vector<PartitionWrite> writes) {
    auto answers = std::make_shared<std::vector<absl::Status>>();
    coordinator->StoreRecords(std::move(writes), [answers](auto result) { *answers = *result; });
    return answers;
  }

  Answers<PartitionRecord> Load(const PartitionKey& key) {
    auto answers = std::make_shared<std::vector<Result<PartitionRecord>>>();
    coordinator->LoadRecords({key}, [answers](auto result) { *answers = *result; });
    return answers;
  }

  // Ends the log's oldest call.
  void Finish(const absl::Status& status = absl::OkStatus(), std::optional<bool> stored = {}) {
    executor->Run();
    ASSERT_FALSE(log.calls.empty());
    log.calls.front()(status, stored.value_or(status.ok()));
    log.calls.pop_front();
    executor->Run();
  }

  void Settle() {
    executor->Run();
    while (!log.calls.empty()) Finish();
  }

  Result<PartitionRecord> Stored(const PartitionKey& key) {
    const Answers<PartitionRecord> answers = Load(key);
    Settle();
    return answers->at(0);
  }

  const PartitionKey key = Key(0);
  std::shared_ptr<ManualExecutor> executor = std::make_shared<ManualExecutor>();
  ManualLog log;
  std::unique_ptr<Coordinator> coordinator =
      std::make_unique<Coordinator>(executor, &log, kShardCount);
};

TEST_F(CoordinatorTest, CallsWaitForTheReplay) {
  Seed(key, Record(1));
  Seed(key, Record(2));
  Lead(0);
  const auto loaded = Load(key);
  const auto stored = Store({{key, Record(3)}});
  executor->Run();
  EXPECT_TRUE(loaded->empty());
  Finish();
  EXPECT_EQ(*loaded->at(0), Record(2));
  EXPECT_TRUE(stored->empty());
  Finish();
  EXPECT_TRUE(stored->at(0).ok());
  EXPECT_EQ(*Stored(key), Record(3));
  EXPECT_EQ(*Stored(Key(0, 1)), PartitionRecord{});
}

TEST_F(CoordinatorTest, AnswersEachKeyByItsOwnShard) {
  Lead(0);
  const auto stored = Store({{Key(1), Record(1)}, {key, Record(1)}});
  Settle();
  EXPECT_TRUE(IsRetriable(stored->at(0)));
  EXPECT_TRUE(stored->at(1).ok());
  coordinator->OnShardLeadershipLost(0);
  EXPECT_TRUE(IsRetriable(Stored(key).status()));
}

TEST_F(CoordinatorTest, FencesByBothEpochs) {
  Seed(key, Record(4, 7));
  Lead(0);
  const auto stored = Store({{key, Record(5, 6)}, {key, Record(4, 7)}, {key, Record(6, 8)}});
  Settle();
  EXPECT_EQ(ErrorCodeOf(stored->at(0)), ErrorCode::kFencedLeaderEpoch);
  EXPECT_EQ(ErrorCodeOf(stored->at(1)), ErrorCode::kFencedStateEpoch);
  EXPECT_EQ(ErrorCodeOf(stored->at(2)), ErrorCode::kFencedStateEpoch);
  EXPECT_TRUE(log.appends.empty());
}

TEST_F(CoordinatorTest, FencesAgainstWritesInFlight) {
  Lead(0);
  Settle();
  const auto first = Store({{key, Record(1, 5)}});
  const auto rival = Store({{key, Record(1, 6)}});
  executor->Run();
  const auto later = Store({{key, Record(2, 4)}, {key, Record(2, 5)}});
  const auto meanwhile = Load(key);
  executor->Run();
  EXPECT_EQ(*meanwhile->at(0), PartitionRecord{});
  EXPECT_TRUE(rival->empty());
  Settle();
  EXPECT_TRUE(first->at(0).ok());
  EXPECT_TRUE(IsConflict(rival->at(0)));
  EXPECT_TRUE(IsFenced(later->at(0)));
  EXPECT_TRUE(later->at(1).ok());
}

TEST_F(CoordinatorTest, CallsThatComeTogetherShareOneAppendForEachShard) {
  Lead(0);
  Lead(1);
  Settle();
  for (int n = 0; n < 50; ++n) Store({{Key(0, n), Record(1)}, {Key(1, n), Record(1)}});
  Settle();
  EXPECT_EQ(log.appends.size(), 2);
  EXPECT_EQ(log.entries[0].size(), 50);
  EXPECT_EQ(log.entries[1].size(), 50);
}

TEST_F(CoordinatorTest, AsksTheLogWhatBecameOfAnAppendWithAnUnknownOutcome) {
  Lead(0);
  for (const bool happened : {false, true}) {
    Settle();
    const auto stored = Store({{key, Record(1)}});
    Finish(OutcomeUnknownError("timed out"), happened);
    EXPECT_TRUE(IsOutcomeUnknown(stored->at(0)));
    EXPECT_EQ(*Stored(key), happened ? Record(1) : PartitionRecord{});
  }
}

TEST_F(CoordinatorTest, AFenceOnTheShardIsNoFenceOnThePartition) {
  Lead(0);
  for (const absl::Status& error : {RetriableError("below min ISR"), FencedError("deposed")}) {
    Settle();
    const auto stored = Store({{key, Record(1)}});
    Finish(error);
    EXPECT_TRUE(IsRetriable(stored->at(0))) << stored->at(0);
    EXPECT_EQ(*Stored(key), PartitionRecord{});
  }
}

TEST_F(CoordinatorTest, AFailedReplayFailsItsCallsAndIsTriedAgain) {
  Seed(key, Record(1));
  Lead(0);
  const auto stored = Store({{key, Record(2)}});
  Finish(OutcomeUnknownError("timed out"));
  EXPECT_TRUE(IsRetriable(stored->at(0)));
  EXPECT_TRUE(log.calls.empty());
  EXPECT_EQ(*Stored(key), Record(1));
}

TEST_F(CoordinatorTest, ANewLeadershipReplaysAndIgnoresTheOldOnesReplies) {
  Lead(0, 1);
  Settle();
  const auto in_flight = Store({{key, Record(1)}});
  executor->Run();
  const auto queued = Store({{key, Record(3)}});
  Lead(0, 3);
  Lead(0, 2);
  Finish();
  EXPECT_TRUE(IsOutcomeUnknown(in_flight->at(0)));
  Seed(key, Record(2));  // By the leader in between.
  Settle();
  EXPECT_TRUE(queued->at(0).ok());
  EXPECT_EQ(log.appends, (std::vector{LeaderEpoch(1), LeaderEpoch(3)}));
  EXPECT_EQ(log.replays, 2);
}

TEST_F(CoordinatorTest, CompletesEveryCallWhenItIsDestroyed) {
  Lead(0);
  Settle();
  const auto in_flight = Store({{key, Record(1)}});
  executor->Run();
  const auto queued = Store({{key, Record(2)}});
  executor->Run();
  const auto posted = Load(key);
  coordinator.reset();
  Settle();
  EXPECT_TRUE(IsOutcomeUnknown(in_flight->at(0)));
  EXPECT_TRUE(IsRetriable(queued->at(0)));
  EXPECT_TRUE(IsRetriable(posted->at(0).status()));
}

TEST_F(CoordinatorTest, BuriesTheRecordsOfADeletedMirror) {
  const PartitionKey other = Key(0, 0, "other");
  Seed(key, Record(1));
  Seed(other, Record(1));
  Lead(0);
  EXPECT_EQ(*Stored(key), Record(1));
  coordinator->OnCatalogChange({CatalogVersion(1),
                                {{.name = "m"}, {.name = "other"}},
                                {{.name = "t", .mirror = "other", .id = other.topic_id}}});
  coordinator->OnCatalogChange({.version = CatalogVersion(2), .removed_mirrors = {"m"}});
  Finish(RetriableError("below min ISR"));
  EXPECT_TRUE(log.calls.empty());
  executor->tasks.swap(executor->timers);
  Settle();
  EXPECT_EQ(log.entries[0].back().key, state::Encode(key));
  EXPECT_EQ(log.entries[0].back().value, std::nullopt);

  Store({{key, Record(1)}});  // From an engine that has not heard yet.
  Settle();
  Lead(0, 1);
  EXPECT_EQ(*Stored(key), PartitionRecord{});
  EXPECT_EQ(*Stored(other), Record(1));
  EXPECT_EQ(log.entries[0].size(), 5);
}

TEST_F(CoordinatorTest, BuriesTheRecordsOfATopicThatIsRemovedOrReplaced) {
  std::vector<PartitionKey> keys;
  state::CatalogChange first = {CatalogVersion(1), {{.name = "m"}}};
  for (const char* name : {"removed", "replaced", "kept"}) {
    keys.push_back({"m", TopicId::FromRandomBits(keys.size() + 1, 2)});
    first.topics.push_back({.name = name, .mirror = "m", .id = keys.back().topic_id});
    Seed(keys.back(), Record(1));
  }
  coordinator->OnCatalogChange(first);
  for (int32_t shard = 0; shard < kShardCount; ++shard) Lead(shard);
  Settle();

  coordinator->OnCatalogChange({.version = CatalogVersion(2), .removed_topics = {"removed"}});
  Settle();
  EXPECT_EQ(*Stored(keys[0]), PartitionRecord{});
  EXPECT_EQ(*Stored(keys[1]), Record(1));
  first.topics[1].id = TopicId::FromRandomBits(9, 9);
  coordinator->OnCatalogChange({.version = CatalogVersion(3), .topics = {first.topics[1]}});
  Settle();
  EXPECT_EQ(*Stored(keys[1]), PartitionRecord{});
  EXPECT_EQ(*Stored(keys[2]), Record(1));
}

TEST_F(CoordinatorTest, ANewLeaderBuriesWhatItsPredecessorMissedButNothingNewer) {
  const PartitionKey newer = Key(0, 1);
  Seed(key, Record(1, 0, 1));
  Seed(newer, Record(1, 0, 3));
  coordinator->OnCatalogChange({CatalogVersion(2)});
  Lead(0);
  Settle();
  EXPECT_EQ(*Stored(key), PartitionRecord{});
  EXPECT_EQ(*Stored(newer), Record(1, 0, 3));
}

TEST_F(CoordinatorTest, RefusesARecordOfANewerFormatAndKeepsIt) {
  Seed(key, Record(1));
  log.entries[0].back().value->at(1) = 9;
  coordinator->OnCatalogChange({CatalogVersion(5)});
  Lead(0);
  const auto stored = Store({{key, Record(1)}});
  const absl::Status refusal = Stored(key).status();
  EXPECT_TRUE(IsUnsupported(refusal));
  EXPECT_NE(refusal.message().find("format version 9"), std::string::npos);
  EXPECT_EQ(stored->at(0), refusal);
  EXPECT_TRUE(log.appends.empty());
  EXPECT_TRUE(Stored(Key(0, 1)).ok());
}

TEST_F(CoordinatorTest, RefusesAShardWithAKeyOfANewerFormat) {
  Seed(key, Record(1));
  log.entries[0].back().key.at(1) = 9;
  Lead(0);
  EXPECT_TRUE(IsUnsupported(Stored(Key(0, 1)).status()));
}

}  // namespace
}  // namespace kmirror
