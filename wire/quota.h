// A client quota, as kafka-configs.sh sets it.
#ifndef KMIRROR_WIRE_QUOTA_H_
#define KMIRROR_WIRE_QUOTA_H_

#include <compare>
#include <cstdint>
#include <string>

namespace kmirror {

// Whom a quota applies to. It has a user, a client id or both, or else an IP address.
struct QuotaEntity {
  struct Part {
    enum class Kind : int8_t {
      kAbsent = 0,
      // Each that has no quota of its own.
      kDefault = 1,
      kNamed = 2,
    };

    Kind kind = Kind::kAbsent;
    // Empty unless it is named.
    std::string name;

    friend bool operator==(const Part&, const Part&) = default;
    friend auto operator<=>(const Part&, const Part&) = default;
  };

  Part user;
  Part client_id;
  Part ip;

  friend bool operator==(const QuotaEntity&, const QuotaEntity&) = default;
  friend auto operator<=>(const QuotaEntity&, const QuotaEntity&) = default;
};

struct Quota {
  QuotaEntity entity;
  // Such as "producer_byte_rate". An entity has one value for each.
  std::string key;
  // Finite.
  double value = 0;

  friend bool operator==(const Quota&, const Quota&) = default;
  friend auto operator<=>(const Quota&, const Quota&) = default;
};

}  // namespace kmirror

#endif  // KMIRROR_WIRE_QUOTA_H_
