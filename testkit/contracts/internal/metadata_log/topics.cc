// Topics, and the leader epochs of their partitions.
#include <cstdint>
#include <utility>

#include "kmirror/testkit/contracts/internal/metadata_log/brokers.h"

namespace kmirror::testkit::internal::metadata_log_checks {
namespace {

TEST_P(MetadataLogContract, CreatesATopicAndGivesItsPartitionsLeaders) {
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", host_->Id(1), 2})));
  const auto topics = host_->DescribeEach({"absent", "orders"});
  EXPECT_FALSE(Must(topics[0]).has_value());
  ASSERT_TRUE(Must(topics[1]).has_value());
  const LocalTopic topic = host_->Describe("orders");
  EXPECT_TRUE(topic.id.known());
  EXPECT_EQ(topic,
            (LocalTopic{"orders", host_->can.adopts_topic_ids ? host_->Id(1) : topic.id, 2}));
  for (const int32_t partition : {0, 1}) {
    EXPECT_EQ(host_->AwaitLeader({"orders", partition}).leadership.topic_id, topic.id);
  }
  EXPECT_TRUE(host_->OnEveryBroker([&](int i) { return host_->Describe("orders", i) == topic; }));
}

TEST_P(MetadataLogContract, GrowsATopicDurablyAndNeverShrinksIt) {
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", host_->Id(1), 2})));
  const TopicId id = host_->Describe("orders").id;
  for (const auto& [asked, expected] : {std::pair{2, 2}, {4, 4}, {1, 4}}) {
    EXPECT_TRUE(Succeeds(host_->Ensure({"orders", host_->Id(1), asked})));
    EXPECT_EQ(host_->Describe("orders"), (LocalTopic{"orders", id, expected}));
  }
  host_->harness->Crash();
  EXPECT_EQ(host_->Describe("orders"), (LocalTopic{"orders", id, 4}));
}

TEST_P(MetadataLogContract, ATopicThatAsksForTooManyReplicasGetsOneOnEachBroker) {
  const int brokers = host_->harness->broker_count();
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", host_->Id(1), 2, brokers + 2})));
  const int32_t replicas = Must(host_->DescribeEach({"orders"})[0]).value_or(LocalTopic{}).replicas;
  EXPECT_TRUE(replicas == brokers || replicas == 0) << replicas << " replicas on " << brokers;
}

TEST_P(MetadataLogContract, ANameAndAnIdBelongToOneTopic) {
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", host_->Id(1), 1})));
  if (!host_->can.adopts_topic_ids) {
    ASSERT_TRUE(Succeeds(host_->Ensure({"payments", {}, 1})));
    EXPECT_NE(host_->Describe("payments").id, host_->Describe("orders").id);
    return;
  }
  EXPECT_TRUE(Fails(host_->Ensure({"orders", host_->Id(2), 3}), IsConflict));
  EXPECT_TRUE(Fails(host_->Ensure({"payments", host_->Id(1), 1}), IsConflict));
  EXPECT_EQ(host_->Describe("orders"), (LocalTopic{"orders", host_->Id(1), 1}));
  EXPECT_EQ(host_->Describe("payments"), LocalTopic{});
}

TEST_P(MetadataLogContract, RaisesAnEpochDurablyAndKeepsTheLeader) {
  const TopicPartition partition{"orders", 0};
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", host_->Id(1), 1})));
  const auto before = host_->AwaitLeader(partition);
  const LeaderEpoch target = before.leadership.epoch + 25;
  const absl::Status raised = host_->Raise({{before.leadership, target}}, before.broker)[0];
  if (!host_->can.keeps_epochs) {
    EXPECT_TRUE(Fails(raised, IsUnsupported)) << "Capabilities says that the host lacks this";
    return;
  }
  ASSERT_TRUE(Succeeds(raised));
  const auto after = host_->AwaitLeader(partition, target);
  EXPECT_EQ(after.broker, before.broker);

  EXPECT_TRUE(Succeeds(host_->Raise({{after.leadership, target - 10}}, after.broker)[0]));
  host_->harness->Crash();
  EXPECT_GE(host_->AwaitLeader(partition).leadership.epoch, after.leadership.epoch);
}

TEST_P(MetadataLogContract, FencesABumpFromAnotherLeadership) {
  ASSERT_TRUE(Succeeds(host_->Ensure({"orders", host_->Id(1), 1})));
  const auto [broker, first] = host_->AwaitLeader({"orders", 0});
  const Leadership other_topic{first.partition, host_->Id(9), first.epoch};
  const auto results =
      host_->Raise({{other_topic, LeaderEpoch(900)}, {first, first.epoch + 10}}, broker);
  if (!host_->can.keeps_epochs) {
    EXPECT_TRUE(Fails(results[1], IsUnsupported)) << "Capabilities says that the host lacks this";
    return;
  }
  EXPECT_TRUE(Fails(results[0], IsFenced));
  ASSERT_TRUE(Succeeds(results[1]));
  host_->AwaitLeader(first.partition, first.epoch + 10);
  EXPECT_TRUE(Fails(host_->Raise({{first, LeaderEpoch(900)}}, broker)[0], IsFenced));
  EXPECT_LT(host_->AwaitLeader(first.partition).leadership.epoch, LeaderEpoch(900));
}

}  // namespace
}  // namespace kmirror::testkit::internal::metadata_log_checks
