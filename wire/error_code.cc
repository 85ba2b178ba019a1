#include "kmirror/wire/error_code.h"

#include <algorithm>
#include <optional>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace kmirror {
namespace {

using enum ErrorCode;
using enum absl::StatusCode;

constexpr char kPayloadUrl[] = "kmirror/kafka-error-code";

struct Description {
  ErrorCode code;
  absl::string_view name;
  absl::StatusCode kind;
};

constexpr Description kDescriptions[] = {
    {kUnknownServerError, "UNKNOWN_SERVER_ERROR", kUnknown},
    {kNone, "NONE", kOk},
    {kOffsetOutOfRange, "OFFSET_OUT_OF_RANGE", kOutOfRange},
    {kCorruptMessage, "CORRUPT_MESSAGE", kDataLoss},
    {kUnknownTopicOrPartition, "UNKNOWN_TOPIC_OR_PARTITION", kUnavailable},
    {kLeaderNotAvailable, "LEADER_NOT_AVAILABLE", kUnavailable},
    {kNotLeaderOrFollower, "NOT_LEADER_OR_FOLLOWER", kUnavailable},
    {kRequestTimedOut, "REQUEST_TIMED_OUT", kDeadlineExceeded},
    {kBrokerNotAvailable, "BROKER_NOT_AVAILABLE", kUnavailable},
    {kReplicaNotAvailable, "REPLICA_NOT_AVAILABLE", kUnavailable},
    {kMessageTooLarge, "MESSAGE_TOO_LARGE", kInvalidArgument},
    {kOffsetMetadataTooLarge, "OFFSET_METADATA_TOO_LARGE", kInvalidArgument},
    {kCoordinatorLoadInProgress, "COORDINATOR_LOAD_IN_PROGRESS", kUnavailable},
    {kCoordinatorNotAvailable, "COORDINATOR_NOT_AVAILABLE", kUnavailable},
    {kNotCoordinator, "NOT_COORDINATOR", kUnavailable},
    {kInvalidTopic, "INVALID_TOPIC_EXCEPTION", kInvalidArgument},
    {kNotEnoughReplicas, "NOT_ENOUGH_REPLICAS", kUnavailable},
    {kInvalidRequiredAcks, "INVALID_REQUIRED_ACKS", kInvalidArgument},
    {kIllegalGeneration, "ILLEGAL_GENERATION", kFailedPrecondition},
    {kInconsistentGroupProtocol, "INCONSISTENT_GROUP_PROTOCOL", kInvalidArgument},
    {kInvalidGroupId, "INVALID_GROUP_ID", kInvalidArgument},
    {kUnknownMemberId, "UNKNOWN_MEMBER_ID", kFailedPrecondition},
    {kInvalidSessionTimeout, "INVALID_SESSION_TIMEOUT", kInvalidArgument},
    {kRebalanceInProgress, "REBALANCE_IN_PROGRESS", kUnavailable},
    {kTopicAuthorizationFailed, "TOPIC_AUTHORIZATION_FAILED", kPermissionDenied},
    {kGroupAuthorizationFailed, "GROUP_AUTHORIZATION_FAILED", kPermissionDenied},
    {kClusterAuthorizationFailed, "CLUSTER_AUTHORIZATION_FAILED", kPermissionDenied},
    {kUnsupportedSaslMechanism, "UNSUPPORTED_SASL_MECHANISM", kUnauthenticated},
    {kIllegalSaslState, "ILLEGAL_SASL_STATE", kUnauthenticated},
    {kUnsupportedVersion, "UNSUPPORTED_VERSION", kUnimplemented},
    {kTopicAlreadyExists, "TOPIC_ALREADY_EXISTS", kAlreadyExists},
    {kInvalidPartitions, "INVALID_PARTITIONS", kInvalidArgument},
    {kInvalidReplicationFactor, "INVALID_REPLICATION_FACTOR", kInvalidArgument},
    {kInvalidReplicaAssignment, "INVALID_REPLICA_ASSIGNMENT", kInvalidArgument},
    {kInvalidConfig, "INVALID_CONFIG", kInvalidArgument},
    {kInvalidRequest, "INVALID_REQUEST", kInvalidArgument},
    {kUnsupportedForMessageFormat, "UNSUPPORTED_FOR_MESSAGE_FORMAT", kUnimplemented},
    {kPolicyViolation, "POLICY_VIOLATION", kFailedPrecondition},
    {kOutOfOrderSequenceNumber, "OUT_OF_ORDER_SEQUENCE_NUMBER", kFailedPrecondition},
    {kDuplicateSequenceNumber, "DUPLICATE_SEQUENCE_NUMBER", kAlreadyExists},
    {kInvalidProducerEpoch, "INVALID_PRODUCER_EPOCH", kFailedPrecondition},
    {kTransactionalIdAuthorizationFailed, "TRANSACTIONAL_ID_AUTHORIZATION_FAILED",
     kPermissionDenied},
    {kSecurityDisabled, "SECURITY_DISABLED", kUnimplemented},
    {kKafkaStorageError, "KAFKA_STORAGE_ERROR", kUnavailable},
    {kSaslAuthenticationFailed, "SASL_AUTHENTICATION_FAILED", kUnauthenticated},
    {kUnknownProducerId, "UNKNOWN_PRODUCER_ID", kFailedPrecondition},
    {kNonEmptyGroup, "NON_EMPTY_GROUP", kFailedPrecondition},
    {kGroupIdNotFound, "GROUP_ID_NOT_FOUND", kNotFound},
    {kFetchSessionIdNotFound, "FETCH_SESSION_ID_NOT_FOUND", kUnavailable},
    {kInvalidFetchSessionEpoch, "INVALID_FETCH_SESSION_EPOCH", kUnavailable},
    {kFencedLeaderEpoch, "FENCED_LEADER_EPOCH", kAborted},
    {kUnknownLeaderEpoch, "UNKNOWN_LEADER_EPOCH", kUnavailable},
    {kUnsupportedCompressionType, "UNSUPPORTED_COMPRESSION_TYPE", kUnimplemented},
    {kOffsetNotAvailable, "OFFSET_NOT_AVAILABLE", kUnavailable},
    {kMemberIdRequired, "MEMBER_ID_REQUIRED", kFailedPrecondition},
    {kGroupMaxSizeReached, "GROUP_MAX_SIZE_REACHED", kResourceExhausted},
    {kInvalidRecord, "INVALID_RECORD", kInvalidArgument},
    {kUnstableOffsetCommit, "UNSTABLE_OFFSET_COMMIT", kUnavailable},
    {kUnknownTopicId, "UNKNOWN_TOPIC_ID", kUnavailable},
    {kInconsistentTopicId, "INCONSISTENT_TOPIC_ID", kUnavailable},
    {kFetchSessionTopicIdError, "FETCH_SESSION_TOPIC_ID_ERROR", kUnavailable},
    {kFencedStateEpoch, "FENCED_STATE_EPOCH", kFailedPrecondition},
    {kReadOnlyTopic, "READ_ONLY_TOPIC", kFailedPrecondition},
    {kClusterMirrorAlreadyExists, "CLUSTER_MIRROR_ALREADY_EXISTS", kAlreadyExists},
    {kUnknownClusterMirror, "UNKNOWN_CLUSTER_MIRROR", kNotFound},
    {kTopicAlreadyInClusterMirror, "TOPIC_ALREADY_IN_CLUSTER_MIRROR", kAlreadyExists},
    {kTopicNotInClusterMirror, "TOPIC_NOT_IN_CLUSTER_MIRROR", kNotFound},
    {kClusterMirrorAuthorizationFailed, "CLUSTER_MIRROR_AUTHORIZATION_FAILED", kPermissionDenied},
    {kInvalidClusterMirrorState, "INVALID_CLUSTER_MIRROR_STATE", kFailedPrecondition},
    {kMirrorConfigNotAvailable, "MIRROR_CONFIG_NOT_AVAILABLE", kUnavailable},
};

const Description* Describe(ErrorCode code) {
  const auto* found = std::ranges::find(kDescriptions, code, &Description::code);
  return found == std::end(kDescriptions) ? nullptr : found;
}

ErrorCode NearestCode(absl::StatusCode kind) {
  switch (kind) {
    case kOk:
      return kNone;
    case kInvalidArgument:
      return kInvalidRequest;
    case kDeadlineExceeded:
      return kRequestTimedOut;
    case kUnavailable:
      return kBrokerNotAvailable;
    case kAborted:
      return kFencedLeaderEpoch;
    case kDataLoss:
      return kCorruptMessage;
    case kOutOfRange:
      return kOffsetOutOfRange;
    case kUnimplemented:
      return kUnsupportedVersion;
    default:
      return kUnknownServerError;
  }
}

}  // namespace

std::string ErrorName(ErrorCode code) {
  const Description* description = Describe(code);
  return description != nullptr ? std::string(description->name)
                                : absl::StrCat("error ", static_cast<int>(code));
}

std::ostream& operator<<(std::ostream& out, ErrorCode code) { return out << ErrorName(code); }

absl::Status KafkaError(ErrorCode code, std::string message) {
  if (code == kNone) return absl::OkStatus();
  const Description* description = Describe(code);
  absl::Status status(description != nullptr ? description->kind : kUnknown,
                      message.empty() ? ErrorName(code) : message);
  status.SetPayload(kPayloadUrl, absl::Cord(absl::StrCat(static_cast<int>(code))));
  return status;
}

ErrorCode ErrorCodeOf(const absl::Status& status) {
  int number = 0;
  if (const auto payload = status.GetPayload(kPayloadUrl);
      payload && absl::SimpleAtoi(std::string(*payload), &number)) {
    return static_cast<ErrorCode>(number);
  }
  return NearestCode(status.code());
}

}  // namespace kmirror
