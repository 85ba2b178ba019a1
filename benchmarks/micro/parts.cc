// The library's parts, each on its own.
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/cord.h"
#include "benchmark/benchmark.h"
#include "kmirror/coordinator.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror {
namespace {

constexpr int64_t kTinyBatchBytes = 200;
constexpr int64_t kBulkBatchBytes = 5 << 10;
constexpr size_t kFetchBytes = 1 << 20;
constexpr int16_t kFetchVersion = wire::kFetchApi.max_version;

// A fetch's worth of batches of about that size, in one piece.
absl::Cord MakeBatches(int64_t batch_bytes) {
  const std::string value(static_cast<size_t>(batch_bytes) - wire::kBatchHeaderBytes, 'v');
  std::string bytes;
  for (Offset offset(0); bytes.size() < kFetchBytes; offset = offset + 1) {
    const wire::Batch batch{
        .base_offset = offset, .leader_epoch = LeaderEpoch(0), .records = {{.value = value}}};
    bytes += wire::EncodeBatch(batch).value();
  }
  absl::Cord batches(std::move(bytes));
  batches.Flatten();
  return batches;
}

void ScanBatches(benchmark::State& state) {
  const absl::Cord bytes = MakeBatches(state.range(0));
  const wire::CrcCheck check =
      state.range(1) != 0 ? wire::CrcCheck::kVerify : wire::CrcCheck::kSkip;
  int64_t batches = 0;
  while (state.KeepRunning()) {
    wire::BatchScanner scanner(bytes, check);
    while (scanner.Next() != nullptr) ++batches;
    if (scanner.scanned_bytes() != bytes.size()) return state.SkipWithError("a batch was refused");
  }
  state.SetItemsProcessed(batches);
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(bytes.size()));
}
BENCHMARK(ScanBatches)
    ->ArgNames({"bytes", "crc"})
    ->ArgsProduct({{kTinyBatchBytes, kBulkBatchBytes}, {0, 1}});

void Crc32c(benchmark::State& state) {
  const std::string bytes(static_cast<size_t>(state.range(0)), 'v');
  while (state.KeepRunning()) benchmark::DoNotOptimize(wire::Crc32c(bytes));
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(Crc32c)->ArgName("bytes")->Arg(kTinyBatchBytes)->Arg(kBulkBatchBytes)->Arg(kFetchBytes);

void EncodeFetchRequest(benchmark::State& state) {
  wire::FetchRequest request{.topics = {{.topic_id = TopicId::FromRandomBits(1, 2)}}};
  for (int32_t index = 0; index < state.range(0); ++index) {
    request.topics[0].partitions.push_back({.partition = index, .fetch_offset = Offset(index)});
  }
  while (state.KeepRunning()) {
    if (!wire::Encode(request, kFetchVersion).ok()) return state.SkipWithError("cannot encode");
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(EncodeFetchRequest)->ArgName("partitions")->Arg(8)->Arg(1000);

void DecodeFetchResponse(benchmark::State& state) {
  const absl::Cord records(std::string(kBulkBatchBytes, 'v'));
  wire::FetchResponse response{.responses = {{.topic_id = TopicId::FromRandomBits(1, 2)}}};
  for (int32_t index = 0; index < state.range(0); ++index) {
    response.responses[0].partitions.push_back({.partition_index = index, .records = records});
  }
  absl::Cord body = wire::Encode(response, kFetchVersion).value();
  body.Flatten();
  while (state.KeepRunning()) {
    if (!wire::Decode<wire::FetchResponse>(body, kFetchVersion).ok()) {
      return state.SkipWithError("cannot decode");
    }
  }
  state.SetItemsProcessed(state.iterations() * state.range(0));
}
BENCHMARK(DecodeFetchResponse)->ArgName("partitions")->Arg(8)->Arg(1000);

// One iteration looks up an offset's epoch, and then that epoch's end.
void LookUpEpoch(benchmark::State& state) {
  constexpr int64_t kOffsetsPerEpoch = 1000;
  // A prime, so that the lookups jump all over the history.
  constexpr int64_t kStride = 7'368'787;
  epoch::EpochHistory history;
  for (int32_t epoch = 0; epoch < state.range(0); ++epoch) {
    history.Observe(LeaderEpoch(epoch), Offset(epoch * kOffsetsPerEpoch));
  }
  const Offset end(state.range(0) * kOffsetsPerEpoch);
  for (int64_t offset = 0; state.KeepRunning(); offset = (offset + kStride) % end.value()) {
    benchmark::DoNotOptimize(history.EndOf(history.EpochAt(Offset(offset)), end));
  }
}
BENCHMARK(LookUpEpoch)->ArgName("epochs")->Arg(10)->Arg(10'000);

// The producers take turns, and each commits after every nine batches.
void TrackTransactions(benchmark::State& state) {
  constexpr uint16_t kTransactional = 0x10;
  constexpr uint16_t kControl = 0x20;
  constexpr int64_t kTurnsPerTransaction = 10;
  const int64_t producers = state.range(0);
  txn::ProducerTracker tracker;
  for (int64_t offset = 0; state.KeepRunning(); ++offset) {
    const int64_t turn = offset / producers;
    wire::BatchHeader batch{.base_offset = Offset(offset),
                            .last_offset = Offset(offset),
                            .attributes = kTransactional,
                            .producer_id = ProducerId(offset % producers),
                            .producer_epoch = 0,
                            .base_sequence = static_cast<int32_t>(turn),
                            .record_count = 1};
    if ((turn + 1) % kTurnsPerTransaction == 0) {
      batch.attributes |= kControl;
      batch.control_type = wire::ControlType::kCommit;
    }
    benchmark::DoNotOptimize(tracker.Apply(batch));
  }
  state.SetItemsProcessed(state.iterations());
}
BENCHMARK(TrackTransactions)->ArgName("producers")->Arg(1)->Arg(10'000);

class QueueExecutor final : public Executor {
 public:
  void Post(Task task) override { tasks_.push_back(std::move(task)); }
  void PostAfter(absl::Duration /*delay*/, Task task) override { Post(std::move(task)); }
  absl::Time Now() override { return absl::UnixEpoch(); }

  void RunAll() {
    for (; !tasks_.empty(); tasks_.pop_front()) std::move(tasks_.front())();
  }

 private:
  std::deque<Task> tasks_;
};

// It keeps nothing, so that only the coordinator is measured.
class NullStateLog final : public StateLog {
 public:
  void Replay(ShardLeadership /*shard*/, Callback<std::vector<StateEntry>> done) override {
    std::move(done)(std::vector<StateEntry>());
  }
  void Append(ShardLeadership /*shard*/, std::vector<StateEntry> /*entries*/,
              Callback<void> done) override {
    std::move(done)(absl::OkStatus());
  }
};

// One iteration is one call, which checks, encodes and stores that many records.
void CoordinatorStore(benchmark::State& state) {
  const auto executor = std::make_shared<QueueExecutor>();
  NullStateLog log;
  Coordinator coordinator(executor, &log);
  for (int32_t shard = 0; shard < state::kDefaultShardCount; ++shard) {
    coordinator.OnShardLeadership({shard, LeaderEpoch(0)});
  }
  std::vector<PartitionWrite> writes;
  writes.reserve(state.range(0));
  for (int32_t index = 0; index < state.range(0); ++index) {
    writes.push_back(
        {{"mirror", TopicId::FromRandomBits(1, 2), index},
         {.state = state::PartitionState::kMirroring, .leader_epoch = LeaderEpoch(0)}});
  }
  int64_t stored = 0;
  while (state.KeepRunning()) {
    for (PartitionWrite& write : writes) write.record.state_epoch = write.record.state_epoch + 1;
    coordinator.StoreRecords(writes, [&](const Result<std::vector<absl::Status>>& answers) {
      for (const absl::Status& answer : answers.value()) stored += answer.ok() ? 1 : 0;
    });
    executor->RunAll();
  }
  if (stored != state.iterations() * state.range(0)) state.SkipWithError("a write was refused");
  state.SetItemsProcessed(stored);
}
BENCHMARK(CoordinatorStore)->ArgName("records")->Arg(1)->Arg(10'000);

}  // namespace
}  // namespace kmirror

BENCHMARK_MAIN();
