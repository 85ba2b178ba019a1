// The admin requests of cluster mirroring. They travel in DescribeCluster's AdminCarrier.
//
// Names and layouts are the KIP's. What this project adds is in tagged fields, or in requests that
// are numbered from 1000.
#ifndef KMIRROR_WIRE_PROTOCOL_MIRROR_ADMIN_H_
#define KMIRROR_WIRE_PROTOCOL_MIRROR_ADMIN_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/protocol/codec.h"
#include "kmirror/wire/protocol/common.h"
#include "kmirror/wire/protocol/describe_cluster.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

constexpr Api AdminApi(int16_t number, const char* name) {
  return {.key = number, .name = name, .first_flexible = 0};
}

// The request numbers. They are not API keys, since the KIP's are not final.
inline constexpr Api kCreateClusterMirrorApi = AdminApi(98, "CreateClusterMirror");
inline constexpr Api kStartMirrorTopicsApi = AdminApi(99, "StartMirrorTopics");
inline constexpr Api kStopMirrorTopicsApi = AdminApi(100, "StopMirrorTopics");
inline constexpr Api kPauseMirrorTopicsApi = AdminApi(101, "PauseMirrorTopics");
inline constexpr Api kResumeMirrorTopicsApi = AdminApi(102, "ResumeMirrorTopics");
inline constexpr Api kRecoverMirrorTopicsApi = AdminApi(103, "RecoverMirrorTopics");
inline constexpr Api kDeleteClusterMirrorApi = AdminApi(104, "DeleteClusterMirror");
inline constexpr Api kListClusterMirrorsApi = AdminApi(105, "ListClusterMirrors");
inline constexpr Api kDescribeClusterMirrorsApi = AdminApi(106, "DescribeClusterMirrors");
inline constexpr Api kAlterClusterMirrorApi = AdminApi(1000, "AlterClusterMirror");
inline constexpr Api kLookUpMirrorsApi = AdminApi(1001, "LookUpMirrors");
inline constexpr Api kReadEngineStatusApi = AdminApi(1002, "ReadEngineStatus");
// These are in mirror_drain.h.
inline constexpr Api kDrainMirrorTopicsApi = AdminApi(1003, "DrainMirrorTopics");
inline constexpr Api kCheckDrainedApi = AdminApi(1004, "CheckDrained");
// These are in mirror_audit.h.
inline constexpr Api kPlanStartApi = AdminApi(1010, "PlanStart");
inline constexpr Api kPlanAlignmentApi = AdminApi(1011, "PlanAlignment");
inline constexpr Api kCompareLogsApi = AdminApi(1012, "CompareLogs");
inline constexpr Api kListTailsApi = AdminApi(1013, "ListTails");
inline constexpr Api kReadTailApi = AdminApi(1014, "ReadTail");
inline constexpr Api kPurgeTailApi = AdminApi(1015, "PurgeTail");

inline constexpr int32_t kDefaultAdminTimeoutMs = 60'000;

// The outcome of a request, or of one item in it.
struct AdminError {
  // A message is cut to this length.
  static constexpr size_t kMessageBytesMax = 2000;

  ErrorCode code = ErrorCode::kNone;
  std::optional<std::string> message;

  static AdminError From(const absl::Status& status) {
    if (status.ok()) return {};
    return {ErrorCodeOf(status), std::string(status.message().substr(0, kMessageBytesMax))};
  }
  absl::Status status() const { return KafkaError(code, message.value_or("")); }

  // The two are fields of the enclosing struct, not a struct of their own.
  void InlineFields(Codec& c) {
    c.Field(code);
    c.Field(message);
  }
};

// How every response begins. A request whose number the broker does not know is answered with this,
// a null array and no tagged field, which reads as any response.
struct AdminResponse {
  int32_t throttle_time_ms = 0;
  AdminError error;

  void HeadFields(Codec& c) {
    c.Field(throttle_time_ms);
    error.InlineFields(c);
  }
};

struct MirrorSetting {
  std::string name;
  // In a request, null removes the setting. In a response, it stands for a secret.
  std::optional<std::string> value;

  void Fields(Codec& c) {
    c.Field(name);
    c.Field(value);
  }
};

// Create, alter and delete.

template <const Api& kItsApi>
struct MirrorResponse : AdminResponse {
  static constexpr const Api& kApi = kItsApi;

  // For the operator, such as a setting that has no effect.
  std::vector<std::string> warnings;

  void Fields(Codec& c) {
    HeadFields(c);
    c.Tagged(0, warnings);
  }
};

using CreateClusterMirrorResponse = MirrorResponse<kCreateClusterMirrorApi>;
using AlterClusterMirrorResponse = MirrorResponse<kAlterClusterMirrorApi>;
using DeleteClusterMirrorResponse = MirrorResponse<kDeleteClusterMirrorApi>;

struct CreateClusterMirrorRequest {
  static constexpr const Api& kApi = kCreateClusterMirrorApi;
  using Response = CreateClusterMirrorResponse;

  std::string mirror_name;
  std::vector<MirrorSetting> config;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(config);
    c.Field(timeout_ms);
  }
};

struct AlterClusterMirrorRequest {
  static constexpr const Api& kApi = kAlterClusterMirrorApi;
  using Response = AlterClusterMirrorResponse;

  std::string mirror_name;
  std::vector<MirrorSetting> config;
  // Whether the settings that `config` does not name are removed, or kept.
  bool replace = false;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(config);
    c.Field(replace);
    c.Field(timeout_ms);
  }
};

struct DeleteClusterMirrorRequest {
  static constexpr const Api& kApi = kDeleteClusterMirrorApi;
  using Response = DeleteClusterMirrorResponse;

  std::string mirror_name;
  // Between the KIP's brokers and their controller. It has no use here, nor in the requests below.
  int64_t state_offset = -1;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(state_offset);
    c.Field(timeout_ms);
  }
};

// Start, stop, pause, resume and recover. Each acts on the topics that it names and those that
// match a pattern. With neither, all but start act on the whole mirror.

struct MirrorTopicResult {
  std::string topic_name;
  AdminError error;

  void Fields(Codec& c) {
    c.Field(topic_name);
    error.InlineFields(c);
  }
};

template <const Api& kItsApi>
struct MirrorTopicsResponse : AdminResponse {
  static constexpr const Api& kApi = kItsApi;

  // One topic's error does not hold up the others.
  std::vector<MirrorTopicResult> topics;

  void Fields(Codec& c) {
    HeadFields(c);
    c.Field(topics);
  }
};

using StartMirrorTopicsResponse = MirrorTopicsResponse<kStartMirrorTopicsApi>;

struct StartMirrorTopicsRequest {
  static constexpr const Api& kApi = kStartMirrorTopicsApi;
  using Response = StartMirrorTopicsResponse;

  // Only the name counts: the id and the partition count are read from the source.
  struct Topic {
    TopicId topic_id;
    std::string topic_name;
    int32_t num_partitions = -1;

    void Fields(Codec& c) {
      c.Field(topic_id);
      c.Field(topic_name);
      c.Field(num_partitions);
    }
  };

  std::string mirror_name;
  std::optional<std::vector<Topic>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  int64_t state_offset = -1;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(topics);
    c.Field(topic_patterns);
    c.Field(state_offset);
    c.Field(timeout_ms);
  }
};

struct MirrorTopicName {
  std::string topic_name;

  void Fields(Codec& c) { c.Field(topic_name); }
};

template <const Api& kItsApi>
struct MirrorTopicsRequest {
  static constexpr const Api& kApi = kItsApi;
  using Response = MirrorTopicsResponse<kItsApi>;

  std::string mirror_name;
  std::optional<std::vector<MirrorTopicName>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  int64_t state_offset = -1;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(mirror_name);
    c.Field(topics);
    c.Field(topic_patterns);
    if (kApi.key != kRecoverMirrorTopicsApi.key) c.Field(state_offset);
    c.Field(timeout_ms);
  }
};

using StopMirrorTopicsRequest = MirrorTopicsRequest<kStopMirrorTopicsApi>;
using PauseMirrorTopicsRequest = MirrorTopicsRequest<kPauseMirrorTopicsApi>;
using ResumeMirrorTopicsRequest = MirrorTopicsRequest<kResumeMirrorTopicsApi>;
using RecoverMirrorTopicsRequest = MirrorTopicsRequest<kRecoverMirrorTopicsApi>;
using StopMirrorTopicsResponse = StopMirrorTopicsRequest::Response;
using PauseMirrorTopicsResponse = PauseMirrorTopicsRequest::Response;
using ResumeMirrorTopicsResponse = ResumeMirrorTopicsRequest::Response;
using RecoverMirrorTopicsResponse = RecoverMirrorTopicsRequest::Response;

// List.

struct ListClusterMirrorsResponse : AdminResponse {
  static constexpr const Api& kApi = kListClusterMirrorsApi;

  struct Mirror {
    std::string mirror_name;
    std::string source_bootstrap;
    std::string source_cluster_id;
    std::vector<std::string> topic_names;

    void Fields(Codec& c) {
      c.Field(mirror_name);
      c.Field(source_bootstrap);
      c.Field(source_cluster_id);
      c.Field(topic_names);
    }
  };

  std::vector<Mirror> mirrors;

  void Fields(Codec& c) {
    HeadFields(c);
    c.Field(mirrors);
  }
};

struct ListClusterMirrorsRequest {
  static constexpr const Api& kApi = kListClusterMirrorsApi;
  using Response = ListClusterMirrorsResponse;

  // Null lets every mirror pass.
  std::optional<std::vector<std::string>> source_cluster_id_filter;
  std::optional<std::vector<std::string>> mirror_name_filter;
  // Which topics are listed. Null means MIRRORING and PAUSED.
  std::optional<std::vector<std::string>> desired_state_filter;

  void Fields(Codec& c) {
    c.Field(source_cluster_id_filter);
    c.Field(mirror_name_filter);
    c.Field(desired_state_filter);
  }
};

// Describe. A number that is not known is -1.

struct DescribedRange {
  Offset begin;
  Offset end;

  void Fields(Codec& c) {
    c.Field(begin);
    c.Field(end);
  }
};

// See state::StopReport.
struct DescribedStop {
  struct Transaction {
    ProducerId producer_id;
    int16_t producer_epoch = -1;
    Offset first_offset;
    // A stopped partition of this mirror, such as "orders-0", in which the producer has committed
    // since: this transaction may be committed there and aborted here. Empty if there is none.
    // It is final once every partition is writable.
    std::string committed_on;

    void Fields(Codec& c) {
      c.Field(producer_id);
      c.Field(producer_epoch);
      c.Field(first_offset);
      c.Field(committed_on);
    }
  };

  struct Group {
    std::string group_id;
    // -1 for an offset that was committed on this cluster.
    Offset source_offset;
    Offset stored_offset;

    void Fields(Codec& c) {
      c.Field(group_id);
      c.Field(source_offset);
      c.Field(stored_offset);
    }
  };

  // The offset after the last that was mirrored. -1 if the stop came before the log was aligned.
  Offset end_offset;
  // At the last good fetch, and how long ago that is now.
  int64_t lag = -1;
  int64_t lag_age_ms = -1;
  // The lists are bounded; the counts are not.
  std::vector<Transaction> aborted;
  int32_t aborted_count = 0;
  std::vector<Group> clamped;
  int32_t clamped_count = 0;

  void Fields(Codec& c) {
    c.Field(end_offset);
    c.Field(lag);
    c.Field(lag_age_ms);
    c.Field(aborted);
    c.Field(aborted_count);
    c.Field(clamped);
    c.Field(clamped_count);
  }
};

struct DescribedPartition {
  int32_t partition_index = 0;
  // Such as "MIRRORING".
  std::string state;
  std::optional<std::string> error_message;
  // -1 for a failure that waits for `recover`.
  int16_t retry_attempt = 0;
  // The high watermarks of the two logs.
  Offset source_offset;
  Offset destination_offset;
  // Only for a mirror of the request's cluster_id.
  LeaderEpoch last_mirror_epoch;
  Offset last_mirror_offset;

  // Known only while fetches succeed.
  int64_t lag = -1;
  int64_t last_fetch_age_ms = -1;
  // Its leader takes writes from clients.
  bool writable = false;
  std::string waiting_for;
  // See state::PartitionRecord. Once a start is stored, the run before it does not show here.
  std::vector<DescribedRange> lost;
  std::optional<DescribedRange> cut;
  bool suspect = false;
  // See PartitionStatus. The bytes count from 0 again under a new leader.
  int64_t lag_ms = -1;
  int64_t copied_bytes = -1;
  // The last start has aligned the log, so `cut` is all that it cuts.
  bool aligned = false;
  // While the topic's desired state is STOPPED, and at the latest once the partition is.
  std::optional<DescribedStop> stop;

  void Fields(Codec& c) {
    c.Field(partition_index);
    c.Field(state);
    c.Field(error_message);
    c.Field(retry_attempt);
    c.Field(source_offset);
    c.Field(destination_offset);
    c.Field(last_mirror_epoch);
    c.Field(last_mirror_offset);
    c.Tagged(0, lag);
    c.Tagged(1, last_fetch_age_ms);
    c.Tagged(2, writable);
    c.Tagged(3, waiting_for);
    c.Tagged(4, lost);
    c.Tagged(5, cut);
    c.Tagged(6, suspect);
    c.Tagged(7, lag_ms);
    c.Tagged(8, copied_bytes);
    c.Tagged(9, aligned);
    c.Tagged(10, stop);
  }
};

struct DescribedTopic {
  std::string topic_name;
  // Empty while the local topic does not exist.
  std::vector<DescribedPartition> partitions;
  std::string desired_state;
  // It was stopped by a drain.
  bool drained = false;

  void Fields(Codec& c) {
    c.Field(topic_name);
    c.Field(partitions);
    c.Tagged(0, desired_state);
    c.Tagged(1, drained);
  }
};

// See SyncStatus.
struct DescribedSyncStep {
  std::string step;
  int64_t last_success_age_ms = -1;
  std::string error;

  void Fields(Codec& c) {
    c.Field(step);
    c.Field(last_success_age_ms);
    c.Field(error);
  }
};

struct DescribedMirror {
  AdminError error;
  std::string mirror_name;
  std::optional<std::string> source_bootstrap;
  std::optional<std::string> source_cluster_id;
  int32_t authorized_operations = kNoAuthorizedOperations;
  std::vector<DescribedTopic> topics;

  std::vector<DescribedSyncStep> sync_steps;
  // See WeakerPromises().
  std::vector<std::string> weaker_promises;
  std::vector<MirrorSetting> config;
  std::vector<std::string> discovery_patterns;
  // How often a failed partition tries again.
  int16_t retry_attempts_max = -1;

  void Fields(Codec& c) {
    error.InlineFields(c);
    c.Field(mirror_name);
    c.Field(source_bootstrap);
    c.Field(source_cluster_id);
    c.Field(authorized_operations);
    c.Field(topics);
    c.Tagged(0, sync_steps);
    c.Tagged(1, weaker_promises);
    c.Tagged(2, config);
    c.Tagged(3, discovery_patterns);
    c.Tagged(4, retry_attempts_max);
  }
};

struct DescribeClusterMirrorsResponse : AdminResponse {
  static constexpr const Api& kApi = kDescribeClusterMirrorsApi;

  // Mirrors, topics and partitions are in order.
  std::vector<DescribedMirror> mirrors;
  // From the host, about the cluster as a whole.
  std::vector<std::string> warnings;

  void Fields(Codec& c) {
    HeadFields(c);
    c.Field(mirrors);
    c.Tagged(0, warnings);
  }
};

struct DescribeClusterMirrorsRequest {
  static constexpr const Api& kApi = kDescribeClusterMirrorsApi;
  using Response = DescribeClusterMirrorsResponse;

  struct Topic {
    std::string topic_name;
    std::optional<std::vector<int32_t>> partitions;

    void Fields(Codec& c) {
      c.Field(topic_name);
      c.Field(partitions);
    }
  };

  // Null means all.
  std::optional<std::vector<std::string>> mirror_names;
  std::optional<std::vector<Topic>> topics;
  // With neither of these two, topics come without their partitions.
  bool include_mirror_state = true;
  bool include_mirror_offset = true;
  bool include_authorized_operations = false;
  std::optional<std::string> cluster_id;

  void Fields(Codec& c) {
    c.Field(mirror_names);
    c.Field(topics);
    c.Field(include_mirror_state);
    c.Field(include_mirror_offset);
    c.Field(include_authorized_operations);
    c.Field(cluster_id);
  }
};

// What one cluster's mirror asks of another. See SourceClient::LookUpMirrors().

struct LookUpMirrorsResponse : AdminResponse {
  static constexpr const Api& kApi = kLookUpMirrorsApi;

  struct Partition {
    AdminError error;
    LeaderEpoch last_mirror_epoch;
    Offset last_mirror_offset;
    bool unsettled = false;
    std::vector<std::string> upstream;

    void Fields(Codec& c) {
      error.InlineFields(c);
      c.Field(last_mirror_epoch);
      c.Field(last_mirror_offset);
      c.Field(unsettled);
      c.Field(upstream);
    }
  };

  // In the order of the request.
  std::vector<Partition> partitions;

  void Fields(Codec& c) {
    HeadFields(c);
    c.Field(partitions);
  }
};

struct LookUpMirrorsRequest {
  static constexpr const Api& kApi = kLookUpMirrorsApi;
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

// What one engine asks of the others in its cluster, for a describe: their Engine::Status().

struct ReadEngineStatusResponse : AdminResponse {
  static constexpr const Api& kApi = kReadEngineStatusApi;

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
    HeadFields(c);
    c.Field(catalog_version);
    c.Field(mirrors);
  }
};

struct ReadEngineStatusRequest {
  static constexpr const Api& kApi = kReadEngineStatusApi;
  using Response = ReadEngineStatusResponse;

  std::vector<std::string> mirror_names;

  void Fields(Codec& c) { c.Field(mirror_names); }
};

// A request or a response, ready for the carrier.
template <typename Message>
absl::StatusOr<AdminCarrier> Pack(const Message& message) {
  constexpr const Api& kApi = Message::kApi;
  absl::StatusOr<absl::Cord> body = Encode(message, kApi.max_version);
  if (!body.ok()) return body.status();
  return AdminCarrier{kApi.key, kApi.max_version, *std::move(body)};
}

// The response in a reply's carrier, or its error. UNSUPPORTED_VERSION if there is no carrier.
template <typename Response>
absl::StatusOr<Response> UnpackResponse(const std::optional<AdminCarrier>& carrier) {
  if (!carrier) {
    return KafkaError(ErrorCode::kUnsupportedVersion, "the broker has no cluster mirroring");
  }
  if (carrier->request_number != Response::kApi.key) {
    return absl::InvalidArgumentError("the broker answered another request");
  }
  absl::StatusOr<Response> response = Decode<Response>(carrier->body, carrier->version);
  if (response.ok() && response->error.code != ErrorCode::kNone) return response->error.status();
  return response;
}

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_PROTOCOL_MIRROR_ADMIN_H_
