// The admin requests that engines send: to the source cluster, and to each other.
#ifndef KMIRROR_WIRE_INTERNAL_ENGINE_REQUESTS_H_
#define KMIRROR_WIRE_INTERNAL_ENGINE_REQUESTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/acl.h"
#include "kmirror/wire/internal/admin_layouts.h"
#include "kmirror/wire/internal/claim_requests.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// What one cluster's mirror asks of another. See SourceClient::LookUpMirrors().

// Not nested in the response: clang would decide, while that is incomplete, that an optional cannot
// construct it.
struct RolledBackRange {
  OffsetRange offsets;
  LeaderEpoch last_epoch;
  LeaderEpoch next_epoch;
  bool preserved = false;

  void Fields(Codec& c) {
    c.Field(offsets);
    c.Field(last_epoch);
    c.Field(next_epoch);
    c.Field(preserved);
  }
};

struct LookUpMirrorsResponse {
  struct Partition {
    AdminError error;
    LeaderEpoch last_mirror_epoch;
    Offset last_mirror_offset;
    bool unsettled = false;
    std::vector<std::string> upstream;
    std::optional<bool> incomplete;
    std::optional<int64_t> written_within_ms;
    std::optional<LeaderEpoch> replaced_in;
    std::optional<std::vector<int64_t>> synced_groups;
    std::optional<RolledBackRange> rolled_back;
    std::optional<std::vector<ProducerId>> committed_at_stop;
    std::optional<Offset> begun_at;
    std::optional<std::string> original_topic;

    void Fields(Codec& c) {
      c.Inline(error);
      c.Field(last_mirror_epoch);
      c.Field(last_mirror_offset);
      c.Field(unsettled);
      c.Field(upstream);
      c.Tagged(0, incomplete);
      c.Tagged(1, written_within_ms);
      c.Tagged(2, replaced_in);
      c.Tagged(3, synced_groups);
      c.Tagged(4, rolled_back);
      c.Tagged(5, committed_at_stop);
      c.Tagged(6, begun_at);
      c.Tagged(7, original_topic);
    }
  };

  // In the order of the request.
  std::vector<Partition> partitions;

  void Fields(Codec& c) { c.Field(partitions); }
};

struct LookUpMirrorsRequest {
  using Response = LookUpMirrorsResponse;

  struct Partition {
    std::string topic_name;
    int32_t partition_index = 0;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(partition_index);
    }
  };

  std::string cluster_id;
  std::vector<Partition> partitions;

  void Fields(Codec& c) {
    c.Field(cluster_id);
    c.Field(partitions);
  }
};

// See SourceClient::LookUpHandover().

struct LookUpHandoverResponse {
  struct NamedAcl {
    Acl acl;

    void Fields(Codec& c) { c.Inline(acl); }
  };

  struct Topic {
    std::string topic_name;
    std::vector<MirrorSetting> unmatched_settings;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(unmatched_settings);
    }
  };

  std::vector<NamedAcl> revoked_acls;
  std::vector<Topic> topics;
  std::vector<NamedAcl> copied_acls;
  bool took_over = false;
  bool lacks_group_configs = false;
  std::optional<std::vector<Quota>> agreed_quotas;
  std::optional<bool> copies_quotas;

  void Fields(Codec& c) {
    c.Field(revoked_acls);
    c.Field(topics);
    c.Field(copied_acls);
    c.Field(took_over);
    c.Field(lacks_group_configs);
    c.Tagged(0, agreed_quotas);
    c.Tagged(1, copies_quotas);
  }
};

struct LookUpHandoverRequest {
  using Response = LookUpHandoverResponse;

  std::string cluster_id;

  void Fields(Codec& c) { c.Field(cluster_id); }
};

// What one engine asks of the others in its cluster, for a describe: their Engine::Status().

struct ReadEngineStatusResponse {
  struct Partition {
    std::string topic_name;
    LeaderEpoch leader_epoch;
    // Without what is stored.
    DescribedPartition live;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(leader_epoch);
      c.Field(live);
    }
  };

  struct Mirror {
    std::string mirror_name;
    std::vector<Partition> partitions;
    std::vector<DescribedSyncStep> sync_steps;

    void Fields(Codec& c) {
      c.Field(mirror_name);
      c.Field(partitions);
      c.Field(sync_steps);
    }
  };

  int64_t catalog_version = -1;
  std::vector<Mirror> mirrors;

  void Fields(Codec& c) {
    c.Field(catalog_version);
    c.Field(mirrors);
  }
};

struct ReadEngineStatusRequest {
  using Response = ReadEngineStatusResponse;

  std::vector<std::string> mirror_names;

  void Fields(Codec& c) { c.Field(mirror_names); }
};

// What the engine that runs a drain asks of the others: to hold each partition that they lead
// against fresh answers from the source.

struct CheckDrainedResponse {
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

  void Fields(Codec& c) { c.Field(partitions); }
};

struct CheckDrainedRequest {
  using Response = CheckDrainedResponse;

  std::string mirror_name;
  std::vector<std::string> topic_names;
  // Sync the group offsets first.
  bool sync_groups = false;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
  // Where a write gate has closed the source, if one has.
  std::optional<std::vector<PartitionEnd>> closed_at;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(topic_names);
    c.Field(sync_groups);
    c.Field(timeout_ms);
    c.Tagged(0, closed_at);
  }
};

// What the engine that deletes a mirror asks of the others: whether every replica of the partitions
// that they lead has the stop.

struct CheckReplicasResponse {
  struct Partition {
    std::string topic_name;
    int32_t partition_index = 0;
    LeaderEpoch leader_epoch;
    // Empty if they all have.
    std::string obstacle;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(partition_index);
      c.Field(leader_epoch);
      c.Field(obstacle);
    }
  };

  std::vector<Partition> partitions;

  void Fields(Codec& c) { c.Field(partitions); }
};

struct CheckReplicasRequest {
  using Response = CheckReplicasResponse;

  std::string mirror_name;

  void Fields(Codec& c) { c.Field(mirror_name); }
};

// What the engine that plans a rollback asks of the others: the recent transactions of the
// partitions that they lead. It repeats this until each has answered.

struct ReadRunsResponse {
  enum class Standing : int8_t {
    // Its stop has not come far enough.
    kWaiting = 0,
    // Its leader is reading its log, or this response has no room for it.
    kWorking = 1,
    kReady = 2,
  };

  struct Partition {
    std::string topic_name;
    int32_t partition_index = 0;
    LeaderEpoch leader_epoch;
    Standing standing = Standing::kWaiting;
    // An internal::Testimony, once it is ready.
    absl::Cord testimony;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(partition_index);
      c.Field(leader_epoch);
      c.Field(standing);
      c.Field(testimony);
    }
  };

  std::vector<Partition> partitions;

  void Fields(Codec& c) { c.Field(partitions); }
};

struct ReadRunsRequest {
  using Response = ReadRunsResponse;

  std::string mirror_name;
  std::vector<LookUpMirrorsRequest::Partition> partitions;
  // The partitions are to answer at once, and go on mirroring.
  bool dry_run = false;
  // Older markers are left out. It is a time on the source.
  int64_t since_ms = 0;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(partitions);
    c.Field(dry_run);
    c.Field(since_ms);
  }
};

// What the engine that takes a PlanStop asks of the one that leads the mirror's journal.
struct PlanRollbackRequest {
  using Response = PlanStopResponse;

  std::string mirror_name;
  std::vector<std::string> topic_names;
  bool relayed = false;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(topic_names);
    c.Field(relayed);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_ENGINE_REQUESTS_H_
