#include "kmirror/cli/session/options.h"

#include <algorithm>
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
constexpr absl::Duration kTimeMax = absl::Hours(24);

enum class Use { kNo, kOptional, kRequired };
using enum Use;

struct ActionFlag {
  const char* name;
  Action action;
  Use mirror;
  Use mirror_config;
  Use topics;
  const char* help;
  // If it takes one.
  const char* value = nullptr;
};

constexpr ActionFlag kActions[] = {
    {"--create", Action::kCreate, kRequired, kRequired, kNo,
     "Create a mirror; nothing is copied until --start"},
    {"--alter", Action::kAlter, kRequired, kRequired, kNo, "Change a mirror's settings"},
    {"--start", Action::kStart, kRequired, kNo, kRequired,
     "Start mirroring the matching topics, including those created later"},
    {"--stop", Action::kStop, kRequired, kNo, kOptional,
     "Fail over: stop mirroring and make the topics writable"},
    {"--switchover", Action::kSwitchover, kRequired, kNo, kOptional,
     "Close the source for writes, drain, and make the topics writable here"},
    {"--synchronous", Action::kSynchronous, kRequired, kNo, kNo,
     "Have the source acknowledge only what is committed here", "on|off"},
    {"--pause", Action::kPause, kRequired, kNo, kOptional,
     "Pause mirroring; the topics stay read-only"},
    {"--resume", Action::kResume, kRequired, kNo, kOptional, "Resume paused topics"},
    {"--recover", Action::kRecover, kRequired, kNo, kOptional,
     "Retry the partitions that are FAILED"},
    {"--delete", Action::kDelete, kRequired, kNo, kNo,
     "Delete a stopped mirror; its topics are kept"},
    {"--list", Action::kList, kOptional, kNo, kNo, "List the mirrors"},
    {"--describe", Action::kDescribe, kOptional, kNo, kOptional,
     "Show each partition's state, offsets and lag"},
    {"--verify", Action::kVerify, kRequired, kNo, kOptional,
     "Compare the mirror topics' records with the source's"},
    {"--salvage", Action::kSalvage, kOptional, kNo, kOptional,
     "List, export or delete the backups of truncated records"},
};

// The flags that mean something only beside another.
struct Companions {
  const char* flag;
  const char* needs;
  const char* or_else = nullptr;
};

constexpr Companions kCompanions[] = {
    {"--drain", "--stop"},
    {"--quiet-period", "--drain", "--switchover"},
    {"--reverse", "--switchover"},
    {"--unfenced", "--switchover"},
    {"--abort", "--switchover"},
    {"--transactions", "--synchronous"},
    {"--source-command-config", "--switchover", "--synchronous"},
    {"--force", "--abort", "--synchronous"},
    {"--failed", "--describe"},
    {"--watch", "--describe"},
    {"--interval", "--watch"},
    {"--tail", "--salvage"},
    {"--export", "--salvage"},
    {"--purge", "--salvage"},
    {"--set-aside", "--salvage"},
};

// What needs more work before it is an option.
struct Texts {
  std::string command_config;
  std::string mirror;
  std::vector<std::string> topics;
  std::string timeout;
  std::string quiet_period;
  std::string interval;
  std::string export_path;
  std::string source_command_config;
  std::string synchronous;
};

void Declare(CLI::App& app, Options& options, Texts& texts) {
  for (const ActionFlag& flag : kActions) {
    CLI::Option* option = flag.value != nullptr
                              ? app.add_option(flag.name, texts.synchronous)->type_name(flag.value)
                              : app.add_flag(flag.name)->disable_flag_override();
    option->description(flag.help)->group("Actions");
  }
  const char* group = "Options";
  const auto add = [&](const char* name, const char* value, auto& target, const char* help) {
    app.add_option(name, target, help)->type_name(value)->group(group);
  };
  const auto add_flag = [&](const char* name, bool& target, const char* help) {
    app.add_flag(name, target, help)->group(group)->disable_flag_override();
  };
  add("--bootstrap-server", "HOST:PORT", options.bootstrap_server,
      "A broker of the destination cluster");
  add("--command-config", "FILE", texts.command_config,
      "Client properties (TLS, SASL) for the destination");
  add("--mirror", "NAME", texts.mirror, "The name of the mirror");
  add("--mirror-config", "FILE", options.mirror_config,
      "Mirror properties, with the source's bootstrap.servers");
  add("--topics", "PATTERNS", texts.topics, "Comma-separated topic names or regular expressions");
  add("--timeout", "TIME", texts.timeout,
      "How long to wait, such as 90s (default for a change: 2m)");
  add_flag("--json", options.json, "Print JSON");
  group = "With --start, --stop or --switchover";
  add_flag("--dry-run", options.dry_run, "Only show what would happen, and change nothing");
  group = "With --stop";
  add_flag("--drain", options.drain, "First wait until all records and group offsets are copied");
  add("--quiet-period", "TIME", texts.quiet_period,
      "How long the source must get no writes (default: 2s)");
  group = "With --switchover or --synchronous";
  add("--source-command-config", "FILE", texts.source_command_config,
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
  add("--export", "FILE", texts.export_path,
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
      {"--mirror", app.count("--force") > 0 ? kOptional : action.mirror},
      {"--mirror-config", action.mirror_config},
      {"--topics", action.topics}};
  for (const auto& [flag, use] : uses) {
    if (use == (app.count(flag) > 0 ? kNo : kRequired)) {
      return absl::InvalidArgumentError(
          absl::StrCat(action.name, use == kNo ? " does not take " : " needs ", flag));
    }
  }
  if (app.count("--dry-run") > 0 &&
      app.count("--start") + app.count("--stop") + app.count("--switchover") == 0) {
    return absl::InvalidArgumentError("--dry-run needs --start, --stop or --switchover");
  }
  if (app.count("--dry-run") > 0 && app.count("--drain") > 0) {
    return absl::InvalidArgumentError("--drain does not take --dry-run: a drain truncates nothing");
  }
  for (const auto& [flag, needs, or_else] : kCompanions) {
    if (app.count(flag) == 0 || app.count(needs) > 0) continue;
    if (or_else == nullptr) return absl::InvalidArgumentError(absl::StrCat(flag, " needs ", needs));
    if (app.count(or_else) > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat(flag, " needs ", needs, " or ", or_else));
  }
  return absl::OkStatus();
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
  if (app.count("--command-config") > 0) options.command_config = texts.command_config;
  if (app.count("--mirror") > 0) options.mirror = texts.mirror;
  if (app.count("--topics") > 0) {
    options.topics = SplitPatternList(absl::StrJoin(texts.topics, ","));
    // An unset variable in a script must not fail the whole mirror over.
    if (options.topics->empty()) return absl::InvalidArgumentError("--topics is empty");
  }
  if (app.count("--export") > 0) options.export_path = texts.export_path;
  if (app.count("--source-command-config") > 0)
    options.source_command_config = texts.source_command_config;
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

absl::Status CheckValues(const Options& options) {
  const std::pair<bool, const char*> mistakes[] = {
      {options.drain && options.timeout.value_or(kDefaultTimeout) < options.quiet_period,
       "--timeout is shorter than the --quiet-period for which a drain waits"},
      {options.abort && options.dry_run, "--abort does not take --dry-run"},
      {options.transactions && !options.turn_on, "--transactions needs --synchronous on"},
      {options.force && options.turn_on, "--force needs --synchronous off"},
      {options.force && options.source_command_config,
       "--force goes to the source itself, so it takes --bootstrap-server and --command-config"},
      {options.force && options.mirror == "", "--mirror is empty"},
      {options.export_path == "", "--export is empty"},
      {options.set_aside && !options.export_path && !options.purge,
       "--set-aside needs --export or --purge"},
      {options.purge && !options.topics && options.tails.empty(),
       "--purge needs --topics or --tail"},
      {options.purge && options.export_path == kStandardOutput,
       "--purge needs an --export to a file, since records sent to a pipe may not have been saved"},
  };
  for (const auto& [made, message] : mistakes) {
    if (made) return absl::InvalidArgumentError(message);
  }
  return absl::OkStatus();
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
  absl::Status status = CheckFlags(app, **action);
  status.Update(Convert(app, texts, options));
  status.Update(CheckValues(options));
  if (!status.ok()) return status;
  return options;
}

}  // namespace kmirror::cli
