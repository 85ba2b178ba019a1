// The error of a request that needs a right on the cluster.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_REFUSAL_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_REFUSAL_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/connection/connection.h"
#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {

// Kafka's own words for a denial are a dump of the request, and differ each time.
inline absl::Status RefusalOf(const Connection& connection, const wire::Api& api, ErrorCode code,
                              const char* if_denied, std::optional<std::string> message = {}) {
  if (code == ErrorCode::kClusterAuthorizationFailed) message = if_denied;
  return BrokerError(absl::StrCat(connection.address().ToString(), ": ", api.name), code, message);
}

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_REFUSAL_H_
