// The command line of kafka-cluster-mirrors.
#ifndef KMIRROR_CLI_COMMAND_LINE_H_
#define KMIRROR_CLI_COMMAND_LINE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::cli {

// Takes the arguments after the program's name.
absl::StatusOr<Options> ParseOptions(std::vector<std::string> arguments);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_COMMAND_LINE_H_
