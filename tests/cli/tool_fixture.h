// Runs the tool against clusters in memory, under virtual time.
#ifndef KMIRROR_TESTS_CLI_TOOL_FIXTURE_H_
#define KMIRROR_TESTS_CLI_TOOL_FIXTURE_H_

#include <algorithm>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "kmirror/cli/tool.h"
#include "tests/mirror_lib/admin_fixture.h"

namespace kmirror::cli {

// Sees each request before the broker does. An error takes the response's place.
using Intercept = std::function<absl::Status(const wire::AdminCarrier&)>;

// Sees each response before the tool does, and may change it. An error takes its place.
using Edit = std::function<absl::Status(wire::AdminCarrier&)>;

// It talks to broker 0, and to the next one after a failure.
class InMemoryClient final : public client::AdminClient {
 public:
  InMemoryClient(testkit::World& world, testkit::Cluster cluster, int32_t brokers,
                 Intercept intercept, Edit edit, Authorizer may)
      : world_(world),
        cluster_(cluster),
        brokers_(brokers),
        intercept_(std::move(intercept)),
        edit_(std::move(edit)),
        may_(std::move(may)) {}

  absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                              absl::Duration /*extra_wait*/) override {
    if (absl::Status status = intercept_(request); !status.ok()) return status;
    for (int32_t i = 0; i < brokers_ && !cluster_.broker(broker_).up(); ++i) UseAnotherBroker();
    std::optional<wire::AdminCarrier> answer;
    cluster_.broker(broker_).admin().Handle(
        std::move(request), may_, [&](wire::AdminCarrier carrier) { answer = std::move(carrier); });
    EXPECT_TRUE(world_.RunUntil([&] { return answer.has_value(); }));
    if (absl::Status status = edit_(answer.value()); !status.ok()) return status;
    return answer.value();
  }

  void UseAnotherBroker() override { broker_ = (broker_ + 1) % brokers_; }

 private:
  testkit::World& world_;
  testkit::Cluster cluster_;
  const int32_t brokers_;
  int32_t broker_ = 0;
  Intercept intercept_;
  Edit edit_;
  Authorizer may_;
};

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

inline double NumberAfter(const std::string& text, const std::string& label) {
  return std::stod(text.substr(text.find(label)).substr(label.size()));
}

class Tool : public AdminFixture {
 protected:
  Result Type(const std::string& line) {
    std::ostringstream out;
    std::ostringstream err;
    const Environment environment{
        .out = {out, [this] { return terminal; }},
        .err = {err},
        .connect =
            [this](const Properties& settings) {
              connected_with = settings;
              const std::string& servers = settings.at("bootstrap.servers");
              const bool on_a = servers == "A" || servers == "a:9092";
              return std::make_unique<InMemoryClient>(world, on_a ? a : b, on_a ? 1 : 3, intercept,
                                                      edit, may);
            },
        .clock = {.now = [this] { return b.now(); },
                  .sleep = [this](absl::Duration time) { world.RunFor(time); }}};
    const int status = cli::Run(absl::StrSplit(line, ' '), environment);
    return {status, out.str(), err.str()};
  }

  Result Try(const std::string& line) { return Type("--bootstrap-server B " + line); }

  // "orders" gets a reset and two records on B that A lacks.
  void WriteOnTheCopy() {
    CatchUp(mirror);
    FailOver(mirror);
    ASSERT_TRUE(b.partition("orders").Produce({.records = 2}).ok());
    world.RunFor(absl::Seconds(1));
  }

  std::string Output(const std::string& line, const std::string& cluster = "B") {
    const Result result = Type("--bootstrap-server " + cluster + " " + line);
    EXPECT_EQ(result.status, 0);
    // A has one broker, so it warns of B's three replicas.
    for (const absl::string_view each : absl::StrSplit(result.err, '\n', absl::SkipEmpty())) {
      EXPECT_TRUE(cluster == "A" && Has(each, "replication.factor=3")) << each;
    }
    return result.out;
  }

  testing::AssertionResult FailsWithOneLine(const std::string& line, const std::string& cause) {
    const Result result = Type("--bootstrap-server B " + line);
    if (result.status == 1 && result.out.empty() && std::ranges::count(result.err, '\n') == 1) {
      return Has(result.err, cause);
    }
    return testing::AssertionFailure() << result.status << ": " << result.out << result.err;
  }

  static std::string File(const std::string& text) {
    const std::string path = testing::TempDir() + "/mirror.properties";
    std::ofstream(path) << text;
    return path;
  }

  Properties connected_with;
  Authorizer may = AllowAll;
  // Of standard output.
  std::optional<TerminalSize> terminal;
  Intercept intercept = [](const auto&) { return absl::OkStatus(); };
  Edit edit = [](auto&) { return absl::OkStatus(); };
};

}  // namespace kmirror::cli

#endif  // KMIRROR_TESTS_CLI_TOOL_FIXTURE_H_
