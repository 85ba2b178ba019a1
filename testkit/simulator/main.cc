// kmirror-sim: runs many seeds, and tells what they reached.
#include <algorithm>
#include <cstdint>
#include <ctime>
#include <iomanip>
#include <iostream>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "kmirror/testkit/simulator/simulator.h"
#include "kmirror/version.h"

namespace kmirror::testkit {
namespace {

constexpr const char* kUsage =
    R"(Usage: kmirror-sim [--first-seed N] [--seeds COUNT] [--trace] [--keep-going]

  --first-seed N   The first seed to run. Default: 1.
  --seeds COUNT    How many to run. Default: 10000, or 1 with --trace.
  --trace          Print everything that happens, and no coverage.
  --keep-going     Print one line for each seed that fails, in place of the first one's trace.
  --version        Show the version.

Exit status: 0 if no promise was broken, 1 if one was, 2 for bad usage.
)";

struct Options {
  uint64_t first_seed = 1;
  uint64_t seeds = 0;
  bool trace = false;
  bool keep_going = false;
  // Printed in place of a run.
  const char* text = nullptr;
};

absl::StatusOr<Options> Parse(std::span<char*> arguments) {
  Options options;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string argument = arguments[i];
    auto [flag, value] =
        std::pair<std::string, std::string>(absl::StrSplit(argument, absl::MaxSplits('=', 1)));
    if (argument == "--trace") {
      options.trace = true;
    } else if (argument == "--keep-going") {
      options.keep_going = true;
    } else if (argument == "--help" || argument == "-h") {
      options.text = kUsage;
    } else if (argument == "--version") {
      options.text = "kmirror-sim (kmirror) " KMIRROR_VERSION "\n";
    } else if (flag == "--first-seed" || flag == "--seeds") {
      if (flag == argument && i + 1 < arguments.size()) value = arguments[++i];
      uint64_t& number = flag == "--seeds" ? options.seeds : options.first_seed;
      if (!absl::SimpleAtoi(value, &number) || (flag == "--seeds" && number == 0)) {
        return absl::InvalidArgumentError(absl::StrCat(flag, " cannot be \"", value, "\""));
      }
    } else {
      return absl::InvalidArgumentError(absl::StrCat("unknown argument ", argument));
    }
  }
  if (options.seeds == 0) options.seeds = options.trace ? 1 : 10'000;
  if (options.seeds - 1 > std::numeric_limits<uint64_t>::max() - options.first_seed) {
    return absl::InvalidArgumentError("the last seed does not fit in 64 bits");
  }
  return options;
}

void Add(std::vector<Reached>& sums, const std::vector<Reached>& rows) {
  if (sums.empty()) {
    sums = rows;
    return;
  }
  for (size_t i = 0; i < rows.size(); ++i) sums[i].count += rows[i].count;
}

void PrintCoverage(const std::vector<Reached>& rows) {
  for (const Reached& row : rows) {
    std::cout << std::setw(12) << row.count << "  " << row.kind << ' ' << row.name << '\n';
  }
  std::cout << std::ranges::count(rows, 0, &Reached::count) << " of these " << rows.size()
            << " were never reached.\n";
}

int Run(const Options& options) {
  std::vector<Reached> coverage;
  uint64_t failures = 0;
  int64_t steps = 0;
  for (uint64_t i = 0; i < options.seeds; ++i) {
    const uint64_t seed = options.first_seed + i;
    const SimulationResult result =
        Simulate({.seed = seed, .trace = options.trace ? &std::cout : nullptr});
    steps += result.steps;
    Add(coverage, result.coverage);
    if (result.violations.empty()) continue;
    ++failures;
    if (!options.trace && !options.keep_going) Simulate({.seed = seed, .trace = &std::cout});
    std::cout << "Seed " << seed << " fails: " << result.violations.front() << '\n' << std::flush;
    if (options.keep_going) continue;
    std::cout << "To replay it: kmirror-sim --first-seed " << seed << " --trace\n";
    return 1;
  }
  if (!options.trace) PrintCoverage(coverage);
  const double seconds = std::max(static_cast<double>(std::clock()) / CLOCKS_PER_SEC, 1e-3);
  std::cout << options.seeds << " seeds from " << options.first_seed << ", " << failures
            << " failed; " << steps << " steps; "
            << static_cast<int64_t>(static_cast<double>(options.seeds) / seconds)
            << " seeds per second of processor time.\n";
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace kmirror::testkit

int main(int argc, char** argv) {
  const auto options = kmirror::testkit::Parse(std::span(argv, argc).subspan(1));
  if (!options.ok()) {
    std::cerr << "kmirror-sim: " << options.status().message() << "; see --help\n";
    return 2;
  }
  if (options->text == nullptr) return kmirror::testkit::Run(*options);
  std::cout << options->text;
  return 0;
}
