// ACLs, and the resources that they may affect.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "kmirror/testkit/contracts/internal/sync_target/target.h"

namespace kmirror::testkit::internal::sync_target_checks {
namespace {

using Acls = std::vector<Acl>;
using Names = std::vector<std::string>;

// The first, and then one that differs from it in each field.
Acls Relatives(const Target& host) {
  Acls acls(8, {Acl::Resource::kTopic, host.Name("acl"), Acl::Pattern::kLiteral, "User:ann", "*",
                Acl::Operation::kRead, Acl::Permission::kAllow});
  acls[1].resource = Acl::Resource::kGroup;
  acls[2].resource_name = host.Name("acl-other");
  acls[3].pattern = Acl::Pattern::kPrefixed;
  acls[4].principal = "User:bob";
  acls[5].host = "127.0.0.1";
  acls[6].operation = Acl::Operation::kWrite;
  acls[7].permission = Acl::Permission::kDeny;
  return acls;
}

// Of this test's.
void ExpectAcls(Target& host, Acls expected) {
  std::ranges::sort(expected);
  host.ExpectSoon(expected, [&] {
    Acls acls = Must(host.Ask(&SyncTarget::DescribeAcls));
    std::erase_if(acls, [&](const Acl& acl) {
      return !absl::StartsWith(acl.resource_name, host.Name("acl"));
    });
    std::ranges::sort(acls);
    return acls;
  });
}

SYNC_TARGET_CHECK(CreatesEachAclOnceAndDeletesExactlyTheOneThatIsNamed) {
  const Acls all = Relatives(host);
  Target::Able(host.has.acls, host.Ask(&SyncTarget::DescribeAcls));
  if (!Target::Able(host.has.acls, host.AlterAcls({.created = all}))) return;
  ExpectAcls(host, all);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(Succeeds(host.AlterAcls({.created = {all[1]}, .deleted = {all[0]}})));
    ExpectAcls(host, {all.begin() + 1, all.end()});
  }
}

SYNC_TARGET_CHECK(AChangeOfAclsSurvivesACrash) {
  const Acls all = Relatives(host);
  if (!Target::Able(host.has.acls, host.AlterAcls({.created = {all[0], all[1]}}))) return;
  ExpectAcls(host, {all[0], all[1]});
  ASSERT_TRUE(Succeeds(host.AlterAcls({.created = {all[2]}, .deleted = {all[0]}})));
  host.harness->Crash();
  ExpectAcls(host, {all[1], all[2]});
}

SYNC_TARGET_CHECK(TheResourcesHoldEveryTopicButTheInternalOnes) {
  // On Kafka this creates an internal topic.
  host.CommitIfAble({{host.Consumers("group"), At(1)}});
  const Result<LocalResources> answer = host.Ask(&SyncTarget::DescribeResources);
  if (!Target::Able(host.has.resources, answer)) return;
  const LocalResources resources = Must(answer);
  EXPECT_EQ(std::ranges::count(resources.topics, host.topic), 1);
  EXPECT_EQ(std::ranges::count(resources.topics, "__consumer_offsets"), 0);
  EXPECT_TRUE(resources.open_without_acls || !host.has.open_without_acls)
      << "a first ACL would lock every other client out";
}

SYNC_TARGET_CHECK(TheResourcesHoldEachGroupWithItsTopicsAndEachTransactionalId) {
  if (!Target::Able(host.has.resources, host.Ask(&SyncTarget::DescribeResources))) return;
  const Group reader = host.Consumers("reader");
  const Group newcomer = host.Consumers("newcomer");
  const bool groups = host.CommitIfAble({{reader, At(1)}});
  if (groups) host.harness->SetMember(newcomer.id, true);
  if (host.has.transactional_ids) host.harness->InitTransactions(host.Name("writer"));

  LocalResources resources = Must(host.Ask(&SyncTarget::DescribeResources));
  EXPECT_EQ(resources.groups.contains(newcomer.id), groups) << "it has a member, and no offset";
  EXPECT_EQ(resources.groups[newcomer.id], Names{});
  EXPECT_EQ(resources.groups[reader.id], groups ? Names{host.topic} : Names{});
  EXPECT_EQ(std::ranges::count(resources.transactional_ids, host.Name("writer")),
            host.has.transactional_ids ? 1 : 0);
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
