// The records of __transaction_state and __consumer_offsets, as far as a mirror needs them. Each
// key and value is a version of 16 bits and then one of these. They are no requests, so have no API
// key.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_COORDINATOR_RECORDS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_COORDINATOR_RECORDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

inline constexpr char kTransactionStateTopic[] = "__transaction_state";
inline constexpr char kConsumerOffsetsTopic[] = "__consumer_offsets";

inline constexpr Api kTransactionLogKeyApi = {.key = -1, .name = "TransactionLogKey"};

struct TransactionLogKey {
  static constexpr const Api& kApi = kTransactionLogKeyApi;
  std::string transactional_id;

  void Fields(Codec& c) { c.Field(transactional_id); }
};

inline constexpr Api kTransactionLogValueApi = {
    .key = -1, .name = "TransactionLogValue", .max_version = 1, .first_flexible = 1};

struct TransactionLogValue {
  static constexpr const Api& kApi = kTransactionLogValueApi;

  enum class Status : int8_t {
    kEmpty = 0,
    kOngoing = 1,
    kPrepareCommit = 2,
    kPrepareAbort = 3,
    kCompleteCommit = 4,
    kCompleteAbort = 5,
  };

  struct Topic {
    std::string name;
    std::vector<int32_t> partitions;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(partitions);
    }
  };

  ProducerId producer_id;
  int16_t producer_epoch = -1;
  int32_t timeout_ms = 0;
  Status status = Status::kEmpty;
  std::vector<Topic> topics;
  int64_t last_update_ms = -1;
  int64_t start_ms = -1;
  int16_t transaction_version = 0;

  void Fields(Codec& c) {
    c.Field(producer_id);
    c.Field(producer_epoch);
    c.Field(timeout_ms);
    c.Field(status);
    c.Field(topics);
    c.Field(last_update_ms);
    c.Field(start_ms);
    c.Tagged(2, transaction_version, Since(1));
  }
};

// A key of a higher version is that of another kind of record, such as a group's members.
inline constexpr Api kOffsetCommitKeyApi = {.key = -1, .name = "OffsetCommitKey", .max_version = 1};

struct OffsetCommitKey {
  static constexpr const Api& kApi = kOffsetCommitKeyApi;
  std::string group;
  std::string topic;
  int32_t partition = 0;

  void Fields(Codec& c) {
    c.Field(group);
    c.Field(topic);
    c.Field(partition);
  }
};

// Without the expiry time that follows in version 1.
inline constexpr Api kOffsetCommitValueApi = {
    .key = -1, .name = "OffsetCommitValue", .max_version = 4, .first_flexible = 4};

struct OffsetCommitValue {
  static constexpr const Api& kApi = kOffsetCommitValueApi;
  Offset offset;
  LeaderEpoch leader_epoch;
  std::string metadata;
  int64_t commit_ms = -1;

  void Fields(Codec& c) {
    c.Field(offset);
    c.Field(leader_epoch, Since(3));
    c.Field(metadata);
    c.Field(commit_ms);
  }
};

// Fails with kUnimplemented for a version that `Message` lacks, or else as Decode() does.
template <typename Message>
absl::StatusOr<Message> DecodeVersioned(absl::string_view bytes) {
  if (bytes.size() < 2) {
    return absl::InvalidArgumentError(absl::StrCat(Message::kApi.name, " has no version"));
  }
  const auto version =
      static_cast<int16_t>(static_cast<uint8_t>(bytes[0]) << 8 | static_cast<uint8_t>(bytes[1]));
  if (!Message::kApi.Has(version)) {
    return absl::UnimplementedError(
        absl::StrCat(Message::kApi.name, " has version ", version, ", which is unknown"));
  }
  return Decode<Message>(absl::Cord(bytes.substr(2)), version);
}

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_COORDINATOR_RECORDS_H_
