#include "kmirror/settings.h"

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "kmirror/internal/config/filters.h"
#include "kmirror/internal/config/mirror_config.h"
#include "kmirror/internal/config/setting_keys.h"

namespace kmirror::internal {
namespace {

using Strings = std::vector<std::string>;

MirrorConfig Parsed(const Properties& settings) { return MirrorConfig::Parse(settings).value(); }

std::string ValueError(const std::string& key, const std::string& value) {
  return std::string(MirrorConfig::Parse({{key, value}}).status().message());
}

std::string KeyError(const std::string& key) {
  return std::string(CheckSettingKeys({{key, "x"}}).status().message());
}

TEST(MirrorConfig, DefaultsTakeAllButInternalTopicsAndBrokerSpecificConfigs) {
  const MirrorConfig config = Parsed({});
  EXPECT_TRUE(config.DiscoversTopic("_orders"));
  EXPECT_FALSE(config.AllowsTopic("__orders"));
  EXPECT_TRUE(config.SyncsGroup("any\ngroup"));
  EXPECT_TRUE(config.SyncsAcl({.resource = Acl::Resource::kCluster}));
  for (const char* key : {"retention.ms", "min.insync.replicas", "message.timestamp.after.max.ms",
                          "message.timestamp.type", "unclean.leader.election.enable"}) {
    EXPECT_TRUE(config.SyncsTopicConfig(key)) << key;
  }
  EXPECT_FALSE(config.SyncsTopicConfig("leader.replication.throttled.replicas"));
  EXPECT_FALSE(config.rate_limit);
}

TEST(MirrorConfig, ReadsValuesWithStraySpacesInAnyCase) {
  const MirrorConfig config = Parsed({{"fetch.max.bytes", " 1 "},
                                      {"fetch.response.max.bytes", "2"},
                                      {"fetch.min.bytes", "3"},
                                      {"fetch.wait.max.ms", "4"},
                                      {"fetch.backoff.ms", "5"},
                                      {"mirror.replication.throttled.rate", "6"},
                                      {"mirror.unclean.leader.election.enable", "TRUE "},
                                      {"mirror.alignment", "Search"},
                                      {"mirror.preserve.tail", "false"}});
  EXPECT_EQ(config.partition_fetch_bytes_max, 1);
  EXPECT_EQ(config.response_bytes_max, 2);
  EXPECT_EQ(config.fetch_min_bytes, 3);
  EXPECT_EQ(config.fetch_wait_max, absl::Milliseconds(4));
  EXPECT_EQ(config.fetch_backoff, absl::Milliseconds(5));
  EXPECT_EQ(config.rate_limit, 6);
  EXPECT_TRUE(config.follow_unclean_elections && config.align_by_search && !config.preserve_tail);
}

TEST(MirrorConfig, PatternsMatchWholeNamesAndExcludeWins) {
  const MirrorConfig config = Parsed({{"topics.include", "a{1,2}, ,b.*"},
                                      {"topics.exclude", "bad"},
                                      {"groups.include", "app-.*"},
                                      {"groups.exclude", ".*-test"},
                                      {"topic.properties.exclude", "retention.*"}});
  EXPECT_TRUE(config.DiscoversTopic("aa") && config.DiscoversTopic("badge"));
  EXPECT_FALSE(config.DiscoversTopic("aaa") || config.DiscoversTopic("bad"));
  EXPECT_TRUE(config.AllowsTopic("aaa"));
  EXPECT_TRUE(config.SyncsGroup("app-1"));
  EXPECT_FALSE(config.SyncsGroup("app-test") || config.SyncsGroup("my-app-1"));
  EXPECT_TRUE(config.SyncsTopicConfig("min.insync.replicas"));
  EXPECT_FALSE(config.SyncsTopicConfig("retention.ms"));
}

TEST(MirrorConfig, AnEmptyIncludeMeansAllGroupsButNoTopicAndNoAcl) {
  const MirrorConfig config =
      Parsed({{"topics.include", ""}, {"groups.include", ""}, {"acls.include", ""}});
  EXPECT_TRUE(config.SyncsGroup("g"));
  EXPECT_FALSE(config.DiscoversTopic("t"));
  EXPECT_FALSE(config.SyncsAcl({}));
}

TEST(MirrorConfig, ABadValueNamesItsKey) {
  EXPECT_EQ(ValueError("topics.exclude", "ok,a("), "topics.exclude: bad pattern 'a(': missing )");
  EXPECT_EQ(ValueError("groups.include", "*"),
            "groups.include: bad pattern '*': no argument for repetition operator; write .* for "
            "any text");
  EXPECT_EQ(ValueError("fetch.max.bytes", "2147483648"),
            "fetch.max.bytes: '2147483648' is not a whole number from 1 to 2147483647");
  EXPECT_EQ(ValueError("mirror.preserve.tail", "no\n!"),
            "mirror.preserve.tail: 'no\\n!' is neither true nor false");
  EXPECT_EQ(
      ValueError("acls.include", "TOPIC;a;READ;MAYBE"),
      "acls.include: in the rule 'TOPIC;a;READ;MAYBE', 'MAYBE' is not one of ANY, DENY, ALLOW");
  for (const char* rule : {"UNKNOWN", "TOPIC;(", "TOPIC;a,GROUP;b", ";;;;;;", ";;;;;["}) {
    EXPECT_TRUE(ValueError("acls.exclude", rule).starts_with("acls.exclude: in the rule")) << rule;
  }
}

TEST(MirrorConfig, AFilterInQuotesOrBeforeACommentIsRefused) {
  EXPECT_EQ(ValueError("topics.exclude", "\"payroll\""), "topics.exclude: write it without quotes");
  EXPECT_EQ(ValueError("acls.exclude", "TOPIC;payroll # secret"),
            "acls.exclude: a comment needs a line of its own");
}

TEST(MirrorConfig, TopicsThatAreNotSeparatedByCommasAreRefused) {
  for (const char* list : {"payroll audit", "payroll;audit", "payroll\uff0caudit"}) {
    EXPECT_TRUE(absl::EndsWith(ValueError("topics.exclude", list), "with commas")) << list;
  }
  EXPECT_TRUE(MirrorConfig::Parse({{"groups.exclude", "caf\u00e9 readers"}}).ok());
}

TEST(SettingKeys, QuotesAndNoBreakSpacesAreRefusedExceptInSecrets) {
  for (const char* value : {"\"a\"", " 'a'", "\u201ca\u201d"}) {
    EXPECT_EQ(CheckSettingKeys({{"client.id", value}}).status().message(),
              "client.id: write it without quotes");
  }
  EXPECT_FALSE(CheckSettingKeys({{"groups.exclude", "a,\u00a0b"}}).ok());
  EXPECT_TRUE(CheckSettingKeys({{"ssl.key.password", "\"a\u00a0b\""}}).ok());
}

TEST(SettingKeys, Utf8ThatWasReadAsLatin1IsRefused) {
  // An en dash, read that way.
  const absl::Status status = CheckSettingKeys({{"client.id", "a\u00e2\u0080\u0093b"}}).status();
  EXPECT_TRUE(absl::StrContains(status.message(), "control character")) << status;
  EXPECT_TRUE(CheckSettingKeys({{"client.id", "a\u2013\u00a1b"}}).ok());
}

TEST(Patterns, HaveLimits) {
  EXPECT_FALSE(Patterns::Compile({std::string(Patterns::kPatternBytesMax + 1, 'a')}).ok());
  EXPECT_FALSE(Patterns::Compile(Strings(Patterns::kExpressionsMax + 1, "a.")).ok());
  EXPECT_TRUE(Patterns::Compile(Strings(Patterns::kExpressionsMax + 1, "a")).ok());
}

TEST(Patterns, AListSplitsOnlyAtOuterCommas) {
  EXPECT_EQ(SplitPatternList(R"( a , b{1,2},,[(,],(c,d),e\(,f\)"),
            (Strings{"a", "b{1,2}", "[(,]", "(c,d)", R"(e\()", R"(f\)"}));
}

TEST(AclRules, EachFieldNarrowsARule) {
  const Acl acl{.resource = Acl::Resource::kTopic,
                .resource_name = "orders-eu",
                .principal = "User:CN=a,OU=b",
                .host = "10.0.0.1",
                .operation = Acl::Operation::kIdempotentWrite,
                .permission = Acl::Permission::kAllow};
  for (const char* rules :
       {".*", "TOPIC", "ANY;orders.*", ";;IDEMPOTENT_WRITE", "GROUP || ;;;ALLOW",
        R"(topic; orders-eu ;ANY;ANY;User:CN=a,OU=b;10\..*)"}) {
    EXPECT_TRUE(AclRules::Parse(rules).value().Matches(acl)) << rules;
  }
  for (const char* rules :
       {"", "GROUP", ";orders", ";;WRITE", ";;;DENY", ";;;;User:.*", ";;;;;11.*"}) {
    EXPECT_FALSE(AclRules::Parse(rules).value().Matches(acl)) << rules;
  }
}

TEST(SettingKeys, AMisspeltKeyGetsASuggestion) {
  EXPECT_EQ(KeyError("bootstrap.server"),
            "bootstrap.server: a mirror has no such setting; did you mean bootstrap.servers?");
  EXPECT_TRUE(KeyError("ssl.trustore.location").ends_with("mean ssl.truststore.location?"));
  EXPECT_TRUE(KeyError("SECURITY_PROTOCOL").ends_with("mean security.protocol?"));
  EXPECT_TRUE(KeyError("sasl.username").ends_with("mean sasl.jaas.config?"));
  EXPECT_TRUE(KeyError("mirror.num.replica.fetchers").ends_with("one of the broker's?"));
  EXPECT_EQ(KeyError("colour"), "colour: a mirror has no such setting");
}

TEST(SettingKeys, APieceOfASecretIsNotShownAsAKey) {
  EXPECT_EQ(KeyError("MIIEvQIBADANBgkqhkiG9w0"), "(a malformed key): a mirror has no such setting");
  EXPECT_EQ(KeyError("\"hunter.2\";"), "(a malformed key): a mirror has no such setting");
}

TEST(SettingKeys, OtherClientKeysDrawAWarning) {
  EXPECT_EQ(
      CheckSettingKeys({{"acks", "all"},
                        {"fetch.max.wait.ms", "1"},
                        {"host.region", "x"},
                        {"sasl.jaas.config", "x"}})
          .value(),
      (Strings{
          "acks: it does not apply to a mirror",
          "fetch.max.wait.ms: it does not apply to a mirror; did you mean fetch.wait.max.ms?"}));
}

TEST(SettingKeys, OnlyTheConnectionTakesVariables) {
  EXPECT_EQ(
      CheckSettingKeys(
          {{"config.providers", "e"}, {"config.providers.e.class", "C"}, {"client.id", "${e:A}"}})
          .value(),
      Strings());
  EXPECT_EQ(CheckSettingKeys({{"topics.exclude", "${e:A}"}}).status().message(),
            "topics.exclude: only the settings of the connection may have variables");
}

TEST(SettingKeys, OnlyKnownHarmlessValuesMayBeShown) {
  EXPECT_FALSE(IsSecretSetting("bootstrap.servers") || IsSecretSetting("ssl.keystore.location"));
  for (const char* key : {"sasl.jaas.config", "ssl.keystore.key", "ssl.key.password", "host.token",
                          "basic.auth.user.info"}) {
    EXPECT_TRUE(IsSecretSetting(key)) << key;
  }
}

TEST(EngineOptions, ComeFromABrokersSettings) {
  const EngineOptions options = ParseEngineOptions({{"log.dirs", "/data"},
                                                    {"mirror.metadata.refresh.interval.ms", "100"},
                                                    {"mirror.num.replica.fetchers", "2"},
                                                    {"mirror.max.replica.fetchers", "9"},
                                                    {"mirror.failed.retry.initial.backoff.ms", "3"},
                                                    {"mirror.failed.retry.max.backoff.ms", "4"},
                                                    {"mirror.failed.retry.max.attempts", "0"},
                                                    {"mirror.memory.budget.bytes", "6"},
                                                    {"mirror.partition.in.flight.bytes", "7"}})
                                    .value();
  EXPECT_EQ(options.metadata_refresh_interval, absl::Milliseconds(100));
  EXPECT_EQ(options.fetchers_per_broker, 2);
  EXPECT_EQ(options.fetchers_per_broker_max, 9);
  EXPECT_EQ(options.retry.initial_backoff, absl::Milliseconds(3));
  EXPECT_EQ(options.retry.max_backoff, absl::Milliseconds(4));
  EXPECT_EQ(options.retry.max_attempts, 0);
  EXPECT_EQ(options.memory_budget_bytes, 6);
  EXPECT_EQ(options.partition_in_flight_bytes_max, 7);
  EXPECT_EQ(ParseEngineOptions({{"mirror.failed.retry.max.attempts", "-1"}}).status().message(),
            "mirror.failed.retry.max.attempts: '-1' is not a whole number from 0 to 32767");
  EXPECT_FALSE(ParseEngineOptions({{"mirror.memory.budget.bytes", "-1"}}).ok());
}

}  // namespace
}  // namespace kmirror::internal
