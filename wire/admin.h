// The operator's requests, under the KIP's names. docs/cli.md says what each does and which rights
// it needs.
#ifndef KMIRROR_WIRE_ADMIN_H_
#define KMIRROR_WIRE_ADMIN_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/wire/admin_carrier.h"
#include "kmirror/wire/admin_reports.h"

namespace kmirror::wire {

inline constexpr int32_t kDefaultAdminTimeoutMs = 60'000;
// The protocol's limit on each string.
inline constexpr size_t kAdminStringBytesMax = 32767;

// Create, alter and delete.

struct MirrorResponse {
  // For the operator, such as a setting that has no effect.
  std::vector<std::string> warnings;
};

struct CreateClusterMirrorResponse : MirrorResponse {};
struct AlterClusterMirrorResponse : MirrorResponse {};
struct DeleteClusterMirrorResponse : MirrorResponse {};

struct CreateClusterMirrorRequest {
  using Response = CreateClusterMirrorResponse;

  std::string mirror_name;
  std::vector<MirrorSetting> config;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
  // An earlier attempt may have been applied, so a mirror with just these settings is no error.
  bool repeated = false;
};

struct AlterClusterMirrorRequest {
  using Response = AlterClusterMirrorResponse;

  std::string mirror_name;
  std::vector<MirrorSetting> config;
  // Whether the settings that `config` does not name are removed, or kept.
  bool replace = false;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
  // An earlier attempt may have been applied, so the source is checked even if nothing changes.
  bool repeated = false;
};

struct DeleteClusterMirrorRequest {
  using Response = DeleteClusterMirrorResponse;

  std::string mirror_name;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
};

// Start, stop, pause, resume and recover. Each acts on the topics that it names and those that
// match a pattern. With neither list, all but start act on the whole mirror.

struct MirrorTopicsResponse {
  // One topic's error does not hold up the others.
  std::vector<MirrorTopicResult> topics;
  // Of a start: whatever of the source's this cluster cannot honour, such as a setting.
  std::vector<std::string> warnings;
};

struct StartMirrorTopicsResponse : MirrorTopicsResponse {};
struct StopMirrorTopicsResponse : MirrorTopicsResponse {};
struct PauseMirrorTopicsResponse : MirrorTopicsResponse {};
struct ResumeMirrorTopicsResponse : MirrorTopicsResponse {};
struct RecoverMirrorTopicsResponse : MirrorTopicsResponse {};

struct StartMirrorTopicsRequest {
  using Response = StartMirrorTopicsResponse;

  // As `from_ms`: each partition's end.
  static constexpr int64_t kFromLatest = -1;

  std::string mirror_name;
  std::optional<std::vector<std::string>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
  // The topics that are new here leave out the records from before this time, in Unix milliseconds.
  std::optional<int64_t> from_ms;
};

struct StopMirrorTopicsRequest {
  using Response = StopMirrorTopicsResponse;

  std::string mirror_name;
  std::optional<std::vector<std::string>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
};

struct PauseMirrorTopicsRequest {
  using Response = PauseMirrorTopicsResponse;

  std::string mirror_name;
  std::optional<std::vector<std::string>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
};

struct ResumeMirrorTopicsRequest {
  using Response = ResumeMirrorTopicsResponse;

  std::string mirror_name;
  std::optional<std::vector<std::string>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
};

struct RecoverMirrorTopicsRequest {
  using Response = RecoverMirrorTopicsResponse;

  std::string mirror_name;
  std::optional<std::vector<std::string>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
};

// The dry run of a stop.

struct PlanStopResponse {
  // What a stop would answer.
  std::vector<MirrorTopicResult> topics;
  // Those that it would stop, with only their names and their `rollback`.
  std::vector<DescribedTopic> planned;
};

// Selects topics as a stop does, and needs the same rights. It needs no source, and changes
// nothing.
struct PlanStopRequest {
  using Response = PlanStopResponse;

  std::string mirror_name;
  std::optional<std::vector<std::string>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
};

// The drain: a stop that waits until it would leave nothing behind on the source.

struct DrainMirrorTopicsResponse {
  // What a stop would answer. Unless `stopped`, only the topics that have an error.
  std::vector<MirrorTopicResult> topics;
  // The stop has been stored, and goes on as any other. If not, mirroring goes on.
  bool stopped = false;
  // Why not, in order. There is at least one, unless a topic has an error.
  std::vector<DrainObstacle> moving;
  // Such as a topic that had been stopped before, without a drain.
  std::vector<std::string> warnings;
};

// Selects topics as a stop does, and needs the same rights. It stops all of them or none. It keeps
// nothing between requests, so a caller who shows progress repeats it with a `wait_ms` of 0.
struct DrainMirrorTopicsRequest {
  using Response = DrainMirrorTopicsResponse;

  std::string mirror_name;
  std::optional<std::vector<std::string>> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  // How long the source must stand still. One attempt takes that long.
  int32_t quiet_ms = 2000;
  // It makes one attempt, and then begins others until this has passed.
  int32_t wait_ms = kDefaultAdminTimeoutMs;
  // Must be above `quiet_ms`. Shortly before it, even an attempt that is under way is given up.
  int32_t timeout_ms = kDefaultAdminTimeoutMs;
};

// List.

struct ListClusterMirrorsResponse {
  struct Mirror {
    std::string mirror_name;
    std::string source_bootstrap;
    std::string source_cluster_id;
    std::vector<std::string> topic_names;
  };

  std::vector<Mirror> mirrors;
};

struct ListClusterMirrorsRequest {
  using Response = ListClusterMirrorsResponse;

  // Null lets every mirror pass.
  std::optional<std::vector<std::string>> source_cluster_id_filter;
  std::optional<std::vector<std::string>> mirror_name_filter;
  // Which topics are listed. Null means MIRRORING and PAUSED.
  std::optional<std::vector<std::string>> desired_state_filter;
};

// Describe.

struct DescribeClusterMirrorsResponse {
  // Mirrors, topics and partitions are in order.
  std::vector<DescribedMirror> mirrors;
  // From the host, about the cluster as a whole.
  std::vector<std::string> warnings;
  // Of the topics that the caller may describe, whichever mirrors were asked for.
  std::vector<DescribedGuard> guards;
};

struct DescribeClusterMirrorsRequest {
  using Response = DescribeClusterMirrorsResponse;

  struct Topic {
    std::string topic_name;
    std::optional<std::vector<int32_t>> partitions;
  };

  // Null means all.
  std::optional<std::vector<std::string>> mirror_names;
  std::optional<std::vector<Topic>> topics;
  // With neither of these two, topics come without their partitions.
  bool include_mirror_state = true;
  bool include_mirror_offset = true;
  bool include_authorized_operations = false;
  std::optional<std::string> cluster_id;
};

// These two take each request above. AdminService::Call() and client::AdminClient::Call() use them.

// kInvalidArgument for a string that is too long for the protocol.
template <typename Request>
absl::StatusOr<AdminCarrier> Pack(const Request& request);

// An error of the request as a whole becomes the status, and carries its code (see ErrorCodeOf).
// Unsupported if the reply had no carrier, or the broker does not know the request.
template <typename Request>
absl::StatusOr<typename Request::Response> UnpackResponse(const std::optional<AdminCarrier>& reply);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_ADMIN_H_
