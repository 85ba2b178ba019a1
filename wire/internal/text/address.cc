#include "kmirror/wire/internal/text/address.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace kmirror::internal {
namespace {

// The longest name that DNS allows.
constexpr size_t kHostBytesMax = 255;

}  // namespace

std::optional<Address> Address::Parse(absl::string_view text) {
  const size_t colon = text.rfind(':');
  int port = 0;
  if (colon == absl::string_view::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      !std::in_range<uint16_t>(port)) {
    return std::nullopt;
  }
  absl::string_view host = text.substr(0, colon);
  if (absl::ConsumePrefix(&host, "[") && !absl::ConsumeSuffix(&host, "]")) return std::nullopt;
  const auto legal = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains(".-_:%", c); };
  if (host.size() > kHostBytesMax || !std::ranges::all_of(host, legal)) return std::nullopt;
  return Address{std::string(host), static_cast<uint16_t>(port)};
}

std::optional<Address> Address::Advertised(const std::string& host, int32_t port) {
  if (host.empty() || absl::StrContains(host, '\0') || port < 1 || port > 65535) {
    return std::nullopt;
  }
  return Address{host, static_cast<uint16_t>(port)};
}

std::string Address::ToString() const {
  const std::string name = absl::CHexEscape(host.substr(0, kHostBytesMax));
  return absl::StrContains(host, ':') ? absl::StrCat("[", name, "]:", port)
                                      : absl::StrCat(name, ":", port);
}

}  // namespace kmirror::internal
