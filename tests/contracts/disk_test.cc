// The contract suites on the disk store, which completes calls on threads of its own.
#include <future>
#include <map>
#include <memory>
#include <mutex>

#include "kmirror/adapters/disk/internal/open_store.h"
#include "kmirror/testkit/contracts/log_store_contract.h"
#include "kmirror/testkit/contracts/metadata_log_contract.h"
#include "tests/adapters/disk/memory_file_system.h"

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

class DiskLogs : public testkit::LogStoreHarness {
 public:
  DiskLogs() {
    NodeMetadata& metadata = node_.store().metadata();
    const TopicId id =
        Await<TopicId>([&](auto done) {
          metadata.CreateTopic({.name = partition_.topic, .partition_count = 1}, std::move(done));
        }).value();
    const state::CatalogVersion first(1);
    const state::CatalogChange change{
        .version = first,
        .mirrors = {{.name = "m", .created_version = first}},
        .topics = {{.name = partition_.topic, .mirror = "m", .id = id}}};
    EXPECT_TRUE(
        Await<void>([&](auto done) { metadata.ChangeCatalog(change, std::move(done)); }).ok());
  }

  Capabilities capabilities() const override { return {.holds_cleanup = true}; }
  PartitionLogs& store() override { return node_.store().logs(); }
  Leadership leadership() override { return node_.leadership(partition_).value(); }
  void Crash() override { node_.Crash(); }

  void Reelect() override {
    const EpochBump bump{leadership(), leadership().epoch + 1};
    EXPECT_TRUE(Await<std::vector<absl::Status>>([&](auto done) {
                  node_.store().metadata().RaiseLeaderEpochs({bump}, std::move(done));
                }).ok());
  }

  absl::Status Produce(const absl::Cord& batch) override {
    const ProduceRequest request{{.partition = partition_}, batch};
    return Await<ProduceResult>([&](auto done) { store().Produce(request, std::move(done)); })
        .status();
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

KMIRROR_LOG_STORE_CONTRACT(Disk, DiskLogs);
KMIRROR_METADATA_LOG_CONTRACT(Disk, DiskMetadata);

}  // namespace
}  // namespace kmirror::disk
