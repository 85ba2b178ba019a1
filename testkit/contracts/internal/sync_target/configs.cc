// The settings of topics and groups.
#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "kmirror/testkit/contracts/internal/sync_target/target.h"

namespace kmirror::testkit::internal::sync_target_checks {
namespace {

constexpr char kRetention[] = "retention.ms";
constexpr char kTombstones[] = "delete.retention.ms";
constexpr char kIsolation[] = "share.isolation.level";

Properties With(Properties settings, const Properties& more) {
  settings.insert(more.begin(), more.end());
  return settings;
}

std::set<std::string> KeysOf(const Properties& settings) {
  std::set<std::string> keys;
  for (const auto& [key, value] : settings) keys.insert(key);
  return keys;
}

size_t CountNamed(const absl::Status& error, const Properties& settings) {
  return std::ranges::count_if(KeysOf(settings), [&](const std::string& key) {
    return absl::StrContains(error.message(), key);
  });
}

// The engine would send the same change again, or take its leadership for lost.
bool IsRefusal(const absl::Status& status) {
  return !status.ok() && !IsRetriable(status) && !IsOutcomeUnknown(status) && !IsFenced(status) &&
         !IsUnsupported(status);
}

absl::Status AlterGroup(Target& host, Properties set, std::vector<std::string> removed = {}) {
  const GroupConfigChange change{host.Name("group"), std::move(set), std::move(removed)};
  return host.Each<void>(&SyncTarget::AlterGroupConfigs, std::vector{change})[0];
}

Result<Properties> GroupConfig(Target& host, const std::string& name = "group") {
  return host.Each<Properties>(&SyncTarget::DescribeGroupConfigs, std::vector{host.Name(name)})[0];
}

SYNC_TARGET_CHECK(ATopicAndAGroupOverrideNothingAtFirst) {
  if (const auto overrides = host.TopicConfig(); Target::Able(host.has.topic_configs, overrides)) {
    EXPECT_EQ(Must(overrides), Properties{});
  }
  if (const auto overrides = GroupConfig(host); Target::Able(host.has.group_configs, overrides)) {
    EXPECT_EQ(Must(overrides), Properties{});
  }
}

SYNC_TARGET_CHECK(SetsAndRemovesATopicsSettingsAndKeepsTheOthers) {
  const Properties both = {{kRetention, "1234567"}, {kTombstones, "7654321"}};
  if (!Target::Able(host.has.topic_configs, host.AlterTopic(both))) return;
  host.ExpectOverrides(both);
  EXPECT_TRUE(Succeeds(host.AlterTopic({{kRetention, "2345678"}})));
  host.ExpectOverrides({{kRetention, "2345678"}, {kTombstones, "7654321"}});
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(Succeeds(host.AlterTopic({}, {kTombstones})));
    host.ExpectOverrides({{kRetention, "2345678"}});
  }
}

SYNC_TARGET_CHECK(AppliesTheTopicSettingsThatItCanAndNamesOneThatItRefuses) {
  if (!Target::Able(host.has.topic_configs, host.AlterTopic({{kTombstones, "1"}}))) return;
  const Properties& refused = host.has.refused_topic_settings;
  const Properties taken = {{kRetention, "1234567"}};
  const absl::Status status = host.AlterTopic(With(taken, refused), {kTombstones});
  EXPECT_TRUE(refused.empty() ? Succeeds(status) : Fails(status, IsRefusal));
  EXPECT_EQ(CountNamed(status, refused) > 0, !refused.empty()) << status;
  host.ExpectOverrides(taken);
}

SYNC_TARGET_CHECK(TheDefaultsAreThoseOfATopicThatOverridesNothing) {
  const Result<Properties> defaults = host.Ask(&SyncTarget::DescribeTopicDefaults);
  if (!Target::Able(host.has.topic_defaults, defaults)) return;
  const Properties set = {{kRetention, "1234567"}, {kTombstones, "7654321"}};
  if (!Target::Able(host.has.topic_configs, host.AlterTopic(set))) return;
  host.ExpectOverrides(set);
  for (const auto& [key, value] : set) EXPECT_TRUE(Must(defaults).contains(key)) << key;
  EXPECT_EQ(Must(host.Ask(&SyncTarget::DescribeTopicDefaults)), Must(defaults));
}

SYNC_TARGET_CHECK(ACheckGivesEveryRefusedSettingWithItsReasonAndChangesNothing) {
  const Properties& refused = host.has.refused_topic_settings;
  const Properties taken = {{kRetention, "1234567"}};
  const auto results = host.Each<Properties>(
      &SyncTarget::CheckTopics, std::vector<TopicProposal>{{host.topic, 1, With(taken, refused)},
                                                           {host.topic, 1, taken},
                                                           {host.Name("absent"), 1, refused}});
  if (!Target::Able(host.has.checks_topics, results[0])) return;
  EXPECT_EQ(KeysOf(Must(results[0])), KeysOf(refused));
  EXPECT_EQ(Must(results[1]), Properties{});
  EXPECT_EQ(KeysOf(Must(results[2])), KeysOf(refused)) << "for a topic that is not there yet";
  for (const auto& [key, reason] : Must(results[0])) EXPECT_NE(reason, "") << key;

  // A change that the check had made would show by the time that a later one does.
  if (!Target::Able(host.has.topic_configs, host.AlterTopic({{kTombstones, "1"}}))) return;
  host.ExpectOverrides({{kTombstones, "1"}});
}

SYNC_TARGET_CHECK(ACheckRefusesMoreReplicasThanThereAreBrokers) {
  const int brokers = host.harness->broker_count();
  const std::string topic = host.Name("absent");
  const auto results = host.Each<Properties>(
      &SyncTarget::CheckTopics,
      std::vector<TopicProposal>{{topic, 0}, {topic, brokers}, {topic, brokers + 1}});
  if (!Target::Able(host.has.checks_topics, results[0])) return;
  EXPECT_EQ(Must(results[0]), Properties{});
  EXPECT_EQ(Must(results[1]), Properties{});
  EXPECT_EQ(KeysOf(Must(results[2])), std::set<std::string>{kReplicationFactor});
}

SYNC_TARGET_CHECK(SetsAndRemovesTheSettingsOfAGroupThatDoesNotExist) {
  const Properties set = {{kIsolation, "read_committed"}};
  if (!Target::Able(host.has.group_configs, AlterGroup(host, set))) return;
  host.ExpectSoon(set, [&] { return Must(GroupConfig(host)); });
  EXPECT_EQ(Must(GroupConfig(host, "other")), Properties{});
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(Succeeds(AlterGroup(host, {}, {kIsolation})));
    host.ExpectSoon(Properties{}, [&] { return Must(GroupConfig(host)); });
  }
}

SYNC_TARGET_CHECK(AppliesTheGroupSettingsThatItCanAndNamesEachThatItRefuses) {
  if (!Target::Able(host.has.group_configs, GroupConfig(host))) return;
  const Properties& refused = host.has.refused_group_settings;
  const Properties taken = {{kIsolation, "read_committed"}};
  const absl::Status status = AlterGroup(host, With(taken, refused));
  EXPECT_TRUE(refused.empty() ? Succeeds(status) : Fails(status, IsRefusal));
  EXPECT_EQ(CountNamed(status, refused), refused.size()) << status;
  host.ExpectSoon(taken, [&] { return Must(GroupConfig(host)); });
}

SYNC_TARGET_CHECK(SettingsSurviveACrash) {
  const Properties of_topic = {{kRetention, "1234567"}};
  const Properties of_group = {{kIsolation, "read_committed"}};
  const bool topics = Target::Able(host.has.topic_configs, host.AlterTopic(of_topic));
  const bool groups = Target::Able(host.has.group_configs, AlterGroup(host, of_group));
  host.harness->Crash();
  if (topics) host.ExpectOverrides(of_topic);
  if (groups) host.ExpectSoon(of_group, [&] { return Must(GroupConfig(host)); });
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
