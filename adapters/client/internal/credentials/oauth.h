// The request for an OAuth token and its response (RFC 6749, section 4.4), without I/O.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_OAUTH_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_OAUTH_H_

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/client/internal/config/config.h"
#include "kmirror/adapters/client/internal/credentials/openssl.h"

namespace kmirror::client::internal {

inline constexpr size_t kMaxTokenResponseBytes = size_t{256} << 10;

struct TokenEndpoint {
  // An error does not show the URL, which may hold a secret.
  static absl::StatusOr<TokenEndpoint> Parse(const std::string& url);

  bool https = false;
  Address address;
  std::string authority;  // For the Host header.
  std::string path;
};

struct AccessToken {
  std::string text;
  Millis lifetime{0};  // Zero if the server does not say.
};

// OpenSSL's HTTP client, between two buffers. Call each method once, in this order.
class TokenCall {
 public:
  absl::StatusOr<std::string> Request(const TokenEndpoint& endpoint, const OAuthConfig& config);

  // Takes all that the server sent before it hung up. kUnauthenticated if it refuses the client.
  absl::StatusOr<AccessToken> Read(absl::string_view response);

 private:
  const Owned<BIO> sent_{BIO_new(BIO_s_mem())};
  // The ends of a pair: unlike a memory BIO, it has OpenSSL wait for a line that has yet to come.
  const Owned<BIO> server_{BIO_new(BIO_s_bio())};
  const Owned<BIO> received_{BIO_new(BIO_s_bio())};
  std::string form_;
  Owned<OSSL_HTTP_REQ_CTX> call_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CREDENTIALS_OAUTH_H_
