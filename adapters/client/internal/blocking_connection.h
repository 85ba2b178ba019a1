#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_BLOCKING_CONNECTION_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_BLOCKING_CONNECTION_H_

// Requests to any one broker of a cluster, for tools. Each call waits for its response.
#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/time/time.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/adapters/client/internal/config/config.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"

namespace kmirror::client {

// It connects, when it has no connection, to the first of bootstrap.servers that answers. It never
// sends a request twice. Use it from one thread at a time. Its errors name the address:
//   kUnavailable        No broker could be reached. Nothing was sent.
//   kUnauthenticated    TLS or the login failed. Nothing was sent.
//   kUnimplemented      The broker does not serve that request.
//   kDeadlineExceeded   The request may have been sent, and no usable response came.
class BlockingConnection {
 public:
  // Does not connect yet. kInvalidArgument names the setting that is bad.
  static absl::StatusOr<std::unique_ptr<BlockingConnection>> Create(const Properties& properties,
                                                                    ClientOptions options = {});
  ~BlockingConnection();

  const internal::Config& config() const;
  // Another one, with the same settings but for the address. It reads no config provider again.
  absl::StatusOr<std::unique_ptr<BlockingConnection>> To(const internal::Address& broker) const;

  // Sends an admin request inside DescribeCluster. Unsupported if the broker has no cluster
  // mirroring. The response may take `extra_wait` longer than request.timeout.ms.
  absl::StatusOr<wire::AdminCarrier> Carry(wire::AdminCarrier request,
                                           absl::Duration extra_wait = absl::ZeroDuration());

  // Sends any request, at the highest version that both ends know.
  template <typename Request>
  absl::StatusOr<typename Request::Response> Send(
      const Request& request, absl::Duration extra_wait = absl::ZeroDuration()) {
    typename Request::Response response;
    absl::Status status =
        Exchange(wire::MessageRef(request), wire::MessageRef(response), extra_wait);
    if (!status.ok()) return status;
    return response;
  }

 private:
  class State;
  explicit BlockingConnection(std::unique_ptr<State> state);

  absl::Status Exchange(wire::MessageRef request, wire::MessageRef response,
                        absl::Duration extra_wait);

  std::unique_ptr<State> state_;
};

}  // namespace kmirror::client

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_BLOCKING_CONNECTION_H_
