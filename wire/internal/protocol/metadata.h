// Metadata: a cluster's brokers, topics and leaders.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_METADATA_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_METADATA_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/common.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

inline constexpr Api kMetadataApi = {
    .key = 3, .name = "Metadata", .min_version = 0, .max_version = 12, .first_flexible = 9};

struct MetadataResponse {
  static constexpr const Api& kApi = kMetadataApi;

  struct Broker {
    BrokerId node_id;
    std::string host;
    int32_t port = 0;
    std::optional<std::string> rack;

    void Fields(Codec& c) {
      c.Field(node_id);
      c.Field(host);
      c.Field(port);
      c.Field(rack, Since(1));
    }
  };

  struct Partition {
    ErrorCode error_code = ErrorCode::kNone;
    int32_t partition_index = 0;
    BrokerId leader_id;
    LeaderEpoch leader_epoch;  // Can be stale before v9.
    std::vector<BrokerId> replica_nodes;
    std::vector<BrokerId> isr_nodes;
    std::vector<BrokerId> offline_replicas;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(partition_index);
      c.Field(leader_id);
      c.Field(leader_epoch, Since(7));
      c.Field(replica_nodes);
      c.Field(isr_nodes);
      c.Field(offline_replicas, Since(5));
    }
  };

  struct Topic {
    ErrorCode error_code = ErrorCode::kNone;
    std::string name;
    TopicId topic_id;
    bool is_internal = false;
    std::vector<Partition> partitions;
    int32_t topic_authorized_operations = kNoAuthorizedOperations;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(name);
      c.Field(topic_id, Since(10));
      c.Field(is_internal, Since(1));
      c.Field(partitions);
      c.Field(topic_authorized_operations, Since(8));
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Broker> brokers;
  std::optional<std::string> cluster_id;
  BrokerId controller_id;
  std::vector<Topic> topics;
  int32_t cluster_authorized_operations = kNoAuthorizedOperations;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms, Since(3));
    c.Field(brokers);
    c.Field(cluster_id, Since(2));
    c.Field(controller_id, Since(1));
    c.Field(topics);
    c.Field(cluster_authorized_operations, Between(8, 10));
  }
};

struct MetadataRequest {
  static constexpr const Api& kApi = kMetadataApi;
  using Response = MetadataResponse;

  struct Topic {
    TopicId topic_id;
    std::optional<std::string> name;  // Null, from v12, to ask by id.

    void Fields(Codec& c) {
      c.Field(topic_id, Since(10));
      c.Field(name);
    }
  };

  // Asks about the cluster and its brokers, and about no topic.
  static MetadataRequest OfBrokers() {
    return {.topics = std::vector<Topic>(), .allow_auto_topic_creation = false};
  }

  // Null asks for every topic. In v0 it may not be null, and empty asks for every topic.
  std::optional<std::vector<Topic>> topics;
  bool allow_auto_topic_creation = true;
  bool include_cluster_authorized_operations = false;
  bool include_topic_authorized_operations = false;

  void Fields(Codec& c) {
    c.Field(topics);
    c.Field(allow_auto_topic_creation, Since(4));
    c.Field(include_cluster_authorized_operations, Between(8, 10));
    c.Field(include_topic_authorized_operations, Since(8));
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_METADATA_H_
