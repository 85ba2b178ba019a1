#include <algorithm>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/mirror_lib/admin_fixture.h"

namespace kmirror {
namespace {

using testkit::Cluster;
using testkit::Mutation;
using Strings = std::vector<std::string>;

Acl ReadAcl(const std::string& user) {
  return {.resource = Acl::Resource::kTopic,
          .resource_name = "orders",
          .principal = user,
          .host = "*",
          .operation = Acl::Operation::kRead,
          .permission = Acl::Permission::kAllow};
}

class Sync : public AdminFixture {
 protected:
  std::string ErrorOf(const std::string& step) {
    for (const wire::DescribedSyncStep& described : Describe().sync_steps) {
      if (described.step == step) return described.error;
    }
    return "no such step";
  }

  Strings Users() {
    Strings users;
    for (const Acl& acl : b.acls()) users.push_back(acl.principal);
    std::ranges::sort(users);
    return users;
  }
};

TEST_F(Sync, DiscoversOnlyUnderStartedPatternsAndFilters) {
  CatchUp(mirror, {{"topics.include", ".*-eu"}, {"topics.exclude", ".*-test-eu"}}, "orders.*");
  for (const char* name : {"orders-eu", "orders-us", "orders-test-eu", "stock-eu"}) {
    a.CreateTopic(name, {.partitions = 2});
  }
  a.GrowTopic("orders", 4);
  RunOneSync();
  EXPECT_EQ(b.topic("orders-eu"), a.topic("orders-eu"));
  EXPECT_EQ(b.topic("orders"), a.topic("orders"));
  EXPECT_EQ(b.catalog().topics().size(), 2);
  EXPECT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
}

TEST_F(Sync, WritesNothingWhenNothingChanged) {
  a.topic_config("orders") = {{"cleanup.policy", "compact"}};
  a.acls() = {ReadAcl("alice")};
  CatchUp(mirror);
  RunOneSync();
  const auto writes = [&] {
    return b.mutations(Mutation::kChangeCatalog) + b.mutations(Mutation::kEnsureTopics) +
           b.mutations(Mutation::kAlterTopicConfigs) + b.mutations(Mutation::kAlterAcls);
  };
  const int64_t before = writes();
  world.RunFor(absl::Minutes(1));
  EXPECT_EQ(writes(), before);
}

TEST_F(Sync, DiscoveryNeverTakesALocalTopicOrAStoppedOne) {
  const Cluster old =
      world.AddCluster("old", {.version = testkit::SourceVersion::kKafka21, .mirroring = false});
  old.CreateTopic("first");
  old.CreateTopic("second");
  CatchUp(b.MirrorOf(old));
  ASSERT_EQ(b.MirrorOf(old).Stop("first"), kOk);
  b.CreateTopic("shared");
  old.CreateTopic("shared");
  RunOneSync();
  EXPECT_TRUE(b.partition("first").Produce().ok());
  EXPECT_TRUE(b.partition("shared").Produce().ok());
  EXPECT_TRUE(Has(ErrorOf("topics"), "topic 'shared': a local topic has this name"));
}

TEST_F(Sync, DiscoversANewTopicThatHasAStoppedOnesName) {
  a.CreateTopic("scratch");
  CatchUp(mirror);
  ASSERT_EQ(mirror.Stop("scratch"), kOk);
  RunOneSync();
  a.DeleteTopic("scratch");
  b.DeleteTopic("scratch");
  a.CreateTopic("scratch");
  RunOneSync();
  EXPECT_EQ(b.topic("scratch"), a.topic("scratch"));
}

TEST_F(Sync, EndsWhenItsLastTopicIsStoppedByName) {
  CatchUp(mirror);
  ASSERT_EQ(mirror.Stop("orders"), kOk);
  a.CreateTopic("late");
  RunOneSync();
  EXPECT_FALSE(b.topic("late"));
}

TEST_F(Sync, ExcludingATopicDoesNotOpenIt) {
  CatchUp(mirror);
  ASSERT_EQ(mirror.Alter({{"topics.exclude", "orders"}}), kOk);
  RunOneSync();
  EXPECT_FALSE(b.partition("orders").writable());
}

TEST_F(Sync, FinishesAStartThatCouldNotCreateItsTopic) {
  ASSERT_EQ(mirror.Create(), kOk);
  Refuse(Mutation::kEnsureTopics, RetriableError("no controller"));
  EXPECT_TRUE(Has(Start(b, mirror)["orders"].message(), "no controller"));
  RefuseNothing();
  EXPECT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
}

TEST_F(Sync, CopiesConfigsAndTheirRemovalButNotExcludedOnes) {
  a.topic_config("orders") = {{"retention.ms", "1000"}, {"segment.ms", "5"}, {"flush.ms", "1"}};
  CatchUp(mirror, {{"topic.properties.exclude", "flush.ms"}});
  EXPECT_EQ(b.topic_config("orders"), (Properties{{"retention.ms", "1000"}, {"segment.ms", "5"}}));
  b.topic_config("orders")["flush.ms"] = "2";
  a.topic_config("orders") = {{"retention.ms", "2000"}, {"remote.storage.enable", "true"}};
  RunOneSync();
  EXPECT_EQ(b.topic_config("orders"), (Properties{{"retention.ms", "2000"}, {"flush.ms", "2"}}));
}

TEST_F(Sync, APausedTopicGrowsButKeepsItsConfig) {
  CatchUp(mirror);
  ASSERT_EQ(mirror.Pause(), kOk);
  world.RunFor(absl::Seconds(1));
  a.topic_config("orders") = {{"retention.ms", "1"}};
  a.GrowTopic("orders", 2);
  RunOneSync();
  EXPECT_EQ(b.topic("orders")->partition_count, 2);
  EXPECT_EQ(b.topic_config("orders"), Properties());
}

TEST_F(Sync, RecordsTheDeleteRetentionOfACompactedTopic) {
  const auto recorded = [&](Properties config) {
    a.topic_config("orders") = std::move(config);
    RunOneSync();
    return b.catalog().topics().at("orders").delete_retention_ms;
  };
  CatchUp(mirror, {{"topic.properties.exclude", ".*"}});
  EXPECT_EQ(recorded({{"cleanup.policy", "compact"}}), 86'400'000);
  EXPECT_EQ(recorded({{"cleanup.policy", "delete,compact"}, {"delete.retention.ms", "99000"}}),
            99'000);
  EXPECT_EQ(recorded({{"delete.retention.ms", "99000"}}), std::nullopt);
}

TEST_F(Sync, TakesNothingFromARecreatedTopic) {
  CatchUp(mirror);
  a.DeleteTopic("orders");
  a.CreateTopic("orders", {.partitions = 2, .config = {{"retention.ms", "1"}}});
  RunOneSync();
  EXPECT_EQ(b.topic("orders")->partition_count, 1);
  EXPECT_EQ(b.topic_config("orders"), Properties());
}

TEST_F(Sync, TakesNothingFromAnotherCluster) {
  a.acls() = {ReadAcl("alice")};
  CatchUp(mirror);
  const Cluster c = world.AddCluster("c");
  c.CreateTopic("intruder");
  c.acls() = {ReadAcl("mallory")};
  world.Redirect(a, c);
  RunOneSync();
  RunOneSync();
  EXPECT_FALSE(b.topic("intruder"));
  EXPECT_EQ(Users(), Strings{"alice"});
  EXPECT_TRUE(Has(ErrorOf("topics"), "cluster id is now 'c'"));
}

TEST_F(Sync, DeletesOnlyTheAclsThatTheSourceHasHad) {
  a.acls() = {ReadAcl("leaver"), ReadAcl("both"), ReadAcl("excluded")};
  b.acls() = {ReadAcl("local"), ReadAcl("both")};
  CatchUp(mirror, {{"acls.exclude", "TOPIC;;;;excluded"}});
  EXPECT_EQ(Users(), (Strings{"both", "leaver", "local"}));
  a.acls() = {ReadAcl("joiner")};
  RunOneSync();
  EXPECT_EQ(Users(), (Strings{"joiner", "local"}));
  EXPECT_EQ(b.catalog().FindMirror("a-to-b")->created_acls, std::vector{ReadAcl("joiner")});
}

TEST_F(Sync, RevokesAnAclWhoseCreationWasNeverConfirmed) {
  CatchUp(mirror);
  Refuse(Mutation::kAlterAcls, OutcomeUnknownError("lost"), 1);
  a.acls() = {ReadAcl("alice")};
  ASSERT_TRUE(world.RunUntil([&] { return !b.acls().empty(); }));
  a.acls().clear();
  RunOneSync();
  EXPECT_EQ(Users(), Strings());
}

TEST_F(Sync, EndsWithAStopAndKeepsWhatItMade) {
  a.acls() = {ReadAcl("alice")};
  CatchUp(mirror);
  FailOver(mirror);
  a.acls() = {ReadAcl("bob")};
  a.topic_config("orders") = {{"retention.ms", "1"}};
  a.CreateTopic("late");
  RunOneSync();
  EXPECT_EQ(Users(), Strings{"alice"});
  EXPECT_EQ(b.topic_config("orders"), Properties());
  EXPECT_FALSE(b.topic("late"));
  a.Crash();
  RunOneSync();
  for (const wire::DescribedSyncStep& step : Describe().sync_steps) EXPECT_EQ(step.error, "");
}

TEST_F(Sync, AFailingStepShowsAndHoldsUpNoOther) {
  CatchUp(mirror);
  b.BeforeMutation([](int32_t /*broker*/, Mutation mutation) {
    if (mutation == Mutation::kEnsureTopics) return absl::PermissionDeniedError("over quota");
    return mutation == Mutation::kAlterTopicConfigs ? absl::InvalidArgumentError("bad value") : kOk;
  });
  a.GrowTopic("orders", 2);
  a.topic_config("orders") = {{"retention.ms", "1000"}};
  a.acls() = {ReadAcl("alice")};
  RunOneSync();
  EXPECT_TRUE(Has(ErrorOf("topics"), "over quota"));
  EXPECT_TRUE(Has(ErrorOf("configs"), "bad value"));
  EXPECT_EQ(ErrorOf("acls"), "");
  EXPECT_EQ(Users(), Strings{"alice"});
  EXPECT_GT(mirror.count(Event::kConfigSyncFailed), 0);

  RefuseNothing();
  RunOneSync();
  EXPECT_EQ(ErrorOf("topics") + ErrorOf("configs"), "");
}

TEST_F(Sync, AnotherBrokerTakesOverWithTheAclsOfTheFirst) {
  a.acls() = {ReadAcl("leaver")};
  CatchUp(mirror);
  int32_t syncer = -1;
  b.BeforeMutation([&syncer](int32_t broker, Mutation mutation) {
    if (mutation == Mutation::kAlterAcls) syncer = broker;
    return kOk;
  });
  a.acls().push_back(ReadAcl("joiner"));
  RunOneSync();
  const int32_t first = syncer;
  b.broker(first).Crash();
  a.acls() = {ReadAcl("joiner")};
  a.CreateTopic("late");
  RunOneSync();
  EXPECT_NE(syncer, first);
  EXPECT_EQ(Users(), Strings{"joiner"});
  EXPECT_TRUE(b.topic("late"));
  RefuseNothing();
}

}  // namespace
}  // namespace kmirror
