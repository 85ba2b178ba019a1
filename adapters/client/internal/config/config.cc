#include "kmirror/adapters/client/internal/config/config.h"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kmirror/adapters/client/internal/config/jaas.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::client::internal {
namespace {

using ::kmirror::internal::Quote;
using ::kmirror::internal::SettingReader;

constexpr char kServiceKey[] = "sasl.kerberos.service.name";

std::optional<Address> ParseServer(absl::string_view text) {
  // Kafka accepts a listener's name here, and ignores it.
  if (const size_t scheme = text.find("://"); scheme != absl::string_view::npos) {
    text.remove_prefix(scheme + 3);
  }
  const std::optional<Address> address = Address::Parse(text);
  return address && !address->host.empty() && address->port != 0 ? address : std::nullopt;
}

std::vector<Address> ReadBootstrap(SettingReader& reader) {
  constexpr char kKey[] = "bootstrap.servers";
  std::vector<Address> addresses;
  for (const absl::string_view item :
       absl::StrSplit(reader.Text(kKey), absl::ByAnyChar(", \t\r\n"), absl::SkipEmpty())) {
    if (absl::StrContains(item, "${")) {
      reader.Fail(kKey, "it has a variable whose provider is not in config.providers");
    } else if (const std::optional<Address> address = ParseServer(item)) {
      addresses.push_back(*address);
    } else if (absl::StrContains(item, '@')) {
      reader.Fail(kKey, "credentials belong in sasl.jaas.config, not in an address");
    } else {
      reader.Fail(kKey, absl::StrCat(Quote(item), " is not of the form HOST:PORT"));
    }
  }
  if (addresses.empty()) reader.Fail(kKey, "at least one HOST:PORT is required");
  return addresses;
}

// Unset if the setting is absent or empty.
std::optional<int64_t> ReadInt(SettingReader& reader, const char* key, int64_t min) {
  if (reader.Text(key).empty()) return std::nullopt;
  int64_t number = min;
  reader.Number(key, min, number);
  // People write the largest long for "never". This much is 24 days, and cannot overflow a clock.
  return std::min<int64_t>(number, std::numeric_limits<int32_t>::max());
}

void ReadTimes(SettingReader& reader, Config& config) {
  const auto read = [&](const char* key, int64_t min, Millis& time) {
    time = Millis(ReadInt(reader, key, min).value_or(time.count()));
  };
  read("socket.timeout.ms", 1, config.request_timeout);
  read("request.timeout.ms", 1, config.request_timeout);
  read("socket.connection.setup.timeout.ms", 1, config.setup_timeout);
  read("socket.connection.setup.timeout.max.ms", 1, config.setup_timeout_max);
  read("reconnect.backoff.ms", 0, config.reconnect_backoff);
  read("reconnect.backoff.max.ms", 0, config.reconnect_backoff_max);
  config.setup_timeout_max = std::max(config.setup_timeout_max, config.setup_timeout);
  config.reconnect_backoff_max = std::max(config.reconnect_backoff_max, config.reconnect_backoff);
  if (const std::optional<int64_t> idle = ReadInt(reader, "connections.max.idle.ms", -1)) {
    config.max_idle = *idle > 0 ? std::optional(Millis(*idle)) : std::nullopt;
  }
}

std::optional<CredentialFile> NamedFile(SettingReader& reader, const ClientOptions& options,
                                        const char* key, absl::string_view path) {
  if (path.empty()) return std::nullopt;
  CredentialFile file(std::string(path), options);
  if (const absl::Status allowed = file.Check(); !allowed.ok()) reader.Fail(key, allowed.message());
  return file;
}

void ReadTlsVersions(SettingReader& reader, TlsConfig& tls) {
  const std::vector<std::string> enabled = reader.List("ssl.enabled.protocols");
  if (enabled.empty()) return;
  tls.allow_tls12 = std::ranges::count(enabled, "TLSv1.2") > 0;
  tls.allow_tls13 = std::ranges::count(enabled, "TLSv1.3") > 0;
  if (!tls.allow_tls12 && !tls.allow_tls13) {
    reader.Fail("ssl.enabled.protocols", "it must include TLSv1.2 or TLSv1.3");
  }
}

// A store's format is told from its content, as Java does, so ssl.*.type is not needed.
TlsConfig ReadTls(SettingReader& reader, const ClientOptions& options) {
  const auto file = [&](const char* key) {
    return NamedFile(reader, options, key, reader.Text(key));
  };
  const auto text = [&](const char* key) { return std::string(reader.Text(key)); };
  TlsConfig tls{.truststore_file = file("ssl.truststore.location"),
                .truststore_pem = text("ssl.truststore.certificates"),
                .truststore_password = text("ssl.truststore.password"),
                .keystore_file = file("ssl.keystore.location"),
                .keystore_password = text("ssl.keystore.password"),
                .key_password = text("ssl.key.password"),
                .cipher_suites = reader.List("ssl.cipher.suites")};
  if (tls.truststore_file && !tls.truststore_pem.empty()) {
    reader.Fail("ssl.truststore.certificates", "set either this or ssl.truststore.location");
  }

  const absl::string_view key = reader.Text("ssl.keystore.key");
  const absl::string_view chain = reader.Text("ssl.keystore.certificate.chain");
  if (key.empty() != chain.empty()) {
    reader.Fail("ssl.keystore.key", "this and ssl.keystore.certificate.chain go together");
  } else if (!key.empty() && tls.keystore_file) {
    reader.Fail("ssl.keystore.key", "set either this or ssl.keystore.location");
  } else if (!key.empty()) {
    tls.keystore_pem = absl::StrCat(key, "\n", chain);
  }
  for (const char* name : {"ssl.truststore.certificates", "ssl.keystore.key"}) {
    const absl::string_view pem = reader.Text(name);
    if (!pem.empty() && !absl::StrContains(pem, "-----BEGIN ")) reader.Fail(name, "it is not PEM");
  }

  constexpr char kIdentificationKey[] = "ssl.endpoint.identification.algorithm";
  const absl::string_view identification = reader.Text(kIdentificationKey);
  tls.verify_host_name = !reader.Has(kIdentificationKey) || !identification.empty();
  if (!identification.empty() && !absl::EqualsIgnoreCase(identification, "https")) {
    reader.Fail(kIdentificationKey, "it must be https, or empty to accept any host name");
  }
  ReadTlsVersions(reader, tls);
  return tls;
}

// "file:/a", "file:///a" and "file://localhost/a" all name /a.
std::optional<std::string> PathOfFileUrl(absl::string_view url) {
  if (!absl::ConsumePrefix(&url, "file:")) return std::nullopt;
  if (!absl::ConsumePrefix(&url, "//localhost")) absl::ConsumePrefix(&url, "//");
  if (!absl::StartsWith(url, "/")) return std::nullopt;
  return std::string(url);
}

std::string LoginOption(const SaslConfig& sasl, const char* name) {
  const auto found = sasl.login_options.find(name);
  return found == sasl.login_options.end() ? "" : found->second;
}

// Kafka 4.1 gave these settings of their own, which come before the options of JAAS.
OAuthConfig ReadClientCredentials(SettingReader& reader, const ClientOptions& options,
                                  const SaslConfig& sasl) {
  const auto read = [&](const char* key, const char* option) {
    return reader.Text(key).empty() ? LoginOption(sasl, option) : std::string(reader.Text(key));
  };
  OAuthConfig oauth{
      .url = std::string(reader.Text(kTokenUrlKey)),
      .client_id = read("sasl.oauthbearer.client.credentials.client.id", "clientId"),
      .client_secret = read("sasl.oauthbearer.client.credentials.client.secret", "clientSecret"),
      .scope = read("sasl.oauthbearer.scope", "scope")};
  constexpr char kEncodeKey[] = "sasl.oauthbearer.header.urlencode";
  oauth.encodes_credentials = absl::EqualsIgnoreCase(reader.Text(kEncodeKey), "true");
  if (!absl::StartsWith(oauth.url, "https://") && !absl::StartsWith(oauth.url, "http://")) {
    reader.Fail(kTokenUrlKey, "it must be the token server's https:// URL, or file:///PATH");
    return oauth;
  }
  if (!Allows(options, &AllowList::urls, oauth.url)) {
    reader.Fail(kTokenUrlKey,
                absl::StrCat("the destination does not allow calling a URL outside the broker's ",
                             kCredentialUrlsKey));
  }
  if (oauth.client_id.empty() || oauth.client_secret.empty()) {
    reader.Fail(kJaasKey,
                "a token server needs a value of the form: OAuthBearerLoginModule required "
                "clientId=\"ID\" clientSecret=\"SECRET\";");
  }
  // As in Kafka, the stores for the token server are options of JAAS, and not those of the brokers.
  const Properties jaas(sasl.login_options.begin(), sasl.login_options.end());
  SettingReader jaas_reader(jaas);
  oauth.tls = ReadTls(jaas_reader, options);
  if (!jaas_reader.status().ok()) reader.Fail(kJaasKey, jaas_reader.status().message());
  return oauth;
}

void ReadOAuth(SettingReader& reader, const ClientOptions& options, SaslConfig& sasl) {
  if (const std::optional<std::string> path = PathOfFileUrl(reader.Text(kTokenUrlKey))) {
    sasl.token_file = NamedFile(reader, options, kTokenUrlKey, *path);
  } else if (!options.token_provider) {
    sasl.oauth = ReadClientCredentials(reader, options, sasl);
  }
  for (const auto& [option, value] : sasl.login_options) {
    absl::string_view name = option;
    if (!absl::ConsumePrefix(&name, "extension_")) continue;
    if (name.empty() || name == "auth" || !std::ranges::all_of(name, absl::ascii_isalpha) ||
        !std::ranges::all_of(value, absl::ascii_isprint)) {
      reader.Fail(kJaasKey, "an extension needs a name of letters, and a printable ASCII value");
    }
    sasl.extensions[std::string(name)] = value;
  }
}

void ReadPassword(SettingReader& reader, SaslConfig& sasl) {
  sasl.username = LoginOption(sasl, "username");
  sasl.password = LoginOption(sasl, "password");
  if (sasl.username.empty() || sasl.password.empty()) {
    reader.Fail(kJaasKey, absl::StrCat(sasl.mechanism_name,
                                       " needs a value of the form: LoginModule required "
                                       "username=\"NAME\" password=\"SECRET\";"));
  } else if (absl::StrContains(sasl.username, '\0') || absl::StrContains(sasl.password, '\0')) {
    reader.Fail(kJaasKey, "a user name or password cannot hold a NUL character");
  }
  if (absl::EqualsIgnoreCase(LoginOption(sasl, "tokenauth"), "true"))
    sasl.extensions["tokenauth"] = "true";
}

KerberosConfig ReadKerberos(SettingReader& reader, const ClientOptions& options,
                            const SaslConfig& sasl) {
  const auto is_true = [&](const char* name) {
    return absl::EqualsIgnoreCase(LoginOption(sasl, name), "true");
  };
  // Java tries the cache first, and the default keytab is the machine's own.
  const bool only_cache = is_true("useTicketCache") && LoginOption(sasl, "keyTab").empty();
  KerberosConfig kerberos{.service = LoginOption(sasl, "serviceName"),
                          .principal = LoginOption(sasl, "principal"),
                          .file_is_keytab = is_true("useKeyTab") && !only_cache};
  if (kerberos.service.empty()) kerberos.service = std::string(reader.Text(kServiceKey));
  if (kerberos.service.empty()) reader.Fail(kServiceKey, "GSSAPI needs it; it is usually kafka");

  std::string path = LoginOption(sasl, kerberos.file_is_keytab ? "keyTab" : "ticketCache");
  if (absl::StartsWithIgnoreCase(path, "file:")) path.erase(0, path.find(':') + 1);
  kerberos.file = NamedFile(reader, options, kJaasKey, path);
  const bool usable = kerberos.file_is_keytab
                          ? kerberos.file && !kerberos.principal.empty()
                          : is_true("useTicketCache") || reader.Text(kJaasKey).empty();
  // A mirror that named no file would log in with the broker's own tickets.
  if (!usable || (!kerberos.file && IsRestricted(options))) {
    reader.Fail(kJaasKey,
                "GSSAPI needs a value of the form: Krb5LoginModule required useKeyTab=true "
                "keyTab=\"PATH\" principal=\"NAME\"; or useTicketCache=true, for a mirror with "
                "ticketCache=\"PATH\"");
  }
  return kerberos;
}

// Kafka's default is GSSAPI, so files for Kerberos often do not name it.
const char* DefaultMechanism(SettingReader& reader, const LoginModule& module) {
  const bool kerberos = module.name.empty() ? reader.Has(kServiceKey)
                                            : absl::EndsWith(module.name, "Krb5LoginModule");
  return kerberos ? "GSSAPI" : "PLAIN";
}

std::optional<SaslMechanism> MechanismNamed(const std::string& name, const ClientOptions& options) {
  if (options.sasl_mechanisms.contains(name)) return SaslMechanism::kOfTheHost;
  if (name == "PLAIN") return SaslMechanism::kPlain;
  if (name == "SCRAM-SHA-256") return SaslMechanism::kScramSha256;
  if (name == "SCRAM-SHA-512") return SaslMechanism::kScramSha512;
  if (name == "OAUTHBEARER") return SaslMechanism::kOAuthBearer;
  if (name == "GSSAPI") return SaslMechanism::kGssapi;
  return std::nullopt;
}

LoginModule ReadLoginModule(SettingReader& reader) {
  const absl::string_view jaas = reader.Text(kJaasKey);
  if (jaas.empty()) return {};
  absl::StatusOr<LoginModule> module = ParseJaasConfig(jaas);
  if (module.ok()) return *std::move(module);
  reader.Fail(kJaasKey, module.status().message());
  return {};
}

SaslConfig ReadSasl(SettingReader& reader, const ClientOptions& options) {
  const LoginModule module = ReadLoginModule(reader);
  SaslConfig sasl{.mechanism_name = absl::AsciiStrToUpper(reader.Text("sasl.mechanism")),
                  .login_options = module.options};
  if (sasl.mechanism_name.empty()) sasl.mechanism_name = DefaultMechanism(reader, module);
  const std::optional<SaslMechanism> mechanism = MechanismNamed(sasl.mechanism_name, options);
  if (!mechanism) {
    reader.Fail("sasl.mechanism",
                absl::StrCat(OneLine(sasl.mechanism_name),
                             " is not supported; use a listener that offers SCRAM-SHA-512, "
                             "SCRAM-SHA-256, PLAIN, OAUTHBEARER, GSSAPI or mutual TLS"));
    return sasl;
  }
  sasl.mechanism = *mechanism;
  if (sasl.mechanism == SaslMechanism::kOAuthBearer) {
    ReadOAuth(reader, options, sasl);
  } else if (sasl.mechanism == SaslMechanism::kGssapi) {
    sasl.kerberos = ReadKerberos(reader, options, sasl);
  } else if (sasl.mechanism != SaslMechanism::kOfTheHost) {
    ReadPassword(reader, sasl);
  }
  return sasl;
}

}  // namespace

Config ReadConfig(const Properties& properties, const ClientOptions& options,
                  absl::Status& faults) {
  SettingReader reader(properties);
  Config config{.bootstrap = ReadBootstrap(reader)};
  if (const absl::string_view id = reader.Text("client.id"); !id.empty()) {
    config.client_id = std::string(id);
  }
  config.rack = std::string(reader.Text("client.rack"));
  ReadTimes(reader, config);
  if (const int64_t bytes = ReadInt(reader, "socket.receive.buffer.bytes", -1).value_or(-1);
      bytes > 0) {
    config.receive_buffer_bytes = static_cast<int>(bytes);
  }

  const std::string protocol = absl::AsciiStrToUpper(reader.Text("security.protocol"));
  if (protocol == "SSL" || protocol == "SASL_SSL") config.tls = ReadTls(reader, options);
  if (protocol == "SASL_PLAINTEXT" || protocol == "SASL_SSL") {
    config.sasl = ReadSasl(reader, options);
  }
  if (!config.tls && !config.sasl && !protocol.empty() && protocol != "PLAINTEXT") {
    reader.Fail("security.protocol",
                absl::StrCat(Quote(protocol),
                             " is not one of PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL"));
  }
  kmirror::internal::AddFaults(faults, reader.status());
  return config;
}

absl::StatusOr<Config> ParseConfig(const Properties& properties, const ClientOptions& options) {
  absl::Status faults;
  Config config = ReadConfig(properties, options, faults);
  if (!faults.ok()) return faults;
  return config;
}

}  // namespace kmirror::client::internal
