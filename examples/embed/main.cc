// Mirrors topics from a Kafka cluster into the host of broker.h, fails over, and prints each batch.
//
//   kmirror-embed localhost:9092 'orders.*'
//
// Most of this file plays the operator. A broker that serves Kafka's protocol needs none of that:
// it gives AdminService::Handle() the requests that kafka-cluster-mirrors sends.
#include <future>
#include <iostream>
#include <optional>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/adapters/client/tcp_source.h"
#include "kmirror/examples/embed/broker.h"

namespace embed {
namespace {

constexpr const char* kMirror = "source-to-memory";

template <typename Request>
absl::StatusOr<typename Request::Response> Call(kmirror::AdminService& admin,
                                                const Request& request) {
  std::promise<absl::StatusOr<typename Request::Response>> promise;
  auto future = promise.get_future();
  admin.Call(request, kmirror::AllowAll, [promise = std::move(promise)](auto response) mutable {
    promise.set_value(std::move(response));
  });
  return future.get();
}

// Sends a start or a stop, which is answered once it is stored, and waits for every partition.
template <typename Request>
absl::Status Command(kmirror::AdminService& admin, const Request& request,
                     absl::FunctionRef<bool(const wire::DescribedPartition&)> has_obeyed) {
  const auto response = Call(admin, request);
  if (!response.ok()) return response.status();
  for (const wire::MirrorTopicResult& topic : response->topics) {
    const absl::Status refusal = topic.error.status();
    if (refusal.ok()) continue;
    return {refusal.code(), absl::StrCat("topic ", topic.topic_name, ": ", refusal.message())};
  }
  for (bool waiting = true; waiting; absl::SleepFor(absl::Milliseconds(20))) {
    const auto described = Call(admin, wire::DescribeClusterMirrorsRequest{});
    if (!described.ok()) return described.status();
    waiting = false;
    for (const wire::DescribedTopic& topic : described->mirrors.at(0).topics) {
      waiting |= topic.partitions.empty();
      for (const wire::DescribedPartition& partition : topic.partitions) {
        if (partition.state == "FAILED") {
          return absl::UnknownError(partition.error_message.value_or("a partition has failed"));
        }
        waiting |= !has_obeyed(partition);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status MirrorAndFailOver(kmirror::AdminService& admin, const std::string& source,
                               const std::string& topics) {
  const wire::CreateClusterMirrorRequest create{.mirror_name = kMirror,
                                                .config = {{"bootstrap.servers", source}}};
  const wire::StartMirrorTopicsRequest start{.mirror_name = kMirror, .topic_patterns = {{topics}}};
  const wire::StopMirrorTopicsRequest stop{.mirror_name = kMirror};

  absl::Status status = Call(admin, create).status();
  if (status.ok()) status = Command(admin, start, [](const auto& copy) { return copy.lag == 0; });
  if (status.ok()) status = Command(admin, stop, [](const auto& copy) { return copy.writable; });
  return status;
}

void PrintBatches(Broker& broker) {
  for (const auto& [partition, leadership] : broker.metadata.leaderships()) {
    for (const auto& [header, bytes] : broker.logs.log(partition).batches) {
      std::cout << partition << " offsets " << header.base_offset << '-' << header.last_offset
                << " epoch " << header.leader_epoch << " crc " << header.crc
                << (header.resets_producers() ? " MIRROR_PID_RESET\n" : "\n");
    }
  }
}

}  // namespace
}  // namespace embed

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: kmirror-embed HOST:PORT TOPIC_PATTERN\n";
    return 2;
  }
  kmirror::LoopThread loop;
  const auto sources = kmirror::client::MakeTcpSourceFactory(loop.loop());
  std::optional<embed::Broker> broker;
  loop.Run([&] { broker.emplace(loop.executor(), sources.get()); });
  const absl::Status status = embed::MirrorAndFailOver(broker->admin, argv[1], argv[2]);
  loop.Stop();
  if (!status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  embed::PrintBatches(*broker);
}
