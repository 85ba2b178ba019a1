// Produce and InitProducerId: how clients write.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_PRODUCE_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_PRODUCE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

// librdkafka compresses only for a broker whose range begins at v0.
inline constexpr Api kProduceApi = {
    .key = 0, .name = "Produce", .min_version = 0, .max_version = 9, .first_flexible = 9};

struct ProduceResponse {
  static constexpr const Api& kApi = kProduceApi;

  struct RecordError {
    int32_t batch_index = 0;
    std::optional<std::string> error_message;

    void Fields(Codec& c) {
      c.Field(batch_index);
      c.Field(error_message);
    }
  };

  struct Partition {
    int32_t index = 0;
    ErrorCode error_code = ErrorCode::kNone;
    Offset base_offset;
    int64_t log_append_time_ms = -1;
    Offset log_start_offset;
    std::vector<RecordError> record_errors;
    std::optional<std::string> error_message;

    void Fields(Codec& c) {
      c.Field(index);
      c.Field(error_code);
      c.Field(base_offset);
      c.Field(log_append_time_ms, Since(2));
      c.Field(log_start_offset, Since(5));
      c.Field(record_errors, Since(8));
      c.Field(error_message, Since(8));
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(partitions);
    }
  };

  std::vector<Topic> topics;
  int32_t throttle_time_ms = 0;

  void Fields(Codec& c) {
    c.Field(topics);
    c.Field(throttle_time_ms, Since(1));
  }
};

struct ProduceRequest {
  static constexpr const Api& kApi = kProduceApi;
  using Response = ProduceResponse;

  struct Partition {
    int32_t index = 0;
    absl::Cord records;

    void Fields(Codec& c) {
      c.Field(index);
      c.Field(records);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(partitions);
    }
  };

  std::optional<std::string> transactional_id;
  int16_t acks = -1;  // With 0, no response is sent.
  int32_t timeout_ms = 30000;
  std::vector<Topic> topics;

  void Fields(Codec& c) {
    c.Field(transactional_id, Since(3));
    c.Field(acks);
    c.Field(timeout_ms);
    c.Field(topics);
  }
};

inline constexpr Api kInitProducerIdApi = {
    .key = 22, .name = "InitProducerId", .min_version = 0, .max_version = 4, .first_flexible = 2};

struct InitProducerIdResponse {
  static constexpr const Api& kApi = kInitProducerIdApi;

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  ProducerId producer_id;
  int16_t producer_epoch = -1;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(error_code);
    c.Field(producer_id);
    c.Field(producer_epoch);
  }
};

struct InitProducerIdRequest {
  static constexpr const Api& kApi = kInitProducerIdApi;
  using Response = InitProducerIdResponse;

  std::optional<std::string> transactional_id;
  int32_t transaction_timeout_ms = 0;
  ProducerId producer_id;
  int16_t producer_epoch = -1;

  void Fields(Codec& c) {
    c.Field(transactional_id);
    c.Field(transaction_timeout_ms);
    c.Field(producer_id, Since(3));
    c.Field(producer_epoch, Since(3));
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_PRODUCE_H_
