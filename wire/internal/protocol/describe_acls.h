// DescribeAcls: the access rules that match a filter.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_ACLS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_ACLS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/acl.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

// In a filter, matches every resource type, pattern type, operation or permission.
inline constexpr int8_t kAclAny = 1;

// A request with its defaults matches every rule.
inline constexpr Api kDescribeAclsApi = {
    .key = 29, .name = "DescribeAcls", .min_version = 1, .max_version = 3, .first_flexible = 2};

struct DescribeAclsResponse {
  static constexpr const Api& kApi = kDescribeAclsApi;

  struct Acl {
    std::string principal;
    std::string host;
    int8_t operation = 0;
    int8_t permission_type = 0;

    void Fields(Codec& c) {
      c.Field(principal);
      c.Field(host);
      c.Field(operation);
      c.Field(permission_type);
    }
  };

  struct Resource {
    int8_t resource_type = 0;
    std::string resource_name;
    int8_t pattern_type = 0;
    std::vector<Acl> acls;

    void Fields(Codec& c) {
      c.Field(resource_type);
      c.Field(resource_name);
      c.Field(pattern_type);
      c.Field(acls);
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::optional<std::string> error_message;
  std::vector<Resource> resources;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(error_code);
    c.Field(error_message);
    c.Field(resources);
  }
};

inline Acl AclOf(const DescribeAclsResponse::Resource& resource,
                 const DescribeAclsResponse::Acl& rule) {
  return {.resource = static_cast<Acl::Resource>(resource.resource_type),
          .resource_name = resource.resource_name,
          .pattern = static_cast<Acl::Pattern>(resource.pattern_type),
          .principal = rule.principal,
          .host = rule.host,
          .operation = static_cast<Acl::Operation>(rule.operation),
          .permission = static_cast<Acl::Permission>(rule.permission_type)};
}

struct DescribeAclsRequest {
  static constexpr const Api& kApi = kDescribeAclsApi;
  using Response = DescribeAclsResponse;

  int8_t resource_type_filter = kAclAny;
  std::optional<std::string> resource_name_filter;
  int8_t pattern_type_filter = kAclAny;
  std::optional<std::string> principal_filter;
  std::optional<std::string> host_filter;
  int8_t operation = kAclAny;
  int8_t permission_type = kAclAny;

  void Fields(Codec& c) {
    c.Field(resource_type_filter);
    c.Field(resource_name_filter);
    c.Field(pattern_type_filter);
    c.Field(principal_filter);
    c.Field(host_filter);
    c.Field(operation);
    c.Field(permission_type);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_ACLS_H_
