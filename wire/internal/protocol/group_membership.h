// The classic group protocol, up to the last versions before static membership.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_MEMBERSHIP_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_MEMBERSHIP_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

inline constexpr Api kJoinGroupApi = {
    .key = 11, .name = "JoinGroup", .min_version = 0, .max_version = 3};

struct JoinGroupResponse {
  static constexpr const Api& kApi = kJoinGroupApi;

  struct Member {
    std::string member_id;
    absl::Cord metadata;

    void Fields(Codec& c) {
      c.Field(member_id);
      c.Field(metadata);
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  int32_t generation_id = -1;
  std::string protocol_name;
  std::string leader;
  std::string member_id;
  std::vector<Member> members;  // Only the leader is told.

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(2));
    c.Field(error_code);
    c.Field(generation_id);
    c.Field(protocol_name);
    c.Field(leader);
    c.Field(member_id);
    c.Field(members);
  }
};

struct JoinGroupRequest {
  static constexpr const Api& kApi = kJoinGroupApi;
  using Response = JoinGroupResponse;

  struct Protocol {
    std::string name;
    absl::Cord metadata;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(metadata);
    }
  };

  std::string group_id;
  int32_t session_timeout_ms = 0;
  int32_t rebalance_timeout_ms = -1;
  std::string member_id;  // Empty for a new member.
  std::string protocol_type;
  std::vector<Protocol> protocols;  // The preferred one first.

  void Fields(Codec& c) {
    c.Field(group_id);
    c.Field(session_timeout_ms);
    c.Field(rebalance_timeout_ms, Since(1));
    c.Field(member_id);
    c.Field(protocol_type);
    c.Field(protocols);
  }
};

inline constexpr Api kSyncGroupApi = {
    .key = 14, .name = "SyncGroup", .min_version = 0, .max_version = 2};

struct SyncGroupResponse {
  static constexpr const Api& kApi = kSyncGroupApi;

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  absl::Cord assignment;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(1));
    c.Field(error_code);
    c.Field(assignment);
  }
};

struct SyncGroupRequest {
  static constexpr const Api& kApi = kSyncGroupApi;
  using Response = SyncGroupResponse;

  struct Assignment {
    std::string member_id;
    absl::Cord assignment;

    void Fields(Codec& c) {
      c.Field(member_id);
      c.Field(assignment);
    }
  };

  std::string group_id;
  int32_t generation_id = -1;
  std::string member_id;
  std::vector<Assignment> assignments;  // Only the leader sends any.

  void Fields(Codec& c) {
    c.Field(group_id);
    c.Field(generation_id);
    c.Field(member_id);
    c.Field(assignments);
  }
};

inline constexpr Api kHeartbeatApi = {
    .key = 12, .name = "Heartbeat", .min_version = 0, .max_version = 2};

struct HeartbeatResponse {
  static constexpr const Api& kApi = kHeartbeatApi;

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(1));
    c.Field(error_code);
  }
};

struct HeartbeatRequest {
  static constexpr const Api& kApi = kHeartbeatApi;
  using Response = HeartbeatResponse;

  std::string group_id;
  int32_t generation_id = -1;
  std::string member_id;

  void Fields(Codec& c) {
    c.Field(group_id);
    c.Field(generation_id);
    c.Field(member_id);
  }
};

inline constexpr Api kLeaveGroupApi = {
    .key = 13, .name = "LeaveGroup", .min_version = 0, .max_version = 2};

struct LeaveGroupResponse {
  static constexpr const Api& kApi = kLeaveGroupApi;

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(1));
    c.Field(error_code);
  }
};

struct LeaveGroupRequest {
  static constexpr const Api& kApi = kLeaveGroupApi;
  using Response = LeaveGroupResponse;

  std::string group_id;
  std::string member_id;

  void Fields(Codec& c) {
    c.Field(group_id);
    c.Field(member_id);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_MEMBERSHIP_H_
