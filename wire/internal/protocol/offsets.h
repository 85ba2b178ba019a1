// ListOffsets and OffsetForLeaderEpoch: positions in a partition's log.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_OFFSETS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_OFFSETS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/common.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// Timestamps that ask for an end of the log.
inline constexpr int64_t kLatestTimestamp = -1;
inline constexpr int64_t kEarliestTimestamp = -2;

inline constexpr Api kListOffsetsApi = {
    .key = 2, .name = "ListOffsets", .min_version = 1, .max_version = 7, .first_flexible = 6};

struct ListOffsetsResponse {
  static constexpr const Api& kApi = kListOffsetsApi;

  struct Partition {
    int32_t partition_index = 0;
    ErrorCode error_code = ErrorCode::kNone;
    int64_t timestamp = -1;
    Offset offset;
    LeaderEpoch leader_epoch;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(error_code);
      c.Field(timestamp);
      c.Field(offset);
      c.Field(leader_epoch, Since(4));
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
    c.Field(throttle_time_ms, Since(2));
    c.Field(topics);
  }
};

struct ListOffsetsRequest {
  static constexpr const Api& kApi = kListOffsetsApi;
  using Response = ListOffsetsResponse;

  struct Partition {
    int32_t partition_index = 0;
    LeaderEpoch current_leader_epoch;
    int64_t timestamp = kLatestTimestamp;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(current_leader_epoch, Since(4));
      c.Field(timestamp);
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

  BrokerId replica_id;  // None for a consumer.
  IsolationLevel isolation_level = IsolationLevel::kReadUncommitted;
  std::vector<Topic> topics;

  void Fields(Codec& c) {
    c.Field(replica_id);
    c.Field(isolation_level, Since(2));
    c.Field(topics);
  }
};

inline constexpr Api kOffsetForLeaderEpochApi = {.key = 23,
                                                 .name = "OffsetForLeaderEpoch",
                                                 .min_version = 0,
                                                 .max_version = 4,
                                                 .first_flexible = 4};

struct OffsetForLeaderEpochResponse {
  static constexpr const Api& kApi = kOffsetForLeaderEpochApi;

  struct Partition {
    ErrorCode error_code = ErrorCode::kNone;
    int32_t partition = 0;
    LeaderEpoch leader_epoch;
    Offset end_offset;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(partition);
      c.Field(leader_epoch, Since(1));
      c.Field(end_offset);
    }
  };

  struct Topic {
    std::string topic;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(topic);
      c.Field(partitions);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(2));
    c.Field(topics);
  }
};

struct OffsetForLeaderEpochRequest {
  static constexpr const Api& kApi = kOffsetForLeaderEpochApi;
  using Response = OffsetForLeaderEpochResponse;

  struct Partition {
    int32_t partition = 0;
    LeaderEpoch current_leader_epoch;
    LeaderEpoch leader_epoch;

    void Fields(Codec& c) {
      c.Field(partition);
      c.Field(current_leader_epoch, Since(2));
      c.Field(leader_epoch);
    }
  };

  struct Topic {
    std::string topic;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(topic);
      c.Field(partitions);
    }
  };

  BrokerId replica_id;  // None for a consumer.
  std::vector<Topic> topics;

  void Fields(Codec& c) {
    c.Field(replica_id, Since(3));
    c.Field(topics);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_OFFSETS_H_
