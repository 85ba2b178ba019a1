// What one run of the tool is asked to do, by its command line or through the C API.
#ifndef KMIRROR_CLI_SESSION_OPTIONS_H_
#define KMIRROR_CLI_SESSION_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "kmirror/wire/types.h"

namespace kmirror::cli {

enum class Action {
  kCreate,
  kAlter,
  kStart,
  kStop,
  kSwitchover,
  kSynchronous,
  kPause,
  kResume,
  kRecover,
  kDelete,
  kList,
  kDescribe,
  kVerify,
  kSalvage
};

inline constexpr char kBootstrapServersKey[] = "bootstrap.servers";
// As the file of --export.
inline constexpr char kStandardOutput[] = "-";
inline constexpr absl::Duration kDefaultTimeout = absl::Minutes(2);
inline constexpr absl::Duration kTimeMax = absl::Hours(24);

// Settings: a file that the command line names, or else those that a program gives.
struct Config {
  std::optional<std::string> path;
  Properties values;

  bool given() const { return path || !values.empty(); }
};

struct Options {
  // For --help and --version: print this, and do nothing else.
  std::string text;

  Action action = Action::kList;
  std::string bootstrap_server;
  Config command_config;
  std::optional<std::string> mirror;
  Config mirror_config;
  // In place of the bootstrap.servers of `mirror_config`.
  std::optional<std::string> source_bootstrap_server;
  // Unset for the whole mirror.
  std::optional<std::vector<std::string>> topics;
  bool json = false;
  bool all = false;
  std::optional<absl::Duration> timeout;

  // Of --start.
  bool dry_run = false;
  // As it was typed. See ParseFrom().
  std::optional<std::string> from;
  // Of --stop.
  bool drain = false;
  absl::Duration quiet_period = absl::Seconds(2);
  // Of --switchover and --synchronous.
  Config source_command_config;
  bool force = false;
  std::string reverse;
  bool abort = false;
  bool unfenced = false;
  bool turn_on = false;
  bool transactions = false;
  // Of --describe.
  bool failed = false;
  bool watch = false;
  absl::Duration interval = absl::Seconds(2);
  // Of --salvage.
  std::vector<std::string> tails;
  std::optional<std::string> export_path;
  bool purge = false;
  bool set_aside = false;
};

struct ActionFlag {
  enum class Use { kNo, kOptional, kRequired };

  const char* name;
  Action action;
  Use mirror;
  Use mirror_config;
  Use topics;
  const char* help;
  // If it takes one.
  const char* value = nullptr;
};

// One for each action.
absl::Span<const ActionFlag> ActionFlags();

// An action may rely on what these two have passed. `given` is asked about a flag, such as
// "--drain", and about the actions' own.
absl::Status CheckFlags(const ActionFlag& action, absl::FunctionRef<bool(const char* flag)> given);
absl::Status CheckValues(const Options& options);

// StartMirrorTopicsRequest::from_ms, for "latest", an RFC 3339 time or Unix milliseconds.
absl::StatusOr<int64_t> ParseFrom(const std::string& text);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_OPTIONS_H_
