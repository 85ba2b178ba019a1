// A user's SCRAM credential, without its secret, which Kafka never gives out.
#ifndef KMIRROR_WIRE_SCRAM_USER_H_
#define KMIRROR_WIRE_SCRAM_USER_H_

#include <compare>
#include <cstdint>
#include <string>

namespace kmirror {

struct ScramUser {
  // Kafka's numbers.
  enum class Mechanism : int8_t { kUnknown = 0, kSha256 = 1, kSha512 = 2 };

  std::string name;
  Mechanism mechanism = Mechanism::kUnknown;

  friend bool operator==(const ScramUser&, const ScramUser&) = default;
  friend auto operator<=>(const ScramUser&, const ScramUser&) = default;
};

}  // namespace kmirror

#endif  // KMIRROR_WIRE_SCRAM_USER_H_
