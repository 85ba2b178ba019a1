// A stop keeps each of the source's transactions whole.
#include <cstdint>
#include <string>
#include <tuple>

#include "tests/scenarios/bank.h"

namespace kmirror::scenarios {
namespace {

using HostAndVersion = std::tuple<HostKind, TransactionVersion>;
class WholeTransactionsOn : public testing::TestWithParam<HostAndVersion>, public Bank {
 protected:
  WholeTransactionsOn()
      : Bank({.brokers = 3, .kind = std::get<0>(GetParam())}, std::get<1>(GetParam())) {}
};

INSTANTIATE_TEST_SUITE_P(Each, WholeTransactionsOn,
                         testing::Combine(testing::Values(HostKind::kKafka, HostKind::kRaft),
                                          testing::Values(TransactionVersion::k1,
                                                          TransactionVersion::k2)));

TEST_P(WholeTransactionsOn, AStopTakesBackWhatOnePartitionLacks) {
  a.broker(1).SkewClock(absl::Seconds(2));
  a.partition("debits").Elect(1);
  Begin();
  Tear();
  ASSERT_EQ(CommittedIn(b, "debits"), "d1 d2 d3");
  Disaster();

  ExpectWhole("d1", "c1");
  EXPECT_EQ(Rollback(), "2 commits; debits-0 3..6");
  EXPECT_EQ(Stranded(b), "d2 d3");
  EXPECT_EQ(CommittedIn(b, "orders"), "o1 o2 o3");
  EXPECT_EQ(Preserved(b.orders), Values{});
}

TEST_P(WholeTransactionsOn, ACopyThatHasEverythingLosesNothing) {
  Begin();
  Transfer(2);
  Disaster();

  ExpectWhole("d1 d2", "c1 c2");
  EXPECT_EQ(b.mutations(Mutation::kCut), 0);
}

TEST_P(WholeTransactionsOn, ARestartOfTheWholeDestinationForgetsNothing) {
  Begin();
  Tear();
  world.RunFor(absl::Seconds(6));
  world.Disconnect(a, b);
  for (int32_t id = 0; id < 3; ++id) b.broker(id).Shutdown();
  b.Restart();
  Disaster();

  ExpectWhole("d1", "c1");
  EXPECT_EQ(Stranded(b), "d2 d3");
}

TEST_F(WholeTransactions, ANewEpochEndsTheCompactionThatTheLeaderHadAllowed) {
  a.topic_config("debits") = {{"cleanup.policy", "compact"}};
  Begin();
  Wait();
  Disaster();

  EXPECT_EQ(b.partition("debits").leader_epoch(), LeaderEpoch(11));
  EXPECT_EQ(b.partition("credits").leader_epoch(), LeaderEpoch(10));
}

TEST_F(WholeTransactions, ALateMarkerTakesItsTransactionBack) {
  Begin();
  teller.DelayMarkers(a.partition("credits"), absl::Minutes(1));
  teller.Send(a.partition("debits"), {.value = "d2"});
  teller.Send(a.partition("credits"), {.value = "c2"});
  teller.Commit();
  world.RunFor(absl::Seconds(1));
  Disaster();

  ExpectWhole("d1", "c1");
}

TEST_F(WholeTransactions, ACommitThatTheTransactionLogDoesNotShowIsTakenBack) {
  Begin();
  mirror.Intercept(Withhold({"credits", "__transaction_state"}));
  Transfer(2);
  Disaster();

  ExpectWhole("d1", "c1");
}

TEST_F(WholeTransactions, AWholeTransactionWhoseMarkerIsCutOffIsCommittedAgain) {
  const TransactionalProducer clerk = a.StartProducer("clerk");
  Begin();
  clerk.Send(a.partition("debits"), {.value = "fee"});
  Finish(clerk);
  Tear();
  clerk.Commit();
  Finish(clerk);
  Disaster();

  ExpectWhole("d1 fee", "c1");
  EXPECT_EQ(b.partition("debits").log().Summary(),
            "0@0:txn 1@0:commit 2@0:txn 3@0:txn 4@10:abort 5@10:commit 6@10:reset");
  EXPECT_EQ(Stranded(b), "d2 d3");
}

TEST_F(WholeTransactions, AProducersLaterCommitsGoWithTheOneThatIsTakenBack) {
  a.CreateTopic("fees");
  Begin();
  Tear();
  teller.Send(a.partition("fees"), {.value = "fee"});
  teller.Commit();
  Finish(teller);
  Disaster();

  ExpectWhole("d1", "c1");
  EXPECT_EQ(CommittedIn(b, "fees"), "");
}

TEST_F(WholeTransactions, AGroupGoesBackWithItsOutputAndFindsThePurgedInput) {
  Begin({{"sync.interval.ms", "100"}});
  teller.SendOffset(a.orders, "job", Offset(1), "after o1");
  Transfer(2);
  Wait();
  mirror.Intercept(Withhold({"credits"}));
  teller.SendOffset(a.orders, "job", Offset(3), "after o3");
  Transfer(3);
  a.orders.DeleteBefore(Offset(3));
  world.RunFor(absl::Seconds(6));
  ASSERT_EQ(GroupAt(b.orders, "job"), 3);
  Disaster();

  ExpectWhole("d1 d2", "c1 c2");
  EXPECT_EQ(b.orders.group_offset("job"), (GroupOffset{Offset(1), LeaderEpoch(0), "after o1"}));
  EXPECT_EQ(ValuesOf(b.orders.Consume("job")), (Values{"o2", "o3"}));
}

TEST_F(WholeTransactions, OutputWhoseInputWasNotCopiedIsTakenBack) {
  Begin();
  mirror.Intercept(Withhold({"orders"}));
  Put(a.orders);
  teller.SendOffset(a.orders, "job", Offset(4));
  Transfer(2);
  Disaster();

  ExpectWhole("d1", "c1");
  EXPECT_EQ(GroupAt(b.orders, "job"), -1);
}

TEST_F(WholeTransactions, TheCleanerKeepsTheValueThatAStopMayGoBackTo) {
  const Partition balance = a.CreateTopic("balance", {.config = {{"cleanup.policy", "compact"}}});
  teller.Send(balance, {.key = "k", .value = "1"});
  Begin();
  teller.Send(balance, {.key = "k", .value = "2"});
  Tear();
  world.RunFor(absl::Seconds(10));
  b.partition("balance").Clean();
  b.BeforeMutation([this](int32_t, Mutation) {
    b.partition("balance").Clean();
    return absl::OkStatus();
  });
  Disaster();

  ExpectWhole("d1", "c1");
  EXPECT_EQ(CommittedIn(b, "balance"), "1");
}

TEST_F(WholeTransactions, ADryRunShowsThePlanAndChangesNothing) {
  Begin();
  Tear();
  world.Disconnect(a, b);
  const wire::PlanStopResponse plan = Ask(b, wire::PlanStopRequest{.mirror_name = mirror.name()});

  EXPECT_EQ(RollbackIn(plan.planned), "2 commits; debits-0 3..6");
  EXPECT_EQ(DoubtsIn(plan.planned), "");
  EXPECT_EQ(b.partition("debits").state(), State::kMirroring);
  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2 d3");
  Disaster();
  EXPECT_EQ(Rollback(), RollbackIn(plan.planned));
}

TEST(WholeTransactionsThroughCrashes, AStopSurvivesACrashAfterEachOfItsSteps) {
  for (int64_t step = 1;; ++step) {
    SCOPED_TRACE(step);
    Bank bank;
    bank.Begin();
    bank.Tear();
    bank.world.RunFor(absl::Seconds(6));
    bank.world.Disconnect(bank.a, bank.b);
    const int64_t crash_at = bank.b.mutations() + step;
    bank.b.CrashAfterMutations(step);
    // The broker that takes the command may be the one that crashes.
    ASSERT_TRUE(bank.mirror.Stop().ok() || bank.mirror.Stop().ok());
    ASSERT_TRUE(bank.Until([&] { return bank.mirror.Stopped(); }));
    if (bank.b.mutations() < crash_at) break;
    bank.b.Restart();
    bank.Wait();
    bank.ExpectWhole("d1", "c1");
  }
}

TEST_F(WholeTransactions, AReplicaThatMissedTheCutRepeatsItWhenItLeads) {
  Begin();
  Tear();
  world.RunFor(absl::Seconds(6));
  b.broker(2).Shutdown();
  Disaster();
  b.broker(0).Shutdown();
  b.broker(1).Shutdown();
  b.broker(2).Restart();
  for (const char* topic : {"orders", "debits", "credits"}) b.partition(topic).ElectUncleanly(2);
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));

  ExpectWhole("d1", "c1");
}

TEST_F(WholeTransactions, AFailbackTakesBackWhatWasWrittenWhereTheCopyHadLostRecords) {
  Begin();
  b.broker(2).Shutdown();
  for (const int number : {2, 3}) Transfer(number);
  Disaster();
  for (int32_t id = 0; id < 2; ++id) b.broker(id).Shutdown();
  b.broker(2).Restart();
  for (const char* topic : {"orders", "debits", "credits"}) b.partition(topic).ElectUncleanly(2);
  b.Restart();
  a.Restart();
  const TransactionalProducer job = b.StartProducer("job");
  Wait();
  const Mirror back = Copy(a, b);
  Wait();
  back.Intercept(Withhold({"credits"}));
  for (const char* topic : {"debits", "credits"}) job.Send(b.partition(topic), {.value = "new"});
  job.Commit();
  Finish(job);
  FailOver(back);
  world.RunFor(absl::Seconds(1));

  EXPECT_EQ(CommittedIn(a, "debits"), "d1");
  EXPECT_EQ(DoubtsIn(Describe(a).topics), "");
}

TEST_F(WholeTransactions, ASecondDisasterPutsBackAGroupThatTheFailbackHadToLower) {
  Begin();
  teller.SendOffset(a.orders, "job", Offset(3));
  Transfer(2);
  world.Disconnect(a, b);
  a.orders.DeleteBefore(Offset(3));
  Disaster();
  b.StartProducer("other");
  b.orders.CommitOffset("job", Offset(3));
  a.Restart();
  world.Connect(a, b);
  const Mirror back = a.MirrorOf(b);
  // Only the log of offsets shows the group, since the sync never gets to commit it.
  a.BeforeMutation(Refuse(Mutation::kCommitGroupOffsets, RetriableError("it is loading")));
  Copy(a, b, {{"sync.interval.ms", "1000"}});
  Wait();
  ASSERT_EQ(GroupAt(a.orders, "job"), 0);
  world.Disconnect(a, b);
  a.Crash();
  a.BeforeMutation({});
  a.Restart();
  FailOver(back);

  EXPECT_EQ(GroupAt(a.orders, "job"), 3);
}

TEST_F(WholeTransactions, AFailbackOffersAllOnceTheCopyHasLostRecordsBelowItsRollback) {
  Begin();
  b.broker(2).Shutdown();
  Transfer(2);
  mirror.Intercept(Withhold({"credits"}));
  Transfer(3);
  Disaster();
  for (int32_t id = 0; id < 2; ++id) b.broker(id).Shutdown();
  b.broker(2).Restart();
  for (const char* topic : {"orders", "debits", "credits"}) b.partition(topic).ElectUncleanly(2);
  b.Restart();
  a.Restart();
  Wait();
  Copy(a, b);

  EXPECT_EQ(CommittedIn(b, "debits"), "d1");
  EXPECT_EQ(Stranded(a), "c2 c3 d2 d3");
}

TEST_F(WholeTransactions, AFailbackOffersNothingThatTheCopyGainedInAnUncleanElection) {
  Begin();
  b.orders.Elect(0);
  for (const int32_t id : {1, 2}) b.broker(id).Shutdown();
  Put(a.orders, {.value = "o4"});
  Wait();
  world.Disconnect(a, b);
  b.broker(0).Shutdown();
  b.broker(1).Restart();
  for (const char* topic : {"orders", "debits", "credits", "__mirror_transactions"}) {
    b.partition(topic).ElectUncleanly(1);
  }
  Disaster();
  b.broker(1).Shutdown();
  b.broker(0).Restart();
  b.orders.ElectUncleanly(0);
  b.Restart();
  a.Restart();
  world.Connect(a, b);
  Wait();
  Copy(a, b);

  EXPECT_EQ(CommittedIn(b, "orders"), "o1 o2 o3 o4");
  EXPECT_EQ(Stranded(a), "");
}

TEST_F(WholeTransactions, AFailbackDoesNotOfferWhatOnlyAReplicaThatMissedTheStopHadCopied) {
  Begin();
  const Partition debits = b.partition("debits");
  const int32_t planner = b.partition("__mirror_transactions").leader();
  const int32_t ahead = (planner + 1) % 3;
  const int32_t behind = (planner + 2) % 3;
  const auto hand_over = [&](int32_t from, int32_t to) {
    b.broker(from).Shutdown();
    b.broker(to).Restart();
    debits.ElectUncleanly(to);
    world.RunFor(absl::Seconds(1));
  };
  debits.Elect(ahead);
  debits.RemoveReplica(planner);
  Wait();
  Tear();
  b.broker(behind).Shutdown();
  Transfer(4);
  ASSERT_EQ(CommittedIn(b, "debits"), "d1 d2 d3 d4");
  world.Disconnect(a, b);
  hand_over(ahead, behind);
  Disaster();
  hand_over(behind, ahead);
  b.broker(behind).Restart();

  a.Restart();
  world.Connect(a, b);
  Copy(a, b);

  EXPECT_TRUE(Mentions(Stranded(b), "d4"));
  EXPECT_EQ(Stranded(a), "c2 c3 c4");
}

TEST_F(WholeTransactions, AFailbackOffersEachLostRecordOnce) {
  Begin();
  Tear();
  mirror.Intercept(Withhold({"credits", "debits"}));
  Transfer(4);
  Disaster();
  a.Restart();
  const Mirror back = Copy(a, b);

  EXPECT_EQ(CommittedIn(a, "debits"), "d1");
  EXPECT_EQ(Stranded(b), "d2 d3");
  EXPECT_EQ(Stranded(a), "c2 c3 c4 d4");
  FailOver(back);
  world.RunFor(absl::Seconds(1));
  EXPECT_EQ(a.TornTransaction(), "");
}

TEST_F(WholeTransactions, AMirrorOfTheCopyFollowsItsRollback) {
  const Site c = AddSite("c");
  Begin();
  const Mirror chain = Copy(c, b);
  Tear();
  ASSERT_EQ(CommittedIn(c, "debits"), "d1 d2 d3");
  Disaster();

  ASSERT_TRUE(CatchesUp(chain));
  EXPECT_EQ(CommittedIn(c, "debits"), "d1");
}

TEST(WholeTransactionsInAChain, ARollbackThatLeavesTheSameEndIsFollowedWithoutDivergingEpochs) {
  Bank bank({.version = SourceVersion::kKafka24});
  const Site c = bank.AddSite("c");
  bank.Begin();
  // As if no fetch came while B's log was shorter.
  bank.Copy(c, bank.b).Intercept({.fetch = [](const FetchRequest&, FetchReply& reply) {
    const auto is_error = [](const auto& it) { return it.error == ErrorCode::kOffsetOutOfRange; };
    if (reply.ok()) std::erase_if(reply->partitions, is_error);
    return Delivery::kDeliver;
  }});
  bank.mirror.Intercept(Withhold({"credits"}));
  bank.Transfer(2);
  bank.teller.Send(bank.a.partition("debits"));
  bank.Finish(bank.teller);
  // So that C checks the log in the stop's epoch, and before the truncation.
  bank.b.BeforeMutation(Refuse(Mutation::kCut, RetriableError("not yet")));
  ASSERT_TRUE(Ok(bank.mirror.Stop()));
  bank.world.RunFor(absl::Seconds(8));
  bank.b.BeforeMutation(nullptr);
  bank.Wait();

  ASSERT_EQ(c.partition("debits").log().end, bank.b.partition("debits").log().end);
  EXPECT_EQ(CommittedIn(c, "debits"), "d1");
}

TEST_F(WholeTransactions, AFailbackOffersEachOnceThoughTheOldSourceHasDeletedSome) {
  Begin();
  Tear();
  a.partition("debits").DeleteBefore(Offset(4));
  Disaster();
  a.Restart();
  Copy(a, b);

  EXPECT_EQ(Stranded(b), "d2 d3");
  EXPECT_EQ(Stranded(a), "c2 c3");
}

TEST_F(WholeTransactions, AGroupsFirstOffsetGoesBackUnderANewLeaderToo) {
  Begin({{"sync.interval.ms", "100"}});
  mirror.Intercept(Withhold({"__consumer_offsets"}));
  teller.SendOffset(a.orders, "job", Offset(3));
  Transfer(2);
  ASSERT_TRUE(Until([&] { return GroupAt(b.orders, "job") == 3; }));
  world.Disconnect(a, b);
  b.orders.Elect(1);
  Disaster();

  ExpectWhole("d1", "c1");
  EXPECT_EQ(GroupAt(b.orders, "job"), -1);
}

TEST_F(WholeTransactions, AGroupsFirstPurgeIsNotFollowedAtTheStop) {
  Begin();
  mirror.Intercept(Withhold({"__consumer_offsets"}));
  teller.SendOffset(a.partition("debits"), "job", Offset(2));
  teller.Send(a.partition("credits"));
  teller.Commit();
  Finish(teller);
  a.partition("debits").DeleteBefore(Offset(2));
  world.RunFor(absl::Milliseconds(1500));
  Disaster();

  ExpectWhole("d1", "c1");
}

TEST_F(WholeTransactions, ANewLeaderKeepsPurgedTransactionsThoughTheTopicIsNotYetKnownToHaveAny) {
  const Partition queue = a.CreateTopic("queue");
  Begin();
  mirror.Intercept(Withhold({"__transaction_state"}));
  teller.Send(queue);
  Transfer(2);
  queue.DeleteBefore(Offset(2));
  b.partition("queue").Elect(1);
  world.RunFor(absl::Seconds(5));

  EXPECT_EQ(b.partition("queue").log().Summary(), "0@0:txn 1@0:commit");
}

TEST_F(WholeTransactions, AFailbackKeepsPurgedTransactionsFromBeforeTheFailover) {
  Begin();
  Disaster();
  a.Restart();
  b.StartProducer("job");
  Copy(a, b);
  Wait();
  b.partition("debits").DeleteBefore(Offset(2));
  world.RunFor(absl::Seconds(5));

  EXPECT_EQ(CommittedIn(a, "debits"), "d1");
}

TEST_F(WholeTransactions, ACommitWhoseLostRecordsWereReadIsKept) {
  const Partition queue = a.CreateTopic("queue");
  const TransactionalProducer reader = a.StartProducer("reader");
  Begin();
  mirror.Intercept(Withhold({"queue"}));
  teller.Send(queue);
  Transfer(2);
  reader.SendOffset(queue, "job", Offset(1));
  reader.Commit();
  Finish(reader);
  queue.DeleteBefore(Offset(1));
  ASSERT_TRUE(Until([&] { return b.partition("queue").log().start == Offset(1); }));
  Disaster();

  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2");
  EXPECT_EQ(GroupAt(b.partition("queue"), "job"), 1);
  EXPECT_TRUE(Mentions(Doubts(), "queue-0"));
}

TEST_F(WholeTransactions, RetentionWaitsUntilEveryPartitionHasStopped) {
  a.topic_config("debits")["retention.ms"] = "1000";
  Begin();
  Tear();
  world.RunFor(absl::Seconds(2));
  Transfer(4);
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Until([&] {
    b.partition("debits").Clean();
    return mirror.Stopped();
  }));

  EXPECT_EQ(Doubts(), "");
  EXPECT_EQ(Stranded(b), "d2 d3 d4");
  Wait();
  b.partition("debits").Clean();
  EXPECT_EQ(CommittedIn(b, "debits"), "");
}

TEST_F(WholeTransactions, AnOffsetFromARehearsalGoesAsItsOutputDid) {
  Begin();
  FailOver(mirror);
  const TransactionalProducer job = b.StartProducer("job");
  job.SendOffset(b.orders, "job", Offset(2));
  job.Send(b.partition("debits"), {.value = "rehearsal"});
  job.Commit();
  Finish(job);
  Copy(b, a);
  Wait();
  Disaster();

  ExpectWhole("d1", "c1");
  EXPECT_EQ(GroupAt(b.orders, "job"), -1);
}

TEST_F(WholeTransactions, SuchAnOffsetGoesThoughTheSyncHasMovedItsGroupElsewhere) {
  Begin();
  FailOver(mirror);
  const TransactionalProducer job = b.StartProducer("job");
  job.SendOffset(b.orders, "job", Offset(2));
  job.Commit();
  Finish(job);
  Copy(b, a);
  Transfer(2);
  Transfer(3);
  Wait();
  ASSERT_TRUE(Ok(mirror.Pause("orders")));
  mirror.Intercept(Withhold({"__consumer_offsets"}));
  const Offset end = a.partition("debits").log().end;
  teller.SendOffset(a.partition("debits"), "job", end);
  teller.Commit();
  ASSERT_TRUE(Until([&] { return GroupAt(b.partition("debits"), "job") == end.value(); }));
  ASSERT_EQ(GroupAt(b.orders, "job"), 2);
  Disaster();

  EXPECT_EQ(GroupAt(b.partition("debits"), "job"), -1);
  EXPECT_EQ(GroupAt(b.orders, "job"), -1);
}

TEST_F(WholeTransactions, AGroupThatReadsTheCopyKeepsItsOffsetsThroughEachStop) {
  Begin();
  b.orders.Consume("reports");
  FailOver(mirror);
  Copy(b, a);
  Transfer(2);
  b.partition("debits").Consume("reports");
  Wait();
  Disaster();

  ExpectWhole("d1 d2", "c1 c2");
  EXPECT_EQ(GroupAt(b.orders, "reports"), 3);
  EXPECT_EQ(GroupAt(b.partition("debits"), "reports"), 4);
}

TEST_F(WholeTransactions, ALimitOfZeroTurnsItOff) {
  Begin({{kRollbackMaxKey, "0"}});
  Tear();
  Disaster();

  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2 d3");
  EXPECT_FALSE(b.topic("__mirror_transactions").has_value());
}

TEST(WholeTransactionsOfASourceWithoutAny, CostNothing) {
  Story story;
  const Site a = story.AddSource("a");
  const Site b = story.AddSite("b");
  a.CreateTopic("__consumer_offsets");
  Put(a.orders);
  std::set<std::string> fetched;
  b.MirrorOf(a).Intercept({.fetch = [&](const FetchRequest& request, FetchReply&) {
    for (const PartitionFetch& fetch : request.partitions) {
      fetched.insert(fetch.source.partition.topic);
    }
    return Delivery::kDeliver;
  }});
  const Mirror mirror = story.Copy(b, a);
  story.Wait();
  const int64_t changes = b.mutations(Mutation::kChangeCatalog);
  story.FailOver(mirror);
  story.Wait();

  EXPECT_EQ(fetched, std::set<std::string>{"orders"});
  EXPECT_FALSE(b.topic("__mirror_transactions").has_value());
  EXPECT_EQ(b.mutations(Mutation::kChangeCatalog), changes + 1);
}

}  // namespace
}  // namespace kmirror::scenarios
