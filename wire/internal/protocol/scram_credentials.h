// DescribeUserScramCredentials: who can log in with SCRAM.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_SCRAM_CREDENTIALS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_SCRAM_CREDENTIALS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/scram_user.h"

namespace kmirror::wire {

inline constexpr Api kDescribeUserScramCredentialsApi = {
    .key = 50, .name = "DescribeUserScramCredentials", .first_flexible = 0};

struct DescribeUserScramCredentialsResponse {
  static constexpr const Api& kApi = kDescribeUserScramCredentialsApi;

  struct Credential {
    ScramUser::Mechanism mechanism = ScramUser::Mechanism::kUnknown;
    int32_t iterations = 0;

    void Fields(Codec& c) {
      c.Field(mechanism);
      c.Field(iterations);
    }
  };

  struct Result {
    std::string user;
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;
    std::vector<Credential> credentials;

    void Fields(Codec& c) {
      c.Field(user);
      c.Field(error_code);
      c.Field(error_message);
      c.Field(credentials);
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::optional<std::string> error_message;
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(error_code);
    c.Field(error_message);
    c.Field(results);
  }
};

struct DescribeUserScramCredentialsRequest {
  static constexpr const Api& kApi = kDescribeUserScramCredentialsApi;
  using Response = DescribeUserScramCredentialsResponse;

  struct User {
    std::string name;

    void Fields(Codec& c) { c.Field(name); }
  };

  std::optional<std::vector<User>> users;  // Null or empty for all.

  void Fields(Codec& c) { c.Field(users); }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_SCRAM_CREDENTIALS_H_
