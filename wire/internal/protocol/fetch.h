// Fetch: record batches from many partitions.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_FETCH_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_FETCH_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/common.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// Session epochs with a meaning of their own: open a new session, and use none.
inline constexpr int32_t kInitialSessionEpoch = 0;
inline constexpr int32_t kNoSessionEpoch = -1;

inline constexpr Api kFetchApi = {
    .key = 1, .name = "Fetch", .min_version = 4, .max_version = 16, .first_flexible = 12};

struct FetchResponse {
  static constexpr const Api& kApi = kFetchApi;

  struct AbortedTransaction {
    ProducerId producer_id;
    Offset first_offset;

    void Fields(Codec& c) {
      c.Field(producer_id);
      c.Field(first_offset);
    }
  };

  struct DivergingEpoch {
    LeaderEpoch epoch;
    Offset end_offset;

    void Fields(Codec& c) {
      c.Field(epoch);
      c.Field(end_offset);
    }
  };

  struct CurrentLeader {
    BrokerId leader_id;
    LeaderEpoch leader_epoch;

    void Fields(Codec& c) {
      c.Field(leader_id);
      c.Field(leader_epoch);
    }
  };

  struct Partition {
    int32_t partition_index = 0;
    ErrorCode error_code = ErrorCode::kNone;
    Offset high_watermark;
    Offset last_stable_offset;
    Offset log_start_offset;
    std::optional<std::vector<AbortedTransaction>> aborted_transactions;
    BrokerId preferred_read_replica;
    absl::Cord records;  // The last batch may be cut short.
    std::optional<DivergingEpoch> diverging_epoch;
    std::optional<CurrentLeader> current_leader;

    void Fields(Codec& c) {
      c.Field(partition_index);
      c.Field(error_code);
      c.Field(high_watermark);
      c.Field(last_stable_offset);
      c.Field(log_start_offset, Since(5));
      c.Field(aborted_transactions);
      c.Field(preferred_read_replica, Since(11));
      c.Field(records);
      c.Tagged(0, diverging_epoch);
      c.Tagged(1, current_leader);
    }
  };

  struct Topic {
    std::string topic;
    TopicId topic_id;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(topic, Until(12));
      c.Field(topic_id, Since(13));
      c.Field(partitions);
    }
  };

  struct NodeEndpoint {
    BrokerId node_id;
    std::string host;
    int32_t port = 0;
    std::optional<std::string> rack;

    void Fields(Codec& c) {
      c.Field(node_id);
      c.Field(host);
      c.Field(port);
      c.Field(rack);
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  int32_t session_id = 0;
  std::vector<Topic> responses;
  std::optional<std::vector<NodeEndpoint>> node_endpoints;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(error_code, Since(7));
    c.Field(session_id, Since(7));
    c.Field(responses);
    c.Tagged(0, node_endpoints, Since(16));
  }
};

struct FetchRequest {
  static constexpr const Api& kApi = kFetchApi;
  using Response = FetchResponse;

  struct Partition {
    int32_t partition = 0;
    LeaderEpoch current_leader_epoch;
    Offset fetch_offset;
    LeaderEpoch last_fetched_epoch;
    Offset log_start_offset;  // Only a follower sends one.
    int32_t partition_max_bytes = 0;

    void Fields(Codec& c) {
      c.Field(partition);
      c.Field(current_leader_epoch, Since(9));
      c.Field(fetch_offset);
      c.Field(last_fetched_epoch, Since(12));
      c.Field(log_start_offset, Since(5));
      c.Field(partition_max_bytes);
    }
  };

  struct Topic {
    std::string topic;
    TopicId topic_id;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(topic, Until(12));
      c.Field(topic_id, Since(13));
      c.Field(partitions);
    }
  };

  struct ForgottenTopic {
    std::string topic;
    TopicId topic_id;
    std::vector<int32_t> partitions;

    void Fields(Codec& c) {
      c.Field(topic, Until(12));
      c.Field(topic_id, Since(13));
      c.Field(partitions);
    }
  };

  BrokerId replica_id;  // None for a consumer.
  int32_t max_wait_ms = 0;
  int32_t min_bytes = 0;
  int32_t max_bytes = std::numeric_limits<int32_t>::max();
  IsolationLevel isolation_level = IsolationLevel::kReadUncommitted;
  int32_t session_id = 0;
  int32_t session_epoch = kNoSessionEpoch;
  std::vector<Topic> topics;
  std::vector<ForgottenTopic> forgotten_topics;
  std::string rack_id;

  void Fields(Codec& c) {
    c.Field(replica_id, Until(14));
    c.Field(max_wait_ms);
    c.Field(min_bytes);
    c.Field(max_bytes);
    c.Field(isolation_level);
    c.Field(session_id, Since(7));
    c.Field(session_epoch, Since(7));
    c.Field(topics);
    c.Field(forgotten_topics, Since(7));
    c.Field(rack_id, Since(11));
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_FETCH_H_
