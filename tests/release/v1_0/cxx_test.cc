// An adopter's tests, written against kmirror 1.0: the tools and the test kit.
#include <optional>
#include <utility>

#include "gtest/gtest.h"
#include "kmirror/admin_service.h"
#include "kmirror/audit/verify.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"
#include "kmirror/testkit/simulator/simulator.h"
#include "kmirror/testkit/world.h"

namespace kmirror {
namespace {

audit::Channel ChannelTo(const testkit::Cluster& cluster, testkit::World& world) {
  return {.send = [&](wire::AdminCarrier request) -> absl::StatusOr<wire::AdminCarrier> {
            std::optional<wire::AdminCarrier> reply;
            cluster.broker(0).admin().Handle(
                std::move(request), AllowAll,
                [&](wire::AdminCarrier got) { reply = std::move(got); });
            if (!world.RunUntil([&] { return reply.has_value(); })) return RetriableError("late");
            return *reply;
          },
          .sleep = [&](absl::Duration time) { world.RunFor(time); }};
}

TEST(Release10, FailoverAndFailback) {
  testkit::World world;
  const testkit::Cluster a = world.AddCluster("a");
  const testkit::Cluster b = world.AddCluster("b");
  const testkit::Partition original = a.CreateTopic("orders"), copy = b.partition("orders");
  ASSERT_TRUE(original.Produce({.records = 3}).ok());
  const testkit::Mirror there = b.MirrorOf(a), back = a.MirrorOf(b);
  ASSERT_TRUE(there.Create().ok() && there.Start().ok());
  ASSERT_TRUE(world.RunUntil([&] { return there.CaughtUp(); }));
  EXPECT_EQ(audit::Verify(ChannelTo(b, world), there.name(), {"orders", 0}).value().verdict,
            audit::Verdict::kSame);

  ASSERT_TRUE(there.Stop().ok());
  ASSERT_TRUE(world.RunUntil([&] { return there.Stopped() && copy.writable(); }));
  ASSERT_TRUE(original.Produce({.value = "left behind"}).ok());
  ASSERT_TRUE(copy.Produce().ok());
  ASSERT_TRUE(back.Create().ok() && back.Start().ok());
  ASSERT_TRUE(world.RunUntil([&] { return back.CaughtUp(); }));

  EXPECT_EQ(original.log(), copy.log());
  EXPECT_EQ(original.preserved().at(0).Records().back().value, "left behind");
  EXPECT_TRUE(world.violations().empty());
}

TEST(Release10, Simulation) {
  const testkit::SimulationResult result = testkit::Simulate({.seed = 1});
  EXPECT_GT(result.steps, 0);
  EXPECT_TRUE(result.violations.empty());
}

class OneBroker : public testkit::MetadataLogHarness {
 public:
  void Run(absl::Duration time) override { world_.RunFor(time); }
  MetadataLog& log(int broker) override { return cluster_.broker(broker).metadata_log(); }
  state::Catalog catalog(int broker) override { return cluster_.broker(broker).catalog(); }

  std::optional<Leadership> leadership(int /*broker*/, const TopicPartition& id) override {
    const testkit::Partition partition = cluster_.partition(id.topic, id.partition);
    return partition.exists() ? std::optional(partition.leadership()) : std::nullopt;
  }

  void Crash() override {
    cluster_.Crash();
    cluster_.Restart();
  }

 private:
  testkit::World world_;
  const testkit::Cluster cluster_ = world_.AddCluster("host", {.mirroring = false});
};

KMIRROR_METADATA_LOG_CONTRACT(Release10, OneBroker);

}  // namespace
}  // namespace kmirror
