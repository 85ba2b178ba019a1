#include "kmirror/examples/cli/options.h"

#include <algorithm>
#include <utility>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/settings.h"

namespace kmirror::cli {
namespace {

constexpr char kVersion[] = "kafka-cluster-mirrors (kmirror) 0.1.0\n";
constexpr absl::Duration kTimeoutMax = absl::Hours(24);

enum class Use { kNo, kOptional, kRequired };
using enum Use;

struct ActionFlag {
  const char* name;
  Action action;
  Use mirror;
  Use mirror_config;
  Use topics;
  const char* help;
};

constexpr ActionFlag kActions[] = {
    {"--create", Action::kCreate, kRequired, kRequired, kNo, "Add a mirror; it copies nothing yet"},
    {"--alter", Action::kAlter, kRequired, kRequired, kNo, "Change a mirror's settings"},
    {"--start", Action::kStart, kRequired, kNo, kRequired, "Mirror topics, present and future"},
    {"--stop", Action::kStop, kRequired, kNo, kOptional, "Fail over: open the topics for writes"},
    {"--pause", Action::kPause, kRequired, kNo, kOptional, "Stop copying, but stay read-only"},
    {"--resume", Action::kResume, kRequired, kNo, kOptional, "Go on after a pause"},
    {"--recover", Action::kRecover, kRequired, kNo, kOptional, "Make FAILED partitions try again"},
    {"--delete", Action::kDelete, kRequired, kNo, kNo, "Remove a stopped mirror; its data stays"},
    {"--list", Action::kList, kOptional, kNo, kNo, "Show the mirrors"},
    {"--describe", Action::kDescribe, kOptional, kNo, kOptional, "Show each partition's state"},
};

// What needs more work before it is an option.
struct Texts {
  std::string command_config;
  std::string mirror;
  std::vector<std::string> topics;
  std::string timeout;
};

void Declare(CLI::App& app, Options& options, Texts& texts) {
  for (const ActionFlag& flag : kActions) {
    app.add_flag(flag.name)->description(flag.help)->group("Actions")->disable_flag_override();
  }
  const auto add = [&app](const char* name, const char* value, auto& target, const char* help) {
    app.add_option(name, target, help)->type_name(value);
  };
  add("--bootstrap-server", "HOST:PORT", options.bootstrap_server, "The destination cluster");
  add("--command-config", "FILE", texts.command_config, "Credentials for the destination");
  add("--mirror", "NAME", texts.mirror, "The mirror");
  add("--mirror-config", "FILE", options.mirror_config, "The source's address and credentials");
  add("--topics", "PATTERNS", texts.topics, "Names or regular expressions, between commas");
  add("--timeout", "TIME", texts.timeout, "How long to wait, such as 90s; 2m by default");
  app.add_flag("--json", options.json, "Print JSON");
  app.add_flag("--failed", options.failed, "Describe only the FAILED partitions");
  app.set_version_flag("--version", kVersion);
  app.get_formatter()->column_width(32);
}

absl::StatusOr<const ActionFlag*> ChosenAction(const CLI::App& app) {
  std::vector<const ActionFlag*> chosen;
  std::vector<absl::string_view> all;
  for (const ActionFlag& flag : kActions) {
    all.emplace_back(flag.name);
    if (app.count(flag.name) > 0) chosen.push_back(&flag);
  }
  if (chosen.size() == 1) return chosen.front();
  return absl::InvalidArgumentError(absl::StrCat("give exactly one of ", absl::StrJoin(all, ", ")));
}

absl::Status CheckFlags(const CLI::App& app, const ActionFlag& action) {
  const std::pair<const char*, Use> uses[] = {
      {"--bootstrap-server", kRequired},
      {"--mirror", action.mirror},
      {"--mirror-config", action.mirror_config},
      {"--topics", action.topics},
      {"--failed", action.action == Action::kDescribe ? kOptional : kNo}};
  for (const auto& [flag, use] : uses) {
    if (use == (app.count(flag) > 0 ? kNo : kRequired)) {
      return absl::InvalidArgumentError(
          absl::StrCat(action.name, use == kNo ? " does not take " : " needs ", flag));
    }
  }
  return absl::OkStatus();
}

absl::Status Convert(const CLI::App& app, const Texts& texts, Options& options) {
  if (app.count("--command-config") > 0) options.command_config = texts.command_config;
  if (app.count("--mirror") > 0) options.mirror = texts.mirror;
  if (app.count("--topics") > 0) {
    options.topics = SplitPatternList(absl::StrJoin(texts.topics, ","));
    // An unset variable in a script must not fail the whole mirror over.
    if (options.topics->empty()) return absl::InvalidArgumentError("--topics is empty");
  }
  if (app.count("--timeout") == 0) return absl::OkStatus();
  const bool parsed = absl::ParseDuration(texts.timeout, &options.timeout) ||
                      absl::ParseDuration(texts.timeout + "s", &options.timeout);
  if (parsed && options.timeout >= absl::Milliseconds(1) && options.timeout <= kTimeoutMax) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "--timeout: '", texts.timeout, "' is not a time from 1ms to 24h, such as 90s or 5m"));
}

}  // namespace

absl::StatusOr<Options> ParseOptions(std::vector<std::string> arguments) {
  CLI::App app("Creates, starts, stops and describes cluster mirrors.", "kafka-cluster-mirrors");
  Options options;
  Texts texts;
  Declare(app, options, texts);
  // CLI11 takes them from the back.
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return Options{.text = app.help()};
  } catch (const CLI::CallForVersion&) {
    return Options{.text = kVersion};
  } catch (const CLI::ParseError& error) {
    return absl::InvalidArgumentError(error.what());
  }
  const absl::StatusOr<const ActionFlag*> action = ChosenAction(app);
  if (!action.ok()) return action.status();
  options.action = (*action)->action;
  absl::Status status = CheckFlags(app, **action);
  status.Update(Convert(app, texts, options));
  if (!status.ok()) return status;
  return options;
}

}  // namespace kmirror::cli
