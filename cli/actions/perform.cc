#include "kmirror/cli/actions/perform.h"

#include "kmirror/cli/actions/actions.h"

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

}  // namespace

absl::StatusOr<bool> Perform(const Options& options, client::AdminClient& client,
                             const Environment& environment) {
  Destination destination(client, options, environment);
  Session session(options, environment, destination);
  if (absl::Status status = RunAction(session); !status.ok()) return status;
  return !session.failed();
}

}  // namespace kmirror::cli
