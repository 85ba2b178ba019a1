// CreateTopics, CreatePartitions, DeleteTopics and DeleteRecords.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_TOPIC_ADMIN_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_TOPIC_ADMIN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/describe_configs.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

inline constexpr Api kCreateTopicsApi = {
    .key = 19, .name = "CreateTopics", .min_version = 0, .max_version = 7, .first_flexible = 5};

struct CreateTopicsResponse {
  static constexpr const Api& kApi = kCreateTopicsApi;

  struct Config {
    std::string name;
    std::optional<std::string> value;
    bool read_only = false;
    ConfigSource config_source = ConfigSource::kUnknown;
    bool is_sensitive = false;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(value);
      c.Field(read_only);
      c.Field(config_source);
      c.Field(is_sensitive);
    }
  };

  struct Topic {
    std::string name;
    TopicId topic_id;
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;
    int32_t num_partitions = -1;
    int16_t replication_factor = -1;
    std::vector<Config> configs;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(topic_id, Since(7));
      c.Field(error_code);
      c.Field(error_message, Since(1));
      c.Field(num_partitions, Since(5));
      c.Field(replication_factor, Since(5));
      c.Field(configs, Since(5));
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(2));
    c.Field(topics);
  }
};

struct CreateTopicsRequest {
  static constexpr const Api& kApi = kCreateTopicsApi;
  using Response = CreateTopicsResponse;

  struct Assignment {
    int32_t partition_index = 0;
    std::vector<BrokerId> broker_ids;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(broker_ids);
    }
  };

  struct Config {
    std::string name;
    std::optional<std::string> value;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(value);
    }
  };

  struct Topic {
    std::string name;
    int32_t num_partitions = -1;      // -1 for the default.
    int16_t replication_factor = -1;  // Likewise.
    std::vector<Assignment> assignments;
    std::vector<Config> configs;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(num_partitions);
      c.Field(replication_factor);
      c.Field(assignments);
      c.Field(configs);
    }
  };

  std::vector<Topic> topics;
  int32_t timeout_ms = 30000;
  bool validate_only = false;

  void Fields(Codec& c) {
    c.Field(topics);
    c.Field(timeout_ms);
    c.Field(validate_only, Since(1));
  }
};

inline constexpr Api kCreatePartitionsApi = {
    .key = 37, .name = "CreatePartitions", .min_version = 0, .max_version = 3, .first_flexible = 2};

struct CreatePartitionsResponse {
  static constexpr const Api& kApi = kCreatePartitionsApi;

  struct Result {
    std::string name;
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;

    void Fields(Codec& c) {
      c.Field(name);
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

struct CreatePartitionsRequest {
  static constexpr const Api& kApi = kCreatePartitionsApi;
  using Response = CreatePartitionsResponse;

  struct Assignment {
    std::vector<BrokerId> broker_ids;

    void Fields(Codec& c) { c.Field(broker_ids); }
  };

  struct Topic {
    std::string name;
    int32_t count = 0;  // The new total.
    std::optional<std::vector<Assignment>> assignments;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(count);
      c.Field(assignments);
    }
  };

  std::vector<Topic> topics;
  int32_t timeout_ms = 30000;
  bool validate_only = false;

  void Fields(Codec& c) {
    c.Field(topics);
    c.Field(timeout_ms);
    c.Field(validate_only);
  }
};

inline constexpr Api kDeleteTopicsApi = {
    .key = 20, .name = "DeleteTopics", .min_version = 0, .max_version = 5, .first_flexible = 4};

struct DeleteTopicsResponse {
  static constexpr const Api& kApi = kDeleteTopicsApi;

  struct Result {
    std::string name;
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(error_code);
      c.Field(error_message, Since(5));
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(1));
    c.Field(results);
  }
};

struct DeleteTopicsRequest {
  static constexpr const Api& kApi = kDeleteTopicsApi;
  using Response = DeleteTopicsResponse;

  std::vector<std::string> topic_names;
  int32_t timeout_ms = 30000;

  void Fields(Codec& c) {
    c.Field(topic_names);
    c.Field(timeout_ms);
  }
};

inline constexpr Api kDeleteRecordsApi = {
    .key = 21, .name = "DeleteRecords", .min_version = 0, .max_version = 2, .first_flexible = 2};

struct DeleteRecordsResponse {
  static constexpr const Api& kApi = kDeleteRecordsApi;

  struct Partition {
    int32_t partition_index = 0;
    Offset low_watermark;
    ErrorCode error_code = ErrorCode::kNone;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(low_watermark);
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
    c.Field(throttle_time_ms);
    c.Field(topics);
  }
};

struct DeleteRecordsRequest {
  static constexpr const Api& kApi = kDeleteRecordsApi;
  using Response = DeleteRecordsResponse;

  struct Partition {
    int32_t partition_index = 0;
    Offset offset;  // The new start. None means the high watermark.

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(offset);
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

  std::vector<Topic> topics;
  int32_t timeout_ms = 30000;

  void Fields(Codec& c) {
    c.Field(topics);
    c.Field(timeout_ms);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_TOPIC_ADMIN_H_
