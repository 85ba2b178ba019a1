// The steps of a switchover and of synchronous mirroring. A tool sends them to the destination and
// to the source, and each may be repeated. docs/switchover.md and docs/synchronous.md give their
// order.
#ifndef KMIRROR_WIRE_INTERNAL_CLAIM_REQUESTS_H_
#define KMIRROR_WIRE_INTERNAL_CLAIM_REQUESTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/claims.h"
#include "kmirror/wire/internal/admin_layouts.h"
#include "kmirror/wire/internal/naming.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

struct ClaimedTopic {
  std::string topic_name;
  Switchover switchover;
  // These two are only in the destination's answer.
  bool stopped = false;
  bool synchronous = false;

  void Fields(Codec& c) {
    c.Field(topic_name);
    c.Inline(switchover);
    c.Field(stopped);
    c.Field(synchronous);
  }
};

struct PartitionEnd {
  std::string topic_name;
  int32_t partition_index = 0;
  Offset end;

  void Fields(Codec& c) {
    c.Field(topic_name);
    c.Field(partition_index);
    c.Field(end);
  }
};

// To the destination.

// The mirror and its selected topics, once the step has been taken.
struct ClaimsResponse {
  std::string cluster_id;
  std::string source_cluster_id;
  std::string source_bootstrap;
  // The step has seen every claim up to this id.
  ClaimId seen;
  Synchronous synchronous;
  std::vector<ClaimedTopic> topics;
  // See state::MirrorRecord.
  std::vector<std::string> switched_patterns;
  // Why a promotion has not happened.
  std::vector<DrainObstacle> moving;
  std::vector<std::string> warnings;
  // Every name in this response is the destination's.
  Naming naming;

  void Fields(Codec& c) {
    c.Field(cluster_id);
    c.Field(source_cluster_id);
    c.Field(source_bootstrap);
    c.Field(seen);
    c.Field(synchronous);
    c.Field(topics);
    c.Field(switched_patterns);
    c.Field(moving);
    c.Field(warnings);
    c.Tagged(0, naming.local_prefix);
    c.Tagged(1, naming.source_prefix);
  }
};

// Selects topics as a stop does, and needs the same rights. One topic's error fails the request.
// Beside the ACL that closes a topic, a switchover denies Write to this principal, followed by its
// destination's cluster id. That keeps a switchover to any other cluster away.
inline constexpr const char* kSwitchoverPrincipal = "User:kmirror-switchover-";

struct SwitchoverRequest {
  using Response = ClaimsResponse;

  enum class Step : int8_t {
    kLook = 0,
    // For `topics`, with their fence and reverse.
    kBegin = 1,
    // One attempt at a drain that stops `topics`, if they still have those ids.
    kPromote = 2,
    // The reverse mirror of `topics` runs.
    kFinish = 3,
    kAbandon = 4,
    // The source has reopened `topics`.
    kForget = 5,
    // Syncs the source's topics, and gives those that would hold a drain up.
    kCheck = 6,
  };

  Step step = Step::kLook;
  std::string mirror_name;
  std::optional<std::vector<std::string>> topic_patterns;
  std::vector<ClaimedTopic> topics;
  // For kPromote: where a write gate has closed each log, or else how long the source must be idle.
  std::vector<PartitionEnd> ends;
  int32_t quiet_ms = 0;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(step);
    c.Field(mirror_name);
    c.Field(topic_patterns);
    c.Field(topics);
    c.Field(ends);
    c.Field(quiet_ms);
    c.Field(timeout_ms);
  }
};

// Needs the rights of a stop of the whole mirror.
struct SynchronousRequest {
  using Response = ClaimsResponse;

  enum class Step : int8_t {
    kLook = 0,
    // Takes the claim's `token` and `transactions`, unless such a claim stands.
    kBegin = 1,
    // The source holds `topic_names` for the claim's `id` since its `source_version`, and has been
    // confirmed all that it had acknowledged before.
    kPromise = 2,
    kEnd = 3,
    // The source has released the claim with that `id`.
    kForget = 4,
  };

  Step step = Step::kLook;
  std::string mirror_name;
  Synchronous claim;
  std::vector<std::string> topic_names;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(step);
    c.Field(mirror_name);
    c.Field(claim);
    c.Field(topic_names);
    c.Field(timeout_ms);
  }
};

// To the source.

struct GuardTopicsResponse {
  // Of the source's catalog.
  int64_t version = -1;
  // Why the step has to be repeated.
  std::vector<DrainObstacle> moving;
  // Of a fence that is complete.
  std::vector<PartitionEnd> ends;
  // Those that the step has reopened or released.
  std::vector<std::string> topic_names;
  std::vector<std::string> warnings;

  void Fields(Codec& c) {
    c.Field(version);
    c.Field(moving);
    c.Field(ends);
    c.Field(topic_names);
    c.Field(warnings);
  }
};

// Needs Alter on the cluster. One topic's error fails the request.
struct GuardTopicsRequest {
  using Response = GuardTopicsResponse;

  enum class Step : int8_t {
    // Whether kFence, kHold and kReverse would be accepted. It changes nothing.
    kCheck = 0,
    // Closes `topics` and ends their transactions. With a reverse, it then refuses markers too.
    kFence = 1,
    // Reopens `topics`, or else those of `topic_patterns`, unless a claim after `seen` closed them.
    kLift = 2,
    // Replaces the fences of `topics` by a start of their reverse, which is to discover
    // `topic_patterns`.
    kReverse = 3,
    // Makes `topics` wait for `synchronous`.
    kHold = 4,
    // The opposite, which selects as kLift does.
    kRelease = 5,
    // The same for all of the mirror's topics but `topics`, be they deleted or not.
    kReleaseOthers = 6,
  };

  Step step = Step::kCheck;
  // Both are empty if the source's operator forces a kLift or a kRelease.
  std::string source_cluster_id;
  std::string cluster_id;
  std::string mirror_name;
  std::vector<ClaimedTopic> topics;
  std::optional<std::vector<std::string>> topic_patterns;
  ClaimId seen;
  Synchronous synchronous;
  int32_t timeout_ms = kDefaultAdminTimeoutMs;

  void Fields(Codec& c) {
    c.Field(step);
    c.Field(source_cluster_id);
    c.Field(cluster_id);
    c.Field(mirror_name);
    c.Field(topics);
    c.Field(topic_patterns);
    c.Field(seen);
    c.Field(synchronous);
    c.Field(timeout_ms);
  }
};

// What the engine that takes such a step asks of the others: how the partitions stand that they
// lead.

struct CheckGuardsResponse {
  struct Partition {
    PartitionEnd log;
    LeaderEpoch leader_epoch;
    // Empty if the guard is in full effect.
    std::string obstacle;

    void Fields(Codec& c) {
      c.Inline(log);
      c.Field(leader_epoch);
      c.Field(obstacle);
    }
  };

  std::vector<Partition> partitions;
  // Those whose transactions cannot go on.
  std::vector<ProducerId> blocked;

  void Fields(Codec& c) {
    c.Field(partitions);
    c.Field(blocked);
  }
};

struct CheckGuardsRequest {
  using Response = CheckGuardsResponse;

  // An engine whose catalog is older answers for no partition.
  int64_t version = -1;
  std::vector<std::string> topic_names;
  // Whether it is their fence that is to be in effect, or their hold.
  bool of_fence = false;
  // The engine's broker is first to abort these producers' transactions, if it coordinates them.
  std::vector<ProducerId> aborted;

  void Fields(Codec& c) {
    c.Field(version);
    c.Field(topic_names);
    c.Field(of_fence);
    c.Field(aborted);
  }
};

// See SourceClient::Confirm().

struct ConfirmResponse {
  int64_t version = -1;
  // A ConfirmAnswer::Verdict for each partition.
  std::vector<int8_t> verdicts;

  void Fields(Codec& c) {
    c.Field(version);
    c.Field(verdicts);
  }
};

struct ConfirmRequest {
  using Response = ConfirmResponse;

  struct Partition {
    PartitionEnd log;
    TopicId topic_id;
    LeaderEpoch leader_epoch;

    void Fields(Codec& c) {
      c.Inline(log);
      c.Field(topic_id);
      c.Field(leader_epoch);
    }
  };

  int64_t token = 0;
  std::vector<Partition> partitions;

  void Fields(Codec& c) {
    c.Field(token);
    c.Field(partitions);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_CLAIM_REQUESTS_H_
