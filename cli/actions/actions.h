// The tool's actions. Each prints its report. An error is the action's last word; what fails on the
// way goes to Session::Fail().
#ifndef KMIRROR_CLI_ACTIONS_ACTIONS_H_
#define KMIRROR_CLI_ACTIONS_ACTIONS_H_

#include "absl/status/status.h"
#include "kmirror/cli/session/session.h"

namespace kmirror::cli {

// mirror_actions.cc
absl::Status Create(Session& session);
absl::Status Alter(Session& session);
absl::Status Delete(Session& session);
absl::Status List(Session& session);

// topic_actions.cc
absl::Status Start(Session& session);
absl::Status DryRun(Session& session);
absl::Status Stop(Session& session);
absl::Status DryRunStop(Session& session);
absl::Status Pause(Session& session);
absl::Status Resume(Session& session);
absl::Status Recover(Session& session);

// zero_loss.cc
absl::Status SwitchOver(Session& session);
absl::Status AbortSwitchover(Session& session);
absl::Status SetSynchronous(Session& session);

// describe.cc
absl::Status Describe(Session& session);
absl::Status Watch(Session& session);

// verify.cc
absl::Status Verify(Session& session);

// salvage.cc
absl::Status Salvage(Session& session);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_ACTIONS_ACTIONS_H_
