// SaslHandshake and SaslAuthenticate: logging in.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_SASL_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_SASL_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

// After v1 the tokens travel in SaslAuthenticate; after v0, in bare frames.
inline constexpr Api kSaslHandshakeApi = {
    .key = 17, .name = "SaslHandshake", .min_version = 0, .max_version = 1};

struct SaslHandshakeResponse {
  static constexpr const Api& kApi = kSaslHandshakeApi;

  ErrorCode error_code = ErrorCode::kNone;
  std::vector<std::string> mechanisms;

  void Fields(Codec& c) {
    c.Field(error_code);
    c.Field(mechanisms);
  }
};

struct SaslHandshakeRequest {
  static constexpr const Api& kApi = kSaslHandshakeApi;
  using Response = SaslHandshakeResponse;

  std::string mechanism;

  void Fields(Codec& c) { c.Field(mechanism); }
};

inline constexpr Api kSaslAuthenticateApi = {
    .key = 36, .name = "SaslAuthenticate", .min_version = 0, .max_version = 2, .first_flexible = 2};

struct SaslAuthenticateResponse {
  static constexpr const Api& kApi = kSaslAuthenticateApi;

  ErrorCode error_code = ErrorCode::kNone;
  std::optional<std::string> error_message;
  absl::Cord auth_bytes;
  int64_t session_lifetime_ms = 0;  // Zero if the session never expires.

  void Fields(Codec& c) {
    c.Field(error_code);
    c.Field(error_message);
    c.Field(auth_bytes);
    c.Field(session_lifetime_ms, Since(1));
  }
};

struct SaslAuthenticateRequest {
  static constexpr const Api& kApi = kSaslAuthenticateApi;
  using Response = SaslAuthenticateResponse;

  absl::Cord auth_bytes;

  void Fields(Codec& c) { c.Field(auth_bytes); }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_SASL_H_
