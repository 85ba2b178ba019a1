// A broker author's own tests, written with the test kit. They open no socket and never sleep.
#include <cstdint>
#include <iostream>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/examples/embed/broker.h"
#include "kmirror/examples/embed/harnesses.h"
#include "kmirror/testkit/contracts/log_store_stories.h"
#include "kmirror/testkit/simulator/simulator.h"
#include "kmirror/testkit/world.h"

namespace my_broker {
namespace {

namespace wire = kmirror::wire;
using kmirror::Offset;
using kmirror::testkit::Cluster;
using kmirror::testkit::Mirror;
using kmirror::testkit::Partition;
using kmirror::testkit::Simulate;
using kmirror::testkit::SimulateOn;
using kmirror::testkit::TransactionalProducer;
using kmirror::testkit::TransactionVersion;
using kmirror::testkit::World;

// 1. The test kit's model of a cluster, with your broker's limits. Its checker watches each step.

// Say that your broker picks its own topic ids, does not know MIRROR_PID_RESET, and holds its
// retention and compaction back for a mirror.
constexpr kmirror::Capabilities kMyBroker{
    .adopts_topic_ids = false, .pid_reset = false, .holds_cleanup = true};

TEST(LikeMyBroker, AFailoverAbortsWhatWasOpen) {
  World world;
  const Cluster a = world.AddCluster("a");
  const Cluster b = world.AddCluster("b", {.brokers = 3, .capabilities = kMyBroker});
  const Partition orders = a.CreateTopic("orders");
  ASSERT_TRUE(orders.Produce({.producer = a.NewProducerId(), .transactional = true}).ok());

  const Mirror mirror = b.MirrorOf(a);
  ASSERT_TRUE(mirror.Create().ok() && mirror.Start().ok());
  ASSERT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));

  a.Crash();
  ASSERT_TRUE(mirror.Stop().ok());
  ASSERT_TRUE(world.RunUntil([&] { return mirror.Stopped(); }));
  EXPECT_EQ(b.partition("orders").log().Summary(), "0@0:txn 1@10:abort 2@10:reset");
  EXPECT_TRUE(world.violations().empty());
}

TEST(LikeMyBroker, AFailoverTearsNoTransaction) {
  World world;
  const Cluster a = world.AddCluster("a");
  const Cluster b = world.AddCluster("b", {.brokers = 3, .capabilities = kMyBroker});
  const Partition orders = a.CreateTopic("orders");
  const Partition debits = a.CreateTopic("debits");
  const Partition credits = a.CreateTopic("credits");
  ASSERT_TRUE(orders.Produce({.records = 3}).ok());
  const Mirror mirror = b.MirrorOf(a);
  ASSERT_TRUE(mirror.Create().ok() && mirror.Start().ok());

  const TransactionalProducer teller = a.StartProducer("teller", TransactionVersion::k1);
  teller.DelayMarkers(credits, absl::Minutes(1));
  teller.Send(debits);
  teller.Send(credits);
  teller.SendOffset(orders, "billing", Offset(3));
  teller.Commit();
  world.RunFor(absl::Seconds(10));

  a.Crash();
  ASSERT_TRUE(mirror.Stop().ok());
  ASSERT_TRUE(world.RunUntil([&] { return mirror.Stopped(); }));
  EXPECT_EQ(b.TornTransaction(), "");
}

TEST(LikeMyBroker, NoRandomStoryBreaksAPromise) {
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    const kmirror::testkit::SimulationResult result =
        Simulate({.seed = seed, .capabilities = kMyBroker});
    ASSERT_GT(result.steps, 0);
    if (result.violations.empty()) continue;
    Simulate({.seed = seed, .capabilities = kMyBroker, .trace = &std::cerr});
    FAIL() << "seed " << seed << ": " << result.violations.front();
  }
}

// 2. Those stories on your own LogStore, here that of examples/embed, through its harness.

TEST(MyLogStore, FollowsEveryRandomStory) {
  const auto make_harness = [] { return std::make_unique<embed::LogsHarness>(); };
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    const kmirror::testkit::SimulationResult result = SimulateOn(make_harness, {.seed = seed});
    ASSERT_TRUE(result.violations.empty()) << "seed " << seed << ": " << result.violations.front();
  }
}

// That suite runs in examples/embed.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(MetadataLogContract);

// 3. Your own LogStore and MetadataLog under your engine, against a scripted source.
// The checker cannot see inside them, so the test makes its own checks.

class MyBroker : public testing::Test {
 protected:
  template <typename Request>
  absl::Status Call(const Request& request) {
    std::optional<absl::Status> answer;
    mine_.admin.Call(request, kmirror::AllowAll,
                     [&](const auto& response) { answer = response.status(); });
    EXPECT_TRUE(world_.RunUntil([&] { return answer.has_value(); }));
    return answer.value();
  }

  bool BecomesACopyOf(const Partition& original) {
    return world_.RunUntil([&] { return log().Read(Offset(0), 1 << 20) == original.log().bytes; });
  }

  const embed::Log& log() { return mine_.logs.log(orders_); }

  const kmirror::TopicPartition orders_{"orders", 0};
  World world_;
  const Cluster source_ = world_.AddCluster("source", {.brokers = 2, .mirroring = false});
  // A broker without an engine lends yours its virtual clock and its network.
  const kmirror::testkit::Broker lender_ =
      world_.AddCluster("lender", {.mirroring = false}).broker(0);
  embed::Broker mine_{lender_.executor(), &lender_.sources()};
};

TEST_F(MyBroker, FollowsAnUncleanElectionAndKeepsWhatItCut) {
  const Partition original = source_.CreateTopic("orders");
  ASSERT_TRUE(original.Produce({.records = 3}).ok());
  ASSERT_TRUE(Call(wire::CreateClusterMirrorRequest{
                       .mirror_name = "m",
                       .config = {{"bootstrap.servers", "source:9092"},
                                  {"mirror.unclean.leader.election.enable", "true"}}})
                  .ok());
  ASSERT_TRUE(
      Call(wire::StartMirrorTopicsRequest{.mirror_name = "m", .topic_patterns = {{".*"}}}).ok());
  ASSERT_TRUE(BecomesACopyOf(original));

  // Only broker 0 and the mirror get offsets 3 and 4. Broker 1 then takes over without them.
  source_.broker(1).Shutdown();
  ASSERT_TRUE(original.Produce({.records = 2}).ok());
  ASSERT_TRUE(BecomesACopyOf(original));
  source_.broker(0).Crash();
  source_.broker(1).Restart();
  original.ElectUncleanly(1);
  ASSERT_TRUE(original.Produce({.records = 4}).ok());
  ASSERT_TRUE(BecomesACopyOf(original));

  std::vector<kmirror::PreservedTail> tails;
  mine_.logs.ListPreservedTails([&](auto listed) { tails = std::move(listed).value(); });
  ASSERT_EQ(tails.size(), 1);
  EXPECT_EQ(tails[0].offsets, (kmirror::OffsetRange{Offset(3), Offset(5)}));
}

}  // namespace
}  // namespace my_broker
