// DescribeConfigs: the settings of topics, groups and brokers.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_CONFIGS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_CONFIGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

enum class ConfigResourceType : int8_t {
  kUnknown = 0,
  kTopic = 2,
  kBroker = 4,
  kGroup = 32,
  kClusterMirror = 64
};

// Where a value comes from.
enum class ConfigSource : int8_t {
  kUnknown = 0,
  kTopic = 1,
  kDynamicBroker = 2,
  kDynamicDefaultBroker = 3,
  kStaticBroker = 4,
  kDefault = 5,
  kGroup = 8,
  kClusterMirror = 9,
};

inline constexpr Api kDescribeConfigsApi = {
    .key = 32, .name = "DescribeConfigs", .min_version = 1, .max_version = 4, .first_flexible = 4};

struct DescribeConfigsResponse {
  static constexpr const Api& kApi = kDescribeConfigsApi;

  struct Synonym {
    std::string name;
    std::optional<std::string> value;
    ConfigSource source = ConfigSource::kUnknown;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(value);
      c.Field(source);
    }
  };

  struct Config {
    std::string name;
    std::optional<std::string> value;  // Null if sensitive.
    bool read_only = false;
    ConfigSource config_source = ConfigSource::kUnknown;
    bool is_sensitive = false;
    std::vector<Synonym> synonyms;
    int8_t config_type = 0;
    std::optional<std::string> documentation;

    void Fields(Codec& c) {
      c.Field(name);
      c.Field(value);
      c.Field(read_only);
      c.Field(config_source);
      c.Field(is_sensitive);
      c.Field(synonyms);
      c.Field(config_type, Since(3));
      c.Field(documentation, Since(3));
    }
  };

  struct Result {
    ErrorCode error_code = ErrorCode::kNone;
    std::optional<std::string> error_message;
    ConfigResourceType resource_type = ConfigResourceType::kUnknown;
    std::string resource_name;
    std::vector<Config> configs;

    void Fields(Codec& c) {
      c.Field(error_code);
      c.Field(error_message);
      c.Field(resource_type);
      c.Field(resource_name);
      c.Field(configs);
    }
  };

  int32_t throttle_time_ms = 0;
  std::vector<Result> results;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(results);
  }
};

struct DescribeConfigsRequest {
  static constexpr const Api& kApi = kDescribeConfigsApi;
  using Response = DescribeConfigsResponse;

  struct Resource {
    ConfigResourceType resource_type = ConfigResourceType::kUnknown;
    std::string resource_name;
    std::optional<std::vector<std::string>> configuration_keys;  // Null asks for every key.

    void Fields(Codec& c) {
      c.Field(resource_type);
      c.Field(resource_name);
      c.Field(configuration_keys);
    }
  };

  std::vector<Resource> resources;
  bool include_synonyms = false;
  bool include_documentation = false;

  void Fields(Codec& c) {
    c.Field(resources);
    c.Field(include_synonyms);
    c.Field(include_documentation, Since(3));
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_CONFIGS_H_
