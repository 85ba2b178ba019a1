// DescribeLogDirs: the sizes of one broker's replicas.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_LOG_DIRS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_LOG_DIRS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

inline constexpr Api kDescribeLogDirsApi = {
    .key = 35, .name = "DescribeLogDirs", .min_version = 1, .max_version = 3, .first_flexible = 2};

struct DescribeLogDirsResponse {
  static constexpr const Api& kApi = kDescribeLogDirsApi;

  struct Partition {
    int32_t partition_index = 0;
    int64_t partition_size = 0;
    int64_t offset_lag = 0;
    bool is_future_key = false;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(partition_size);
      c.Field(offset_lag);
      c.Field(is_future_key);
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

  struct Result {
    ErrorCode error_code = ErrorCode::kNone;
    std::string log_dir;
    std::vector<Topic> topics;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(log_dir);
      c.Field(topics);
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  // Before v3, a user who may not describe the cluster gets none, and no error.
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(error_code, Since(3));
    c.Field(results);
  }
};

struct DescribeLogDirsRequest {
  static constexpr const Api& kApi = kDescribeLogDirsApi;
  using Response = DescribeLogDirsResponse;

  struct Topic {
    std::string topic;
    std::vector<int32_t> partitions;

    void Fields(Codec& c) {
      c.Field(topic);
      c.Field(partitions);
    }
  };

  std::optional<std::vector<Topic>> topics;  // Null for all.

  void Fields(Codec& c) { c.Field(topics); }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_LOG_DIRS_H_
