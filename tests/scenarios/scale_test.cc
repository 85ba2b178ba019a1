// What changes when an engine has many partitions.
#include <algorithm>
#include <cstddef>
#include <deque>
#include <list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/async/batcher.h"
#include "kmirror/internal/context/source_calls.h"
#include "kmirror/internal/engine/waves.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

TEST_F(Scenario, TheRefreshReachesEverySliceOfPartitionsAndAFailoverTakesFewWrites) {
  constexpr int32_t kPartitions = 1100;
  const Site a = AddSource("a", {.mirroring = false}, {.partitions = kPartitions});
  const Site b = AddSite("b");
  const Mirror mirror = Start(b, a);
  ASSERT_TRUE(Polled([&] { return mirror.CaughtUp(); }));
  ASSERT_TRUE(Ok(mirror.Pause()));
  const std::vector<int32_t> at_the_edges = {0, 999, 1000, kPartitions - 1};
  for (const int32_t index : at_the_edges) {
    ASSERT_TRUE(Reaches(b.partition("orders", index), State::kPaused));
  }

  // Nothing but the refresh tells a paused partition of the source's epoch.
  for (const int32_t index : at_the_edges) a.partition("orders", index).RaiseEpoch(LeaderEpoch(40));
  world.RunFor(2 * testkit::QuickEngineOptions().metadata_refresh_interval);
  for (const int32_t index : at_the_edges) {
    EXPECT_EQ(b.partition("orders", index).leader_epoch(), LeaderEpoch(50)) << index;
  }

  const auto writes = [&] {
    return b.mutations(Mutation::kStoreRecords) + b.mutations(Mutation::kRaiseLeaderEpochs);
  };
  const int64_t before = writes();
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Polled([&] { return mirror.Stopped(); }));
  EXPECT_LT(writes() - before, 20);
}

TEST_F(Scenario, ChecksThatTakeManyFetchesHoldOneAtATimeAndDoNotRepeatThemselves) {
  constexpr int32_t kPartitions = 200;
  const Site a = AddSource("a", {.mirroring = false}, {.partitions = kPartitions});
  for (int32_t index = 0; index < kPartitions; ++index) Put(a.partition("orders", index));
  const Site b = AddSite("b");
  const Mirror mirror = Start(b, a);
  ASSERT_TRUE(Polled([&] { return mirror.CaughtUp(); }));
  b.broker(0).Shutdown();

  // As if each batch filled a response. Each one that is served holds a share of `buffer`.
  const auto buffer = std::make_shared<std::deque<std::string>>();
  int64_t asked = 0;
  int64_t held_max = 0;
  const auto one_batch_each = [&](const FetchRequest& request, FetchReply& reply) {
    if (request.channel.number >= 0 || !reply.ok()) return Delivery::kDeliver;
    asked += std::ssize(request.partitions);
    held_max = std::max<int64_t>(held_max, buffer.use_count() - 1);
    const std::string& first = buffer->emplace_back(reply->partitions[0].batches);
    for (FetchedPartition& fetched : reply->partitions) fetched.batches.Clear();
    reply->partitions[0].batches = absl::MakeCordFromExternal(first, [buffer] {});
    return Delivery::kDeliver;
  };
  mirror.Intercept({.fetch = one_batch_each});
  b.broker(0).Restart();
  world.RunFor(absl::Seconds(3));
  EXPECT_EQ(buffer->size(), kPartitions);
  EXPECT_LE(held_max, 1);
  EXPECT_LT(asked, 25 * kPartitions);
}

// As when a drain and the refresh meet.
TEST_F(Scenario, TwoProbesOfOnePartitionInOneCallEachGetTheirOwnAnswer) {
  const Site a = AddSource("a");
  PutBatches(a.orders, 2);
  const testkit::Broker broker = AddSite("b").broker(0);
  internal::Context context({.executor = broker.executor()}, {});
  internal::MemoryBudget memory(broker.executor(), EngineOptions().memory_budget_bytes);
  internal::SourceCalls calls(context, memory, "m",
                              *broker.sources().Create("m", {{"bootstrap.servers", "a:9092"}}));
  const SourcePartition orders{.partition = {"orders", 0}};
  auto first = calls.ProbeAt(BrokerId(0), orders, Offset(0), 1, internal::ProbeKind::kHeaders);
  auto beyond = calls.ProbeAt(BrokerId(0), orders, Offset(3), 1, internal::ProbeKind::kGlance);
  ASSERT_TRUE(Until([&] { return first.await_ready() && beyond.await_ready(); }));
  EXPECT_EQ(first.await_resume().value().batches.size(), 1);
  EXPECT_TRUE(beyond.await_resume().value().out_of_range);
}

class InWaves : public Scenario {
 protected:
  void Ask(int count) {
    for (int i = 0; i < count; ++i) turns.emplace_back(waves, [this] { ++begun; }).Ask();
  }

  int begun = 0;
  internal::Waves waves{AddSite("a").broker(0).executor()};
  std::list<internal::Waves::Turn> turns;
};

TEST_F(InWaves, TheNextBeginsAsSoonAsTheLastHasComeToRest) {
  Ask(2500);
  EXPECT_EQ(begun, 1000);
  for (internal::Waves::Turn& turn : turns) turn.End();
  world.RunFor(absl::Milliseconds(1));
  EXPECT_EQ(begun, 2000);
}

TEST_F(InWaves, PartitionsThatAreStuckHoldUpNoOther) {
  Ask(2500);
  world.RunFor(absl::Milliseconds(250));
  EXPECT_EQ(begun, 2500);
}

TEST_F(InWaves, ATurnThatIsAskedForTwiceComesOnceAndOneThatIsGoneNever) {
  Ask(1002);
  turns.pop_back();
  turns.back().Ask();
  world.RunFor(absl::Seconds(1));
  EXPECT_EQ(begun, 1001);
}

TEST_F(Scenario, NewsOfPartitionsThatStillWaitForTheirWaveIsNotLost) {
  const Site a = AddSource("a", {.mirroring = false}, {.partitions = 2100});
  const Site b = AddSite("b");
  const Mirror mirror = Start(b, a);
  ASSERT_TRUE(Polled([&] { return mirror.CaughtUp(); }));
  ASSERT_TRUE(Ok(mirror.Pause()));
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_EQ(b.partition("orders", 2099).state(), State::kMirroring);
  b.partition("orders", 2099).RaiseEpoch(LeaderEpoch(20));
  Put(a.partition("orders", 2098));
  ASSERT_TRUE(Polled([&] { return mirror.Stopped(); }));
  EXPECT_EQ(b.partition("orders", 2099).log().Summary(), "0@20:reset");
  EXPECT_EQ(b.partition("orders", 2098).log().Summary(), "0@0 1@10:reset");
}

// A batcher whose callee answers at once.
class Gathering : public Scenario {
 protected:
  using Answers = std::vector<Result<void>>;

  internal::Task<Answers> Answer(std::vector<int> requests) {
    calls.push_back(requests.size());
    co_return Answers(requests.size());
  }

  // One a millisecond.
  void Ask(int count) {
    for (int i = 0; i < count; ++i) {
      futures.push_back(batcher.Ask(i));
      world.RunFor(absl::Milliseconds(1));
    }
  }

  size_t askers = 0;
  // The size of each.
  std::vector<size_t> calls;
  std::vector<internal::Future<absl::Status>> futures;
  internal::Batcher<int, void> batcher{
      AddSite("a").broker(0).executor(),
      [this](std::vector<int> requests) { return Answer(std::move(requests)); }, &askers};
};

TEST_F(Gathering, RequestsThatTrickleInShareACallForUpToASecond) {
  askers = 2500;
  Ask(2500);
  world.RunFor(absl::Milliseconds(100));
  EXPECT_EQ(calls.size(), 3);
  EXPECT_TRUE(futures.back().await_ready());
}

TEST_F(Gathering, ALoneAskerDoesNotWait) {
  askers = 1;
  futures.push_back(batcher.Ask(0));
  world.RunFor(absl::ZeroDuration());
  EXPECT_TRUE(futures.back().await_ready());
}

TEST_F(Gathering, TheLastAskerEndsTheWait) {
  askers = 1000;
  Ask(1);
  for (int i = 1; i < 1000; ++i) futures.push_back(batcher.Ask(i));
  world.RunFor(absl::ZeroDuration());
  EXPECT_EQ(calls, std::vector<size_t>{1000});
}

TEST_F(Gathering, AskersThatAreStuckCostTheOthersOneLull) {
  askers = 100'000;
  Ask(1);
  world.RunFor(absl::Milliseconds(50));
  EXPECT_TRUE(futures.back().await_ready());
}

}  // namespace
}  // namespace kmirror::scenarios
