// What an operator does and sees around a cut-over: the drain, the stop's report and the describe.
#include <memory>
#include <optional>

#include "absl/strings/str_cat.h"
#include "kmirror/admin_service.h"
#include "kmirror/state/internal/record_edits.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/wire/internal/control_batch.h"
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

using Drained = wire::DrainMirrorTopicsResponse;
using DrainRequest = wire::DrainMirrorTopicsRequest;

// No periodic sync comes to a drain's aid.
ClusterOptions SyncingRarely(int32_t brokers, HostKind kind = HostKind::kKafka) {
  ClusterOptions options{.brokers = brokers, .kind = kind};
  options.engine.metadata_refresh_interval = absl::Hours(1);
  return options;
}

testkit::SourceHooks HoldAllButProbes() {
  return {.fetch = [](const FetchRequest& request, FetchReply&) {
    return request.channel.number < 0 ? Delivery::kDeliver : Delivery::kHold;
  }};
}

// Only the first byte from `end` on arrives. With none, it would look like a compacted tail.
testkit::SourceHooks StallAt(Offset end) {
  return ChangeAnswers([=](FetchedPartition& fetched) {
    fetched.batches = fetched.batches.Subcord(0, BytesBelow(fetched.batches, end) + 1);
  });
}

// A line for each obstacle.
std::string Moving(const Drained& response) {
  std::string text = response.stopped ? "(stopped)" : "";
  for (const wire::DrainObstacle& obstacle : response.moving) {
    absl::StrAppend(&text, obstacle.topic_name, "-", obstacle.partition_index, " ", obstacle.reason,
                    "\n");
  }
  return text;
}

// B mirrors the two partitions of A's topic, each on a broker of its own.
class CutOver : public Scenario {
 protected:
  explicit CutOver(SourceVersion version = SourceVersion::kKafka4, HostKind kind = HostKind::kKafka)
      : a(AddSource("a", {.brokers = 2, .version = version, .mirroring = false},
                    {.partitions = 2})),
        b(AddSite("b", SyncingRarely(3, kind))) {}

  template <typename Request>
  auto Send(const Request& request, int32_t broker = 2, Authorizer may = AllowAll) {
    auto answer = std::make_shared<std::optional<absl::StatusOr<typename Request::Response>>>();
    b.broker(broker).admin().Call(request, std::move(may),
                                  [answer](auto result) { *answer = std::move(result); });
    return answer;
  }

  template <typename Answer>
  auto Await(const std::shared_ptr<Answer>& answer) {
    EXPECT_TRUE(Until([&] { return answer->has_value(); }));
    return answer->value();
  }

  DrainRequest Request(int32_t wait_ms = 10'000) const {
    return {.mirror_name = mirror.name(), .wait_ms = wait_ms};
  }
  Drained Drain() { return Await(Send(Request())).value(); }

  void DrainAndOpen() {
    ASSERT_EQ(Moving(Drain()), "(stopped)");
    ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));
  }

  void ExpectHeldUpBy(absl::string_view obstacle) {
    EXPECT_TRUE(Mentions(Moving(Drain()), obstacle));
    EXPECT_NE(b.catalog().topics().at("orders").desired, state::DesiredState::kStopped);
  }

  wire::DescribedTopic DescribeOrders() {
    wire::DescribeClusterMirrorsRequest request;
    request.topics.emplace().push_back({"orders"});
    return Await(Send(request)).value().mirrors.at(0).topics.at(0);
  }
  wire::DescribedPartition Describe(int32_t index = 0) {
    return DescribeOrders().partitions.at(index);
  }
  wire::DescribedStop Report(int32_t index = 0) { return Describe(index).stop.value(); }

  const Site a;
  const Site b;
  const Partition a1 = a.partition("orders", 1);
  const Partition b1 = b.partition("orders", 1);
  const Mirror mirror = b.MirrorOf(a);
};

// The drain.

class DrainFrom : public CutOver,
                  public testing::WithParamInterface<std::tuple<SourceVersion, HostKind>> {
 protected:
  DrainFrom() : CutOver(std::get<0>(GetParam()), std::get<1>(GetParam())) {}
};

INSTANTIATE_TEST_SUITE_P(, DrainFrom,
                         testing::Values(std::tuple(SourceVersion::kKafka4, HostKind::kKafka),
                                         std::tuple(SourceVersion::kKafka21, HostKind::kRaft),
                                         std::tuple(SourceVersion::kKafka24,
                                                    HostKind::kAppendOnly)));

TEST_F(CutOver, ADrainFailsAndADescribeSaysWhyWhileTheCopyLacksTheSourcesOldestRecords) {
  PutBatches(a.orders, 3);
  Copy(b, a);
  b.broker(1).Shutdown();
  b.orders.DeleteBefore(Offset(2));
  ExpectHeldUpBy("orders-0 it lacks offsets 0 to 1, which the source still holds");
  EXPECT_TRUE(Mentions(Describe().waiting_for, "it lacks offsets 0 to 1"));
  EXPECT_EQ(Describe().lag, -1);

  b.broker(1).Restart();
  DrainAndOpen();
  EXPECT_EQ(b.orders.ReadCommitted(), a.orders.ReadCommitted());
}

TEST_F(CutOver, ADrainFailsAndADescribeSaysWhyWhileTheCopyKeepsADeletedKey) {
  a.topic_config("orders") = {{"cleanup.policy", "compact"}, {"delete.retention.ms", "10000"}};
  Put(a.orders, {.key = "deleted"});
  Copy(b, a);
  b.broker(1).Shutdown();
  world.Disconnect(a, b);
  Put(a.orders, {.key = "deleted", .tombstone = true});
  Put(a.orders, {.key = "last"});
  Wait();
  a.orders.Compact({.expire = true});
  world.Connect(a, b);
  ExpectHeldUpBy("orders-0 it keeps records at offset 0 that the source has removed");
  EXPECT_TRUE(Describe().suspect);
  EXPECT_TRUE(Mentions(Describe().waiting_for, "replica 1 must catch up"));
  EXPECT_EQ(Describe().lag, -1);

  b.broker(1).Restart();
  DrainAndOpen();
  EXPECT_EQ(b.orders.ReadCommitted(), a.orders.ReadCommitted());
}

TEST_P(DrainFrom, EndsOnceTheProducerHasWithEveryRecordAndTheLastGroupOffsets) {
  Copy(b, a);
  const auto answer = Send(Request(/*wait_ms=*/50'000));
  for (int i = 0; i < 20; ++i) {
    Put(a.orders);
    Put(a1);
    world.RunFor(absl::Milliseconds(500));
    a.orders.Consume("billing");
    a1.Consume("billing");
  }
  ASSERT_FALSE(answer->has_value());
  ASSERT_LT(GroupAt(b1, "billing"), 20);

  const Drained drained = Await(answer).value();
  EXPECT_EQ(Moving(drained), "(stopped)");
  EXPECT_EQ(drained.warnings, Values{});
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));
  for (const int32_t index : {0, 1}) {
    const Partition copy = b.partition("orders", index);
    EXPECT_EQ(copy.log().Records(), a.partition("orders", index).log().Records());
    EXPECT_EQ(GroupAt(copy, "billing"), 20);
    const wire::DescribedStop report = Report(index);
    EXPECT_EQ(report.end_offset, Offset(20));
    EXPECT_EQ(report.lag + report.aborted_count + report.clamped_count, 0);
  }
  EXPECT_TRUE(DescribeOrders().drained);
}

TEST_P(DrainFrom, TimesOutOnAForgottenProducerNamesItsPartitionAndMirroringGoesOn) {
  Copy(b, a);
  DrainRequest request = Request(/*wait_ms=*/60'000);
  request.timeout_ms = 20'000;
  const auto answer = Send(request);
  for (int i = 0; i < 20; ++i) {
    Put(a1);
    world.RunFor(absl::Seconds(1));
  }
  const Drained drained = answer->value().value();
  ASSERT_EQ(drained.moving.size(), 1) << Moving(drained);
  EXPECT_TRUE(Mentions(Moving(drained), "orders-1 the source is still being written to"));
  Put(a1);
  EXPECT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(TimesIn(b.orders, State::kStopping), 0);
}

TEST_P(DrainFrom, DoesNotHangOnATailThatCompactionEmptiedBesideABusyTopic) {
  const Partition busy = a.CreateTopic("busy");
  a.topic_config("orders")["cleanup.policy"] = "compact";
  Put(a.orders, {.key = "kept"});
  Copy(b, a);
  world.Disconnect(a, b);
  Put(a.orders, {.key = "gone", .tombstone = true});
  Wait();
  a.orders.Compact({.expire = true});
  ASSERT_EQ(a.orders.log().Summary(), "0@0");
  world.Connect(a, b);

  DrainRequest request = Request();
  request.topic_patterns = {{"orders"}};
  const auto answer = Send(request);
  for (int i = 0; i < 100 && !answer->has_value(); ++i) {
    Put(busy);
    world.RunFor(absl::Milliseconds(100));
  }
  EXPECT_EQ(Moving(Await(answer).value()), "(stopped)");
  ASSERT_TRUE(Until([&] { return b.orders.writable(); }));
  EXPECT_EQ(Report().lag, 0);
  EXPECT_EQ(b.partition("busy").state(), State::kMirroring);
}

using Draining = CutOver;

TEST_F(Draining, IsNotFooledByALagThatIsStillZero) {
  Copy(b, a);
  Wait();
  mirror.Intercept(HoldAllButProbes());
  Put(a.orders, {.records = 3});
  world.RunFor(absl::Seconds(1));
  ASSERT_EQ(Describe().lag, 0);
  const Drained drained = Await(Send(Request(/*wait_ms=*/0))).value();
  ASSERT_EQ(Moving(drained), "orders-0 the copy is behind\n");
  EXPECT_EQ(drained.moving[0].lag, 3);
}

TEST_F(Draining, WaitsForRecordsAboveTheSourcesHighWatermark) {
  Copy(b, a);
  Put(a.orders);
  // The source shows it to no consumer, as if a follower there were slow.
  mirror.Intercept(ChangeAnswers([](FetchedPartition& fetched) {
    fetched.high_watermark = Offset(0);
    fetched.batches.Clear();
  }));
  ExpectHeldUpBy("orders-0 the source holds records above its high watermark");
  mirror.Intercept({});
  DrainAndOpen();
  EXPECT_EQ(Report().end_offset, Offset(1));
}

TEST_F(Draining, TakesNoEmptyAnswerForTheEndOfATopicThatIsNotCompacted) {
  Copy(b, a);
  mirror.Intercept(WithholdFrom(Offset(0)));
  Put(a.orders);
  ExpectHeldUpBy("orders-0 the copy is behind");
}

TEST_F(Draining, WaitsForAnOpenTransaction) {
  Put(a1, {.producer = ProducerId(7), .transactional = true});
  Copy(b, a);
  ExpectHeldUpBy("orders-1 producer 7 has a transaction open since offset 0");
  ASSERT_TRUE(Ok(a1.CommitTransaction(ProducerId(7)).status()));
  DrainAndOpen();
  EXPECT_EQ(b1.ReadCommitted().size(), 1);
}

TEST_F(Draining, TakesAlongTheTopicsAndPartitionsThatNoSyncHasFound) {
  Copy(b, a);
  Wait();
  const auto answer = Send(Request());
  world.RunFor(absl::Seconds(1));
  Put(a.CreateTopic("late"), {.value = "new topic"});
  a.GrowTopic("orders", 3);
  Put(a.partition("orders", 2), {.value = "new partition"});
  ASSERT_EQ(Moving(Await(answer).value()), "(stopped)");
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));
  EXPECT_EQ(ValuesOf(b.partition("late").log().Records()), Values{"new topic"});
  EXPECT_EQ(ValuesOf(b.partition("orders", 2).log().Records()), Values{"new partition"});
}

TEST_F(Draining, SyncsConfigsOnceMore) {
  Copy(b, a);
  Wait();
  a.topic_config("orders")["retention.ms"] = "1000";
  DrainAndOpen();
  EXPECT_EQ(b.topic_config("orders")["retention.ms"], "1000");
}

TEST_F(Draining, NamesASourceTopicThatCannotBeMirroredUnlessItIsNotSelected) {
  Copy(b, a);
  a.CreateTopic("taken");
  b.CreateTopic("taken");
  ExpectHeldUpBy("taken--1 cannot mirror it: a local topic has this name");
  DrainRequest request = Request();
  request.topic_patterns = {{"orders"}};
  EXPECT_TRUE(Await(Send(request)).value().stopped);
}

TEST_F(Draining, NamesWhatKeepsItFromKnowing) {
  Put(a.orders);
  a.orders.CommitOffset("billing", Offset(0));
  Copy(b, a);
  world.Disconnect(a, b);
  ExpectHeldUpBy("cannot sync the source's topics");
  world.Connect(a, b);

  a.orders.Consume("billing");
  b.BeforeMutation(Refuse(Mutation::kCommitGroupOffsets, RetriableError("no coordinator")));
  ExpectHeldUpBy("orders-0 cannot sync the group offsets: no coordinator");
  b.BeforeMutation(nullptr);

  ASSERT_TRUE(Ok(mirror.Pause()));
  ExpectHeldUpBy("orders-0 it is PAUSED\norders-1 it is PAUSED");
  ASSERT_TRUE(Ok(mirror.Resume()));

  mirror.Intercept({.describe_cluster = [](auto&) { return Delivery::kHold; }});
  ExpectHeldUpBy("the time ran out");
  mirror.Intercept({});
  mirror.ReleaseReplies();
  DrainAndOpen();
}

TEST_F(Draining, WaitsForASourceBrokerThatDoesNotListItsGroups) {
  Put(a.orders);
  Copy(b, a);
  a.orders.Consume("billing");
  mirror.Intercept({.list_groups = [](absl::StatusOr<GroupList>& list) {
    list = GroupList{.unanswered = {"broker 1 is unreachable"}};
    return Delivery::kDeliver;
  }});
  ExpectHeldUpBy("a source broker has not listed its groups: broker 1 is unreachable");
  mirror.Intercept({});
  DrainAndOpen();
  EXPECT_EQ(b.orders.group_offset("billing").value().offset, a.orders.log().end);
}

TEST_F(Draining, AsksForAGroupThatNoBrokerListsAnyMore) {
  Put(a.orders);
  a.orders.CommitOffset("billing", Offset(0));
  Copy(b, a);
  ASSERT_TRUE(Until([&] { return b.orders.group_offset("billing").has_value(); }));
  mirror.Intercept({.list_groups = [](absl::StatusOr<GroupList>& list) {
    list = GroupList();
    return Delivery::kDeliver;
  }});
  a.orders.Consume("billing");
  DrainAndOpen();
  EXPECT_EQ(b.orders.group_offset("billing").value().offset, a.orders.log().end);
}

TEST_F(Draining, WaitsForAPartitionWithoutALeader) {
  Copy(b, a);
  b.broker(2).Shutdown();
  b.broker(0).Shutdown();
  b.broker(1).Shutdown();
  b.broker(2).Restart();
  b.MoveShards(2);
  ASSERT_EQ(b.orders.leader(), -1);
  ExpectHeldUpBy("orders-0 it has no leader here");
}

TEST_F(Draining, SeesAnUncleanElectionThatLeftTheSourceAsLongAsItWas) {
  Copy(b, a);
  a.broker(1).Shutdown();
  Put(a.orders);
  ASSERT_TRUE(Until([&] { return b.orders.log().end == Offset(1); }));
  SwitchLeaderUncleanly(a, 1);
  Put(a.orders);
  a.broker(0).Restart();
  ExpectHeldUpBy("orders-0 it is FAILED: the source's log has diverged");
}

TEST_F(Draining, LosesNothingWheneverALeaderChangesOnEitherSide) {
  for (int step = 0; step < 30; ++step) {
    SCOPED_TRACE(step);
    Copy(b, a, {{"mirror.alignment", "search"}});
    Put(a.orders);
    DrainRequest request = Request();
    request.quiet_ms = 100;
    a.orders.CommitOffset("billing", Offset(step));
    const auto answer = Send(request);
    world.RunFor(absl::Milliseconds(10) * step);
    const Partition& moved = step % 2 == 0 ? a.orders : b.orders;
    moved.Elect(moved.in_sync().at(step / 2 % moved.in_sync().size()));
    ASSERT_EQ(Moving(Await(answer).value()), "(stopped)");
    ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));
    ASSERT_EQ(b.orders.log().Records(), a.orders.log().Records());
    ASSERT_EQ(GroupAt(b.orders, "billing"), step);
  }
}

TEST_F(Draining, MayBeRepeatedWithoutTheSourceAndDoesNotVouchForAPlainStop) {
  Copy(b, a);
  DrainAndOpen();
  world.Disconnect(a, b);
  const Drained again = Drain();
  EXPECT_TRUE(again.stopped && again.warnings.empty());
  EXPECT_EQ(again.topics.at(0).topic_name, "orders");

  world.Connect(a, b);
  FailOver(Copy(b, a));
  EXPECT_TRUE(Mentions(Drain().warnings.at(0), "stopped without a drain"));
  EXPECT_FALSE(DescribeOrders().drained);
}

TEST_F(Draining, StopsNothingAfterAMistakeOrWithoutTheRights) {
  Copy(b, a);
  DrainRequest request = Request();
  request.topic_patterns = {{"orders", "ordrs"}};
  const Drained typo = Await(Send(request)).value();
  EXPECT_FALSE(typo.stopped);
  ASSERT_EQ(typo.topics.size(), 1);
  EXPECT_EQ(typo.topics[0].error.code, ErrorCode::kTopicNotInClusterMirror);

  request = Request();
  request.quiet_ms = request.timeout_ms;
  EXPECT_TRUE(Mentions(Await(Send(request)).status().ToString(), "quiet period"));
  EXPECT_EQ(ErrorCodeOf(Await(Send(DrainRequest{.mirror_name = "none"})).status()),
            ErrorCode::kUnknownClusterMirror);

  const auto all_but = [](Acl::Resource denied) {
    return [=](Acl::Operation, Acl::Resource resource, absl::string_view) {
      return resource != denied;
    };
  };
  EXPECT_EQ(ErrorCodeOf(Await(Send(Request(), 0, all_but(Acl::Resource::kClusterMirror))).status()),
            ErrorCode::kClusterMirrorAuthorizationFailed);
  const auto only_mirrors = [](Acl::Operation, Acl::Resource resource, absl::string_view) {
    return resource == Acl::Resource::kClusterMirror;
  };
  EXPECT_EQ(Await(Send(Request(), 0, only_mirrors)).value().topics.at(0).error.code,
            ErrorCode::kTopicAuthorizationFailed);
  EXPECT_EQ(
      ErrorCodeOf(
          Await(Send(wire::CheckDrainedRequest(), 0, all_but(Acl::Resource::kCluster))).status()),
      ErrorCode::kClusterAuthorizationFailed);
  EXPECT_EQ(TimesIn(b.orders, State::kStopping), 0);
  EXPECT_TRUE(Await(Send(Request(), 0, all_but(Acl::Resource::kCluster))).value().stopped);
}

TEST_F(Draining, AsksTheSourceFewQuestionsHoweverManyPartitionsAreBehind) {
  a.GrowTopic("orders", 200);
  Copy(b, a);
  Wait();
  mirror.Intercept(HoldAllButProbes());
  for (int32_t index = 0; index < 200; ++index) Put(a.partition("orders", index));
  world.RunFor(absl::Seconds(1));
  const int64_t fetches = mirror.fetches_served();
  EXPECT_EQ(Await(Send(Request(/*wait_ms=*/0))).value().moving.size(), 200);
  EXPECT_LT(mirror.fetches_served() - fetches, 50);
}

// The stop's report.

class StopReport : public CutOver {
 protected:
  void Write(const Partition& partition, int64_t producer) {
    Put(partition, {.producer = ProducerId(producer), .transactional = true});
  }
  void Commit(const Partition& partition, int64_t producer) {
    EXPECT_TRUE(Ok(partition.CommitTransaction(ProducerId(producer)).status()));
  }

  // Producer 1's second COMMIT has reached only partition 0. Producer 2's second is yet to come.
  void TearATransaction() {
    for (const int64_t producer : {1, 2}) {
      Write(a.orders, producer);
      Commit(a.orders, producer);
      Write(a1, producer);
    }
    Write(a.orders, 1);
    Commit(a.orders, 1);
    Copy(b, a);
  }

  void ExpectTheTornTransaction() {
    const wire::DescribedStop report = Report(1);
    EXPECT_EQ(report.end_offset, Offset(2));
    ASSERT_EQ(report.aborted.size(), 2);
    EXPECT_EQ(report.aborted_count, 2);
    EXPECT_EQ(report.aborted[0].producer_id, ProducerId(1));
    EXPECT_EQ(report.aborted[0].committed_on, "orders-0");
    EXPECT_EQ(report.aborted[1].first_offset, Offset(1));
    EXPECT_EQ(report.aborted[1].committed_on, "");
    EXPECT_EQ(Report(0).aborted_count, 0);
  }
};

TEST_F(StopReport, ListsEachAbortAndFlagsTheProducerThatCommittedElsewhere) {
  TearATransaction();
  // Too much has followed for the stop to find the commit in the log.
  PutBatches(a.orders, 100, {.value_bytes = 2000});
  ASSERT_TRUE(CatchesUp(mirror));
  a.Crash();
  EXPECT_FALSE(Describe().stop.has_value());
  FailOver(mirror);
  ExpectTheTornTransaction();

  b1.Elect(0);
  FailOver(mirror);
  ExpectTheTornTransaction();
}

TEST_F(StopReport, FlagsACommitThatAnEarlierLeaderCopied) {
  TearATransaction();
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  a.Crash();
  b.orders.Elect(2);
  FailOver(mirror);
  ExpectTheTornTransaction();
}

TEST_F(StopReport, FlagsACommitInATopicThatIsNotDescribed) {
  const Partition other = a.CreateTopic("payments");
  Write(a.orders, 1);
  Write(other, 1);
  Commit(other, 1);
  FailOver(Copy(b, a));
  EXPECT_EQ(Report().aborted.at(0).committed_on, "payments-0");
}

TEST_F(StopReport, DoesNotTakeTheLateMarkerOfTheEpochBeforeForACommit) {
  // Under transaction version 2 each marker raises the epoch.
  Write(a.orders, 1);
  Put(a1, {.producer = ProducerId(1), .producer_epoch = 1, .transactional = true});
  const wire::ControlBatch marker{.type = wire::ControlType::kCommit,
                                  .offset = Offset(1),
                                  .leader_epoch = LeaderEpoch(0),
                                  .timestamp_ms = absl::ToUnixMillis(a.now() + absl::Hours(1)),
                                  .producer_id = ProducerId(1),
                                  .producer_epoch = 1};
  ASSERT_TRUE(Ok(a.orders.ProduceRaw(absl::Cord(wire::EncodeControlBatch(marker)))));
  FailOver(Copy(b, a));
  EXPECT_EQ(Report(1).aborted.at(0).committed_on, "");
}

class StopReportAfterACrash : public StopReport, public testing::WithParamInterface<int> {};

INSTANTIATE_TEST_SUITE_P(, StopReportAfterACrash, testing::Range(2, 17));

TEST_P(StopReportAfterACrash, IsWhole) {
  TearATransaction();
  Wait();
  a.Crash();
  b.CrashAfterMutations(GetParam());
  ASSERT_TRUE(Ok(mirror.Stop()));
  Wait();
  int crashed = 0;
  for (const int32_t broker : {0, 1, 2}) {
    if (b.broker(broker).up()) continue;
    ++crashed;
    b.broker(broker).Restart();
  }
  EXPECT_EQ(crashed, 1);
  ASSERT_TRUE(Until([&] { return mirror.Stopped(); }));
  ExpectTheTornTransaction();
}

TEST_F(StopReport, CountsWhatASourceWithheldAsLag) {
  Copy(b, a);
  mirror.Intercept(WithholdFrom(Offset(0)));
  PutBatches(a.orders, 3);
  Wait();
  EXPECT_EQ(b.orders.status().value().lag, 3);
  FailOver(mirror);
  EXPECT_EQ(Report().lag, 3);
}

TEST_F(StopReport, NamesAGroupThatAStopLeftAloneBecauseItHasMembers) {
  PutBatches(a.orders, 5);
  Copy(b, a);
  b.SetGroupActive("early", true);
  a.orders.CommitOffset("early", Offset(4));
  Wait();
  FailOver(mirror);
  ASSERT_EQ(Report().clamped.size(), 1);
  const auto [group, on_source, stored] = Report().clamped[0];
  EXPECT_EQ(group, "early");
  EXPECT_EQ(on_source, Offset(4));
  EXPECT_FALSE(stored.known());
}

TEST_F(StopReport, GivesTheLastKnownLagAndTheGroupsThatWereClamped) {
  PutBatches(a.orders, 12, {.records = 10});
  a.orders.CommitOffset("ahead", Offset(100));
  a.orders.CommitOffset("behind", Offset(50));
  mirror.Intercept(StallAt(Offset(60)));
  Start(b, a);
  ASSERT_TRUE(Until([&] { return b.orders.exists() && GroupAt(b.orders, "ahead") == 60; }));
  b.orders.CommitOffset("local", Offset(70));
  a.Crash();
  Wait();
  FailOver(mirror);
  b.orders.Elect(1);

  const wire::DescribedStop report = Report();
  EXPECT_EQ(report.end_offset, Offset(60));
  EXPECT_EQ(report.lag, 60);
  EXPECT_NEAR(report.lag_age_ms, 30'000, 2000);
  std::string clamped;
  for (const auto& [group, from, to] : report.clamped) {
    absl::StrAppend(&clamped, group, " ", from.value(), ">", to.value(), ";");
  }
  EXPECT_EQ(clamped, "ahead 100>60;local -1>60;");
  EXPECT_EQ(report.clamped_count, 2);
}

TEST_F(StopReport, DoesNotGuessALagThatOnlyAnEarlierLeaderKnew) {
  Copy(b, a);
  Wait();
  PutBatches(a.orders, 3);
  ASSERT_TRUE(CatchesUp(mirror));
  a.Crash();
  b.orders.Elect(1);
  FailOver(mirror);
  EXPECT_EQ(Report().end_offset, Offset(3));
  EXPECT_EQ(Report().lag, -1);
}

TEST_F(StopReport, CountsWhatItsListsLeaveOut) {
  Copy(b, a);
  Wait();
  for (int i = 0; i < 40; ++i) {
    Write(a.orders, i);
    b.orders.CommitOffset(absl::StrCat(i, std::string(1000, 'g')), Offset(99));
  }
  ASSERT_TRUE(CatchesUp(mirror));
  FailOver(mirror);
  const wire::DescribedStop report = Report();
  EXPECT_EQ(report.aborted.size(), state::kReportEntriesMax);
  EXPECT_EQ(report.aborted_count, 40);
  EXPECT_EQ(report.clamped.size(), state::kReportEntriesMax);
  EXPECT_EQ(report.clamped_count, 40);
  EXPECT_EQ(report.clamped.at(0).group_id.size(), state::kReportedGroupBytesMax);
}

// The describe.

using Description = CutOver;

TEST_F(Description, GivesTheLagInTimeFromWhenTheCopyWasLastLevel) {
  Put(a.orders);
  Copy(b, a);
  world.RunFor(absl::Minutes(10));
  EXPECT_EQ(Describe().lag_ms, 0);
  EXPECT_EQ(Describe().copied_bytes, a.orders.log().bytes.size());

  mirror.Intercept(StallAt(Offset(1)));
  Put(a.orders, {.records = 2});
  world.RunFor(absl::Seconds(3));
  EXPECT_EQ(Describe().lag, 2);
  EXPECT_NEAR(Describe().lag_ms, 3500, 600) << "the last batch is ten minutes old";
}

TEST_F(Description, GivesTheLagInTimeOfAFirstCopyFromItsTimestamps) {
  const auto stamped = [&](int64_t offset, absl::Duration age) {
    const wire::Record record{.offset = Offset(offset),
                              .timestamp_ms = absl::ToUnixMillis(b.now() - age)};
    return absl::Cord(*wire::EncodeBatch(
        {.base_offset = Offset(offset), .leader_epoch = LeaderEpoch(0), .records = {record}}));
  };
  ASSERT_TRUE(Ok(a.orders.ProduceRaw(stamped(0, absl::Hours(2)))));
  ASSERT_TRUE(Ok(a.orders.ProduceRaw(stamped(1, absl::Hours(1)))));
  mirror.Intercept(StallAt(Offset(0)));
  Start(b, a);
  world.RunFor(absl::Seconds(2));
  EXPECT_EQ(Describe().lag, 2);
  EXPECT_EQ(Describe().lag_ms, -1);
  mirror.Intercept(StallAt(Offset(1)));
  world.RunFor(absl::Seconds(1));
  EXPECT_NEAR(Describe().lag_ms, 7'200'000, 5000);
}

TEST_F(Description, KnowsNoLagWithoutFetches) {
  Copy(b, a);
  const auto expect_unknown = [&] {
    const wire::DescribedPartition partition = Describe();
    EXPECT_EQ(partition.lag, -1);
    EXPECT_EQ(partition.lag_ms, -1);
    EXPECT_GT(partition.last_fetch_age_ms, 29'000);
    EXPECT_FALSE(b.orders.status()->lag.has_value());
  };
  Wait();
  mirror.Intercept(HoldFetches());
  Wait();
  expect_unknown();
  ASSERT_TRUE(Ok(mirror.Pause()));
  expect_unknown();
}

TEST_F(Description, NamesLostRanges) {
  Put(a.orders);
  Copy(b, a);
  world.Disconnect(a, b);
  PutBatches(a.orders, 5);
  Wait();
  EXPECT_TRUE(Mentions(Describe().waiting_for, "the source"));
  a.orders.DeleteBefore(Offset(4));
  world.Connect(a, b);
  Wait();
  const std::vector<OffsetRange> lost = Describe().lost;
  ASSERT_EQ(lost.size(), 1);
  EXPECT_EQ((OffsetRange{lost[0].begin, lost[0].end}), (OffsetRange{Offset(1), Offset(4)}));
}

TEST_F(Description, ShowsOnlyWhatTheLastStartCut) {
  FailOver(Copy(b, a));
  FailOver(Copy(b, a));
  ASSERT_EQ(Describe().cut.value().end, Offset(1));
  Put(b.orders);

  b.BeforeMutation(Refuse(Mutation::kStoreRecords, RetriableError("no coordinator")));
  Start(b, a);
  const wire::DescribedPartition waiting = Describe();
  EXPECT_FALSE(waiting.aligned || waiting.cut || waiting.stop);
  b.BeforeMutation(nullptr);
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_TRUE(Describe().aligned);
  EXPECT_EQ(Describe().cut.value().end, Offset(2));
}

}  // namespace
}  // namespace kmirror::scenarios
