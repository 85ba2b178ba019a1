// The drain: a stop that waits until it would leave nothing behind on the source.
#ifndef KMIRROR_WIRE_PROTOCOL_MIRROR_DRAIN_H_
#define KMIRROR_WIRE_PROTOCOL_MIRROR_DRAIN_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/protocol/codec.h"
#include "kmirror/wire/protocol/mirror_admin.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// What holds a drain up.
struct DrainObstacle {
  // Empty if it is the mirror as a whole, such as a source that cannot be reached.
  std::string topic_name;
  // -1 if it is the topic as a whole.
  int32_t partition_index = -1;
  // In offsets; -1 if it is not known.
  int64_t lag = -1;
  std::string reason;

  void Fields(Codec& c) {
    c.Field(topic_name);
    c.Field(partition_index);
    c.Field(lag);
    c.Field(reason);
  }
};

struct DrainMirrorTopicsResponse : AdminResponse {
  static constexpr const Api& kApi = kDrainMirrorTopicsApi;

  // What a stop would answer. Unless `stopped`, only the topics that have an error.
  std::vector<MirrorTopicResult> topics;
  // The stop has been stored, and goes on as any other. If not, mirroring goes on.
  bool stopped = false;
  // Why not, in order. There is at least one, unless a topic has an error.
  std::vector<DrainObstacle> moving;
  // Such as a topic that had been stopped before, without a drain.
  std::vector<std::string> warnings;

  void Fields(Codec& c) {
    HeadFields(c);
    c.Field(topics);
    c.Field(stopped);
    c.Field(moving);
    c.Field(warnings);
  }
};

// Selects topics as a stop does, and needs the same rights. It stops all of them or none. It keeps
// nothing between requests, so a caller who shows progress repeats it with a `wait_ms` of 0.
struct DrainMirrorTopicsRequest {
  static constexpr const Api& kApi = kDrainMirrorTopicsApi;
  using Response = DrainMirrorTopicsResponse;

  std::string mirror_name;
  std::optional<std::vector<MirrorTopicName>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  // How long the source must stand still. One attempt takes that long.
  int32_t quiet_ms = 2000;
  // It makes one attempt, and then begins others until this has passed.
  int32_t wait_ms = kDefaultAdminTimeoutMs;
  // Must be above `quiet_ms`. Shortly before it, even an attempt that is under way is given up.
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(topics);
    c.Field(topic_patterns);
    c.Field(quiet_ms);
    c.Field(wait_ms);
    c.Field(timeout_ms);
  }
};

// What the engine that runs a drain asks of the others: to hold each partition that they lead
// against fresh answers from the source.

struct CheckDrainedResponse : AdminResponse {
  static constexpr const Api& kApi = kCheckDrainedApi;

  struct Partition {
    std::string topic_name;
    int32_t partition_index = 0;
    LeaderEpoch leader_epoch;
    // The source's high watermark, and the offsets below it that are still to copy.
    Offset source_end;
    int64_t lag = -1;
    // Empty if a stop would leave nothing behind.
    std::string obstacle;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(partition_index);
      c.Field(leader_epoch);
      c.Field(source_end);
      c.Field(lag);
      c.Field(obstacle);
    }
  };

  std::vector<Partition> partitions;

  void Fields(Codec& c) {
    HeadFields(c);
    c.Field(partitions);
  }
};

struct CheckDrainedRequest {
  static constexpr const Api& kApi = kCheckDrainedApi;
  using Response = CheckDrainedResponse;

  std::string mirror_name;
  std::vector<std::string> topic_names;
  // Sync the group offsets first.
  bool sync_groups = false;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(topic_names);
    c.Field(sync_groups);
    c.Field(timeout_ms);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_PROTOCOL_MIRROR_DRAIN_H_
