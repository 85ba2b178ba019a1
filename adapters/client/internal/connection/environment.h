#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_ENVIRONMENT_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_ENVIRONMENT_H_

// What all connections of one client share.
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/adapters/asio/executor.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/adapters/client/internal/config/config.h"
#include "kmirror/adapters/client/internal/connection/buffer_pool.h"
#include "kmirror/adapters/client/internal/connection/tls_context.h"

namespace kmirror::client::internal {

class TokenServer;

// Where logins get what the settings do not hold. Each is null if the mechanism has no use for it.
struct LoginSources {
  // Asks the host for an OAUTHBEARER token.
  std::function<void(TokenCallback)> request_token;
  std::shared_ptr<TokenServer> token_server;
  std::function<std::unique_ptr<SaslSession>(const std::string& broker_host)> start_session;
};

struct Environment {
  // Also reads the key stores, so that a bad one is reported at once. kInvalidArgument names each
  // setting at fault.
  static absl::StatusOr<Environment> Create(asio::io_context& loop, BufferPool buffers,
                                            const std::string& mirror, const Properties& properties,
                                            const ClientOptions& options);

  // Reads the config providers' values again, so that a renewed secret serves from the next login
  // on. Where the client connects, and by which protocol, stays as it was.
  absl::Status RefreshCredentials();

  struct Origin {
    std::string mirror;
    Properties properties;
    ClientOptions options;
    Properties resolved;
  };

  asio::io_context& loop;
  std::shared_ptr<Executor> executor;
  BufferPool buffers;
  Config config;
  std::optional<TlsContext> tls;
  LoginSources logins;
  // Unset if the settings declare no config provider.
  std::optional<Origin> origin;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_ENVIRONMENT_H_
