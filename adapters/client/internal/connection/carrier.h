#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_CARRIER_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_CARRIER_H_

// The admin response inside a DescribeCluster response.
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/host.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"

namespace kmirror::client::internal {

inline absl::Status NoMirroring(absl::string_view broker) {
  return UnsupportedError(absl::StrCat(broker, ": the broker has no cluster mirroring"));
}

// Only a good response without the carrier shows that the broker has no mirroring.
inline absl::StatusOr<wire::AdminCarrier> Unwrap(absl::string_view broker,
                                                 wire::DescribeClusterResponse response) {
  if (response.carrier) return *std::move(response.carrier);
  if (response.error_code == ErrorCode::kNone) return NoMirroring(broker);
  return NotAsUnsupported(BrokerError(broker, response.error_code, response.error_message));
}

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_CARRIER_H_
