// Topics, and the leader epochs of their partitions.
#include <cstdint>
#include <utility>

#include "kmirror/testkit/contracts/internal/metadata_log/brokers.h"

namespace kmirror::testkit::internal::metadata_log_checks {
namespace {

METADATA_LOG_CHECK(CreatesATopicAndGivesItsPartitionsLeaders) {
  ASSERT_TRUE(Succeeds(host.Ensure({"orders", host.Id(1), 2})));
  const auto topics = host.DescribeEach({"absent", "orders"});
  EXPECT_FALSE(Must(topics[0]).has_value());
  ASSERT_TRUE(Must(topics[1]).has_value());
  const LocalTopic topic = host.Describe("orders");
  EXPECT_TRUE(topic.id.known());
  EXPECT_EQ(topic, (LocalTopic{"orders", host.can.adopts_topic_ids ? host.Id(1) : topic.id, 2}));
  for (const int32_t partition : {0, 1}) {
    EXPECT_EQ(host.AwaitLeader({"orders", partition}).leadership.topic_id, topic.id);
  }
  EXPECT_TRUE(host.OnEveryBroker([&](int i) { return host.Describe("orders", i) == topic; }));
}

METADATA_LOG_CHECK(GrowsATopicDurablyAndNeverShrinksIt) {
  ASSERT_TRUE(Succeeds(host.Ensure({"orders", host.Id(1), 2})));
  const TopicId id = host.Describe("orders").id;
  for (const auto& [asked, expected] : {std::pair{2, 2}, {4, 4}, {1, 4}}) {
    EXPECT_TRUE(Succeeds(host.Ensure({"orders", host.Id(1), asked})));
    EXPECT_EQ(host.Describe("orders"), (LocalTopic{"orders", id, expected}));
  }
  host.harness->Crash();
  EXPECT_EQ(host.Describe("orders"), (LocalTopic{"orders", id, 4}));
}

METADATA_LOG_CHECK(ATopicThatAsksForTooManyReplicasGetsOneOnEachBroker) {
  const int brokers = host.harness->broker_count();
  ASSERT_TRUE(Succeeds(host.Ensure({"orders", host.Id(1), 2, brokers + 2})));
  const int32_t replicas = Must(host.DescribeEach({"orders"})[0]).value_or(LocalTopic{}).replicas;
  EXPECT_TRUE(replicas == brokers || replicas == 0) << replicas << " replicas on " << brokers;
}

METADATA_LOG_CHECK(ANameAndAnIdBelongToOneTopic) {
  ASSERT_TRUE(Succeeds(host.Ensure({"orders", host.Id(1), 1})));
  if (!host.can.adopts_topic_ids) {
    ASSERT_TRUE(Succeeds(host.Ensure({"payments", {}, 1})));
    EXPECT_NE(host.Describe("payments").id, host.Describe("orders").id);
    return;
  }
  EXPECT_TRUE(Fails(host.Ensure({"orders", host.Id(2), 3}), IsConflict));
  EXPECT_TRUE(Fails(host.Ensure({"payments", host.Id(1), 1}), IsConflict));
  EXPECT_EQ(host.Describe("orders"), (LocalTopic{"orders", host.Id(1), 1}));
  EXPECT_EQ(host.Describe("payments"), LocalTopic{});
}

METADATA_LOG_CHECK(RaisesAnEpochDurablyAndKeepsTheLeader) {
  const TopicPartition partition{"orders", 0};
  ASSERT_TRUE(Succeeds(host.Ensure({"orders", host.Id(1), 1})));
  const auto before = host.AwaitLeader(partition);
  const LeaderEpoch target = before.leadership.epoch + 25;
  const absl::Status raised = host.Raise({{before.leadership, target}}, before.broker)[0];
  if (!host.can.keeps_epochs) {
    EXPECT_TRUE(Fails(raised, IsUnsupported)) << "Capabilities says that the host lacks this";
    return;
  }
  ASSERT_TRUE(Succeeds(raised));
  const auto after = host.AwaitLeader(partition, target);
  EXPECT_EQ(after.broker, before.broker);

  EXPECT_TRUE(Succeeds(host.Raise({{after.leadership, target - 10}}, after.broker)[0]));
  host.harness->Crash();
  EXPECT_GE(host.AwaitLeader(partition).leadership.epoch, after.leadership.epoch);
}

METADATA_LOG_CHECK(FencesABumpFromAnotherLeadership) {
  ASSERT_TRUE(Succeeds(host.Ensure({"orders", host.Id(1), 1})));
  const auto [broker, first] = host.AwaitLeader({"orders", 0});
  const Leadership other_topic{first.partition, host.Id(9), first.epoch};
  const auto results =
      host.Raise({{other_topic, LeaderEpoch(900)}, {first, first.epoch + 10}}, broker);
  if (!host.can.keeps_epochs) {
    EXPECT_TRUE(Fails(results[1], IsUnsupported)) << "Capabilities says that the host lacks this";
    return;
  }
  EXPECT_TRUE(Fails(results[0], IsFenced));
  ASSERT_TRUE(Succeeds(results[1]));
  host.AwaitLeader(first.partition, first.epoch + 10);
  EXPECT_TRUE(Fails(host.Raise({{first, LeaderEpoch(900)}}, broker)[0], IsFenced));
  EXPECT_LT(host.AwaitLeader(first.partition).leadership.epoch, LeaderEpoch(900));
}

}  // namespace
}  // namespace kmirror::testkit::internal::metadata_log_checks
