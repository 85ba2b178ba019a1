#ifndef KMIRROR_TESTS_ADAPTERS_CLIENT_SOURCE_UNDER_TEST_H_
#define KMIRROR_TESTS_ADAPTERS_CLIENT_SOURCE_UNDER_TEST_H_

// A TCP source client on a loop of its own, with calls that wait.
#include <future>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/adapters/client/tcp_source.h"
#include "kmirror/async/scope.h"

namespace kmirror::client {

class SourceUnderTest {
 public:
  explicit SourceUnderTest(const std::string& bootstrap, Properties settings = {},
                           ClientOptions options = {}) {
    settings["bootstrap.servers"] = bootstrap;
    if (!options.may_read_file) options.may_read_file = [](const std::string&) { return true; };
    client_ = MakeTcpSourceFactory(thread_.loop(), std::move(options))
                  ->Create("a-to-b", settings)
                  .value();
  }
  ~SourceUnderTest() { Destroy(); }

  void Destroy() {
    thread_.Run([this] { client_.reset(); });
  }

  template <typename Method, typename... Arguments>
  auto Start(Method method, Arguments... arguments) {
    using R = typename kmirror::internal::MethodResult<Method>::Type;
    auto promise = std::make_shared<std::promise<R>>();
    thread_.Run([&] {
      (*client_.*method)(std::move(arguments)...,
                         [promise](R result) { promise->set_value(std::move(result)); });
    });
    return promise->get_future();
  }

  template <typename Method, typename... Arguments>
  auto Call(Method method, Arguments... arguments) {
    return Start(method, std::move(arguments)...).get();
  }

  absl::StatusOr<SourceCluster> Describe(DescribeClusterRequest request = {}) {
    return Call(&SourceClient::DescribeCluster, std::move(request));
  }
  absl::StatusOr<FetchResponse> Fetch(FetchRequest request) {
    return Call(&SourceClient::Fetch, std::move(request));
  }
  void CloseChannel(FetchChannel channel) {
    thread_.Run([&] { client_->CloseChannel(channel); });
  }

 private:
  LoopThread thread_;
  std::unique_ptr<SourceClient> client_;
};

// The result is an error of that kind, on one line that holds `text`.
template <typename R>
testing::AssertionResult Fails(const R& result, absl::StatusCode kind, const std::string& text) {
  const absl::Status& status = kmirror::internal::StatusOf(result);
  if (status.code() == kind && absl::StrContains(status.message(), text) &&
      !absl::StrContains(status.message(), '\n')) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the status is " << status.ToString();
}

inline TopicId IdOf(uint8_t number) { return TopicId{{number}}; }

inline PartitionFetch Wanted(const std::string& topic, int32_t partition, TopicId id = {}) {
  return {.source = {{topic, partition}, id, LeaderEpoch(4)},
          .offset = Offset(100),
          .last_fetched_epoch = LeaderEpoch(3),
          .max_bytes = 1 << 20};
}

inline FetchRequest FetchOf(std::vector<PartitionFetch> partitions, int32_t channel = 0) {
  return {.channel = {BrokerId(1), channel},
          .max_bytes = 10 << 20,
          .partitions = std::move(partitions)};
}

}  // namespace kmirror::client

#endif  // KMIRROR_TESTS_ADAPTERS_CLIENT_SOURCE_UNDER_TEST_H_
