// The command line of kafka-cluster-mirrors.
#ifndef KMIRROR_CLI_SESSION_OPTIONS_H_
#define KMIRROR_CLI_SESSION_OPTIONS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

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

struct Options {
  // For --help and --version: print this, and do nothing else.
  std::string text;

  Action action = Action::kList;
  std::string bootstrap_server;
  std::optional<std::string> command_config;
  std::optional<std::string> mirror;
  std::string mirror_config;
  // Unset for the whole mirror.
  std::optional<std::vector<std::string>> topics;
  bool json = false;
  std::optional<absl::Duration> timeout;

  // Of --start.
  bool dry_run = false;
  // Of --stop.
  bool drain = false;
  absl::Duration quiet_period = absl::Seconds(2);
  // Of --switchover and --synchronous.
  std::optional<std::string> source_command_config;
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

// Takes the arguments after the program's name.
absl::StatusOr<Options> ParseOptions(std::vector<std::string> arguments);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_OPTIONS_H_
