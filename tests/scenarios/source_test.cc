// A running mirror whose source changes its log, its leaders or its identity, or answers badly.
#include <memory>

#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

// B mirrors A, a stock Kafka of two brokers, in each version.
class Source : public ScenarioFor<SourceVersion> {
 protected:
  // The leader holds 100 records, which B has copied. The other broker went down at 90.
  void CopyWhatOnlyTheLeaderHolds(Properties config) {
    PutBatches(a.orders, 18, {.records = 5});
    Wait();
    a.broker(1).Shutdown();
    PutBatches(a.orders, 2, {.records = 5});
    Copy(b, a, std::move(config));
  }

  // B hears nothing until the new leader has passed its position.
  void ElectTheOtherBrokerAndWriteTo105() {
    world.Disconnect(a, b);
    SwitchLeaderUncleanly(a, 1);
    PutBatches(a.orders, 3, {.records = 5});
    world.Connect(a, b);
  }

  // A reply is that late, and the topic is made anew meanwhile. Gives B's log before.
  LogCopy RecreateBetweenTwoFetches(absl::Duration delay) {
    PutBatches(a.orders, 3);
    Copy(b, a, FollowUncleanElections());
    Wait();
    LogCopy before = b.orders.log();
    mirror.Intercept(HoldFetches());
    EXPECT_TRUE(Until([&] { return mirror.held_replies() > 0; }));
    a.DeleteTopic("orders");
    PutBatches(a.CreateTopic("orders"), 5);
    world.RunFor(delay);
    mirror.Intercept({});
    mirror.ReleaseReplies();
    return before;
  }

  // Changes each reply that brings the partition news.
  void Tamper(std::function<void(FetchedPartition&)> change) {
    mirror.Intercept(ChangeAnswers(std::move(change)));
  }

  // Sets one byte of the batch at `offset`, whenever the source sends it.
  void TamperWithBatch(Offset offset, size_t position, char value) {
    Tamper([=](FetchedPartition& fetched) {
      std::string bytes(fetched.batches);
      size_t begin = 0;
      for (const auto& batch : wire::ScanHeaders(fetched.batches, wire::CrcCheck::kSkip)) {
        if (batch.base_offset == offset) bytes[begin + position] = value;
        begin += batch.size;
      }
      fetched.batches = bytes;
    });
  }

  const Site a = AddSource("a", {.brokers = 2, .version = GetParam(), .mirroring = false});
  const Site b = AddSite("b", {.brokers = 3});
  const Mirror mirror = b.MirrorOf(a);
};

INSTANTIATE_TEST_SUITE_P(, Source,
                         testing::Values(SourceVersion::kKafka21, SourceVersion::kKafka24,
                                         SourceVersion::kKafka4),
                         testing::PrintToStringParamName());

// A fetch names the leader's epoch only from Kafka 2.4 on.
class SourceWithEpochs : public Source {};

INSTANTIATE_TEST_SUITE_P(, SourceWithEpochs,
                         testing::Values(SourceVersion::kKafka24, SourceVersion::kKafka4),
                         testing::PrintToStringParamName());

// Positions in a batch.
constexpr size_t kEpochLowByte = 15;
constexpr size_t kFirstRecordByte = wire::kBatchHeaderBytes;

// Unclean elections.

TEST_P(Source, AnUncleanElectionLeavesTheLogUntouchedByDefaultAndAStopStillWorks) {
  CopyWhatOnlyTheLeaderHolds({});
  const LogCopy before = b.orders.log();
  ElectTheOtherBrokerAndWriteTo105();
  EXPECT_TRUE(FailsForGood(b.orders, "mirror.unclean.leader.election.enable"));
  EXPECT_EQ(b.orders.log(), before);
  FailOver(mirror);
  EXPECT_EQ(b.orders.log().Records(), before.Records());
}

TEST_P(Source, AnUncleanElectionIsFollowedOnRequestOnceEveryReplicaHasCut) {
  CopyWhatOnlyTheLeaderHolds(FollowUncleanElections());
  const std::vector<wire::Record> copied = b.orders.log().Records();
  b.broker(2).Sleep();
  MissNextCut(b, 1);
  ElectTheOtherBrokerAndWriteTo105();
  Wait();
  EXPECT_EQ(b.orders.state(), State::kUleRecovery);
  EXPECT_EQ(b.orders.log().end, Offset(100));
  EXPECT_EQ(WaitingFor(b.orders), "replica 2 must catch up");

  b.broker(2).Wake();
  Wait();
  EXPECT_EQ(b.orders.state(), State::kUleRecovery);
  EXPECT_EQ(b.orders.log().end, Offset(90));
  EXPECT_EQ(WaitingFor(b.orders), "replica 1 must catch up");

  b.broker(1).Restart();
  ASSERT_TRUE(CatchesUp(mirror));
  for (const int32_t broker : {0, 1, 2}) EXPECT_EQ(b.orders.log(broker), a.orders.log());
  ASSERT_EQ(b.orders.preserved().size(), 1);
  EXPECT_EQ(b.orders.preserved()[0].Records(), std::vector(copied.begin() + 90, copied.end()));
}

TEST_P(Source, AnOperatorMayChooseToFollowAnUncleanElectionAfterTheFailure) {
  CopyWhatOnlyTheLeaderHolds({});
  ElectTheOtherBrokerAndWriteTo105();
  ASSERT_TRUE(Reaches(b.orders, State::kFailed));
  ASSERT_TRUE(Ok(mirror.Alter(FollowUncleanElections())));
  ASSERT_TRUE(Ok(mirror.Recover()));
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log(), a.orders.log());
}

TEST_P(Source, EpochsAreAskedForAgainWhileEachLogHoldsOneThatTheOtherNeverSaw) {
  Put(a.orders);
  Copy(b, a, FollowUncleanElections());
  Wait();
  world.Disconnect(a, b);
  a.broker(1).Shutdown();
  Put(a.orders);
  for (const int32_t broker : {1, 0, 1}) {
    SwitchLeaderUncleanly(a, broker);
    Put(a.orders);
  }
  world.Connect(a, b);
  ASSERT_TRUE(CatchesUp(mirror));
  ASSERT_EQ(b.orders.log().epochs.entries().size(), 3);

  SwitchLeaderUncleanly(a, 0);
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(b.orders.record().cut, (OffsetRange{Offset(1), Offset(3)}));
}

TEST_P(Source, AnUncleanElectionAmongBatchesWithoutEpochsIsFoundByContent) {
  PutBatches(a.orders, 3, {.epochless = true});
  Wait();
  a.broker(1).Shutdown();
  PutBatches(a.orders, 2, {.epochless = true});
  Copy(b, a, FollowUncleanElections());
  world.Disconnect(a, b);
  SwitchLeaderUncleanly(a, 1);
  PutBatches(a.orders, 4, {.epochless = true});
  world.Connect(a, b);
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(b.orders.record().cut, (OffsetRange{Offset(3), Offset(5)}));
  FailOver(mirror);
  EXPECT_FALSE(b.orders.record().last_mirrored.known());
}

TEST_P(Source, ASearchFindsWhatADeletedMirrorHadCopied) {
  PutBatches(a.orders, 100, {.value_bytes = 1000});
  FailOver(Copy(b, a));
  ASSERT_TRUE(Ok(mirror.Delete()));
  Put(b.orders);
  PutBatches(a.orders, 3);
  const int64_t served = mirror.bytes_served();

  Copy(b, a, {{"mirror.alignment", "search"}});
  EXPECT_EQ(Preserved(b.orders), Values{"100@10:reset 101@10"});
  EXPECT_LT(mirror.bytes_served() - served, served / 5);
}

TEST_P(Source, ANewLeadersLowHighWatermarkCutsNothing) {
  PutBatches(a.orders, 5);
  Copy(b, a, FollowUncleanElections());
  Tamper([](FetchedPartition& fetched) { fetched.high_watermark = Offset(2); });
  a.orders.Elect(1);
  Wait();
  EXPECT_EQ(b.orders.log().end, Offset(5));
  mirror.Intercept({});
  Put(a.orders);
  EXPECT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.mutations(Mutation::kCut), 0);
}

// Identity.

TEST_P(Source, ARecreatedTopicThatHasPassedOurPositionFailsWithTheDataKept) {
  PutBatches(a.orders, 3);
  Copy(b, a, FollowUncleanElections());
  const LogCopy before = b.orders.log();
  world.Disconnect(a, b);
  a.DeleteTopic("orders");
  PutBatches(a.CreateTopic("orders"), 5);
  world.Connect(a, b);
  EXPECT_TRUE(FailsForGood(b.orders, "recreated"));
  EXPECT_EQ(b.orders.log(), before);
}

TEST_P(Source, ARecreatedTopicThatIsStillShortFailsWithTheDataKept) {
  a.orders.RaiseEpoch(LeaderEpoch(3));
  PutBatches(a.orders, 3);
  Copy(b, a, FollowUncleanElections());
  const LogCopy before = b.orders.log();
  a.DeleteTopic("orders");
  Put(a.CreateTopic("orders"));
  EXPECT_TRUE(FailsForGood(b.orders, "recreated"));
  EXPECT_EQ(b.orders.log(), before);
}

TEST_P(Source, ATopicThatIsRecreatedAndFilledBetweenTwoFetchesFailsWithTheDataKept) {
  const LogCopy before = RecreateBetweenTwoFetches(absl::Milliseconds(400));
  EXPECT_TRUE(FailsForGood(b.orders, "recreated"));
  EXPECT_EQ(b.orders.log(), before);
}

TEST_P(Source, ATopicThatIsRecreatedWhileTheRateLimitHoldsFetchesBackFailsWithTheDataKept) {
  PutBatches(a.orders, 3, {.value_bytes = 20'000});
  Start(b, a, {{"mirror.replication.throttled.rate", "10000"}});
  ASSERT_TRUE(Until([&] { return b.orders.exists() && b.orders.log().end == Offset(2); }));
  const LogCopy before = b.orders.log();
  world.RunFor(absl::Milliseconds(100));
  a.DeleteTopic("orders");
  PutBatches(a.CreateTopic("orders"), 5);
  EXPECT_TRUE(FailsForGood(b.orders, "recreated"));
  EXPECT_EQ(b.orders.log(), before);
}

TEST_P(Source, ATopicThatIsRecreatedAndFilledInAnInstantFailsAtTheNextRefresh) {
  const LogCopy before = RecreateBetweenTwoFetches(absl::Milliseconds(100));
  EXPECT_TRUE(FailsForGood(b.orders, "recreated"));
  if (GetParam() == SourceVersion::kKafka4) {
    EXPECT_EQ(b.orders.log(), before);
    return;
  }
  // Without topic ids the next fetch works, and only the periodic check can tell.
  promise_that_may_break = "P1";
  EXPECT_TRUE(b.orders.log().bytes.StartsWith(before.bytes));
  EXPECT_TRUE(Mentions(b.orders.record().error, "offset 2"));
}

TEST_P(Source, ADeletedTopicFailsWithTheDataKept) {
  Put(a.orders);
  Copy(b, a, FollowUncleanElections());
  a.DeleteTopic("orders");
  EXPECT_TRUE(FailsForGood(b.orders, "deleted"));
  EXPECT_EQ(b.orders.log().Summary(), "0@0");
}

TEST_P(Source, AnotherClusterAtTheSameAddressFailsWithTheDataKept) {
  const Site stranger =
      AddSource("stranger", {.brokers = 2, .version = GetParam(), .mirroring = false});
  PutBatches(stranger.orders, 5);
  Put(a.orders);
  Copy(b, a, FollowUncleanElections());
  const LogCopy before = b.orders.log();
  world.Redirect(a, stranger);
  EXPECT_TRUE(FailsForGood(b.orders, "stranger"));
  EXPECT_EQ(b.orders.log(), before);
}

TEST_P(Source, ATopicIdThatComesAndGoesIsNoFailure) {
  Put(a.orders);
  Copy(b, a);
  mirror.Intercept({.describe_cluster = [](absl::StatusOr<SourceCluster>& cluster) {
    if (!cluster.ok()) return Delivery::kDeliver;
    for (SourceTopic& topic : cluster->topics) topic.id = {};
    return Delivery::kDeliver;
  }});
  a.orders.Elect(1);
  Put(a.orders);
  Wait();
  EXPECT_TRUE(mirror.CaughtUp());
  mirror.Intercept({});
  Put(a.orders);
  Wait();
  EXPECT_TRUE(mirror.CaughtUp());
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

// Leaders.

TEST_P(Source, ALeaderThatMovesWithoutAnEpochIsFollowed) {
  mirror.Intercept(HideLeaderEpochs());
  Put(a.orders);
  Copy(b, a);
  a.orders.Elect(1);
  Put(a.orders);
  EXPECT_TRUE(CatchesUp(mirror));
}

TEST_P(Source, AnIdleLogThatWasReplacedUpToTheSameEndBetweenTwoFetchesIsNoticed) {
  const Site lone = AddSource("lone", {.version = GetParam(), .mirroring = false});
  PutBatches(lone.orders, 3);
  const Mirror from_lone = Copy(b, lone, FollowUncleanElections());
  Wait();
  from_lone.Intercept(HoldFetches());
  ASSERT_TRUE(Until([&] { return from_lone.held_replies() > 0; }));
  lone.orders.LoseTail(Offset(2));
  Put(lone.orders, {.value = "other"});
  from_lone.Intercept({});
  from_lone.ReleaseReplies();
  EXPECT_TRUE(CatchesUp(from_lone));
}

TEST_P(Source, AnOffsetThatWasReadBeforeTheFirstBatchIsNotAppliedToARecreatedTopic) {
  PutBatches(a.orders, 2);
  Wait();
  a.orders.Consume("billing");
  mirror.Intercept(WithholdFrom(Offset(0)));
  Start(b, a);
  ASSERT_TRUE(Until([&] { return GroupAt(b.orders, "billing") == 0; }));
  a.DeleteTopic("orders");
  PutBatches(a.CreateTopic("orders"), 3);
  mirror.Intercept({});
  EXPECT_FALSE(world.RunUntil([&] { return GroupAt(b.orders, "billing") > 0; }));
}

TEST_P(Source, APausedPartitionKeepsItsEpochAheadOfTheSources) {
  ASSERT_TRUE(Ok(Copy(b, a).Pause()));
  ASSERT_TRUE(Reaches(b.orders, State::kPaused));
  b.orders.Elect(1);
  a.orders.RaiseEpoch(LeaderEpoch(40));
  Wait();
  EXPECT_EQ(b.orders.leader_epoch(), LeaderEpoch(50));
  EXPECT_EQ(b.orders.record().source_epoch, LeaderEpoch(40));
  EXPECT_EQ(b.orders.state(), State::kPaused);
}

TEST_P(Source, ALeaderThatMovesWithinOneEpochIsFollowed) {
  Put(a.orders);
  Copy(b, a);
  const auto no_hint =
      ChangeAnswers([](FetchedPartition& fetched) { fetched.leader_hint = {}; }).fetch;
  const auto old_leader = [](absl::StatusOr<SourceCluster>& cluster) {
    if (cluster.ok() && !cluster->topics.empty())
      cluster->topics[0].leaders[0].broker = BrokerId(0);
    return Delivery::kDeliver;
  };
  mirror.Intercept({.fetch = no_hint, .describe_cluster = old_leader});
  a.orders.Elect(1);
  Put(a.orders);
  Wait();
  ASSERT_FALSE(mirror.CaughtUp());
  mirror.Intercept({.fetch = no_hint});
  EXPECT_TRUE(CatchesUp(mirror));
}

TEST_P(Source, AnUnreachableSourceIsNoFailureAndShowsInTheStatus) {
  Put(a.orders);
  Copy(b, a);
  world.Disconnect(a, b);
  Put(a.orders);
  world.RunFor(absl::Minutes(30));
  const PartitionStatus status = b.orders.status().value();
  EXPECT_EQ(status.state, State::kMirroring);
  EXPECT_NE(status.waiting_for, "");
  EXPECT_GT(b.now() - status.last_fetch.value(), absl::Minutes(29));

  world.Connect(a, b);
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(WaitingFor(b.orders), "");
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

// Retention and compaction.

TEST_P(Source, TheLogStartFollowsExactlyAfterALocalLeaderChange) {
  PutBatches(a.orders, 178, {.records = 19});
  Copy(b, a);
  ASSERT_EQ(b.orders.log().end, Offset(3382));
  b.orders.Elect(1);
  a.orders.DeleteBefore(Offset(1000));
  Wait();
  for (const int32_t broker : {0, 1, 2}) EXPECT_EQ(b.orders.log(broker).start, Offset(1000));
}

TEST_P(Source, AFirstCopyStartsAtTheSourcesLogStartEvenInsideABatch) {
  PutBatches(a.orders, 3, {.records = 10});
  Wait();
  a.orders.DeleteBefore(Offset(15));
  Copy(b, a);
  Wait();
  EXPECT_EQ(b.orders.log().Summary(), "10-19@0 20-29@0");
  EXPECT_EQ(b.orders.log().start, Offset(15));
  EXPECT_TRUE(b.orders.record().lost.empty());
}

TEST_P(Source, WhatRetentionTookDuringAPauseIsReportedAsLost) {
  Put(a.orders, {.records = 100});
  Copy(b, a);
  ASSERT_TRUE(Ok(mirror.Pause()));
  ASSERT_TRUE(Reaches(b.orders, State::kPaused));
  PutBatches(a.orders, 5, {.records = 100});
  Wait();
  a.orders.DeleteBefore(Offset(500));

  ASSERT_TRUE(Ok(mirror.Resume()));
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.record().lost, (std::vector<OffsetRange>{{Offset(100), Offset(500)}}));
  EXPECT_EQ(b.orders.log().Summary(), "500-599@0");
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

TEST_P(Source, CompactedBatchesAreStoredUnchangedAndEndNoTransaction) {
  const auto batch = [](int64_t first, int64_t last, std::vector<wire::Record> records) {
    return wire::Batch{.base_offset = Offset(first),
                       .last_offset = Offset(last),
                       .leader_epoch = LeaderEpoch(0),
                       .records = std::move(records)};
  };
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.producer = producer, .transactional = true});
  absl::Cord cleaned(
      *wire::EncodeBatch(batch(1, 4, {{.timestamp_ms = 1, .value = "first of four"}})));
  cleaned.Append(*wire::EncodeBatch(batch(5, 7, {})));
  cleaned.Append(EmptyControlBatch(Offset(8), producer));
  ASSERT_TRUE(Ok(a.orders.ProduceRaw(cleaned)));
  Copy(b, a);
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(b.orders.log().end, Offset(9));

  FailOver(mirror);
  EXPECT_TRUE(Mentions(b.orders.log().Summary(), "9@10:abort 10@10:reset"));
}

TEST_P(Source, ATailThatCompactionEmptiedIsNoLag) {
  a.topic_config("orders") = {{"cleanup.policy", "compact"}};
  Put(a.orders, {.key = "kept"});
  Copy(b, a);
  Wait();
  world.Disconnect(a, b);
  Put(a.orders, {.key = "gone"});
  Put(a.orders, {.key = "gone", .tombstone = true});
  Wait();
  a.orders.Compact({.expire = true});
  ASSERT_EQ(a.orders.log().Summary(), "0@0");

  world.Connect(a, b);
  EXPECT_TRUE(Until([&] {
    const PartitionStatus status = b.orders.status().value();
    return status.source_end == Offset(3) && status.lag == 0;
  }));
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log().Summary(), "0@0 3@0");
}

TEST_P(Source, ACompactedTopicIsCopiedAgainOnlyAfterAnAbsenceThatOutlastsItsTombstones) {
  a.topic_config("orders") = {{"cleanup.policy", "compact"}, {"delete.retention.ms", "600000"}};
  const ProducerId producer = a.NewProducerId();
  Put(a.orders, {.key = "stale"});
  Put(a.orders, {.key = "open", .producer = producer, .transactional = true});
  Copy(b, a);
  world.RunFor(absl::Minutes(15));
  world.Disconnect(a, b);
  world.RunFor(absl::Minutes(2));
  world.Connect(a, b);
  Wait();
  EXPECT_EQ(mirror.count(Event::kMarkedSuspect), 0);

  world.Disconnect(a, b);
  ASSERT_TRUE(Ok(a.orders.AbortTransaction(producer).status()));
  Put(a.orders, {.key = "stale", .tombstone = true});
  Put(a.orders, {.key = "last"});
  world.RunFor(absl::Minutes(11));
  a.orders.Compact({.expire = true});
  world.Connect(a, b);
  Wait();
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(mirror.count(Event::kCopiedAgain), 1);
  EXPECT_FALSE(b.orders.record().suspect);
}

// Bad replies.

TEST_P(Source, OnlyTheBatchesBeforeACorruptOneAreStored) {
  PutBatches(a.orders, 4);
  TamperWithBatch(Offset(2), kFirstRecordByte, 1);
  Start(b, a);
  world.RunFor(absl::Seconds(5));
  EXPECT_EQ(b.orders.log().Summary(), "0@0 1@0");
  EXPECT_GT(mirror.count(Event::kCorruptBatchDropped), 0);
  mirror.Intercept({});
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log(), a.orders.log());
}

TEST_P(Source, ABatchWhoseOffsetHasJumpedIsFetchedAgain) {
  PutBatches(a.orders, 3);
  TamperWithBatch(Offset(2), /*position=*/2, 1);
  Start(b, a);
  Wait();
  EXPECT_EQ(b.orders.log().end, Offset(2));
  mirror.Intercept({});
  EXPECT_TRUE(CatchesUp(mirror));
}

TEST_P(Source, ATopicThatIsMissingOnceBeforeAndOnceAfterAnOutageIsNotDeleted) {
  Put(a.orders);
  Copy(b, a);
  const auto hide_topic = [&] {
    mirror.Intercept({.describe_cluster = [](absl::StatusOr<SourceCluster>& cluster) {
      if (cluster.ok()) cluster->topics.clear();
      return Delivery::kDeliver;
    }});
  };
  world.Disconnect(a, b);
  hide_topic();
  for (int outage = 0; outage < 2; ++outage) {
    Wait();
    world.Connect(a, b);
    ASSERT_TRUE(Until([&] { return Mentions(WaitingFor(b.orders), "deleted").operator bool(); }));
    world.Disconnect(a, b);
  }
  EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
}

TEST_P(Source, ALogThatItsOwnRetentionEmptiedIsNotCopiedAgain) {
  PutBatches(a.orders, 3, {.epochless = true});
  Copy(b, a, {{"topic.properties.exclude", "retention.ms"}});
  b.topic_config("orders")["retention.ms"] = "1";
  b.orders.DeleteBefore(Offset(3));
  Wait();
  b.orders.Elect(1);
  Put(a.orders);
  ASSERT_TRUE(Until([&] { return b.orders.log().end == Offset(4); }));
  EXPECT_EQ(b.orders.log().start, Offset(3));
}

TEST_P(Source, APartitionWhoseBatchesDoNotFitTheReplyShowsItsLag) {
  Put(a.orders);
  Copy(b, a);
  Wait();
  const Partition busy = a.CreateTopic("busy");
  ASSERT_TRUE(Until([&] { return b.partition("busy").state() == State::kMirroring; }));
  Wait();
  bool crowded = false;
  mirror.Intercept({.fetch = [&crowded](const FetchRequest&, FetchReply& reply) {
    if (crowded) return Delivery::kHold;
    crowded = !reply->partitions.empty();
    if (crowded) reply->partitions.push_back({{"orders", 0}, ErrorCode::kNone, Offset(6)});
    return Delivery::kDeliver;
  }});
  Put(busy);
  world.RunFor(absl::Milliseconds(200));
  ASSERT_EQ(b.partition("busy").log().end, Offset(1));
  EXPECT_EQ(b.orders.status()->lag, 5);
}

TEST_P(Source, ABatchThatIsCutShortIsFetchedAgain) {
  PutBatches(a.orders, 3);
  Tamper([](FetchedPartition& fetched) {
    if (wire::ScanHeaders(fetched.batches, wire::CrcCheck::kSkip).size() > 1)
      fetched.batches.RemoveSuffix(9);
  });
  Copy(b, a);
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(mirror.count(Event::kCorruptBatchDropped), 0);
}

TEST_P(SourceWithEpochs, OnlyTheBatchesBeforeOneFromALaterEpochThanWasAskedForAreStored) {
  PutBatches(a.orders, 3);
  TamperWithBatch(Offset(2), kEpochLowByte, 5);
  Start(b, a);
  world.RunFor(absl::Seconds(5));
  EXPECT_EQ(b.orders.log().Summary(), "0@0 1@0");
  mirror.Intercept({});
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log(), a.orders.log());
}

TEST_P(Source, ABatchWhoseEpochGoesBackFailsThePartitionAndIsNamed) {
  a.orders.RaiseEpoch(LeaderEpoch(3));
  PutBatches(a.orders, 78);
  TamperWithBatch(Offset(77), kEpochLowByte, 2);
  Start(b, a);
  ASSERT_TRUE(Reaches(b.orders, State::kFailed));
  EXPECT_TRUE(Mentions(b.orders.record().error, "77"));
  EXPECT_EQ(b.orders.log().end, Offset(77));
}

TEST_P(Source, AFalseOutOfRangeDeletesNothingAndShowsWhyTheCopyStalls) {
  PutBatches(a.orders, 3);
  Copy(b, a, FollowUncleanElections());
  const LogCopy before = b.orders.log();
  Tamper([](FetchedPartition& fetched) {
    fetched = {.partition = fetched.partition, .error = ErrorCode::kOffsetOutOfRange};
  });
  Put(a.orders);
  const int64_t fetches = mirror.fetches_served();
  Wait();
  EXPECT_EQ(b.orders.log(), before);
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "OFFSET_OUT_OF_RANGE"));
  EXPECT_LT(mirror.fetches_served() - fetches, 1000) << "it does not back off";
  mirror.Intercept({});
  EXPECT_TRUE(CatchesUp(mirror));
}

TEST_P(Source, AFetchSessionThatIsEvictedOrRefusedLeavesNoGapAndNoDuplicate) {
  Put(a.orders);
  Copy(b, a);
  Wait();
  a.EvictFetchSessions();
  Put(a.orders);
  Wait();
  EXPECT_EQ(mirror.count(Event::kFetchSessionReset), 1);

  const auto epochs = std::make_shared<std::vector<int32_t>>();
  mirror.Intercept({.fetch = [epochs](const FetchRequest& request, FetchReply& reply) {
    if (epochs->empty()) reply = FetchResponse{.error = ErrorCode::kInvalidFetchSessionEpoch};
    epochs->push_back(request.session_epoch);
    return Delivery::kDeliver;
  }});
  Put(a.orders);
  Wait();
  EXPECT_GT(epochs->at(0), 0);
  EXPECT_LE(epochs->at(1), 0) << "a full fetch must follow";
  EXPECT_EQ(b.orders.log().Summary(), "0@0 1@0 2@0");
}

// A reply that says that B's whole log has diverged is on its way.
class LateDivergence : public Scenario {
 protected:
  void SetUp() override {
    PutBatches(a.orders, 3);
    Copy(b, a);
    Wait();
    mirror.Intercept({.fetch = [](const FetchRequest&, FetchReply& reply) {
      if (!reply.ok()) return Delivery::kDeliver;
      reply->partitions = {{.partition = {"orders", 0},
                            .high_watermark = Offset(0),
                            .log_start = Offset(0),
                            .diverging_epoch = EpochEnd{LeaderEpoch(0), Offset(0)}}};
      return Delivery::kHold;
    }});
    ASSERT_TRUE(Until([&] { return mirror.held_replies() == 1; }));
    mirror.Intercept({});
  }

  void ExpectItIsDropped(State state) {
    mirror.ReleaseReplies();
    Wait();
    EXPECT_EQ(b.orders.state(), state);
    EXPECT_EQ(b.orders.log().Records(), a.orders.log().Records());
    EXPECT_EQ(TimesIn(b.orders, State::kFailed), 0);
    EXPECT_EQ(mirror.count(Event::kDivergenceByEpoch), 0);
  }

  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b");
  const Mirror mirror = b.MirrorOf(a);
};

TEST_F(LateDivergence, IsDroppedAfterTheSourcesLeaderChanged) {
  a.orders.Elect(1);
  Wait();
  ExpectItIsDropped(State::kMirroring);
}

TEST_F(LateDivergence, IsDroppedAfterTheLocalLeadershipChanged) {
  b.orders.Elect(0);
  world.RunFor(absl::Seconds(1));
  ExpectItIsDropped(State::kMirroring);
}

TEST_F(LateDivergence, IsDroppedAfterAStop) {
  FailOver(mirror);
  ExpectItIsDropped(State::kStopped);
}

// The source is itself a mirror.

using Chain = Scenario;

TEST_F(Chain, ABatchReplacedUnderTheSameOffsetAndEpochIsFoundByItsContent) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  const Site c = AddSite("c");
  Put(a.orders);
  FailOver(Copy(b, a));
  FailOver(Copy(c, a));
  const Mirror back = Copy(a, b);
  const LogCopy before = a.orders.log();

  // A is out of touch while B takes C's reset in place of its own.
  world.Disconnect(a, b);
  Copy(b, c);
  ASSERT_EQ(b.orders.log().Summary(), before.Summary());
  world.Connect(a, b);
  ASSERT_TRUE(Reaches(a.orders, State::kFailed));
  EXPECT_GT(back.count(Event::kDivergenceByContent), 0);
  EXPECT_EQ(a.orders.log(), before);

  ASSERT_TRUE(Ok(back.Alter(FollowUncleanElections())));
  ASSERT_TRUE(Ok(back.Recover()));
  EXPECT_TRUE(Until([&] { return a.orders.log() == c.orders.log(); }));
}

TEST_F(Chain, AnEpochThatTheSourceNoLongerKnowsIsDivergence) {
  const Site a = AddSource("a");
  const Site b = AddSite("b");
  const Site c = AddSite("c");
  Put(a.orders);
  FailOver(Copy(b, a));
  const Mirror downstream = Copy(c, b, FollowUncleanElections());
  ASSERT_EQ(c.orders.log().Summary(), "0@0 1@10:reset");

  Copy(b, a);
  ASSERT_TRUE(CatchesUp(downstream));
  EXPECT_EQ(c.orders.log().Summary(), "0@0");
  EXPECT_EQ(TimesIn(c.orders, State::kUleRecovery), 1);
  Put(a.orders);
  EXPECT_TRUE(Until([&] { return c.orders.log() == a.orders.log(); }));
}

}  // namespace
}  // namespace kmirror::scenarios
