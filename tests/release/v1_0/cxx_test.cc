// An adopter's tests, written against kmirror 1.0: the pure packages, the tools and the test kit.
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/admin_service.h"
#include "kmirror/audit/verify.h"
#include "kmirror/epoch/alignment.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/state/shard.h"
#include "kmirror/state/state_machine.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"
#include "kmirror/testkit/simulator/simulator.h"
#include "kmirror/testkit/world.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/txn/stop_batches.h"
#include "kmirror/wire/records.h"

namespace kmirror {
namespace {

TEST(Release10, Epochs) {
  epoch::EpochHistory history;
  history.Observe(LeaderEpoch(1), Offset(0));
  history.Observe(LeaderEpoch(4), Offset(10));
  EXPECT_EQ(history.EndOf(LeaderEpoch(2), Offset(20)), (EpochEnd{LeaderEpoch(1), Offset(10)}));
  EXPECT_EQ(epoch::CutAtLme(history, Offset(20), {LeaderEpoch(4), Offset(15)}), Offset(15));
  EXPECT_TRUE(epoch::NeedsBump(LeaderEpoch(4), LeaderEpoch(4)));
  EXPECT_GT(epoch::BumpTarget(LeaderEpoch(4), LeaderEpoch(7)), LeaderEpoch(7));
}

TEST(Release10, BatchesAndTransactions) {
  const wire::Batch batch{.leader_epoch = LeaderEpoch(1),
                          .compression = wire::Compression::kZstd,
                          .transactional = true,
                          .producer_id = ProducerId(7),
                          .producer_epoch = 0,
                          .base_sequence = 0,
                          .records = {{.offset = Offset(0), .timestamp_ms = 5, .value = "v"}}};
  const absl::Cord bytes(wire::EncodeBatch(batch).value());
  EXPECT_EQ(wire::DecodeRecords(bytes).value(), batch.records);

  txn::ProducerTracker producers;
  producers.Apply(wire::ScanHeaders(bytes, wire::CrcCheck::kVerify).at(0));
  EXPECT_EQ(producers.LastStableOffset(Offset(1)), Offset(0));
  const absl::Cord stop(
      txn::EncodeStopBatches(producers.OpenTransactions(), Offset(1), LeaderEpoch(2), 6));
  const std::vector<wire::BatchHeader> markers = wire::ScanHeaders(stop, wire::CrcCheck::kVerify);
  ASSERT_EQ(markers.size(), 2U);
  EXPECT_EQ(markers[0].control_type, wire::ControlType::kAbort);
  EXPECT_TRUE(markers[1].resets_producers());
}

TEST(Release10, States) {
  const state::PartitionRecord record = state::Advance({}, state::Trigger::kStart).value();
  EXPECT_EQ(state::Name(record.state), "LOG_ALIGNMENT");
  EXPECT_EQ(state::DecodePartitionRecord(state::Encode(record)).value(), record);
  EXPECT_LT(state::ShardOf("a-to-b", state::kDefaultShardCount), state::kDefaultShardCount);
}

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
