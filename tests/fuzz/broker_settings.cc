// An input is a Mode and then lines of key=value: a broker's settings, or a topic's.
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "kmirror/adapters/client/allow_list.h"
#include "kmirror/internal/config/topic_settings.h"
#include "kmirror/single_node_broker/options.h"
#include "kmirror/single_node_broker/tables/topic_rules.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/wire/internal/text/address.h"

namespace kmirror::fuzz {
namespace {

using internal::Address;

enum Mode : char { kOfBroker, kOfTopic, kModes };

void CheckAddress(absl::string_view text) {
  const std::optional<Address> address = Address::Parse(text);
  REQUIRE(!address || Address::Parse(address->ToString()) == address);
  const absl::StatusOr<Address> listener = broker::ParseListener(text);
  REQUIRE(listener.ok() ? address && !listener->host.empty() : IsPrintable(listener.status()));
}

bool CheckBroker(const Properties& settings) {
  for (const auto& [key, value] : settings) CheckAddress(value);
  broker::BrokerOptions options;
  const auto unused = broker::ApplySettings(settings, options);
  if (!unused.ok()) {
    REQUIRE(IsPrintable(unused.status()));
    return false;
  }
  // Each is applied or draws a warning.
  REQUIRE(options.settings.size() + unused->size() == settings.size());
  const client::AllowList& allowed = options.allowed;
  for (const auto* list : {&allowed.dirs, &allowed.variables, &allowed.urls}) {
    REQUIRE(list->size() <= client::kCredentialDirsMax);
  }
  for (const std::string& dir : allowed.dirs) {
    REQUIRE(absl::StartsWith(dir, "/") && !absl::StrContains(dir, '\0'));
  }
  return true;
}

// A source may give any text. What is no number must not make records look safe to drop.
bool CheckTopic(const Properties& settings) {
  const internal::CompactionSettings compaction = internal::CompactionOf(settings);
  const auto is_garbled = [&](const char* key) {
    const auto found = settings.find(key);
    int64_t number = 0;
    return found != settings.end() && !absl::SimpleAtoi(found->second, &number);
  };
  REQUIRE(!is_garbled("retention.ms") || compaction.retention_ms == -1);
  REQUIRE(!is_garbled("retention.bytes") || compaction.retention_bytes == -1);
  REQUIRE(!is_garbled("min.compaction.lag.ms") || compaction.min_lag_ms == INT64_MAX);
  REQUIRE(!is_garbled("delete.retention.ms") || compaction.delete_retention_ms == 0);
  REQUIRE(compaction.delete_retention_ms >= 0 && compaction.min_lag_ms >= 0);

  bool accepted = true;
  for (const auto& [key, value] : settings) {
    const absl::Status checked = broker::CheckSettingValue(key, value);
    REQUIRE(checked.ok() || IsPrintable(checked));
    accepted &= checked.ok();
  }
  REQUIRE(!broker::WriteRules(settings).log_append_time() ||
          absl::StrContains(settings.at("message.timestamp.type"), "LogAppendTime"));
  return accepted;
}

bool Check(absl::string_view input) {
  const int mode = TakeByte(input) % kModes;
  Properties settings;
  for (const absl::string_view line : absl::StrSplit(input, '\n')) {
    const std::pair<std::string, std::string> setting =
        absl::StrSplit(line, absl::MaxSplits('=', 1));
    settings.insert(setting);
  }
  return mode == kOfBroker ? CheckBroker(settings) : CheckTopic(settings);
}

std::vector<std::string> Seeds() {
  const auto seed = [](char mode, const std::string& lines) { return mode + lines; };
  return {seed(kOfBroker, "advertised.listeners=PLAINTEXT://[::1]:9092\nmetrics.listen=:9404"),
          seed(kOfBroker, "node.id=7\nnum.io.threads=2\nauto.create.topics.enable=false"),
          seed(kOfBroker,
               "mirror.credential.dirs=/a, /b\nmirror.credential.variables=A,B\n"
               "mirror.credential.urls=https://a/b"),
          seed(kOfTopic,
               "cleanup.policy=compact,delete\nretention.ms=-1\nretention.bytes=1\n"
               "min.compaction.lag.ms=2\ndelete.retention.ms=3"),
          seed(kOfTopic,
               "message.timestamp.type=LogAppendTime\nmessage.timestamp.after.max.ms=3600000\n"
               "max.message.bytes=1048588")};
}

}  // namespace

Fuzzer BrokerSettings() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
