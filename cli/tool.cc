#include "kmirror/cli/tool.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/cli/actions/perform.h"
#include "kmirror/cli/command_line.h"
#include "kmirror/cli/session/connect.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::cli {
namespace {

// False if it has reported a failure itself.
absl::StatusOr<bool> RunCommand(std::vector<std::string> arguments,
                                const Environment& environment) {
  const absl::StatusOr<Options> options = ParseOptions(std::move(arguments));
  if (!options.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(options.status().message(), " (see --help)"));
  }
  if (!options->text.empty()) {
    environment.out.text << options->text;
    return true;
  }
  const auto connection = Connect({options->bootstrap_server, "--bootstrap-server"},
                                  options->command_config, environment);
  if (!connection.ok()) return connection.status();
  return Perform(*options, *connection->client, environment);
}

}  // namespace

int Run(std::vector<std::string> arguments, const Environment& environment) {
  const absl::StatusOr<bool> succeeded = RunCommand(std::move(arguments), environment);
  absl::Status status = succeeded.status();
  if (!environment.out.text.flush()) status.Update(absl::DataLossError("cannot write the output"));
  if (status.ok()) return *succeeded ? 0 : 1;
  for (const absl::string_view fault : internal::SplitFaults(status.message())) {
    environment.Tell(Notice::kError, fault);
  }
  return 1;
}

}  // namespace kmirror::cli
