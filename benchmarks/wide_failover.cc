// Usage: kmirror-wide-failover [PARTITIONS]
//
// Mirrors one wide topic between two embedded brokers, on real files and under a limit of 1,024
// open files for both together. It then loses the source and fails over. For each phase it prints
// the time, and the calls that the engine made to the MetadataLog.
#include <sys/resource.h>

#include <atomic>
#include <cstdio>
#include <exception>
#include <future>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "kmirror/single_node_broker/command_line.h"
#include "kmirror/single_node_broker/demo/stage.h"

namespace kmirror::demo {
namespace {

constexpr char kTopic[] = "wide";
constexpr char kMirror[] = "a-to-b";
constexpr rlim_t kOpenFilesMax = 1024;
constexpr absl::Duration kPatience = absl::Minutes(5);

class CountingMetadata final : public MetadataLog {
 public:
  MetadataLog* Over(MetadataLog& log) {
    log_ = &log;
    return this;
  }
  int TakeCount() { return calls_.exchange(0); }

  void ChangeCatalog(state::CatalogChange change, Callback<void> done) override {
    Counted().ChangeCatalog(std::move(change), std::move(done));
  }
  void LoadRecords(std::vector<state::PartitionKey> keys,
                   BatchCallback<state::PartitionRecord> done) override {
    Counted().LoadRecords(std::move(keys), std::move(done));
  }
  void StoreRecords(std::vector<PartitionWrite> writes, BatchCallback<void> done) override {
    Counted().StoreRecords(std::move(writes), std::move(done));
  }
  void RaiseLeaderEpochs(std::vector<EpochBump> bumps, BatchCallback<void> done) override {
    Counted().RaiseLeaderEpochs(std::move(bumps), std::move(done));
  }
  void DescribeTopics(std::vector<std::string> names,
                      BatchCallback<std::optional<LocalTopic>> done) override {
    Counted().DescribeTopics(std::move(names), std::move(done));
  }
  void EnsureTopics(std::vector<LocalTopic> topics, BatchCallback<void> done) override {
    Counted().EnsureTopics(std::move(topics), std::move(done));
  }

 private:
  MetadataLog& Counted() {
    ++calls_;
    return *log_;
  }

  MetadataLog* log_ = nullptr;
  std::atomic<int> calls_ = 0;
};

absl::Cord OneBatch() {
  return absl::Cord(Must(wire::EncodeBatch({.records = {{.timestamp_ms = 1, .value = "value"}}})));
}

// Waits for the partitions in turn. It asks the store, since describing so many takes longer than
// what is measured.
void AwaitEach(int32_t partitions, absl::FunctionRef<bool(const TopicPartition&)> ready) {
  TopicPartition next = {kTopic, 0};
  const bool all = Poll(kPatience, [&] {
    while (next.partition < partitions && ready(next)) ++next.partition;
    return next.partition == partitions;
  });
  if (!all) throw Failure("gave up waiting for " + next.ToString());
}

template <typename T, typename Request>
Result<T> Ask(Site& site, void (disk::PartitionLogs::*method)(Request, Callback<T>),
              Request request) {
  std::promise<Result<T>> promise;
  std::future<Result<T>> answer = promise.get_future();
  (site.store().logs().*method)(std::move(request),
                                [promise = std::move(promise)](Result<T> result) mutable {
                                  promise.set_value(std::move(result));
                                });
  return answer.get();
}

bool TakesAWrite(Site& site, const TopicPartition& partition) {
  return Ask<disk::ProduceResult>(site, &disk::PartitionLogs::Produce,
                                  disk::ProduceRequest{{partition}, OneBatch()})
      .ok();
}

absl::Cord BatchAt(Site& site, const TopicPartition& partition, Offset offset) {
  const auto read = Ask<disk::ConsumeResult>(site, &disk::PartitionLogs::Consume,
                                             disk::ConsumeRequest{{partition}, offset});
  return read.ok() ? read->batches : absl::Cord();
}

void Run(int32_t partitions) {
  const TemporaryDirectory directory;
  CountingMetadata metadata;
  Site a(directory.path() / "a");
  Site b(directory.path() / "b",
         {.wrap_metadata = [&](MetadataLog& log) { return metadata.Over(log); }});
  a.client().CreateTopic(kTopic, partitions);
  AwaitEach(partitions, [&](const auto& partition) { return TakesAWrite(a, partition); });
  const absl::Cord original = BatchAt(a, {kTopic, 0}, Offset(0));
  const auto is_copied = [&](const TopicPartition& partition) {
    return !original.empty() && BatchAt(b, partition, Offset(0)) == original;
  };

  std::printf("%d partitions\n%-10s %8s %18s\n", partitions, "", "seconds", "MetadataLog calls");
  const auto measure = [&](const char* phase, absl::FunctionRef<void()> work) {
    metadata.TakeCount();
    const absl::Time start = absl::Now();
    work();
    std::printf("%-10s %8.1f %18d\n", phase, absl::ToDoubleSeconds(absl::Now() - start),
                metadata.TakeCount());
  };
  b.client().CreateMirror(kMirror, {{"bootstrap.servers", a.address()}});
  measure("mirror", [&] {
    b.client().StartMirror(kMirror);
    AwaitEach(partitions, is_copied);
  });
  a.Stop();
  measure("fail over", [&] {
    b.client().Admin(wire::StopMirrorTopicsRequest{.mirror_name = kMirror});
    AwaitEach(partitions, [&](const auto& partition) { return TakesAWrite(b, partition); });
  });
  measure("close", [&] { b.Stop(); });
  measure("open", [&] { b.Start(); });
  AwaitEach(partitions, is_copied);
}

}  // namespace
}  // namespace kmirror::demo

int main(int argc, char** argv) {
  int32_t partitions = 10'000;
  const kmirror::CommandLine command_line = {
      "kmirror-wide-failover",
      "Times the mirroring and the failover of one wide topic.",
      {{.name = "PARTITIONS", .target = &partitions, .help = "10,000 by default"}}};
  if (const auto exit = command_line.Parse(argc, argv)) return *exit;
  try {
    const rlimit limit = {kmirror::demo::kOpenFilesMax, kmirror::demo::kOpenFilesMax};
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0) throw kmirror::demo::Failure("cannot limit files");
    kmirror::demo::Run(partitions);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kmirror-wide-failover: %s\n", error.what());
    return 1;
  }
}
