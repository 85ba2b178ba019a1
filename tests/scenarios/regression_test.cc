// Stories that the simulator found first.
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

using Regression = Scenario;

TEST_F(Regression, AClampDoesNotHideThatAGroupsRecordsWereReplaced) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 2});
  const Mirror mirror = Copy(b, a);
  b.broker(1).Shutdown();
  PutBatches(a.orders, 3);
  ASSERT_TRUE(CatchesUp(mirror));
  ASSERT_EQ(b.orders.Consume("readers").size(), 3);

  // Both clusters lose what the group has read, and A writes one record in its place.
  b.Crash();
  a.Crash();
  a.Restart();
  Put(a.orders, {.value = "new"});
  world.Disconnect(a, b);
  b.broker(1).Restart();
  b.orders.ElectUncleanly(1);
  b.BeforeMutation([&](int32_t, Mutation mutation) {
    const bool too_soon =
        mutation == Mutation::kClampGroupOffsets && b.orders.log().end == Offset(0);
    return too_soon ? RetriableError("the group coordinator is loading") : absl::OkStatus();
  });
  world.Connect(a, b);
  ASSERT_TRUE(CatchesUp(mirror));
  FailOver(mirror);

  EXPECT_EQ(ValuesOf(b.orders.Consume("readers")), Values{"new"});
}

TEST_F(Regression, ASourceThatRestartsItsLogDuringACheckHasNotDiverged) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  PutBatches(a.orders, 2);
  bool restarted = false;
  mirror.Intercept({.fetch = HoldFetches().fetch, .end_offsets = [&](auto& answers) {
                      if (std::exchange(restarted, true)) return Delivery::kDeliver;
                      a.orders.DeleteBefore(Offset(3));
                      answers->at(0) = EpochEnd{};
                      return Delivery::kDeliver;
                    }});
  b.orders.Elect(0);
  Wait();
  EXPECT_TRUE(restarted);
  EXPECT_EQ(b.orders.state(), State::kMirroring);
  EXPECT_EQ(b.orders.log().start, Offset(3));
}

TEST_F(Regression, CompactionDoesNotExcuseAnEpochThatWentBack) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  const Site c = AddSite("c");
  Put(a.orders);
  FailOver(Copy(b, a));
  const Mirror downstream = Copy(c, b, FollowUncleanElections());
  world.Disconnect(b, c);
  // B replaces its reset, 1@10, with 1@0, which compaction then removes.
  PutBatches(a.orders, 3, {.key = "k"});
  FailOver(Copy(b, a));
  b.orders.Compact();
  world.Connect(b, c);
  ASSERT_TRUE(CatchesUp(downstream));
  EXPECT_EQ(c.orders.log().Summary(), "0@0 3@0 4@20:reset");
}

TEST_F(Regression, ALogThatCompactionHasEmptiedStillHasItsEpochsChecked) {
  const Site a = AddSource("a", {.version = SourceVersion::kKafka21, .mirroring = false});
  const Site b = AddSite("b");
  Put(a.orders, {.key = "k", .tombstone = true});
  Copy(b, a);
  b.orders.Compact({.expire = true});
  ASSERT_EQ(b.orders.log().Summary(), "");

  a.Crash();
  a.Restart();
  Put(a.orders, {.records = 3});
  EXPECT_TRUE(FailsForGood(b.orders, "diverged"));
}

TEST_F(Regression, ADeposedLeaderOfKafka21IsNotBelieved) {
  const Site a =
      AddSource("a", {.brokers = 2, .version = SourceVersion::kKafka21, .mirroring = false});
  const Site b = AddSite("b");
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  a.broker(0).Sleep();
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  ASSERT_TRUE(Ok(mirror.Pause()));
  ASSERT_TRUE(Reaches(b.orders, State::kPaused));

  a.broker(1).Shutdown();
  ASSERT_TRUE(Ok(mirror.Resume()));
  // Each Wake() puts off the controller's news, so broker 0 goes on saying that it leads.
  for (int i = 0; i < 500; ++i) {
    a.broker(0).Wake();
    world.RunFor(absl::Milliseconds(4));
  }
  a.broker(1).Restart();

  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

TEST_F(Regression, AnElectionThatLeftNoEpochInTheLogIsNotTakenForANewTopic) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.version = SourceVersion::kKafka21});
  const Site c = AddSite("c");
  Put(a.orders);
  const Mirror to_b = Copy(b, a);
  const Mirror to_c = Copy(c, b, FollowUncleanElections());
  FailOver(to_b);
  ASSERT_TRUE(CatchesUp(to_c));

  // B drops its reset. As a mirror, it then leads in an epoch that no batch carries.
  world.Disconnect(b, c);
  Copy(b, a);
  world.Connect(b, c);

  ASSERT_TRUE(CatchesUp(to_c));
  EXPECT_EQ(c.orders.log().Summary(), "0@0");
}

TEST_F(Regression, AHostWithItsOwnEpochsWritesInANewTermAfterACut) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 2, .kind = HostKind::kRaft});
  FailOver(Copy(b, a));
  Put(b.orders);
  Wait();
  MissNextCut(b, 1);
  const Mirror mirror = Start(b, a);
  ASSERT_TRUE(Until([&] { return !b.orders.preserved().empty(); }));
  FailOver(mirror);

  b.broker(1).Restart();
  Wait();

  EXPECT_EQ(b.orders.log(1).Summary(), "0@1:reset");
}

TEST_F(Regression, ACopyGoesOnAfterItsOwnCompactionHasRemovedItsLastEpoch) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  a.orders.Elect(0);
  Put(a.orders, {.key = "gone", .tombstone = true});
  const Mirror mirror = Copy(b, a);
  b.orders.Compact({.expire = true});
  ASSERT_EQ(b.orders.log().Summary(), "0@0");

  b.orders.Elect(0);
  Put(a.orders);

  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log().Summary(), "0@0 2@1");
}

TEST_F(Regression, TheLmeHasTheLastEpochThoughCompactionHasRemovedItsBatches) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  a.orders.Elect(0);
  Put(a.orders, {.key = "gone", .tombstone = true});
  const Mirror mirror = Copy(b, a);
  b.orders.Compact({.expire = true});
  ASSERT_EQ(b.orders.log().Summary(), "0@0");

  FailOver(mirror);
  EXPECT_EQ(b.orders.record().last_mirrored, (EpochEnd{LeaderEpoch(1), Offset(2)}));
  Copy(a, b);
  EXPECT_EQ(SetAside(a.orders), Values{"1@1"}) << "no content vouches for it";
}

TEST_F(Regression, AReplicaThatBeginsAboveTheResetIsNotTakenToHaveHadIt) {
  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b", {.brokers = 2});
  a.broker(1).Shutdown();
  PutBatches(a.orders, 3);
  Put(a.orders, {.producer = ProducerId(1), .transactional = true});
  a.orders.DeleteBefore(Offset(3));
  const Mirror mirror = Copy(b, a, FollowUncleanElections());
  MissNextCut(b, 1);

  // The source falls back to an empty log. B follows it without broker 1, and is stopped there.
  SwitchLeaderUncleanly(a, 1);
  ASSERT_TRUE(Until([&] { return b.orders.log().end == Offset(0); }));
  FailOver(mirror);
  ASSERT_EQ(b.orders.log().end, Offset(1));

  SwitchLeaderUncleanly(b, 1);
  ASSERT_TRUE(Until([&] { return b.orders.writable(); }));
  EXPECT_TRUE(Mentions(b.orders.log().Summary(), ":abort"));
}

TEST_F(Regression, AHostWithItsOwnEpochsAsksWhereAGroupsEpochEndedInWhatItKeptFromAnotherMirror) {
  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b", {.kind = HostKind::kRaft});
  Put(a.orders);
  Wait();
  a.broker(1).Shutdown();
  PutBatches(a.orders, 2);
  a.orders.Consume("billing");
  SwitchLeaderUncleanly(a, 1);
  PutBatches(a.orders, 2, {.value = "replacement"});
  const Mirror mirror = Copy(b, a, {{"groups.exclude", ".*"}});
  FailOver(mirror);
  ASSERT_TRUE(Ok(mirror.Delete()));

  Copy(b, a);
  Wait();
  EXPECT_EQ(GroupAt(b.orders, "billing"), 1);
}

TEST_F(Regression, ADeposedLeaderValidatesNoOffsetThatWasReadFromItsSuccessor) {
  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b");
  a.broker(1).Shutdown();
  Put(a.orders, {.value = "only broker 0 had this"});
  const Mirror mirror = Copy(b, a);

  a.broker(0).Sleep();
  a.broker(1).Restart();
  a.orders.ElectUncleanly(1);
  Put(a.orders);
  ASSERT_EQ(a.orders.Consume("readers").size(), 1);
  a.broker(1).Shutdown();
  // Each Wake() puts off the controller's news, so broker 0 goes on saying that it leads.
  const int64_t fetches = mirror.fetches_served();
  for (int i = 0; i < 3000; ++i) {
    a.broker(0).Wake();
    world.RunFor(absl::Milliseconds(4));
  }
  ASSERT_GT(mirror.fetches_served(), fetches + 5);
  FailOver(mirror);

  EXPECT_EQ(ValuesOf(b.orders.Consume("readers")), Values{"only broker 0 had this"});
}

TEST_F(Regression, TheFirstEpochAfterOldMessagesIsCheckedOnASourceThatCannotFenceAFetch) {
  const Site a = AddSource("a", {.version = SourceVersion::kKafka21});
  const Site b = AddSite("b");
  for (const int offset : {0, 1})
    ASSERT_TRUE(Ok(a.orders.ProduceRaw(LegacyMessage(Offset(offset)))));
  const Mirror mirror = Copy(b, a);

  // The source loses our last batch just after it has vouched for it to a new leader.
  mirror.Intercept(HoldFetches());
  b.orders.Elect(0);
  ASSERT_TRUE(Until([&] { return mirror.held_replies() > 0; }));
  a.orders.LoseTail(Offset(1));
  PutBatches(a.orders, 2);
  mirror.Intercept({});
  mirror.ReleaseReplies();
  EXPECT_TRUE(Reaches(b.orders, State::kFailed));
  EXPECT_EQ(b.orders.log().end, Offset(2));
}

TEST_F(Regression, AHostWithItsOwnEpochsGivesAnOldMessageNoEpochThatItExpectedElsewhere) {
  const Site a = AddSource("a");
  Capabilities takes_old_messages = testkit::CapabilitiesOf(HostKind::kRaft);
  takes_old_messages.legacy_batches = true;
  const Site b = AddSite("b", {.kind = HostKind::kRaft, .capabilities = takes_old_messages});
  ASSERT_TRUE(Ok(a.orders.ProduceRaw(LegacyMessage(Offset(0)))));
  Put(a.orders);
  a.orders.RaiseEpoch(LeaderEpoch(1));
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  b.orders.DeleteBefore(Offset(2));

  Copy(b, a);
  Wait();
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 1);
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

TEST_F(Regression, ADeposedLeaderOfAMirrorIsNotBelievedThoughMetadataHasNoEpochs) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 2, .version = SourceVersion::kKafka21});
  const Site c = AddSite("c");
  Copy(b, a);
  b.broker(0).Sleep();
  PutBatches(a.orders, 3);
  ASSERT_TRUE(Until([&] { return b.orders.log().end == Offset(3); }));
  const Mirror mirror = Start(c, b);
  ASSERT_TRUE(Until([&] { return c.orders.exists() && c.orders.log().end == Offset(3); }));

  mirror.Intercept({.describe_cluster = [](absl::StatusOr<SourceCluster>& stale) {
    if (!stale.ok()) return Delivery::kDeliver;
    for (SourceTopic& topic : stale->topics) topic.leaders[0].broker = BrokerId(0);
    return Delivery::kDeliver;
  }});
  c.orders.Elect(0);
  // Each Wake() puts off the controller's news, so broker 0 goes on saying that it leads.
  for (int i = 0; i < 1000; ++i) {
    b.broker(0).Wake();
    world.RunFor(absl::Milliseconds(4));
  }
  EXPECT_EQ(c.orders.state(), State::kMirroring) << c.orders.record().error;
}

TEST_F(Regression, APurgeOfTheResetAsANewLeaderLooksForItAbortsNothing) {
  // The purge strikes at each moment of the leader's first few calls.
  for (int micros = 0; micros < 10'000; micros += 100) {
    Story story;
    const Site a = story.AddSource("a");
    const Site b = story.AddSite("b");
    Put(a.orders);
    story.FailOver(story.Copy(b, a));
    const ProducerId producer = b.NewProducerId();
    const Offset first =
        Put(b.orders, {.value = "own", .producer = producer, .transactional = true});

    b.orders.Elect(0);
    story.world.RunFor(absl::Microseconds(micros));
    b.orders.DeleteBefore(first);
    story.world.RunFor(absl::Seconds(1));

    ASSERT_TRUE(Ok(b.orders.CommitTransaction(producer).status()));
    ASSERT_EQ(ValuesOf(b.orders.ReadCommitted(first)), Values{"own"}) << "after " << micros;
  }
}

TEST_F(Regression, ARecordThatWasCompactedBeforeItWasCopiedIsNotStranded) {
  const Site a = AddSource("a", {.brokers = 2}, {.config = {{"cleanup.policy", "compact"}}});
  const Site b = AddSite("b");
  Put(a.orders, {.key = "k", .value = "old"});
  Put(a.orders, {.key = "k", .value = "new"});
  Wait();
  a.broker(1).Shutdown();
  a.orders.Compact();
  a.broker(1).Restart();
  const Mirror mirror = Copy(b, a);
  a.orders.Elect(1);
  FailOver(mirror);

  Copy(a, b);
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{"new"});
  EXPECT_EQ(ValuesOf(a.orders.ReadCommitted()), (Values{"old", "new"}));
  EXPECT_EQ(Preserved(a.orders), Values());
}

TEST_F(Regression, AnElectionBelowWhatAMirrorHadDeletedIsADivergenceForItsOwnMirror) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 2});
  const Site c = AddSite("c");
  Put(a.orders);
  Copy(b, a);
  b.broker(1).Shutdown();
  Put(a.orders);
  Wait();
  Copy(c, b, FollowUncleanElections());
  world.Disconnect(b, c);
  world.Disconnect(a, b);
  a.orders.DeleteBefore(Put(a.orders) + 1);
  world.Connect(a, b);
  ASSERT_TRUE(Until([&] { return b.orders.log().start == Offset(3); }));
  world.Disconnect(a, b);
  SwitchLeaderUncleanly(b, 1);
  world.Connect(b, c);

  ASSERT_TRUE(Until([&] { return c.orders.log().end == Offset(1); }));
  EXPECT_EQ(TimesIn(c.orders, State::kUleRecovery), 1);
}

TEST_F(Regression, AGroupMayPassADeposedLeadersRecordsOfAnEarlierEpoch) {
  const Site a = AddSource("a", {.brokers = 3});
  const Site b = AddSite("b");
  Put(a.orders);
  Wait();
  // Broker 2 only answers for the groups. The others each get a record of their own at offset 1.
  a.orders.RemoveReplica(2);
  a.broker(1).Shutdown();
  Put(a.orders, {.value = "of broker 0"});
  SwitchLeaderUncleanly(a, 1);
  Put(a.orders, {.value = "of broker 1"});
  SwitchLeaderUncleanly(a, 0);
  Put(a.orders);
  const Mirror mirror = Copy(b, a, FollowUncleanElections());

  const LeaderEpoch deposed = a.orders.leader_epoch();
  a.broker(0).Sleep();
  a.broker(1).Restart();
  a.orders.ElectUncleanly(1);
  ASSERT_EQ(a.orders.Consume("readers").back().value, "of broker 1");
  mirror.Intercept({.describe_cluster = [&](absl::StatusOr<SourceCluster>& stale) {
    if (!stale.ok()) return Delivery::kDeliver;
    for (SourceTopic& topic : stale->topics) topic.leaders[0] = {BrokerId(0), deposed};
    return Delivery::kDeliver;
  }});
  // Each Wake() puts off the controller's news, so broker 0 goes on saying that it leads.
  for (int i = 0; i < 5000 && GroupAt(b.orders, "readers") < 0; ++i) {
    a.broker(0).Wake();
    world.RunFor(absl::Milliseconds(4));
  }
  ASSERT_EQ(GroupAt(b.orders, "readers"), 2);
  mirror.Intercept({});
  Wait();

  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted(Offset(1))), Values{"of broker 1"});
  EXPECT_EQ(GroupAt(b.orders, "readers"), 2);
}

TEST_F(Regression, AReplicaWithAnEarlierTopicsTransactionStillOpensAfterAStop) {
  const Site a = AddSource("a", {.version = SourceVersion::kKafka24, .mirroring = false});
  const Site b = AddSite("b", {.brokers = 2});
  const Mirror mirror = Copy(b, a);
  b.broker(1).Shutdown();
  Put(a.orders, {.producer = a.NewProducerId(), .transactional = true});
  ASSERT_TRUE(CatchesUp(mirror));
  b.broker(0).Shutdown();
  a.DeleteTopic("orders");
  Put(a.CreateTopic("orders"));
  b.broker(1).Restart();
  b.orders.ElectUncleanly(1);
  ASSERT_TRUE(CatchesUp(mirror));
  FailOver(mirror);
  b.broker(0).Restart();
  Wait();

  b.orders.Elect(0);
  EXPECT_TRUE(Until([&] { return b.orders.writable(); }));
}

}  // namespace
}  // namespace kmirror::scenarios
