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

TEST_P(SyncTargetContract, CreatesEachAclOnceAndDeletesExactlyTheOneThatIsNamed) {
  const Acls all = Relatives(*host_);
  Target::Able(host_->has.acls, host_->Ask(&SyncTarget::DescribeAcls));
  if (!Target::Able(host_->has.acls, host_->AlterAcls({.created = all}))) return;
  ExpectAcls(*host_, all);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(Succeeds(host_->AlterAcls({.created = {all[1]}, .deleted = {all[0]}})));
    ExpectAcls(*host_, {all.begin() + 1, all.end()});
  }
}

TEST_P(SyncTargetContract, AChangeOfAclsSurvivesACrash) {
  const Acls all = Relatives(*host_);
  if (!Target::Able(host_->has.acls, host_->AlterAcls({.created = {all[0], all[1]}}))) return;
  ExpectAcls(*host_, {all[0], all[1]});
  ASSERT_TRUE(Succeeds(host_->AlterAcls({.created = {all[2]}, .deleted = {all[0]}})));
  host_->harness->Crash();
  ExpectAcls(*host_, {all[1], all[2]});
}

TEST_P(SyncTargetContract, TheResourcesHoldEveryTopicButTheInternalOnes) {
  // On Kafka this creates an internal topic.
  host_->CommitIfAble({{host_->Consumers("group"), At(1)}});
  const Result<LocalResources> answer = host_->Ask(&SyncTarget::DescribeResources);
  if (!Target::Able(host_->has.resources, answer)) return;
  const LocalResources resources = Must(answer);
  EXPECT_EQ(std::ranges::count(resources.topics, host_->topic), 1);
  EXPECT_EQ(std::ranges::count(resources.topics, "__consumer_offsets"), 0);
  EXPECT_TRUE(resources.open_without_acls || !host_->has.open_without_acls)
      << "a first ACL would lock every other client out";
}

TEST_P(SyncTargetContract, TheResourcesHoldEachGroupWithItsTopicsAndEachTransactionalId) {
  if (!Target::Able(host_->has.resources, host_->Ask(&SyncTarget::DescribeResources))) return;
  const Group reader = host_->Consumers("reader");
  const Group newcomer = host_->Consumers("newcomer");
  const bool groups = host_->CommitIfAble({{reader, At(1)}});
  if (groups) host_->harness->SetMember(newcomer.id, true);
  if (host_->has.transactional_ids) host_->harness->InitTransactions(host_->Name("writer"));

  LocalResources resources = Must(host_->Ask(&SyncTarget::DescribeResources));
  EXPECT_EQ(resources.groups.contains(newcomer.id), groups) << "it has a member, and no offset";
  EXPECT_EQ(resources.groups[newcomer.id], Names{});
  EXPECT_EQ(resources.groups[reader.id], groups ? Names{host_->topic} : Names{});
  EXPECT_EQ(std::ranges::count(resources.transactional_ids, host_->Name("writer")),
            host_->has.transactional_ids ? 1 : 0);
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
