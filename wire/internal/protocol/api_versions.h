// ApiVersions: the first request on every connection.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_API_VERSIONS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_API_VERSIONS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

// A server answers a version that it does not know with UNSUPPORTED_VERSION, in a v0 body.
inline constexpr Api kApiVersionsApi = {
    .key = 18, .name = "ApiVersions", .min_version = 0, .max_version = 3, .first_flexible = 3};

struct ApiVersionsResponse {
  static constexpr const Api& kApi = kApiVersionsApi;

  struct Range {
    int16_t api_key = 0;
    int16_t min_version = 0;
    int16_t max_version = 0;

    void Fields(Codec& c) {
      c.Field(api_key);
      c.Field(min_version);
      c.Field(max_version);
    }
  };

  ErrorCode error_code = ErrorCode::kNone;
  std::vector<Range> api_keys;
  int32_t throttle_time_ms = 0;

  void Fields(Codec& c) {
    c.Field(error_code);
    c.Field(api_keys);
    c.Field(throttle_time_ms, Since(1));
  }
};

struct ApiVersionsRequest {
  static constexpr const Api& kApi = kApiVersionsApi;
  using Response = ApiVersionsResponse;

  std::string client_software_name;  // Letters, digits, and inner '-' and '.'.
  std::string client_software_version;

  void Fields(Codec& c) {
    c.Field(client_software_name, Since(3));
    c.Field(client_software_version, Since(3));
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_API_VERSIONS_H_
