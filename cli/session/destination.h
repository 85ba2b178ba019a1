// The tool's client: it tells a wrong address from an outage, and says when it waits out one.
#ifndef KMIRROR_CLI_SESSION_DESTINATION_H_
#define KMIRROR_CLI_SESSION_DESTINATION_H_

#include <optional>

#include "absl/time/time.h"
#include "kmirror/cli/session/environment.h"
#include "kmirror/cli/session/options.h"

namespace kmirror::cli {

class Destination final : public client::AdminClient {
 public:
  Destination(client::AdminClient& client, const Options& options, const Environment& environment)
      : client_(client), options_(options), environment_(environment) {}

  // If no broker has ever been reached, the error is final, unless a --timeout was given.
  absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                              absl::Duration extra_wait) override;
  void UseAnotherBroker() override { client_.UseAnotherBroker(); }

  // For how long no broker has answered. Zero if the last request got an answer.
  absl::Duration outage() const;

 private:
  client::AdminClient& client_;
  const Options& options_;
  const Environment& environment_;
  bool reached_ = false;
  bool warned_ = false;
  std::optional<absl::Time> failing_since_;
};

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_DESTINATION_H_
