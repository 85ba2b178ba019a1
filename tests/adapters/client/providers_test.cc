// Variables in settings, and what a mirror may read through them.
#include "kmirror/adapters/client/internal/config/providers.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "kmirror/adapters/client/admin_client.h"
#include "kmirror/adapters/client/internal/blocking_connection.h"
#include "kmirror/wire/internal/protocol/sasl.h"
#include "kmirror/wire/internal/text/setting_reader.h"
#include "tests/adapters/client/scripted_broker.h"
#include "tests/adapters/client/source_under_test.h"

namespace kmirror::client {
namespace {

class ConfigProviders : public testing::Test {
 protected:
  ConfigProviders() {
    std::filesystem::create_directories(dir);
    std::ofstream(dir + "/secrets")
        << "\ufeffuser=alice\r\npassword = caf\u00e9${e:KMIRROR_MEANT}\r\n";
    std::ofstream(dir + "/word") << "whole";
    std::ofstream(dir + "-not") << "k=private";
    setenv("KMIRROR_MEANT", "meant", 1);
    setenv("KMIRROR_PRIVATE", "private", 1);
    for (const auto& [name, kind] :
         Properties{{"f", "File"}, {"d", "Directory"}, {"e", "EnvVar"}}) {
      settings["config.providers." + name + ".class"] =
          "org.apache.kafka.common.config.provider." + kind + "ConfigProvider";
    }
  }

  absl::StatusOr<std::string> Resolve(const std::string& value) {
    settings["client.id"] = value;
    absl::Status faults;
    const Properties resolved = internal::ResolveVariables(settings, options, faults);
    EXPECT_EQ(resolved.size(), 1);
    if (!faults.ok()) return faults;
    return resolved.at("client.id");
  }

  testing::AssertionResult Refused(const std::string& value, const std::string& cause) {
    return Fails(Resolve(value), absl::StatusCode::kInvalidArgument, cause);
  }

  const std::string dir = std::filesystem::canonical(testing::TempDir()) / "provided";
  Properties settings = {{"config.providers", "f, d,e,vault"}};
  ClientOptions options{.allowed = AllowList{.dirs = {dir}, .variables = {"KMIRROR_MEANT"}}};
};

TEST_F(ConfigProviders, EachKindFillsInItsVariablesOnce) {
  EXPECT_EQ(
      Resolve("${f:" + dir + "/secrets:user}-${d:" + dir + ":word}-${e:KMIRROR_MEANT}").value(),
      "alice-whole-meant");
  EXPECT_EQ(Resolve("${f:" + dir + "/secrets:password}").value(), "caf\u00e9${e:KMIRROR_MEANT}");
  EXPECT_EQ(Resolve("a${b:c}${e}}${e:").value(), "a${b:c}${e}}${e:");
}

TEST_F(ConfigProviders, AMirrorReadsOnlyWhatIsListed) {
  EXPECT_TRUE(Refused("${f:" + dir + "-not:k}", "mirror.credential.dirs"));
  EXPECT_TRUE(Refused("${d:" + dir + "/..:provided-not}", "does not allow"));
  EXPECT_TRUE(Refused("${d:" + dir + ":../provided-not}", "not a file's name"));
  EXPECT_TRUE(Refused("${e:KMIRROR_PRIVATE}", "mirror.credential.variables"));
  EXPECT_TRUE(Refused("${e:KMIRROR_ABSENT}", "mirror.credential.variables"));
  options = {.may_read_file = [](const std::string&) { return true; }};
  EXPECT_TRUE(Refused("${e:KMIRROR_MEANT}", "mirror.credential.variables"));
  options = {};
  EXPECT_EQ(Resolve("${e:KMIRROR_PRIVATE}").value(), "private");
}

TEST_F(ConfigProviders, AMistakeIsNamed) {
  options = {};
  EXPECT_TRUE(Refused("${f:" + dir + "/secrets:pin}", "has no key 'pin'"));
  EXPECT_TRUE(Refused("${f:user}", "expected ${PROVIDER:PATH:KEY}"));
  EXPECT_TRUE(Refused("${e:KMIRROR_ABSENT}", "client.id: the environment has no"));
  EXPECT_TRUE(Refused("${vault:a:b}", "config.providers.vault.class must be"));
  settings["config.providers.e.param.allowlist.pattern"] = "KAFKA_.*";
  EXPECT_TRUE(Refused("${e:KMIRROR_MEANT}", "allowlist.pattern does not match"));
  settings["config.providers.f.param.allowed.paths"] = dir;
  EXPECT_TRUE(Resolve("${f:" + dir + "/secrets:user}").ok());
  EXPECT_TRUE(Refused("${f:" + dir + "-not:k}", "allowed.paths does not include"));
}

TEST_F(ConfigProviders, NoErrorShowsWhatTheyGive) {
  settings["bootstrap.servers"] = settings["request.timeout.ms"] = "${d:" + dir + ":word}";
  EXPECT_EQ(BlockingConnection::Create(settings, options).status().message(),
            kmirror::internal::JoinFaults(
                {"bootstrap.servers: the value of its variable cannot be used",
                 "request.timeout.ms: the value of its variable cannot be used"}));
}

TEST_F(ConfigProviders, ASettingOfAnotherClientNeedsNoValue) {
  settings["bootstrap.servers"] = "127.0.0.1:1";
  settings["group.id"] = "${e:KMIRROR_PRIVATE}";
  EXPECT_EQ(BlockingConnection::Create(settings, options).status(), absl::OkStatus());
}

TEST_F(ConfigProviders, TheirCountAndSizeAreLimited) {
  std::string many;
  for (size_t i = 0; i < internal::kMaxVariables; ++i) many += "${e:KMIRROR_MEANT}";
  EXPECT_TRUE(Resolve(many).ok());
  EXPECT_TRUE(Refused(many + "${e:KMIRROR_MEANT}", "may have 100 variables"));
  std::ofstream(dir + "/large") << std::string(internal::kMaxProvidedBytes / 2, 'x');
  const std::string half = "${d:" + dir + ":large}";
  EXPECT_TRUE(Resolve(half + half).ok());
  EXPECT_TRUE(Refused(half + half + "${e:KMIRROR_MEANT}", "of 8388608 bytes"));
}

TEST_F(ConfigProviders, ARenewedSecretServesTheNextLogin) {
  ScriptedBroker broker;
  broker.Always<wire::SaslHandshakeRequest>({});
  broker.Always<wire::SaslAuthenticateRequest>({.session_lifetime_ms = 1});
  settings["security.protocol"] = "SASL_PLAINTEXT";
  settings["sasl.jaas.config"] = "M required username=a password=\"${d:" + dir + ":word}\";";
  SourceUnderTest source(broker.address(), settings, options);
  const auto sent = [&](absl::string_view password) {
    return broker.Last<wire::SaslAuthenticateRequest>().auth_bytes.EndsWith(password);
  };
  ASSERT_TRUE(source.Describe().ok());
  EXPECT_TRUE(sent("whole"));
  std::ofstream(dir + "/next") << "renewed";
  std::filesystem::rename(dir + "/next", dir + "/word");
  while (!sent("renewed")) ASSERT_TRUE(source.Describe().ok());
}

TEST_F(ConfigProviders, TheToolsOwnAddressMayBeOne) {
  std::ofstream(dir + "/address") << "127.0.0.1:1\n";
  settings["bootstrap.servers"] = "${d:" + dir + ":address}";
  EXPECT_EQ(AdminClient::Create(settings).status(), absl::OkStatus());
  settings.erase("config.providers");
  EXPECT_TRUE(Fails(AdminClient::Create(settings), absl::StatusCode::kInvalidArgument,
                    "not in config.providers"));
}

}  // namespace
}  // namespace kmirror::client
