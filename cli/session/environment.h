// The world outside the tool.
#ifndef KMIRROR_CLI_SESSION_ENVIRONMENT_H_
#define KMIRROR_CLI_SESSION_ENVIRONMENT_H_

#include <cstddef>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/acl_client.h"
#include "kmirror/adapters/client/admin_client.h"
#include "kmirror/adapters/client/operations.h"

namespace kmirror::cli {

struct TerminalSize {
  size_t rows = 24;
  size_t columns = 80;
};

struct Stream {
  std::ostream& text;
  // Unset for a pipe or a file.
  std::function<std::optional<TerminalSize>()> terminal = [] { return std::nullopt; };
};

struct Environment {
  Stream out = {std::cout};
  Stream err = {std::cerr};
  std::function<absl::StatusOr<std::unique_ptr<client::AdminClient>>(const Properties&)> connect =
      [](const auto& properties) { return client::AdminClient::Create(properties); };
  client::Clock clock;
  std::function<absl::StatusOr<std::unique_ptr<zero_loss::SourceAcls>>(const Properties&)>
      connect_acls = [](const auto& properties) { return client::MakeAclClient(properties); };
};

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_ENVIRONMENT_H_
