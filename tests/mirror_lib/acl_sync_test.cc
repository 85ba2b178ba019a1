// Rights follow the cluster that serves, and a mirror locks nobody else out.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "kmirror/internal/sync/acl_plan.h"
#include "tests/mirror_lib/cut_over_fixture.h"

namespace kmirror {
namespace {

using Lines = std::vector<std::string>;

// Such as "app topic orders", "app group bill*" (a prefix), "app txn *" or "!app cluster x" (a
// DENY).
Acl AclOf(const std::string& line) {
  const Lines words = absl::StrSplit(line, ' ');
  const std::map<std::string, Acl::Resource> resources = {{"topic", Acl::Resource::kTopic},
                                                          {"group", Acl::Resource::kGroup},
                                                          {"txn", Acl::Resource::kTransactionalId},
                                                          {"cluster", Acl::Resource::kCluster}};
  const bool denies = words[0].starts_with('!');
  const bool prefix = words[2].size() > 1 && words[2].ends_with('*');
  return {.resource = resources.at(words[1]),
          .resource_name = words[2].substr(0, words[2].size() - (prefix ? 1 : 0)),
          .pattern = prefix ? Acl::Pattern::kPrefixed : Acl::Pattern::kLiteral,
          .principal = "User:" + words[0].substr(denies ? 1 : 0),
          .host = "*",
          .operation = Acl::Operation::kWrite,
          .permission = denies ? Acl::Permission::kDeny : Acl::Permission::kAllow};
}

void Grant(const testkit::Cluster& cluster, const Lines& lines) {
  for (const std::string& line : lines) cluster.acls().push_back(AclOf(line));
}

void Revoke(const testkit::Cluster& cluster, const std::string& line) {
  EXPECT_EQ(std::erase(cluster.acls(), AclOf(line)), 1) << line;
}

testing::AssertionResult HasOnly(const testkit::Cluster& cluster, const Lines& lines) {
  std::vector<Acl> expected;
  std::ranges::transform(lines, std::back_inserter(expected), AclOf);
  if (std::ranges::is_permutation(cluster.acls(), expected)) return testing::AssertionSuccess();
  testing::AssertionResult failure = testing::AssertionFailure() << cluster.name() << " has";
  for (const Acl& acl : cluster.acls())
    failure << " [" << acl.principal << " " << acl.resource_name << "]";
  return failure;
}

class Rights : public CutOverFixture {
 protected:
  void Start(const testkit::Mirror& which, const char* topics = ".*") {
    ASSERT_EQ(which.Start(topics), kOk);
    RunOneSync();
  }

  const testkit::Cluster open = world.AddCluster("open", {.open_without_acls = true});
  const testkit::Mirror to_open = open.MirrorOf(a);
};

TEST_F(Rights, AnAclOnTheClusterIsCopiedOnlyWhereItCanLockNobodyOut) {
  Grant(a, {"admin cluster kafka-cluster", "!intern cluster kafka-cluster"});
  CatchUp(mirror);
  CatchUp(to_open);
  EXPECT_TRUE(HasOnly(b, {"admin cluster kafka-cluster"}));
  EXPECT_TRUE(HasOnly(open, {}));
  EXPECT_TRUE(Has(WarningsOf(to_open, "acls"), "ALLOW 'User:admin' WRITE on CLUSTER"));

  Grant(open, {"broker cluster kafka-cluster"});
  EXPECT_TRUE(Has(Drain(open, to_open),
                  "DENY 'User:intern' WRITE on CLUSTER 'kafka-cluster' is not copied"));
  EXPECT_TRUE(HasOnly(open, {"broker cluster kafka-cluster", "admin cluster kafka-cluster"}));
}

TEST_F(Rights, AClusterThatHoldsOnlyTheMirrorGetsEveryPatternUntilItHasATopicOfItsOwn) {
  const Lines all = {"ops topic *", "app topic ord*", "app topic later", "ops group *",
                     "app txn tx*"};
  Grant(a, all);
  a.partition("orders").CommitOffset("billing", Offset(1));
  CatchUp(to_open);
  EXPECT_TRUE(HasOnly(open, all));

  open.CreateTopic("ordinary");
  RunOneSync();
  EXPECT_TRUE(HasOnly(open, {"ops topic orders", "app topic orders", "app topic later",
                             "ops topic later", "ops group billing", "app txn tx*"}));
  EXPECT_TRUE(Has(WarningsOf(to_open, "acls"), "prefix 'ord' is copied only for what is mirrored"));
}

TEST_F(Rights, TheUsersOfOtherTopicsAreLeftAlone) {
  Grant(a,
        {"app topic own", "!app topic *", "app group reports", "app group rep*", "!app group *"});
  for (const testkit::Cluster& cluster : {open, b}) {
    cluster.CreateTopic("own").CommitOffset("reports", Offset(0));
    CatchUp(cluster.MirrorOf(a));
  }
  EXPECT_TRUE(HasOnly(open, {"!app topic orders"}));
  EXPECT_TRUE(HasOnly(b, {"!app topic orders", "app group reports", "app group rep*"}));
}

TEST_F(Rights, TheOperatorStopsATopicWhoseCopiedAclsLeaveThemOut) {
  CatchUp(mirror);
  const wire::StopMirrorTopicsRequest stop{.mirror_name = mirror.name()};
  const auto may = [](bool alter_cluster) {
    return [=](Acl::Operation, Acl::Resource resource, absl::string_view) {
      return resource == Acl::Resource::kCluster ? alter_cluster
                                                 : resource != Acl::Resource::kTopic;
    };
  };
  EXPECT_EQ(Call(b.broker(0).admin(), stop, may(false))->topics.at(0).error.code,
            ErrorCode::kTopicAuthorizationFailed);
  EXPECT_EQ(Call(b.broker(0).admin(), stop, may(true))->topics.at(0).error.code, ErrorCode::kNone);
}

TEST_F(Rights, TheyFollowTheServingClusterThroughAFailbackAndASwitchBack) {
  Grant(a, {"leaver topic orders", "leaver group g", "both topic orders", "stayer topic orders"});
  Grant(b, {"both topic orders", "analyst topic orders"});
  CatchUp(mirror);
  FailOver(mirror);
  for (const char* gone : {"leaver topic orders", "leaver group g", "both topic orders"})
    Revoke(b, gone);
  Grant(b, {"joiner topic orders"});
  Grant(a, {"unseen topic orders"});

  CatchUp(reverse);
  const Lines served = {"stayer topic orders", "analyst topic orders", "joiner topic orders"};
  EXPECT_TRUE(HasOnly(b, served));
  Revoke(a, "unseen topic orders");
  EXPECT_TRUE(HasOnly(a, served));

  EXPECT_TRUE(Has(Drain(a, reverse), "stopped"));
  Revoke(a, "analyst topic orders");
  Start(mirror);
  EXPECT_TRUE(HasOnly(b, {"stayer topic orders", "joiner topic orders"}));
  Revoke(a, "joiner topic orders");
  Grant(a, {"leaver topic orders"});
  RunOneSync();
  EXPECT_TRUE(HasOnly(b, {"stayer topic orders", "leaver topic orders"}));
}

TEST_F(Rights, AnAclThatTheCopyNeverGotIsNotTakenForRevoked) {
  Grant(a, {"app topic orders"});
  Refuse(testkit::Mutation::kAlterAcls, RetriableError("not now"));
  CatchUp(mirror);
  FailOver(mirror);
  CatchUp(reverse);
  EXPECT_TRUE(HasOnly(a, {"app topic orders"}));
}

TEST_F(Rights, InAPartialFailoverEachSideDecidesForTheTopicsThatItServes) {
  a.CreateTopic("orphans");
  Grant(a, {"app topic orders", "gone topic orders", "app topic orphans", "team topic or*"});
  CatchUp(mirror);
  ASSERT_EQ(mirror.Stop("orders"), kOk);
  Revoke(b, "gone topic orders");
  a.acls().clear();
  Grant(a, {"gone topic orders", "new topic or*"});
  RunOneSync();
  EXPECT_TRUE(HasOnly(b, {"app topic orders", "team topic orders", "new topic orphans"}));

  CatchUp(reverse, {}, "orders");
  RunOneSync();
  EXPECT_TRUE(HasOnly(a, {"app topic orders", "team topic orders", "new topic or*"}));
  EXPECT_TRUE(HasOnly(b, {"app topic orders", "team topic orders", "new topic orphans"}));
}

TEST_F(Rights, WithBothDirectionsRunningNeitherBringsBackWhatTheOtherRevoked) {
  a.CreateTopic("stock");
  Grant(a, {"app txn ledger"});
  CatchUp(mirror);
  ASSERT_EQ(mirror.Stop("orders"), kOk);
  RunOneSync();
  CatchUp(reverse, {}, "orders");
  Refuse(testkit::Mutation::kAlterAcls, RetriableError("not yet"));
  Revoke(a, "app txn ledger");
  RunOneSync();
  RefuseNothing();
  RunOneSync();
  EXPECT_TRUE(HasOnly(a, {}));
  EXPECT_TRUE(HasOnly(b, {}));
}

TEST_F(Rights, AnApplicationThatHasMovedKeepsItsPrefixForTheTopicsThatItMakes) {
  a.CreateTopic("stock");
  Grant(a, {"app topic ord*"});
  CatchUp(mirror);
  ASSERT_EQ(mirror.Stop("orders"), kOk);
  b.CreateTopic("orders-repartition");
  RunOneSync();
  EXPECT_TRUE(HasOnly(b, {"app topic ord*"}));
  a.acls().clear();
  world.RunFor(absl::Seconds(20));
  EXPECT_TRUE(HasOnly(b, {"app topic orders", "app topic orders-repartition"}));
}

TEST(AclPlan, TheOldSourceHasNoSayOverATransactionalIdThatIsInUseHere) {
  const internal::AclSet acls = {AclOf("moved txn moved"), AclOf("stayer txn stayer")};
  const internal::AclPlan plan = internal::PlanAcls(
      {.selects = [](const Acl&) { return true; },
       .local = acls,
       .created = acls,
       .running = {"stock"},
       .stopped = {"orders"},
       .resources = LocalResources{.topics = {"orders", "stock"}, .transactional_ids = {"moved"}}});
  EXPECT_EQ(plan.change.deleted, std::vector{AclOf("stayer txn stayer")});
}

TEST_F(Rights, AnAllowOnTheClusterIsNotCopiedWithoutTheDenyThatLimitsIt) {
  Grant(a, {"* cluster kafka-cluster", "!intern cluster kafka-cluster"});
  CatchUp(mirror);
  EXPECT_TRUE(HasOnly(b, {}));
}

TEST_F(Rights, AFailbackLiftsAFenceThatWasPutUpAfterTheStop) {
  CatchUp(mirror);
  FailOver(mirror);
  Grant(a, {"!* topic orders"});
  CatchUp(reverse);
  EXPECT_TRUE(HasOnly(a, {}));
}

TEST_F(Rights, ANarrowedCopyDoesNotOutliveItsPatternAfterAFailback) {
  b.CreateTopic("own");
  Grant(a, {"ops topic *"});
  CatchUp(mirror);
  FailOver(mirror);
  CatchUp(reverse, {}, "orders");
  EXPECT_TRUE(HasOnly(a, {"ops topic *"}));
  Revoke(b, "ops topic orders");
  RunOneSync();
  EXPECT_TRUE(Has(WarningsOf(reverse, "acls"), "was revoked on the source, but holds here by"));
}

TEST_F(Rights, AFenceOnTheSourceIsNotCopiedAndAFailbackLiftsIt) {
  Grant(a, {"app topic orders"});
  CatchUp(mirror);
  Grant(a, {"!* topic orders"});
  EXPECT_TRUE(Has(Drain(b, mirror), "closes the source for writes, and is not copied"));
  EXPECT_TRUE(HasOnly(b, {"app topic orders"}));
  CatchUp(reverse);
  EXPECT_TRUE(HasOnly(a, {"app topic orders"}));
}

TEST_F(Rights, ADrainNamesTheRightsThatItTakesAway) {
  const testkit::Cluster c = Add("c");
  Grant(a, {"app topic orders"});
  CatchUp(c.MirrorOf(a));
  Revoke(a, "app topic orders");
  EXPECT_EQ(
      Drain(c, c.MirrorOf(a)),
      "stopped\nthe ACL ALLOW 'User:app' WRITE on TOPIC 'orders' was deleted, as on the source");
}

}  // namespace
}  // namespace kmirror
