// The engine on the test kit's in-memory host, under virtual time. A processor time here includes
// the host, the source and the checker, so it is an upper bound for the engine's.
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "kmirror/testkit/internal/checker/comparison.h"
#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/internal/host/admin_calls.h"
#include "kmirror/testkit/internal/universe.h"

namespace kmirror::testkit::model {
namespace {

// As long as real ones: a std::string keeps a short name without the heap.
constexpr const char* kSourceId = "source-cluster-0123456";
constexpr const char* kTopicPrefix = "payments.settled.events.";

constexpr int32_t kFew = 10'000;
constexpr int32_t kMany = 100'000;
constexpr Micros kMinute = 60 * kSecond;

struct Load {
  int32_t partitions = 1;
  int32_t partitions_per_topic = 100;
  // For each partition.
  int64_t batches = 1;
  size_t batch_bytes = 0;
  // A consumer group has an offset in every partition.
  bool consumed = false;
};

double CpuSeconds(absl::FunctionRef<void()> work) {
  const std::clock_t began = std::clock();
  work();
  return static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
}

// With the allocator's own overhead.
double HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

// One broker that mirrors another. It aborts if the mirror stalls or breaks a promise.
class Rig {
 public:
  explicit Rig(const Load& load, HostKind kind = HostKind::kKafka, EngineOptions engine = {})
      : source_(universe_.AddCluster(kSourceId, {.mirroring = false})),
        copy_(universe_.AddCluster("copy", {.kind = kind, .engine = engine})) {
    for (int32_t made = 0; made < load.partitions; made += load.partitions_per_topic) {
      const int32_t count = std::min(load.partitions_per_topic, load.partitions - made);
      const LocalTopic topic{.name = absl::StrCat(kTopicPrefix, made), .partition_count = count};
      Require(source_.EnsureTopic(topic).ok(), "cannot create a topic");
    }
    source_.DeliverAllNews();
    for (Partition* partition : source_.partitions()) {
      for (int64_t i = 0; i < load.batches; ++i) {
        Require(Produce(*partition, partition->leader(), {.value_bytes = load.batch_bytes}).ok(),
                "cannot produce");
      }
      if (load.consumed) CommitOffset(*partition, "settlement-reconciler", Offset(1));
    }
    RunFor(kSecond);
  }

  Micros now() { return universe_.env().now(); }
  const Cluster& copy() const { return copy_; }
  int64_t bytes_served() { return copy_.mirror(kMirror).bytes_served; }

  // Of the engine's and the coordinator's from now on, by the wall clock.
  void TimeTasks(double& longest_ms) {
    copy_.run_task = [&longest_ms](Task task) {
      const auto began = std::chrono::steady_clock::now();
      std::move(task)();
      const std::chrono::duration<double, std::milli> took =
          std::chrono::steady_clock::now() - began;
      longest_ms = std::max(longest_ms, took.count());
    };
  }

  // Whether anything happened.
  bool RunFor(Micros duration) {
    const int64_t steps = universe_.env().scheduler().steps();
    universe_.RunUntil([] { return false; }, duration);
    return universe_.env().scheduler().steps() > steps;
  }

  // Neither waits for the partitions.
  void SendStart(Properties config = {}) {
    config["bootstrap.servers"] = absl::StrCat(kSourceId, ":9092");
    Send({Command::Action::kCreate, kMirror, {}, std::move(config)});
    Send({Command::Action::kStart, kMirror, ".*"});
  }
  void SendStop() { Send({Command::Action::kStop, kMirror}); }

  void AwaitCopy() { AwaitEach(HasCaughtUp); }
  void AwaitWritable() {
    AwaitEach([](Partition& partition) { return partition.last_leader().gate_open; });
  }

  // What the heap gives back when only the engine goes, with the timers that it has set.
  double DestroyEngine() {
    const double before = HeapBytes();
    copy_.broker(0).process()->StopEngine();
    const double at_once = HeapBytes();
    RunFor(2 * kMinute);
    // The host grows if it still had calls to carry out.
    return before - std::min(at_once, HeapBytes());
  }

 private:
  static constexpr const char* kMirror = "disaster-recovery";

  void Await(absl::FunctionRef<bool()> condition) {
    Require(universe_.RunUntil(condition, 10 * kMinute), "the mirror has stalled");
    Require(universe_.checker().violations().empty(), "the mirror has broken a promise");
  }

  void AwaitEach(absl::FunctionRef<bool(Partition&)> condition) {
    Require(copy_.partitions().size() == source_.partitions().size(), "a topic is missing");
    for (Partition* partition : copy_.partitions()) Await([&] { return condition(*partition); });
  }

  void Send(const Command& command) {
    bool answered = false;
    SendCommand(*copy_.broker(0).process(), command, [&](const absl::Status& status) {
      Require(status.ok(), status.message());
      answered = true;
    });
    Await([&] { return answered; });
  }

  Universe universe_{/*seed=*/1};
  Cluster& source_;
  Cluster& copy_;
};

void EngineCopy(benchmark::State& state) {
  constexpr int32_t kPartitions = 8;
  constexpr int64_t kBatches = 2000;
  int64_t bytes = 0;
  while (state.KeepRunning()) {
    Rig rig({.partitions = kPartitions,
             .batches = kBatches,
             .batch_bytes = static_cast<size_t>(state.range(0))});
    state.SetIterationTime(CpuSeconds([&] {
      rig.SendStart();
      rig.AwaitCopy();
    }));
    bytes += rig.bytes_served();
  }
  state.SetBytesProcessed(bytes);
  state.SetItemsProcessed(state.iterations() * kPartitions * kBatches);
}
BENCHMARK(EngineCopy)
    ->ArgName("value_bytes")
    ->Arg(130)
    ->Arg(5 << 10)
    ->UseManualTime()
    ->Iterations(5)
    ->Unit(benchmark::kMillisecond);

// One partition, from the start command on, against the most that its in-flight budget allows.
void EngineSlowAppends(benchmark::State& state) {
  constexpr int64_t kBudgets = 10;
  constexpr size_t kBatchBytes = 16 << 10;
  EngineOptions options;
  options.partition_in_flight_bytes_max = static_cast<size_t>(state.range(0)) << 20;
  const auto budget = static_cast<int64_t>(options.partition_in_flight_bytes_max);
  while (state.KeepRunning()) {
    Rig rig({.batches = kBudgets * budget / int64_t{kBatchBytes}, .batch_bytes = kBatchBytes},
            HostKind::kAppendOnly, options);
    const Micros began = rig.now();
    rig.SendStart();
    rig.AwaitCopy();
    double bytes = 0;
    for (const BatchPtr& batch : rig.copy().partitions()[0]->last_leader().log.batches()) {
      bytes += batch->header.size;
    }
    const double appends_in_a_row = static_cast<double>(rig.now() - began) / kSlowAppend;
    state.counters["share_of_budget"] = bytes / (appends_in_a_row * static_cast<double>(budget));
  }
}
BENCHMARK(EngineSlowAppends)
    ->ArgName("in_flight_mib")
    ->Arg(4)
    ->Arg(32)
    ->Iterations(1)
    ->Unit(benchmark::kMillisecond);

// With the default intervals, and a group to sync in each partition.
void EngineIdle(benchmark::State& state) {
  Rig rig({.partitions = 1000, .consumed = true});
  rig.SendStart();
  rig.AwaitCopy();
  const double seconds = CpuSeconds([&] {
    while (state.KeepRunning()) rig.RunFor(kMinute);
  });
  state.counters["percent_of_a_core"] =
      100 * seconds * kSecond / static_cast<double>(state.iterations() * kMinute);
}
BENCHMARK(EngineIdle)->Iterations(5)->Unit(benchmark::kMillisecond);

struct Timings {
  double start_seconds = 0;
  double failover_seconds = 0;
  // The calls that store records or raise epochs.
  int64_t failover_writes = 0;
};

Timings StartAndFailOver(int32_t partitions, double* longest_task_ms = nullptr) {
  // So that each size pays for fresh pages, whatever ran before it.
  malloc_trim(0);
  Rig rig({.partitions = partitions});
  if (longest_task_ms != nullptr) rig.TimeTasks(*longest_task_ms);
  const auto writes = [&] {
    std::map<Mutation, int64_t> mutations = rig.copy().mutations;
    return mutations[Mutation::kStoreRecords] + mutations[Mutation::kRaiseLeaderEpochs];
  };
  Timings timings;
  timings.start_seconds = CpuSeconds([&] {
    rig.SendStart();
    rig.AwaitCopy();
  });
  rig.RunFor(2 * kSecond);
  const int64_t writes_before = writes();
  timings.failover_seconds = CpuSeconds([&] {
    rig.SendStop();
    rig.AwaitWritable();
  });
  timings.failover_writes = writes() - writes_before;
  return timings;
}

// From the command until every partition has copied its batch, or takes writes.
void EngineScaleTime(benchmark::State& state) {
  while (state.KeepRunning()) {
    const Timings few = StartAndFailOver(kFew);
    const Timings many = StartAndFailOver(kMany);
    state.counters["start_10k_s"] = few.start_seconds;
    state.counters["failover_10k_s"] = few.failover_seconds;
    state.counters["start_100k_s"] = many.start_seconds;
    state.counters["start_growth"] = many.start_seconds / few.start_seconds;
    state.counters["failover_100k_s"] = many.failover_seconds;
    state.counters["failover_growth"] = many.failover_seconds / few.failover_seconds;
    state.counters["failover_10k_writes"] = static_cast<double>(few.failover_writes);
  }
}
BENCHMARK(EngineScaleTime)->Iterations(1)->Unit(benchmark::kSecond);

void EngineLongestTask(benchmark::State& state) {
  double longest_ms = 0;
  while (state.KeepRunning()) StartAndFailOver(kMany, &longest_ms);
  state.counters["longest_task_ms"] = longest_ms;
}
BENCHMARK(EngineLongestTask)->Iterations(1)->Unit(benchmark::kSecond);

// Of a mirror that has caught up and been through a refresh.
double BytesAtRest(const Load& load) {
  Rig rig(load);
  // Fewer idle fetches, which cost the in-memory source much time.
  rig.SendStart({{"fetch.wait.max.ms", "20000"}});
  rig.AwaitCopy();
  rig.RunFor(kMinute + 45 * kSecond);
  return rig.DestroyEngine();
}

// A world repeats exactly. So one run finds when the heap is fullest, and a second stops there.
double BytesAtPeakOfStart(const Load& load) {
  constexpr Micros kStep = kMillisecond / 2;
  Micros peak_after = 0;
  {
    Rig rig(load);
    rig.SendStart();
    double peak = 0;
    for (Micros elapsed = kStep; elapsed < kSecond; elapsed += kStep) {
      if (!rig.RunFor(kStep)) continue;
      const double bytes = HeapBytes();
      if (bytes > std::exchange(peak, std::max(peak, bytes))) peak_after = elapsed;
    }
  }
  Rig rig(load);
  rig.SendStart();
  rig.RunFor(peak_after);
  return rig.DestroyEngine();
}

void EngineScaleMemory(benchmark::State& state) {
  while (state.KeepRunning()) {
    const double few = BytesAtRest({.partitions = kFew});
    const double many = BytesAtRest({.partitions = kMany});
    state.counters["bytes_per_partition"] = many / kMany;
    state.counters["growth"] = many / few;
  }
}
BENCHMARK(EngineScaleMemory)->Iterations(1)->Unit(benchmark::kSecond);

// Bytes for each of 10,000 partitions, in the cases that cost more.
void EngineMemoryCases(benchmark::State& state) {
  while (state.KeepRunning()) {
    state.counters["plain"] = BytesAtRest({.partitions = kFew}) / kFew;
    state.counters["with_a_group"] = BytesAtRest({.partitions = kFew, .consumed = true}) / kFew;
    state.counters["one_per_topic"] =
        BytesAtRest({.partitions = kFew, .partitions_per_topic = 1}) / kFew;
    state.counters["peak_of_start"] = BytesAtPeakOfStart({.partitions = kFew}) / kFew;
  }
}
BENCHMARK(EngineMemoryCases)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace kmirror::testkit::model
