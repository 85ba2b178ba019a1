// What the cleaners of both clusters do to a copy, and what a consumer reads from it afterwards.
#include <map>

#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

using Table = std::map<std::string, std::string>;

Table TableOf(const Partition& partition) {
  Table table;
  for (const wire::Record& record : partition.ReadCommitted()) {
    if (record.value) {
      table[*record.key] = *record.value;
    } else {
      table.erase(*record.key);
    }
  }
  return table;
}

class Compacted : public Scenario {
 protected:
  Compacted() {
    for (const char* key : {"k0", "k1", "k2"}) Set(a, key, "a");
  }

  static void Set(const Site& site, const char* key, const char* value) {
    Put(site.orders, {.key = key, .value = value});
  }

  // Long enough for each tombstone, and each marker without records, to be dropped.
  void CleanAndExpire(const Site& site) {
    world.RunFor(absl::Seconds(1));
    site.orders.Clean();
    world.RunFor(absl::Seconds(101));
    site.orders.Clean();
  }

  // Broker 1 keeps every record, and broker 0 not even the tombstones.
  void CleanAndExpireOnTheLeaderAlone(const Site& site) {
    Wait();
    site.broker(1).Shutdown();
    site.orders.Compact({.expire = true});
    site.broker(1).Restart();
    Wait();
  }

  // On each replica in turn.
  void ExpectSameReads(const Mirror& mirror, const Site& copy, const Site& source) {
    for (const int32_t broker : {1, 0}) {
      ASSERT_TRUE(IsComplete(mirror));
      copy.orders.Elect(broker);
      ASSERT_TRUE(IsComplete(mirror));
      EXPECT_EQ(TableOf(copy.orders), TableOf(source.orders)) << "on broker " << broker;
    }
  }

  const Site a =
      AddSource("a", {.brokers = 2},
                {.config = {{"cleanup.policy", "compact"}, {"delete.retention.ms", "100000"}}});
  const Site b = AddSite("b", {.brokers = 2});
};

TEST_F(Compacted, ARunningCopyIsCompactedOnlyAsFarAsEveryReplicaHasCome) {
  Copy(b, a);
  Set(a, "k0", "again");
  Wait();
  b.broker(1).Shutdown();
  Set(a, "k1", "again");
  Wait();
  b.orders.Clean();
  EXPECT_EQ(b.orders.log().Summary(), "1@0 2@0 3@0 4@0");

  b.broker(1).Restart();
  Wait();
  b.orders.Clean();
  EXPECT_EQ(b.orders.log().Summary(), "2@0 3@0 4@0");
}

// As after a crash that leaves an empty segment.
TEST_F(Compacted, ACopyThatEndsInAGapHasNotDiverged) {
  for (const bool source_has_the_gap : {true, false}) {
    const Site c = AddSite(source_has_the_gap ? "c" : "d");
    a.orders.Elect(0);
    Set(a, "k3", "old");
    const Offset after_gap = Put(a.orders, {.key = "k3", .value = "new"});
    Wait();
    a.broker(1).Shutdown();
    a.orders.Compact();
    const Mirror mirror = Copy(c, a);
    a.broker(1).Restart();
    Wait();
    ASSERT_TRUE(Ok(mirror.Pause()));
    ASSERT_TRUE(Reaches(c.orders, State::kPaused));
    c.orders.LoseTail(after_gap);
    ASSERT_EQ(c.orders.log().end, after_gap);
    if (!source_has_the_gap) a.orders.Elect(1);
    ASSERT_TRUE(Ok(mirror.Resume()));
    ASSERT_TRUE(IsComplete(mirror));
    EXPECT_EQ(TimesIn(c.orders, State::kFailed), 0);
    EXPECT_EQ(TableOf(c.orders), TableOf(a.orders));
  }
}

TEST_F(Compacted, AKeyThatARehearsalOverwroteComesBack) {
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  Set(b, "k1", "test");
  Wait();
  b.orders.Clean();
  Start(b, a);
  ExpectSameReads(mirror, b, a);
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 1);
  EXPECT_EQ(Preserved(b.orders), Values{"4@10"});
}

TEST_F(Compacted, AKeyComesBackThoughOnlyAFollowerHadRemovedIt) {
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  Set(b, "k1", "test");
  Wait();
  b.broker(0).Shutdown();
  b.orders.Clean();
  b.broker(0).Restart();
  Wait();
  b.orders.Elect(0);
  Start(b, a);
  ExpectSameReads(mirror, b, a);
}

TEST_F(Compacted, AKeyThatAStrandedWriteOverwroteComesBackAtTheFailback) {
  FailOver(Copy(b, a));
  Set(a, "k1", "stranded");
  Wait();
  a.orders.Clean();
  ExpectSameReads(Start(a, b), a, b);
  EXPECT_EQ(TableOf(a.orders).at("k1"), "a");
  EXPECT_EQ(Preserved(a.orders), Values{"3@0"});
}

TEST_F(Compacted, AKeyThatALostWriteOverwroteComesBackAfterAnUncleanElection) {
  const Mirror mirror = Copy(b, a, FollowUncleanElections());
  a.broker(1).Shutdown();
  Set(a, "k1", "lost");
  Wait();
  b.orders.Clean();
  ASSERT_EQ(b.orders.log().Summary(), "0@0 2@0 3@0");
  SwitchLeaderUncleanly(a, 1);
  ASSERT_TRUE(Reaches(b.orders, State::kUleRecovery));
  ExpectSameReads(mirror, b, a);
}

TEST_F(Compacted, ARehearsalThatTheCleanerNeverReachedIsIncremental) {
  Set(a, "k0", "again");
  const Mirror mirror = Copy(b, a);
  Wait();
  FailOver(mirror);
  Wait();
  b.orders.Clean();
  Set(b, "k1", "test");
  Start(b, a);
  ExpectSameReads(mirror, b, a);
  EXPECT_EQ(b.orders.log().Summary(), "1@0 2@0 3@0");
  EXPECT_EQ(SetAside(b.orders), Values{});
}

TEST_F(Compacted, ATransactionThatTheStopAbortedAndTheSourceCommittedIsCopiedFromItsBeginning) {
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.key = "k3", .value = "open", .producer = producer, .transactional = true});
  Set(a, "k0", "above");
  const Mirror mirror = Copy(b, a);
  Wait();
  FailOver(mirror);
  Wait();
  b.orders.Clean();
  Start(b, a);
  world.RunFor(absl::Seconds(5));
  // The old value of k0 is gone, and the new one lies above the open transaction.
  EXPECT_EQ(b.orders.status()->lag, std::nullopt);
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "began at offset 3 has yet to end"));

  ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status()));
  ExpectSameReads(mirror, b, a);
  EXPECT_EQ(TableOf(b.orders).at("k3"), "open");
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 0);
}

TEST_F(Compacted, SuchATransactionComesBackThoughItsAlignmentIsInterrupted) {
  const ProducerId producer = a.NewProducerId();
  const testkit::Write open = {
      .key = "k3", .value = "open", .producer = producer, .transactional = true};
  Put(a.orders, open);
  Set(a, "k4", "between");
  Put(a.orders, open);
  const Mirror mirror = Copy(b, a);
  Wait();
  FailOver(mirror);
  Wait();
  b.orders.Clean();
  int attempts = 0;
  b.BeforeMutation([&](int32_t, Mutation mutation) {
    const bool first = mutation == Mutation::kPreserve && attempts++ == 0;
    return first ? RetriableError("not now") : absl::OkStatus();
  });
  Start(b, a);
  ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status()));
  ExpectSameReads(mirror, b, a);
  EXPECT_EQ(TableOf(b.orders).at("k3"), "open");
  EXPECT_EQ(attempts, 2);
}

TEST_F(Compacted, SuchATransactionKeepsItsAbortUntilItIsItselfTruncated) {
  Put(a.orders, {.key = "k3", .producer = a.NewProducerId(), .transactional = true});
  Set(a, "k4", "above");
  const Mirror mirror = Copy(b, a);
  Wait();
  FailOver(mirror);
  Wait();
  b.orders.Clean();
  // A replica whose cleaner has not run would have it open, and the leader would not know.
  b.BeforeMutation(Refuse(Mutation::kPreserve, RetriableError("not now")));
  Start(b, a);
  Wait();
  ASSERT_EQ(b.orders.state(), State::kLogAlignment);
  EXPECT_TRUE(Mentions(b.orders.log().Summary(), ":abort"));
}

TEST_F(Compacted, AFollowerLosesNoTombstoneForGoodToACutInTheLeadersGap) {
  Put(a.orders, {.key = "k1", .tombstone = true});
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  CleanAndExpireOnTheLeaderAlone(b);
  Set(a, "k3", "a");
  CleanAndExpire(a);
  Start(b, a);
  ExpectSameReads(mirror, b, a);
}

TEST_F(Compacted, SuchACutIsIncrementalWhileTheSourceHasThatTombstone) {
  Put(a.orders, {.key = "k1", .tombstone = true});
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  CleanAndExpireOnTheLeaderAlone(b);
  Start(b, a);
  ExpectSameReads(mirror, b, a);
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 0);
}

TEST_F(Compacted, AFollowerLosesNoTombstoneForGoodToACutBelowAnAbortedTransaction) {
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.key = "k3", .value = "open", .producer = producer, .transactional = true});
  Put(a.orders, {.key = "k1", .tombstone = true});
  Set(a, "k4", "above");
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  CleanAndExpireOnTheLeaderAlone(b);
  ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status()));
  CleanAndExpire(a);
  Start(b, a);
  ExpectSameReads(mirror, b, a);
}

TEST_F(Compacted, AnInterruptedFailbackRemembersThatTheCleanerWentByWhatItHasCut) {
  Put(a.orders, {.keys = {"k3", "k3"}});
  FailOver(Copy(b, a));
  for (const char* key : {"k0", "k1", "k2"}) Set(a, key, "stranded");
  Wait();
  a.orders.Clean();
  // The one batch that is left below the cut can be compared only at the second attempt.
  int attempts = 0;
  a.BeforeMutation([&](int32_t, Mutation mutation) {
    if (mutation != Mutation::kPreserve || attempts++ > 0) return absl::OkStatus();
    b.orders.Clean();
    return RetriableError("not now");
  });
  ExpectSameReads(Start(a, b), a, b);
  EXPECT_EQ(attempts, 2);
}

TEST_F(Compacted, AFollowerOfALeaderThatHasLostItsLogTruncatesInOneStep) {
  const Mirror mirror = Start(b, a);
  mirror.Intercept(HoldFetches());
  ASSERT_TRUE(Reaches(b.orders, State::kMirroring));
  b.broker(1).Shutdown();
  mirror.Intercept({});
  mirror.ReleaseReplies();
  ASSERT_TRUE(CatchesUp(mirror));
  world.Disconnect(a, b);
  b.broker(0).Shutdown();
  b.broker(1).Restart();
  b.orders.ElectUncleanly(1);
  b.broker(0).Restart();
  // Halfway it could hold a record without its tombstone.
  ASSERT_TRUE(Until([&] { return b.orders.log(0).end < Offset(3); }));
  EXPECT_EQ(b.orders.log(0).end, Offset(0));
}

TEST_F(Compacted, ARepairThatAStopInterruptedIsNotForgottenUnderAnotherMirror) {
  const Site c = AddSite("c");
  Copy(c, a);
  const Mirror first = Copy(b, a);
  FailOver(first);
  Set(b, "k1", "rehearsal");
  Wait();
  b.orders.Clean();
  b.BeforeMutation(Refuse(Mutation::kPreserve, RetriableError("not now")));
  Start(b, a);
  Wait();
  FailOver(first);
  ASSERT_TRUE(b.orders.record().suspect);

  b.MirrorOf(c).Intercept(HoldFetches());
  const Mirror second = Start(b, c);
  ASSERT_TRUE(Reaches(b.orders, State::kLogAlignment));
  FailOver(second);
  EXPECT_TRUE(b.orders.record().suspect);
}

TEST_F(Compacted, AFailbackCopiesAgainIfTheCleanerWentByAStrandedCommit) {
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.key = "k1", .value = "stranded", .producer = producer, .transactional = true});
  FailOver(Copy(b, a));
  ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status()));
  Wait();
  a.orders.Clean();
  ExpectSameReads(Start(a, b), a, b);
  EXPECT_EQ(TableOf(a.orders).at("k1"), "a");
}

TEST_F(Compacted, AKeyWhoseTombstoneExpiredDuringAFailoverIsGoneAfterTheFailback) {
  FailOver(Copy(b, a));
  Put(b.orders, {.key = "k1", .tombstone = true});
  Set(b, "k3", "b");
  CleanAndExpire(b);
  const Mirror back = Start(a, b);
  ExpectSameReads(back, a, b);
  EXPECT_FALSE(TableOf(a.orders).contains("k1"));
}

TEST_F(Compacted, AFailbackIsIncrementalThoughTheNewSourceWasCompactedIfNoTombstoneCanHaveExpired) {
  FailOver(Copy(b, a));
  for (const char* value : {"b", "again"}) Set(b, "k2", value);
  Put(b.orders, {.key = "k1", .tombstone = true});
  Wait();
  b.orders.Clean();
  const Mirror back = Start(a, b);
  ExpectSameReads(back, a, b);
  EXPECT_EQ(back.count(Event::kComparedAgain), 0);
  EXPECT_EQ(back.count(Event::kTailCut), 0);
}

TEST_F(Compacted, AKeyWhoseTombstoneExpiredDuringAnOutageIsGoneThoughNothingFollowsIt) {
  const Mirror mirror = Copy(b, a);
  Wait();
  world.Disconnect(a, b);
  Put(a.orders, {.key = "k1", .tombstone = true});
  CleanAndExpire(a);
  world.Connect(a, b);
  ExpectSameReads(mirror, b, a);
}

class FormerLeader : public Compacted {
 protected:
  // Broker 0 has copied a key that broker 1 lacks, and both are down. The source deletes it.
  FormerLeader() {
    b.orders.Elect(0);
    Wait();
    b.broker(1).Shutdown();
    Set(a, "brief", "a");
    EXPECT_TRUE(CatchesUp(mirror));
    b.broker(0).Shutdown();
    Put(a.orders, {.key = "brief", .tombstone = true});
  }

  void ElectTheOther() {
    b.broker(1).Restart();
    b.orders.ElectUncleanly(1);
    Wait();
  }

  const Mirror mirror = Copy(b, a);
};

TEST_F(FormerLeader, KeepsNoKeyThatCameAndWentInItsSuccessorsGap) {
  Set(a, "k3", "a");
  CleanAndExpire(a);
  ElectTheOther();
  ASSERT_EQ(b.orders.log().end, a.orders.log().end);

  b.broker(0).Restart();

  ExpectSameReads(mirror, b, a);
}

TEST_F(FormerLeader, KeepsNoneThoughThatGapWasFirstFoundAtTheSourcesEnd) {
  CleanAndExpire(a);
  ElectTheOther();
  Set(a, "k3", "a");
  Wait();
  ASSERT_EQ(b.orders.log().end, a.orders.log().end);

  b.broker(0).Restart();

  ExpectSameReads(mirror, b, a);
}

TEST_F(Compacted, ATransactionWhoseAbortExpiredDuringAPauseDoesNotTakeTheNextOnesCommit) {
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.key = "k3", .value = "aborted", .producer = producer, .transactional = true});
  const Mirror mirror = Copy(b, a);
  ASSERT_TRUE(Ok(mirror.Pause()));
  ASSERT_TRUE(Reaches(b.orders, State::kPaused));
  ASSERT_TRUE(Ok(a.orders.AbortTransaction(producer).status()));
  CleanAndExpire(a);
  Put(a.orders, {.key = "k4", .value = "committed", .producer = producer, .transactional = true});
  ASSERT_TRUE(Ok(a.orders.CommitTransaction(producer).status()));
  ASSERT_TRUE(Ok(mirror.Resume()));
  ExpectSameReads(mirror, b, a);
  EXPECT_FALSE(TableOf(b.orders).contains("k3"));
}

TEST_F(Compacted, ALongOutageCostsOnlyAComparisonIfTheSourceStillHoldsAllThatWasCopied) {
  const Mirror mirror = Copy(b, a);
  Wait();
  world.Disconnect(a, b);
  for (const char* value : {"old", "new"}) Set(a, "k3", value);
  CleanAndExpire(a);
  world.Connect(a, b);
  ExpectSameReads(mirror, b, a);
  EXPECT_EQ(mirror.count(Event::kComparedAgain), 1);
  EXPECT_EQ(mirror.count(Event::kTailCut), 0);
}

TEST_F(Compacted, AFirstCopyOfACompactedLogNeedsNoComparison) {
  Set(a, "k1", "again");
  CleanAndExpire(a);
  const Mirror mirror = Start(b, a);
  ExpectSameReads(mirror, b, a);
  EXPECT_EQ(mirror.count(Event::kComparedAgain), 0);
}

TEST_F(Compacted, ACopyGetsItsOldValuesBackWhenTheSourceIsNoLongerCompacted) {
  Set(a, "k1", "again");
  const Mirror mirror = Copy(b, a);
  Wait();
  b.orders.Clean();
  ASSERT_NE(b.orders.log(), a.orders.log());
  a.topic_config("orders")["cleanup.policy"] = "delete";
  Wait();
  b.orders.Clean();
  EXPECT_TRUE(IsComplete(mirror));
  EXPECT_EQ(b.orders.log(), a.orders.log());
}

TEST_F(Compacted, AMirrorOfAMirrorWaitsWhileThatIsCopiedAgainAndThenLosesTheDeletedKeyToo) {
  const Site c = AddSite("c", {.brokers = 2});
  const Mirror first = Copy(b, a);
  const Mirror second = Copy(c, b);
  Wait();
  world.Disconnect(a, b);
  Put(a.orders, {.key = "k1", .tombstone = true});
  Set(a, "k3", "a");
  CleanAndExpire(a);
  world.Connect(a, b);
  ExpectSameReads(first, b, a);
  ExpectSameReads(second, c, a);
  EXPECT_EQ(TimesIn(c.orders, State::kFailed), 0);
}

}  // namespace
}  // namespace kmirror::scenarios
