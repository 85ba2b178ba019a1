// A copy takes writes on the source's terms, or the operator is told what it cannot honour.
#include <string>

#include "gtest/gtest.h"
#include "tests/mirror_lib/audit_channel.h"
#include "tests/mirror_lib/cut_over_fixture.h"

namespace kmirror {
namespace {

class Durability : public CutOverFixture {
 protected:
  const Properties careful = {{"min.insync.replicas", "2"},
                              {"unclean.leader.election.enable", "false"},
                              {"message.timestamp.type", "LogAppendTime"}};
};

TEST_F(Durability, AStopRightAfterTheStartFindsTheSettingsThere) {
  a.topic_config("orders") = careful;
  ASSERT_EQ(mirror.Create(), kOk);
  ASSERT_EQ(mirror.Start(), kOk);
  EXPECT_EQ(b.topic_config("orders"), careful);
}

TEST_F(Durability, TheDryRunTheStartAndTheDrainNameEveryKeyThatIsNotHonoured) {
  const testkit::Cluster small = Add("small", {.refused_settings = {"flush.ms", "preallocate"}});
  const testkit::Mirror to_small = small.MirrorOf(b);
  Properties config = careful;
  config.insert({{"flush.ms", "1"}, {"preallocate", "true"}, {"remote.storage.enable", "true"}});
  b.CreateTopic("ledger", {.config = config});
  ASSERT_EQ(to_small.Create(), kOk);

  const auto plan = audit::DryRunStart(ChannelTo(world, small.broker(0)), StartOf(to_small));
  const std::string planned = absl::StrJoin(plan.value().at(0).warnings, "\n");
  const std::string started =
      absl::StrJoin(Call(small.broker(0).admin(), StartOf(to_small))->warnings, "\n");
  EXPECT_EQ(small.topic_config("ledger"), careful);
  for (const std::string& said : {planned, started, Drain(small, to_small)}) {
    for (const char* key : {"flush.ms=1", "preallocate=true", "remote.storage.enable=true",
                            "replication.factor=3", "min.insync.replicas=2"}) {
      EXPECT_TRUE(Has(said, key));
    }
  }
}

TEST_F(Durability, AFailbackKeepsTheSettingsThatTheCopyNeverHadAndTakesTheOthers) {
  const testkit::Cluster c = Add("c", {.refused_settings = {"flush.ms"}});
  a.topic_config("orders") = {{"flush.ms", "1"}, {"segment.bytes", "1000"}, {"segment.ms", "5"}};
  CatchUp(c.MirrorOf(a), {{"topic.properties.exclude", "segment.bytes,retention.ms"}});
  c.topic_config("orders")["retention.ms"] = "1000000";
  EXPECT_TRUE(Has(Drain(c, c.MirrorOf(a)), "stopped"));
  c.topic_config("orders").erase("segment.ms");
  c.topic_config("orders")["max.message.bytes"] = "99";

  CatchUp(a.MirrorOf(c));
  EXPECT_EQ(
      a.topic_config("orders"),
      (Properties{{"flush.ms", "1"}, {"segment.bytes", "1000"}, {"max.message.bytes", "99"}}));
}

TEST_F(Durability, AFailbackTakesNothingFromACopyThatNeverGotItsSettings) {
  a.topic_config("orders") = careful;
  a.DenyDescribeConfigs(true);
  CatchUp(mirror);
  FailOver(mirror);
  RunOneSync();
  CatchUp(reverse);
  EXPECT_EQ(a.topic_config("orders"), careful);

  b.topic_config("orders")["retention.ms"] = "1000000";
  RunOneSync();
  EXPECT_EQ(a.topic_config("orders")["retention.ms"], "1000000");
}

// As release 1.0.0 left it: without these settings, and with no word of that.
TEST_F(Durability, AFailbackRemovesNothingForACopyWhoseSettingsWereNeverCompared) {
  a.topic_config("orders") = careful;
  CatchUp(mirror);
  FailOver(mirror);
  b.topic_config("orders").clear();
  state::TopicRecord old = b.catalog().topics().at("orders");
  old.settings_compared = false;
  b.broker(0).metadata_log().ChangeCatalog(
      {.version = b.catalog().version() + 1, .topics = {old}},
      [](const absl::Status& status) { EXPECT_EQ(status, kOk); });
  RunOneSync();
  CatchUp(reverse);
  EXPECT_EQ(a.topic_config("orders"), careful);
}

TEST_F(Durability, AnOlderSourcesOneTimestampLimitBecomesTheTwoOfToday) {
  const std::string none = "9223372036854775807";
  const testkit::Cluster old =
      Add("old",
          {.mirroring = false, .topic_defaults = {{"message.timestamp.difference.max.ms", none}}});
  const testkit::Cluster c =
      Add("c", {.topic_defaults = {{"message.timestamp.before.max.ms", none},
                                   {"message.timestamp.after.max.ms", "3600000"}}});
  old.CreateTopic("free");
  old.CreateTopic("strict", {.config = {{"message.timestamp.difference.max.ms", "500"}}});
  CatchUp(c.MirrorOf(old));
  EXPECT_EQ(c.topic_config("free"), (Properties{{"message.timestamp.after.max.ms", none}}));
  EXPECT_EQ(c.topic_config("strict"), (Properties{{"message.timestamp.after.max.ms", "500"},
                                                  {"message.timestamp.before.max.ms", "500"}}));
}

TEST_F(Durability, ADrainWaitsForSettingsThatCannotBeStoredJustNow) {
  CatchUp(mirror);
  Refuse(testkit::Mutation::kAlterTopicConfigs, RetriableError("no controller"));
  a.topic_config("orders") = careful;
  EXPECT_TRUE(Has(Drain(b, mirror), "moving\ncannot sync the topics' configs"));
  RefuseNothing();
  EXPECT_EQ(Drain(b, mirror), "stopped");
  EXPECT_EQ(b.topic_config("orders"), careful);
}

}  // namespace
}  // namespace kmirror
