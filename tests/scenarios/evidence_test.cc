// What a source's silence, or a mere name, may not cause.
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

// As a source with tiered storage does, to each fetch that will not wait this long.
testkit::SourceHooks AnswersLate(absl::Duration delay) {
  return {.fetch = [=](const FetchRequest& request, FetchReply& reply) {
    if (!reply.ok() || request.max_wait >= delay) return Delivery::kDeliver;
    for (FetchedPartition& fetched : reply->partitions) fetched.batches.Clear();
    return Delivery::kDeliver;
  }};
}

testkit::SourceHooks KnowsNoEpochs() {
  return {.end_offsets = [](absl::StatusOr<std::vector<Result<EpochEnd>>>& reply) {
    if (reply.ok()) std::ranges::fill(*reply, EpochEnd());
    return Delivery::kDeliver;
  }};
}

TEST_F(Scenario, AStartWaitsForASourceThatGivesNoBatchAndCutsOnlyTheStopsOwn) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  mirror.Intercept(AnswersLate(absl::Hours(1)));
  Start(b, a);
  Wait();
  EXPECT_EQ(mirror.count(Event::kTailCut), 0);
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "gives no batch for offset 2"));

  mirror.Intercept(AnswersLate(absl::Milliseconds(700)));
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(mirror.count(Event::kOffsetsCut), 1);
}

TEST_F(Scenario, ACompactedSourceThatIsSilentForAMomentIsNotTakenToHaveAGap) {
  const Site a = AddSource("a", {}, {.config = {{"cleanup.policy", "compact"}}});
  const Site b = AddSite("b");
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  mirror.Intercept(AnswersLate(absl::Hours(1)));
  Start(b, a);
  world.RunFor(absl::Seconds(2));
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "gives no batch for offset 2"));

  mirror.Intercept({});
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(mirror.count(Event::kOffsetsCut), 1);
}

TEST_F(Scenario, ASourceThatDoesNotSayWhereAnEpochEndsIsJudgedByContent) {
  const Site a = AddSource("a", {.brokers = 2, .version = SourceVersion::kKafka24});
  const Site b = AddSite("b");
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a);
  mirror.Intercept(KnowsNoEpochs());
  a.orders.Elect(1);
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  FailOver(mirror);
  Copy(b, a);
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
  EXPECT_EQ(mirror.count(Event::kOffsetsCut), 1);

  a.broker(0).Shutdown();
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  SwitchLeaderUncleanly(a, 0);
  PutBatches(a.orders, 2);
  EXPECT_TRUE(FailsForGood(b.orders, "diverged"));
}

TEST_F(Scenario, AStartLeavesAnUnrelatedTopicOfTheSameNameAlone) {
  const Site a = AddSource("a", {.version = SourceVersion::kKafka21, .mirroring = false});
  const Site b = AddSource("b");
  PutBatches(a.orders, 2);
  PutBatches(b.orders, 3);
  const LogCopy before = b.orders.log();
  const Mirror mirror = b.MirrorOf(a);
  ASSERT_TRUE(Ok(mirror.Create()));
  EXPECT_TRUE(Mentions(mirror.Start().ToString(), "shows that it is the source's"));
  Wait();
  EXPECT_EQ(b.orders.log(), before);
  EXPECT_TRUE(b.orders.writable());
}

TEST_F(Scenario, AStartJudgesEachOfManyLocalTopicsByAllItsPartitions) {
  const Site a = AddSite("a", {.version = SourceVersion::kKafka21, .mirroring = false});
  const Site b = AddSite("b");
  for (const char* name : {"one", "three", "two"}) {
    for (const Site& site : {a, b}) site.CreateTopic(name, {.partitions = 200});
  }
  Put(b.partition("three", 199));
  const Mirror mirror = b.MirrorOf(a);
  ASSERT_TRUE(Ok(mirror.Create()));
  EXPECT_TRUE(Mentions(mirror.Start().ToString(), "shows that it is the source's"));
  EXPECT_EQ(b.catalog().topics().size(), 2);
  EXPECT_FALSE(b.catalog().topics().contains("three"));
}

TEST_F(Scenario, AStartTakesALocalTopicThatIsEmptyButNotOneThatIsWrittenToJustThen) {
  const Site a = AddSource("a", {.version = SourceVersion::kKafka21, .mirroring = false});
  const Site b = AddSource("b");
  const Site c = AddSource("c");
  PutBatches(a.orders, 2);
  Copy(b, a);

  const Mirror mirror = c.MirrorOf(a);
  ASSERT_TRUE(Ok(mirror.Create()));
  c.BeforeMutation([&](int32_t, Mutation mutation) {
    if (mutation == Mutation::kChangeCatalog && c.orders.log().headers.empty()) Put(c.orders);
    return absl::OkStatus();
  });
  ASSERT_TRUE(Ok(mirror.Start()));
  EXPECT_TRUE(FailsForGood(c.orders, "shows that it is the source's"));
  EXPECT_EQ(mirror.count(Event::kTailCut), 0);
}

TEST_F(Scenario, ContentShowsThatATopicIsTheSourcesOnceItsMirrorHasBeenDeleted) {
  const Site a = AddSource("a", {.version = SourceVersion::kKafka21, .mirroring = false});
  const Site b = AddSite("b");
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  ASSERT_TRUE(Ok(mirror.Delete()));
  Copy(b, a);
  EXPECT_EQ(Preserved(b.orders), Values{"3@10:reset"});
  EXPECT_EQ(mirror.count(Event::kOffsetsCut), 1);
}

TEST_F(Scenario, ASourceThatStampsItsOwnEpochsOnOurOldBatchesHasNotBeenRecreated) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.kind = HostKind::kRaft, .version = SourceVersion::kKafka24});
  Put(a.orders);
  a.orders.Elect(0);
  Put(a.orders);
  const Mirror mirror = b.MirrorOf(a);
  mirror.Intercept(HoldFetches());
  Start(b, a);
  ASSERT_TRUE(Reaches(b.orders, State::kMirroring));
  b.orders.Elect(0);
  mirror.Intercept({});
  mirror.ReleaseReplies();
  ASSERT_TRUE(CatchesUp(mirror));
  FailOver(mirror);
  ASSERT_EQ(b.orders.log().Summary(), "0@1 1@1 2@1:reset");

  Copy(a, b);
  EXPECT_EQ(a.orders.log().Summary(), "0@0 1@1 2@1:reset");
}

TEST_F(Scenario, AMirrorOfAMirrorGetsTheHeadThatItsSourceHasGotBack) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.version = SourceVersion::kKafka21});
  const Site c = AddSite("c");
  PutBatches(a.orders, 4);
  const Mirror first = Copy(b, a);
  world.Disconnect(a, b);
  b.orders.DeleteBefore(Offset(2));
  const Mirror second = Copy(c, b);
  ASSERT_EQ(c.orders.log().start, Offset(2));
  second.Intercept(HoldFetches());
  world.RunFor(absl::Seconds(2));
  world.Connect(a, b);
  ASSERT_TRUE(Until([&] { return b.orders.log().start == Offset(0) && first.CaughtUp(); }));
  second.Intercept({});
  second.ReleaseReplies();
  EXPECT_TRUE(Until([&] { return c.orders.log() == a.orders.log(); }));
}

// Its newest batch is then the new topic's, so that the boundary check passes.
void RecreateBetweenTwoFetches(Story& story, const Site& a, const Mirror& mirror) {
  a.DeleteTopic("orders");
  a.CreateTopic("orders");
  PutBatches(a.orders, 3);
  ASSERT_TRUE(story.Until([&] { return mirror.CaughtUp(); }, absl::Seconds(2)));
}

TEST_F(Scenario, AVerdictThatTheTopicWasRecreatedOutlastsAFailedWriteAndAChangeOfLeader) {
  for (const bool elect : {false, true}) {
    const std::string suffix = elect ? "2" : "1";
    const Site a =
        AddSource("a" + suffix, {.version = SourceVersion::kKafka21, .mirroring = false});
    const Site b = AddSite("b" + suffix, {.brokers = 2});
    PutBatches(a.orders, 2);
    const Mirror mirror = Copy(b, a);
    Wait();
    RecreateBetweenTwoFetches(*this, a, mirror);
    b.BeforeMutation(Refuse(Mutation::kStoreRecords, RetriableError("not now")));
    Wait();
    if (elect) b.orders.Elect(1);
    b.BeforeMutation(nullptr);
    EXPECT_TRUE(FailsForGood(b.orders, "recreated"));
  }
}

}  // namespace
}  // namespace kmirror::scenarios
