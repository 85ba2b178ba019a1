// Single-node brokers on loopback, and kmirror_admin_run() with C++ values.
#ifndef KMIRROR_TESTS_CAPI_ADMIN_FIXTURE_H_
#define KMIRROR_TESTS_CAPI_ADMIN_FIXTURE_H_

#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kmirror/capi/admin/kmirror_admin.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/single_node_broker/broker.h"
#include "kmirror/wire/records.h"
#include "nlohmann/json.hpp"

namespace kmirror::capi {

using Json = nlohmann::json;
using Texts = std::vector<std::string>;
using Admin = std::unique_ptr<kmirror_admin, decltype(&kmirror_admin_destroy)>;

inline bool Eventually(absl::FunctionRef<bool()> condition) {
  const absl::Time deadline = absl::Now() + absl::Seconds(60);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(5));
  }
  return true;
}

template <typename T>
Result<T> Await(absl::FunctionRef<void(Callback<T>)> call) {
  std::promise<Result<T>> promise;
  std::future<Result<T>> future = promise.get_future();
  call([promise = std::move(promise)](Result<T> result) mutable {
    promise.set_value(std::move(result));
  });
  return future.get();
}

struct Request {
  kmirror_action action = 0;
  uint32_t flags = 0;
  std::string mirror = "m";
  Texts topics;
  Properties settings;
  int64_t timeout_ms = 0;
  int64_t quiet_period_ms = 0;
  std::string reverse;
  Properties source_settings;
  Texts tails;
  std::string export_path;
  std::string from;

  // The listener's answers.
  bool takes_records = true;
  std::function<bool()> cancelled = [] { return false; };
};

struct Heard {
  const Request* request = nullptr;
  kmirror_code code = KMIRROR_OK;
  std::string last_error;
  Texts reports;
  Texts warnings;
  Texts errors;
  Texts records;

  Json json() const { return Json::parse(reports.at(0)); }

  testing::AssertionResult Is(kmirror_code expected, const std::string& cause = "") const {
    if (code == expected && absl::StrContains(last_error, cause))
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "code " << code << ": " << last_error;
  }
};

inline kmirror_admin_listener ListenerFor(Heard& heard) {
  return {.size = sizeof(kmirror_admin_listener),
          .context = &heard,
          .report =
              [](void* to, kmirror_slice json) {
                static_cast<Heard*>(to)->reports.push_back(Input().Text(json));
              },
          .log =
              [](void* context, kmirror_severity severity, kmirror_slice line) {
                Heard& to = *static_cast<Heard*>(context);
                if (severity == KMIRROR_SEVERITY_WARNING) to.warnings.push_back(Input().Text(line));
                if (severity == KMIRROR_SEVERITY_ERROR) to.errors.push_back(Input().Text(line));
              },
          .record =
              [](void* to, kmirror_slice line) {
                static_cast<Heard*>(to)->records.push_back(Input().Text(line));
                return static_cast<Heard*>(to)->request->takes_records;
              },
          .cancelled = [](void* to) { return static_cast<Heard*>(to)->request->cancelled(); }};
}

inline Heard Try(const Admin& admin, const Request& request) {
  const auto topics = EachToC(request.topics);
  const auto settings = EachToC(request.settings);
  const auto source_settings = EachToC(request.source_settings);
  const auto tails = EachToC(request.tails);
  const kmirror_admin_request given = {.size = sizeof(given),
                                       .action = request.action,
                                       .flags = request.flags,
                                       .mirror = ToC(request.mirror),
                                       .topics = topics.data(),
                                       .topic_count = topics.size(),
                                       .settings = settings.data(),
                                       .setting_count = settings.size(),
                                       .timeout_ms = request.timeout_ms,
                                       .quiet_period_ms = request.quiet_period_ms,
                                       .reverse = ToC(request.reverse),
                                       .source_settings = source_settings.data(),
                                       .source_setting_count = source_settings.size(),
                                       .tails = tails.data(),
                                       .tail_count = tails.size(),
                                       .export_path = ToC(request.export_path),
                                       .from = ToC(request.from)};
  Heard heard{.request = &request};
  const kmirror_admin_listener listener = ListenerFor(heard);
  heard.code = kmirror_admin_run(admin.get(), &given, &listener);
  if (heard.code != KMIRROR_OK) heard.last_error = kmirror_last_error();
  return heard;
}

// The report of an action that must succeed.
inline Json Do(const Admin& admin, const Request& request) {
  const Heard heard = Try(admin, request);
  EXPECT_TRUE(heard.Is(KMIRROR_OK)) << "action " << request.action;
  EXPECT_EQ(heard.errors, Texts());
  EXPECT_EQ(heard.reports.size(), 1);
  return heard.json();
}

inline Admin AdminOf(const Properties& settings) {
  const auto given = EachToC(settings);
  kmirror_admin* admin = nullptr;
  EXPECT_EQ(kmirror_admin_for_cluster(given.data(), given.size(), &admin), KMIRROR_OK)
      << kmirror_last_error();
  return {admin, kmirror_admin_destroy};
}

inline std::string FreshPath(const std::string& name) {
  const std::string path = testing::TempDir() + "/" + name;
  std::filesystem::remove_all(path);
  return path;
}

// Its one topic is "t".
class Node {
 public:
  explicit Node(const std::string& name)
      : broker_(broker::Broker::Start({.disk = {.directory = FreshPath(name)}}).value()),
        admin_(AdminOf(settings())) {}

  std::string address() const { return broker_->address().ToString(); }
  Properties settings() const { return {{"bootstrap.servers", address()}}; }
  const Admin& admin() const { return admin_; }

  void CreateTopic(const Texts& values) {
    EXPECT_TRUE(Await<TopicId>([&](auto done) {
                  broker_->store().metadata().CreateTopic({.name = "t", .partition_count = 1},
                                                          std::move(done));
                }).ok());
    for (const std::string& value : values) EXPECT_TRUE(Produce(value));
  }

  bool Produce(const std::string& value) {
    const absl::Cord batch(wire::EncodeBatch({.records = {{.value = value}}}).value());
    return Await<disk::ProduceResult>([&](auto done) {
             broker_->store().logs().Produce({{.partition = {"t", 0}}, batch}, std::move(done));
           })
        .ok();
  }

  // What a consumer gets.
  std::string Batches() {
    const disk::ConsumeRequest all = {
        .target = {.partition = {"t", 0}}, .offset = Offset(0), .max_bytes = 1 << 20};
    const auto read = Await<disk::ConsumeResult>(
        [&](auto done) { broker_->store().logs().Consume(all, std::move(done)); });
    return read.ok() ? std::string(read->batches) : "";
  }
  bool Has(const std::string& value) { return absl::StrContains(Batches(), value); }

 private:
  std::unique_ptr<broker::Broker> broker_;
  Admin admin_;
};

}  // namespace kmirror::capi

#endif  // KMIRROR_TESTS_CAPI_ADMIN_FIXTURE_H_
