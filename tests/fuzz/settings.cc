// An input is a Mode and then the text to parse.
#include "kmirror/settings.h"

#include <openssl/pem.h>

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "kmirror/adapters/client/internal/config/config.h"
#include "kmirror/adapters/client/internal/config/jaas.h"
#include "kmirror/adapters/client/internal/config/providers.h"
#include "kmirror/adapters/client/internal/credentials/key_store.h"
#include "kmirror/adapters/client/internal/credentials/oauth.h"
#include "kmirror/adapters/client/internal/credentials/sasl.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/internal/config/filters.h"
#include "kmirror/internal/config/mirror_config.h"
#include "kmirror/internal/config/setting_keys.h"
#include "kmirror/tests/adapters/client/jks_writer.h"
#include "kmirror/tests/fuzz/fuzzer.h"

namespace kmirror::fuzz {
namespace {

namespace security = client::internal;

enum Mode : char {
  kProperties,
  kJaas,
  kPatterns,
  kAclRules,
  kKeyStore,
  kScram,
  kVariables,
  kToken,
  kTopicId,
  kModes
};

constexpr char kCanary[] = "c4n4ry";

// The exchange of RFC 7677, section 3.
constexpr char kClientNonce[] = "rOprNGfwEbeRWgbNEkqO";
constexpr char kServerFirst[] =
    "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0,s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096";
constexpr char kServerFinal[] = "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=";

// Takes the first character of valid UTF-8.
uint32_t TakeCharacter(absl::string_view& text) {
  const auto lead = static_cast<uint8_t>(text.front());
  const int bytes = std::max(std::countl_one(lead), 1);
  uint32_t code = bytes == 1 ? lead : lead & (0x7FU >> bytes);
  for (const char c : text.substr(1, bytes - 1))
    code = code << 6 | (static_cast<uint8_t>(c) & 0x3FU);
  text.remove_prefix(bytes);
  return code;
}

// As Java's Properties.store() would write them.
std::string Store(const Properties& values, absl::string_view newline) {
  std::string text = absl::StrCat("# A comment.", newline);
  const auto append = [&](absl::string_view plain) {
    while (!plain.empty()) {
      const char c = plain.front();
      const uint32_t code = TakeCharacter(plain);
      if (code > 0xFFFF) {
        absl::StrAppendFormat(&text, "\\u%04x\\u%04x", 0xD7C0 + (code >> 10),
                              0xDC00 + (code & 0x3FF));
      } else if (code <= ' ' || code > '~' || absl::StrContains("\\=:#!", c)) {
        absl::StrAppendFormat(&text, "\\u%04x", code);
      } else {
        text += c;
      }
    }
  };
  for (const auto& [key, value] : values) {
    append(key);
    text += '=';
    append(value);
    absl::StrAppend(&text, newline);
  }
  return text;
}

// Reads the settings as the broker and the tool do. No error may show a piece of a secret.
bool CheckSettings(Properties settings) {
  const bool unique = std::ranges::none_of(settings, [](const auto& setting) {
    return absl::StrContains(absl::AsciiStrToLower(setting.first + setting.second), kCanary);
  });
  const absl::Status engine = ParseEngineOptions(settings).status();
  REQUIRE(engine.ok() || IsPrintable(engine));
  for (auto& [key, value] : settings) {
    if (IsSecretSetting(key)) value.insert(value.size() * 7 / 8, kCanary);
  }
  bool accepted = true;
  for (const absl::Status& status : {internal::CheckSettingKeys(settings).status(),
                                     internal::MirrorConfig::Parse(settings).status(),
                                     client::internal::ParseConfig(settings, {}).status()}) {
    REQUIRE(status.ok() || IsPrintable(status));
    REQUIRE(!unique || !absl::StrContains(status.message(), kCanary));
    accepted &= status.ok();
  }
  return accepted || settings.contains("mirror.num.replica.fetchers");
}

bool CheckProperties(absl::string_view text) {
  const absl::StatusOr<properties::File> file = properties::Parse(text);
  if (!file.ok()) {
    REQUIRE(IsPrintable(file.status()));
    return false;
  }
  REQUIRE(file->lines.size() == file->values.size());
  REQUIRE(
      properties::Parse(Store(file->values, text.size() % 2 == 0 ? "\n" : "\r\n")).value().values ==
      file->values);
  return CheckSettings(file->values);
}

bool CheckJaas(absl::string_view text) {
  const absl::StatusOr<security::LoginModule> module = security::ParseJaasConfig(text);
  if (!module.ok()) {
    REQUIRE(IsPrintable(module.status()));
    return false;
  }
  const auto quote = [](const std::string& word) {
    return absl::StrCat("\"", absl::StrReplaceAll(word, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
  };
  std::string written = quote(module->name) + " required";
  for (const auto& [key, value] : module->options) {
    absl::StrAppend(&written, " ", quote(key), "=", quote(value));
  }
  const security::LoginModule again = security::ParseJaasConfig(written + ";").value();
  REQUIRE(again.name == module->name && again.options == module->options);
  return true;
}

// A list matches what one of its items matches.
bool CheckPatterns(absl::string_view list, absl::string_view name) {
  const std::vector<std::string> items = SplitPatternList(list);
  const absl::StatusOr<internal::Patterns> all = internal::Patterns::Compile(items);
  if (!all.ok()) {
    REQUIRE(IsPrintable(all.status()));
    return false;
  }
  const bool any = std::ranges::any_of(items, [&](const std::string& item) {
    return internal::Patterns::Compile({item}).value().Matches(name);
  });
  REQUIRE(all->Matches(name) == any && all->empty() == items.empty());
  return true;
}

bool CheckAclRules(absl::string_view text, absl::string_view name) {
  const absl::StatusOr<internal::AclRules> rules = internal::AclRules::Parse(text);
  if (!rules.ok()) {
    REQUIRE(IsPrintable(rules.status()));
    return false;
  }
  const Acl acl = {.resource = Acl::Resource::kTopic,
                   .resource_name = std::string(name),
                   .principal = "User:a",
                   .host = "*",
                   .operation = Acl::Operation::kRead,
                   .permission = Acl::Permission::kAllow};
  // A rule that does not apply changes nothing.
  const absl::StatusOr<internal::AclRules> more =
      internal::AclRules::Parse(absl::StrCat("GROUP || ", text));
  REQUIRE(!more.ok() || more->Matches(acl) == rules->Matches(acl));
  return true;
}

// Without the store's password, no checksum keeps a mutation from the key of a JKS store.
bool CheckKeyStore(const std::string& content) {
  bool accepted = false;
  for (const auto& store :
       {security::ParseKeyStore(content, "", "password"), security::ParseTrustStore(content, "")}) {
    REQUIRE(store.ok() ? !store->certificates.empty() : IsPrintable(store.status()));
    accepted |= store.ok();
  }
  REQUIRE(ERR_peek_error() == 0);  // It would be taken for the next connection's.
  return accepted;
}

// Whoever does not know the password can only replay the RFC's exchange.
bool CheckScram(absl::string_view first, absl::string_view last) {
  const security::SaslConfig config = {
      .mechanism = security::SaslMechanism::kScramSha256, .username = "user", .password = "pencil"};
  REQUIRE(security::PlainExchange(config)->Answer(first).ok() == first.empty());
  const auto scram = security::ScramExchange(config, kClientNonce);
  const auto proof = scram->Answer(first);
  if (!proof.ok()) return false;
  REQUIRE(proof->has_value() && absl::StrContains(**proof, kClientNonce));
  const auto end = scram->Answer(last);
  REQUIRE(!end.ok() || (!end->has_value() && first == kServerFirst));
  return end.ok();
}

// With nothing allowed, a value is refused or stays as it is.
bool CheckVariables(absl::string_view text) {
  const std::string package = "org.apache.kafka.common.config.provider.";
  const Properties settings = {{"client.id", std::string(text)},
                               {"config.providers", "d,e,f,x"},
                               {"config.providers.d.class", package + "DirectoryConfigProvider"},
                               {"config.providers.e.class", package + "EnvVarConfigProvider"},
                               {"config.providers.f.class", package + "FileConfigProvider"}};
  absl::Status faults;
  const Properties resolved =
      security::ResolveVariables(settings, {.allowed = client::AllowList()}, faults);
  REQUIRE(resolved.at("client.id") == text && (faults.ok() || IsPrintable(faults)));
  const absl::Status file = properties::ParseUtf8(text).status();
  REQUIRE(file.ok() || IsPrintable(file));
  return true;
}

bool CheckToken(const std::string& url, absl::string_view response) {
  const absl::StatusOr<security::TokenEndpoint> endpoint = security::TokenEndpoint::Parse(url);
  security::TokenCall call;
  if (!endpoint.ok() || !call.Request(*endpoint, {}).ok()) return false;
  const absl::StatusOr<security::AccessToken> token = call.Read(response);
  REQUIRE(token.ok() ? !token->text.empty() && token->lifetime.count() >= 0
                     : IsPrintable(token.status()));
  REQUIRE(ERR_peek_error() == 0);
  return token.ok() || absl::IsUnauthenticated(token.status());
}

bool CheckTopicId(absl::string_view text) {
  const std::optional<TopicId> id = TopicId::Parse(text);
  REQUIRE(!id || TopicId::Parse(id->ToString()) == id);
  return id.has_value();
}

bool Check(absl::string_view input) {
  const auto mode = static_cast<Mode>(TakeByte(input) % kModes);
  const std::pair<absl::string_view, absl::string_view> lines =
      absl::StrSplit(input, absl::MaxSplits('\n', 1));
  switch (mode) {
    case kProperties:
      return CheckProperties(input);
    case kJaas:
      return CheckJaas(input);
    case kPatterns:
      return CheckPatterns(lines.second, lines.first);
    case kAclRules:
      return CheckAclRules(lines.second, lines.first);
    case kKeyStore:
      return CheckKeyStore(std::string(input));
    case kScram:
      return CheckScram(lines.first, lines.second);
    case kVariables:
      return CheckVariables(input);
    case kToken:
      return CheckToken(std::string(lines.first), lines.second);
    default:
      return CheckTopicId(input);
  }
}

// A key and its self-signed certificate. PKCS#12 has no seed, since OpenSSL reads all of it.
std::string NewPem() {
  const security::Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
  const security::Owned<X509> certificate(X509_new());
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 0);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), nullptr);
  const security::Owned<BIO> out(BIO_new(BIO_s_mem()));
  PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  PEM_write_bio_X509(out.get(), certificate.get());
  std::string pem(BIO_pending(out.get()), '\0');
  BIO_read(out.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

std::string NewJks() {
  const security::KeyStore store = security::ParseKeyStore(NewPem(), "").value();
  const X509* certificate = store.certificates[0].get();
  return security::JksWriter()
      .Trust(certificate)
      .Key(store.key.get(), {certificate}, "password")
      .Store("password");
}

constexpr const char* kSettings[] = {
    "! Old style\r\nclient.id : caf\\u00e9 \\ud83d\\ude00\\t\r\ngroup.id caf\xe9\r\n",
    "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nssl.truststore.location=/ca.pem\n"
    "sasl.jaas.config=ScramLoginModule required \\\n  username=\"a\" tokenauth=true \\\n"
    "  password=\"a long enough secret\";\n",
    "security.protocol=sasl_plaintext\nsasl.mechanism=OAUTHBEARER\n"
    "sasl.oauthbearer.token.endpoint.url=file://localhost/run/token\n"
    "sasl.jaas.config=Module required extension_id=\"a long enough value\";\n",
    "security.protocol=SSL\nssl.keystore.key=-----BEGIN KEY-----\n"
    "ssl.keystore.certificate.chain=c\n"
    "ssl.endpoint.identification.algorithm=\nssl.enabled.protocols=TLSv1.2, TLSv1.3\n",
    "security.protocol=SASL_PLAINTEXT\nsasl.jaas.config=Krb5LoginModule required useKeyTab=true "
    "serviceName=kafka keyTab=/a principal=\"a/long.enough.name@EXAMPLE.TEST\";\n",
    "topics.include=a.*,b{1,2}\ngroups.exclude=[,x]\nacls.include=TOPIC;a.*;READ || GROUP\n",
    "fetch.max.bytes=100\nfetch.wait.max.ms=5\nmirror.alignment=search\nmirror.preserve.tail=true\n"
    "mirror.replication.throttled.rate=1000\nrequest.timeout.ms=9\nconnections.max.idle.ms=-1\n",
    "topics.prefix=east.\nsource.topics.prefix=west.\nquotas.include=a.*\nquotas.exclude=<default>"
    "\n"
    "sync.interval.ms=1000\nmirror.failover.rollback.max.ms=60000\nclient.rack=a\n",
    "mirror.num.replica.fetchers=2\nmirror.metadata.refresh.interval.ms=100\n"
    "mirror.failed.retry.max.attempts=3\nmirror.memory.budget.bytes=1000\n",
};

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  const auto add = [&](char mode, const std::string& text) { seeds.push_back(mode + text); };
  const std::string servers = "bootstrap.servers=a:1, SSL://[::1]:2\n";
  for (const char* settings : kSettings) add(kProperties, servers + settings);
  add(kProperties, "\xEF\xBB\xBF" + servers);
  add(kJaas, "a.Module /* b */ Required // c\n user='d\\'\\101\\n' pass = \"e\" f=g;");
  add(kPatterns, "orders\nord.*, plain-name ,(a|b){1,2},[,\\]]x");
  add(kAclRules, "orders\nTOPIC;ord.*;READ;ALLOW;User:a;.* || group || .*");
  add(kKeyStore, NewPem());
  add(kKeyStore, NewJks());
  add(kKeyStore, absl::StrReplaceAll(NewPem(), {{"\n", " "}}));
  add(kScram, absl::StrCat(kServerFirst, "\n", kServerFinal));
  for (const char* text : {"a${e:PATH}", "${f:/a:b}${g:c}", "${d:/a:b}"}) add(kVariables, text);
  add(kToken,
      "https://a:1/b?c\nHTTP/1.1 200 OK\r\nContent-Length: 39\r\n\r\n"
      R"({"access_token":"a.b","expires_in":300})");
  add(kToken, "http://[::1]\nHTTP/1.0 401 No\r\n\r\n{\"error\":\"invalid_client\"}");
  add(kTopicId, TopicId::FromRandomBits(1, 2).ToString());
  return seeds;
}

}  // namespace

Fuzzer Settings() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
