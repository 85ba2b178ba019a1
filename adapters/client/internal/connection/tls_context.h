#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TLS_CONTEXT_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TLS_CONTEXT_H_

// Whom a client trusts, and the certificate that it shows.
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/internal/config/config.h"

struct ssl_ctx_st;

namespace kmirror::client::internal {

class TlsContext {
 public:
  explicit TlsContext(TlsConfig config) : config_(std::move(config)) {}

  const TlsConfig& config() const { return config_; }

  // OpenSSL's context, valid until the next call. It follows the stores' files, so a renewed
  // certificate serves from the next connection on. An error begins with the setting at fault.
  absl::StatusOr<ssl_ctx_st*> Load();

 private:
  TlsConfig config_;
  // What `context_` was made from.
  std::string truststore_;
  std::string keystore_;
  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TLS_CONTEXT_H_
