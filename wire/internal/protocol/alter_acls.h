// CreateAcls and DeleteAcls.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_ACLS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_ACLS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/acl.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/admin_layouts.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/describe_acls.h"

namespace kmirror::wire {

inline constexpr Api kCreateAclsApi = {
    .key = 30, .name = "CreateAcls", .min_version = 1, .max_version = 3, .first_flexible = 2};

struct CreateAclsResponse {
  static constexpr const Api& kApi = kCreateAclsApi;

  struct Result {
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(error_message);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(results);
  }
};

struct CreateAclsRequest {
  static constexpr const Api& kApi = kCreateAclsApi;
  using Response = CreateAclsResponse;

  struct Creation {
    Acl acl;

    void Fields(Codec& c) { c.Inline(acl); }
  };

  std::vector<Creation> creations;

  void Fields(Codec& c) { c.Field(creations); }
};

inline constexpr Api kDeleteAclsApi = {
    .key = 31, .name = "DeleteAcls", .min_version = 1, .max_version = 3, .first_flexible = 2};

struct DeleteAclsResponse {
  static constexpr const Api& kApi = kDeleteAclsApi;

  struct Match {
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;
    Acl acl;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(error_message);
      c.Inline(acl);
    }
  };

  struct Result {
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;
    std::vector<Match> matches;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(error_message);
      c.Field(matches);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(results);
  }
};

struct DeleteAclsRequest {
  static constexpr const Api& kApi = kDeleteAclsApi;
  using Response = DeleteAclsResponse;

  std::vector<DescribeAclsRequest> filters;  // A filter has the fields of that request.

  void Fields(Codec& c) { c.Field(filters); }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_ACLS_H_
