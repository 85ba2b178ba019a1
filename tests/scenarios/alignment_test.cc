// Starting a mirror on a log that already holds records: failback, restarts, chains and loops.
#include "absl/strings/match.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

// A holds 0@0, and B has copied it.
class Alignment : public Scenario {
 protected:
  explicit Alignment(ClusterOptions source = {}) : a(AddSource("a", source)) {}
  void SetUp() override {
    Put(a.orders);
    Copy(b, a);
  }

  const Site a;
  const Site b = AddSite("b");
  const Mirror a_to_b = b.MirrorOf(a);
};

class ReplicatedAlignment : public Alignment {
 protected:
  ReplicatedAlignment() : Alignment({.brokers = 2}) {}
};

TEST_F(ReplicatedAlignment, FailbackFetchesOnlyTheDifferenceAndPreservesWhatWasStranded) {
  PutBatches(a.orders, 199, {.value_bytes = 1000});
  ASSERT_TRUE(CatchesUp(a_to_b));
  const auto shared_bytes = static_cast<int64_t>(b.orders.log().bytes.size());
  world.Disconnect(a, b);
  Put(a.orders, {.records = 2, .value = "stranded"});
  FailOver(a_to_b);
  PutBatches(b.orders, 20, {.value_bytes = 1000});
  const int64_t difference = static_cast<int64_t>(b.orders.log().bytes.size()) - shared_bytes;

  world.Connect(a, b);
  const Mirror back = Copy(a, b);
  EXPECT_EQ(a.orders.log(0), b.orders.log());
  EXPECT_EQ(a.orders.log(1), b.orders.log());
  // Alignment and the fetcher's start each check the boundary, which fetches a batch.
  EXPECT_GE(back.bytes_served(), difference);
  EXPECT_LE(back.bytes_served(), difference + int64_t{4} * 1100);
  ASSERT_EQ(Preserved(a.orders), Values{"200-201@0"});
  EXPECT_EQ(ValuesOf(a.orders.preserved()[0].Records()), (Values{"stranded", "stranded"}));
  EXPECT_EQ(a.orders.record().cut, (OffsetRange{Offset(200), Offset(202)}));
}

TEST_F(ReplicatedAlignment, WaitsForASleepingReplicaThatHoldsOtherDataInTheSameEpoch) {
  FailOver(a_to_b);
  a.orders.RaiseEpoch(LeaderEpoch(10));
  Put(a.orders);
  a.broker(0).Sleep();
  ASSERT_EQ(a.orders.log(0).Summary(), "0@0 1@10");
  ASSERT_EQ(a.orders.log(1).Summary(), "0@0");

  const Mirror back = Start(a, b);
  Wait();
  EXPECT_EQ(a.orders.state(), State::kLogAlignment);
  EXPECT_TRUE(Mentions(WaitingFor(a.orders), "replica"));
  EXPECT_TRUE(Mentions(WaitingFor(a.orders), "0"));

  a.broker(0).Wake();
  ASSERT_TRUE(CatchesUp(back));
  EXPECT_EQ(a.orders.log(0), b.orders.log());
  EXPECT_EQ(a.orders.log(1), b.orders.log());
}

TEST_F(ReplicatedAlignment, ReassigningADeadReplicaEndsTheWait) {
  FailOver(a_to_b);
  a.broker(1).Crash();
  const Mirror back = Start(a, b);
  Wait();
  ASSERT_EQ(a.orders.state(), State::kLogAlignment);
  a.orders.RemoveReplica(1);
  EXPECT_TRUE(CatchesUp(back));
}

TEST_F(Alignment, PreservesATransactionWholeWhenOnlyItsCommitIsCut) {
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.producer = producer, .transactional = true});
  ASSERT_TRUE(CatchesUp(a_to_b));
  FailOver(a_to_b);
  ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status()));

  Copy(a, b);
  EXPECT_EQ(a.orders.log().Summary(), "0@0 1@0:txn 2@10:abort 3@10:reset");
  EXPECT_EQ(Preserved(a.orders), Values{"1@0:txn 2@0:commit"});
}

TEST_F(Alignment, PreservesNothingWhenTheOperatorWaivesIt) {
  FailOver(a_to_b);
  Put(a.orders);
  Copy(a, b, {{"mirror.preserve.tail", "false"}});
  EXPECT_EQ(a.orders.log().Summary(), "0@0 1@10:reset");
  EXPECT_EQ(Preserved(a.orders), Values{});
}

TEST_F(Alignment, ASecondFailbackKeepsAllThatTheFirstCopied) {
  FailOver(a_to_b);
  PutBatches(b.orders, 98);
  FailOver(Copy(a, b));
  const int64_t served = a.MirrorOf(b).bytes_served();

  const Mirror again = Copy(a, b);
  EXPECT_EQ(a.orders.log(), b.orders.log());
  // Only the marker of A's own stop, which B never had, makes way.
  EXPECT_EQ(Preserved(a.orders), Values{"100@20:reset"});
  EXPECT_LT(again.bytes_served() - served, served / 10);
}

TEST_F(Alignment, StartingAgainCutsOnlyWhatWasWrittenSinceTheStop) {
  FailOver(a_to_b);
  Put(b.orders, {.value = "local"});
  Put(a.orders, {.records = 5});

  Copy(b, a);
  EXPECT_EQ(b.orders.log().Summary(), "0@0 1-5@0");
  ASSERT_EQ(Preserved(b.orders), Values{"1@10:reset 2@10"});
  EXPECT_EQ(ValuesOf(b.orders.preserved()[0].Records()), Values{"local"});
  EXPECT_FALSE(b.orders.writable());
}

TEST_F(Alignment, TheWholeDrillEndsWhereItBeganWithNothingLost) {
  FailOver(a_to_b);
  Put(b.orders, {.value = "on b"});
  FailOver(Copy(a, b));
  Put(a.orders, {.value = "on a"});
  Copy(b, a);
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted(Offset(1))), (Values{"on b", "on a"}));
  EXPECT_EQ(Preserved(a.orders), Values{});
  EXPECT_EQ(Preserved(b.orders), Values{});
}

TEST_F(Alignment, AStartThatWouldCloseALoopIsRefused) {
  const Site c = AddSite("c");
  Copy(c, b);
  for (const Mirror& loop : {a.MirrorOf(b), a.MirrorOf(c)}) {
    ASSERT_TRUE(Ok(loop.Create()));
    EXPECT_TRUE(Mentions(loop.Start().ToString(), "loop"));
  }
  Put(a.orders);
  EXPECT_TRUE(Until([&] { return c.orders.log().Summary() == "0@0 1@0"; }));
  for (const Site& site : {a, b, c}) EXPECT_EQ(site.mutations(Mutation::kCut), 0);
}

TEST_F(Alignment, ALoopThatTheStartDidNotSeeFailsWithNothingCut) {
  const Site c = AddSite("c");
  Copy(c, b);
  int lookups = 0;
  a.MirrorOf(c).Intercept({.look_up = [&](auto& reply) {
    if (lookups++ == 0) reply = std::vector<Result<MirrorLookup>>{MirrorLookup{}};
    return Delivery::kDeliver;
  }});
  const Mirror loop = Start(a, c);
  ASSERT_TRUE(Reaches(a.orders, State::kFailed));
  EXPECT_TRUE(Mentions(a.orders.record().error, "loop"));
  Wait();
  for (const Site& site : {a, b, c}) EXPECT_EQ(site.mutations(Mutation::kCut), 0);

  FailOver(loop);
  Put(a.orders);
  EXPECT_TRUE(Until([&] { return c.orders.log() == a.orders.log(); }));
}

TEST_F(Alignment, FindsOtherContentWhereTheLmeAndTheEpochsAgree) {
  const Site c = AddSite("c");
  FailOver(Copy(c, a));
  FailOver(a_to_b);
  ASSERT_EQ(b.orders.log().Summary(), c.orders.log().Summary());
  const LogCopy before = c.orders.log();
  ASSERT_NE(b.orders.log(), before);
  FailOver(Copy(a, c));
  Copy(a, b);

  Copy(c, a);
  EXPECT_EQ(c.orders.log(), b.orders.log());
  ASSERT_EQ(c.orders.preserved().size(), 1);
  EXPECT_EQ(c.orders.preserved()[0].headers.back(), before.headers.back());
  EXPECT_EQ(TimesIn(c.orders, State::kFailed), 0);
}

TEST_F(Alignment, ALoopThatEvenTheAlignmentDidNotSeeFailsAndRaisesNoEpochsWithoutEnd) {
  const Site c = AddSite("c");
  Copy(c, b);
  a.MirrorOf(c).Intercept({.look_up = [&](auto& reply) {
    if (TimesIn(a.orders, State::kMirroring) == 0)
      reply = std::vector<Result<MirrorLookup>>{MirrorLookup{}};
    return Delivery::kDeliver;
  }});
  Start(a, c);
  Wait();
  EXPECT_TRUE(std::ranges::any_of(std::vector{a, b, c}, [](const Site& site) {
    return absl::StrContains(site.orders.record().error, "loop");
  }));
  EXPECT_LT(a.orders.leader_epoch(), LeaderEpoch(1000));
}

TEST_F(Alignment, ARefusedWriteIsFencedBeforeTheLogIsTouchedAgain) {
  const Site c = AddSite("c");
  std::vector<Mutation> after_refusal;
  bool refused = false;
  c.BeforeMutation([&](int32_t, Mutation mutation) {
    if (refused && mutation != Mutation::kChangeCatalog) after_refusal.push_back(mutation);
    if (refused || mutation != Mutation::kStoreRecords ||
        c.orders.state() != State::kLogAlignment) {
      return absl::OkStatus();
    }
    refused = true;
    return RetriableError("busy");
  });
  Copy(c, a);
  ASSERT_FALSE(after_refusal.empty());
  EXPECT_EQ(after_refusal.front(), Mutation::kStoreRecords);
}

TEST_F(Alignment, ALookupThatFailsIsRepeatedAndNeverReadAsNoLme) {
  FailOver(a_to_b);
  int lookups = 0;
  a.MirrorOf(b).Intercept({.look_up = [&](auto& reply) {
    // The first is the start's own.
    if (lookups++ > 0) reply = RetriableError("the coordinator is loading");
    return Delivery::kDeliver;
  }});
  const Mirror back = Start(a, b);
  Wait();
  EXPECT_GT(lookups, 2);
  EXPECT_EQ(a.orders.state(), State::kLogAlignment);
  EXPECT_TRUE(Mentions(WaitingFor(a.orders), "the coordinator is loading"));

  back.Intercept({});
  ASSERT_TRUE(CatchesUp(back));
  EXPECT_EQ(Preserved(a.orders), Values{});
}

TEST_F(ReplicatedAlignment, WaitsWhileTheSourceIsItselfAligning) {
  const Site c = AddSite("c");
  FailOver(a_to_b);
  a.broker(1).Sleep();
  Put(a.orders);
  Start(a, b);
  const Mirror downstream = Start(c, a);
  Wait();
  EXPECT_EQ(c.orders.state(), State::kLogAlignment);
  EXPECT_EQ(c.orders.log().Summary(), "");

  a.broker(1).Wake();
  EXPECT_TRUE(Until([&] { return downstream.CaughtUp() && c.orders.log() == b.orders.log(); }));
}

// B and C both copied 200 batches from A, and then took writes. Neither has an LME for the other.
class AlignmentWithoutLme : public Alignment {
 protected:
  void SetUp() override {
    PutBatches(a.orders, 200, {.key = "key", .value_bytes = 1000});
    FailOver(Copy(b, a));
    FailOver(Copy(c, a));
    PutBatches(b.orders, 3);
    PutBatches(c.orders, 2);
  }

  const Site c = AddSite("c");
};

TEST_F(AlignmentWithoutLme, CopiesEverythingAgainOnRequestAndSetsTheOldLogAside) {
  const Mirror mirror = Copy(c, b, {{"mirror.alignment", "lme"}});
  EXPECT_EQ(c.orders.log(), b.orders.log());
  EXPECT_EQ(Preserved(c.orders), Values{"200@10:reset 201@10 202@10"});
  EXPECT_EQ(c.orders.set_aside().at(0).headers.size(), 200);
  EXPECT_GE(mirror.bytes_served(), b.orders.log().bytes.size());
}

TEST_F(AlignmentWithoutLme, ASearchKeepsWhatBothLogsHold) {
  const Mirror mirror = Copy(c, b);
  EXPECT_EQ(c.orders.log(), b.orders.log());
  EXPECT_EQ(Preserved(c.orders), Values{"200@10:reset 201@10 202@10"});
  EXPECT_LT(mirror.bytes_served(), b.orders.log().bytes.size() / 8);
}

TEST_F(AlignmentWithoutLme, ASearchSkipsWhatTheSourceHasDeleted) {
  b.orders.DeleteBefore(Offset(180));
  Copy(c, b);
  EXPECT_EQ(Preserved(c.orders), Values{"200@10:reset 201@10 202@10"});
}

TEST_F(AlignmentWithoutLme, ASearchSkipsWhatTheSourceHasCompacted) {
  b.orders.Compact();
  ASSERT_EQ(b.orders.log().headers.front().base_offset, Offset(199));
  Copy(c, b);
  EXPECT_EQ(Preserved(c.orders), Values{"200@10:reset 201@10 202@10"});
}

// B has failed over at offset 3, and A has written on to 10.
class Stranded : public Scenario {
 protected:
  Stranded() {
    PutBatches(a.orders, 3);
    FailOver(Copy(b, a));
    PutBatches(a.orders, 7);
  }

  const Site a = AddSource("a");
  const Site b = AddSite("b");
};

TEST_F(Stranded, AFalseOutOfRangeCutsNothing) {
  const Mirror back = a.MirrorOf(b);
  back.Intercept(ChangeAnswers(
      [](FetchedPartition& fetched) { fetched.error = ErrorCode::kOffsetOutOfRange; }));
  Start(a, b);
  Wait();
  EXPECT_EQ(a.orders.log().end, Offset(10));
  EXPECT_TRUE(Mentions(WaitingFor(a.orders), "OFFSET_OUT_OF_RANGE"));

  back.Intercept({});
  ASSERT_TRUE(CatchesUp(back));
  EXPECT_EQ(a.orders.record().cut.begin, Offset(3));
}

TEST_F(Stranded, WhatTheSourceDeletedSinceTheLmeIsReportedAsLost) {
  PutBatches(b.orders, 4);
  Wait();
  b.orders.DeleteBefore(Offset(6));
  Copy(a, b);
  EXPECT_EQ(a.orders.record().lost, (std::vector<OffsetRange>{{Offset(3), Offset(6)}}));
}

TEST_F(Scenario, ALoopThroughAPausedMirrorIsRefused) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  const Site c = AddSite("c");
  Put(a.orders);
  FailOver(Copy(b, a));
  ASSERT_TRUE(Ok(Copy(c, b).Pause()));
  ASSERT_TRUE(Reaches(c.orders, State::kPaused));
  Copy(b, a);
  Wait();
  ASSERT_TRUE(Ok(a.MirrorOf(c).Create()));
  EXPECT_TRUE(Mentions(std::string(a.MirrorOf(c).Start().message()), "loop"));
}

}  // namespace
}  // namespace kmirror::scenarios
