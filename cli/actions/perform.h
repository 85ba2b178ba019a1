// The one way into the actions, for the tool and for the C API.
#ifndef KMIRROR_CLI_ACTIONS_PERFORM_H_
#define KMIRROR_CLI_ACTIONS_PERFORM_H_

#include "absl/status/statusor.h"
#include "kmirror/cli/session/environment.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::cli {

// Runs the action on the cluster that `client` leads to. False if it went to its end, but has told
// `environment` of a failure on the way. An error has not been told.
// REQUIRES: `options` have passed CheckFlags() and CheckValues().
absl::StatusOr<bool> Perform(const Options& options, client::AdminClient& client,
                             const Environment& environment);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_ACTIONS_PERFORM_H_
