// Gets OAuth tokens, one at a time, for all connections of a client.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TOKEN_SERVER_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TOKEN_SERVER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/internal/connection/io.h"
#include "kmirror/adapters/client/internal/connection/tls_context.h"
#include "kmirror/adapters/client/internal/credentials/oauth.h"

namespace kmirror::client::internal {

class TokenServer {
 public:
  TokenServer(asio::io_context& loop, OAuthConfig config, TokenEndpoint endpoint, Millis timeout);

  // Whether its stores can be read.
  absl::Status Check();

  // A token serves for half of its life, and for the rest only if no new one can be had. `done`
  // must not call back.
  void Get(TokenCallback done);

  // For a token that a broker has refused, and which may have been revoked.
  void Forget(const std::string& token);

 private:
  Task<> Renew();
  Task<AccessToken> Ask();
  void Tell(const absl::Status& outcome);

  asio::io_context& loop_;
  const OAuthConfig config_;
  const TokenEndpoint endpoint_;
  const Millis timeout_;
  TlsContext tls_;

  std::string token_;
  Clock::time_point renew_at_ = Clock::time_point::min();
  Clock::time_point expires_at_ = Clock::time_point::min();
  int attempts_ = 0;

  std::vector<TokenCallback> waiting_;
  Alarm alarm_;
  Task<> renewal_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TOKEN_SERVER_H_
