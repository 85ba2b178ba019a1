// The world outside the tool.
#ifndef KMIRROR_CLI_SESSION_ENVIRONMENT_H_
#define KMIRROR_CLI_SESSION_ENVIRONMENT_H_

#include <cstddef>
#include <functional>
#include <iostream>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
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

// The time of day at the start, and what has passed since: a step of the clock ends no wait.
absl::Time SteadyNow();

enum class Notice { kProgress, kWarning, kError };

struct Environment {
  // A warning or an error, on `err` or to the listener. Takes any bytes.
  void Tell(Notice notice, absl::string_view text) const;

  Stream out = {std::cout};
  Stream err = {std::cerr};
  std::function<absl::StatusOr<std::unique_ptr<client::AdminClient>>(const Properties&)> connect =
      [](const auto& properties) { return client::AdminClient::Create(properties); };
  client::Clock clock = {.now = SteadyNow};
  std::function<absl::StatusOr<std::unique_ptr<zero_loss::SourceAcls>>(const Properties&)>
      connect_acls = [](const auto& properties) { return client::MakeAclClient(properties); };
  // For a program. If it is set, it gets each line that would go to `err`, without its label.
  std::function<void(Notice, absl::string_view)> listener;
};

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_ENVIRONMENT_H_
