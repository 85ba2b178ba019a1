// The command line of kafka-cluster-mirrors.
#ifndef KMIRROR_EXAMPLES_CLI_OPTIONS_H_
#define KMIRROR_EXAMPLES_CLI_OPTIONS_H_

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
  kPause,
  kResume,
  kRecover,
  kDelete,
  kList,
  kDescribe
};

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
  bool failed = false;
  absl::Duration timeout = absl::Minutes(2);
};

// Takes the arguments after the program's name.
absl::StatusOr<Options> ParseOptions(std::vector<std::string> arguments);

}  // namespace kmirror::cli

#endif  // KMIRROR_EXAMPLES_CLI_OPTIONS_H_
