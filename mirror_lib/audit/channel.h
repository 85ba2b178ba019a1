// The way from a tool to a cluster's AdminService.
#ifndef KMIRROR_AUDIT_CHANNEL_H_
#define KMIRROR_AUDIT_CHANNEL_H_

#include <functional>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "kmirror/wire/admin_carrier.h"

namespace kmirror::audit {

// The functions of this package block, so never call one on an engine's executor. They repeat a
// request, for about 30 s, while it fails for a reason that may pass.
struct Channel {
  // Gives a request to AdminService::Handle() of any broker, and waits for the response.
  std::function<absl::StatusOr<wire::AdminCarrier>(wire::AdminCarrier request)> send;
  // Waits between attempts.
  std::function<void(absl::Duration)> sleep = absl::SleepFor;
  // `send` keeps the time itself, and ends an outage with an error such as kCancelled. Until then
  // its kUnavailable and kDeadlineExceeded do not count against those 30 s.
  bool send_gives_up = false;
};

}  // namespace kmirror::audit

#endif  // KMIRROR_AUDIT_CHANNEL_H_
