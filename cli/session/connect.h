// Makes the tool's client of a cluster from a file of client properties.
#ifndef KMIRROR_CLI_SESSION_CONNECT_H_
#define KMIRROR_CLI_SESSION_CONNECT_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/cli/session/environment.h"

namespace kmirror::cli {

struct ClusterAddress {
  std::string servers;
  // For a message, such as "--bootstrap-server".
  std::string given_by;
  // The file's own bootstrap.servers comes first.
  bool is_default = false;
};

struct Connection {
  std::unique_ptr<client::AdminClient> client;
  Properties settings;
};

// An error names the line of the file that has caused it.
absl::StatusOr<Connection> Connect(const ClusterAddress& address,
                                   const std::optional<std::string>& path,
                                   const Environment& environment);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_CONNECT_H_
