// kafka-cluster-mirrors. docs/cli.md is its manual.
#ifndef KMIRROR_CLI_TOOL_H_
#define KMIRROR_CLI_TOOL_H_

#include <string>
#include <vector>

#include "kmirror/cli/session/environment.h"

namespace kmirror::cli {

// Takes the arguments after the program's name, and gives the exit status.
int Run(std::vector<std::string> arguments, const Environment& environment);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_TOOL_H_
