// kmirror-sim: runs many seeds, and tells what they reached.
#include <algorithm>
#include <cstdint>
#include <ctime>
#include <iomanip>
#include <iostream>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/testkit/simulator/simulator.h"
#include "kmirror/version.h"

namespace kmirror::testkit {
namespace {

struct Options {
  uint64_t first_seed = 1;
  uint64_t seeds = 0;
  bool trace = false;
  bool keep_going = false;
  std::string plot;
  // A host's. Each is the name of a member of Capabilities.
  std::vector<std::string> has;
  std::vector<std::string> lacks;
  uint64_t append_bytes_max = 0;
  std::optional<Capabilities> capabilities;
  // Printed in place of a run.
  std::string text;
};

std::map<std::string, Plot> Plots() {
  return {{"chaos", Plot::kChaos},
          {"exactly-once", Plot::kExactlyOnce},
          {"zero-loss", Plot::kZeroLoss}};
}

std::map<std::string, bool Capabilities::*> Members() {
  // This fails to compile once Capabilities has another member.
  [[maybe_unused]] const auto [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o] = Capabilities();
  return {{"keeps_epochs", &Capabilities::keeps_epochs},
          {"adopts_topic_ids", &Capabilities::adopts_topic_ids},
          {"pid_reset", &Capabilities::pid_reset},
          {"cuts_tails", &Capabilities::cuts_tails},
          {"preserves_tails", &Capabilities::preserves_tails},
          {"transactional_batches", &Capabilities::transactional_batches},
          {"legacy_batches", &Capabilities::legacy_batches},
          {"epochless_batches", &Capabilities::epochless_batches},
          {"offset_gaps", &Capabilities::offset_gaps},
          {"holds_cleanup", &Capabilities::holds_cleanup},
          {"has_groups", &Capabilities::has_groups},
          {"guards_writes", &Capabilities::guards_writes},
          {"guards_coordinators", &Capabilities::guards_coordinators},
          {"tiers_logs", &Capabilities::tiers_logs}};
}

// Those that a host has, or lacks, unless it says otherwise.
std::string NamesOfDefaults(bool value) {
  std::vector<std::string> names;
  for (const auto& [name, member] : Members()) {
    if (Capabilities().*member == value) names.push_back(name);
  }
  return absl::StrJoin(names, ", ");
}

absl::StatusOr<Capabilities> ReadCapabilities(const Options& options) {
  Capabilities host;
  const auto members = Members();
  for (const bool has : {true, false}) {
    for (const std::string& name : has ? options.has : options.lacks) {
      const auto member = members.find(name);
      if (member == members.end()) {
        return absl::InvalidArgumentError(absl::StrCat(has ? "--has" : "--lacks", ": \"", name,
                                                       "\" is none of ", NamesOfDefaults(true),
                                                       ", ", NamesOfDefaults(false)));
      }
      if (!has && std::ranges::count(options.has, name) > 0) {
        return absl::InvalidArgumentError(name + " is in both --has and --lacks");
      }
      host.*member->second = has;
    }
  }
  if (host.tiers_logs && !host.holds_cleanup) {
    return absl::InvalidArgumentError("--has tiers_logs needs holds_cleanup");
  }
  if (options.append_bytes_max > 0) host.append_bytes_max = options.append_bytes_max;
  if (!options.plot.empty() && Plots().at(options.plot) != Plot::kChaos && !SuitsEveryPlot(host)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--plot ", options.plot,
        " needs a host that has holds_cleanup, transactional_batches, has_groups and offset_gaps"));
  }
  return host;
}

// Those that choose the stories, each after a space.
std::string FlagsOf(const Options& options) {
  std::string flags;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) absl::StrAppend(&flags, " ", flag, " ", value);
  };
  add("--plot", options.plot);
  add("--has", absl::StrJoin(options.has, ","));
  add("--lacks", absl::StrJoin(options.lacks, ","));
  if (options.append_bytes_max > 0) {
    add("--append-bytes-max", absl::StrCat(options.append_bytes_max));
  }
  return flags;
}

// CLI11's own conversion would take "-1" for the highest number, and "010" for 8.
void AddNumber(CLI::App& app, const std::string& flag, uint64_t& number, uint64_t least,
               const std::string& help) {
  const auto convert = [flag, &number, least](const std::string& text) {
    if (!absl::SimpleAtoi(text, &number) || number < least) {
      throw CLI::ValidationError(absl::StrCat(flag, " cannot be \"", text, "\""));
    }
  };
  app.add_option_function<std::string>(flag, convert, help)->type_name("N");
}

void AddHostFlags(CLI::App& app, Options& options) {
  const auto add_names = [&](const char* flag, std::vector<std::string>& names,
                             const std::string& help) {
    app.add_option(flag, names, help)->type_name("NAME,...")->delimiter(',')->take_all();
  };
  add_names("--lacks", options.lacks, "Every mirror's host lacks these: " + NamesOfDefaults(true));
  add_names("--has", options.has, "Every mirror's host has these: " + NamesOfDefaults(false));
  AddNumber(app, "--append-bytes-max", options.append_bytes_max, 1,
            "Every mirror's host takes no larger append, but for a single batch.");
}

absl::StatusOr<Options> Parse(int argc, char** argv) {
  Options options;
  CLI::App app("Runs random stories about mirrors, and checks every step.", "kmirror-sim");
  app.option_defaults()->take_last();
  AddNumber(app, "--first-seed", options.first_seed, 0, "The first seed to run. Default: 1.");
  AddNumber(app, "--seeds", options.seeds, 1,
            "How many to run. Default: 10000, or 1 with --trace.");
  app.add_flag("--trace", options.trace, "Print everything that happens, and no coverage.");
  app.add_flag("--keep-going", options.keep_going,
               "Print one line for each seed that fails, in place of the first one's trace.");
  app.add_option("--plot", options.plot, "Tell only stories of this kind.")
      ->check(CLI::IsMember(Plots()));
  AddHostFlags(app, options);
  app.set_version_flag("--version", "kmirror-sim (kmirror) " KMIRROR_VERSION "\n",
                       "Show the version.");
  app.footer("Exit status: 0 if no promise was broken, 1 if one was, 2 for bad usage.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return Options{.text = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return Options{.text = version.what()};
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  if (options.seeds == 0) options.seeds = options.trace ? 1 : 10'000;
  if (options.seeds - 1 > std::numeric_limits<uint64_t>::max() - options.first_seed) {
    return absl::InvalidArgumentError("the last seed does not fit in 64 bits");
  }
  if (!options.has.empty() || !options.lacks.empty() || options.append_bytes_max > 0) {
    const absl::StatusOr<Capabilities> host = ReadCapabilities(options);
    if (!host.ok()) return host.status();
    options.capabilities = *host;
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
    SimulationOptions simulation{.seed = seed,
                                 .capabilities = options.capabilities,
                                 .trace = options.trace ? &std::cout : nullptr};
    if (!options.plot.empty()) simulation.plot = Plots().at(options.plot);
    const SimulationResult result = Simulate(simulation);
    steps += result.steps;
    Add(coverage, result.coverage);
    if (result.violations.empty()) continue;
    ++failures;
    simulation.trace = &std::cout;
    if (!options.trace && !options.keep_going) Simulate(simulation);
    std::cout << "Seed " << seed << " fails: " << result.violations.front() << '\n' << std::flush;
    if (options.keep_going) continue;
    std::cout << "To replay it: kmirror-sim --first-seed " << seed << FlagsOf(options)
              << " --trace\n";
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
  const auto options = kmirror::testkit::Parse(argc, argv);
  if (!options.ok()) {
    std::cerr << "kmirror-sim: " << options.status().message() << "; see --help\n";
    return 2;
  }
  if (options->text.empty()) return kmirror::testkit::Run(*options);
  std::cout << options->text;
  return 0;
}
