// Typed requests over a Channel.
#ifndef KMIRROR_AUDIT_INTERNAL_CALL_H_
#define KMIRROR_AUDIT_INTERNAL_CALL_H_

#include <algorithm>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kmirror/audit/channel.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror::audit::internal {

// Long enough for Kafka to miss a broker that was also its controller, and to elect new leaders.
inline constexpr absl::Duration kPatience = absl::Seconds(30);

// Repeats the request while it fails for a reason that may pass. `repeated` is set if it did.
template <typename Request>
absl::StatusOr<typename Request::Response> Call(const Channel& channel, const Request& request,
                                                bool* repeated = nullptr) {
  constexpr absl::Duration kPauseMax = absl::Seconds(2);
  const absl::StatusOr<wire::AdminCarrier> packed = wire::Pack(request);
  if (!packed.ok()) return packed.status();
  absl::Duration spent;
  for (absl::Duration pause = absl::Milliseconds(250);; pause = std::min(pause * 2, kPauseMax)) {
    const absl::StatusOr<wire::AdminCarrier> reply = channel.send(*packed);
    auto response = reply.ok() ? wire::UnpackResponse<Request>(*reply) : reply.status();
    const bool lost = absl::IsDeadlineExceeded(response.status());
    if (!lost && !absl::IsUnavailable(response.status()) && !absl::IsAborted(response.status())) {
      return response;
    }
    if (reply.ok() || !channel.send_gives_up) {
      if (spent >= kPatience) return response;
      // An attempt that got no result may have taken a whole time-out.
      spent += lost ? kPatience / 3 : pause;
    }
    if (repeated != nullptr) *repeated = true;
    channel.sleep(pause);
  }
}

}  // namespace kmirror::audit::internal

#endif  // KMIRROR_AUDIT_INTERNAL_CALL_H_
