// A DiskStore whose calls wait for their answers, and batches to put in it.
#ifndef KMIRROR_TESTS_ADAPTERS_DISK_STORE_UNDER_TEST_H_
#define KMIRROR_TESTS_ADAPTERS_DISK_STORE_UNDER_TEST_H_

#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "kmirror/adapters/disk/internal/open_store.h"
#include "kmirror/testkit/loopback/internal/memory_file_system.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror::disk {

inline const TopicId kId = TopicId::FromRandomBits(1, 2);
inline const TopicPartition kOrders = {"orders", 0};
inline const std::string kFirstSegment = "/data/orders-0/00000000000000000000.log";

inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

inline testing::AssertionResult Fails(const absl::Status& status, absl::StatusCode kind,
                                      const std::string& words) {
  if (status.code() == kind && absl::StrContains(status.message(), words)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status;
}

// Makes a call whose last parameter is a Callback<T>.
template <typename T, typename Object, typename Method, typename... Arguments>
Result<T> Await(Object& object, Method method, Arguments... arguments) {
  std::promise<Result<T>> promise;
  std::future<Result<T>> answer = promise.get_future();
  (object.*method)(std::move(arguments)...,
                   [promise = std::move(promise)](Result<T> result) mutable {
                     promise.set_value(std::move(result));
                   });
  return answer.get();
}

struct BatchShape {
  int64_t base = 0;
  int count = 1;
  int32_t epoch = 0;
  int64_t producer = -1;
  int32_t sequence = -1;
  bool transactional = false;
  std::string value = "value";
};

// The record at offset n has timestamp 1000 + 10 n.
inline std::string DataBatch(const BatchShape& shape) {
  wire::Batch batch = {.base_offset = Offset(shape.base),
                       .leader_epoch = LeaderEpoch(shape.epoch),
                       .transactional = shape.transactional,
                       .producer_id = ProducerId(shape.producer),
                       .producer_epoch = static_cast<int16_t>(shape.producer < 0 ? -1 : 0),
                       .base_sequence = shape.sequence};
  for (int i = 0; i < shape.count; ++i) {
    batch.records.push_back({.timestamp_ms = 1000 + 10 * (shape.base + i), .value = shape.value});
  }
  return Must(wire::EncodeBatch(batch));
}

inline std::string Marker(wire::ControlType type, int64_t offset, int64_t producer,
                          int32_t epoch = 0) {
  return wire::EncodeControlBatch({.type = type,
                                   .offset = Offset(offset),
                                   .leader_epoch = LeaderEpoch(epoch),
                                   .producer_id = ProducerId(producer),
                                   .producer_epoch = 0});
}

// The calls on a log go to orders-0, under its present leadership.
class StoreUnderTest : public Listener {
 public:
  explicit StoreUnderTest(std::shared_ptr<FileSystem> files) : file_system(std::move(files)) {}
  ~StoreUnderTest() override { store.reset(); }

  absl::Status Open() {
    store.reset();
    absl::StatusOr<std::unique_ptr<DiskStore>> opened = OpenStore(options, file_system);
    if (!opened.ok()) return opened.status();
    store = *std::move(opened);
    store->Start(this);
    return absl::OkStatus();
  }

  PartitionLogs& logs() const { return store->logs(); }
  NodeMetadata& metadata() const { return store->metadata(); }
  Leadership leadership() const { return metadata().FindTopic("orders")->leadership(0); }

  absl::Status Ensure(LocalTopic topic) const {
    auto answers = Await<std::vector<absl::Status>>(metadata(), &MetadataLog::EnsureTopics,
                                                    std::vector{std::move(topic)});
    return answers.ok() ? answers->front() : answers.status();
  }
  absl::Status DeleteTopic(std::string name) const {
    return Await<void>(metadata(), &NodeMetadata::DeleteTopic, std::move(name));
  }
  absl::Status Change(state::CatalogChange change) const {
    return Await<void>(metadata(), &MetadataLog::ChangeCatalog, std::move(change));
  }
  std::vector<absl::Status> Bump(std::vector<EpochBump> bumps) const {
    return Must(Await<std::vector<absl::Status>>(metadata(), &MetadataLog::RaiseLeaderEpochs,
                                                 std::move(bumps)));
  }
  std::vector<absl::Status> Store(std::vector<PartitionWrite> writes) const {
    return Must(Await<std::vector<absl::Status>>(metadata(), &MetadataLog::StoreRecords,
                                                 std::move(writes)));
  }
  absl::StatusOr<state::PartitionRecord> Load(state::PartitionKey key) const {
    return Must(Await<std::vector<absl::StatusOr<state::PartitionRecord>>>(
                    metadata(), &MetadataLog::LoadRecords, std::vector{std::move(key)}))
        .front();
  }
  KeyedLog& keyed() const { return *Must(store->OpenKeyedLog("offsets")); }
  absl::Status Put(std::vector<StateEntry> entries) const {
    return Await<void>(keyed(), &KeyedLog::Write, std::move(entries));
  }

  absl::StatusOr<LogDescription> Describe() const {
    return Await<LogDescription>(logs(), &LogStore::Describe, leadership());
  }
  Offset end() const { return Must(Describe()).end; }
  absl::Status Append(const std::string& batches) const {
    const AppendRequest request = {leadership(), end(), absl::Cord(batches)};
    return Await<AppendResult>(logs(), &LogStore::Append, request).status();
  }
  absl::Status Cut(Offset offset, std::optional<Offset> preserve_from) const {
    return Await<void>(logs(), &LogStore::Cut,
                       CutRequest{leadership(), end(), offset, preserve_from});
  }
  absl::Status Preserve(OffsetRange offsets) const {
    return Await<void>(logs(), &LogStore::Preserve, PreserveRequest{leadership(), offsets});
  }
  absl::Status Restart(Offset offset) const {
    return Await<void>(logs(), &LogStore::Restart, RestartRequest{leadership(), end(), offset});
  }
  absl::Status Trim(Offset offset) const {
    return Await<Offset>(logs(), &LogStore::Trim, TrimRequest{leadership(), offset}).status();
  }
  absl::Status Sync() const {
    return Await<std::vector<BrokerId>>(logs(), &LogStore::AwaitReplicas,
                                        AwaitReplicasRequest{leadership()})
        .status();
  }
  absl::Status SetWritable(bool writable) const {
    return Await<void>(logs(), &LogStore::SetWritable, SetWritableRequest{leadership(), writable});
  }
  std::vector<txn::OpenTransaction> OpenTransactions() const {
    return Must(Await<std::vector<txn::OpenTransaction>>(logs(), &LogStore::ListOpenTransactions,
                                                         leadership()));
  }
  std::string ReadAll() const {
    std::string all;
    for (Offset offset(0);;) {
      const absl::Cord bytes =
          Must(Await<absl::Cord>(logs(), &LogStore::Read, ReadRequest{leadership(), offset, 4096}));
      if (bytes.empty()) return all;
      all += std::string(bytes);
      offset = wire::ScanHeaders(bytes, wire::CrcCheck::kSkip).back().next_offset();
    }
  }

  absl::StatusOr<ProduceResult> Produce(const std::string& batch) const {
    return Await<ProduceResult>(logs(), &PartitionLogs::Produce,
                                ProduceRequest{{kOrders}, absl::Cord(batch)});
  }
  absl::StatusOr<ConsumeResult> Consume(ConsumeRequest request) const {
    if (request.target.partition.topic.empty()) request.target.partition = kOrders;
    return Await<ConsumeResult>(logs(), &PartitionLogs::Consume, std::move(request));
  }
  FoundOffset FindOffset(int64_t timestamp_ms, bool read_committed = false) const {
    return Must(Await<FoundOffset>(logs(), &PartitionLogs::FindOffset,
                                   FindOffsetRequest{{kOrders}, timestamp_ms, read_committed}));
  }

  std::vector<PreservedTail> Tails() const {
    return Must(Await<std::vector<PreservedTail>>(logs(), &PartitionLogs::ListPreservedTails));
  }
  std::string ReadTail(int64_t id) const {
    for (std::string all;;) {
      const absl::Cord bytes =
          Must(Await<absl::Cord>(logs(), &PartitionLogs::ReadPreservedTail,
                                 ReadTailRequest{kOrders, id, all.size(), 300}));
      if (bytes.empty()) return all;
      all += std::string(bytes);
    }
  }
  absl::Status Purge(int64_t id) const {
    return Await<void>(logs(), &PartitionLogs::PurgePreservedTail, kOrders, id);
  }

  // What the listener has heard since the last call, a line each.
  std::string TakeNews() {
    const std::lock_guard lock(mutex_);
    return std::exchange(news_, {});
  }
  state::Catalog catalog() const {
    const std::lock_guard lock(mutex_);
    return catalog_;
  }

  DiskOptions options = {.directory = "/data", .segment_bytes = 512, .index_interval_bytes = 100};
  std::shared_ptr<FileSystem> file_system;
  std::unique_ptr<DiskStore> store;

 private:
  void OnCatalogChange(const state::CatalogChange& change) override {
    Hear("catalog " + std::to_string(change.version.value()));
    const std::lock_guard lock(mutex_);
    catalog_.Apply(change);
  }
  void OnLeadership(const Leadership& led) override {
    Hear("lead " + led.partition.ToString() + " in " + std::to_string(led.epoch.value()));
  }
  void OnLeadershipLost(const TopicPartition& name) override { Hear("lose " + name.ToString()); }
  void OnLogChange(const TopicPartition& name) override { Hear("change " + name.ToString()); }
  void OnWarning(const std::string& message) override { Hear("warning " + message); }

  void Hear(const std::string& line) {
    const std::lock_guard lock(mutex_);
    news_ += line + "\n";
  }

  mutable std::mutex mutex_;
  std::string news_;
  state::Catalog catalog_;
};

// An open store in memory, with the topic "orders".
class DiskTest : public testing::Test, public StoreUnderTest {
 protected:
  using Loss = MemoryFileSystem::Loss;

  DiskTest() : StoreUnderTest(nullptr) {
    file_system = files;
    Must(Open());
    Must(Ensure({"orders", kId, 1}));
    TakeNews();
  }

  // Leaves the store closed.
  void Crash(Loss loss) {
    file_system = files = files->AfterCrash(loss);
    store.reset();
  }

  void Damage(const std::string& path, uint64_t position, const std::string& bytes) {
    Must(files->Write(path, position, absl::Cord(bytes)));
  }

  // Fails the calls of this name on the paths that hold `part`.
  void FailCalls(const std::string& name, const std::string& part, const absl::Status& error) {
    files->SetHook([=](const std::string& call, const std::string& path) {
      return call == name && absl::StrContains(path, part) ? error : absl::OkStatus();
    });
  }

  // Appends batches of two records, of which five fill a segment, and returns them.
  std::vector<std::string> Fill(int count, int32_t epoch = 0) {
    std::vector<std::string> batches;
    for (int i = 0; i < count; ++i) {
      batches.push_back(
          DataBatch({.base = end().value(), .count = 2, .epoch = epoch, .value = "ten bytes."}));
      Must(Append(batches.back()));
    }
    return batches;
  }

  std::shared_ptr<MemoryFileSystem> files = std::make_shared<MemoryFileSystem>();
};

}  // namespace kmirror::disk

#endif  // KMIRROR_TESTS_ADAPTERS_DISK_STORE_UNDER_TEST_H_
