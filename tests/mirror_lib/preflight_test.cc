// What a start would not bring along.
#include "kmirror/audit/preflight.h"

#include <string>

#include "gtest/gtest.h"
#include "tests/mirror_lib/audit_channel.h"
#include "tests/mirror_lib/cut_over_fixture.h"

namespace kmirror {
namespace {

class PreflightCheck : public CutOverFixture {
 protected:
  audit::Preflight Check(const testkit::Cluster& cluster, std::optional<int64_t> from_ms = {}) {
    const testkit::Mirror which = cluster.MirrorOf(a);
    if (cluster.catalog().mirrors().empty()) {
      EXPECT_EQ(which.Create(), kOk);
    }
    wire::StartMirrorTopicsRequest start = StartOf(which);
    start.from_ms = from_ms;
    const audit::Channel channel = ChannelTo(world, cluster.broker(0));
    return audit::CheckBeforeStart(channel, start, audit::DryRunStart(channel, start).value())
        .value();
  }

  static std::string FindingsOf(const audit::Preflight& preflight) {
    std::string lines;
    for (const auto& [subject, text] : preflight.findings)
      absl::StrAppend(&lines, subject, ": ", text, "\n");
    return lines;
  }
};

TEST_F(PreflightCheck, FindsNothingWhereEverythingWouldArrive) {
  a.scram_users() = b.scram_users() = {{"alice", ScramUser::Mechanism::kSha512}};
  EXPECT_EQ(FindingsOf(Check(b)), "");
}

TEST_F(PreflightCheck, NamesUsersRightsAclsAndQuotasAndChangesNothing) {
  a.scram_users() = {{"alice", ScramUser::Mechanism::kSha512}};
  b.scram_users() = {{"alice", ScramUser::Mechanism::kSha256}};
  a.StartProducer("job");
  a.LimitCoordinatorTopics(testkit::Access::kDescribe);
  a.acls() = {{Acl::Resource::kCluster, "kafka-cluster", Acl::Pattern::kLiteral, "User:intern", "*",
               Acl::Operation::kAlter, Acl::Permission::kDeny}};
  a.quotas() = {{{.user = {QuotaEntity::Part::Kind::kDefault}}, "request_percentage", 50}};
  b.CreateTopic("own");

  const std::string findings = FindingsOf(Check(b));
  EXPECT_TRUE(Has(findings, "users: user 'alice' has no SCRAM-SHA-512 password here"));
  EXPECT_TRUE(
      Has(findings, "grant the mirror's user Read on the source's topics __transaction_state"));
  EXPECT_TRUE(Has(findings, "acls: the ACL DENY 'User:intern' ALTER on CLUSTER"));
  EXPECT_TRUE(Has(findings, "quotas: the quota request_percentage=50 of the default user"));
  EXPECT_TRUE(b.catalog().topics().empty() && b.acls().empty() && b.quotas().empty());
}

TEST_F(PreflightCheck, HoldsWhatWouldBeCopiedAgainstEveryBrokersFreeSpace) {
  const testkit::Cluster small = Add("small", {.brokers = 2, .free_bytes = 1000});
  ASSERT_TRUE(a.partition("orders").Produce({.value_bytes = 5000}).ok());
  world.RunFor(absl::Seconds(1));

  const audit::Preflight whole = Check(small);
  EXPECT_EQ(whole.free_bytes, 2000);
  EXPECT_GT(whole.needed_bytes, 5000);
  EXPECT_TRUE(Has(FindingsOf(whole), "disk: the copies need about"));
  const audit::Preflight latest = Check(small, wire::StartMirrorTopicsRequest::kFromLatest);
  EXPECT_EQ(latest.needed_bytes, 0);
  EXPECT_EQ(FindingsOf(latest), "");
}

TEST_F(PreflightCheck, SaysWhatItCouldNotCheck) {
  const testkit::Cluster two = Add("two", {.brokers = 2});
  ASSERT_EQ(two.MirrorOf(a).Create(), kOk);
  two.broker(1).Sleep();
  const audit::Preflight preflight = Check(two);
  EXPECT_TRUE(Has(FindingsOf(preflight), "disk: not checked"));
  EXPECT_EQ(preflight.needed_bytes, -1);
}

}  // namespace
}  // namespace kmirror
