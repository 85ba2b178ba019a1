#include "kmirror/testkit/contracts/log_store_stories.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/testkit/contracts/internal/checks.h"
#include "kmirror/testkit/contracts/internal/stories/replay.h"
#include "kmirror/testkit/simulator/internal/recording.h"

namespace kmirror::testkit {

// A program may want only the stories.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(LogStoreContract);

namespace {

// By the index of a LogStep.
constexpr std::array kStepNames = {"append",         "read",         "cut",
                                   "restart",        "trim",         "preserve",
                                   "await_replicas", "set_writable", "reset_producers",
                                   "client_write",   "election",     "crash"};
static_assert(kStepNames.size() == std::variant_size_v<model::LogStep>);

// How many of the last lines a violation shows.
constexpr size_t kLinesShown = 40;

// One seed's logs on the host.
class HostRun {
 public:
  explicit HostRun(const SimulationOptions& options) : options_(options) {}

  bool failed() const { return !failures_.empty(); }

  void Play(const model::LogHistory& history, std::unique_ptr<LogStoreHarness> harness) {
    partition_ = history.partition;
    lines_.clear();
    internal::stories::Replay replay(std::move(harness),
                                     [this](std::string line) { Note(std::move(line)); });
    for (const model::LogStep& step : history.steps) {
      if (failed()) return;
      ++counts_[step.index()];
      replay.Take(step);
    }
    if (!failed()) replay.Finish();
  }

  void AddTo(SimulationResult& result) const {
    for (size_t i = 0; i < counts_.size(); ++i) {
      result.coverage.push_back({"host", kStepNames[i], counts_[i]});
    }
    if (!failed()) return;
    const auto shown = static_cast<ptrdiff_t>(std::min(lines_.size(), kLinesShown));
    const std::string steps = absl::StrJoin(lines_.end() - shown, lines_.end(), "\n  ");
    result.violations.push_back(
        {"host", absl::StrCat(failures_.front(), "\nIn seed ", options_.seed, ", ", partition_,
                              " had ", lines_.size(), " steps. The last were:\n  ", steps)});
  }

 private:
  void Note(std::string line) {
    if (failed()) return;
    if (options_.trace != nullptr) *options_.trace << "host " << partition_ << ' ' << line << '\n';
    lines_.push_back(std::move(line));
  }

  const SimulationOptions& options_;
  std::string partition_ = "the host";
  std::vector<std::string> lines_;
  std::array<int64_t, kStepNames.size()> counts_ = {};
  std::vector<std::string> failures_;
  const internal::FailureWatch watch_{[this](const std::string& why) { failures_.push_back(why); }};
};

}  // namespace

SimulationResult SimulateOn(const std::function<std::unique_ptr<LogStoreHarness>()>& make_harness,
                            SimulationOptions options) {
  HostRun run(options);
  const auto make = [&] {
    std::unique_ptr<LogStoreHarness> harness = make_harness();
    EXPECT_TRUE(harness != nullptr) << "there is no harness";
    return harness;
  };
  SimulationResult result;
  std::vector<model::LogHistory> logs;
  std::unique_ptr<LogStoreHarness> harness = make();
  if (!run.failed()) {
    options.capabilities = harness->capabilities();
    result = simulator::RecordLogs(options, logs);
  }
  for (const model::LogHistory& log : logs) {
    if (harness == nullptr && !run.failed()) harness = make();
    if (!run.failed()) run.Play(log, std::exchange(harness, nullptr));
  }
  harness.reset();
  run.AddTo(result);
  return result;
}

}  // namespace kmirror::testkit
