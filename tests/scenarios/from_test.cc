// A start that leaves older records out.
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "tests/scenarios/bank.h"

namespace kmirror::scenarios {
namespace {

constexpr int64_t kLatest = wire::StartMirrorTopicsRequest::kFromLatest;

class From : public Scenario {
 protected:
  // A time between what has been written and what will be.
  int64_t Mark() {
    world.RunFor(absl::Seconds(1));
    const int64_t ms = absl::ToUnixMillis(a.now());
    world.RunFor(absl::Seconds(1));
    return ms;
  }

  void StartFrom(int64_t from_ms, Properties config = {}) {
    ASSERT_TRUE(Ok(mirror.Create(std::move(config))));
    ASSERT_TRUE(Ok(mirror.Start(".*", from_ms)));
    ASSERT_TRUE(IsComplete(mirror));
  }

  void Write(int64_t producer, const char* value) {
    Put(a.orders, {.value = value, .producer = ProducerId(producer), .transactional = true});
  }
  void Commit(int64_t producer) {
    ASSERT_TRUE(a.orders.CommitTransaction(ProducerId(producer)).ok());
  }

  audit::Channel channel() { return ChannelTo(world, b.broker(0)); }

  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b");
  const Mirror mirror = b.MirrorOf(a);
};

TEST_F(From, LatestCopiesWhatFollowsAtTheSourcesOffsets) {
  Put(a.orders, {.values = {"old1", "old2"}});
  Mark();
  StartFrom(kLatest);
  Put(a.orders, {.value = "new"});
  ASSERT_TRUE(IsComplete(mirror));
  Wait();
  EXPECT_EQ(b.orders.log().Summary(), "2@0");
  EXPECT_TRUE(b.orders.record().lost.empty());
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 0);
}

TEST_F(From, VerifyAndDrainKnowWhatWasLeftOut) {
  PutBatches(a.orders, 3);
  const int64_t mark = Mark();
  PutBatches(a.orders, 2);
  StartFrom(mark);

  const auto verified = audit::Verify(channel(), mirror.name(), {"orders", 0});
  ASSERT_EQ(Text(verified), "same 3..5");
  EXPECT_EQ(Text(verified->left_out), "0..3");
  EXPECT_EQ(Describe(b).topics.at(0).partitions.at(0).left_out_below, Offset(3));
  EXPECT_TRUE(Ask(b, wire::DrainMirrorTopicsRequest{.mirror_name = mirror.name()}).stopped);
}

TEST_F(From, ADryRunShowsItAndChangesNothing) {
  PutBatches(a.orders, 3);
  wire::StartMirrorTopicsRequest start = StartOf(mirror);
  start.from_ms = Mark();
  PutBatches(a.orders, 2);
  ASSERT_TRUE(Ok(mirror.Create()));
  const wire::PlannedPartition plan = audit::DryRunStart(channel(), start)->at(0).partitions.at(0);
  EXPECT_EQ(Text(plan.copied), "3..5");
  EXPECT_EQ(Text(plan.left_out.value()), "0..3");
  EXPECT_FALSE(b.orders.exists());
}

TEST_F(From, ItGoesBackThroughTransactionsThatOverlap) {
  Write(1, "before");
  Commit(1);
  Write(1, "x1");
  Write(2, "y1");
  Commit(1);
  const int64_t mark = Mark();
  Write(2, "y2");
  Commit(2);
  StartFrom(mark);
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), (Values{"x1", "y1", "y2"}));
}

TEST_F(From, ItFindsATransactionOfWhichOnlyTheMarkerFollows) {
  Put(a.orders, {.value = "before"});
  Write(1, "x");
  PutBatches(a.orders, 200);
  const int64_t mark = Mark();
  PutBatches(a.orders, 200);
  Commit(1);
  StartFrom(mark);
  EXPECT_EQ(b.orders.log().start, Offset(1));
}

TEST_F(From, LatestKeepsATransactionThatIsStillOpen) {
  Put(a.orders, {.value = "before"});
  Write(1, "x1");
  Mark();
  StartFrom(kLatest);
  Write(1, "x2");
  Commit(1);
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), (Values{"x1", "x2"}));
}

TEST_F(From, ACompactedTopicIsCopiedWhole) {
  a.topic_config("orders")["cleanup.policy"] = "compact";
  Put(a.orders, {.key = "k", .value = "current"});
  Mark();
  ASSERT_TRUE(Ok(mirror.Create()));
  wire::StartMirrorTopicsRequest start = StartOf(mirror);
  start.from_ms = kLatest;
  EXPECT_TRUE(
      Mentions(absl::StrJoin(Ask(b, start).warnings, "\n"), "is compacted, so it is copied whole"));
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{"current"});
}

TEST_F(From, LaterTopicsAndPartitionsAreCopiedWhole) {
  PutBatches(a.orders, 2);
  Mark();
  StartFrom(kLatest);
  a.GrowTopic("orders", 2);
  Put(a.partition("orders", 1), {.value = "grown"});
  Put(a.CreateTopic("later"), {.value = "found"});
  Wait();
  EXPECT_EQ(ValuesOf(b.partition("orders", 1).ReadCommitted()), Values{"grown"});
  EXPECT_EQ(ValuesOf(b.partition("later").ReadCommitted()), Values{"found"});
}

TEST_F(From, APartitionThatStartsLateLeavesOutOnlyWhatWasThereAtTheStart) {
  b.StepClock(a.now() - b.now());
  Put(a.orders, {.value = "old"});
  Mark();
  ASSERT_TRUE(Ok(mirror.Create()));
  b.BeforeMutation(Refuse(Mutation::kStoreRecords, RetriableError("not now")));
  ASSERT_TRUE(Ok(mirror.Start(".*", kLatest)));
  Put(a.orders, {.value = "meanwhile"});
  world.RunFor(absl::Seconds(10));
  b.BeforeMutation(nullptr);
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{"meanwhile"});
}

TEST_F(From, ItOutlastsARestartAndARehearsal) {
  PutBatches(a.orders, 2);
  Mark();
  StartFrom(kLatest);
  Put(a.orders, {.value = "new"});
  ASSERT_TRUE(IsComplete(mirror));
  b.Crash();
  b.Restart();
  ASSERT_TRUE(IsComplete(mirror));
  FailOver(mirror);
  Put(b.orders, {.value = "rehearsed"});
  Put(a.orders, {.value = "newer"});
  Mark();
  ASSERT_TRUE(Ok(mirror.Start(".*", kLatest)));
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), (Values{"new", "newer"}));
}

TEST_F(From, TheStopNamesAGroupThatHasYetToReadWhatWasLeftOut) {
  PutBatches(a.orders, 3);
  a.orders.CommitOffset("slow", Offset(1));
  Mark();
  StartFrom(kLatest);
  Wait();
  FailOver(mirror);
  EXPECT_EQ(b.orders.record().stop_report.clamped,
            (std::vector<state::ClampedGroup>{{"slow", Offset(1), Offset(3)}}));
}

TEST_F(From, ItBeginsAgainIfTheSourceLosesRecordsBelowItsBeginning) {
  Put(a.orders, {.value = "old"});
  Wait();
  a.broker(1).Shutdown();
  PutBatches(a.orders, 3);
  Mark();
  StartFrom(kLatest);
  SwitchLeaderUncleanly(a, 1);
  Put(a.orders, {.value = "new"});
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{"new"});
}

TEST_F(From, ItBeginsAgainIfAnEarlierLeaderReturnsWithATransactionAcrossItsBeginning) {
  Put(a.orders, {.value = "old"});
  Wait();
  Write(1, "x1");
  Write(1, "x2");
  a.broker(0).Shutdown();
  Put(a.orders, {.value = "lost"});
  Mark();
  StartFrom(kLatest);
  ASSERT_EQ(b.orders.log().start, Offset(2));

  SwitchLeaderUncleanly(a, 0);
  Commit(1);
  Wait();
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), (Values{"x1", "x2"}));
}

TEST_F(From, ACopyThatIsDeletedAndMadeWholeHasNoBeginning) {
  PutBatches(a.orders, 3);
  StartFrom(kLatest);
  FailOver(mirror);
  b.DeleteTopic("orders");
  ASSERT_TRUE(Ok(mirror.Start()));
  ASSERT_TRUE(IsComplete(mirror));
  const Site c = AddSite("c");
  Copy(c, b);

  a.orders.DeleteBefore(Offset(3));
  EXPECT_TRUE(Until([&] { return c.orders.log().start == Offset(3); }));
}

// With how many batches the copy has when the source is lost.
class FailbackFrom : public From, public testing::WithParamInterface<int> {};

TEST_P(FailbackFrom, KeepsTheRecordsThatTheCopyNeverHad) {
  Put(a.orders, {.values = {"old1", "old2"}});
  Mark();
  a.orders.CommitOffset("slow", Offset(1));
  StartFrom(kLatest);
  Wait();
  Values expected = {"old1", "old2"};
  for (int i = 0; i < GetParam(); ++i) Put(a.orders, {.value = expected.emplace_back("copied")});
  ASSERT_TRUE(IsComplete(mirror));
  world.Disconnect(a, b);
  Put(a.orders, {.value = "stranded"});
  FailOver(mirror);
  Put(b.orders, {.value = expected.emplace_back("on b")});
  world.Connect(a, b);

  const Mirror back = Copy(a, b);
  Wait();
  EXPECT_EQ(ValuesOf(a.orders.ReadCommitted()), expected);
  EXPECT_EQ(Preserved(a.orders).size(), 1);
  EXPECT_EQ(SetAside(a.orders), Values());
  EXPECT_EQ(GroupAt(b.orders, "slow"), 2);
  EXPECT_EQ(GroupAt(a.orders, "slow"), 1);

  // Once the source deletes anything, all that is older goes too.
  b.orders.DeleteBefore(Offset(3));
  EXPECT_TRUE(Until([&] { return a.orders.log().start == Offset(3); }));
}

INSTANTIATE_TEST_SUITE_P(Batches, FailbackFrom, testing::Values(0, 1));

TEST_F(From, AGroupThatKeepsItsLowerOffsetHoldsUpNoSwitchBack) {
  Put(a.orders, {.values = {"old1", "old2"}});
  Mark();
  a.orders.CommitOffset("slow", Offset(1));
  StartFrom(kLatest);
  Wait();
  FailOver(mirror);
  const Mirror back = Copy(a, b);

  ASSERT_TRUE(Ask(a, wire::DrainMirrorTopicsRequest{.mirror_name = back.name(), .wait_ms = 10'000})
                  .stopped);
  ASSERT_TRUE(Until([&] { return back.Stopped(); }));
  EXPECT_EQ(ValuesOf(a.orders.Consume("slow")), Values{"old2"});
}

TEST_F(From, AFailbackKeepsNothingThatWasWrittenInPlaceOfWhatWasLeftOut) {
  const Site lone = AddSource("lone");
  const Mirror forth = b.MirrorOf(lone);
  Put(lone.orders, {.value = "old"});
  Mark();
  ASSERT_TRUE(Ok(forth.Create()));
  ASSERT_TRUE(Ok(forth.Start(".*", kLatest)));
  ASSERT_TRUE(IsComplete(forth));
  Put(lone.orders, {.value = "copied"});
  ASSERT_TRUE(IsComplete(forth));
  FailOver(forth);
  lone.orders.LoseTail(Offset(0));
  Wait();
  Put(lone.orders, {.value = "of a later epoch"});

  Copy(lone, b);
  EXPECT_EQ(ValuesOf(lone.orders.ReadCommitted()), Values{"copied"});
  EXPECT_EQ(Preserved(lone.orders).size(), 1);
}

// With whether the old source can set records aside.
class FailbackFromAnEmptyCopy : public From, public testing::WithParamInterface<bool> {};

TEST_P(FailbackFromAnEmptyCopy, LosesNoOldRecordWhenTheSourceGoesOnInAnEarlierEpoch) {
  a.orders.RaiseEpoch(LeaderEpoch(3));
  Put(a.orders, {.value = "old"});
  Mark();
  StartFrom(kLatest);
  FailOver(mirror);
  const Mirror back = a.MirrorOf(b);
  // As if B's log had been replaced with a third cluster's.
  bool replaced = false;
  back.Intercept(ChangeAnswers([&](FetchedPartition& answer) {
    if (a.orders.state() != State::kMirroring && !replaced) return;
    replaced = true;
    if (!answer.batches.empty()) answer.batches = EmptyControlBatch(Offset(1), ProducerId(1));
  }));
  if (!GetParam()) a.BeforeMutation(Refuse(Mutation::kPreserve, UnsupportedError("it cannot")));
  promise_that_may_break = "P1";
  Start(a, b);
  Wait();

  EXPECT_EQ(SetAside(a.orders), GetParam() ? Values{"0@3"} : Values());
  EXPECT_EQ(a.orders.log().start, Offset(GetParam() ? 1 : 0));
}

INSTANTIATE_TEST_SUITE_P(Each, FailbackFromAnEmptyCopy, testing::Bool());

TEST_F(From, ACopyKeepsNothingOfItsOwnBelowItsBeginning) {
  PutBatches(a.orders, 3);
  Mark();
  ASSERT_TRUE(Ok(mirror.Create()));
  b.BeforeMutation(Refuse(Mutation::kRestart, RetriableError("not now")));
  ASSERT_TRUE(Ok(mirror.Start(".*", kLatest)));
  ASSERT_TRUE(Until([&] { return b.orders.record().beginning.offset == Offset(3); }));
  FailOver(mirror);
  b.BeforeMutation(nullptr);
  // It tells A where B was begun, and ends before it has truncated anything.
  const Mirror back = a.MirrorOf(b);
  a.BeforeMutation(Refuse(Mutation::kCut, RetriableError("not now")));
  ASSERT_TRUE(Ok(back.Create()));
  ASSERT_TRUE(Ok(back.Start()));
  Wait();
  FailOver(back);
  ASSERT_EQ(a.orders.record().source_begun_at, Offset(3));
  Put(b.orders, {.values = {"own1", "own2"}});

  ASSERT_TRUE(Ok(mirror.Start()));
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values());
}

TEST_F(From, AStopKeepsTransactionsWhole) {
  const Partition credits = a.CreateTopic("credits");
  const TransactionalProducer teller = a.StartProducer("teller");
  const auto transfer = [&](const char* value) {
    teller.Send(a.orders, {.value = value});
    teller.Send(credits, {.value = value});
    teller.Commit();
    ASSERT_TRUE(Until([&] { return teller.idle(); }));
    Mark();
  };
  transfer("old");
  StartFrom(kLatest);
  transfer("whole");
  Wait();  // A stop that goes back to a copy's first moments doubts what lay before them.
  mirror.Intercept(Withhold({"credits"}));
  transfer("torn");
  world.Disconnect(a, b);
  FailOver(mirror);
  EXPECT_EQ(CommittedIn(b, "orders"), "whole");
  EXPECT_EQ(CommittedIn(b, "credits"), "whole");
  EXPECT_EQ(DoubtsIn(Describe(b).topics), "");
}

}  // namespace
}  // namespace kmirror::scenarios
