#include "kmirror/single_node_broker/options.h"

#include <limits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kmirror/internal/config/engine_settings.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::broker {
namespace {

using internal::Quote;
using internal::SettingReader;

void ReadAdvertised(SettingReader& reader, std::optional<Address>& target) {
  constexpr char kKey[] = "advertised.listeners";
  if (!reader.Has(kKey)) return;
  const absl::string_view text = reader.Text(kKey);
  const absl::StatusOr<Address> address = ParseListener(absl::StripPrefix(text, "PLAINTEXT://"));
  if (address.ok() && address->port != 0) {
    target = *address;
  } else {
    reader.Fail(kKey, absl::StrCat(Quote(text), " is not one PLAINTEXT://HOST:PORT"));
  }
}

void ReadMetricsListener(SettingReader& reader, std::optional<Address>& target) {
  constexpr char kKey[] = "metrics.listen";
  if (!reader.Has(kKey)) return;
  if (const absl::StatusOr<Address> address = ParseListener(reader.Text(kKey)); address.ok()) {
    target = *address;
  } else {
    reader.Fail(kKey, address.status().message());
  }
}

void ReadOwnSettings(SettingReader& reader, BrokerOptions& to) {
  // Each is an int in Kafka, whatever its type here.
  const auto number = [&reader]<typename Int>(const char* key, int32_t min, Int& target,
                                              int32_t max = std::numeric_limits<int32_t>::max()) {
    reader.Number(key, static_cast<Int>(min), target, static_cast<Int>(max));
  };
  ReadAdvertised(reader, to.advertised);
  reader.Flag("auto.create.topics.enable", to.auto_create_topics);
  to.disk.cluster_id = std::string(reader.Text("cluster.id", to.disk.cluster_id));
  number("log.segment.bytes", 1024, to.disk.segment_bytes);
  number("max.connections", 1, to.connections_max);
  ReadMetricsListener(reader, to.metrics);
  int32_t node_id = to.node_id.value();
  number("node.id", 0, node_id);
  to.node_id = BrokerId(node_id);
  number("num.io.threads", 1, to.disk.log_threads, 64);
  number("num.partitions", 1, to.default_partitions, kNewPartitionsMax);
  number("socket.request.max.bytes", 1024, to.limits.max_frame_bytes);
}

}  // namespace

absl::StatusOr<Address> ParseListener(absl::string_view text) {
  std::optional<Address> address = Address::Parse(text);
  // Without brackets, "::1" would be port 1 of the host ":".
  if (!address || (absl::StrContains(address->host, ':') && !absl::StartsWith(text, "["))) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(text), " is not HOST:PORT, with a port from 0 to 65535"));
  }
  if (address->host.empty()) address->host = kLoopback;
  return *std::move(address);
}

absl::StatusOr<std::vector<std::string>> ApplySettings(const Properties& settings,
                                                       BrokerOptions& options) {
  SettingReader reader(settings);
  options.engine = internal::ReadEngineOptions(reader);
  ReadOwnSettings(reader, options);
  if (!reader.status().ok()) return reader.status();
  const auto allowed = client::ParseAllowList(settings);
  if (!allowed.ok()) return allowed.status();
  options.allowed = allowed->value_or(options.allowed);

  std::vector<std::string> unused;
  for (const auto& [key, value] : settings) {
    if (reader.WasRead(key) || key == client::kCredentialDirsKey ||
        key == client::kCredentialVariablesKey || key == client::kCredentialUrlsKey) {
      options.settings[key] = std::string(reader.Text(key));
    } else {
      unused.push_back(key);
    }
  }
  return unused;
}

}  // namespace kmirror::broker
