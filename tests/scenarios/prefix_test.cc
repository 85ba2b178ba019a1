// Two sources with the same names share a destination.
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/zero_loss/switchover.h"
#include "kmirror/zero_loss/synchronous.h"
#include "tests/scenarios/bank.h"

namespace kmirror::scenarios {
namespace {

Acl AllowApp(Acl::Resource resource, const char* name,
             Acl::Pattern pattern = Acl::Pattern::kLiteral) {
  return {resource, name, pattern, "User:app", "*", Acl::Operation::kAll, Acl::Permission::kAllow};
}

class Prefix : public Scenario {
 protected:
  Mirror Gather(const Site& from) {
    return Copy(hub, from, {{"topics.prefix", from.name() + "."}});
  }
  static Properties Stripping(const Site& to) {
    return {{"source.topics.prefix", to.name() + "."}};
  }

  const Site east = AddSource("east", {.brokers = 2});
  const Site west = AddSource("west");
  const Site hub = AddSite("hub", {.brokers = 2});
  const Partition of_east = hub.partition("east.orders");
  const Partition of_west = hub.partition("west.orders");
};

TEST_F(Prefix, BothSourcesFailOverAndBackWithTheirGroups) {
  Put(east.orders, {.values = {"e1", "e2"}});
  Put(west.orders, {.values = {"w1", "w2"}});
  Wait();
  east.orders.CommitOffset("app", Offset(1));
  west.orders.CommitOffset("app", Offset(2));
  const Mirror from_east = Gather(east);
  const Mirror from_west = Gather(west);
  Wait();

  FailOver(from_east);
  hub.SetGroupActive("east.app", true);
  Put(of_east, {.value = "e3"});
  Put(west.orders, {.value = "w3"});
  Wait();
  EXPECT_EQ(ValuesOf(of_east.Consume("east.app")), (Values{"e2", "e3"}));
  EXPECT_EQ(ValuesOf(west.orders.Consume("app")), Values{"w3"});
  Wait();
  FailOver(from_west);
  EXPECT_EQ(GroupAt(of_west, "west.app"), 3);
  Put(of_west, {.value = "w4"});

  const Mirror to_east = Copy(east, hub, Stripping(east));
  const Mirror to_west = Copy(west, hub, Stripping(west));
  Wait();
  FailOver(to_east);
  FailOver(to_west);
  EXPECT_EQ(ValuesOf(east.orders.ReadCommitted()), (Values{"e1", "e2", "e3"}));
  EXPECT_EQ(ValuesOf(east.orders.Consume("app")), Values());
  EXPECT_EQ(ValuesOf(west.orders.Consume("app")), Values{"w4"});
  EXPECT_EQ(Preserved(east.orders), Values());
  EXPECT_EQ(east.catalog().topics().size(), 1);
}

TEST_F(Prefix, AFailbackDeletesAGroupThatWasDeletedMeanwhile) {
  Put(east.orders);
  east.orders.CommitOffset("app", Offset(1));
  const Mirror from_east = Gather(east);
  Wait();
  FailOver(from_east);
  of_east.DeleteOffset("east.app");
  Copy(east, hub, Stripping(east));
  Wait();
  EXPECT_EQ(GroupAt(east.orders, "app"), -1);
}

TEST_F(Prefix, ACopyIsCompactedByItsSourcesSettings) {
  east.topic_config("orders")["cleanup.policy"] = "compact";
  for (const char* value : {"old", "new"}) Put(east.orders, {.key = "k", .value = value});
  Gather(east);
  Wait();
  of_east.Clean();
  EXPECT_EQ(ValuesOf(of_east.ReadCommitted()), Values{"new"});
}

TEST_F(Prefix, AclsReachOnlyTheirOwnSourcesNames) {
  using enum Acl::Resource;
  east.acls() = {AllowApp(kTopic, "*"), AllowApp(kGroup, "app"),
                 AllowApp(kTransactionalId, "app-", Acl::Pattern::kPrefixed)};
  const std::vector<Acl> original = east.acls();
  Gather(west);
  const Mirror from_east = Gather(east);
  Wait();
  EXPECT_TRUE(std::ranges::is_permutation(
      hub.acls(),
      std::vector{AllowApp(kTopic, "east.", Acl::Pattern::kPrefixed), AllowApp(kGroup, "east.app"),
                  AllowApp(kTransactionalId, "east.app-", Acl::Pattern::kPrefixed)}));

  FailOver(from_east);
  std::erase(hub.acls(), AllowApp(kGroup, "east.app"));
  hub.acls().push_back(AllowApp(kGroup, "east.new"));
  hub.acls().push_back(AllowApp(kGroup, "west.app"));
  Copy(east, hub, Stripping(east));
  Wait();
  EXPECT_TRUE(std::ranges::is_permutation(
      east.acls(), std::vector{original[0], original[2], AllowApp(kGroup, "new")}));
}

TEST_F(Prefix, NeitherSourceChangesOrGetsTheOthersQuotas) {
  const auto rate = [](const char* user, double value) {
    return Quota{{.user = {QuotaEntity::Part::Kind::kNamed, user}}, "producer_byte_rate", value};
  };
  east.quotas() = {rate("both", 1), rate("eve", 2)};
  west.quotas() = {rate("both", 1)};
  Gather(east);
  const Mirror from_west = Gather(west);
  Wait();
  FailOver(from_west);
  east.quotas() = {rate("both", 3), rate("eve", 2)};
  Wait();
  EXPECT_TRUE(
      std::ranges::is_permutation(hub.quotas(), std::vector{rate("both", 1), rate("eve", 2)}));
  Copy(west, hub, Stripping(west));
  Wait();
  EXPECT_EQ(west.quotas(), std::vector{rate("both", 1)});
}

TEST_F(Prefix, APatternNeverMatchesIt) {
  east.CreateTopic("easter");
  const Mirror mirror = hub.MirrorOf(east);
  ASSERT_TRUE(Ok(mirror.Create({{"topics.prefix", "east."}})));
  ASSERT_TRUE(Ok(mirror.Start("east.*")));
  Wait();
  EXPECT_TRUE(hub.partition("east.easter").exists());
  EXPECT_FALSE(of_east.exists());
}

TEST_F(Prefix, FiltersGoByTheNamesWithoutIt) {
  east.CreateTopic("scratch");
  east.CreateTopic("__own");
  east.orders.CommitOffset("app", Offset(0));
  east.orders.CommitOffset("console", Offset(0));
  Copy(hub, east,
       {{"topics.prefix", "east."},
        {"topics.exclude", "__.*,scratch"},
        {"groups.exclude", "console"}});
  Wait();
  EXPECT_EQ(hub.catalog().topics().size(), 1);
  EXPECT_EQ(GroupAt(of_east, "east.app"), 0);
  EXPECT_EQ(GroupAt(of_east, "east.console"), -1);
}

TEST_F(Prefix, AStartTakesEitherNameAndAStopOnlyThisClusters) {
  east.CreateTopic("other");
  const Mirror mirror = hub.MirrorOf(east);
  ASSERT_TRUE(Ok(mirror.Create({{"topics.prefix", "east."}})));
  EXPECT_TRUE(Ok(mirror.Start("orders")));
  EXPECT_TRUE(Ok(mirror.Start("east.other")));
  EXPECT_TRUE(Mentions(mirror.Start("absent").ToString(), "does not exist on the source"));
  EXPECT_TRUE(Mentions(mirror.Stop("orders").ToString(), "which calls it 'east.orders'"));
  EXPECT_TRUE(Ok(mirror.Stop("east.orders")));
}

TEST_F(Prefix, ANameThatBothClustersHaveIsThisClusters) {
  east.CreateTopic("east.orders");
  const Mirror mirror = hub.MirrorOf(east);
  ASSERT_TRUE(Ok(mirror.Create({{"topics.prefix", "east."}})));
  ASSERT_TRUE(Ok(mirror.Start("east.orders")));
  Wait();
  EXPECT_TRUE(of_east.exists());
  EXPECT_FALSE(hub.partition("east.east.orders").exists());
}

TEST_F(Prefix, ItIsCheckedAndCannotChange) {
  const Mirror mirror = hub.MirrorOf(east);
  EXPECT_TRUE(
      Mentions(mirror.Create({{"topics.prefix", "east/"}}).ToString(), "topics.prefix: use"));
  EXPECT_TRUE(Mentions(mirror.Create({{"topics.prefix", "__"}}).ToString(), "Kafka's own"));
  Gather(east);
  EXPECT_TRUE(Mentions(mirror.Alter({{"topics.prefix", "e."}}).ToString(), "cannot change"));
}

TEST_F(Prefix, AFailbackThatForgetsItIsToldSo) {
  FailOver(Gather(east));
  const Mirror back = east.MirrorOf(hub);
  ASSERT_TRUE(Ok(back.Create()));
  EXPECT_TRUE(Mentions(back.Start().ToString(), "source.topics.prefix"));
  EXPECT_TRUE(east.catalog().topics().empty());
}

TEST_F(Prefix, AStopKeepsTransactionsAndTheirOffsetsWhole) {
  const Partition output = east.CreateTopic("output");
  const Partition audit = east.CreateTopic("audit");
  const TransactionalProducer job = east.StartProducer("job");
  Put(east.orders, {.values = {"1", "2"}});
  const Mirror mirror = Gather(east);
  Wait();
  for (const int64_t number : {1, 2}) {
    if (number == 2) mirror.Intercept(Withhold({"audit"}));
    job.Send(output, {.value = absl::StrCat(number)});
    job.Send(audit, {.value = absl::StrCat(number)});
    job.SendOffset(east.orders, "job", Offset(number));
    job.Commit();
    world.RunFor(absl::Seconds(10));
  }
  ASSERT_EQ(GroupAt(of_east, "east.job"), 2);
  world.Disconnect(east, hub);
  FailOver(mirror);
  Wait();
  EXPECT_EQ(CommittedIn(hub, "east.output"), "1");
  EXPECT_EQ(GroupAt(of_east, "east.job"), 1);
  EXPECT_EQ(hub.TornTransaction(), "");
}

TEST_F(Prefix, ASynchronousMirrorSwitchesOverAndBack) {
  const Mirror mirror = Gather(east);
  const Mirror back = east.MirrorOf(hub);
  ASSERT_TRUE(Ok(back.Create(Stripping(east))));
  ASSERT_TRUE(
      Ok(zero_loss::TurnSynchronousOn(hub.ToolLinks(), {mirror.name(), false, 7}).status()));
  east.orders.Send({.value = "e"});
  ASSERT_TRUE(Until([&] { return !east.orders.acknowledged().empty(); }));

  ASSERT_TRUE(
      Ok(zero_loss::SwitchOver(hub.ToolLinks(), {.mirror = mirror.name(), .reverse = back.name()})
             .status()));
  EXPECT_FALSE(east.orders.writable());
  Put(of_east, {.value = "h"});
  ASSERT_TRUE(
      Ok(zero_loss::SwitchOver(east.ToolLinks(), {.mirror = back.name(), .reverse = mirror.name()})
             .status()));
  EXPECT_EQ(ValuesOf(east.orders.ReadCommitted()), (Values{"e", "h"}));
  EXPECT_FALSE(of_east.writable());
}

TEST_F(Prefix, ASwitchoverTurnsBackOnlyItsOwnTopicThoughAnothersCopyHasThatName) {
  east.CreateTopic("east.orders");
  const Mirror mirror = Gather(east);
  const Mirror back = east.MirrorOf(hub);
  ASSERT_TRUE(Ok(back.Create(Stripping(east))));

  const zero_loss::SwitchoverOptions one{
      .mirror = mirror.name(), .topics = Values{"east.east.orders"}, .reverse = back.name()};
  ASSERT_TRUE(Ok(zero_loss::SwitchOver(hub.ToolLinks(), one).status()));

  EXPECT_FALSE(east.partition("east.orders").writable());
  EXPECT_TRUE(east.orders.writable());
}

TEST_F(Prefix, ASwitchoverClosesAStockSourceByItsOwnNames) {
  const Site old = AddSource("old", {.mirroring = false, .authorizer = true});
  old.acls() = {AllowApp(Acl::Resource::kTopic, "orders")};
  const Mirror mirror = Gather(old);
  ASSERT_TRUE(Ok(zero_loss::SwitchOver(hub.ToolLinks(), {.mirror = mirror.name()}).status()));
  EXPECT_FALSE(old.orders.Produce().ok());
  EXPECT_TRUE(hub.partition("old.orders").Produce().ok());
}

}  // namespace
}  // namespace kmirror::scenarios
