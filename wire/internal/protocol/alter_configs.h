// IncrementalAlterConfigs: changes to single settings.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_CONFIGS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_CONFIGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/describe_configs.h"

namespace kmirror::wire {

// The last two add items to a list, and take them out.
enum class ConfigOperation : int8_t { kSet = 0, kDelete = 1, kAppend = 2, kSubtract = 3 };

inline constexpr Api kIncrementalAlterConfigsApi = {.key = 44,
                                                    .name = "IncrementalAlterConfigs",
                                                    .min_version = 0,
                                                    .max_version = 1,
                                                    .first_flexible = 1};

struct IncrementalAlterConfigsResponse {
  static constexpr const Api& kApi = kIncrementalAlterConfigsApi;

  struct Result {
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;
    ConfigResourceType resource_type = ConfigResourceType::kUnknown;
    std::string resource_name;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(error_message);
      c.Field(resource_type);
      c.Field(resource_name);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(results);
  }
};

struct IncrementalAlterConfigsRequest {
  static constexpr const Api& kApi = kIncrementalAlterConfigsApi;
  using Response = IncrementalAlterConfigsResponse;

  struct Config {
    std::string name;
    ConfigOperation operation = ConfigOperation::kSet;
    std::optional<std::string> value;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(operation);
      c.Field(value);
    }
  };

  struct Resource {
    ConfigResourceType resource_type = ConfigResourceType::kUnknown;
    std::string resource_name;
    std::vector<Config> configs;

    void Fields(Codec& c) {
      c.Field(resource_type);
      c.Field(resource_name);
      c.Field(configs);
    }
  };

  std::vector<Resource> resources;
  bool validate_only = false;

  void Fields(Codec& c) {
    c.Field(resources);
    c.Field(validate_only);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_ALTER_CONFIGS_H_
