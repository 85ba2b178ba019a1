// FindCoordinator and ListGroups: which groups there are, and where.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUPS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUPS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

enum class CoordinatorType : int8_t { kGroup = 0, kTransaction = 1, kShare = 2 };

// Asks about one key up to v3, and about many from v4.
inline constexpr Api kFindCoordinatorApi = {
    .key = 10, .name = "FindCoordinator", .min_version = 0, .max_version = 4, .first_flexible = 3};

struct FindCoordinatorResponse {
  static constexpr const Api& kApi = kFindCoordinatorApi;

  struct Coordinator {
    std::string key;
    BrokerId node_id;
    std::string host;
    int32_t port = -1;
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;

    void Fields(Codec& c) {
      c.Field(key);
      c.Field(node_id);
      c.Field(host);
      c.Field(port);
      c.Field(error_code);
      c.Field(error_message);
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::optional<std::string> error_message;
  BrokerId node_id;
  std::string host;
  int32_t port = -1;
  std::vector<Coordinator> coordinators;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(1));
    c.Field(error_code, Until(3));
    c.Field(error_message, Between(1, 3));
    c.Field(node_id, Until(3));
    c.Field(host, Until(3));
    c.Field(port, Until(3));
    c.Field(coordinators, Since(4));
  }
};

struct FindCoordinatorRequest {
  static constexpr const Api& kApi = kFindCoordinatorApi;
  using Response = FindCoordinatorResponse;

  std::string key;
  CoordinatorType key_type = CoordinatorType::kGroup;
  std::vector<std::string> coordinator_keys;

  void Fields(Codec& c) {
    c.Field(key, Until(3));
    c.Field(key_type, Since(1));
    c.Field(coordinator_keys, Since(4));
  }
};

// A broker lists only the groups that it coordinates.
inline constexpr Api kListGroupsApi = {
    .key = 16, .name = "ListGroups", .min_version = 0, .max_version = 5, .first_flexible = 3};

struct ListGroupsResponse {
  static constexpr const Api& kApi = kListGroupsApi;

  struct Group {
    std::string group_id;
    std::string protocol_type;
    std::string group_state;
    std::string group_type;

    void Fields(Codec& c) {
      c.Field(group_id);
      c.Field(protocol_type);
      c.Field(group_state, Since(4));
      c.Field(group_type, Since(5));
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<Group> groups;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(1));
    c.Field(error_code);
    c.Field(groups);
  }
};

struct ListGroupsRequest {
  static constexpr const Api& kApi = kListGroupsApi;
  using Response = ListGroupsResponse;

  std::vector<std::string> states_filter;
  std::vector<std::string> types_filter;

  void Fields(Codec& c) {
    c.Field(states_filter, Since(4));
    c.Field(types_filter, Since(5));
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUPS_H_
