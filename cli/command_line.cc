#include "kmirror/cli/command_line.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/settings.h"
#include "kmirror/version.h"

namespace kmirror::cli {
namespace {

constexpr char kVersion[] = "kafka-cluster-mirrors (kmirror) " KMIRROR_VERSION "\n";

// What needs more work before it is an option.
struct Texts {
  std::vector<std::string> topics;
  std::string timeout;
  std::string quiet_period;
  std::string interval;
  std::string synchronous;
};

CLI::Option* AddOption(CLI::App& app, const char* name, auto& target) {
  return app.add_option(name, target);
}

// CLI11's own handling of std::optional would take an empty value for an absent one.
CLI::Option* AddOption(CLI::App& app, const char* name, std::optional<std::string>& target) {
  return app.add_option_function<std::string>(name,
                                              [&](const std::string& text) { target = text; });
}

void Declare(CLI::App& app, Options& options, Texts& texts) {
  for (const ActionFlag& flag : ActionFlags()) {
    CLI::Option* option = flag.value != nullptr
                              ? app.add_option(flag.name, texts.synchronous)->type_name(flag.value)
                              : app.add_flag(flag.name)->disable_flag_override();
    option->description(flag.help)->group("Actions");
  }
  const char* group = "Options";
  const auto add = [&](const char* name, const char* value, auto& target, const char* help) {
    AddOption(app, name, target)->description(help)->type_name(value)->group(group);
  };
  const auto add_flag = [&](const char* name, bool& target, const char* help) {
    app.add_flag(name, target, help)->group(group)->disable_flag_override();
  };
  add("--bootstrap-server", "HOST:PORT", options.bootstrap_server,
      "A broker of the destination cluster");
  add("--command-config", "FILE", options.command_config.path,
      "Client properties (TLS, SASL) for the destination");
  add("--mirror", "NAME", options.mirror, "The name of the mirror");
  add("--mirror-config", "FILE", options.mirror_config.path,
      "Mirror properties, with the source's bootstrap.servers");
  add("--source-bootstrap-server", "HOST:PORT", options.source_bootstrap_server,
      "A broker of the source, in place of the file's bootstrap.servers");
  add("--topics", "PATTERNS", texts.topics, "Comma-separated topic names or regular expressions");
  add("--timeout", "TIME", texts.timeout,
      "How long to wait, such as 90s (default for a change: 2m)");
  add_flag("--json", options.json, "Print JSON");
  group = "With --describe, --start, --stop or --verify";
  add_flag("--all", options.all, "Print every row of a long report; it selects no topics");
  group = "With --start, --stop or --switchover";
  add_flag("--dry-run", options.dry_run, "Only show what would happen, and change nothing");
  group = "With --start";
  add("--from", "latest|TIME", options.from,
      "Leave older records out of the topics that are new here");
  group = "With --stop";
  add_flag("--drain", options.drain, "First wait until all records and group offsets are copied");
  add("--quiet-period", "TIME", texts.quiet_period,
      "How long the source must get no writes (default: 2s)");
  group = "With --switchover or --synchronous";
  add("--source-command-config", "FILE", options.source_command_config.path,
      "Client properties of an administrator of the source");
  add("--reverse", "NAME", options.reverse,
      "The source's mirror of this cluster, to start after the switchover");
  add_flag("--unfenced", options.unfenced, "Switch over even if nothing can close the source");
  add_flag("--abort", options.abort, "Reopen the source, unless this cluster has opened");
  add_flag("--transactions", options.transactions,
           "Make commits and group offsets synchronous too");
  add_flag("--force", options.force, "Send --abort or off to the source, since its mirror is lost");
  group = "With --describe";
  add_flag("--failed", options.failed, "Show only the FAILED partitions");
  add_flag("--watch", options.watch,
           "Keep refreshing, with the copy rate and the time to catch up");
  add("--interval", "TIME", texts.interval, "How often to refresh (default: 2s)");
  group = "With --salvage";
  add("--tail", "NAME", options.tails,
      "Select one backup by its NAME in the list; can be repeated");
  add("--export", "FILE", options.export_path,
      "Write the records as JSON Lines; - for standard output");
  add_flag("--purge", options.purge, "Permanently delete the backups, after any export");
  add_flag("--set-aside", options.set_aside,
           "Include the backups of records that the source also had");
  app.set_version_flag("--version", kVersion);
  app.get_formatter()->column_width(32);
}

absl::StatusOr<const ActionFlag*> ChosenAction(const CLI::App& app) {
  std::vector<const ActionFlag*> chosen;
  std::vector<absl::string_view> all;
  for (const ActionFlag& flag : ActionFlags()) {
    all.emplace_back(flag.name);
    if (app.count(flag.name) > 0) chosen.push_back(&flag);
  }
  if (chosen.size() == 1) return chosen.front();
  return absl::InvalidArgumentError(absl::StrCat("give exactly one of ", absl::StrJoin(all, ", ")));
}

// Leaves `time` alone if the flag was not given.
template <typename Time>
absl::Status ConvertTime(const CLI::App& app, const char* flag, const std::string& text,
                         Time& time) {
  if (app.count(flag) == 0) return absl::OkStatus();
  absl::Duration parsed;
  if ((absl::ParseDuration(text, &parsed) || absl::ParseDuration(text + "s", &parsed)) &&
      parsed >= absl::Milliseconds(1) && parsed <= kTimeMax) {
    time = parsed;
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(flag, ": '", text, "' is not a time from 1ms to 24h, such as 90s or 5m"));
}

absl::Status Convert(const CLI::App& app, const Texts& texts, Options& options) {
  if (app.count("--topics") > 0) {
    options.topics = SplitPatternList(absl::StrJoin(texts.topics, ","));
    // An unset variable in a script must not fail the whole mirror over.
    if (options.topics->empty()) return absl::InvalidArgumentError("--topics is empty");
  }
  if (app.count("--reverse") > 0 && options.reverse.empty())
    return absl::InvalidArgumentError("--reverse is empty");
  options.turn_on = texts.synchronous == "on";
  if (app.count("--synchronous") > 0 && !options.turn_on && texts.synchronous != "off") {
    return absl::InvalidArgumentError(
        absl::StrCat("--synchronous takes on or off, not '", texts.synchronous, "'"));
  }
  absl::Status status = ConvertTime(app, "--timeout", texts.timeout, options.timeout);
  status.Update(ConvertTime(app, "--quiet-period", texts.quiet_period, options.quiet_period));
  status.Update(ConvertTime(app, "--interval", texts.interval, options.interval));
  return status;
}

}  // namespace

absl::StatusOr<Options> ParseOptions(std::vector<std::string> arguments) {
  CLI::App app("Creates, starts, stops, describes and checks mirrors.", "kafka-cluster-mirrors");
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
  absl::Status status = CheckFlags(**action, [&](const char* flag) { return app.count(flag) > 0; });
  status.Update(Convert(app, texts, options));
  status.Update(CheckValues(options));
  if (!status.ok()) return status;
  return options;
}

}  // namespace kmirror::cli
