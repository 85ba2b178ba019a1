// A host in C++, written against kmirror 1.0, from the ready-made parts.
// Usage: cxx_host SOURCE TOPIC END FILE
// Mirrors the topic up to the offset END, fails over, and writes the batches that it got to FILE.
#include <cstdlib>
#include <fstream>
#include <future>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/adapters/client/tcp_source.h"
#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/admin_service.h"
#include "kmirror/engine.h"
#include "kmirror/metrics.h"
#include "kmirror/settings.h"
#include "kmirror/version.h"
#include "kmirror/wire/record_batch.h"

namespace {

namespace wire = kmirror::wire;

void Check(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << "cxx_host: " << status << "\n";
  std::_Exit(1);
}

template <typename T>
T Value(absl::StatusOr<T> result) {
  Check(result.status());
  return *std::move(result);
}

template <typename T, typename Call>
T Await(Call call) {
  std::promise<absl::StatusOr<T>> promise;
  std::future<absl::StatusOr<T>> future = promise.get_future();
  call([promise = std::move(promise)](absl::StatusOr<T> result) mutable {
    promise.set_value(std::move(result));
  });
  return Value(future.get());
}

class Broker : kmirror::disk::Listener, kmirror::Observer {
 public:
  explicit Broker(const std::string& directory)
      : store_(Value(kmirror::disk::DiskStore::Open({.directory = directory}))) {
    const kmirror::Properties settings = {{"mirror.num.replica.fetchers", "2"}};
    thread_.Run([&] {
      sources_ = kmirror::client::MakeTcpSourceFactory(thread_.loop());
      engine_.emplace(kmirror::Host{.cluster_id = store_->cluster_id(),
                                    .executor = thread_.executor(),
                                    .log_store = &store_->logs(),
                                    .metadata_log = &store_->metadata(),
                                    .sources = sources_.get(),
                                    .observer = &metrics_,
                                    .capabilities = {.has_groups = false}},
                      Value(kmirror::ParseEngineOptions(settings)));
      admin_.emplace(*engine_);
    });
    store_->Start(this);
  }

  ~Broker() override {
    Check(store_->Close());
    thread_.Run([&] {
      admin_.reset();
      engine_.reset();
      sources_.reset();
    });
    thread_.Stop();
  }

  template <typename Request>
  typename Request::Response Call(const Request& request) {
    return Await<typename Request::Response>([&](auto done) {
      thread_.Run([&] { admin_->Call(request, kmirror::AllowAll, std::move(done)); });
    });
  }

  template <typename Condition>
  void AwaitPartition(Condition condition) {
    while (true) {
      for (const wire::DescribedMirror& mirror :
           Call(wire::DescribeClusterMirrorsRequest{}).mirrors) {
        for (const wire::DescribedTopic& topic : mirror.topics) {
          if (!topic.partitions.empty() && condition(topic.partitions[0])) return;
        }
      }
      absl::SleepFor(absl::Milliseconds(10));
    }
  }

  absl::Cord Read(const std::string& topic) {
    const kmirror::disk::ConsumeRequest request{
        .target = {.partition = {topic, 0}}, .offset = kmirror::Offset(0), .max_bytes = 1 << 24};
    return Await<kmirror::disk::ConsumeResult>(
               [&](auto done) { store_->logs().Consume(request, std::move(done)); })
        .batches;
  }

  std::string Metrics() {
    std::string text;
    thread_.Run([&] {
      text = kmirror::ToPrometheusText(metrics_.Collect(engine_->Status(), absl::Now()));
    });
    return text;
  }

 private:
  void OnCatalogChange(const kmirror::state::CatalogChange& change) override {
    engine_->OnCatalogChange(change);
  }
  void OnLeadership(const kmirror::Leadership& leadership) override {
    engine_->OnLeadership(leadership);
  }
  void OnLeadershipLost(const kmirror::TopicPartition& partition) override {
    engine_->OnLeadershipLost(partition);
  }
  void Log(kmirror::Severity severity, absl::string_view message) override {
    if (severity != kmirror::Severity::kInfo) std::cerr << message << "\n";
  }

  kmirror::LoopThread thread_;
  std::unique_ptr<kmirror::disk::DiskStore> store_;
  kmirror::Metrics metrics_{this};
  std::unique_ptr<kmirror::SourceClientFactory> sources_;
  std::optional<kmirror::Engine> engine_;
  std::optional<kmirror::AdminService> admin_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const std::string source = argv[1], topic = argv[2], file = argv[4];
  const kmirror::Offset end(std::stoll(argv[3]));
  Broker broker(file + ".data");

  broker.Call(wire::CreateClusterMirrorRequest{.mirror_name = "to-cxx",
                                               .config = {{"bootstrap.servers", source}}});
  const wire::StartMirrorTopicsRequest start{.mirror_name = "to-cxx", .topics = std::vector{topic}};
  Check(broker.Call(start).topics.at(0).error.status());
  broker.AwaitPartition([&](const auto& partition) { return partition.destination_offset == end; });
  broker.Call(wire::StopMirrorTopicsRequest{.mirror_name = "to-cxx"});
  broker.AwaitPartition([](const auto& partition) { return partition.writable; });

  // The stop has added batches of its own.
  const absl::Cord log = broker.Read(topic);
  size_t bytes = 0;
  for (const wire::BatchHeader& batch : wire::ScanHeaders(log, wire::CrcCheck::kVerify)) {
    if (batch.last_offset < end) bytes += batch.size;
  }
  std::ofstream out(file, std::ios::binary);
  out << log.Subcord(0, bytes) << std::flush;
  std::cout << "kmirror " KMIRROR_VERSION " copied " << bytes << " bytes\n";
  return out && broker.Metrics().find("kmirror_appended_bytes_total") != std::string::npos ? 0 : 1;
}
