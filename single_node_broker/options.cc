#include "kmirror/single_node_broker/options.h"

#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kmirror/settings.h"

namespace kmirror::broker {
namespace {

constexpr int64_t kInt32Max = std::numeric_limits<int32_t>::max();

absl::Status Expected(absl::string_view what, absl::string_view text) {
  return absl::InvalidArgumentError(
      absl::StrCat("expected ", what, ", not \"", absl::CHexEscape(text), "\""));
}

template <typename Number>
absl::Status ParseNumber(absl::string_view text, int64_t min, int64_t max, Number& out) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number) || number < min || number > max) {
    return Expected(absl::StrCat("a whole number from ", min, " to ", max), text);
  }
  out = static_cast<Number>(number);
  return absl::OkStatus();
}

absl::Status ParseBool(absl::string_view text, bool& out) {
  out = absl::EqualsIgnoreCase(text, "true");
  if (out || absl::EqualsIgnoreCase(text, "false")) return absl::OkStatus();
  return Expected("true or false", text);
}

absl::Status ParseListener(absl::string_view text, std::optional<Address>& out) {
  const absl::StatusOr<Address> address = Address::Parse(absl::StripPrefix(text, "PLAINTEXT://"));
  if (!address.ok() || address->port == 0) return Expected("one PLAINTEXT://HOST:PORT", text);
  out = *address;
  return absl::OkStatus();
}

absl::Status ParseAddress(absl::string_view text, std::optional<Address>& out) {
  const absl::StatusOr<Address> address = Address::Parse(text);
  if (address.ok()) out = *address;
  return address.status();
}

absl::Status ParseText(absl::string_view text, std::string& out) {
  out = std::string(text);
  return absl::OkStatus();
}

// Nothing if the key is not the broker's own.
std::optional<absl::Status> ApplyOwn(absl::string_view key, absl::string_view text,
                                     BrokerOptions& to) {
  if (key == "advertised.listeners") return ParseListener(text, to.advertised);
  if (key == "auto.create.topics.enable") return ParseBool(text, to.auto_create_topics);
  if (key == "cluster.id") return ParseText(text, to.disk.cluster_id);
  if (key == "log.segment.bytes") return ParseNumber(text, 1024, kInt32Max, to.disk.segment_bytes);
  if (key == "max.connections") return ParseNumber(text, 1, kInt32Max, to.connections_max);
  if (key == "metrics.listen") return ParseAddress(text, to.metrics);
  if (key == "node.id") return ParseNumber(text, 0, kInt32Max, to.node_id);
  if (key == "num.io.threads") return ParseNumber(text, 1, 64, to.disk.log_threads);
  if (key == "num.partitions")
    return ParseNumber(text, 1, kNewPartitionsMax, to.default_partitions);
  if (key == "socket.request.max.bytes") {
    return ParseNumber(text, 1024, kInt32Max, to.limits.max_frame_bytes);
  }
  return std::nullopt;
}

// The engine refuses a value that makes no sense only for a key that it reads.
bool IsEngineSetting(const std::string& key) { return !ParseEngineOptions({{key, "?"}}).ok(); }

}  // namespace

absl::StatusOr<Address> Address::Parse(absl::string_view text) {
  const size_t colon = text.rfind(':');
  absl::string_view host = text.substr(0, colon);
  const bool bracketed = absl::StartsWith(host, "[") && absl::EndsWith(host, "]");
  if (bracketed) host = host.substr(1, host.size() - 2);

  Address address;
  if (colon == absl::string_view::npos || (!bracketed && absl::StrContains(host, ':')) ||
      host.size() > 255 || !ParseNumber(text.substr(colon + 1), 0, 65535, address.port).ok()) {
    return Expected("HOST:PORT, with a port from 0 to 65535", text);
  }
  if (!host.empty()) address.host = std::string(host);
  return address;
}

std::string Address::ToString() const {
  return absl::StrContains(host, ':') ? absl::StrCat("[", host, "]:", port)
                                      : absl::StrCat(host, ":", port);
}

absl::StatusOr<std::vector<std::string>> ApplySettings(const Properties& settings,
                                                       BrokerOptions& options) {
  const absl::StatusOr<EngineOptions> engine = ParseEngineOptions(settings);
  if (!engine.ok()) return engine.status();
  options.engine = *engine;
  const auto allowed = client::ParseAllowList(settings);
  if (!allowed.ok()) return allowed.status();
  options.allowed = allowed->value_or(options.allowed);

  std::vector<std::string> unused;
  for (const auto& [key, value] : settings) {
    const absl::string_view text = absl::StripAsciiWhitespace(value);
    const std::optional<absl::Status> own = ApplyOwn(key, text, options);
    if (own && !own->ok())
      return absl::InvalidArgumentError(absl::StrCat(key, ": ", own->message()));
    if (own || key == client::kCredentialDirsKey || IsEngineSetting(key)) {
      options.settings[key] = std::string(text);
    } else {
      unused.push_back(key);
    }
  }
  return unused;
}

}  // namespace kmirror::broker
