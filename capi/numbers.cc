// The numbers that kmirror.h repeats from Kafka and the KIP.
#include <cstdint>

#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/state/partition_state.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/admin_carrier.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/quota.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/scram_user.h"

namespace kmirror::capi {

using state::PartitionState;

static_assert(Same(KMIRROR_STATE_UNKNOWN, PartitionState::kUnknown));
static_assert(Same(KMIRROR_STATE_LOG_ALIGNMENT, PartitionState::kLogAlignment));
static_assert(Same(KMIRROR_STATE_EPOCH_FENCING, PartitionState::kEpochFencing));
static_assert(Same(KMIRROR_STATE_ULE_RECOVERY, PartitionState::kUleRecovery));
static_assert(Same(KMIRROR_STATE_MIRRORING, PartitionState::kMirroring));
static_assert(Same(KMIRROR_STATE_PAUSING, PartitionState::kPausing));
static_assert(Same(KMIRROR_STATE_PAUSED, PartitionState::kPaused));
static_assert(Same(KMIRROR_STATE_STOPPING, PartitionState::kStopping));
static_assert(Same(KMIRROR_STATE_STOPPED, PartitionState::kStopped));
static_assert(Same(KMIRROR_STATE_FAILED, PartitionState::kFailed));
static_assert(Same(KMIRROR_STATE_FAILED, state::kPartitionStates.back()));

static_assert(Same(KMIRROR_CONTROL_ABORT, wire::ControlType::kAbort));
static_assert(Same(KMIRROR_CONTROL_COMMIT, wire::ControlType::kCommit));
static_assert(Same(KMIRROR_CONTROL_PID_RESET, wire::ControlType::kMirrorPidReset));

static_assert(Same(KMIRROR_KAFKA_NOT_LEADER_OR_FOLLOWER, ErrorCode::kNotLeaderOrFollower));
static_assert(Same(KMIRROR_KAFKA_REQUEST_TIMED_OUT, ErrorCode::kRequestTimedOut));
static_assert(Same(KMIRROR_KAFKA_NOT_ENOUGH_REPLICAS, ErrorCode::kNotEnoughReplicas));
static_assert(Same(KMIRROR_KAFKA_UNSUPPORTED_FOR_MESSAGE_FORMAT,
                   ErrorCode::kUnsupportedForMessageFormat));
static_assert(Same(KMIRROR_KAFKA_POLICY_VIOLATION, ErrorCode::kPolicyViolation));
static_assert(Same(KMIRROR_KAFKA_READ_ONLY_TOPIC, ErrorCode::kReadOnlyTopic));

static_assert(Same(KMIRROR_ADMIN_TAG, wire::kAdminCarrierTag));
static_assert(Same(KMIRROR_RESOURCE_CLUSTER_MIRROR, Acl::Resource::kClusterMirror));

static_assert(Same(KMIRROR_QUOTA_ABSENT, QuotaEntity::Part::Kind::kAbsent));
static_assert(Same(KMIRROR_QUOTA_DEFAULT, QuotaEntity::Part::Kind::kDefault));
static_assert(Same(KMIRROR_QUOTA_NAMED, QuotaEntity::Part::Kind::kNamed));
static_assert(Same(KMIRROR_SCRAM_SHA_256, ScramUser::Mechanism::kSha256));
static_assert(Same(KMIRROR_SCRAM_SHA_512, ScramUser::Mechanism::kSha512));

}  // namespace kmirror::capi

kmirror_slice kmirror_state_name(kmirror_state state) {
  using kmirror::state::PartitionState;
  return kmirror::capi::ToC(Name(kmirror::capi::StateOf(state).value_or(PartitionState::kUnknown)));
}

int16_t kmirror_gate_error(kmirror_gate gate) {
  if (gate == KMIRROR_GATE_NONE) return 0;
  return gate == KMIRROR_GATE_STOPPED ? KMIRROR_KAFKA_NOT_LEADER_OR_FOLLOWER
                                      : KMIRROR_KAFKA_POLICY_VIOLATION;
}
