// The client's side of each SASL mechanism, without I/O.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_SASL_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_SASL_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/client/internal/config/config.h"

namespace kmirror::client::internal {

// One login.
class SaslExchange {
 public:
  virtual ~SaslExchange() = default;

  virtual std::string FirstMessage() = 0;

  // The answer to the server's last message, or nothing once the login has succeeded.
  virtual absl::StatusOr<std::optional<std::string>> Answer(absl::string_view challenge) = 0;
};

// RFC 4616.
std::unique_ptr<SaslExchange> PlainExchange(const SaslConfig& config);

// RFC 5802. It succeeds only if the server proves that it knows the password too.
std::unique_ptr<SaslExchange> ScramExchange(const SaslConfig& config, std::string nonce);
absl::StatusOr<std::string> RandomNonce();

// RFC 7628. Fails for what cannot be a bearer token, so that a wrong file is not sent.
absl::StatusOr<std::unique_ptr<SaslExchange>> OAuthBearerExchange(const SaslConfig& config,
                                                                  absl::string_view token);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_SASL_H_
