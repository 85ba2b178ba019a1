// Kafka's error codes, and the KIP's.
#ifndef KMIRROR_WIRE_ERROR_CODE_H_
#define KMIRROR_WIRE_ERROR_CODE_H_

#include <cstdint>
#include <ostream>
#include <string>

#include "absl/status/status.h"

namespace kmirror {

// The codes that this project reads or writes. A peer may send any other number.
enum class ErrorCode : int16_t {
  kUnknownServerError = -1,
  kNone = 0,
  kOffsetOutOfRange = 1,
  kCorruptMessage = 2,
  kUnknownTopicOrPartition = 3,
  kLeaderNotAvailable = 5,
  kNotLeaderOrFollower = 6,
  kRequestTimedOut = 7,
  kBrokerNotAvailable = 8,
  kReplicaNotAvailable = 9,
  kMessageTooLarge = 10,
  kOffsetMetadataTooLarge = 12,
  kCoordinatorLoadInProgress = 14,
  kCoordinatorNotAvailable = 15,
  kNotCoordinator = 16,
  kInvalidTopic = 17,
  kNotEnoughReplicas = 19,
  kInvalidRequiredAcks = 21,
  kIllegalGeneration = 22,
  kInconsistentGroupProtocol = 23,
  kInvalidGroupId = 24,
  kUnknownMemberId = 25,
  kInvalidSessionTimeout = 26,
  kRebalanceInProgress = 27,
  kTopicAuthorizationFailed = 29,
  kGroupAuthorizationFailed = 30,
  kClusterAuthorizationFailed = 31,
  kUnsupportedSaslMechanism = 33,
  kIllegalSaslState = 34,
  kUnsupportedVersion = 35,
  kTopicAlreadyExists = 36,
  kInvalidPartitions = 37,
  kInvalidReplicationFactor = 38,
  kInvalidReplicaAssignment = 39,
  kInvalidConfig = 40,
  kInvalidRequest = 42,
  kUnsupportedForMessageFormat = 43,
  kPolicyViolation = 44,
  kOutOfOrderSequenceNumber = 45,
  kDuplicateSequenceNumber = 46,
  kInvalidProducerEpoch = 47,
  kTransactionalIdAuthorizationFailed = 53,
  kSecurityDisabled = 54,
  kKafkaStorageError = 56,
  kSaslAuthenticationFailed = 58,
  kUnknownProducerId = 59,
  kNonEmptyGroup = 68,
  kGroupIdNotFound = 69,
  kFetchSessionIdNotFound = 70,
  kInvalidFetchSessionEpoch = 71,
  kFencedLeaderEpoch = 74,
  kUnknownLeaderEpoch = 75,
  kUnsupportedCompressionType = 76,
  kOffsetNotAvailable = 78,
  kMemberIdRequired = 79,
  kGroupMaxSizeReached = 81,
  kInvalidRecord = 87,
  kUnstableOffsetCommit = 88,
  kUnknownTopicId = 100,
  kInconsistentTopicId = 103,
  kFetchSessionTopicIdError = 106,
  kFencedStateEpoch = 124,
  kReadOnlyTopic = 137,
  kClusterMirrorAlreadyExists = 138,
  kUnknownClusterMirror = 139,
  kTopicAlreadyInClusterMirror = 140,
  kTopicNotInClusterMirror = 141,
  kClusterMirrorAuthorizationFailed = 142,
  kInvalidClusterMirrorState = 143,
  kMirrorConfigNotAvailable = 144,
};

// Kafka's name for the code, such as "OFFSET_OUT_OF_RANGE", or "error 999" for one not listed.
std::string ErrorName(ErrorCode code);
std::ostream& operator<<(std::ostream& out, ErrorCode code);

// A status that carries `code`. Its kind follows from the code: what Kafka's clients retry is
// kUnavailable. The message defaults to the code's name. kNone gives OK.
absl::Status KafkaError(ErrorCode code, std::string message = {});

// The code that `status` carries, or else the nearest one for its kind.
ErrorCode ErrorCodeOf(const absl::Status& status);

}  // namespace kmirror

#endif  // KMIRROR_WIRE_ERROR_CODE_H_
