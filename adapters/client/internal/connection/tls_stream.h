#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TLS_STREAM_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TLS_STREAM_H_

// TLS over another stream.
#include <memory>
#include <string>

#include "kmirror/adapters/client/internal/connection/io.h"
#include "kmirror/adapters/client/internal/connection/tls_context.h"

namespace kmirror::client::internal {

// Shakes hands with `host`. A certificate that either end refuses gives kUnauthenticated; under
// TLS 1.3 the broker's refusal comes only with the first read.
Task<std::unique_ptr<Stream>> StartTls(std::unique_ptr<Stream> transport, TlsContext& context,
                                       std::string host);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_TLS_STREAM_H_
