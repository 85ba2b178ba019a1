// kafka-cluster-mirrors. docs/cli.md is its manual.
#ifndef KMIRROR_EXAMPLES_CLI_TOOL_H_
#define KMIRROR_EXAMPLES_CLI_TOOL_H_

#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "kmirror/adapters/client/admin_client.h"

namespace kmirror::cli {

// The world outside the tool.
struct Environment {
  std::ostream& out = std::cout;
  std::ostream& err = std::cerr;
  bool out_is_terminal = false;
  std::function<absl::StatusOr<std::unique_ptr<client::AdminClient>>(
      const client::ClientProperties&)>
      connect = [](const auto& properties) { return client::AdminClient::Create(properties); };
  std::function<absl::Time()> now = absl::Now;
  std::function<void(absl::Duration)> sleep = absl::SleepFor;
};

// Takes the arguments after the program's name, and gives the exit status.
int Run(std::vector<std::string> arguments, const Environment& environment);

}  // namespace kmirror::cli

#endif  // KMIRROR_EXAMPLES_CLI_TOOL_H_
