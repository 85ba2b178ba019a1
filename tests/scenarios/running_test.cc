// A mirror at work: pauses, retries, epoch bumps, and the pace of copying.
#include "absl/strings/str_cat.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

// A holds 0@0, and B has copied it.
class Running : public Scenario {
 protected:
  void SetUp() override {
    Put(a.orders);
    Copy(b, a);
  }

  const Site a = AddSource("a", {.brokers = 2});
  const Site b =
      AddSite("b", {.brokers = 2,
                    .engine = {.metadata_refresh_interval = absl::Seconds(5),
                               .retry = {absl::Seconds(1), absl::Seconds(8), /*max_attempts=*/6}}});
  const Mirror mirror = b.MirrorOf(a);
};

// Pausing.

TEST_F(Running, APausedPartitionFetchesNothingAndStaysReadOnlyUnderANewLeader) {
  ASSERT_TRUE(Ok(mirror.Pause()));
  ASSERT_TRUE(Reaches(b.orders, State::kPaused));
  Wait();
  const int64_t fetches = mirror.fetches_served();
  Put(a.orders);
  b.orders.Elect(1);
  Wait();
  EXPECT_EQ(mirror.fetches_served(), fetches);
  EXPECT_EQ(b.orders.log().Summary(), "0@0");
  EXPECT_EQ(ErrorCodeOf(b.orders.Produce().status()), ErrorCode::kReadOnlyTopic);

  ASSERT_TRUE(Ok(mirror.Resume()));
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.states(),
            (std::vector{State::kLogAlignment, State::kEpochFencing, State::kMirroring,
                         State::kPausing, State::kPaused, State::kMirroring}));
}

TEST_F(Running, APauseDuringAlignmentTakesEffectOnceThatIsDone) {
  FailOver(mirror);
  b.broker(1).Sleep();
  Start(b, a);
  ASSERT_TRUE(Reaches(b.orders, State::kLogAlignment));
  ASSERT_TRUE(Ok(mirror.Pause()));
  Wait();
  EXPECT_EQ(b.orders.state(), State::kLogAlignment);
  b.broker(1).Wake();
  ASSERT_TRUE(Reaches(b.orders, State::kPaused));
  EXPECT_TRUE(b.orders.record().aligned);
}

TEST_F(Running, APauseAndAStopDoNotWaitForADeadSource) {
  a.Crash();
  Wait();
  ASSERT_TRUE(Ok(mirror.Pause()));
  EXPECT_TRUE(Until([&] { return b.orders.state() == State::kPaused; }, absl::Seconds(1)));
  ASSERT_TRUE(Ok(mirror.Resume()));
  Wait();
  ASSERT_TRUE(Ok(mirror.Stop()));
  EXPECT_TRUE(Until([&] { return mirror.Stopped(); }, absl::Seconds(1)));
}

TEST_F(Running, AShutdownDoesNotWaitForTheSourceAndLateRepliesAreHarmless) {
  testkit::SourceHooks silence = HoldFetches();
  silence.describe_cluster = [](auto&) { return Delivery::kHold; };
  mirror.Intercept(silence);
  Put(a.orders);
  ASSERT_TRUE(Until([&] { return mirror.held_replies() >= 2; }));
  b.broker(0).Shutdown();
  b.broker(1).Shutdown();
  mirror.Intercept({});
  mirror.ReleaseReplies();
  Wait();
  EXPECT_EQ(b.orders.log().Summary(), "0@0");
  b.Restart();
  EXPECT_TRUE(CatchesUp(mirror));
}

// Failing and recovering.

TEST_F(Running, AFailureIsRetriedEverMoreSlowlyUntilOnlyRecoverHelps) {
  std::vector<absl::Duration> attempts;
  b.BeforeMutation([&](int32_t, Mutation mutation) {
    if (mutation != Mutation::kAppend) return absl::OkStatus();
    attempts.push_back(world.elapsed());
    return CorruptError("the disk is failing");
  });
  Put(a.orders);
  world.RunFor(absl::Minutes(10));
  b.BeforeMutation(nullptr);
  ASSERT_EQ(attempts.size(), 6);
  for (size_t retry = 0; retry < 5; ++retry) {
    const double backoff = std::min(1 << retry, 8);
    EXPECT_NEAR(absl::ToDoubleSeconds(attempts[retry + 1] - attempts[retry]), backoff,
                0.2 * backoff + 0.3);
  }
  Wait();
  EXPECT_EQ(b.orders.state(), State::kFailed);
  EXPECT_TRUE(Mentions(b.orders.record().error, "the disk is failing"));

  ASSERT_TRUE(Ok(mirror.Recover()));
  EXPECT_TRUE(CatchesUp(mirror));
}

TEST_F(Running, ProgressForgivesEarlierFailures) {
  for (int round = 0; round < 10; ++round) {
    b.BeforeMutation(Refuse(Mutation::kAppend, CorruptError("a bad sector")));
    Put(a.orders);
    ASSERT_TRUE(Reaches(b.orders, State::kFailed));
    EXPECT_EQ(b.orders.record().retry_attempt, 1);
    b.BeforeMutation(nullptr);
    ASSERT_TRUE(CatchesUp(mirror));
    Wait();
  }
}

TEST_F(Running, AHostThatIsBusyIsNoFailure) {
  b.BeforeMutation(Refuse(Mutation::kAppend, RetriableError("the disk is full")));
  Put(a.orders);
  world.RunFor(absl::Minutes(5));
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "the disk is full"));
  b.BeforeMutation(nullptr);
  EXPECT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

TEST_F(Running, ATerminalFailureOutlastsALeaderChange) {
  a.DeleteTopic("orders");
  ASSERT_TRUE(Reaches(b.orders, State::kFailed));
  b.broker(0).Crash();
  EXPECT_TRUE(FailsForGood(b.orders, "deleted"));
}

TEST_F(Running, AFailedPartitionHoldsUpNoOtherOnItsConnection) {
  const Partition payments = a.CreateTopic("payments");
  Wait();
  a.DeleteTopic("orders");
  ASSERT_TRUE(Reaches(b.orders, State::kFailed));
  Put(payments);
  EXPECT_TRUE(
      Until([&] { return b.partition("payments").log() == payments.log(); }, absl::Seconds(2)));
}

TEST_F(Running, ALocalLeaderThatLostRecordsCopiesThemAgain) {
  b.broker(1).Shutdown();
  PutBatches(a.orders, 3);
  ASSERT_TRUE(CatchesUp(mirror));
  SwitchLeaderUncleanly(b, 1);
  b.broker(0).Restart();
  Wait();
  EXPECT_EQ(b.orders.log(0), a.orders.log());
  EXPECT_EQ(b.orders.log(1), a.orders.log());
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

TEST_F(Running, TieredStorageOnTheLocalTopicIsRefused) {
  b.topic_config("orders")["remote.storage.enable"] = "true";
  b.orders.Elect(1);
  EXPECT_TRUE(FailsForGood(b.orders, "tiered storage"));
}

// Epoch bumps.

TEST_F(Running, ABatchAboveTheLocalEpochWaitsForABump) {
  // Only the batch itself can then tell of the elections.
  mirror.Intercept(HideLeaderEpochs());
  b.orders.Elect(1);
  Wait();
  a.orders.RaiseEpoch(LeaderEpoch(30));
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.leader_epoch(), LeaderEpoch(40));
  EXPECT_EQ(TimesIn(b.orders, State::kEpochFencing), 2);
  EXPECT_EQ(mirror.count(Event::kReactiveBump), 1);
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

TEST_F(Running, TheEpochIsBumpedInTheBackgroundOnceTheGapIsUnderThree) {
  a.orders.RaiseEpoch(LeaderEpoch(7));
  Put(a.orders);
  Wait();
  EXPECT_EQ(b.orders.leader_epoch(), LeaderEpoch(10));

  a.orders.RaiseEpoch(LeaderEpoch(8));
  Put(a.orders);
  Wait();
  EXPECT_EQ(b.orders.leader_epoch(), LeaderEpoch(20));
  EXPECT_EQ(mirror.count(Event::kProactiveBump), 1);
  EXPECT_EQ(TimesIn(b.orders, State::kEpochFencing), 1);
  EXPECT_TRUE(mirror.CaughtUp());
}

TEST_F(Running, TheMetadataSyncBumpsTheEpochWhenNoFetchComesBack) {
  mirror.Intercept(HoldFetches());
  ASSERT_TRUE(Until([&] { return mirror.held_replies() > 0; }));
  a.orders.RaiseEpoch(LeaderEpoch(9));
  EXPECT_TRUE(Until([&] { return b.orders.leader_epoch() == LeaderEpoch(20); }, absl::Seconds(6)));
}

TEST_F(Running, TheLocalEpochStaysAheadThroughManyElections) {
  for (int32_t election = 1; election <= 25; ++election) {
    a.orders.Elect(election % 2);
    Put(a.orders);
    ASSERT_TRUE(CatchesUp(mirror));
    ASSERT_GE(b.orders.leader_epoch(), a.orders.leader_epoch());
  }
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(b.mutations(Mutation::kRaiseLeaderEpochs), 2) << "from 10 to 20 and 30";
  EXPECT_EQ(b.mutations(Mutation::kCut), 0);
}

// Pace, in virtual time. Each fetch brings one batch of about 50 kB.

constexpr int kBatches = 80;
constexpr size_t kBatchBytes = 50'000;

struct Race : Story {
  explicit Race(ClusterOptions destination = {}, Properties config = {}, int32_t partitions = 1)
      : a(AddSource("a", {.mirroring = false}, {.partitions = partitions})),
        b(AddSite("b", destination)) {
    config["fetch.max.bytes"] = absl::StrCat(kBatchBytes + 1000);
    Start(b, a, std::move(config));
    EXPECT_TRUE(Polled([&] { return mirror.CaughtUp(); }));
    Wait();
  }

  // How long the mirror takes to append as many batches to each of the first partitions.
  absl::Duration TimeToCopy(int32_t partitions = 1) {
    const int64_t before = mirror.count(Event::kBytesAppended);
    const absl::Duration begin = world.elapsed();
    for (int32_t i = 0; i < partitions; ++i) {
      PutBatches(a.partition("orders", i), kBatches, {.value_bytes = kBatchBytes});
    }
    const auto bytes = static_cast<int64_t>(partitions * kBatchBytes * kBatches);
    EXPECT_TRUE(Until([&] { return mirror.count(Event::kBytesAppended) - before >= bytes; }));
    const absl::Duration took = world.elapsed() - begin;
    EXPECT_TRUE(Polled([&] { return mirror.CaughtUp(); }));
    return took;
  }

  const Site a;
  const Site b;
  const Mirror mirror = b.MirrorOf(a);
};

constexpr absl::Duration kSlowAppend = absl::Milliseconds(250);

TEST(Pace, OneBusyPartitionAmongAThousandIdleOnesRunsAsItDoesAlone) {
  Race crowded({}, {}, 1001);
  const auto listed = std::make_shared<size_t>(0);
  crowded.mirror.Intercept({.fetch = [listed](const FetchRequest& request, FetchReply&) {
    *listed = std::max(*listed, request.partitions.size());
    return Delivery::kDeliver;
  }});
  EXPECT_LE(crowded.TimeToCopy(), Race().TimeToCopy() * 1.25);
  EXPECT_EQ(*listed, 1) << "a fetch names only the partition that moved";
}

TEST(Pace, ABatchAboveEveryLimitIsCopiedAndStarvesNoOtherPartition) {
  Race race({.engine = {.memory_budget_bytes = 1000, .partition_in_flight_bytes_max = 1000}},
            {{"fetch.response.max.bytes", "1000"}}, 2);
  PutBatches(race.a.orders, kBatches, {.value_bytes = 2 * kBatchBytes});
  Put(race.a.partition("orders", 1), {.value_bytes = 2 * kBatchBytes});
  ASSERT_TRUE(race.Until([&] { return race.b.partition("orders", 1).log().end == Offset(1); }));
  EXPECT_LT(race.b.orders.log().end, Offset(4));
  EXPECT_TRUE(race.Polled([&] { return race.mirror.CaughtUp(); }));
}

TEST(Pace, ASourceThatThrottlesIsLeftAloneAndNotTakenForDrained) {
  Race race;
  race.mirror.Intercept(WithholdFrom(Offset(1)));
  PutBatches(race.a.orders, 5);
  ASSERT_TRUE(race.Until([&] { return race.b.orders.log().end == Offset(1); }));
  race.mirror.Intercept({.fetch = [](const FetchRequest&, FetchReply& reply) {
    reply.value().partitions.clear();
    reply->throttle = absl::Seconds(10);
    return Delivery::kDeliver;
  }});
  const int64_t fetches = race.mirror.fetches_served();
  race.Wait();
  EXPECT_LE(race.mirror.fetches_served() - fetches, 4);
  EXPECT_EQ(race.b.orders.status()->lag, 4);
  race.mirror.Intercept({});
  EXPECT_TRUE(race.CatchesUp(race.mirror));
}

TEST(Pace, AppendsOverlapOnASlowHost) {
  EXPECT_LT(Race({.kind = HostKind::kAppendOnly}).TimeToCopy(), kBatches * kSlowAppend / 10);
}

// With at most N batches in flight, a slow host stores N in the time of one append. One fetch may
// exceed the bound.
TEST(Pace, APartitionKeepsToItsShareOfBytesInFlight) {
  const absl::Duration took = Race({.kind = HostKind::kAppendOnly,
                                    .engine = {.partition_in_flight_bytes_max = 4 * kBatchBytes}})
                                  .TimeToCopy();
  EXPECT_GE(took, (kBatches / 5 - 1) * kSlowAppend);
  EXPECT_LE(took, kBatches / 2 * kSlowAppend);
}

TEST(Pace, AllPartitionsTogetherKeepToTheMemoryBudget) {
  const absl::Duration took =
      Race({.kind = HostKind::kAppendOnly, .engine = {.memory_budget_bytes = 7 * kBatchBytes}}, {},
           4)
          .TimeToCopy(4);
  EXPECT_GE(took, (4 * kBatches / 8 - 1) * kSlowAppend);
  EXPECT_LE(took, 4 * kBatches / 3 * kSlowAppend);
}

TEST(Pace, TheRateLimitHoldsUntilItIsChanged) {
  const std::string setting = "mirror.replication.throttled.rate";
  Race race({}, {{setting, "200000"}});
  EXPECT_NEAR(absl::ToDoubleSeconds(race.TimeToCopy()), 20, 2);
  EXPECT_GT(race.mirror.count(Event::kThrottledMs), 15'000);
  ASSERT_TRUE(Ok(race.mirror.Alter({{setting, "800000"}})));
  EXPECT_NEAR(absl::ToDoubleSeconds(race.TimeToCopy()), 5, 1.5);
}

TEST(Pace, TheRateLimitIsForTheWholeMirrorHoweverManyBrokersCopy) {
  Race race({.brokers = 3}, {{"mirror.replication.throttled.rate", "600000"}}, 3);
  EXPECT_NEAR(absl::ToDoubleSeconds(race.TimeToCopy(3)), 20, 2);
}

TEST_F(Scenario, AnIdlePartitionThatRejoinsAFetchSessionIsHeardFromAgain) {
  const Site a = AddSource("a", {}, {.partitions = 2});
  const Site b = AddSite("b");
  Put(a.orders);
  Copy(b, a);
  Wait();
  b.orders.Elect(0);
  Wait();
  EXPECT_LT(b.now() - *b.orders.status()->last_fetch, absl::Seconds(5));
}

}  // namespace
}  // namespace kmirror::scenarios
