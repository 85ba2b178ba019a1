// DescribeClientQuotas: the quotas of users, client ids and IP addresses.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_CLIENT_QUOTAS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_CLIENT_QUOTAS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/quota.h"

namespace kmirror::wire {

struct QuotaEntityPart {
  std::string entity_type;
  std::optional<std::string> entity_name;  // Null for the default.

  void Fields(Codec& c) {
    c.Field(entity_type);
    c.Field(entity_name);
  }
};

inline constexpr std::pair<const char*, QuotaEntity::Part QuotaEntity::*> kQuotaEntityTypes[] = {
    {"user", &QuotaEntity::user}, {"client-id", &QuotaEntity::client_id}, {"ip", &QuotaEntity::ip}};

// None if it is empty, or has a type twice or one that Kafka does not have.
inline std::optional<QuotaEntity> EntityOf(const std::vector<QuotaEntityPart>& parts) {
  using enum QuotaEntity::Part::Kind;
  QuotaEntity entity;
  size_t taken = 0;
  for (const auto& [type, member] : kQuotaEntityTypes) {
    const auto part = std::ranges::find(parts, type, &QuotaEntityPart::entity_type);
    if (part == parts.end()) continue;
    entity.*member = {part->entity_name ? kNamed : kDefault, part->entity_name.value_or("")};
    ++taken;
  }
  return taken > 0 && taken == parts.size() ? std::optional(entity) : std::nullopt;
}

inline std::vector<QuotaEntityPart> PartsOf(const QuotaEntity& entity) {
  using enum QuotaEntity::Part::Kind;
  std::vector<QuotaEntityPart> parts;
  for (const auto& [type, member] : kQuotaEntityTypes) {
    const QuotaEntity::Part& part = entity.*member;
    if (part.kind == kAbsent) continue;
    parts.push_back({type, part.kind == kNamed ? std::optional(part.name) : std::nullopt});
  }
  return parts;
}

inline constexpr Api kDescribeClientQuotasApi = {
    .key = 48, .name = "DescribeClientQuotas", .max_version = 1, .first_flexible = 1};

struct DescribeClientQuotasResponse {
  static constexpr const Api& kApi = kDescribeClientQuotasApi;

  struct Value {
    std::string key;
    double value = 0;

    void Fields(Codec& c) {
      c.Field(key);
      c.Field(value);
    }
  };

  struct Entry {
    std::vector<QuotaEntityPart> entity;
    std::vector<Value> values;

    void Fields(Codec& c) {
      c.Field(entity);
      c.Field(values);
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::optional<std::string> error_message;
  std::vector<Entry> entries;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(error_code);
    c.Field(error_message);
    c.Field(entries);
  }
};

// With its defaults it matches every entity.
struct DescribeClientQuotasRequest {
  static constexpr const Api& kApi = kDescribeClientQuotasApi;
  using Response = DescribeClientQuotasResponse;

  enum class Match : int8_t { kExact = 0, kDefault = 1, kAny = 2 };

  struct Component {
    std::string entity_type;
    Match match_type = Match::kExact;
    std::optional<std::string> match;

    void Fields(Codec& c) {
      c.Field(entity_type);
      c.Field(match_type);
      c.Field(match);
    }
  };

  std::vector<Component> components;
  // An entity may have no other parts.
  bool strict = false;

  void Fields(Codec& c) {
    c.Field(components);
    c.Field(strict);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_CLIENT_QUOTAS_H_
