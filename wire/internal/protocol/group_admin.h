// OffsetCommit, DescribeGroups and DeleteGroups.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_ADMIN_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_ADMIN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/common.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

inline constexpr Api kOffsetCommitApi = {
    .key = 8, .name = "OffsetCommit", .min_version = 2, .max_version = 6};

struct OffsetCommitResponse {
  static constexpr const Api& kApi = kOffsetCommitApi;

  struct Partition {
    int32_t partition_index = 0;
    ErrorCode error_code = ErrorCode::kNone;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(error_code);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(partitions);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(3));
    c.Field(topics);
  }
};

struct OffsetCommitRequest {
  static constexpr const Api& kApi = kOffsetCommitApi;
  using Response = OffsetCommitResponse;

  struct Partition {
    int32_t partition_index = 0;
    Offset committed_offset;
    LeaderEpoch committed_leader_epoch;
    std::string committed_metadata;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(committed_offset);
      c.Field(committed_leader_epoch, Since(6));
      c.Field(committed_metadata);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(partitions);
    }
  };

  std::string group_id;
  int32_t generation_id = -1;  // -1 from a client that is no member.
  std::string member_id;
  int64_t retention_time_ms = -1;
  std::vector<Topic> topics;

  void Fields(Codec& c) {
    c.Field(group_id);
    c.Field(generation_id);
    c.Field(member_id);
    c.Field(retention_time_ms, Until(4));
    c.Field(topics);
  }
};

inline constexpr Api kDescribeGroupsApi = {
    .key = 15, .name = "DescribeGroups", .min_version = 0, .max_version = 5, .first_flexible = 5};

struct DescribeGroupsResponse {
  static constexpr const Api& kApi = kDescribeGroupsApi;

  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    std::string client_id;
    std::string client_host;
    absl::Cord member_metadata;
    absl::Cord member_assignment;

    void Fields(Codec& c) {
      c.Field(member_id);
      c.Field(group_instance_id, Since(4));
      c.Field(client_id);
      c.Field(client_host);
      c.Field(member_metadata);
      c.Field(member_assignment);
    }
  };

  struct Group {
    ErrorCode error_code = ErrorCode::kNone;
    std::string group_id;
    std::string group_state;  // "Dead" for an unknown group.
    std::string protocol_type;
    std::string protocol_data;
    std::vector<Member> members;
    int32_t authorized_operations = kNoAuthorizedOperations;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(group_id);
      c.Field(group_state);
      c.Field(protocol_type);
      c.Field(protocol_data);
      c.Field(members);
      c.Field(authorized_operations, Since(3));
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Group> groups;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(1));
    c.Field(groups);
  }
};

struct DescribeGroupsRequest {
  static constexpr const Api& kApi = kDescribeGroupsApi;
  using Response = DescribeGroupsResponse;

  std::vector<std::string> groups;
  bool include_authorized_operations = false;

  void Fields(Codec& c) {
    c.Field(groups);
    c.Field(include_authorized_operations, Since(3));
  }
};

inline constexpr Api kDeleteGroupsApi = {
    .key = 42, .name = "DeleteGroups", .min_version = 0, .max_version = 2, .first_flexible = 2};

struct DeleteGroupsResponse {
  static constexpr const Api& kApi = kDeleteGroupsApi;

  struct Result {
    std::string group_id;
    ErrorCode error_code = ErrorCode::kNone;

    void Fields(Codec& c) {
      c.Field(group_id);
      c.Field(error_code);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(results);
  }
};

struct DeleteGroupsRequest {
  static constexpr const Api& kApi = kDeleteGroupsApi;
  using Response = DeleteGroupsResponse;

  std::vector<std::string> groups;

  void Fields(Codec& c) { c.Field(groups); }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_ADMIN_H_
