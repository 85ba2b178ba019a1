// AlterClientQuotas.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_CLIENT_QUOTAS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_CLIENT_QUOTAS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/client_quotas.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

inline constexpr Api kAlterClientQuotasApi = {
    .key = 49, .name = "AlterClientQuotas", .max_version = 1, .first_flexible = 1};

struct AlterClientQuotasResponse {
  static constexpr const Api& kApi = kAlterClientQuotasApi;

  struct Result {
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;
    std::vector<QuotaEntityPart> entity;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(error_message);
      c.Field(entity);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(results);
  }
};

struct AlterClientQuotasRequest {
  static constexpr const Api& kApi = kAlterClientQuotasApi;
  using Response = AlterClientQuotasResponse;

  struct Operation {
    std::string key;
    double value = 0;  // Ignored in a removal.
    bool remove = false;

    void Fields(Codec& c) {
      c.Field(key);
      c.Field(value);
      c.Field(remove);
    }
  };

  struct Entry {
    std::vector<QuotaEntityPart> entity;
    std::vector<Operation> operations;

    void Fields(Codec& c) {
      c.Field(entity);
      c.Field(operations);
    }
  };

  std::vector<Entry> entries;
  bool validate_only = false;

  void Fields(Codec& c) {
    c.Field(entries);
    c.Field(validate_only);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_CLIENT_QUOTAS_H_
