// Quotas follow the cluster that serves, and a mirror throttles nobody else.
#include <map>
#include <string>

#include "gtest/gtest.h"
#include "tests/mirror_lib/cut_over_fixture.h"

namespace kmirror {
namespace {

// By user; "" is the default user.
using Rates = std::map<std::string, double>;

void SetRates(const testkit::Cluster& cluster, const Rates& rates) {
  using enum QuotaEntity::Part::Kind;
  cluster.quotas().clear();
  for (const auto& [user, rate] : rates) {
    cluster.quotas().push_back(
        {{.user = {user.empty() ? kDefault : kNamed, user}}, "producer_byte_rate", rate});
  }
}

Rates RatesOf(const testkit::Cluster& cluster) {
  Rates rates;
  for (const Quota& quota : cluster.quotas()) rates[quota.entity.user.name] = quota.value;
  return rates;
}

using Quotas = CutOverFixture;

TEST_F(Quotas, AreSetChangedAndRemovedAsOnTheSource) {
  SetRates(a, {{"", 1}, {"alice", 2}, {"bob", 3}});
  CatchUp(mirror);
  EXPECT_EQ(RatesOf(b), RatesOf(a));
  SetRates(a, {{"alice", 4}});
  EXPECT_EQ(Drain(b, mirror), "stopped");
  EXPECT_EQ(RatesOf(b), (Rates{{"alice", 4}}));
}

TEST_F(Quotas, ThisClustersOwnStay) {
  SetRates(a, {{"alice", 1}, {"bob", 2}});
  SetRates(b, {{"alice", 9}, {"carol", 8}});
  CatchUp(mirror);
  EXPECT_TRUE(
      Has(WarningsOf(mirror, "quotas"),
          "producer_byte_rate=1 of user 'alice' is not copied: this cluster has its own, of 9"));
  SetRates(b, {{"alice", 9}, {"bob", 7}, {"carol", 8}});
  SetRates(a, {});
  RunOneSync();
  EXPECT_EQ(RatesOf(b), (Rates{{"alice", 9}, {"bob", 7}, {"carol", 8}}));
}

TEST_F(Quotas, ADefaultIsNotCopiedWhereItWouldReachOtherUsers) {
  b.CreateTopic("own");
  SetRates(a, {{"", 1}, {"alice", 2}});
  CatchUp(mirror);
  EXPECT_EQ(RatesOf(b), (Rates{{"alice", 2}}));
  EXPECT_TRUE(Has(WarningsOf(mirror, "quotas"), "of the default user is not copied"));
}

TEST_F(Quotas, FollowTheClusterThatServesThroughAFailbackAndBack) {
  SetRates(a, {{"alice", 1}, {"bob", 2}, {"carol", 3}});
  CatchUp(mirror);
  FailOver(mirror);
  SetRates(a, {{"alice", 1}, {"bob", 2}, {"carol", 3}, {"late", 4}});
  SetRates(b, {{"alice", 5}, {"carol", 3}, {"dave", 6}});
  RunOneSync();
  EXPECT_FALSE(RatesOf(b).contains("late"));

  CatchUp(reverse);
  EXPECT_EQ(RatesOf(a), (Rates{{"alice", 5}, {"carol", 3}, {"dave", 6}, {"late", 4}}));
  FailOver(reverse);
  SetRates(a, {{"alice", 7}, {"carol", 3}});
  ASSERT_EQ(mirror.Start(), kOk);
  RunOneSync();
  EXPECT_EQ(RatesOf(b), RatesOf(a));
}

TEST_F(Quotas, OneThatIsRemovedDoesNotComeBackFromItsOwnCopy) {
  b.CreateTopic("replies");
  SetRates(a, {{"alice", 1}});
  ASSERT_EQ(mirror.Create(), kOk);
  ASSERT_EQ(mirror.Start("orders"), kOk);
  ASSERT_EQ(reverse.Create(), kOk);
  ASSERT_EQ(reverse.Start("replies"), kOk);
  RunOneSync();
  ASSERT_EQ(mirror.Pause(), kOk);
  SetRates(a, {});
  RunOneSync();
  RunOneSync();
  EXPECT_EQ(RatesOf(a), Rates());
  EXPECT_EQ(RatesOf(b), Rates());
}

TEST_F(Quotas, AChangeWhoseOutcomeIsUnknownStaysTheMirrors) {
  SetRates(a, {{"alice", 1}});
  CatchUp(mirror);
  Refuse(testkit::Mutation::kAlterQuotas, OutcomeUnknownError("lost"), 1);
  SetRates(a, {{"alice", 2}});
  RunOneSync();
  SetRates(a, {{"alice", 3}});
  RunOneSync();
  EXPECT_EQ(RatesOf(b), (Rates{{"alice", 3}}));
  EXPECT_EQ(b.catalog().FindMirror(mirror.name())->agreed_quotas, b.quotas());
}

TEST_F(Quotas, OneOfAClientIdIsNotCopiedWhereItWouldReachOtherUsers) {
  b.CreateTopic("own");
  a.quotas() = {
      {{.client_id = {QuotaEntity::Part::Kind::kNamed, "rdkafka"}}, "producer_byte_rate", 1}};
  CatchUp(mirror);
  EXPECT_EQ(RatesOf(b), Rates());
  EXPECT_TRUE(Has(WarningsOf(mirror, "quotas"), "of client id 'rdkafka' is not copied"));
}

TEST_F(Quotas, AFailbackKeepsThoseThatNeverArrived) {
  SetRates(a, {{"alice", 1}});
  CatchUp(mirror);
  Refuse(testkit::Mutation::kAlterQuotas, absl::InvalidArgumentError("not here"), 1000);
  SetRates(a, {{"alice", 2}, {"bob", 3}});
  RunOneSync();
  FailOver(mirror);
  ASSERT_EQ(RatesOf(b), (Rates{{"alice", 1}}));
  CatchUp(reverse);
  EXPECT_EQ(RatesOf(a), (Rates{{"alice", 2}, {"bob", 3}}));
}

TEST_F(Quotas, ExcludedOnesAreLeftAlone) {
  SetRates(a, {{"", 1}, {"alice", 2}, {"mirror", 3}});
  ASSERT_EQ(mirror.Create({{"quotas.exclude", "mirror,<default>"}}), kOk);
  ASSERT_EQ(mirror.Start(), kOk);
  RunOneSync();
  EXPECT_EQ(RatesOf(b), (Rates{{"alice", 2}}));
}

}  // namespace
}  // namespace kmirror
