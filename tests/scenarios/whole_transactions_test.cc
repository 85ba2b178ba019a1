// A stop keeps each of the source's transactions whole, or says why it could not.
#include <cstdint>
#include <string>
#include <tuple>

#include "tests/scenarios/bank.h"

namespace kmirror::scenarios {
namespace {

using testkit::Access;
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

TEST_F(WholeTransactions, APartitionThatIsStuckForLongIsNamedAndTakesNothingBack) {
  Begin();
  Tear();
  world.RunFor(kRollbackMax + absl::Seconds(5));
  Transfer(4);
  Disaster();

  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2 d3 d4");
  EXPECT_TRUE(Mentions(Doubts(), "credits-0"));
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

// Leaves that partition of `b` with no leader, and the others with broker 1.
void TakeOffline(Bank& bank, const std::string& topic) {
  const Partition partition = bank.b.partition(topic);
  partition.Elect(0);
  partition.RemoveReplica(1);
  partition.RemoveReplica(2);
  bank.b.broker(0).Shutdown();
  ASSERT_EQ(partition.leader(), -1);
}

TEST_F(WholeTransactions, APartitionWithoutALeaderIsNamedAndHoldsNoOtherUp) {
  a.CreateTopic("fees");
  Begin();
  teller.Send(a.partition("fees"));
  Tear();
  TakeOffline(*this, "fees");
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Until([&] { return b.partition("debits").writable(); }, absl::Seconds(15)));

  EXPECT_EQ(CommittedIn(b, "debits"), "d1");
  EXPECT_TRUE(Mentions(Doubts(), "fees-0"));
  b.broker(0).Restart();
  EXPECT_TRUE(Until([&] { return mirror.Stopped(); }));
}

TEST_F(WholeTransactions, AStopWhoseJournalHasNoLeaderEndsAndSaysSo) {
  Begin();
  Tear();
  TakeOffline(*this, "__mirror_transactions");
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }, absl::Seconds(20)));

  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2 d3");
  EXPECT_TRUE(Mentions(Doubts(), "__mirror_transactions"));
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

TEST_F(WholeTransactions, AMirrorOfARunningMirrorIsNotCutAndSaysSo) {
  const Site c = AddSite("c");
  Begin();
  const Mirror chain = Copy(c, b);
  Tear();
  FailOver(chain);

  EXPECT_EQ(CommittedIn(c, "debits"), "d1 d2 d3");
  EXPECT_NE(DoubtsIn(Describe(c).topics), "");
}

TEST_F(WholeTransactions, AMirrorThatHasLostTheEndOfItsSourcesStopSaysSo) {
  const Site c = AddSite("c");
  b.StartProducer("of b's own");
  Begin();
  const Mirror chain = Copy(c, b);
  Put(a.partition("credits"), {.producer = ProducerId(77), .transactional = true});
  world.RunFor(absl::Seconds(1));
  Disaster();
  const Partition credits = c.partition("credits");
  ASSERT_TRUE(Until([&] { return credits.record().upstream.size() == 1; }));
  world.Disconnect(b, c);
  credits.LoseTail(credits.log().end - 2);
  FailOver(chain);
  world.RunFor(absl::Seconds(1));

  EXPECT_TRUE(Mentions(DoubtsIn(Describe(c).topics), "credits-0 is a mirror on the source too"));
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

TEST_F(WholeTransactions, AFailbackThatStillLacksWhatItsSourceOnceCopiedIsNamed) {
  Begin();
  a.broker(1).Shutdown();
  Transfer(2);
  Disaster();
  a.broker(1).Restart();
  a.partition("credits").ElectUncleanly(1);
  a.broker(0).Restart();
  b.StartProducer("job");
  const Mirror back = Start(a, b);
  ASSERT_TRUE(Until([&] { return a.partition("credits").record().aligned; }));
  back.Intercept(Withhold({"credits"}));
  Wait();
  FailOver(back);
  world.RunFor(absl::Seconds(1));

  ASSERT_NE(a.TornTransaction(), "");
  EXPECT_TRUE(Mentions(DoubtsIn(Describe(a).topics), "credits-0"));
}

TEST_F(WholeTransactions, AForgottenCommitWhoseLateMarkerWasNeverCopiedIsNamedByANewLeader) {
  const TransactionalProducer clerk = a.StartProducer("clerk");
  Begin();
  teller.DelayMarkers(a.partition("credits"), absl::Seconds(5));
  teller.Send(a.partition("debits"));
  teller.Send(a.partition("credits"));
  teller.Commit();
  world.RunFor(absl::Seconds(1));
  clerk.Send(a.partition("credits"));
  clerk.Commit();
  Finish(clerk);
  mirror.Intercept(Withhold({"credits"}));
  world.RunFor(3 * kRollbackMax);
  world.Disconnect(a, b);
  b.partition("credits").Elect(1);
  Disaster();

  ASSERT_NE(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "credits-0"));
}

TEST_F(WholeTransactions, ANewLeaderThatHasOnlyProbedNamesACommitThatSkewedClocksHide) {
  Begin();
  a.partition("credits").Elect(1);
  a.broker(1).SkewClock(kRollbackMax / 4);
  Transfer(2);
  const Offset end = b.partition("credits").log().end;
  // A probe for the last batch that it has is answered.
  mirror.Intercept({.fetch = [end](const FetchRequest& request, FetchReply& reply) {
    const auto has_last = [end](const FetchedPartition& answer) {
      const auto batches = wire::ScanHeaders(answer.batches, wire::CrcCheck::kSkip);
      return !batches.empty() && batches[0].base_offset < end;
    };
    if (reply.ok() && std::ranges::any_of(reply->partitions, has_last)) return Delivery::kDeliver;
    return Withhold({"credits"}).fetch(request, reply);
  }});
  Transfer(3);
  world.RunFor(3 * kRollbackMax);
  b.partition("credits").Elect(1);
  world.RunFor(absl::Seconds(1));
  Disaster();

  ASSERT_NE(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "credits-0"));
}

TEST_F(WholeTransactions, APartitionThatIsStuckSinceBeforeAGapInTheTransactionLogIsNamed) {
  const Partition fees = a.CreateTopic("fees");
  Begin();
  // The reply with its first error comes late, so the partition seems level until after the gap.
  mirror.Intercept({.fetch = [](const FetchRequest& request, FetchReply& reply) {
    Withhold({"fees", "__transaction_state"}).fetch(request, reply);
    return Delivery::kHold;
  }});
  teller.Send(fees);
  Transfer(2);
  Transfer(3);
  a.partition("__transaction_state").Compact();
  world.RunFor(absl::Seconds(2));
  mirror.Intercept(Withhold({"fees"}));
  mirror.ReleaseReplies();
  world.RunFor(3 * kRollbackMax);
  teller.Send(fees);
  Transfer(4);
  Disaster();

  ASSERT_NE(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "fees-0"));
}

TEST_F(WholeTransactions, ANewLeaderNamesAPartitionWhoseLastMarkerIsFromBeforeARecentGap) {
  Begin();
  mirror.Intercept(Withhold({"credits", "__transaction_state"}));
  Transfer(2);
  world.RunFor(2 * kRollbackMax);
  teller.Send(a.partition("debits"));
  teller.Commit();
  Finish(teller);
  a.partition("__transaction_state").Compact({.keep_empty_batches = true});
  mirror.Intercept(Withhold({"credits"}));
  world.RunFor(absl::Seconds(10));
  world.Disconnect(a, b);
  b.partition("credits").Elect(1);
  Disaster();

  ASSERT_NE(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "credits-0"));
}

TEST_F(WholeTransactions, ANewLeaderNamesAPartitionThatHasHadATransactionOpenSinceAnOldGap) {
  Begin();
  teller.Send(a.partition("credits"));
  teller.Send(a.partition("debits"));
  Finish(teller);
  mirror.Intercept(Withhold({"credits", "__transaction_state"}));
  teller.Commit();
  teller.Send(a.partition("debits"));
  teller.Commit();
  Finish(teller);
  a.partition("__transaction_state").Compact({.keep_empty_batches = true});
  mirror.Intercept(Withhold({"credits"}));
  world.RunFor(5 * kRollbackMax);
  world.Disconnect(a, b);
  b.partition("credits").Elect(1);
  Disaster();

  ASSERT_NE(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "credits-0"));
}

TEST_F(WholeTransactions, ANewLeaderNamesAPartitionThatLacksARecentCommitAndAllSinceAnOldGap) {
  Begin();
  mirror.Intercept(Withhold({"credits", "__transaction_state"}));
  Transfer(2);
  teller.Send(a.partition("debits"));
  teller.Commit();
  Finish(teller);
  a.partition("__transaction_state").Compact({.keep_empty_batches = true});
  mirror.Intercept(Withhold({"credits"}));
  world.RunFor(5 * kRollbackMax);
  Transfer(3);
  world.Disconnect(a, b);
  b.partition("credits").Elect(1);
  Disaster();

  ASSERT_NE(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "credits-0"));
}

TEST_F(WholeTransactions, ADoubtAboutATopicThatOnlyAnAbortHasListedIsNamed) {
  const Partition queue = a.CreateTopic("queue");
  const TransactionalProducer first = a.StartProducer("first");
  Begin();
  mirror.Intercept(Withhold({"queue"}));
  first.Send(queue);
  first.Abort();
  Finish(first);
  world.RunFor(absl::Seconds(1));
  mirror.Intercept(Withhold({"queue", "__transaction_state"}));
  first.Send(queue, {.records = 2});
  first.SendOffset(a.orders, "job", Offset(1));
  first.Commit();
  Finish(first);
  queue.DeleteBefore(Offset(2));
  ASSERT_TRUE(
      Until([&] { return b.partition("queue").log().start == Offset(2); }, absl::Seconds(5)));
  Disaster();

  ASSERT_NE(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "queue-0"));
}

TEST_F(WholeTransactions, APurgeFromJustBeforeTheStartIsNamedIfItsCommitIsTakenBack) {
  const Partition queue = a.CreateTopic("queue");
  const TransactionalProducer reader = a.StartProducer("reader");
  teller.DelayMarkers(a.partition("__consumer_offsets"), absl::Minutes(1));
  teller.Send(queue);
  teller.SendOffset(a.orders, "job", Offset(1));
  teller.Commit();
  world.RunFor(absl::Seconds(1));
  reader.SendOffset(queue, "job", Offset(2));
  reader.Send(a.partition("credits"));
  reader.Commit();
  Finish(reader);
  queue.DeleteBefore(Offset(2));
  Copy(b, a);
  world.RunFor(absl::Seconds(5));
  Disaster();

  EXPECT_TRUE(Mentions(Doubts(), "queue-0"));
}

TEST_F(WholeTransactions, AFirstPurgeOfWhatWasNeverCopiedIsNamed) {
  const Partition queue = a.CreateTopic("queue");
  Begin();
  mirror.Intercept(Withhold({"queue", "__consumer_offsets"}));
  teller.Send(queue);
  Transfer(2);
  teller.SendOffset(queue, "job", Offset(2));
  Transfer(3);
  queue.DeleteBefore(Offset(2));
  ASSERT_TRUE(Until([&] { return b.partition("queue").log().start == Offset(2); }));
  Disaster();

  EXPECT_TRUE(Mentions(Doubts(), "queue-0"));
}

TEST_F(WholeTransactions, ALossCastsNoDoubtOnACommitFromLongAfterIt) {
  const Partition queue = a.CreateTopic("queue");
  const TransactionalProducer clerk = a.StartProducer("clerk");
  Begin();
  mirror.Intercept(Withhold({"queue"}));
  teller.Send(queue);
  Transfer(2);
  teller.SendOffset(queue, "job", Offset(2));
  Transfer(3);
  queue.DeleteBefore(Offset(2));
  mirror.Intercept({});
  ASSERT_TRUE(Until([&] { return b.partition("queue").log().start == Offset(2); }));
  world.RunFor(kRollbackMax);
  mirror.Intercept(Withhold({"queue"}));
  clerk.Send(queue);
  clerk.Commit();
  Finish(clerk);
  Disaster();

  ExpectWhole("d1 d2 d3", "c1 c2 c3");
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

TEST_F(WholeTransactions, AReplicaThatMissedTheCutIsNamedIfItsRetentionHasPassedThat) {
  a.topic_config("debits")["retention.ms"] = "60000";
  Begin();
  mirror.Intercept(Withhold({"credits"}));
  Transfer(2);
  world.RunFor(absl::Seconds(10));
  Transfer(3);
  const absl::Duration third = world.elapsed();
  b.broker(2).Shutdown();
  Disaster();
  world.RunFor(third + absl::Seconds(55) - world.elapsed());
  b.broker(0).Shutdown();
  b.broker(1).Shutdown();
  b.broker(2).Restart();
  world.RunFor(absl::Seconds(1));
  b.partition("debits").Clean();
  for (const char* topic : {"orders", "debits", "credits"}) b.partition(topic).ElectUncleanly(2);
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));

  EXPECT_TRUE(Mentions(Doubts(), "debits-0 was not truncated"));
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

TEST(WholeTransactionsAfterARehearsal, AnInputThatHasNoLeaderIsAwaitedBrieflyAndThenNamed) {
  for (const absl::Duration away : {absl::Milliseconds(500), absl::Seconds(5)}) {
    Bank bank;
    const Site& b = bank.b;
    bank.Begin();
    bank.FailOver(bank.mirror);
    const TransactionalProducer job = b.StartProducer("job");
    job.SendOffset(b.orders, "job", Offset(2));
    job.Send(b.partition("debits"), {.value = "rehearsal"});
    job.Commit();
    bank.Finish(job);
    bank.Copy(b, bank.a);
    const int32_t only = (b.partition("__mirror_transactions").leader() + 1) % 3;
    b.orders.Elect(only);
    for (const int32_t other : {1, 2}) b.orders.RemoveReplica((only + other) % 3);
    bank.Wait();

    b.broker(only).Shutdown();
    bank.a.Crash();
    ASSERT_TRUE(Ok(bank.mirror.Stop()));
    bank.world.RunFor(away);
    b.broker(only).Restart();
    ASSERT_TRUE(bank.Until([&] { return bank.mirror.Stopped(); }));

    if (away < absl::Seconds(1)) {
      EXPECT_EQ(GroupAt(b.orders, "job"), -1);
    } else {
      EXPECT_TRUE(Mentions(bank.Doubts(), "orders-0 did not answer in time"));
    }
  }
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

TEST_F(WholeTransactions, APlainInputUnderANewLeaderRaisesNoDoubt) {
  teller.SendOffset(a.orders, "job", Offset(1));
  Begin();
  Tear();
  world.Disconnect(a, b);
  b.orders.Elect(1);
  Disaster();

  ExpectWhole("d1", "c1");
}

TEST_F(WholeTransactions, AStopBeforeTheTransactionLogIsReadSaysSo) {
  mirror.Intercept(Withhold({"__transaction_state"}));
  teller.SendOffset(a.orders, "job", Offset(3));
  teller.Commit();
  Finish(teller);
  Copy(b, a);
  Wait();
  Disaster();

  EXPECT_TRUE(Mentions(Doubts(), "__transaction_state"));
}

TEST_F(WholeTransactions, APartitionThatWasLeftOutIsNamedOnceItShowsACommit) {
  const Partition fees = a.CreateTopic("fees");
  Begin();
  mirror.Intercept(Withhold({"__transaction_state"}));
  teller.Send(fees);
  Transfer(2);
  TakeOffline(*this, "fees");
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Until([&] { return b.partition("debits").writable(); }));
  b.broker(0).Restart();
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));

  EXPECT_NE(b.TornTransaction(), "");
  EXPECT_TRUE(Mentions(Doubts(), "fees-0"));
}

TEST_F(WholeTransactions, ALimitOfZeroTurnsItOff) {
  Begin({{kRollbackMaxKey, "0"}});
  Tear();
  Disaster();

  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2 d3");
  EXPECT_FALSE(b.topic("__mirror_transactions").has_value());
}

TEST(WholeTransactionsWithoutRights, AMirrorSaysWhatToGrantAndFollowsOnceThatIsDone) {
  for (const Access access : {Access::kNone, Access::kDescribe}) {
    SCOPED_TRACE(static_cast<int>(access));
    Bank bank;
    bank.a.LimitCoordinatorTopics(access);
    bank.Begin();
    const std::string error = bank.TransactionsStep().value_or(wire::DescribedSyncStep()).error;
    for (const char* part : {"__transaction_state", "__consumer_offsets", "Read"}) {
      EXPECT_TRUE(Mentions(error, part));
    }

    bank.a.LimitCoordinatorTopics(Access::kRead);
    bank.Wait();
    EXPECT_EQ(bank.TransactionsStep().value().error, "");
    EXPECT_GE(bank.TransactionsStep().value().last_success_age_ms, 0);
    bank.Tear();
    bank.Disaster();
    bank.ExpectWhole("d1", "c1");
  }
}

TEST(WholeTransactionsWithoutRights, AStopTakesNothingBackAndSaysSo) {
  for (const Access access : {Access::kNone, Access::kDescribe}) {
    SCOPED_TRACE(static_cast<int>(access));
    Bank bank;
    bank.a.LimitCoordinatorTopics(access);
    bank.Begin();
    bank.Tear();
    bank.Disaster();

    EXPECT_EQ(CommittedIn(bank.b, "debits"), "d1 d2 d3");
    EXPECT_NE(bank.Doubts(), "");
  }
}

TEST(WholeTransactionsOnAHostThatCannotCut, AStopTearsThemAndTheMirrorSaysSo) {
  Bank bank({.kind = HostKind::kAppendOnly});
  bank.Begin();
  bank.Tear();
  bank.Disaster();

  EXPECT_EQ(bank.b.TornTransaction(), "a/teller#1 is in debits-0 at 2, but not in credits-0 at 2");
  EXPECT_FALSE(bank.b.topic("__mirror_transactions").has_value());
  EXPECT_TRUE(Mentions(absl::StrJoin(bank.Describe(bank.b).weaker_promises, " "), "transaction"));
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

TEST_F(WholeTransactions, AStartThatDropsTheInputOfAGroupThatGoesBackIsNamed) {
  Begin();
  teller.SendOffset(a.orders, "job", Offset(1));
  Transfer(2);
  FailOver(mirror);
  mirror.Intercept(Withhold({"__consumer_offsets"}));
  teller.SendOffset(a.orders, "job", Offset(2));
  Transfer(3);
  a.orders.DeleteBefore(Offset(2));
  Copy(b, a);
  Disaster();

  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2");
  EXPECT_TRUE(Mentions(Doubts(), "orders-0"));
}

}  // namespace
}  // namespace kmirror::scenarios
