// A stop that cannot keep each transaction whole says why, and has no doubt without cause.
#include <cstdint>
#include <string>

#include "tests/scenarios/bank.h"

namespace kmirror::scenarios {
namespace {

using testkit::Access;

TEST_F(WholeTransactions, APartitionThatIsStuckForLongIsNamedAndTakesNothingBack) {
  Begin();
  Tear();
  world.RunFor(kRollbackMax + absl::Seconds(5));
  Transfer(4);
  Disaster();

  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2 d3 d4");
  EXPECT_TRUE(Mentions(Doubts(), "credits-0"));
}

TEST_F(WholeTransactions, APartitionWithoutALeaderIsNamedAndHoldsNoOtherUp) {
  a.CreateTopic("fees");
  Begin();
  teller.Send(a.partition("fees"));
  Tear();
  TakeOffline("fees");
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
  TakeOffline("__mirror_transactions");
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }, absl::Seconds(20)));

  EXPECT_EQ(CommittedIn(b, "debits"), "d1 d2 d3");
  EXPECT_TRUE(Mentions(Doubts(), "__mirror_transactions"));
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

  ExpectTornAndNamed("credits-0");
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

  ExpectTornAndNamed("credits-0");
}

TEST_F(WholeTransactions, APartitionThatARehearsalLetBeCompactedIsNamedIfAStopGoesBackFurther) {
  const Partition table = a.CreateTopic("table", {.config = {{"cleanup.policy", "compact"}}});
  Begin();
  teller.Send(table, {.key = "k", .value = "old"});
  teller.Commit();
  teller.Send(table, {.key = "k", .value = "new"});
  teller.Send(a.partition("debits"));
  Finish(teller);
  // The rehearsal takes this one back, and with it the marker of the teller's in `debits`.
  mirror.Intercept(Withhold({"credits"}));
  const TransactionalProducer torn = a.StartProducer("torn");
  for (const char* topic : {"debits", "credits"}) torn.Send(a.partition(topic));
  torn.Commit();
  Finish(torn);
  teller.Commit();
  Finish(teller);
  FailOver(mirror);
  b.partition("table").Compact();
  ASSERT_EQ(CommittedIn(b, "table"), "new");

  mirror.Intercept(ChangeAnswers([](FetchedPartition& answer) {
    const auto batches = wire::ScanHeaders(answer.batches, wire::CrcCheck::kSkip);
    const auto lacks = [](const wire::BatchHeader& batch) {
      return batch.base_offset >= Offset(4);
    };
    if (answer.partition.topic == "debits" && std::ranges::any_of(batches, lacks)) {
      answer = {.partition = answer.partition, .error = ErrorCode::kKafkaStorageError};
    }
  }));
  Start(b, a);
  world.RunFor(absl::Seconds(3));
  Disaster();

  EXPECT_EQ(CommittedIn(b, "table"), "");
  EXPECT_TRUE(Mentions(Doubts(), "table-0 was compacted"));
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

  ExpectTornAndNamed("fees-0");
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

  ExpectTornAndNamed("credits-0");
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

  ExpectTornAndNamed("credits-0");
}

TEST(UnderVersion1, ANewLeaderTakesNoOlderMarkerForThatOfATransactionThatItHasOpen) {
  Bank bank({.brokers = 3}, TransactionVersion::k1);
  bank.Begin();
  bank.Transfer(2);
  bank.world.RunFor(absl::Seconds(3));
  for (const char* topic : {"debits", "credits"}) bank.teller.Send(bank.a.partition(topic));
  bank.Finish(bank.teller);
  bank.mirror.Intercept(Withhold({"credits"}));
  bank.teller.Commit();
  bank.world.RunFor(1.7 * kRollbackMax);
  bank.world.Disconnect(bank.a, bank.b);
  bank.b.partition("credits").Elect(1);
  bank.Disaster();

  bank.ExpectTornAndNamed("credits-0");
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

  ExpectTornAndNamed("credits-0");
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

  ExpectTornAndNamed("queue-0");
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
  TakeOffline("fees");
  ASSERT_TRUE(Ok(mirror.Stop()));
  ASSERT_TRUE(Until([&] { return b.partition("debits").writable(); }));
  b.broker(0).Restart();
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));

  ExpectTornAndNamed("fees-0");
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
