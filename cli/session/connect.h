// Reads settings, and makes the tool's client of a cluster from them.
#ifndef KMIRROR_CLI_SESSION_CONNECT_H_
#define KMIRROR_CLI_SESSION_CONNECT_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/cli/session/environment.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::cli {

// Warns of what is doubtful in a file.
absl::StatusOr<properties::File> Load(const Config& config, const Environment& environment);
// An error about those settings, with the file and the line if they came from one.
absl::Status Locate(const absl::Status& error, const Config& config, const properties::File& file);

struct ClusterAddress {
  std::string servers;
  // For a message, such as "--bootstrap-server".
  std::string given_by;
  // The settings' own bootstrap.servers comes first.
  bool is_default = false;
};

struct Connection {
  std::unique_ptr<client::AdminClient> client;
  Properties settings;
};

// An error names the line of the file that has caused it.
absl::StatusOr<Connection> Connect(const ClusterAddress& address, const Config& config,
                                   const Environment& environment);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_CONNECT_H_
