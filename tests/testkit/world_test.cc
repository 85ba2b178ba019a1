// The in-memory host acts like Kafka, and its checker can fail.
#include "kmirror/testkit/world.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gtest/gtest.h"

namespace kmirror::testkit {
namespace {

class WorldTest : public testing::Test {
 protected:
  void Settle() { world_.RunFor(absl::Milliseconds(100)); }

  void Put(const Partition& partition, const Write& write = {}) {
    ASSERT_EQ(partition.Produce(write).status(), absl::OkStatus());
    Settle();
  }

  template <typename T, typename Host, typename Request>
  Result<T> Call(Host& host, void (Host::*method)(Request, Callback<T>), Request request) {
    std::optional<Result<T>> answer;
    (host.*method)(std::move(request), [&](Result<T> result) { answer = std::move(result); });
    EXPECT_TRUE(world_.RunUntil([&] { return answer.has_value(); }));
    return answer.value();
  }

  World world_;
};

class Replicas : public WorldTest {
 protected:
  Cluster a_ = world_.AddCluster("a", {.brokers = 3, .mirroring = false, .min_in_sync = 2});
  Partition orders_ = a_.CreateTopic("orders");
};

TEST_F(Replicas, CommitOnlyWhatEveryInSyncReplicaHolds) {
  ASSERT_TRUE(orders_.Produce({.records = 2}).ok());
  EXPECT_EQ(orders_.log().committed_end, Offset(0));
  Settle();
  for (int broker = 0; broker < 3; ++broker) {
    EXPECT_EQ(orders_.log(broker).Summary(), "0-1@0");
    EXPECT_EQ(orders_.log(broker).committed_end, Offset(2));
  }
}

TEST_F(Replicas, CommitNothingBelowMinInSync) {
  a_.broker(1).Sleep();
  a_.broker(2).Sleep();
  Put(orders_);
  EXPECT_EQ(orders_.log().committed_end, Offset(0));
  a_.broker(2).Wake();
  Settle();
  EXPECT_EQ(orders_.in_sync(), (std::vector<int32_t>{0, 2}));
  EXPECT_EQ(orders_.log().committed_end, Offset(1));
}

TEST_F(Replicas, DropAnOldLeadersUncommittedTailByEpoch) {
  Put(orders_);
  ASSERT_TRUE(orders_.Produce().ok());
  a_.broker(0).Sleep();
  Put(orders_, {.records = 2});
  EXPECT_EQ(orders_.log(0).Summary(), "0@0 1@0");
  a_.broker(0).Wake();
  Settle();
  EXPECT_EQ(orders_.log(0).Summary(), "0@0 1-2@1");
}

TEST_F(Replicas, LoseCommittedDataInAnUncleanElection) {
  a_.broker(2).Sleep();
  Put(orders_);
  a_.broker(2).Wake();
  orders_.ElectUncleanly(2);
  Put(orders_);
  EXPECT_EQ(orders_.log(0).Summary(), "0@1");
}

TEST_F(Replicas, LoseUnflushedWritesInACrash) {
  Put(orders_);
  orders_.Flush();
  Put(orders_);
  a_.broker(1).Crash();
  a_.broker(2).Shutdown();
  EXPECT_EQ(orders_.log(1).Summary(), "0@0");
  EXPECT_EQ(orders_.log(2).Summary(), "0@0 1@0");
}

TEST_F(Replicas, CompactAsKafkaDoes) {
  Put(orders_, {.keys = {"k", "kept"}});
  Put(orders_, {.producer = ProducerId(1), .transactional = true});
  ASSERT_TRUE(orders_.AbortTransaction(ProducerId(1)).ok());
  Put(orders_, {.key = "k", .tombstone = true});
  orders_.Compact();
  EXPECT_EQ(orders_.log().Summary(), "0-1@0 3@0:abort 4@0");
  EXPECT_EQ(orders_.log().Records().size(), 2);
  orders_.Compact({.expire = true});
  EXPECT_EQ(orders_.log().Summary(), "0-1@0");
  EXPECT_EQ(orders_.log().end, Offset(5));
}

// Each test does behind the engine's back what no engine may.
class Checker : public WorldTest {
 protected:
  void SetUp() override {
    Put(source_);
    Put(source_, {.producer = ProducerId(1), .transactional = true});
    ASSERT_EQ(mirror_.Create(), absl::OkStatus());
    ASSERT_EQ(mirror_.Start(), absl::OkStatus());
    ASSERT_TRUE(world_.RunUntil([&] { return mirror_.CaughtUp(); }));
    world_.Disconnect(a_, b_);
    ASSERT_EQ(Broken(), "");
  }

  std::string Broken() const {
    std::string promises;
    for (const Violation& violation : world_.violations()) {
      if (promises.find(violation.promise) == std::string::npos) promises += violation.promise;
    }
    return promises;
  }

  void Append(absl::Cord batches) {
    ASSERT_TRUE(Call<AppendResult>(logs(), &LogStore::Append,
                                   AppendRequest{copy_.leadership(), copy_.log().end, batches})
                    .ok());
  }

  absl::Cord LastSourceBatch() const {
    const LogCopy log = source_.log();
    return log.bytes.Subcord(log.bytes.size() - log.headers.back().size, log.bytes.size());
  }

  LogStore& logs() const { return b_.broker(0).log_store(); }

  Cluster a_ = world_.AddCluster("a");
  Cluster b_ = world_.AddCluster("b");
  Partition source_ = a_.CreateTopic("orders");
  Partition copy_ = b_.partition("orders");
  Mirror mirror_ = b_.MirrorOf(a_);
};

TEST_F(Checker, SeesABatchThatTheSourceNeverHad) {
  Append(absl::Cord(*wire::EncodeBatch(
      {.base_offset = Offset(2), .leader_epoch = LeaderEpoch(0), .records = {{.value = "x"}}})));
  EXPECT_EQ(Broken(), "P1");
}

TEST_F(Checker, SeesTwoHistoriesJoined) {
  a_.Crash();
  a_.Restart();
  ASSERT_EQ(source_.log().end, Offset(0));
  Put(source_, {.records = 2});
  Put(source_);
  Append(LastSourceBatch());
  EXPECT_EQ(Broken(), "P1");
}

TEST_F(Checker, SeesAnEpochAboveTheLeaders) {
  source_.RaiseEpoch(LeaderEpoch(50));
  Put(source_);
  Append(LastSourceBatch());
  EXPECT_EQ(Broken(), "P2");
}

TEST_F(Checker, SeesWritesOpenedTooEarly) {
  ASSERT_TRUE(
      Call<void>(logs(), &LogStore::SetWritable, SetWritableRequest{copy_.leadership(), true})
          .ok());
  EXPECT_EQ(Broken(), "P3P4");
}

TEST_F(Checker, SeesACutOutsideAlignment) {
  const CutRequest cut{copy_.leadership(), Offset(2), Offset(1), Offset(1)};
  ASSERT_TRUE(Call<void>(logs(), &LogStore::Cut, cut).ok());
  EXPECT_EQ(Broken(), "P6");
}

TEST_F(Checker, SeesASkippedBatch) {
  Put(source_);
  Put(source_);
  Append(LastSourceBatch());
  EXPECT_EQ(Broken(), "P6");
}

TEST_F(Checker, SeesAGroupMovedPastWhatItHasRead) {
  source_.CommitOffset("readers", Offset(1));
  const auto sync = [&](Offset offset) {
    std::vector<GroupCommit> commits = {{copy_.leadership(), {{Group{"readers"}, {offset}}}}};
    return Call<std::vector<Result<std::vector<Group>>>>(
        b_.broker(0).sync_target(), &SyncTarget::CommitGroupOffsets, std::move(commits));
  };
  ASSERT_TRUE(sync(Offset(1)).ok());
  EXPECT_EQ(Broken(), "");
  ASSERT_TRUE(sync(Offset(2)).ok());
  EXPECT_EQ(Broken(), "P7");
}

TEST_F(Checker, SeesAMoveThatTheProtocolLacks) {
  Settle();
  state::PartitionRecord record = copy_.record();
  record.state = state::PartitionState::kStopped;
  record.state_epoch = record.state_epoch + 1;
  std::vector<PartitionWrite> writes = {{{mirror_.name(), copy_.leadership().topic_id, 0}, record}};
  ASSERT_TRUE((Call<std::vector<absl::Status>>(b_.broker(0).metadata_log(),
                                               &MetadataLog::StoreRecords, std::move(writes)))
                  .ok());
  EXPECT_EQ(Broken(), "P8");
}

TEST(World, AFollowerThatItsRetentionHasEmptiedKeepsItsEnd) {
  World world;
  const Cluster a = world.AddCluster("a", {.brokers = 2});
  const Partition orders = a.CreateTopic("orders", {.config = {{"retention.ms", "100"}}});
  ASSERT_TRUE(orders.Produce({.records = 3}).ok());
  world.RunFor(absl::Seconds(1));
  a.broker(0).Shutdown();
  orders.Clean();
  a.broker(1).Shutdown();
  a.broker(0).Restart();
  orders.ElectUncleanly(0);
  a.broker(1).Restart();
  ASSERT_TRUE(orders.Produce().ok());
  world.RunFor(absl::Seconds(1));
  ASSERT_EQ(orders.log().start, Offset(0));

  orders.Elect(1);

  EXPECT_EQ(orders.log().start, Offset(3));
}

}  // namespace
}  // namespace kmirror::testkit
