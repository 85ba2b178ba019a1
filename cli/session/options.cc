#include "kmirror/cli/session/options.h"

#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "kmirror/wire/admin.h"

namespace kmirror::cli {
namespace {

using enum ActionFlag::Use;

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
    {"--from", "--start"},
    {"--source-bootstrap-server", "--create", "--alter"},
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

}  // namespace

absl::Span<const ActionFlag> ActionFlags() { return kActions; }

absl::Status CheckFlags(const ActionFlag& action, absl::FunctionRef<bool(const char* flag)> given) {
  const std::pair<const char*, ActionFlag::Use> uses[] = {
      {"--bootstrap-server", kRequired},
      {"--mirror", given("--force") ? kOptional : action.mirror},
      {"--mirror-config", action.mirror_config},
      {"--topics", action.topics}};
  for (const auto& [flag, use] : uses) {
    if (use == (given(flag) ? kNo : kRequired)) {
      return absl::InvalidArgumentError(
          absl::StrCat(action.name, use == kNo ? " does not take " : " needs ", flag));
    }
  }
  if (given("--dry-run") && !given("--start") && !given("--stop") && !given("--switchover")) {
    return absl::InvalidArgumentError("--dry-run needs --start, --stop or --switchover");
  }
  if (given("--all") && !given("--describe") && !given("--start") && !given("--stop") &&
      !given("--verify")) {
    return absl::InvalidArgumentError("--all needs --describe, --start, --stop or --verify");
  }
  if (given("--dry-run") && given("--drain")) {
    return absl::InvalidArgumentError("--drain does not take --dry-run: a drain truncates nothing");
  }
  for (const auto& [flag, needs, or_else] : kCompanions) {
    if (!given(flag) || given(needs)) continue;
    if (or_else == nullptr) return absl::InvalidArgumentError(absl::StrCat(flag, " needs ", needs));
    if (given(or_else)) continue;
    return absl::InvalidArgumentError(absl::StrCat(flag, " needs ", needs, " or ", or_else));
  }
  return absl::OkStatus();
}

absl::Status CheckValues(const Options& options) {
  const std::pair<bool, const char*> mistakes[] = {
      {options.drain && options.timeout.value_or(kDefaultTimeout) < options.quiet_period,
       "--timeout is shorter than the --quiet-period for which a drain waits"},
      {options.abort && options.dry_run, "--abort does not take --dry-run"},
      {options.transactions && !options.turn_on, "--transactions needs --synchronous on"},
      {options.force && options.turn_on, "--force needs --synchronous off"},
      {options.force && options.source_command_config.given(),
       "--force goes to the source itself, so it takes --bootstrap-server and --command-config"},
      {options.force && options.mirror == "", "--mirror is empty"},
      {options.source_bootstrap_server == "", "--source-bootstrap-server is empty"},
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
  return options.from ? ParseFrom(*options.from).status() : absl::OkStatus();
}

absl::StatusOr<int64_t> ParseFrom(const std::string& text) {
  // In 1973. A smaller number is a year, or counts seconds.
  constexpr int64_t kMillisMin = 100'000'000'000;
  if (text == "latest") return wire::StartMirrorTopicsRequest::kFromLatest;
  int64_t ms = 0;
  absl::Time time;
  std::string ignored;
  if (absl::ParseTime(absl::RFC3339_full, text, &time, &ignored)) {
    ms = absl::ToUnixMillis(time);
  } else if (!absl::SimpleAtoi(text, &ms)) {
    ms = 0;
  }
  if (ms >= kMillisMin) return ms;
  return absl::InvalidArgumentError(
      absl::StrCat("--from: '", text,
                   "' is not latest, a time with its zone such as 2026-03-01T08:00:00Z, or Unix "
                   "milliseconds"));
}

}  // namespace kmirror::cli
