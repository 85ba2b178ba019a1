// A copy's own retention, and the settings that a topic inherits from its brokers.
#include "tests/scenarios/story.h"

namespace kmirror::scenarios {
namespace {

ClusterOptions KeepsForEver() { return {.topic_defaults = {{"retention.ms", "-1"}}}; }
ClusterOptions KeepsForASecond() {
  return {.brokers = 2, .topic_defaults = {{"retention.ms", "1000"}}};
}

TEST_F(Scenario, InheritedSettingsComeAlongSoNothingIsDeletedBeforeOrAfterAStopOrAFailback) {
  const Site a = AddSource("a", KeepsForEver());
  const Site b = AddSite("b", KeepsForASecond());
  PutBatches(a.orders, 3);
  const std::vector<wire::Record> records = a.orders.ReadCommitted();
  const Mirror mirror = Copy(b, a);
  Wait();
  // What both would inherit anyway stays inherited.
  EXPECT_EQ(b.topic_config("orders"), (Properties{{"retention.ms", "-1"}}));

  FailOver(mirror);
  b.orders.Clean();
  EXPECT_EQ(b.orders.ReadCommitted(), records);
  Copy(a, b);
  Wait();
  a.orders.Clean();
  EXPECT_EQ(a.orders.ReadCommitted(), records);
}

TEST_F(Scenario, ATopicThatIsCompactedByDefaultKeepsItsKeysAfterAStop) {
  const Site a = AddSource("a", {.topic_defaults = {{"cleanup.policy", "compact"}}});
  const Site b = AddSite("b", KeepsForASecond());
  for (const char* value : {"old", "new"}) Put(a.orders, {.key = "k", .value = value});
  const Mirror mirror = Copy(b, a);
  Wait();
  FailOver(mirror);
  b.orders.Clean();
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{"new"});
}

TEST_F(Scenario, RecordsLeaveARunningOrPausedCopyOnlyWithTheSources) {
  const Site a =
      AddSource("a", {}, {.config = {{"retention.ms", "1000"}, {"retention.bytes", "1"}}});
  const Site b = AddSite("b", {.brokers = 2});
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a);
  Wait();
  b.orders.Clean();
  ASSERT_TRUE(Ok(mirror.Pause()));
  Wait();
  b.orders.Clean();
  for (const int32_t broker : {0, 1}) EXPECT_EQ(b.orders.log(broker), a.orders.log());

  ASSERT_TRUE(Ok(mirror.Resume()));
  a.orders.Clean();
  ASSERT_TRUE(CatchesUp(mirror));
  EXPECT_EQ(b.orders.log().start, Offset(3));
}

TEST_F(Scenario, ACopyWithARetentionOfItsOwnAppliesItAndIsNotRepaired) {
  const Site a = AddSource("a", KeepsForEver());
  const Site b = AddSite("b");
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a, {{"topic.properties.exclude", "retention.ms"}});
  b.topic_config("orders")["retention.ms"] = "1000";
  Wait();
  EXPECT_EQ(b.catalog().topics().at("orders").own_retention,
            (Properties{{"retention.ms", "1000"}}));
  b.orders.Clean();
  Wait();
  EXPECT_EQ(b.orders.log().start, Offset(3));
  EXPECT_TRUE(IsComplete(mirror));

  b.topic_config("orders").erase("retention.ms");
  EXPECT_TRUE(Until([&] { return b.orders.log() == a.orders.log(); }));
}

TEST_F(Scenario, NothingIsDeletedOrCompactedUntilTheSourcesSettingsCanBeRead) {
  const Site a = AddSource("a", {}, {.config = {{"cleanup.policy", "compact"}}});
  const Site b = AddSite(
      "b", {.topic_defaults = {{"cleanup.policy", "compact,delete"}, {"retention.ms", "1"}}});
  a.DenyDescribeConfigs(true);
  for (const char* value : {"old", "new"}) Put(a.orders, {.key = "k", .value = value});
  Copy(b, a);
  Wait();
  b.orders.Clean();
  EXPECT_EQ(b.orders.log(), a.orders.log());

  a.DenyDescribeConfigs(false);
  Wait();
  b.orders.Clean();
  EXPECT_EQ(ValuesOf(b.orders.ReadCommitted()), Values{"new"});
}

TEST_F(Scenario, ATopicThatWasMadeBeforehandKeepsEverythingIfItsSettingsAreRefused) {
  const Site a = AddSource("a", {.version = SourceVersion::kKafka21, .mirroring = false});
  const Site b = AddSource("b", KeepsForASecond());
  a.DenyDescribeConfigs(true);
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a);
  FailOver(mirror);
  Wait();
  b.orders.Clean();
  EXPECT_EQ(b.orders.ReadCommitted(), a.orders.ReadCommitted());
}

TEST_F(Scenario, ARepairThatTheGroupsHoldUpSetsNothingAsideAndGoesOnCopying) {
  const Site a = AddSource("a", {.brokers = 2});
  const Site b = AddSite("b");
  PutBatches(a.orders, 2);
  const Mirror mirror = Copy(b, a);
  b.BeforeMutation(Refuse(Mutation::kClampGroupOffsets, RetriableError("a group is at work")));
  b.orders.DeleteBefore(Offset(1));
  Wait();
  Put(a.orders);
  Wait();
  EXPECT_EQ(b.orders.log().Summary(), "1@0 2@0");
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "a group is at work"));

  b.BeforeMutation(nullptr);
  ASSERT_TRUE(
      Until([&] { return b.orders.log().start == Offset(0) && b.orders.log().end > Offset(0); }));
  // A log without gaps needs no comparison, whatever becomes of the source's leader.
  a.orders.Elect(1);
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(SetAside(b.orders), Values{"1@0 2@0"});
  EXPECT_EQ(mirror.count(Event::kComparedAgain), 0);
}

TEST_F(Scenario, ATopicThatIsStoppedBeforeItsSettingsCameKeepsEverything) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", KeepsForASecond());
  PutBatches(a.orders, 3);
  b.BeforeMutation(Refuse(Mutation::kAlterTopicConfigs, RetriableError("not now")));
  const Mirror mirror = Copy(b, a);
  const std::vector<wire::Record> records = a.orders.ReadCommitted();
  a.Crash();
  FailOver(mirror);
  Wait();
  b.orders.Clean();
  EXPECT_EQ(b.orders.ReadCommitted(), records);

  b.BeforeMutation(nullptr);
  ASSERT_TRUE(Until([&] { return !b.catalog().topics().at("orders").settings_unknown; }));
  Wait();
  b.orders.Clean();
  EXPECT_EQ(b.orders.ReadCommitted(), records);
}

TEST_F(Scenario, AStartCopiesAgainWhatRetentionTookDuringTheStop) {
  const Site a = AddSource("a", {}, {.config = {{"retention.ms", "1000"}}});
  const Site b = AddSite("b");
  PutBatches(a.orders, 2);
  const Mirror mirror = Copy(b, a);
  Wait();
  Put(a.orders);
  ASSERT_TRUE(CatchesUp(mirror));
  FailOver(mirror);
  b.orders.Clean();
  ASSERT_EQ(b.orders.log().start, Offset(2));

  Start(b, a);
  ASSERT_TRUE(IsComplete(mirror));
  EXPECT_EQ(b.orders.log(), a.orders.log());
  EXPECT_EQ(SetAside(b.orders), Values{"2@0"});
  EXPECT_EQ(Preserved(b.orders), Values{"3@10:reset"});
}

TEST_F(Scenario, ACopyThatLacksTheHeadSaysSoUntilEveryReplicaIsThereToCopyItAgain) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.brokers = 2});
  PutBatches(a.orders, 3);
  const Mirror mirror = Copy(b, a);
  b.broker(1).Shutdown();
  b.orders.DeleteBefore(Offset(2));
  Put(a.orders);
  Wait();
  EXPECT_EQ(b.orders.log().Summary(), "2@0 3@0");
  EXPECT_EQ(b.orders.status()->lag, std::nullopt);
  EXPECT_EQ(WaitingFor(b.orders),
            "it lacks offsets 0 to 1, which the source still holds; replica 1 must catch up");

  b.broker(1).Restart();
  ASSERT_TRUE(IsComplete(mirror));
  for (const int32_t broker : {0, 1}) EXPECT_EQ(b.orders.log(broker), a.orders.log());
}

TEST_F(Scenario, AHostThatCannotCutGoesOnCopyingAndSaysWhatItLacks) {
  const Site a = AddSource("a");
  const Site b = AddSite("b", {.kind = HostKind::kAppendOnly});
  PutBatches(a.orders, 2);
  Copy(b, a);
  b.orders.DeleteBefore(Offset(1));
  Wait();
  Put(a.orders);
  Wait();
  EXPECT_EQ(b.orders.log().Summary(), "1@0 2@0");
  EXPECT_TRUE(Mentions(WaitingFor(b.orders), "still holds; the destination cannot copy it again"));
}

TEST_F(Scenario, AFailbackTellsTheRecordsThatWereNeverCopiedFromThoseThatTheNewSourceDeleted) {
  for (const int64_t deleted_below : {2, 5}) {
    const std::string suffix = std::to_string(deleted_below);
    const Site a = AddSource("a" + suffix);
    const Site b = AddSite("b" + suffix);
    PutBatches(a.orders, 3);
    FailOver(Copy(b, a));
    Put(a.orders);
    PutBatches(b.orders, 2);
    b.orders.DeleteBefore(Offset(deleted_below));

    Copy(a, b);
    EXPECT_EQ(a.orders.log(), b.orders.log());
    EXPECT_EQ(Preserved(a.orders), Values{"3@0"});
    EXPECT_EQ(SetAside(a.orders), Values{deleted_below == 2 ? "0@0 1@0" : "0@0 1@0 2@0"});
  }
}

}  // namespace
}  // namespace kmirror::scenarios
