// Runs the tool against clusters in memory, under virtual time.
#ifndef KMIRROR_TESTS_EXAMPLES_CLI_TOOL_FIXTURE_H_
#define KMIRROR_TESTS_EXAMPLES_CLI_TOOL_FIXTURE_H_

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
#include "kmirror/examples/cli/tool.h"
#include "tests/mirror_lib/admin_fixture.h"

namespace kmirror::cli {

// Sees each request before the broker does. An error takes the response's place.
using Intercept = std::function<absl::Status(const wire::AdminCarrier&)>;

class InMemoryClient final : public client::AdminClient {
 public:
  InMemoryClient(testkit::World& world, testkit::Broker broker, Intercept intercept, Authorizer may)
      : world_(world), broker_(broker), intercept_(std::move(intercept)), may_(std::move(may)) {}

  absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                              absl::Duration /*extra_wait*/) override {
    if (absl::Status status = intercept_(request); !status.ok()) return status;
    std::optional<wire::AdminCarrier> answer;
    broker_.admin().Handle(std::move(request), may_,
                           [&](wire::AdminCarrier carrier) { answer = std::move(carrier); });
    EXPECT_TRUE(world_.RunUntil([&] { return answer.has_value(); }));
    return answer.value();
  }

 private:
  testkit::World& world_;
  testkit::Broker broker_;
  Intercept intercept_;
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
              const testkit::Cluster& cluster = settings.at("bootstrap.servers") == "A" ? a : b;
              return std::make_unique<InMemoryClient>(world, cluster.broker(0), intercept, may);
            },
        .clock = {.now = [this] { return b.now(); },
                  .sleep = [this](absl::Duration time) { world.RunFor(time); }}};
    const int status = cli::Run(absl::StrSplit(line, ' '), environment);
    return {status, out.str(), err.str()};
  }

  std::string Output(const std::string& line, const std::string& cluster = "B") {
    const Result result = Type("--bootstrap-server " + cluster + " " + line);
    EXPECT_EQ(result.status, 0);
    EXPECT_EQ(result.err, "");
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
};

}  // namespace kmirror::cli

#endif  // KMIRROR_TESTS_EXAMPLES_CLI_TOOL_FIXTURE_H_
