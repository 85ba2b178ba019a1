// Sends the admin requests of cluster mirroring to a cluster, over TCP.
#ifndef KMIRROR_ADAPTERS_CLIENT_ADMIN_CLIENT_H_
#define KMIRROR_ADAPTERS_CLIENT_ADMIN_CLIENT_H_

#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/wire/admin.h"

namespace kmirror::client {

// Each call blocks, for at most about request.timeout.ms plus the request's own time-out. Use it
// from one thread at a time. It sends no request twice, but after a failure the next goes to
// another broker: one of bootstrap.servers, or one that those have named. CallUntil() of
// operations.h repeats.
//
//   auto client = AdminClient::Create({{"bootstrap.servers", "localhost:9092"}});
//   auto stopped = (*client)->Call(wire::StopMirrorTopicsRequest{.mirror_name = "a-to-b"});
class AdminClient {
 public:
  // Does not connect yet. kInvalidArgument names a bad setting.
  static absl::StatusOr<std::unique_ptr<AdminClient>> Create(const Properties& properties,
                                                             ClientOptions options = {});
  virtual ~AdminClient() = default;

  // Takes any request of wire/admin.h. An error of the request as a whole becomes
  // the status, and carries its code (see ErrorCodeOf). kUnimplemented means that the broker has no
  // cluster mirroring. After kUnavailable or kDeadlineExceeded the request may have been applied;
  // all but create and delete give the same answer when they are repeated.
  template <typename Request>
  absl::StatusOr<typename Request::Response> Call(const Request& request) {
    absl::StatusOr<wire::AdminCarrier> packed = wire::Pack(request);
    if (!packed.ok()) return packed.status();
    absl::Duration extra_wait;
    if constexpr (requires { request.timeout_ms; })
      extra_wait = absl::Milliseconds(request.timeout_ms);
    const absl::StatusOr<wire::AdminCarrier> reply = Exchange(*std::move(packed), extra_wait);
    if (!reply.ok()) return reply.status();
    return wire::UnpackResponse<Request>(*reply);
  }

  // The same for a request that is packed already, whose response may take `extra_wait` longer.
  virtual absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                                      absl::Duration extra_wait) = 0;

  // For a broker that answers, but gets nothing done.
  virtual void UseAnotherBroker() {}
};

}  // namespace kmirror::client

#endif  // KMIRROR_ADAPTERS_CLIENT_ADMIN_CLIENT_H_
