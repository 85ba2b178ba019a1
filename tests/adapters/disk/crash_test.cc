// Runs random calls on a store, and crashes a copy of it before each change of a file. Whatever had
// been reported durable must be in the copy, and nothing that was never written.
#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/adapters/disk/store_under_test.h"

namespace kmirror::disk {
namespace {

using Loss = MemoryFileSystem::Loss;

const state::PartitionKey kKey = {"m", kId, 0};

struct StoredBatch {
  wire::BatchHeader header;
  std::string bytes;
};

// What the store has been told, and has answered.
struct Model {
  // Since the last restart, those below the start included.
  std::vector<StoredBatch> batches;
  Offset start{0};
  Offset end{0};
  Offset durable_end{0};
  std::map<int64_t, std::string> tails;
  LeaderEpoch leader_epoch{0};
  state::PartitionRecord record;
  state::CatalogChange catalog;
  KeyedLog::Entries keyed;
  bool has_other_topic = false;

  std::string Bytes(Offset from, Offset to) const {
    std::string bytes;
    for (const StoredBatch& batch : batches) {
      const Offset last = batch.header.last_offset;
      if (last >= from && last < to) bytes += batch.bytes;
    }
    return bytes;
  }
};

// Compares what the store derives from a log's batches with the same, derived afresh.
void CheckDerivedState(const StoreUnderTest& store, const Model& model, const LogDescription& log) {
  txn::ProducerTracker producers;
  std::set<Offset> aborted;
  for (const auto& [header, bytes] : model.batches) {
    if (header.last_offset >= log.end) break;
    const auto abort = producers.Apply(header);
    if (header.last_offset < log.start) continue;
    if (abort) aborted.insert(abort->marker_offset);
    ASSERT_EQ(log.epochs.EpochAt(header.last_offset), header.leader_epoch);
    const ConsumeResult read = Must(store.Consume({.offset = header.last_offset, .max_bytes = 1}));
    ASSERT_EQ(std::string(read.batches), bytes);
  }
  // A log that has lost every batch has lost their transactions too.
  if (model.Bytes(log.start, log.end).empty()) return;
  ASSERT_EQ(store.OpenTransactions(), producers.OpenTransactions());
  for (const Offset marker : aborted) {
    if (marker >= producers.LastStableOffset(log.end)) break;
    const ConsumeResult read =
        Must(store.Consume({.offset = marker, .max_bytes = 1, .read_committed = true}));
    ASSERT_EQ(std::ranges::count(read.aborted, marker, &txn::AbortedTransaction::marker_offset), 1);
  }
}

void CheckLog(const StoreUnderTest& store, const Model& before, const Model& after) {
  const LogDescription log = Must(store.Describe());
  const std::string bytes = store.ReadAll();
  ASSERT_TRUE(log.start == before.start || log.start == after.start) << log.start;
  ASSERT_LE(log.end, std::max(before.end, after.end));
  ASSERT_GE(log.end, std::min(before.durable_end, after.durable_end));
  const Model& model = bytes == before.Bytes(log.start, log.end) ? before : after;
  ASSERT_EQ(bytes, model.Bytes(log.start, log.end));
  CheckDerivedState(store, model, log);

  std::map<int64_t, std::string> tails;
  for (const PreservedTail& tail : store.Tails()) tails[tail.id] = store.ReadTail(tail.id);
  // Once a cut has dropped a durable batch, its tail must be there.
  if (after.tails.size() > before.tails.size() && log.end < before.durable_end) {
    ASSERT_EQ(tails, after.tails);
  }
  ASSERT_TRUE(tails == before.tails || tails == after.tails);

  // No later cut may harm a tail, though they may share a file.
  const std::vector<wire::BatchHeader> kept = ScanHeaders(absl::Cord(bytes), wire::CrcCheck::kSkip);
  if (kept.size() > 1) Must(store.Cut(kept[kept.size() - 2].next_offset(), std::nullopt));
  Must(store.Append(DataBatch({.base = store.end().value(), .epoch = 1000})));
  for (const auto& [id, tail] : tails) ASSERT_EQ(store.ReadTail(id), tail);
}

// What a store has found after a crash is as durable as what it has written since.
void CheckSecondCrash(const StoreUnderTest& store, const MemoryFileSystem& files) {
  Must(store.Sync());
  StoreUnderTest again(files.AfterCrash(Loss::kEverything));
  again.options.log_threads = 1;
  ASSERT_EQ(again.Open(), absl::OkStatus());
  ASSERT_EQ(again.ReadAll(), store.ReadAll());
  ASSERT_EQ(again.Tails(), store.Tails());
  ASSERT_EQ(Must(again.Load(kKey)), Must(store.Load(kKey)));
}

struct Copy {
  std::string moment;
  Loss loss = Loss::kNothing;
  std::shared_ptr<MemoryFileSystem> files;
};

void CheckCopy(const Copy& copy, const Model& before, const Model& after) {
  SCOPED_TRACE(copy.moment);
  StoreUnderTest store(copy.files);
  store.options.log_threads = 1;
  ASSERT_EQ(store.Open(), absl::OkStatus());
  const auto either = [&](const auto& found, auto Model::* field) {
    return found == before.*field || found == after.*field;
  };
  ASSERT_TRUE(either(Must(store.Load(kKey)), &Model::record));
  ASSERT_TRUE(either(store.catalog().Snapshot(), &Model::catalog));
  ASSERT_TRUE(either(store.keyed().Load(), &Model::keyed));
  ASSERT_TRUE(either(store.metadata().FindTopic("other") != nullptr, &Model::has_other_topic));
  ASSERT_NE(store.metadata().FindTopic("orders"), nullptr);
  ASSERT_TRUE(either(store.leadership().epoch - 1, &Model::leader_epoch));
  ASSERT_FALSE(absl::StrContains(store.TakeNews(), "offline"));
  ASSERT_EQ(store.Ensure({"other", {}, 3}), absl::OkStatus());
  ASSERT_NO_FATAL_FAILURE(CheckLog(store, before, after));
  if (copy.loss == Loss::kNothing) CheckSecondCrash(store, *copy.files);
}

class Workload {
 public:
  explicit Workload(uint64_t seed) : random_(seed) {
    store_.options.log_threads = 1;
    Must(store_.Open());
    Must(store_.Ensure({"orders", kId, 1}));
    Watch();
  }
  ~Workload() { store_.store.reset(); }

  // Makes one call, and checks each crash during it and after it.
  void Step() {
    const Model before = model_;
    const auto& [name, action] = kActions[Below(std::size(kActions))];
    SCOPED_TRACE(name);
    (this->*action)();
    Must(store_.Load(kKey));  // Lets what runs in the background finish.
    for (const Copy& copy : TakeCopies()) {
      ASSERT_NO_FATAL_FAILURE(CheckCopy(copy, before, model_));
      ++crashes_;
    }
    for (const Loss loss : {Loss::kEverything, Loss::kAnything}) {
      const Copy copy = {"afterwards", loss, files_->AfterCrash(loss, random_())};
      ASSERT_NO_FATAL_FAILURE(CheckCopy(copy, model_, model_));
    }
    ASSERT_EQ(store_.ReadAll(), model_.Bytes(model_.start, model_.end));
    CheckDerivedState(store_, model_, Must(store_.Describe()));
  }

  int crashes() const { return crashes_; }

 private:
  using Copies = std::vector<Copy>;

  int64_t Below(size_t limit) { return static_cast<int64_t>(random_() % limit); }

  void Watch() {
    files_->SetHook([this, files = files_.get()](const std::string& call, const std::string& path) {
      const std::lock_guard lock(mutex_);
      // The gentlest and the harshest crash take turns.
      const Loss extreme = ++copy_count_ % 3 == 0 ? Loss::kNothing : Loss::kEverything;
      for (const Loss loss : {extreme, Loss::kAnything}) {
        copies_.push_back(
            {absl::StrCat("before ", call, " ", path), loss, files->AfterCrash(loss, copy_count_)});
      }
      return absl::OkStatus();
    });
  }

  Copies TakeCopies() {
    const std::lock_guard lock(mutex_);
    return std::exchange(copies_, {});
  }

  std::string NextBatch() {
    if (Below(6) == 0) ++batch_epoch_;
    const int64_t gap = Below(40) == 0 ? int64_t{1} << 31 : Below(8) / 7 * 3;
    const int64_t base = model_.end.value() + gap;
    const int64_t producer = Below(3);
    if (Below(3) == 0) {
      const auto type = Below(2) == 0 ? wire::ControlType::kAbort : wire::ControlType::kCommit;
      return Marker(type, base, producer, batch_epoch_);
    }
    return DataBatch({.base = base,
                      .count = static_cast<int>(1 + Below(3)),
                      .epoch = batch_epoch_,
                      .producer = producer,
                      .sequence = 0,
                      .transactional = true,
                      .value = std::to_string(random_())});
  }

  void Append() {
    std::string bytes;
    for (int64_t count = 1 + Below(6); count > 0; --count) {
      const std::string batch = NextBatch();
      model_.batches.push_back({Must(wire::ParseBatchHeader(batch)), batch});
      model_.end = model_.batches.back().header.next_offset();
      bytes += batch;
    }
    Must(store_.Append(bytes));
  }

  void Sync() {
    Must(store_.Sync());
    model_.durable_end = model_.end;
  }

  Offset AnyBoundary() {
    if (model_.batches.empty()) return model_.start;
    return std::max(model_.start,
                    model_.batches[Below(model_.batches.size())].header.next_offset());
  }

  void Cut() {
    const Offset offset = std::max(AnyBoundary(), AnyBoundary());
    const Offset from = Below(2) == 0 ? offset : std::min(offset, AnyBoundary());
    const std::string tail = model_.Bytes(from, model_.end);
    Must(store_.Cut(offset, from));
    if (!tail.empty()) model_.tails[store_.Tails().back().id] = tail;
    if (offset == model_.start && offset < model_.end) model_.batches.clear();
    std::erase_if(model_.batches,
                  [&](const auto& batch) { return batch.header.last_offset >= offset; });
    model_.end = model_.durable_end = offset;
  }

  void Preserve() {
    const Offset one = AnyBoundary();
    const OffsetRange offsets{Below(2) == 0 ? model_.start : one, std::max(one, AnyBoundary())};
    const std::string tail = model_.Bytes(offsets.begin, offsets.end);
    Must(store_.Preserve(offsets));
    if (!tail.empty()) model_.tails[store_.Tails().back().id] = tail;
  }

  // The next restart may then go lower, as when a partition is copied again.
  void CutAll() {
    Must(store_.Cut(model_.start, std::nullopt));
    if (model_.start < model_.end) model_.batches.clear();
    model_.end = model_.durable_end = model_.start;
  }

  void Purge() {
    if (model_.tails.size() > 1)
      Must(store_.Purge(model_.tails.extract(model_.tails.begin()).key()));
  }

  void Trim() {
    model_.start = std::max(model_.start, std::min(AnyBoundary(), AnyBoundary()) - Below(2));
    model_.durable_end = std::max(model_.durable_end, model_.start);
    Must(store_.Trim(model_.start));
  }

  void Restart() {
    const Offset offset = model_.start == model_.end ? Offset(Below(50)) : model_.end + Below(3);
    Must(store_.Restart(offset));
    model_.batches.clear();
    model_.start = model_.end = model_.durable_end = offset;
  }

  void Bump() {
    model_.leader_epoch = model_.leader_epoch + 10;
    Must(store_.Bump({{store_.leadership(), model_.leader_epoch}}).front());
  }

  void StoreRecord() {
    model_.record.state_epoch = model_.record.state_epoch + 1;
    model_.record.catalog_version = model_.catalog.version;
    // Large enough for the state log to be compacted now and then.
    model_.record.error = std::string(Below(2) * 40'000, 'e');
    Must(store_.Store({{kKey, model_.record}}).front());
  }

  void ChangeCatalog() {
    model_.catalog = {.version = model_.catalog.version + 1,
                      .mirrors = {{.name = "m", .config = {{"secret", std::to_string(random_())}}}},
                      .topics = {{.name = "orders", .mirror = "m", .id = kId}}};
    Must(store_.Change(model_.catalog));
  }

  void Put() {
    const std::string value = std::to_string(random_());
    model_.keyed = {{"a", value}, {"b", value}};
    Must(store_.Put({{"a", value}, {"b", value}}));
  }

  void ToggleTopic() {
    Must(model_.has_other_topic ? store_.DeleteTopic("other") : store_.Ensure({"other", {}, 2}));
    model_.has_other_topic = !model_.has_other_topic;
  }

  void Reopen() {
    Must(store_.Open());
    model_.durable_end = model_.end;
    model_.leader_epoch = model_.leader_epoch + 1;
  }

  void Kill() {
    const std::shared_ptr<MemoryFileSystem> after = files_->AfterCrash(Loss::kNothing);
    files_->SetHook(nullptr);
    store_.store.reset();
    store_.file_system = files_ = after;
    Watch();
    Must(store_.Open());
    model_.leader_epoch = model_.leader_epoch + 1;
  }

  static constexpr std::pair<const char*, void (Workload::*)()> kActions[] = {
      {"append", &Workload::Append},
      {"append", &Workload::Append},
      {"append", &Workload::Append},
      {"append", &Workload::Append},
      {"append", &Workload::Append},
      {"sync", &Workload::Sync},
      {"sync", &Workload::Sync},
      {"cut", &Workload::Cut},
      {"cut", &Workload::Cut},
      {"preserve", &Workload::Preserve},
      {"preserve", &Workload::Preserve},
      {"cut all", &Workload::CutAll},
      {"purge", &Workload::Purge},
      {"trim", &Workload::Trim},
      {"restart", &Workload::Restart},
      {"bump", &Workload::Bump},
      {"record", &Workload::StoreRecord},
      {"record", &Workload::StoreRecord},
      {"catalog", &Workload::ChangeCatalog},
      {"put", &Workload::Put},
      {"topic", &Workload::ToggleTopic},
      {"reopen", &Workload::Reopen},
      {"kill", &Workload::Kill},
  };

  std::mt19937_64 random_;
  std::mutex mutex_;
  Copies copies_;
  uint64_t copy_count_ = 0;
  int crashes_ = 0;
  int32_t batch_epoch_ = 0;
  Model model_;
  std::shared_ptr<MemoryFileSystem> files_ = std::make_shared<MemoryFileSystem>();
  StoreUnderTest store_{files_};
};

// For more seeds: --gtest_repeat=N --gtest_shuffle.
TEST(CrashTest, NothingReportedDurableIsLostAtAnyWrite) {
  const uint64_t first_seed =
      GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 100 : 0;
  int crashes = 0;
  for (uint64_t seed = first_seed; seed < first_seed + 4; ++seed) {
    Workload workload(seed);
    for (int step = 0; step < 50; ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      ASSERT_NO_THROW(workload.Step());
      if (HasFailure()) return;
    }
    crashes += workload.crashes();
  }
  EXPECT_GT(crashes, 1000);
  RecordProperty("crashes", crashes);
}

TEST(CrashTest, ADirectoryThatWasBeingMadeOpensAgain) {
  const auto files = std::make_shared<MemoryFileSystem>();
  std::vector<std::shared_ptr<MemoryFileSystem>> copies;
  StoreUnderTest store(files);
  store.options.directory = "/var/lib/data";
  files->SetHook([&](const std::string&, const std::string&) {
    for (const Loss loss : {Loss::kNothing, Loss::kEverything, Loss::kAnything}) {
      copies.push_back(files->AfterCrash(loss, copies.size()));
    }
    return absl::OkStatus();
  });
  Must(store.Open());
  files->SetHook(nullptr);
  ASSERT_GT(copies.size(), 30);
  for (const std::shared_ptr<MemoryFileSystem>& copy : copies) {
    StoreUnderTest second(copy);
    second.options.directory = store.options.directory;
    ASSERT_EQ(second.Open(), absl::OkStatus());
    Must(second.Ensure({"orders", kId, 1}));
    StoreUnderTest third(copy->AfterCrash(Loss::kEverything));
    third.options.directory = store.options.directory;
    ASSERT_EQ(third.Open(), absl::OkStatus());
    EXPECT_EQ(third.store->cluster_id(), second.store->cluster_id());
    EXPECT_EQ(third.metadata().Topics().size(), 1);
  }
}

}  // namespace
}  // namespace kmirror::disk
