// Typed requests over a Channel.
#ifndef KMIRROR_AUDIT_INTERNAL_CALL_H_
#define KMIRROR_AUDIT_INTERNAL_CALL_H_

#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kmirror/audit/channel.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror::audit::internal {

template <typename Request>
absl::StatusOr<typename Request::Response> CallOnce(const Channel& channel,
                                                    const Request& request) {
  absl::StatusOr<wire::AdminCarrier> carrier = wire::Pack(request);
  if (carrier.ok()) carrier = channel.send(*std::move(carrier));
  if (!carrier.ok()) return carrier.status();
  return wire::UnpackResponse<Request>(*std::move(carrier));
}

// For a request that only reads. It outlasts the election of a new leader.
template <typename Request>
absl::StatusOr<typename Request::Response> Call(const Channel& channel, const Request& request) {
  constexpr absl::Duration kLastPause = absl::Seconds(8);
  for (absl::Duration pause = absl::Milliseconds(250);; pause *= 2) {
    auto response = CallOnce(channel, request);
    const bool may_pass =
        absl::IsUnavailable(response.status()) || absl::IsAborted(response.status());
    if (!may_pass || pause > kLastPause) return response;
    channel.sleep(pause);
  }
}

}  // namespace kmirror::audit::internal

#endif  // KMIRROR_AUDIT_INTERNAL_CALL_H_
