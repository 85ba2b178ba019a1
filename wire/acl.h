// An access control entry, with Kafka's numbers.
#ifndef KMIRROR_WIRE_ACL_H_
#define KMIRROR_WIRE_ACL_H_

#include <compare>
#include <cstdint>
#include <string>

namespace kmirror {

struct Acl {
  enum class Resource : int8_t {
    kUnknown = 0,
    kAny = 1,
    kTopic = 2,
    kGroup = 3,
    kCluster = 4,
    kTransactionalId = 5,
    kDelegationToken = 6,
    kUser = 7,
    kClusterMirror = 8,
  };
  enum class Pattern : int8_t { kUnknown = 0, kAny = 1, kMatch = 2, kLiteral = 3, kPrefixed = 4 };
  enum class Operation : int8_t {
    kUnknown = 0,
    kAny = 1,
    kAll = 2,
    kRead = 3,
    kWrite = 4,
    kCreate = 5,
    kDelete = 6,
    kAlter = 7,
    kDescribe = 8,
    kClusterAction = 9,
    kDescribeConfigs = 10,
    kAlterConfigs = 11,
    kIdempotentWrite = 12,
    kCreateTokens = 13,
    kDescribeTokens = 14,
    kTwoPhaseCommit = 15,
  };
  enum class Permission : int8_t { kUnknown = 0, kAny = 1, kDeny = 2, kAllow = 3 };

  Resource resource = Resource::kUnknown;
  std::string resource_name;
  Pattern pattern = Pattern::kLiteral;
  std::string principal;
  std::string host;
  Operation operation = Operation::kUnknown;
  Permission permission = Permission::kUnknown;

  friend bool operator==(const Acl&, const Acl&) = default;
  friend auto operator<=>(const Acl&, const Acl&) = default;
};

}  // namespace kmirror

#endif  // KMIRROR_WIRE_ACL_H_
