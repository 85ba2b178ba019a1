// Long links and the memory budget, in virtual time.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <set>

#include "gtest/gtest.h"
#include "kmirror/internal/context/source_calls.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

constexpr int64_t kConnectionRate = 1'000'000;
constexpr size_t kLinkBatchBytes = 50'000;

// A mirror that has caught up with an empty topic, over 50 ms.
struct Crossing : Story {
  struct Options {
    int32_t partitions = 4;
    testkit::LinkOptions link = {absl::Milliseconds(50), kConnectionRate};
    SourceVersion version = SourceVersion::kKafka4;
    ClusterOptions destination;
    Properties config;
    bool compacted = false;
  };

  explicit Crossing(const Options& options)
      : partitions(options.partitions),
        a(AddSource("a", {.version = options.version, .mirroring = false},
                    {.partitions = partitions})),
        b(AddSite("b", options.destination)) {
    world.ShapeLink(a, b, options.link);
    if (options.compacted) a.topic_config("orders") = {{"cleanup.policy", "compact"}};
    Start(b, a, options.config);
    EXPECT_TRUE(Polled([&] { return mirror.CaughtUp(); }));
    Wait();
    mirror.Intercept({.fetch = [this](const FetchRequest& request, FetchReply& reply) {
      (request.channel.number < 0 ? probes : fetches)++;
      if (request.channel.number >= 0) channels.insert(request.channel.number);
      if (tamper) tamper(request, reply);
      return Delivery::kDeliver;
    }});
  }

  void Fill(int64_t bytes_each, size_t batch_bytes = kLinkBatchBytes) {
    for (int32_t i = 0; i < partitions; ++i) {
      PutBatches(a.partition("orders", i), static_cast<int>(bytes_each / batch_bytes),
                 {.value_bytes = batch_bytes});
    }
  }

  double SecondsToCatchUp() {
    const absl::Duration begin = world.elapsed();
    const auto level = [&] {
      for (int32_t i = 0; i < partitions; ++i) {
        const auto status = b.partition("orders", i).status();
        if (!status || status->lag != 0) return false;
      }
      return mirror.CaughtUp();
    };
    while (!level() && world.elapsed() - begin < absl::Minutes(2)) {
      world.RunFor(absl::Milliseconds(100));
    }
    EXPECT_TRUE(mirror.CaughtUp());
    return absl::ToDoubleSeconds(world.elapsed() - begin);
  }

  size_t ConnectionsInUseFor(absl::Duration time) {
    channels.clear();
    world.RunFor(time);
    return channels.size();
  }

  const int32_t partitions;
  const Site a;
  const Site b;
  const Mirror mirror = b.MirrorOf(a);
  std::set<int32_t> channels;
  int64_t fetches = 0;
  int64_t probes = 0;
  std::function<void(const FetchRequest&, FetchReply&)> tamper;
};

ClusterOptions AtMost(int32_t connections) {
  ClusterOptions options;
  options.engine.fetchers_per_broker_max = connections;
  return options;
}

TEST(LongLink, EachPartitionThatIsBehindGetsAConnectionUntilItHasCaughtUp) {
  Crossing crossing({.partitions = 8, .destination = AtMost(8)});
  crossing.Fill(5 * kConnectionRate);
  EXPECT_LT(crossing.SecondsToCatchUp(), 7) << "one connection would take 40 s";
  EXPECT_EQ(crossing.channels.size(), 8);
  crossing.world.RunFor(absl::Seconds(12));
  EXPECT_EQ(crossing.ConnectionsInUseFor(absl::Seconds(3)), 1);
  EXPECT_EQ(crossing.mirror.count(Event::kFetcherRetired), 7);
  EXPECT_EQ(crossing.probes, 0) << "a move needs no verification";

  crossing.Fill(kLinkBatchBytes);
  EXPECT_LT(crossing.SecondsToCatchUp(), 1);
}

class ReadingAhead : public testing::TestWithParam<size_t> {};

TEST_P(ReadingAhead, FillsTheLinkWithOnePartitionAndFetchesLittleTwice) {
  Crossing crossing({.partitions = 1});
  constexpr int64_t kBytes = 100 * kConnectionRate;
  crossing.Fill(kBytes, GetParam());
  EXPECT_LT(crossing.SecondsToCatchUp(), 33) << "one connection would take 100 s";
  EXPECT_LT(crossing.mirror.count(Event::kBytesFetched), 1.1 * kBytes);
  EXPECT_EQ(crossing.probes, 0);
  crossing.world.RunFor(absl::Seconds(12));
  EXPECT_EQ(crossing.ConnectionsInUseFor(absl::Seconds(3)), 1);
  EXPECT_EQ(crossing.mirror.count(Event::kFetcherRetired),
            crossing.mirror.count(Event::kFetcherAdded));
}

INSTANTIATE_TEST_SUITE_P(BatchBytes, ReadingAhead,
                         testing::Values(10'000, 100'000, 200'000, 1'000'000));

TEST(LongLink, ReadingAheadLeavesNoGapWhereRecordsChangeInSize) {
  Crossing crossing({.partitions = 1});
  for (int stretch = 0; stretch < 18; ++stretch) {
    PutBatches(crossing.a.orders, 30, {.records = 10, .value_bytes = 10'000});
    PutBatches(crossing.a.orders, 20, {.value_bytes = 100'000});
  }
  const auto bytes = static_cast<double>(crossing.a.orders.log().bytes.size());
  EXPECT_LT(crossing.SecondsToCatchUp(), 1.3 * bytes / kConnectionRate);
  EXPECT_GT(crossing.channels.size(), 1);
  EXPECT_LT(crossing.mirror.count(Event::kBytesFetched), 1.1 * bytes);
  EXPECT_TRUE(crossing.b.orders.log().bytes == crossing.a.orders.log().bytes);
}

TEST(LongLink, ReadingAheadKeepsToTheMemoryBudget) {
  constexpr int64_t kBudget = 8 << 20;
  Crossing crossing({.partitions = 2, .destination = {.engine = {.memory_budget_bytes = kBudget}}});
  int64_t held_max = 0;
  int64_t served = 0;
  crossing.tamper = [&](const FetchRequest&, FetchReply& reply) {
    for (const auto& fetched : reply.value().partitions) served += std::ssize(fetched.batches);
    held_max = std::max(held_max, served - crossing.mirror.count(Event::kBytesAppended));
  };
  crossing.Fill(15 * kConnectionRate, 10'000);
  EXPECT_LT(crossing.SecondsToCatchUp(), 12);
  EXPECT_GT(crossing.channels.size(), 4);
  EXPECT_LT(held_max, kBudget);
}

TEST(LongLink, ReadingAheadKeepsToTheRateLimit) {
  Crossing crossing(
      {.partitions = 1, .config = {{"mirror.replication.throttled.rate", "4000000"}}});
  crossing.Fill(40 * kConnectionRate, 10'000);
  const double seconds = crossing.SecondsToCatchUp();
  EXPECT_GT(seconds, 10);
  EXPECT_LT(seconds, 20) << "one connection would take 40 s";
  EXPECT_LE(crossing.channels.size(), 6);
}

TEST(LongLink, ALongBacklogTakesOverTheConnectionsOfAShortOne) {
  Crossing crossing({.partitions = 2, .destination = AtMost(10)});
  crossing.Fill(20 * kConnectionRate, 10'000);
  PutBatches(crossing.a.orders, 6000, {.value_bytes = 10'000});
  const auto short_one = crossing.b.partition("orders", 1);
  ASSERT_TRUE(crossing.Polled([&] { return short_one.status()->committed_end == Offset(2000); }));
  crossing.world.RunFor(absl::Seconds(2));
  std::set<int32_t> channels;
  crossing.tamper = [&](const FetchRequest& request, FetchReply& reply) {
    if (internal::BytesOf(*reply) > 0) channels.insert(request.channel.number);
  };
  crossing.world.RunFor(absl::Seconds(2));
  EXPECT_GE(channels.size(), 7);
}

TEST(LongLink, ANarrowLinkIsNotFloodedByReadingAhead) {
  Crossing crossing(
      {.partitions = 1,
       .link = {.round_trip = absl::Milliseconds(50), .total_rate = kConnectionRate}});
  constexpr int64_t kBytes = 30 * kConnectionRate;
  crossing.Fill(kBytes, 10'000);
  EXPECT_LT(crossing.SecondsToCatchUp(), 35);
  EXPECT_LE(crossing.channels.size(), 6);
  EXPECT_LT(crossing.mirror.count(Event::kBytesFetched), 1.1 * kBytes);
}

TEST(LongLink, ALogStartThatMovesDoesNotEndReadingAhead) {
  Crossing crossing({.partitions = 1});
  crossing.Fill(40 * kConnectionRate, 10'000);
  for (int64_t start = 1; start < 100; ++start) {
    crossing.a.orders.DeleteBefore(Offset(start));
    crossing.world.RunFor(absl::Milliseconds(start < 10 ? 300 : 70));
    if (start == 10) crossing.probes = 0;
  }
  crossing.SecondsToCatchUp();
  EXPECT_EQ(crossing.probes, 0);
}

// What was read ahead may take the feed beyond the offset that its own fetch had checked.
TEST_F(Scenario, ANewEpochInAReplyThatBeganEarlierIsCheckedAgain) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  const Mirror first = Copy(b, a);
  const Site c = AddSite("c", {.engine = {}});
  const Mirror second = Copy(c, b);
  int64_t served = 0;
  second.Intercept({.fetch = [&](const FetchRequest& request, FetchReply& reply) {
    if (request.channel.number < 0 || !reply.ok()) return Delivery::kDeliver;
    for (FetchedPartition& fetched : reply->partitions) {
      if (!fetched.batches.empty() && served++ == 0) fetched.batches.Prepend(a.orders.log().bytes);
    }
    return Delivery::kDeliver;
  }});
  FailOver(first);
  ASSERT_TRUE(CatchesUp(second));
  EXPECT_EQ(served, 2);
}

TEST(LongLink, AReadAheadThatIsNeverAnsweredIsGivenUp) {
  Crossing crossing({.partitions = 1});
  crossing.mirror.Intercept({.fetch = [](const FetchRequest& request, FetchReply&) {
    return request.channel.number > 0 ? Delivery::kHold : Delivery::kDeliver;
  }});
  crossing.Fill(8 * kConnectionRate);
  EXPECT_LT(crossing.SecondsToCatchUp(), 15);
  EXPECT_EQ(crossing.mirror.held_replies(), 2);
}

// The source throttles both connections, so the extra one is given back while it owes the feed its
// next stretch. The other partition's reply sets that off. For one of these backlogs the stretch is
// the last, so that no new connection takes it over.
TEST(LongLink, APartitionThatWaitedForItsReadAheadIsFetchedAgainWhenThatEnds) {
  constexpr size_t kBatchBytes = 200'000;
  for (int batches = 8; batches <= 16; ++batches) {
    SCOPED_TRACE(batches);
    Crossing crossing({.partitions = 2, .destination = AtMost(2)});
    std::set<int32_t> throttled;
    crossing.tamper = [&](const FetchRequest& request, FetchReply& reply) {
      const int32_t channel = request.channel.number;
      if (crossing.mirror.count(Event::kFetcherAdded) > 0 && throttled.insert(channel).second) {
        reply->throttle = absl::Seconds(channel == 0 ? 6 : 8);
      }
    };
    PutBatches(crossing.a.orders, batches, {.value_bytes = kBatchBytes});
    crossing.world.RunFor(absl::Seconds(4));
    Put(crossing.a.partition("orders", 1), {.value_bytes = kBatchBytes});
    EXPECT_LT(crossing.SecondsToCatchUp(), 10);
    EXPECT_EQ(throttled.size(), 2);
  }
}

TEST(LongLink, OthersEmptyRepliesSayNothingOfAPartitionThatWaitsForItsReadAhead) {
  Crossing crossing({.partitions = 2, .compacted = true});
  crossing.mirror.Intercept({.fetch = [](const FetchRequest& request, FetchReply&) {
    return request.channel.number > 0 ? Delivery::kHold : Delivery::kDeliver;
  }});
  PutBatches(crossing.a.orders, 8 * kConnectionRate / kLinkBatchBytes,
             {.value_bytes = kLinkBatchBytes});
  crossing.world.RunFor(absl::Seconds(1));
  for (int i = 0; i < 60; ++i) {
    crossing.world.RunFor(absl::Milliseconds(100));
    ASSERT_GT(crossing.b.orders.status()->lag, 0);
  }
  EXPECT_EQ(crossing.mirror.held_replies(), 2);
}

TEST(LongLink, NothingIsReadAheadWithoutTopicIds) {
  Crossing crossing({.partitions = 1, .version = SourceVersion::kKafka24});
  crossing.Fill(8 * kConnectionRate);
  crossing.SecondsToCatchUp();
  EXPECT_EQ(crossing.channels.size(), 1);
}

TEST(LongLink, ConnectionsKeepToTheirCap) {
  Crossing crossing({.partitions = 6, .destination = AtMost(3)});
  crossing.Fill(2 * kConnectionRate);
  EXPECT_LT(crossing.SecondsToCatchUp(), 6);
  EXPECT_EQ(crossing.channels.size(), 3);
}

TEST(LongLink, FetchesGrowUnlessTheirSizeIsSet) {
  const auto fetches = [](Properties config) {
    Crossing crossing({.partitions = 1,
                       .link = {absl::Milliseconds(50)},
                       .destination = AtMost(1),
                       .config = config});
    crossing.Fill(16 << 20);
    crossing.SecondsToCatchUp();
    return crossing.fetches;
  };
  EXPECT_LE(fetches({}), 7);
  EXPECT_GE(fetches({{"fetch.max.bytes", "1048576"}}), 16);
}

TEST(LongLink, AFastLinkGetsNoMoreConnections) {
  Crossing crossing({.link = {.connection_rate = 200'000'000}});
  crossing.Fill(5'000'000);
  crossing.SecondsToCatchUp();
  EXPECT_EQ(crossing.channels.size(), 1);
}

TEST(LongLink, ConnectionsThatOnlyShareANarrowLinkAreGivenBack) {
  Crossing crossing({.link = {.round_trip = absl::Milliseconds(50), .total_rate = kConnectionRate},
                     .destination = AtMost(4)});
  crossing.Fill(7 * kConnectionRate);
  EXPECT_EQ(crossing.ConnectionsInUseFor(absl::Seconds(17)), 4);
  EXPECT_EQ(crossing.ConnectionsInUseFor(absl::Seconds(5)), 1);
  EXPECT_LT(crossing.SecondsToCatchUp(), 15);
}

TEST(LongLink, ASteadyLoadThatNeedsSeveralConnectionsKeepsThem) {
  Crossing crossing({});
  crossing.Fill(kConnectionRate);
  for (int tick = 0; tick < 160; ++tick) {
    crossing.Fill(kLinkBatchBytes);
    crossing.world.RunFor(absl::Milliseconds(125));
  }
  EXPECT_LT(crossing.SecondsToCatchUp(), 0.5);
  EXPECT_EQ(crossing.mirror.count(Event::kFetcherAdded), 3);
  EXPECT_EQ(crossing.mirror.count(Event::kFetcherRetired), 0);
}

TEST(LongLink, TheRateLimitHoldsAndNeedsFewConnections) {
  Crossing crossing(
      {.partitions = 8, .config = {{"mirror.replication.throttled.rate", "1500000"}}});
  crossing.Fill(1'500'000);
  EXPECT_NEAR(crossing.SecondsToCatchUp(), 8.5, 1.5);
  EXPECT_LE(crossing.channels.size(), 3);
}

TEST(LongLink, ASourceThatRefusesMoreConnectionsIsNotAskedAgainAndAgain) {
  Crossing crossing({});
  crossing.tamper = [](const FetchRequest& request, FetchReply& reply) {
    if (request.channel.number > 0) reply = RetriableError("the connection was closed");
  };
  crossing.Fill(2 * kConnectionRate);
  EXPECT_LT(crossing.SecondsToCatchUp(), 11);
  EXPECT_EQ(crossing.mirror.count(Event::kFetchFailed), 3);
}

TEST(LongLink, WithoutTopicIdsAMoveIsFollowedByTheBoundaryCheck) {
  Crossing crossing({.partitions = 2, .version = SourceVersion::kKafka24});
  crossing.Fill(kLinkBatchBytes);
  crossing.SecondsToCatchUp();
  crossing.Fill(2 * kConnectionRate);
  ASSERT_TRUE(crossing.Until([&] { return crossing.mirror.count(Event::kFetcherAdded) > 0; }));
  // Only the moved partition's fetches get through, so that nothing else can notice.
  crossing.mirror.Intercept({.fetch = [](const FetchRequest& request, FetchReply&) {
    return request.channel.number == 0 ? Delivery::kHold : Delivery::kDeliver;
  }});
  const int64_t appended = crossing.mirror.count(Event::kBytesAppended);
  crossing.a.DeleteTopic("orders");
  crossing.a.CreateTopic("orders", {.partitions = 2});
  crossing.Fill(2 * kConnectionRate);
  crossing.Wait();
  EXPECT_EQ(crossing.mirror.count(Event::kBytesAppended), appended);
  EXPECT_TRUE(crossing.b.orders.state() == State::kFailed ||
              crossing.b.partition("orders", 1).state() == State::kFailed);
}

TEST(LongLink, ASourceThatHasTopicIdsButFetchesByNameIsCheckedAfterAMove) {
  Crossing crossing({.partitions = 2});
  crossing.tamper = [](const FetchRequest&, FetchReply& reply) { reply->checks_topic_id = false; };
  crossing.Fill(kLinkBatchBytes);
  crossing.SecondsToCatchUp();
  crossing.Fill(6 * kConnectionRate);
  crossing.SecondsToCatchUp();
  EXPECT_GT(crossing.probes, 0);
  EXPECT_EQ(crossing.channels.size(), 2) << "nothing is read ahead";
}

TEST(Lag, CountsAReplyThatIsHeldForItsBoundaryCheck) {
  Crossing crossing(
      {.partitions = 1, .link = {.connection_rate = 20'000}, .version = SourceVersion::kKafka24});
  Put(crossing.a.orders);
  crossing.SecondsToCatchUp();
  crossing.mirror.Intercept({.fetch = [](const FetchRequest& request, FetchReply&) {
    return request.channel.number < 0 ? Delivery::kHold : Delivery::kDeliver;
  }});
  // Its reply is so slow that it follows a lapse.
  crossing.Fill(kLinkBatchBytes);
  ASSERT_TRUE(crossing.Until([&] { return crossing.mirror.held_replies() > 0; }));
  EXPECT_EQ(crossing.b.orders.status()->lag, 1);
}

TEST(Lag, APartitionThatIsLeftOutIsNotCreditedWithOthersReplies) {
  Crossing crossing({.partitions = 2,
                     .link = {},
                     .destination = {.kind = HostKind::kAppendOnly,
                                     .engine = {.partition_in_flight_bytes_max = 1}}});
  Put(crossing.a.orders);
  crossing.world.RunFor(absl::Milliseconds(200));
  const absl::Time now = crossing.b.now();
  EXPECT_GT(now - *crossing.b.orders.status()->last_fetch, absl::Milliseconds(150));
  EXPECT_LT(now - *crossing.b.partition("orders", 1).status()->last_fetch, absl::Milliseconds(50));
}

TEST(LongLink, APartitionThatIsBehindLeavesACrowdOfIdleOnesOnAnyLink) {
  Crossing crossing({.partitions = 120, .link = {}});
  size_t bytes_at_home = 0;
  crossing.tamper = [&](const FetchRequest& request, FetchReply& reply) {
    if (request.channel.number > 0) {
      EXPECT_EQ(request.session_epoch, -1);
      return;
    }
    for (const auto& fetched : reply.value().partitions) bytes_at_home += fetched.batches.size();
  };
  PutBatches(crossing.a.orders, 100, {.value_bytes = kLinkBatchBytes});
  crossing.Wait();
  EXPECT_TRUE(crossing.mirror.CaughtUp());
  EXPECT_LT(bytes_at_home, 1'000'000U);
  EXPECT_EQ(crossing.ConnectionsInUseFor(absl::Seconds(3)), 1);
}

// A host whose appends take 250 ms stores in that time what the engine holds.
double SecondsForSixteenBatches(size_t batch_bytes, size_t budget_bytes) {
  Crossing crossing(
      {.link = {},
       .destination = {.kind = HostKind::kAppendOnly,
                       .engine = {.fetchers_per_broker = 4, .memory_budget_bytes = budget_bytes}}});
  crossing.Fill(static_cast<int64_t>(4 * batch_bytes), batch_bytes);
  return crossing.SecondsToCatchUp();
}

TEST(Budget, HoldsWhenEveryConnectionIsSentMoreThanItAskedFor) {
  EXPECT_GE(SecondsForSixteenBatches(400'000, 900'000), 8 * 0.25);
}

TEST(Budget, AdmitsOneResponseAtATimeThatIsLargerThanAllOfIt) {
  EXPECT_GE(SecondsForSixteenBatches(700'000, 600'000), 16 * 0.25);
}

TEST(Budget, IsNeverAllPinnedByOnePartitionsSmallAppends) {
  Crossing crossing({.partitions = 1,
                     .link = {},
                     .destination = {.kind = HostKind::kAppendOnly},
                     .config = {{"fetch.max.bytes", "1"}}});
  crossing.tamper = [](const FetchRequest&, FetchReply& reply) { reply->buffer_bytes = 9 << 20; };
  PutBatches(crossing.a.orders, 20);
  crossing.world.RunFor(absl::Milliseconds(200));
  EXPECT_EQ(crossing.fetches, 5) << "eight would fill the budget";
  crossing.SecondsToCatchUp();
}

TEST(Budget, ThatIsFilledByAHeldReplyStillAdmitsItsBoundaryCheck) {
  Crossing crossing({.partitions = 1,
                     .link = {.connection_rate = 20'000},
                     .version = SourceVersion::kKafka24,
                     .destination = {.engine = {.memory_budget_bytes = 1000}}});
  crossing.Fill(3 * kLinkBatchBytes);
  EXPECT_LT(crossing.SecondsToCatchUp(), 20);
  EXPECT_GE(crossing.probes, 2);
}

}  // namespace
}  // namespace kmirror::scenarios
