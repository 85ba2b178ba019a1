#include "kmirror/cli/tool.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/cli/actions/actions.h"
#include "kmirror/cli/output/text.h"
#include "kmirror/cli/session/connect.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::cli {
namespace {

absl::Status RunAction(Session& session) {
  const Options& options = session.options();
  switch (options.action) {
    case Action::kCreate:
      return Create(session);
    case Action::kAlter:
      return Alter(session);
    case Action::kStart:
      return options.dry_run ? DryRun(session) : Start(session);
    case Action::kStop:
      return options.dry_run ? DryRunStop(session) : Stop(session);
    case Action::kSwitchover:
      return options.abort ? AbortSwitchover(session) : SwitchOver(session);
    case Action::kSynchronous:
      return SetSynchronous(session);
    case Action::kPause:
      return Pause(session);
    case Action::kResume:
      return Resume(session);
    case Action::kRecover:
      return Recover(session);
    case Action::kDelete:
      return Delete(session);
    case Action::kList:
      return List(session);
    case Action::kDescribe:
      return options.watch ? Watch(session) : Describe(session);
    case Action::kVerify:
      return Verify(session);
    case Action::kSalvage:
      return Salvage(session);
  }
  return absl::InternalError("unknown action");
}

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
  Destination destination(*connection->client, *options, environment);
  Session session(*options, environment, destination);
  if (absl::Status status = RunAction(session); !status.ok()) return status;
  return !session.failed();
}

}  // namespace

int Run(std::vector<std::string> arguments, const Environment& environment) {
  const absl::StatusOr<bool> succeeded = RunCommand(std::move(arguments), environment);
  absl::Status status = succeeded.status();
  if (!environment.out.text.flush()) status.Update(absl::DataLossError("cannot write the output"));
  if (status.ok()) return *succeeded ? 0 : 1;
  environment.err.text << "Error: " << Printable(status.message()) << '\n';
  return 1;
}

}  // namespace kmirror::cli
