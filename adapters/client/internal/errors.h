// The wording of the client's errors.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_ERRORS_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_ERRORS_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::client::internal {

// Text from outside, made fit for a one-line message: valid UTF-8, no control characters, and not
// too long.
std::string OneLine(absl::string_view text);

// `status` with "context: " before its message. Its kind and its Kafka error code stay, and OK
// stays OK.
absl::Status InContext(absl::string_view context, const absl::Status& status);

// "context: ERROR_NAME (the broker's message)", or OK for kNone.
absl::Status BrokerError(absl::string_view context, ErrorCode code,
                         const std::optional<std::string>& message = std::nullopt);

// For a failure that must not be taken for a missing feature.
absl::Status NotAsUnsupported(const absl::Status& status);

// The peer ended the connection, and did not say why.
absl::Status HangUp();
bool IsHangUp(const absl::Status& status);

// One line for the failures of several brokers. A refusal comes first, and gives the kind.
// REQUIRES: there is at least one.
absl::Status NoneAnswered(std::vector<absl::Status> failures);

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_ERRORS_H_
