// What the source tells of its topics, configs, groups, ACLs and mirrors.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/testkit/contracts/internal/source_client/source.h"

namespace kmirror::testkit::internal::source_client_checks {
namespace {

TEST_P(SourceClientContract, DescribesTheClusterAndATopic) {
  EXPECT_EQ(source_->DescribeCluster({.topics = Values{}}).id, source_->harness->cluster_id());
  EXPECT_TRUE(source_->DescribeCluster({.topics = Values{}}).topics.empty());
  const SourceTopic& topic = source_->topic;
  EXPECT_EQ(topic.name, source_->name);
  EXPECT_EQ(topic.error, ErrorCode::kNone);
  EXPECT_FALSE(topic.internal);
  EXPECT_EQ(topic.id.known(), source_->has.topic_ids);
  EXPECT_EQ(topic.leaders[0].epoch.known(), source_->has.leader_epochs);
}

TEST_P(SourceClientContract, AskingForATopicDoesNotCreateIt) {
  const std::string absent = source_->name + "-absent";
  const SourceCluster asked = source_->DescribeCluster({.topics = {{absent}}});
  ASSERT_EQ(asked.topics.size(), 1);
  EXPECT_EQ(asked.topics[0].name, absent);
  EXPECT_EQ(asked.topics[0].error, ErrorCode::kUnknownTopicOrPartition);

  // A topic that the question had created would show by the time that a later one does.
  const std::string later = source_->name + "-later";
  source_->harness->CreateTopic(later, 1, {});
  const auto lists = [&](const std::string& name) {
    return std::ranges::count(source_->DescribeCluster({}).topics, name, &SourceTopic::name) == 1;
  };
  EXPECT_TRUE(source_->Eventually([&] { return lists(later); }));
  EXPECT_FALSE(lists(absent));
}

TEST_P(SourceClientContract, ALookupIsUnsupportedOnlyWithoutMirroring) {
  for (const auto& lookup : source_->LookUp({{source_->name, 0}, {source_->name, 1}})) {
    if (source_->has.mirroring) {
      EXPECT_EQ(Must(lookup), MirrorLookup{});
    } else {
      EXPECT_TRUE(Fails(lookup, IsUnsupported));
    }
  }
}

TEST_P(SourceClientContract, ASourceThatNeverMirroredTheAskerHasNothingToHandOver) {
  const Result<Handover> handover = source_->LookUpHandover();
  if (source_->has.mirroring && handover.ok()) {
    EXPECT_EQ(*handover, Handover{});
  } else {
    EXPECT_TRUE(Fails(handover, IsUnsupported));
  }
}

TEST_P(SourceClientContract, GivesOnlyTheSettingsThatATopicOverrides) {
  const auto configs = source_->Configs({source_->name + "-absent", source_->name});
  EXPECT_EQ(ErrorCodeOf(configs[0].status()), ErrorCode::kUnknownTopicOrPartition);
  EXPECT_EQ(Must(configs[1]), (Properties{{"retention.bytes", "123456789"}}));
}

TEST_P(SourceClientContract, GivesTheSettingsThatATopicInheritsOrSaysThatItCannot) {
  const auto configs = source_->EffectiveConfigs({source_->name + "-absent", source_->name});
  if (IsUnsupported(configs[1].status())) {
    EXPECT_TRUE(Fails(configs[0], IsUnsupported));
    return;
  }
  EXPECT_EQ(ErrorCodeOf(configs[0].status()), ErrorCode::kUnknownTopicOrPartition);
  Properties settings = Must(configs[1]);
  EXPECT_EQ(settings["retention.bytes"], "123456789");
  for (const char* inherited : {"cleanup.policy", "retention.ms", "delete.retention.ms"}) {
    EXPECT_NE(settings[inherited], "") << inherited;
  }
}

TEST_P(SourceClientContract, ListsGroupsAndTheirOffsets) {
  source_->Produce(0, {"a", "b"});
  const GroupOffset position{Offset(2), source_->EpochAt(1), "note"};
  const std::vector<Group> groups = {{source_->name + "-absent"}, {source_->name + "-readers"}};
  source_->harness->CommitOffset(groups[1].id, {source_->name, 0}, position);
  const GroupList list = Must(source_->ListGroups());
  EXPECT_EQ(std::ranges::count(list.groups, groups[1]), 1);
  EXPECT_TRUE(list.unanswered.empty());

  const auto offsets = source_->CallEach<std::vector<PartitionGroupOffset>>(
      groups, [&](const auto& sent, auto done) {
        source_->client->FetchGroupOffsets(sent, std::move(done));
      });
  EXPECT_TRUE(absl::IsNotFound(offsets[0].status()) || Must(offsets[0]).empty());
  const std::vector<PartitionGroupOffset> committed = Must(offsets[1]);
  ASSERT_EQ(committed.size(), 1);
  EXPECT_EQ(committed[0].partition, (TopicPartition{source_->name, 0}));
  EXPECT_EQ(committed[0].position, position);
  EXPECT_FALSE(committed[0].unstable);
}

TEST_P(SourceClientContract, GivesNoSettingThatAGroupOnlyInherits) {
  const Values groups = {source_->name + "-absent", source_->name + "-readers"};
  source_->harness->CommitOffset(groups[1], {source_->name, 0}, {Offset(0)});
  const auto configs = source_->GroupConfigs(groups);
  if (IsUnsupported(configs[0].status())) {
    EXPECT_TRUE(Fails(configs[1], IsUnsupported));
    return;
  }
  EXPECT_EQ(Must(configs[0]), Properties{});
  EXPECT_EQ(Must(configs[1]), Properties{});
}

TEST_P(SourceClientContract, AclsAreUnsupportedOnlyWithoutAnAuthorizer) {
  if (!source_->has.authorizer) {
    EXPECT_TRUE(Fails(source_->DescribeAcls(), IsUnsupported));
    return;
  }
  const Acl acl{
      Acl::Resource::kGroup, source_->name + "-acl", Acl::Pattern::kPrefixed, "User:ann", "*",
      Acl::Operation::kRead, Acl::Permission::kAllow};
  source_->harness->CreateAcl(acl);
  EXPECT_TRUE(source_->Eventually(
      [&] { return std::ranges::count(Must(source_->DescribeAcls()), acl) == 1; }));
}

}  // namespace
}  // namespace kmirror::testkit::internal::source_client_checks
