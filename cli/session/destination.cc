#include "kmirror/cli/session/destination.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::cli {

absl::StatusOr<wire::AdminCarrier> Destination::Exchange(wire::AdminCarrier request,
                                                         absl::Duration extra_wait) {
  constexpr absl::Duration kSilenceMax = absl::Seconds(5);
  absl::StatusOr<wire::AdminCarrier> reply = client_.Exchange(std::move(request), extra_wait);
  const absl::Status& status = reply.status();
  reached_ |= !absl::IsUnavailable(status);
  if (!client::IsTransient(status)) {
    failing_since_.reset();
    return reply;
  }
  if (!reached_ && !options_.timeout) return absl::FailedPreconditionError(status.message());
  if (!failing_since_) failing_since_ = environment_.clock.now();
  // A watch shows it on its screen.
  if (outage() >= kSilenceMax && !options_.watch && !std::exchange(warned_, true)) {
    environment_.Tell(
        Notice::kWarning,
        absl::StrCat("no broker is responding; retrying until the timeout: ", status.message()));
  }
  return reply;
}

absl::Duration Destination::outage() const {
  return failing_since_ ? environment_.clock.now() - *failing_since_ : absl::ZeroDuration();
}

}  // namespace kmirror::cli
