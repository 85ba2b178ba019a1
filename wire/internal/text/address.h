// Where a broker listens.
#ifndef KMIRROR_WIRE_INTERNAL_TEXT_ADDRESS_H_
#define KMIRROR_WIRE_INTERNAL_TEXT_ADDRESS_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace kmirror::internal {

struct Address {
  // Reads HOST:PORT as Kafka does: the brackets around an IPv6 host may be left out. The host may
  // be empty and the port 0, which mean something only to a listener.
  static std::optional<Address> Parse(absl::string_view text);
  // What a broker advertises, if that can be connected to.
  static std::optional<Address> Advertised(const std::string& host, int32_t port);

  // "host:9092" or "[::1]:9092". It is fit for a message, whatever host a broker has advertised.
  std::string ToString() const;

  friend auto operator<=>(const Address&, const Address&) = default;

  std::string host;
  uint16_t port = 0;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_WIRE_INTERNAL_TEXT_ADDRESS_H_
