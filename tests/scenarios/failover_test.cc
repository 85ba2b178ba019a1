// Stopping a mirror, and what producers and consumer groups find afterwards.
#include "absl/strings/str_cat.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

using Failover = Scenario;

TEST_F(Failover, ClientsWriteOnlyOnceTheMirrorHasStopped) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 3});
  Put(a.orders, {.records = 3});
  const Mirror mirror = Copy(b, a);
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(ErrorCodeOf(b.orders.Produce().status()), ErrorCode::kReadOnlyTopic);

  FailOver(mirror);
  Put(a.orders);
  Put(b.orders);
  Wait();
  EXPECT_EQ(b.orders.log().Summary(), "0-2@0 3@10:reset 4@10");
  EXPECT_EQ(b.orders.record().last_mirrored, (EpochEnd{LeaderEpoch(0), Offset(3)}));
  EXPECT_EQ(b.orders.states(), (std::vector{State::kLogAlignment, State::kEpochFencing,
                                            State::kMirroring, State::kStopping, State::kStopped}));
}

TEST_F(Failover, AFailedPartitionStopsWithoutItsSourceAndBelowMinIsr) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 3, .min_in_sync = 2});
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  a.DeleteTopic("orders");
  ASSERT_TRUE(Reaches(b.orders, State::kFailed));
  a.Crash();
  b.broker(1).Crash();
  b.broker(2).Crash();

  FailOver(mirror);
  EXPECT_EQ(b.orders.log().Summary(), "0@0 1@10:reset");
}

TEST_F(Failover, AReplicaThatSleptThroughTheStopAbortsAndResetsBeforeItTakesAWrite) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 2});
  Put(a.orders, {.producer = a.NewProducerId(), .transactional = true});
  const Mirror mirror = Copy(b, a);
  b.broker(1).Sleep();
  FailOver(mirror);

  b.broker(0).Crash();
  b.broker(1).Wake();
  b.orders.ElectUncleanly(1);
  ASSERT_EQ(b.orders.log().Summary(), "0@0:txn");
  ASSERT_TRUE(Until([&] { return b.orders.Produce({.value = "new"}).ok(); }));
  const int32_t epoch = b.orders.leader_epoch().value();
  EXPECT_EQ(b.orders.log().Summary(),
            absl::StrCat("0@0:txn 1@", epoch, ":abort 2@", epoch, ":reset 3@", epoch));
  Wait();
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{"new"});
}

TEST_F(Failover, ALeaderChangeAfterTheMarkersKeepsTheSourcesEndAsTheLme) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 3});
  PutBatches(a.orders, 50, {.value_bytes = 1000});
  const Mirror mirror = Copy(b, a);
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Until([&] { return b.orders.log(1).end == Offset(51); }));
  ASSERT_EQ(b.orders.state(), State::kStopping);
  b.orders.Elect(1);
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));
  EXPECT_EQ(b.orders.record().last_mirrored, (EpochEnd{LeaderEpoch(0), Offset(50)}));

  const Mirror back = Copy(a, b);
  EXPECT_EQ(Preserved(a.orders), Values{});
  EXPECT_LT(back.bytes_served(), 10'000);
}

TEST_F(Failover, ANewProducerWithAMirroredIdIsNotTakenForADuplicate) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  const ProducerId id = a.NewProducerId();
  PutBatches(a.orders, 5, {.producer = id});
  FailOver(Copy(b, a));

  ASSERT_EQ(b.NewProducerId(), id);
  for (int32_t sequence = 0; sequence < 5; ++sequence) {
    EXPECT_EQ(Put(b.orders, {.producer = id, .sequence = sequence}), Offset(6 + sequence));
  }
}

TEST_F(Failover, AHungTransactionHoldsUpNeitherTheCopyNorReadersAfterTheStop) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders, {.value = "hung", .producer = a.NewProducerId(), .transactional = true});
  Put(a.orders, {.value = "later"});
  const Mirror mirror = Copy(b, a);
  EXPECT_EQ(b.orders.log().Summary(), "0@0:txn 1@0");
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{});

  FailOver(mirror);
  EXPECT_EQ(b.orders.log().Summary(), "0@0:txn 1@0 2@10:abort 3@10:reset");
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{"later"});
}

TEST_F(Failover, ATransactionIsAbortedAndCountedWhereItsCommitHasNotArrived) {
  const Site a = AddSource("a", {}, {.partitions = 2});
  const Site b = AddSite("b");
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.producer = producer, .transactional = true});
  Put(a.partition("orders", 1), {.producer = producer, .transactional = true});
  ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status()));
  const Mirror mirror = Copy(b, a);
  world.Disconnect(a, b);
  ASSERT_TRUE(Ok(a.partition("orders", 1).CommitTransaction(producer).status()));

  FailOver(mirror);
  EXPECT_EQ(b.orders.log().Summary(), "0@0:txn 1@0:commit 2@10:reset");
  EXPECT_EQ(b.partition("orders", 1).log().Summary(), "0@0:txn 1@10:abort 2@10:reset");
  EXPECT_EQ(mirror.count(Event::kTransactionsAborted), 1);
}

TEST_F(Failover, NeitherANewTopicNorItsStopNeedsABump) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  a.orders.RaiseEpoch(LeaderEpoch(30));
  Put(a.orders);
  FailOver(Copy(b, a));
  EXPECT_EQ(b.orders.log().Summary(), "0@30 1@40:reset");
  EXPECT_EQ(b.mutations(Mutation::kRaiseLeaderEpochs), 0);
}

TEST_F(Failover, ATopicThatIsMadeAnewDoesNotWriteInItsOldEpoch) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  FailOver(Copy(b, a));
  b.DeleteTopic("orders");
  FailOver(Copy(b, a));
  EXPECT_EQ(b.orders.log().Summary(), "0@0 1@20:reset");
}

TEST_F(Failover, AStopLeavesAnEpochThatClientsHaveWrittenIn) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  Put(b.orders);
  b.BeforeMutation(Refuse(Mutation::kRaiseLeaderEpochs, RetriableError("no controller")));
  Start(b, a);
  ASSERT_TRUE(Reaches(b.orders, State::kEpochFencing));
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Reaches(b.orders, State::kStopping));
  b.BeforeMutation(nullptr);
  ASSERT_TRUE(Polled([&] { return mirror.Stopped(); }));
  EXPECT_EQ(b.orders.log().Summary(), "0@0 1@11:reset");
}

TEST_F(Failover, ManyTopicsStopInFewWritesAndTheCommandMayBeRepeated) {
  constexpr int kTopics = 2000;
  const Site a = AddSite("a", {.mirroring = false});
  const Site b = AddSite("b");
  for (int i = 0; i < kTopics; ++i) Put(a.CreateTopic(absl::StrCat("topic-", i)));
  const Mirror mirror = Start(b, a);
  ASSERT_TRUE(Polled([&] { return mirror.CaughtUp(); }));
  const auto metadata_writes = [&] {
    return b.mutations(Mutation::kChangeCatalog) + b.mutations(Mutation::kStoreRecords) +
           b.mutations(Mutation::kRaiseLeaderEpochs);
  };
  const int64_t before = metadata_writes();

  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Polled([&] { return mirror.Stopped(); }));
  ASSERT_TRUE(Ok(mirror.Stop()));
  EXPECT_LT(metadata_writes() - before, kTopics / 10);
  const MirrorStatus status = mirror.status();
  EXPECT_EQ(std::ranges::count(status.partitions, true, &PartitionStatus::writable), kTopics);
  EXPECT_EQ(b.partition("topic-1999").log().Summary(), "0@0 1@10:reset");
}

TEST_F(Failover, AStopDoesNotWaitForALookupThatNeverAnswers) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  Put(b.orders);
  mirror.Intercept({.look_up = [&](auto&) {
    return b.orders.state() == State::kLogAlignment ? Delivery::kHold : Delivery::kDeliver;
  }});
  Start(b, a);
  ASSERT_TRUE(Until([&] { return mirror.held_replies() > 0; }));

  ASSERT_TRUE(Ok(mirror.Stop()));
  EXPECT_TRUE(Until([&] { return mirror.Stopped(); }, absl::Seconds(1)));
  mirror.ReleaseReplies();
  Wait();
  EXPECT_EQ(b.orders.log().Records().size(), 2);
  EXPECT_TRUE(b.orders.writable());
}

TEST_F(Failover, AStopCompletesWithoutAGroupCoordinator) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders, {.records = 10});
  a.orders.CommitOffset("billing", Offset(3));
  const Mirror mirror = Copy(b, a);
  Wait();
  b.BeforeMutation(Refuse(Mutation::kCommitGroupOffsets, RetriableError("no group coordinator")));
  a.orders.CommitOffset("billing", Offset(8));
  Wait();
  const std::vector<SyncStatus> steps = mirror.status().sync_steps;
  EXPECT_EQ(std::ranges::count(steps, "no group coordinator", &SyncStatus::error), 1);

  FailOver(mirror);
  EXPECT_EQ(GroupAt(b.orders, "billing"), 3) << "it repeats records, and skips none";
}

class FailoverFrom : public ScenarioFor<State> {
 protected:
  // Leaves B in the state, with 0-2@0 in its log.
  void Enter(State state) {
    switch (state) {
      case State::kLogAlignment:
        FailOver(mirror);
        MissNextCut(b, 1);
        Start(b, a);
        break;
      case State::kEpochFencing:
        b.BeforeMutation(Refuse(Mutation::kRaiseLeaderEpochs, RetriableError("no controller")));
        a.orders.RaiseEpoch(LeaderEpoch(30));
        break;
      case State::kUleRecovery:
        a.broker(1).Shutdown();
        Put(a.orders);
        ASSERT_TRUE(CatchesUp(mirror));
        MissNextCut(b, 1);
        SwitchLeaderUncleanly(a, 1);
        break;
      case State::kPaused:
        ASSERT_TRUE(Ok(mirror.Pause()));
        break;
      case State::kFailed:
        a.DeleteTopic("orders");
        break;
      default:
        break;
    }
    Wait();
    b.BeforeMutation(nullptr);
  }

  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b", {.brokers = 2});
  const Mirror mirror = b.MirrorOf(a);
};

INSTANTIATE_TEST_SUITE_P(, FailoverFrom,
                         testing::Values(State::kLogAlignment, State::kEpochFencing,
                                         State::kUleRecovery, State::kMirroring, State::kPaused,
                                         State::kFailed),
                         testing::PrintToStringParamName());

TEST_P(FailoverFrom, ThatStateNeedsNoSource) {
  Put(a.orders, {.records = 3});
  Copy(b, a, FollowUncleanElections());
  Wait();
  Enter(GetParam());
  ASSERT_EQ(b.orders.state(), GetParam());
  a.Crash();

  FailOver(mirror);
  EXPECT_EQ(Put(b.orders), Offset(4));
  EXPECT_EQ(b.orders.record().last_mirrored, (EpochEnd{LeaderEpoch(0), Offset(3)}));
  b.broker(1).Restart();
  EXPECT_TRUE(Until([&] { return b.orders.log(1) == b.orders.log(0); }));
}

// Consumer groups.

using Groups = Scenario;

TEST_F(Groups, AGroupResumesWhereItWasOnTheSource) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 3});
  Put(a.orders, {.value = "read"});
  a.orders.Consume("billing");
  Put(a.orders, {.value = "unread"});
  const Mirror mirror = Copy(b, a);
  Wait();
  a.Crash();
  FailOver(mirror);
  EXPECT_EQ(ValuesOf(b.orders.Consume("billing")), Values{"unread"});
}

TEST_F(Groups, OffsetsFollowAFailback) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  FailOver(Copy(b, a));
  Put(b.orders);
  b.orders.Consume("billing");
  Put(b.orders, {.value = "unread"});

  const Mirror back = Copy(a, b);
  Wait();
  FailOver(back);
  EXPECT_EQ(ValuesOf(a.orders.Consume("billing")), Values{"unread"});
}

TEST_F(Groups, AGroupReadsWhatReplacedARecordThatWasAlreadyCopied) {
  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b");
  a.broker(1).Shutdown();
  Put(a.orders, {.value = "lost"});
  const Mirror mirror = Copy(b, a, FollowUncleanElections());
  a.orders.Consume("billing");
  ASSERT_TRUE(Until([&] { return GroupAt(b.orders, "billing") == 1; }));

  SwitchLeaderUncleanly(a, 1);
  Put(a.orders, {.value = "replacement"});
  ASSERT_TRUE(CatchesUp(mirror));
  Wait();
  FailOver(mirror);
  EXPECT_EQ(ValuesOf(b.orders.Consume("billing")), Values{"replacement"});
}

TEST_F(Groups, AGroupReadsWhatReplacedARecordThatWasNeverCopied) {
  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b");
  a.broker(1).Shutdown();
  const Mirror mirror = Copy(b, a);
  mirror.Intercept(WithholdFrom(Offset(0)));
  Put(a.orders, {.value = "lost"});
  Wait();
  a.orders.Consume("billing");
  Wait();

  SwitchLeaderUncleanly(a, 1);
  Put(a.orders, {.value = "replacement"});
  mirror.Intercept({});
  ASSERT_TRUE(CatchesUp(mirror));
  Wait();
  FailOver(mirror);
  EXPECT_EQ(ValuesOf(b.orders.Consume("billing")), Values{"replacement"});
}

TEST_F(Groups, AGroupAboveACutReadsTheFirstWriteAfterAnImmediateStop) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  const Site c = AddSite("c");
  Put(a.orders);
  FailOver(Copy(b, a));
  FailOver(Copy(c, a));
  b.orders.CommitOffset("billing", Offset(2));

  // B and C have no LME for each other, so B starts afresh.
  b.BeforeMutation([&](int32_t, Mutation mutation) {
    if (mutation == Mutation::kCut) world.Disconnect(b, c);
    return absl::OkStatus();
  });
  const Mirror mirror = Start(b, c, {{"mirror.alignment", "lme"}});
  ASSERT_TRUE(Until([&] { return b.orders.log().end == Offset(0); }));
  FailOver(mirror);
  EXPECT_EQ(Put(b.orders, {.value = "first"}), Offset(1));
  EXPECT_EQ(ValuesOf(b.orders.Consume("billing")), Values{"first"});
}

TEST_F(Groups, NoOffsetIsStoredWithAnEpochAboveTheLeaders) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  Copy(b, a);
  b.BeforeMutation(Refuse(Mutation::kRaiseLeaderEpochs, RetriableError("no controller")));
  a.orders.RaiseEpoch(LeaderEpoch(12));
  Put(a.orders);
  a.orders.Consume("billing");
  Wait();
  ASSERT_EQ(b.orders.leader_epoch(), LeaderEpoch(10));
  EXPECT_LE(b.orders.group_offset("billing").value_or(GroupOffset{}).leader_epoch, LeaderEpoch(10));

  b.BeforeMutation(nullptr);
  ASSERT_TRUE(Until([&] { return GroupAt(b.orders, "billing") == 2; }));
  EXPECT_EQ(b.orders.group_offset("billing")->leader_epoch, LeaderEpoch(12));
  EXPECT_GE(b.orders.leader_epoch(), LeaderEpoch(12));
}

TEST_F(Groups, AnOffsetBeyondTheCopyIsClampedUntilTheCopyReachesIt) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  PutBatches(a.orders, 12, {.records = 10});
  a.orders.CommitOffset("billing", Offset(100));
  b.MirrorOf(a).Intercept(WithholdFrom(Offset(60)));
  const Mirror mirror = Start(b, a);
  Wait();
  EXPECT_EQ(GroupAt(b.orders, "billing"), 60);

  mirror.Intercept({});
  Wait();
  EXPECT_EQ(GroupAt(b.orders, "billing"), 100);
}

TEST_F(Groups, AGroupThatBecomesActiveJustBeforeTheCommitIsNotRewound) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders, {.records = 10});
  const Mirror mirror = Copy(b, a);
  b.BeforeMutation([=](int32_t, Mutation mutation) {
    if (mutation == Mutation::kCommitGroupOffsets && GroupAt(b.orders, "billing") < 0) {
      b.SetGroupActive("billing", true);
      b.orders.CommitOffset("billing", Offset(9));
    }
    return absl::OkStatus();
  });
  a.orders.CommitOffset("billing", Offset(3));
  a.orders.CommitOffset("audit", Offset(4));
  Wait();
  FailOver(mirror);
  EXPECT_EQ(GroupAt(b.orders, "billing"), 9);
  EXPECT_EQ(GroupAt(b.orders, "audit"), 4);
}

TEST_F(Groups, NoOffsetIsSyncedAfterTheStop) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders, {.records = 10});
  a.orders.CommitOffset("billing", Offset(3));
  const Mirror mirror = Copy(b, a);
  Wait();
  mirror.Intercept({.list_groups = [](auto&) { return Delivery::kHold; }});
  ASSERT_TRUE(Until([&] { return mirror.held_replies() > 0; }));
  FailOver(mirror);
  a.orders.CommitOffset("billing", Offset(8));
  mirror.Intercept({});
  mirror.ReleaseReplies();
  Wait();
  EXPECT_EQ(GroupAt(b.orders, "billing"), 3);
}

TEST_F(Scenario, AStopCompletesThoughTheHostRefusesEveryGroupOffset) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  Put(a.orders);
  a.orders.CommitOffset("readers", Offset(1));
  b.BeforeMutation(Refuse(Mutation::kCommitGroupOffsets, absl::InvalidArgumentError("too large")));
  const Mirror mirror = Copy(b, a);
  Wait();
  EXPECT_TRUE(Mentions(mirror.status().sync_steps.back().error, "too large"));
  FailOver(mirror);
  EXPECT_EQ(GroupAt(b.orders, "readers"), -1);
}

}  // namespace
}  // namespace kmirror::scenarios
