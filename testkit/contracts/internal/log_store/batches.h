// The batches that the checks of LogStore append.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_LOG_STORE_BATCHES_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_LOG_STORE_BATCHES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/testkit/contracts/internal/caller.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit::internal::log_store_checks {

// No batch of the suite has a higher epoch, and the leadership's is above it.
inline constexpr LeaderEpoch kBatchEpochMax(4);
inline constexpr int64_t kTimestampMs = 1'700'000'000'000;
inline constexpr int64_t kProducer = 7;

struct Data {
  int64_t at = 0;
  int count = 1;
  int32_t epoch = 0;
  std::string value = "value";
  int64_t producer = -1;
  int16_t producer_epoch = 0;
  int32_t sequence = 0;
  bool transactional = false;
  std::optional<std::string> key;
};

inline absl::Cord Encode(const Data& data) {
  wire::Batch batch{.base_offset = Offset(data.at), .leader_epoch = LeaderEpoch(data.epoch)};
  if (data.producer >= 0) {
    batch.transactional = data.transactional;
    batch.producer_id = ProducerId(data.producer);
    batch.producer_epoch = data.producer_epoch;
    batch.base_sequence = data.sequence;
  }
  batch.records.assign(data.count,
                       {.timestamp_ms = kTimestampMs, .key = data.key, .value = data.value});
  return absl::Cord(Must(wire::EncodeBatch(batch)));
}

inline absl::Cord Batches(const std::vector<Data>& batches) {
  absl::Cord bytes;
  for (const Data& data : batches) bytes.Append(Encode(data));
  return bytes;
}

inline absl::Cord Control(wire::ControlType type, int64_t at, int64_t producer = -1) {
  return absl::Cord(wire::EncodeControlBatch({.type = type,
                                              .offset = Offset(at),
                                              .leader_epoch = LeaderEpoch(0),
                                              .timestamp_ms = kTimestampMs,
                                              .producer_id = ProducerId(producer),
                                              .producer_epoch = 0,
                                              .coordinator_epoch = 9}));
}

inline std::string BigEndian(uint64_t value, int bytes) {
  std::string out;
  while (bytes-- > 0) out.push_back(static_cast<char>(value >> (8 * bytes)));
  return out;
}

// A message of format v1, with no key.
inline absl::Cord LegacyMessage(int64_t at) {
  const std::string body = BigEndian(1, 1) + BigEndian(0, 1) + BigEndian(kTimestampMs, 8) +
                           BigEndian(~uint64_t{0}, 4) + BigEndian(3, 4) + "old";
  const uint32_t crc = wire::LegacyCrc32(body);
  return absl::Cord(BigEndian(at, 8) + BigEndian(body.size() + 4, 4) + BigEndian(crc, 4) + body);
}

// Offsets 0-1 and 2-4 in epoch 0, and 5 in epoch 2.
inline const std::vector<Data>& ThreeBatches() {
  static const std::vector<Data> batches = {
      {.at = 0, .count = 2}, {.at = 2, .count = 3}, {.at = 5, .epoch = 2}};
  return batches;
}

// Key "a" at offsets 0 and 2, and "b" at 1 and 3.
inline const std::vector<Data>& TwoKeysTwice() {
  static const std::vector<Data> batches = {
      {.at = 0, .key = "a"}, {.at = 1, .key = "b"}, {.at = 2, .key = "a"}, {.at = 3, .key = "b"}};
  return batches;
}

}  // namespace kmirror::testkit::internal::log_store_checks

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_LOG_STORE_BATCHES_H_
