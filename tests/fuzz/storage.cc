// An input is a Mode, the index of a file, and then the bytes of that file in an otherwise sound
// data directory.
#include <algorithm>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/open_store.h"
#include "kmirror/testkit/loopback/internal/memory_file_system.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/tests/release/stored/records_2_0.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/records.h"

namespace kmirror::fuzz {
namespace {

using disk::DiskStore;
using disk::MemoryFileSystem;
using disk::PartitionLogs;

enum Mode : char { kAfterClose, kAfterCrash, kModes };

const TopicPartition kPartition = {"orders", 0};
const TopicId kId = TopicId::FromRandomBits(1, 2);
const state::PartitionKey kKey = {"mirror", kId, 0};

// Makes a call whose last parameter is a Callback<T>.
template <typename T, typename Object, typename Method, typename... Arguments>
Result<T> Await(Object& object, Method method, Arguments... arguments) {
  const auto promise = std::make_shared<std::promise<Result<T>>>();
  (object.*method)(std::move(arguments)...,
                   [promise](Result<T> result) { promise->set_value(std::move(result)); });
  return promise->get_future().get();
}

// Of version 2, and with a guard, which has an entry of its own.
state::CatalogChange SampleChange() {
  state::CatalogChange change = stored_2_0::Change();
  change.mirrors.push_back({.name = "mirror"});
  change.topics.push_back({.name = "orders", .mirror = "mirror", .id = kId});
  return change;
}

state::PartitionRecord SampleRecord() {
  state::PartitionRecord record = stored_2_0::Record();
  record.leader_epoch = LeaderEpoch(0);
  record.state_epoch = state::StateEpoch(1);
  return record;
}

std::string BatchAt(Offset offset, int32_t epoch) {
  const int64_t step = offset.value() % 5;
  if (step == 3) {
    return wire::EncodeControlBatch(
        {.offset = offset, .leader_epoch = LeaderEpoch(epoch), .producer_id = ProducerId(1)});
  }
  return wire::EncodeBatch({.base_offset = offset,
                            .leader_epoch = LeaderEpoch(epoch),
                            .transactional = step != 0,
                            .producer_id = ProducerId(step == 0 ? 2 : 1),
                            .producer_epoch = 0,
                            .base_sequence = 0,
                            .records = {{.timestamp_ms = offset.value(), .value = "value"}}})
      .value();
}

absl::StatusOr<std::unique_ptr<DiskStore>> Open(std::shared_ptr<MemoryFileSystem> files) {
  return disk::OpenStore(
      {.directory = "/data", .segment_bytes = 400, .index_interval_bytes = 100, .log_threads = 1},
      std::move(files));
}

// Has every kind of file: two segments with aborts, a raised start, the tail of a rollback, one
// that was set aside, and keyed logs.
std::shared_ptr<MemoryFileSystem> MakeDirectory() {
  auto files = std::make_shared<MemoryFileSystem>();
  const std::unique_ptr<DiskStore> store = Open(files).value();
  MetadataLog& metadata = store->metadata();
  using Answers = std::vector<absl::Status>;
  const std::vector<LocalTopic> topics = {{"orders", kId, 1}};
  REQUIRE(Await<Answers>(metadata, &MetadataLog::EnsureTopics, topics).value()[0].ok());
  REQUIRE(Await<void>(metadata, &MetadataLog::ChangeCatalog, SampleChange()).ok());
  const std::vector<PartitionWrite> writes = {{kKey, SampleRecord()}};
  REQUIRE(Await<Answers>(metadata, &MetadataLog::StoreRecords, writes).value()[0].ok());

  LogStore& logs = store->logs();
  const Leadership led = store->metadata().FindTopic("orders")->leadership(0);
  absl::Cord batches;
  for (int i = 0; i < 12; ++i) batches.Append(BatchAt(Offset(i), i / 4));
  REQUIRE(
      Await<AppendResult>(logs, &LogStore::Append, AppendRequest{led, Offset(0), batches}).ok());
  const CutRequest cut = {led, Offset(12), Offset(10), Offset(9), stored_2_0::kKept};
  REQUIRE(Await<void>(logs, &LogStore::Cut, cut).ok());
  const PreserveRequest set_aside = {led, {Offset(0), Offset(1)}};
  REQUIRE(Await<void>(logs, &LogStore::Preserve, set_aside).ok());
  REQUIRE(Await<Offset>(logs, &LogStore::Trim, TrimRequest{led, Offset(1)}).ok());
  REQUIRE(store->Close().ok());
  return files;
}

const MemoryFileSystem& SoundDirectory() {
  static const std::shared_ptr<MemoryFileSystem> files = MakeDirectory();
  return *files;
}

// The path and the bytes of each.
const std::vector<std::pair<std::string, std::string>>& SoundFiles() {
  static const std::map<std::string, std::string> by_path = SoundDirectory().Contents();
  static const std::vector<std::pair<std::string, std::string>> files(by_path.begin(),
                                                                      by_path.end());
  return files;
}

std::string Repaired(absl::string_view path, absl::string_view bytes) {
  constexpr size_t kSnapshotCrcAt = 2;
  constexpr size_t kSnapshotBodyAt = 6;
  if (absl::EndsWith(path, ".log")) return WithRepairedCrcs(bytes);
  // A log's start is left as it is: with a matching CRC, a higher one rightly deletes batches.
  if (const size_t line = bytes.rfind("crc32c: ");
      line != absl::string_view::npos && !absl::EndsWith(path, "/log-start-offset")) {
    const absl::string_view text = bytes.substr(0, line);
    return absl::StrCat(text, "crc32c: ", absl::Hex(wire::Crc32c(text), absl::kZeroPad8), "\n");
  }
  std::string repaired(bytes);
  if (absl::EndsWith(path, ".snapshot") && bytes.size() >= kSnapshotBodyAt) {
    wire::StoreBigEndian<uint32_t>(repaired.data() + kSnapshotCrcAt,
                                   wire::Crc32c(bytes.substr(kSnapshotBodyAt)));
  }
  return repaired;
}

// A consumer gets whole batches and makes progress, or gets an error.
void ReadAsClient(PartitionLogs& logs, Offset offset) {
  Await<disk::FoundOffset>(logs, &PartitionLogs::FindOffset,
                           disk::FindOffsetRequest{{kPartition}, /*timestamp_ms=*/7})
      .IgnoreError();
  while (true) {
    const disk::ConsumeRequest request = {
        .target = {kPartition}, .offset = offset, .max_bytes = 1000, .read_committed = true};
    const auto read = Await<disk::ConsumeResult>(logs, &PartitionLogs::Consume, request);
    if (!read.ok() || read->batches.empty()) return;
    wire::BatchScanner scanner(read->batches, wire::CrcCheck::kSkip);
    REQUIRE(wire::ScanHeaders(read->batches, wire::CrcCheck::kSkip).at(0).last_offset >= offset);
    while (const wire::BatchHeader* batch = scanner.Next()) {
      offset = std::max(offset, batch->next_offset());
    }
    REQUIRE(scanner.scanned_bytes() == read->batches.size());
  }
}

bool ReadTails(LogStore& logs) {
  const auto tails = Await<std::vector<PreservedTail>>(logs, &LogStore::ListPreservedTails);
  if (!tails.ok() || tails->empty()) return false;
  return std::ranges::all_of(*tails, [&](const PreservedTail& tail) {
    const ReadTailRequest request = {tail.partition, tail.id, /*position=*/3, /*max_bytes=*/100};
    const auto bytes = Await<absl::Cord>(logs, &LogStore::ReadPreservedTail, request);
    REQUIRE(!bytes.ok() || bytes->size() <= request.max_bytes);
    return bytes.ok();
  });
}

// Whatever the store makes of its files, it refuses calls or keeps its promises.
bool Use(DiskStore& store) {
  using Records = std::vector<absl::StatusOr<state::PartitionRecord>>;
  const auto records = Await<Records>(store.metadata(), &MetadataLog::LoadRecords,
                                      std::vector<state::PartitionKey>{kKey});
  const bool tails = ReadTails(store.logs());
  const std::shared_ptr<const disk::Topic> topic = store.metadata().FindTopic("orders");
  if (topic == nullptr || topic->partition_count() == 0) return false;
  const Leadership led = topic->leadership(0);
  const auto log = Await<LogDescription>(store.logs(), &LogStore::Describe, led);
  if (!log.ok()) return false;
  REQUIRE(log->start.known() && log->start <= log->end);
  ReadAsClient(store.logs(), log->start);
  if (log->end.value() < INT64_MAX) {
    const AppendRequest append = {led, log->end, absl::Cord(BatchAt(log->end, INT32_MAX))};
    const auto appended = Await<AppendResult>(store.logs(), &LogStore::Append, append);
    REQUIRE(!appended.ok() || appended->end == log->end + 1);
  }
  return tails && records.ok() && records->front().ok();
}

bool CheckDirectory(Mode mode, const std::string& path, absl::string_view bytes) {
  const auto files = SoundDirectory().AfterCrash(MemoryFileSystem::Loss::kNothing);
  REQUIRE(files->Create(path).ok());
  REQUIRE(files->Write(path, 0, absl::Cord(Repaired(path, bytes))).ok());
  if (mode == kAfterCrash) REQUIRE(files->Remove("/data/.kmirror_cleanshutdown").ok());
  const absl::StatusOr<std::unique_ptr<DiskStore>> store = Open(files);
  const bool usable = store.ok() && Use(**store);
  if (store.ok()) (*store)->Close().IgnoreError();

  // Damage to one file costs no batch in another.
  std::map<std::string, std::string> after = files->Contents();
  for (const auto& [other, before] : SoundFiles()) {
    if (other == path || !absl::EndsWith(other, ".log")) continue;
    if (absl::StrContains(other, "/orders-0/")) REQUIRE(absl::StartsWith(after[other], before));
  }
  return usable;
}

bool Check(absl::string_view input) {
  const auto mode = static_cast<Mode>(TakeByte(input) % kModes);
  const size_t file = TakeByte(input) % SoundFiles().size();
  return CheckDirectory(mode, SoundFiles()[file].first, input);
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  const auto add = [&](Mode mode, size_t file, const std::string& bytes) {
    seeds.push_back(std::string{mode, static_cast<char>(file)} + bytes);
  };
  for (size_t file = 0; file < SoundFiles().size(); ++file) {
    add(kAfterClose, file, SoundFiles()[file].second);
    add(kAfterCrash, file, SoundFiles()[file].second);
  }
  return seeds;
}

}  // namespace

Fuzzer Storage() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
