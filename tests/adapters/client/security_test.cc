// Settings, TLS and SASL.
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "kmirror/adapters/client/internal/blocking_connection.h"
#include "kmirror/adapters/client/internal/config/jaas.h"
#include "kmirror/adapters/client/internal/credentials/openssl.h"
#include "kmirror/adapters/client/internal/credentials/sasl.h"
#include "kmirror/adapters/client/internal/kerberos/gss_library.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "kmirror/wire/internal/protocol/sasl.h"
#include "tests/adapters/client/jks_writer.h"
#include "tests/adapters/client/scripted_broker.h"
#include "tests/adapters/client/source_under_test.h"

namespace kmirror::client {
namespace {

using enum absl::StatusCode;
using internal::Owned;

constexpr char kSecret[] = "hunter2";

absl::Status Check(Properties settings, ClientOptions options = {}) {
  settings.emplace("bootstrap.servers", "127.0.0.1:1");
  return BlockingConnection::Create(settings, std::move(options)).status();
}

Properties With(Properties settings, const Properties& more) {
  for (const auto& [key, value] : more) settings[key] = value;
  return settings;
}

std::string FileWith(const std::string& name, const std::string& content) {
  std::string path = testing::TempDir() + "/" + name;
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

Properties Plain() {
  return {
      {"security.protocol", "SASL_PLAINTEXT"},
      {"sasl.jaas.config",
       absl::StrCat("PlainLoginModule required username=\"alice\" password=\"", kSecret, "\";")}};
}

TEST(Settings, AddressesAreReadAsKafkaReadsThem) {
  const auto config = internal::ParseConfig(
      {{"bootstrap.servers", " a.example:1, SSL://b:2 ,[::1]:3,"}, {"request.timeout.ms", " 5 "}},
      {});
  EXPECT_EQ(config.value().bootstrap,
            (std::vector<internal::Address>{{"a.example", 1}, {"b", 2}, {"::1", 3}}));
  EXPECT_EQ(config->request_timeout.count(), 5);
  EXPECT_FALSE(config->receive_buffer_bytes.has_value());
}

TEST(Settings, AnEmptyTimeIsTheDefaultAndTheLongestCannotOverflow) {
  const auto config = internal::ParseConfig({{"bootstrap.servers", "a:1"},
                                             {"request.timeout.ms", ""},
                                             {"connections.max.idle.ms", "9223372036854775807"}},
                                            {});
  EXPECT_EQ(config.value().request_timeout.count(), 30'000);
  EXPECT_EQ(config->max_idle, internal::Millis(2'147'483'647));
}

TEST(Settings, ABadValueIsNamedAndNoSecretShown) {
  const Properties both = With(Plain(), {{"security.protocol", "SASL_SSL"}});
  const std::tuple<const char*, std::string, const char*> cases[] = {
      {"bootstrap.servers", "", "at least one"},
      {"bootstrap.servers", "kafka", "HOST:PORT"},
      {"bootstrap.servers", "kafka:65536", "HOST:PORT"},
      {"bootstrap.servers", "kafka:0", "HOST:PORT"},
      {"bootstrap.servers", ":9092", "HOST:PORT"},
      {"bootstrap.servers", "alice:hunter2@kafka:1", "credentials belong in"},
      {"request.timeout.ms", "30s", "whole number"},
      {"security.protocol", "TLS", "SASL_SSL"},
      {"sasl.mechanism", "NTLM", "use a listener that offers SCRAM-SHA-512"},
      {"sasl.jaas.config", "M required username=\"a\" password=\"hunter2;", "both of its quotes"},
      {"sasl.jaas.config", "M password=\"hunter2\";", "'required'"},
      {"sasl.jaas.config", "M required password=\"hunter2\";", "username="},
      {"ssl.enabled.protocols", "TLSv1", "TLSv1.2"},
      {"ssl.cipher.suites", "TLS_NO_SUCH_SUITE", "none of them"},
      {"ssl.keystore.key", kSecret, "go together"},
      {"ssl.endpoint.identification.algorithm", "none", "https"},
      {"ssl.truststore.location", testing::TempDir() + "/absent", "No such file"},
      {"ssl.truststore.location", testing::TempDir(), "not a regular file"},
      {"ssl.truststore.location", FileWith("empty", ""), "not PEM, PKCS#12 or JKS"},
      {"ssl.keystore.location", FileWith("text", kSecret), "not PEM, PKCS#12 or JKS"},
      {"ssl.keystore.location", FileWith("a.jks", "\xfe\xed\xfe\xed"), "JKS store is damaged"},
      {"ssl.keystore.location", FileWith("jceks", "\xce\xce\xce\xce"), "keytool -importkeystore"}};
  for (const auto& [key, value, text] : cases) {
    const absl::Status status = Check(With(both, {{key, value}}));
    EXPECT_TRUE(Fails(status, kInvalidArgument, text)) << key;
    EXPECT_TRUE(absl::StartsWith(status.message(), key)) << status;
    EXPECT_FALSE(absl::StrContains(status.message(), kSecret)) << status;
  }
}

TEST(Settings, EveryFaultIsNamedAtOnce) {
  const Properties faulty = {{"request.timeout.ms", "30s"},
                             {"sasl.jaas.config", "M required"},
                             {"ssl.keystore.location", FileWith("text", kSecret)},
                             {"ssl.truststore.location", testing::TempDir() + "/absent"}};
  const absl::Status status = Check(With(faulty, {{"security.protocol", "SASL_SSL"}}));
  for (const auto& [key, value] : faulty) EXPECT_TRUE(Fails(status, kInvalidArgument, key + ": "));
}

TEST(Settings, AMirrorMayReadNoFileByDefault) {
  LoopThread thread;
  const Properties settings = {{"bootstrap.servers", "127.0.0.1:1"},
                               {"security.protocol", "SSL"},
                               {"ssl.truststore.location", FileWith("private", kSecret)}};
  thread.Run([&] {
    EXPECT_TRUE(Fails(MakeTcpSourceFactory(thread.loop())->Create("m", settings).status(),
                      absl::StatusCode::kInvalidArgument, "does not allow reading"));
  });
}

TEST(Settings, TheHostDecidesWhichFilesMayBeRead) {
  const ClientOptions options{.may_read_file = [](const std::string&) { return false; }};
  const std::string file = FileWith("private", kSecret);
  const Properties oauth = {{"security.protocol", "SASL_SSL"}, {"sasl.mechanism", "OAUTHBEARER"}};
  for (const auto& [key, value] :
       Properties{{"ssl.truststore.location", file},
                  {"ssl.keystore.location", file},
                  {"sasl.oauthbearer.token.endpoint.url", "file:" + file}}) {
    EXPECT_TRUE(Fails(Check(With(oauth, {{key, value}}), options), kInvalidArgument,
                      key + ": the destination does not allow"));
  }
  EXPECT_TRUE(Fails(Check(oauth), kInvalidArgument, "file:///PATH"));
}

// Logins need a KDC, which the tests against Kafka have.
TEST(InlineKeys, CannotKeepTheEngineBusy) {
  const auto check = [](const std::string& key) {
    return Check({{"security.protocol", "SSL"},
                  {"ssl.keystore.key", key},
                  {"ssl.keystore.certificate.chain", "any"},
                  {"ssl.key.password", kSecret}});
  };
  // PBES2 and PKCS#12's own scheme, each with 2^31 - 1 iterations.
  for (const std::string body :
       {"MF8wSwYJKoZIhvcNAQUNMD4wHQYJKoZIhvcNAQUMMBAECHNhbHRzYWx0AgR/////MB0GCW"
        "CGSAFlAwQBKgQQMDAwMDAwMDAwMDAwMDAwMAQQMDAwMDAwMDAwMDAwMDAwMA==",
        "MDIwHgYKKoZIhvcNAQwBAzAQBAhzYWx0c2FsdAIEf////wQQMDAwMDAwMDAwMDAwMDAwMA=="}) {
    const std::string key = "-----BEGIN ENCRYPTED PRIVATE KEY-----\n" + body +
                            "\n-----END ENCRYPTED PRIVATE KEY-----\n";
    EXPECT_TRUE(Fails(check(key), kInvalidArgument, "over 1000000 iterations"));
  }
  EXPECT_TRUE(Fails(check("PKCS#12 has counts too"), kInvalidArgument, "it is not PEM"));
}

TEST(Kerberos, IsTheDefaultForItsModuleAndNeverUsesTheBrokersOwnTickets) {
  const auto parse = [](const std::string& jaas, const ClientOptions& options) {
    return internal::ParseConfig({{"bootstrap.servers", "a:1"},
                                  {"security.protocol", "SASL_PLAINTEXT"},
                                  {"sasl.kerberos.service.name", "kafka"},
                                  {"sasl.jaas.config", jaas}},
                                 options);
  };
  const ClientOptions mirror{.allowed = AllowList{.dirs = {"/listed"}}};
  const std::string module = "com.sun.security.auth.module.Krb5LoginModule required ";
  for (const std::string& own : {std::string(), module + "useTicketCache=true",
                                 module + "useKeyTab=true useTicketCache=true"}) {
    EXPECT_EQ(parse(own, {}).value().sasl.value().mechanism_name, "GSSAPI");
    EXPECT_TRUE(Fails(parse(own, mirror), kInvalidArgument, "ticketCache=\"PATH\""));
  }
  for (const char* uses :
       {"useKeyTab=true principal=a keyTab=", "useTicketCache=true ticketCache="}) {
    EXPECT_EQ(parse(module + uses + "FILE:/listed/a", mirror).status(), absl::OkStatus());
    EXPECT_TRUE(Fails(parse(module + uses + "/etc/a", mirror), kInvalidArgument, "does not allow"));
  }
  EXPECT_TRUE(Fails(parse(module + "useKeyTab=true keyTab=/a", {}), kInvalidArgument, "principal"));
  EXPECT_EQ(parse(Plain().at("sasl.jaas.config"), {}).value().sasl.value().mechanism_name, "PLAIN");
}

TEST(Kerberos, AMissingLibraryIsNamed) {
  EXPECT_TRUE(Fails(internal::GssLibrary::Load("libabsent.so"), kFailedPrecondition,
                    "install libgssapi-krb5-2"));
  EXPECT_TRUE(Fails(internal::GssLibrary::Load("libc.so.6"), kFailedPrecondition, "lacks krb5_"));
}

TEST(Jaas, HasJavasQuotesEscapesAndComments) {
  const auto module = internal::ParseJaasConfig(
      "a.b.Module Required /* who */ username = 'al\"ice'\n password=\"a\\\"b\\\\c;=\\101\" x=y");
  EXPECT_EQ(module.value().options,
            (std::map<std::string, std::string>{
                {"username", "al\"ice"}, {"password", "a\"b\\c;=A"}, {"x", "y"}}));
}

// The example of RFC 7677.
class Scram : public testing::Test {
 protected:
  const std::string nonce = "rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
  const std::string challenge = "r=" + nonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=";
  const std::unique_ptr<internal::SaslExchange> exchange =
      internal::ScramExchange({.mechanism = internal::SaslMechanism::kScramSha256,
                               .username = "user",
                               .password = "pencil"},
                              "rOprNGfwEbeRWgbNEkqO");
};

TEST_F(Scram, ProvesThePasswordAndWantsProofInReturn) {
  EXPECT_EQ(exchange->FirstMessage(), "n,,n=user,r=rOprNGfwEbeRWgbNEkqO");
  EXPECT_EQ(exchange->Answer(challenge + "4096").value(),
            "c=biws,r=" + nonce + ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=");
  EXPECT_TRUE(Fails(exchange->Answer(""), kUnauthenticated, "could not prove"));
  EXPECT_TRUE(Fails(exchange->Answer("v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="),
                    kUnauthenticated, "could not prove"));
  EXPECT_EQ(exchange->Answer("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=").value(),
            std::nullopt);
}

TEST_F(Scram, RefusesAWeakOrEndlessChallenge) {
  EXPECT_TRUE(Fails(exchange->Answer(challenge + "1"), kUnauthenticated, "iterations"));
  EXPECT_TRUE(Fails(exchange->Answer(challenge + "2000000000"), kUnauthenticated, "iterations"));
  EXPECT_TRUE(Fails(exchange->Answer("r=other,s=YQ==,i=4096"), kUnauthenticated, "not valid"));
}

class Sasl : public testing::Test {
 protected:
  Sasl() {
    broker.Always<wire::SaslHandshakeRequest>({});
    broker.Always<wire::SaslAuthenticateRequest>({});
  }
  std::string LastLogin() {
    return std::string(broker.Last<wire::SaslAuthenticateRequest>().auth_bytes);
  }

  ScriptedBroker broker;
};

TEST_F(Sasl, ARefusalGivesItsCauseWithoutThePassword) {
  SourceUnderTest source(broker.address(), Plain());
  broker.Always<wire::SaslAuthenticateRequest>(
      {ErrorCode::kSaslAuthenticationFailed, absl::StrCat("bad\npassword ", kSecret)});
  EXPECT_TRUE(
      Fails(source.Describe(), kUnauthenticated,
            broker.address() + ": SASL PLAIN authentication failed: bad password [hidden]"));
  EXPECT_EQ(LastLogin(), std::string("\0alice\0hunter2", 14));
  broker.Always<wire::SaslHandshakeRequest>({ErrorCode::kUnsupportedSaslMechanism, {"GSSAPI"}});
  EXPECT_TRUE(Fails(source.Describe(), kUnauthenticated, "offers only GSSAPI"));
  EXPECT_TRUE(broker.Requests(wire::kMetadataApi).empty());
}

TEST_F(Sasl, ARefusalIsNotLostToTheHangUpThatFollowsIt) {
  broker.OnRaw(wire::kSaslAuthenticateApi, [](const ScriptedBroker::Received& request) {
    const wire::SaslAuthenticateResponse refusal{ErrorCode::kSaslAuthenticationFailed, "no"};
    return ScriptedBroker::Action{ScriptedBroker::Answer(request, refusal).bytes, true};
  });
  SourceUnderTest source(broker.address(), With(Plain(), {{"reconnect.backoff.ms", "0"}}));
  // Whether the two are read together is a race.
  for (int i = 0; i < 200; ++i) {
    ASSERT_TRUE(Fails(source.Describe(), kUnauthenticated, "authentication failed: no"));
  }
}

TEST_F(Sasl, LogsInAgainOnTheSameConnectionWithTheFilesNewToken) {
  broker.Always<wire::SaslAuthenticateRequest>({.session_lifetime_ms = 1});
  SourceUnderTest source(
      broker.address(),
      {{"security.protocol", "SASL_PLAINTEXT"},
       {"sasl.mechanism", "OAUTHBEARER"},
       {"sasl.jaas.config", "M required extension_pool=\"p1\";"},
       {"sasl.oauthbearer.token.endpoint.url", "file://" + FileWith("jwt", "\ufeffa.b\r\n")}});
  ASSERT_TRUE(source.Describe().ok());
  EXPECT_EQ(LastLogin(), "n,,\1auth=Bearer a.b\1pool=p1\1\1");
  FileWith("jwt", "c.d");
  while (!absl::StrContains(LastLogin(), "c.d")) ASSERT_TRUE(source.Describe().ok());
  EXPECT_EQ(broker.Requests(wire::kSaslHandshakeApi).back().connection, 0);
}

TEST_F(Sasl, TheHostGivesTokensFromAnyThreadOrNotAtAll) {
  std::vector<std::jthread> threads;
  TokenCallback unanswered;
  const auto provider = [&](const TokenRequest& request, TokenCallback done) {
    const std::string how = request.login_options.at("how");
    if (how == "fail") return std::move(done)(absl::UnknownError("the vault is sealed"));
    if (how == "never") {
      unanswered = std::move(done);
      return;
    }
    threads.emplace_back(
        [done = std::move(done), token = request.mirror]() mutable { std::move(done)(token); });
  };
  const auto describe = [&](const std::string& how, const char* timeout_ms) {
    const Properties settings = {{"security.protocol", "SASL_PLAINTEXT"},
                                 {"sasl.mechanism", "OAUTHBEARER"},
                                 {"sasl.jaas.config", "M required how=" + how},
                                 {"socket.connection.setup.timeout.ms", timeout_ms}};
    return SourceUnderTest(broker.address(), settings, {.token_provider = provider}).Describe();
  };
  EXPECT_TRUE(describe("later", "30000").ok());
  EXPECT_EQ(LastLogin(), "n,,\1auth=Bearer a-to-b\1\1");
  EXPECT_TRUE(Fails(describe("fail", "30000"), kUnavailable, "the vault is sealed"));
  ASSERT_TRUE(Fails(describe("never", "1500"), kUnavailable, "timed out logging in"));
  std::move(unanswered)("after the client and its loop are gone");
}

// Says "hello", and then repeats each challenge until one is "welcome" or an error.
class Parrot final : public SaslSession {
 public:
  explicit Parrot(const SaslLogin& login)
      : hello_(
            absl::StrCat(login.mirror, " ", login.broker_host, " ", login.login_options.at("k"))) {}

  void Step(std::string challenge, SaslCallback done) override {
    thread_ = std::jthread([this, challenge, done = std::move(done)]() mutable {
      if (challenge == "busy") return std::move(done)(absl::UnavailableError("try later"));
      if (challenge == "forged") return std::move(done)(absl::UnknownError("a bad proof"));
      if (challenge == "welcome") return std::move(done)(std::optional<std::string>());
      std::move(done)(std::optional(challenge.empty() ? hello_ : challenge.substr(1)));
    });
  }

 private:
  const std::string hello_;
  std::jthread thread_;
};

TEST_F(Sasl, TheHostSuppliesAMechanismOfItsOwn) {
  ClientOptions options;
  options.sasl_mechanisms["PARROT"] = [](const SaslLogin& login) {
    return std::make_unique<Parrot>(login);
  };
  const Properties settings = {{"security.protocol", "SASL_PLAINTEXT"},
                               {"sasl.mechanism", "parrot"},
                               {"sasl.jaas.config", "M required k=v;"}};
  // The second message is empty, which is not the same as none.
  const auto ending_with = [&](const std::string& last) {
    broker.On<wire::SaslAuthenticateRequest>([last](const wire::SaslAuthenticateRequest& request) {
      const bool hello = request.auth_bytes == "a-to-b 127.0.0.1 v";
      return wire::SaslAuthenticateResponse{.auth_bytes = absl::Cord(hello ? "-" : last)};
    });
    return SourceUnderTest(broker.address(), settings, options).Describe();
  };
  ASSERT_TRUE(ending_with("welcome").ok());
  EXPECT_EQ(broker.Last<wire::SaslHandshakeRequest>().mechanism, "PARROT");
  EXPECT_EQ(broker.Requests(wire::kSaslAuthenticateApi).size(), 2);
  EXPECT_TRUE(Fails(ending_with("busy"), kUnavailable, "try later"));
  EXPECT_TRUE(
      Fails(ending_with("forged"), kUnauthenticated, "PARROT authentication failed: a bad"));
  EXPECT_TRUE(Fails(ending_with("-#"), kUnauthenticated, "not ended after 20 messages"));
}

template <typename Write>
std::string Written(Write write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()));
  EXPECT_EQ(write(memory.get()), 1);
  char* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(memory.get(), &data));
  return {data, size};
}

// A key and its certificate, which is an authority's if it has no issuer.
struct Identity {
  explicit Identity(const char* name, const Identity* issuer = nullptr,
                    const char* hosts = "IP:127.0.0.1", int64_t seconds_left = 3600) {
    X509* made = certificate.get();
    X509_set_version(made, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(made), -3600);
    X509_gmtime_adj(X509_getm_notAfter(made), seconds_left);
    X509_set_pubkey(made, key.get());
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
    X509_EXTENSION* extension =
        issuer != nullptr ? X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, hosts)
                          : X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "CA:TRUE");
    X509_add_ext(made, extension, -1);
    X509_EXTENSION_free(extension);
    const Identity& signer = issuer != nullptr ? *issuer : *this;
    X509_set_issuer_name(made, X509_get_subject_name(signer.certificate.get()));
    X509_sign(made, signer.key.get(), EVP_sha256());
  }

  std::string CertificatePem() const {
    return Written([&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
  }
  std::string KeyPem(const std::string& password = "") const {
    return Written([&](BIO* out) {
      return PEM_write_bio_PKCS8PrivateKey(
          out, key.get(), password.empty() ? nullptr : EVP_aes_128_cbc(), password.data(),
          static_cast<int>(password.size()), nullptr, nullptr);
    });
  }
  std::string Pkcs12() const {
    const Owned<PKCS12> store(
        PKCS12_create(kSecret, "key", key.get(), certificate.get(), nullptr, 0, 0, 0, 0, 0));
    return Written([&](BIO* out) { return i2d_PKCS12_bio(out, store.get()); });
  }

  Owned<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  Owned<X509> certificate{X509_new()};
};

class Tls : public testing::Test {
 protected:
  Owned<SSL_CTX> Showing(const Identity& identity, bool wants_certificate = false) const {
    Owned<SSL_CTX> context(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_use_certificate(context.get(), identity.certificate.get());
    SSL_CTX_use_PrivateKey(context.get(), identity.key.get());
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), authority.certificate.get());
    if (wants_certificate) {
      SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    }
    return context;
  }

  absl::Status Reach(const Owned<SSL_CTX>& context, const Properties& more = {},
                     const std::string& host = "127.0.0.1") const {
    const ScriptedBroker broker(Kafka44(), context.get());
    return SourceUnderTest(absl::StrCat(host, ":", broker.port()), With(trusting, more))
        .Describe()
        .status();
  }

  const Identity authority{"authority"};
  const Identity server{"server", &authority};
  const Identity alice{"alice", &authority};
  const Properties trusting = {
      {"security.protocol", "SSL"},
      {"ssl.truststore.location", FileWith("ca.pem", authority.CertificatePem())}};
};

TEST_F(Tls, CarriesLargeMessagesBothWaysAndSurvivesAHangUp) {
  const Owned<SSL_CTX> context = Showing(server);
  ScriptedBroker broker(Kafka44(), context.get());
  const absl::Cord batches(std::string(5 << 20, 'b'));
  broker.Always<wire::FetchRequest>({.responses = {{"orders", {}, {{.records = batches}}}}});
  SourceUnderTest source(broker.address(), trusting);
  const FetchRequest request = FetchOf(std::vector(100'000, Wanted("orders", 0)));
  EXPECT_TRUE(source.Fetch(request).value().partitions.at(0).batches == batches);
  EXPECT_EQ(broker.Last<wire::FetchRequest>().topics.at(0).partitions.size(), 100'000);
  broker.HangUpOnAll();
  EXPECT_TRUE(Fails(source.Fetch(request), kUnavailable, "closed the connection"));
}

TEST_F(Tls, RefusesAnUntrustedOrExpiredCertificate) {
  const Identity stranger("stranger");
  EXPECT_TRUE(
      Fails(Reach(Showing(Identity("server", &stranger))), kUnauthenticated, "not trusted"));
  EXPECT_TRUE(Fails(Reach(Showing(server), {{"ssl.truststore.location", ""}}), kUnauthenticated,
                    "not trusted"));
  EXPECT_TRUE(Fails(Reach(Showing(Identity("server", &authority, "IP:127.0.0.1", -60))),
                    kUnauthenticated, "expired"));
}

TEST_F(Tls, ChecksTheHostNameUnlessToldNotTo) {
  const Owned<SSL_CTX> by_name = Showing(Identity("server", &authority, "DNS:localhost"));
  EXPECT_EQ(Reach(by_name, {}, "localhost"), absl::OkStatus());
  EXPECT_TRUE(Fails(Reach(by_name), kUnauthenticated, "not for the host name 127.0.0.1"));
  EXPECT_TRUE(Fails(Reach(Showing(server), {}, "localhost"), kUnauthenticated,
                    "not for the host name localhost"));
  EXPECT_EQ(Reach(by_name, {{"ssl.endpoint.identification.algorithm", ""}}), absl::OkStatus());
}

TEST_F(Tls, ShowsItsOwnCertificateFromAnyKindOfStore) {
  const Owned<SSL_CTX> context = Showing(server, /*wants_certificate=*/true);
  const std::string chain = authority.CertificatePem() + alice.CertificatePem();
  const auto one_line = [](const std::string& pem) {
    return absl::StrReplaceAll(pem, {{"\n", " "}});
  };
  const Properties stores[] = {
      {{"ssl.keystore.location", FileWith("a.pem", alice.KeyPem() + chain)}},
      {{"ssl.keystore.location", FileWith("b.pem", chain + alice.KeyPem(kSecret))},
       {"ssl.key.password", kSecret}},
      {{"ssl.keystore.location", FileWith("a.p12", alice.Pkcs12())},
       {"ssl.keystore.password", kSecret},
       {"ssl.enabled.protocols", "TLSv1.2"},
       {"ssl.cipher.suites", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"}},
      {{"ssl.keystore.key", one_line(alice.KeyPem())},
       {"ssl.keystore.certificate.chain", one_line(chain)}}};
  for (const Properties& store : stores) EXPECT_EQ(Reach(context, store), absl::OkStatus());
  for (const char* version : {"TLSv1.2", "TLSv1.3"}) {
    EXPECT_TRUE(Fails(Reach(context, {{"ssl.enabled.protocols", version}}), kUnauthenticated,
                      "client certificate"));
  }
}

TEST_F(Tls, OneJksStoreServesAsBothKindsAndItsKeyHasItsOwnPassword) {
  const Owned<SSL_CTX> context = Showing(server, /*wants_certificate=*/true);
  internal::JksWriter writer;
  writer.Key(alice.key.get(), {alice.certificate.get(), authority.certificate.get()}, kSecret);
  const std::string file = FileWith("both.jks", writer.Store("store"));
  const Properties settings = {{"security.protocol", "SSL"},
                               {"ssl.truststore.location", file},
                               {"ssl.keystore.location", file},
                               {"ssl.keystore.password", "store"},
                               {"ssl.key.password", kSecret}};
  EXPECT_TRUE(Fails(Reach(context, settings), kUnauthenticated, "not trusted"));
  FileWith("both.jks", writer.Trust(authority.certificate.get()).Store("store"));
  EXPECT_EQ(Reach(context, settings), absl::OkStatus());

  EXPECT_TRUE(Fails(Check(With(settings, {{"ssl.key.password", ""}})), kInvalidArgument,
                    "ssl.key.password is missing or wrong"));
  EXPECT_TRUE(Fails(Check(With(settings, {{"ssl.truststore.password", "other"}})), kInvalidArgument,
                    "ssl.truststore.location: the store's password is wrong"));
  writer.Key(server.key.get(), {server.certificate.get()}, kSecret);
  FileWith("both.jks", writer.Store("store"));
  EXPECT_TRUE(Fails(Check(settings), kInvalidArgument, "several private keys"));
}

TEST_F(Tls, AJksStoreThatIsCutShortIsRefused) {
  const std::string store =
      internal::JksWriter().Key(alice.key.get(), {alice.certificate.get()}, kSecret).Store(kSecret);
  ASSERT_TRUE(internal::ParseJks(store, "").ok());
  for (size_t size = 0; size < store.size(); ++size) {
    EXPECT_TRUE(Fails(internal::ParseJks(store.substr(0, size), ""), kUnauthenticated, "damaged"));
  }
}

TEST_F(Tls, AStoreThatCannotBeUsedIsReportedAtOnce) {
  const std::pair<std::string, const char*> cases[] = {
      {alice.Pkcs12(), "password is missing or wrong"},
      {alice.KeyPem(kSecret) + alice.CertificatePem(), "ssl.key.password"},
      {alice.CertificatePem(), "no private key"},
      {alice.KeyPem(), "no certificate"},
      {alice.KeyPem() + server.CertificatePem(), "no certificate for its private key"},
      {alice.CertificatePem().substr(0, 100), "no END line"}};
  for (const auto& [content, text] : cases) {
    EXPECT_TRUE(Fails(Check(With(trusting, {{"ssl.keystore.location", FileWith("bad", content)}})),
                      kInvalidArgument, text));
  }
}

TEST_F(Tls, ARenewedStoreServesTheNextConnection) {
  const Identity next_authority("next");
  const Owned<SSL_CTX> context = Showing(Identity("server", &next_authority));
  const ScriptedBroker broker(Kafka44(), context.get());
  SourceUnderTest source(broker.address(), trusting);
  EXPECT_FALSE(source.Describe().ok());
  FileWith("ca.pem", next_authority.CertificatePem());
  EXPECT_TRUE(source.Describe().ok());
}

TEST_F(Tls, APlaintextListenerIsSuspected) {
  EXPECT_TRUE(Fails(Reach(nullptr), kUnavailable, "does the listener use TLS?"));
}

}  // namespace
}  // namespace kmirror::client
