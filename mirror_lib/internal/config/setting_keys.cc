#include "kmirror/internal/config/setting_keys.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "kmirror/settings.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/setting_reader.h"
#include "re2/re2.h"

namespace kmirror {
namespace {

using Keys = absl::Span<const absl::string_view>;

constexpr size_t kSettingsMax = 200;
constexpr size_t kKeyBytesMax = 100;
// For the settings of a host's own SourceClient.
constexpr absl::string_view kHostPrefix = "host.";
constexpr absl::string_view kProvidersPrefix = "config.providers";

constexpr absl::string_view kOpenKeys[] = {
    "acls.exclude",
    "acls.include",
    "bootstrap.servers",
    "client.id",
    "client.rack",
    "connections.max.idle.ms",
    "fetch.backoff.ms",
    "fetch.max.bytes",
    "fetch.min.bytes",
    "fetch.response.max.bytes",
    "fetch.wait.max.ms",
    "groups.exclude",
    "groups.include",
    "mirror.alignment",
    "mirror.failover.rollback.max.ms",
    "mirror.preserve.tail",
    "mirror.replication.throttled.rate",
    "mirror.unclean.leader.election.enable",
    "quotas.exclude",
    "quotas.include",
    "reconnect.backoff.max.ms",
    "reconnect.backoff.ms",
    "request.timeout.ms",
    "sasl.mechanism",
    "security.protocol",
    "socket.connection.setup.timeout.max.ms",
    "socket.connection.setup.timeout.ms",
    "socket.receive.buffer.bytes",
    "socket.timeout.ms",
    "source.cluster.id",
    "source.topics.prefix",
    "ssl.cipher.suites",
    "ssl.enabled.protocols",
    "ssl.endpoint.identification.algorithm",
    "ssl.keystore.location",
    "ssl.keystore.type",
    "ssl.truststore.location",
    "ssl.truststore.type",
    "sync.interval.ms",
    "topic.properties.exclude",
    "topics.exclude",
    "topics.include",
    "topics.prefix",
};

constexpr absl::string_view kSecretKeys[] = {
    "config.providers",
    "sasl.jaas.config",
    "sasl.kerberos.service.name",
    "sasl.oauthbearer.client.credentials.client.id",
    "sasl.oauthbearer.client.credentials.client.secret",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.scope",
    "sasl.oauthbearer.token.endpoint.url",
    "ssl.key.password",
    "ssl.keystore.certificate.chain",
    "ssl.keystore.key",
    "ssl.keystore.password",
    "ssl.truststore.certificates",
    "ssl.truststore.password",
};

// What is left in a file that was written for a producer, a consumer or a tool.
constexpr absl::string_view kOtherClientKeys[] = {
    "acks",
    "allow.auto.create.topics",
    "application.id",
    "auto.commit.interval.ms",
    "auto.include.jmx.reporter",
    "auto.offset.reset",
    "auto.register.schemas",
    "batch.size",
    "buffer.memory",
    "check.crcs",
    "client.dns.lookup",
    "default.api.timeout.ms",
    "delivery.timeout.ms",
    "enable.auto.commit",
    "enable.idempotence",
    "enable.metrics.push",
    "exclude.internal.topics",
    "fetch.max.wait.ms",
    "group.id",
    "group.instance.id",
    "group.protocol",
    "group.remote.assignor",
    "heartbeat.interval.ms",
    "interceptor.classes",
    "isolation.level",
    "key.deserializer",
    "key.serializer",
    "linger.ms",
    "max.block.ms",
    "max.in.flight.requests.per.connection",
    "max.partition.fetch.bytes",
    "max.poll.interval.ms",
    "max.poll.records",
    "max.request.size",
    "metric.reporters",
    "partition.assignment.strategy",
    "receive.buffer.bytes",
    "retries",
    "retry.backoff.max.ms",
    "retry.backoff.ms",
    "sasl.client.callback.handler.class",
    "sasl.enabled.mechanisms",
    "security.providers",
    "send.buffer.bytes",
    "session.timeout.ms",
    "specific.avro.reader",
    "ssl.client.auth",
    "ssl.engine.factory.class",
    "ssl.keymanager.algorithm",
    "ssl.protocol",
    "ssl.provider",
    "ssl.secure.random.implementation",
    "ssl.trustmanager.algorithm",
    "transaction.timeout.ms",
    "transactional.id",
    "use.latest.version",
    "value.deserializer",
    "value.serializer",
};

constexpr absl::string_view kOtherClientPrefixes[] = {
    "basic.auth.", "bearer.auth.",      "compression.",     "confluent.",
    "metadata.",   "metrics.",          "partitioner.",     "sasl.kerberos.",
    "sasl.login.", "sasl.oauthbearer.", "schema.registry.",
};

// Other tools' names for settings that a mirror has.
constexpr std::pair<absl::string_view, absl::string_view> kOtherNames[] = {
    {"cluster.link.prefix", "topics.prefix"},
    {"config.properties.exclude", "topic.properties.exclude"},
    {"fetch.max.wait.ms", "fetch.wait.max.ms"},
    {"groups", "groups.include"},
    {"max.partition.fetch.bytes", "fetch.max.bytes"},
    {"mirror.source.cluster.id", "source.cluster.id"},
    {"receive.buffer.bytes", "socket.receive.buffer.bytes"},
    {"sasl.password", "sasl.jaas.config"},
    {"sasl.username", "sasl.jaas.config"},
    {"ssl.ca.location", "ssl.truststore.location"},
    {"topics", "topics.include"},
    {"unclean.leader.election.enable", "mirror.unclean.leader.election.enable"},
};

bool Has(Keys keys, absl::string_view key) { return std::ranges::find(keys, key) != keys.end(); }

bool IsNamedByTheUser(absl::string_view key) {
  return absl::StartsWith(key, kHostPrefix) || absl::StartsWith(key, kProvidersPrefix);
}

bool IsOtherClientKey(absl::string_view key) {
  return Has(kOtherClientKeys, key) ||
         std::ranges::any_of(kOtherClientPrefixes,
                             [key](auto prefix) { return absl::StartsWith(key, prefix); });
}

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i <= b.size(); ++i) {
      const size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

// "; did you mean X?", or nothing.
std::string Suggestion(absl::string_view key, size_t distance_max) {
  const std::string lower = absl::AsciiStrToLower(key.substr(0, kKeyBytesMax));
  absl::string_view best;
  for (const Keys keys : {Keys(kOpenKeys), Keys(kSecretKeys)}) {
    for (const absl::string_view known : keys) {
      const size_t distance = EditDistance(lower, known);
      if (distance > distance_max || (distance == distance_max && !best.empty())) continue;
      best = known;
      distance_max = distance;
    }
  }
  for (const auto& [other, ours] : kOtherNames) {
    if (other == lower) best = ours;
  }
  return best.empty() ? "" : absl::StrCat("; did you mean ", best, "?");
}

absl::Status UnknownKey(absl::string_view key) {
  constexpr size_t kTyposMax = 3;
  const std::string suggestion = Suggestion(key, kTyposMax);
  const bool per_broker = suggestion.empty() && absl::StartsWith(key, "mirror.");
  return internal::SettingError(SettingLabel(key),
                                absl::StrCat("a mirror has no such setting", suggestion,
                                             per_broker ? "; is it one of the broker's?" : ""));
}

// These come with text that is copied from a shell script or a web page. Java keeps them as part of
// the value, which then names another client, file or group than was meant.
absl::Status CheckSpelling(absl::string_view key, absl::string_view value) {
  constexpr absl::string_view kQuotes[] = {"\"", "'", "\u201c", "\u2018"};
  value = absl::StripAsciiWhitespace(value);
  if (std::ranges::any_of(kQuotes, [&](auto quote) { return absl::StartsWith(value, quote); })) {
    return internal::SettingError(key, "write it without quotes");
  }
  // U+0080 to U+009F, which is what becomes of a UTF-8 file's curly quotes and dashes.
  static const LazyRE2 kControl = {R"([\x{80}-\x{9f}])"};
  if (RE2::PartialMatch(re2::StringPiece(value.data(), value.size()), *kControl)) {
    return internal::SettingError(key,
                                  "it holds a control character, as UTF-8 does when it is read as "
                                  "ISO 8859-1; write what is not ASCII as \\uXXXX, and no quotes");
  }
  if (absl::StrContains(value, "\u00a0")) {
    return internal::SettingError(key, "it holds a no-break space; type a plain one, or none");
  }
  // As a pattern it would be legal, and match nothing.
  if (absl::StrContains(value, "${") &&
      (absl::EndsWith(key, ".include") || absl::EndsWith(key, ".exclude"))) {
    return internal::SettingError(key, "only the settings of the connection may have variables");
  }
  return absl::OkStatus();
}

}  // namespace

bool IsSecretSetting(absl::string_view key) { return !Has(kOpenKeys, key); }

std::string SettingLabel(absl::string_view key) {
  const auto in_word = [](char c) { return absl::ascii_islower(c) || c == '_' || c == '-'; };
  const auto in_name = [&](char c) { return in_word(c) || absl::ascii_isalnum(c) || c == '.'; };
  const bool plausible = absl::StrContains(key, '.') ? std::ranges::all_of(key, in_name)
                                                     : std::ranges::all_of(key, in_word);
  return plausible && !key.empty() && key.size() <= kKeyBytesMax ? std::string(key)
                                                                 : "(a malformed key)";
}

namespace internal {

absl::StatusOr<std::vector<std::string>> CheckSettingKeys(const Properties& settings) {
  if (settings.size() > kSettingsMax) {
    return KafkaError(ErrorCode::kInvalidConfig,
                      absl::StrCat("a mirror has at most ", kSettingsMax, " settings"));
  }
  std::vector<std::string> warnings;
  absl::Status faults;
  for (const auto& [key, value] : settings) {
    const bool well_formed = SettingLabel(key) == key;
    if (Has(kOpenKeys, key)) {
      AddFaults(faults, CheckSpelling(key, value));
    } else if (Has(kSecretKeys, key) || (well_formed && IsNamedByTheUser(key))) {
      continue;
    } else if (well_formed && IsOtherClientKey(key)) {
      warnings.push_back(absl::StrCat(key, ": it does not apply to a mirror", Suggestion(key, 2)));
    } else {
      AddFaults(faults, UnknownKey(key));
    }
  }
  if (!faults.ok()) return faults;
  return warnings;
}

bool IsConnectionSetting(absl::string_view key) {
  return key == kBootstrapServersKey || key == "security.protocol" ||
         absl::StartsWith(key, "ssl.") || absl::StartsWith(key, "sasl.") || IsNamedByTheUser(key);
}

}  // namespace internal
}  // namespace kmirror
