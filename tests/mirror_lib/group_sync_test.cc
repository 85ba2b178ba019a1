// Where the source's groups stand on the copy.
#include <string>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/mirror_lib/cut_over_fixture.h"

namespace kmirror {
namespace {

class Groups : public CutOverFixture {
 protected:
  Groups() {
    for (int i = 0; i < 7; ++i) EXPECT_TRUE(source.Produce().ok());
    source.CommitOffset("g", Offset(4), "at 4");
  }

  // Such as "4 at 4".
  std::string At(const std::string& group = "g") const {
    const std::optional<GroupOffset> position = copy.group_offset(group);
    return position ? absl::StrCat(position->offset.value(), " ", position->metadata) : "none";
  }

  void RunAndExpire(absl::Duration time) {
    for (; time > absl::ZeroDuration(); time -= absl::Seconds(1)) {
      world.RunFor(absl::Seconds(1));
      c.ExpireOffsets();
    }
  }

  void MoveLeader() { copy.Elect(1 - copy.leader()); }

  const testkit::Cluster c = Add("c", {.brokers = 2, .offsets_retention = absl::Minutes(1)});
  const testkit::Mirror to_c = c.MirrorOf(a);
  const testkit::Partition source = a.partition("orders");
  const testkit::Partition copy = c.partition("orders");
};

TEST_F(Groups, AnOffsetThatNeverMovesOutlivesItsRetentionWithoutASourceOrItsFirstLeader) {
  CatchUp(to_c);
  RunAndExpire(absl::Minutes(3));
  EXPECT_EQ(At(), "4 at 4");
  a.Crash();
  MoveLeader();
  RunAndExpire(absl::Minutes(3));
  FailOver(to_c);
  RunAndExpire(absl::Seconds(29));
  EXPECT_EQ(At(), "4 at 4");
}

TEST_F(Groups, AGroupThatOnlyReadsTheCopyIsLeftAloneAndExpiresAsUsual) {
  CatchUp(to_c);
  copy.CommitOffset("local", Offset(9));
  RunAndExpire(absl::Seconds(50));
  EXPECT_EQ(At("local"), "9 ");
  RunAndExpire(absl::Seconds(20));
  EXPECT_EQ(At("local"), "none");
}

TEST_F(Groups, ACommitOnTheCopyIsUndoneByTheSyncByADrainAndByAStop) {
  CatchUp(to_c);
  copy.CommitOffset("g", Offset(10));
  world.RunFor(absl::Seconds(16));
  EXPECT_EQ(At(), "4 at 4");

  copy.CommitOffset("g", Offset(10));
  EXPECT_EQ(Drain(c, to_c), "stopped");
  EXPECT_EQ(At(), "4 at 4");

  ASSERT_EQ(to_c.Start(), kOk);
  world.RunFor(absl::Seconds(5));
  a.Crash();
  copy.CommitOffset("g", Offset(10));
  FailOver(to_c);
  EXPECT_EQ(At(), "4 at 4");
}

TEST_F(Groups, AnOffsetThatTheSourceHasDeletedGoesEvenIfAnotherLeaderSyncedIt) {
  source.CommitOffset("h", Offset(2));
  CatchUp(to_c);
  source.DeleteOffset("h");
  world.RunFor(absl::Seconds(5));
  EXPECT_EQ(At("h"), "none");

  ASSERT_EQ(to_c.Pause(), kOk);
  world.RunFor(absl::Seconds(1));
  source.DeleteOffset("g");
  c.Crash();
  c.Restart();
  ASSERT_EQ(to_c.Resume(), kOk);
  EXPECT_EQ(Drain(c, to_c), "stopped");
  EXPECT_EQ(At(), "none");
}

TEST_F(Groups, AGroupThatWasDeletedDuringAFailoverDoesNotComeBack) {
  CatchUp(to_c);
  FailOver(to_c);
  copy.DeleteOffset("g");
  CatchUp(a.MirrorOf(c));
  EXPECT_TRUE(Has(Drain(a, a.MirrorOf(c)), "stopped"));
  EXPECT_EQ(source.group_offset("g"), std::nullopt);
}

TEST_F(Groups, ARoundThatTakesLongerThanItsIntervalStillCounts) {
  world.ShapeLink(a, c, {.round_trip = absl::Milliseconds(100)});
  CatchUp(to_c, {{"sync.interval.ms", "10"}});
  for (int i = 0; i < 200; ++i) {
    source.CommitOffset("g", Offset(1 + i % 7));
    world.RunFor(absl::Milliseconds(50));
  }
  EXPECT_LE(c.now() - StepOf(to_c, "groups").last_success.value(), absl::Seconds(2));
}

TEST_F(Groups, AFailbackRemovesAGroupConfigOnlyIfTheOtherSideHasHadIt) {
  const Properties committed = {{"share.isolation.level", "read_committed"}};
  ASSERT_EQ(mirror.Create(), kOk);
  ASSERT_EQ(reverse.Create(), kOk);
  for (const bool refused : {true, false}) {
    a.group_config("g") = committed;
    Refuse(testkit::Mutation::kAlterGroupConfigs, refused ? absl::InvalidArgumentError("no") : kOk);
    ASSERT_EQ(mirror.Start(), kOk);
    RunOneSync();
    FailOver(mirror);
    b.group_config("g").clear();
    ASSERT_EQ(reverse.Start(), kOk);
    RunOneSync();
    EXPECT_EQ(a.group_config("g"), refused ? committed : Properties());
    FailOver(reverse);
  }
}

TEST_F(Groups, AGroupThatIsExcludedLaterKeepsItsOffset) {
  CatchUp(to_c);
  ASSERT_EQ(to_c.Alter({{"groups.exclude", "g"}}), kOk);
  source.DeleteOffset("g");
  EXPECT_EQ(Drain(c, to_c), "stopped");
  EXPECT_EQ(At(), "4 at 4");
}

TEST_F(Groups, ADrainWaitsForAGroupThatHasMembersHereOrAnOffsetInATransaction) {
  CatchUp(to_c);
  c.SetGroupActive("g", true);
  copy.CommitOffset("g", Offset(10));
  EXPECT_TRUE(Has(Drain(c, to_c), "group 'g' has members here"));

  c.SetGroupActive("g", false);
  source.SetOffsetPending("g", true);
  EXPECT_TRUE(Has(Drain(c, to_c), "in a transaction that is still open"));

  source.SetOffsetPending("g", false);
  source.CommitOffset("g", Offset(6));
  EXPECT_EQ(Drain(c, to_c), "stopped");
  EXPECT_EQ(At(), "6 ");
}

TEST_F(Groups, AnOffsetThatIsLoweredLosesItsMetadata) {
  source.CommitOffset("g", Offset(900), "at 900");
  CatchUp(to_c);
  FailOver(to_c);
  EXPECT_EQ(At(), "10 ");
}

TEST_F(Groups, OffsetsTopicsAndPartitionsComeWithinFiveSecondsOrAsTheMirrorSays) {
  CatchUp(to_c);
  for (int64_t offset = 5; offset < 10; ++offset) {
    source.CommitOffset("g", Offset(offset));
    a.CreateTopic(absl::StrCat("new-", offset));
    a.GrowTopic("orders", static_cast<int32_t>(offset));
    for (int tenths = 0; tenths < 50; ++tenths) {
      world.RunFor(absl::Milliseconds(100));
      ASSERT_LE(c.now() - StepOf(to_c, "groups").last_success.value(), absl::Seconds(5));
    }
    EXPECT_EQ(At(), absl::StrCat(offset, " "));
    EXPECT_TRUE(c.topic(absl::StrCat("new-", offset)));
    EXPECT_EQ(c.topic("orders")->partition_count, offset);
  }
  EXPECT_EQ(StepOf(to_c, "groups").group_count, 1);

  ASSERT_EQ(to_c.Alter({{"sync.interval.ms", "200"}}), kOk);
  world.RunFor(absl::Seconds(2));
  source.CommitOffset("g", Offset(10));
  world.RunFor(absl::Milliseconds(500));
  EXPECT_EQ(At(), "10 ");
}

TEST_F(Groups, AShorterIntervalDoesNotWaitForTheEndOfALongerOne) {
  CatchUp(to_c);
  for (const char* interval : {"100", "3600000"}) {
    ASSERT_EQ(to_c.Alter({{"sync.interval.ms", interval}}), kOk);
    world.RunFor(absl::Seconds(10));
  }
  source.CommitOffset("g", Offset(7));
  ASSERT_EQ(to_c.Alter({{"sync.interval.ms", "4000"}}), kOk);
  world.RunFor(absl::Seconds(5));
  EXPECT_EQ(At(), "7 ");
}

TEST_F(Groups, TheStopsReportSaysHowManyThereAreAndHowOldTheirOffsets) {
  source.CommitOffset("h", Offset(2));
  CatchUp(to_c);
  a.Crash();
  world.RunFor(absl::Seconds(20));
  EXPECT_GE(c.now() - StepOf(to_c, "groups").last_success.value(), absl::Seconds(20));
  FailOver(to_c);
  const state::StopReport report = copy.record().stop_report;
  EXPECT_EQ(report.group_count, 2);
  EXPECT_GE(report.offsets_age_ms, 20'000);
  EXPECT_LE(report.offsets_age_ms, 25'000);
}

TEST_F(Groups, ABacklogCostsTwoCommitsForAnOffsetThatNeverMoves) {
  for (int i = 0; i < 2000; ++i) ASSERT_TRUE(source.Produce({.value_bytes = 1000}).ok());
  source.CommitOffset("g", Offset(2000));
  CatchUp(to_c, {{"mirror.replication.throttled.rate", "40000"}});
  EXPECT_GT(world.elapsed(), absl::Seconds(40));
  EXPECT_EQ(At(), "2000 ");
  MoveLeader();
  world.RunFor(absl::Seconds(20));
  EXPECT_EQ(to_c.count(Event::kGroupOffsetsSynced), 2);
}

TEST_F(Groups, AnOffsetThatTheCopyWillNeverReachMovesToItsEndOnceItHasCaughtUp) {
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(source.Produce({.value_bytes = 1000}).ok());
  source.CommitOffset("g", Offset(900));
  CatchUp(to_c, {{"mirror.replication.throttled.rate", "40000"}});
  world.RunFor(absl::Seconds(5));
  EXPECT_EQ(At(), "210 ");
}

TEST_F(Groups, AStopInMidBacklogPutsAGroupAtTheEndOfTheCopy) {
  for (int i = 0; i < 2000; ++i) ASSERT_TRUE(source.Produce({.value_bytes = 1000}).ok());
  source.CommitOffset("g", Offset(2000));
  ASSERT_EQ(to_c.Create({{"mirror.replication.throttled.rate", "40000"}}), kOk);
  ASSERT_EQ(to_c.Start(), kOk);
  world.RunFor(absl::Seconds(20));
  FailOver(to_c);
  EXPECT_EQ(copy.group_offset("g")->offset, copy.record().stop_report.end);
}

TEST_F(Groups, TheConfigsOfAGroupThatReadsAMirroredTopicComeAlong) {
  a.CreateTopic("other").CommitOffset("stranger", Offset(0));
  const Properties committed = {{"share.isolation.level", "read_committed"}};
  a.group_config("g") = a.group_config("stranger") = committed;
  c.group_config("g") = {{"share.auto.offset.reset", "latest"}};
  CatchUp(to_c, {}, "orders");
  EXPECT_EQ(c.group_config("g"), committed);
  EXPECT_EQ(c.group_config("stranger"), Properties());

  a.group_config("g").clear();
  EXPECT_EQ(Drain(c, to_c), "stopped");
  EXPECT_EQ(c.group_config("g"), Properties());
}

}  // namespace
}  // namespace kmirror
