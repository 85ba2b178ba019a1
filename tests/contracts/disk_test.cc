// The contract suites on the disk store, which completes calls on threads of its own, and on the
// single-node broker's sync target, which keeps its tables there.
#include <algorithm>
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/adapters/disk/internal/open_store.h"
#include "kmirror/single_node_broker/tables/table_sync_target.h"
#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"
#include "kmirror/testkit/contracts/sync_target_contract.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/records.h"
#include "testkit/loopback/internal/memory_file_system.h"
#include "tests/contracts/defects.h"
#include "tests/contracts/stories.h"

namespace kmirror::disk {
namespace {

template <typename T>
Result<T> Await(absl::FunctionRef<void(Callback<T>)> call) {
  std::promise<Result<T>> promise;
  std::future<Result<T>> future = promise.get_future();
  call([promise = std::move(promise)](Result<T> result) mutable {
    promise.set_value(std::move(result));
  });
  return future.get();
}

// A store, and what it would have told its engine.
class Node : private Listener {
 public:
  Node() { Open(); }
  ~Node() override { store_.reset(); }

  // A loss of power.
  void Crash() {
    auto left = files_->AfterCrash(MemoryFileSystem::Loss::kEverything);
    store_.reset();
    files_ = std::move(left);
    Open();
  }

  TopicId CreateTopic(const std::string& name, int32_t partitions) {
    return Await<TopicId>([&](auto done) {
             store_->metadata().CreateTopic({.name = name, .partition_count = partitions},
                                            std::move(done));
           })
        .value();
  }

  void Reelect(const TopicPartition& partition) {
    const Leadership now = leadership(partition).value();
    EXPECT_TRUE(Await<std::vector<absl::Status>>([&](auto done) {
                  store_->metadata().RaiseLeaderEpochs({{now, now.epoch + 1}}, std::move(done));
                }).ok());
  }

  // Fills in the version.
  void ChangeCatalog(state::CatalogChange change) {
    change.version = catalog().version() + 1;
    EXPECT_TRUE(Await<void>([&](auto done) {
                  store_->metadata().ChangeCatalog(change, std::move(done));
                }).ok());
  }

  DiskStore& store() { return *store_; }

  state::Catalog catalog() {
    const std::scoped_lock lock(mutex_);
    return catalog_;
  }

  std::optional<Leadership> leadership(const TopicPartition& partition) {
    const std::scoped_lock lock(mutex_);
    const auto found = leaderships_.find(partition);
    return found == leaderships_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  void Open() {
    catalog_ = {};
    leaderships_.clear();
    // Small segments, so that cuts and reads cross them.
    store_ = OpenStore({.directory = "/data", .segment_bytes = 200}, files_).value();
    store_->Start(this);
  }

  void OnCatalogChange(const state::CatalogChange& change) override {
    const std::scoped_lock lock(mutex_);
    catalog_.Apply(change);
  }

  void OnLeadership(const Leadership& leadership) override {
    const std::scoped_lock lock(mutex_);
    leaderships_[leadership.partition] = leadership;
  }

  std::shared_ptr<MemoryFileSystem> files_ = std::make_shared<MemoryFileSystem>();
  std::mutex mutex_;
  state::Catalog catalog_;
  std::map<TopicPartition, Leadership> leaderships_;
  std::unique_ptr<DiskStore> store_;
};

// As a consumer at `from` would. Gives its next position.
Offset Deliver(const ConsumeResult& fetched, Offset from, std::vector<Offset>& offsets) {
  size_t position = 0;
  for (const auto& batch : wire::ScanHeaders(fetched.batches, wire::CrcCheck::kVerify)) {
    const bool aborted = std::ranges::any_of(fetched.aborted, [&](const auto& transaction) {
      return batch.transactional() && transaction.producer_id == batch.producer_id &&
             transaction.first_offset <= batch.last_offset &&
             batch.last_offset < transaction.marker_offset;
    });
    const auto records = wire::DecodeRecords(fetched.batches.Subcord(position, batch.size));
    for (const wire::Record& record : records.value()) {
      if (!aborted && record.offset >= from) offsets.push_back(record.offset);
    }
    position += batch.size;
    from = batch.next_offset();
  }
  return from;
}

class DiskLogs : public testkit::LogStoreHarness {
 public:
  DiskLogs() {
    const TopicId id = node_.CreateTopic(partition_.topic, 1);
    const state::CatalogVersion first(1);
    node_.ChangeCatalog({.mirrors = {{.name = "m", .created_version = first}},
                         .topics = {{.name = partition_.topic, .mirror = "m", .id = id}}});
  }

  Capabilities capabilities() const override {
    return {.holds_cleanup = true, .guards_writes = true};
  }
  PartitionLogs& store() override { return node_.store().logs(); }
  Leadership leadership() override { return node_.leadership(partition_).value(); }
  void Crash() override { node_.Crash(); }

  void Reelect() override { node_.Reelect(partition_); }

  absl::Status Produce(const absl::Cord& batch) override {
    return Await<void>([&](auto done) { StartProduce(batch, std::move(done)); });
  }

  void StartProduce(const absl::Cord& batch, Callback<void> done) override {
    const ProduceRequest request{.target = {.partition = partition_},
                                 .batch = batch,
                                 .acknowledged = testkit::Defect() != "HoldsNoAck"};
    // The store leaves this to its broker: see serve_logs.cc.
    const bool stopped = node_.catalog().GateOf(partition_.topic, leadership().topic_id) ==
                         state::WriteGate::kStopped;
    store().Produce(
        request, [stopped, done = std::move(done)](const Result<ProduceResult>& result) mutable {
          const bool soon = stopped && ErrorCodeOf(result.status()) == ErrorCode::kReadOnlyTopic;
          std::move(done)(soon ? RetriableError("it is about to open") : result.status());
        });
  }

  bool AmendCatalog(const state::CatalogChange& change) override {
    state::CatalogChange stored = change;
    if (testkit::Defect() == "IgnoresGuards") stored.guards.clear();
    node_.ChangeCatalog(stored);
    return true;
  }

  std::optional<std::vector<Offset>> ConsumeCommitted() override {
    const FindOffsetRequest earliest{{.partition = partition_}, kEarliestTimestamp};
    Offset next =
        Await<FoundOffset>([&](auto done) { store().FindOffset(earliest, std::move(done)); })
            .value()
            .offset;
    for (std::vector<Offset> offsets;;) {
      const ConsumeRequest request{.target = {.partition = partition_},
                                   .offset = next,
                                   .max_bytes = 300,
                                   .read_committed = true};
      const ConsumeResult fetched = Await<ConsumeResult>([&](auto done) {
                                      store().Consume(request, std::move(done));
                                    }).value();
      if (fetched.batches.empty()) return offsets;
      next = Deliver(fetched, next, offsets);
    }
  }

 private:
  const TopicPartition partition_{"orders", 0};
  Node node_;
};

class DiskMetadata : public testkit::MetadataLogHarness {
 public:
  MetadataLog& log(int /*broker*/) override { return node_.store().metadata(); }
  state::Catalog catalog(int /*broker*/) override { return node_.catalog(); }
  std::optional<Leadership> leadership(int /*broker*/, const TopicPartition& partition) override {
    return node_.leadership(partition);
  }
  void Crash() override { node_.Crash(); }

 private:
  Node node_;
};

// One run of the parts of the broker that its sync target uses.
struct BrokerParts {
  explicit BrokerParts(DiskStore& store)
      : tables(broker::Tables::Open(loop.executor(), store).value()),
        target(store, groups, *tables) {}
  ~BrokerParts() { loop.Stop(); }

  LoopThread loop;
  const std::unique_ptr<broker::Tables> tables;
  broker::GroupCoordinator groups{loop.executor(), /*run_id=*/1};
  broker::TableSyncTarget target;
};

class BrokerTables : public testkit::SyncTargetHarness {
 public:
  BrokerTables() { node_.CreateTopic(topic_, 2); }

  testkit::SyncTargetFeatures features() const override {
    return {.group_configs = false,
            .scram_users = false,
            .share_groups = false,
            .transactional_ids = false};
  }
  void Invoke(absl::FunctionRef<void()> call) override { parts_->loop.Run(call); }
  SyncTarget& target() override { return parts_->target; }
  Leadership leadership(int32_t number) override {
    return node_.leadership({topic_, number}).value();
  }
  void Reelect() override { node_.Reelect({topic_, 0}); }

  void Crash() override {
    parts_.reset();
    node_.Crash();
    parts_ = std::make_unique<BrokerParts>(node_.store());
  }

  std::optional<GroupOffset> FetchOffset(const std::string& group, int32_t number) override {
    std::map<TopicPartition, GroupOffset> offsets;
    Invoke([&] { offsets = parts_->tables->OffsetsOf(group); });
    const auto found = offsets.find({topic_, number});
    return found == offsets.end() ? std::nullopt : std::optional(found->second);
  }

  void CommitOffset(const std::string& group, Offset offset) override {
    Invoke([&] { EXPECT_TRUE(parts_->tables->PutOffset({group, {topic_, 0}}, {offset}).ok()); });
  }

  void SetMember(const std::string& group, bool present) override {
    broker::GroupCoordinator& groups = parts_->groups;
    Invoke([&] {
      if (present) {
        groups.Join({.group_id = group,
                     .session_timeout_ms = 600'000,
                     .protocol_type = "consumer",
                     .protocols = {{"range"}}},
                    {}, [](const wire::JoinGroupResponse&) {});
      } else {
        groups.Leave({group, groups.Find(group).Describe().members.at(0).member_id});
      }
      EXPECT_EQ(groups.Find(group).empty(), !present);
    });
  }

 private:
  const std::string topic_ = "orders";
  Node node_;
  std::unique_ptr<BrokerParts> parts_ = std::make_unique<BrokerParts>(node_.store());
};

KMIRROR_LOG_STORE_CONTRACT(Disk, DiskLogs);
KMIRROR_METADATA_LOG_CONTRACT(Disk, DiskMetadata);
KMIRROR_SYNC_TARGET_CONTRACT(SingleNodeBroker, BrokerTables);

TEST(Stories, PassOnTheDiskStoreAndBringItEveryKindOfStep) {
  testkit::Stories told = testkit::TellStories([] { return std::make_unique<DiskLogs>(); }, 40);
  EXPECT_EQ(told.violation, "");
  // It applies MIRROR_PID_RESET instead.
  told.steps.erase("reset_producers");
  for (const auto& [step, count] : told.steps) EXPECT_GT(count, 0) << step;
}

testing::AssertionResult SuiteFails(const std::string& defect, const std::string& check) {
  return testkit::CheckFails(defect, "Disk/LogStoreContract." + check);
}

TEST(ABrokenGuard, ThatHoldsNoAckFailsTheSuite) {
  EXPECT_TRUE(SuiteFails("HoldsNoAck", "AWriteIsAcknowledgedOnlyOnceItEndsAtOrBelowTheLimit"));
}

TEST(ABrokenGuard, ThatRefusesNothingFailsTheSuite) {
  EXPECT_TRUE(SuiteFails("IgnoresGuards", "AClosedTopicAsksProducersToRetryUntilItsGuardEnds"));
}

}  // namespace
}  // namespace kmirror::disk
