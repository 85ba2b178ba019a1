// OffsetFetch and DescribeShareGroupOffsets: how far groups have read.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_OFFSETS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_OFFSETS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// Asks about one group up to v7, and about many from v8.
inline constexpr Api kOffsetFetchApi = {
    .key = 9, .name = "OffsetFetch", .min_version = 1, .max_version = 8, .first_flexible = 6};

struct OffsetFetchResponse {
  static constexpr const Api& kApi = kOffsetFetchApi;

  struct Partition {
    int32_t partition_index = 0;
    Offset committed_offset;
    LeaderEpoch committed_leader_epoch;
    std::string metadata;
    ErrorCode error_code = ErrorCode::kNone;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(committed_offset);
      c.Field(committed_leader_epoch, Since(5));
      c.Field(metadata);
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

  struct Group {
    std::string group_id;
    std::vector<Topic> topics;
    ErrorCode error_code = ErrorCode::kNone;

    void Fields(Codec& c) {
      c.Field(group_id);
      c.Field(topics);
      c.Field(error_code);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;
  ErrorCode error_code = ErrorCode::kNone;
  std::vector<Group> groups;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(3));
    c.Field(topics, Until(7));
    c.Field(error_code, Between(2, 7));
    c.Field(groups, Since(8));
  }
};

struct OffsetFetchRequest {
  static constexpr const Api& kApi = kOffsetFetchApi;
  using Response = OffsetFetchResponse;

  struct Topic {
    std::string name;
    std::vector<int32_t> partition_indexes;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(partition_indexes);
    }
  };

  struct Group {
    std::string group_id;
    std::optional<std::vector<Topic>> topics;  // Null asks for every topic.

    void Fields(Codec& c) {
      c.Field(group_id);
      c.Field(topics);
    }
  };

  std::string group_id;
  std::optional<std::vector<Topic>> topics;  // Null, from v2, asks for every topic.
  std::vector<Group> groups;
  bool require_stable = false;

  void Fields(Codec& c) {
    c.Field(group_id, Until(7));
    c.Field(topics, Until(7));
    c.Field(groups, Since(8));
    c.Field(require_stable, Since(7));
  }
};

inline constexpr Api kDescribeShareGroupOffsetsApi = {.key = 90,
                                                      .name = "DescribeShareGroupOffsets",
                                                      .min_version = 0,
                                                      .max_version = 0,
                                                      .first_flexible = 0};

struct DescribeShareGroupOffsetsResponse {
  static constexpr const Api& kApi = kDescribeShareGroupOffsetsApi;

  struct Partition {
    int32_t partition_index = 0;
    Offset start_offset;
    LeaderEpoch leader_epoch;
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(start_offset);
      c.Field(leader_epoch);
      c.Field(error_code);
      c.Field(error_message);
    }
  };

  struct Topic {
    std::string topic_name;
    TopicId topic_id;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(topic_id);
      c.Field(partitions);
    }
  };

  struct Group {
    std::string group_id;
    std::vector<Topic> topics;
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;

    void Fields(Codec& c) {
      c.Field(group_id);
      c.Field(topics);
      c.Field(error_code);
      c.Field(error_message);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Group> groups;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(groups);
  }
};

struct DescribeShareGroupOffsetsRequest {
  static constexpr const Api& kApi = kDescribeShareGroupOffsetsApi;
  using Response = DescribeShareGroupOffsetsResponse;

  struct Topic {
    std::string topic_name;
    std::vector<int32_t> partitions;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(partitions);
    }
  };

  struct Group {
    std::string group_id;
    std::optional<std::vector<Topic>> topics;  // Null asks for every topic.

    void Fields(Codec& c) {
      c.Field(group_id);
      c.Field(topics);
    }
  };

  std::vector<Group> groups;

  void Fields(Codec& c) { c.Field(groups); }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_GROUP_OFFSETS_H_
