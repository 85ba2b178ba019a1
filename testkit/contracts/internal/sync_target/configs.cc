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

TEST_P(SyncTargetContract, ATopicAndAGroupOverrideNothingAtFirst) {
  if (const auto overrides = host_->TopicConfig();
      Target::Able(host_->has.topic_configs, overrides)) {
    EXPECT_EQ(Must(overrides), Properties{});
  }
  if (const auto overrides = GroupConfig(*host_);
      Target::Able(host_->has.group_configs, overrides)) {
    EXPECT_EQ(Must(overrides), Properties{});
  }
}

TEST_P(SyncTargetContract, SetsAndRemovesATopicsSettingsAndKeepsTheOthers) {
  const Properties both = {{kRetention, "1234567"}, {kTombstones, "7654321"}};
  if (!Target::Able(host_->has.topic_configs, host_->AlterTopic(both))) return;
  host_->ExpectOverrides(both);
  EXPECT_TRUE(Succeeds(host_->AlterTopic({{kRetention, "2345678"}})));
  host_->ExpectOverrides({{kRetention, "2345678"}, {kTombstones, "7654321"}});
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(Succeeds(host_->AlterTopic({}, {kTombstones})));
    host_->ExpectOverrides({{kRetention, "2345678"}});
  }
}

TEST_P(SyncTargetContract, AppliesTheTopicSettingsThatItCanAndNamesOneThatItRefuses) {
  if (!Target::Able(host_->has.topic_configs, host_->AlterTopic({{kTombstones, "1"}}))) return;
  const Properties& refused = host_->has.refused_topic_settings;
  const Properties taken = {{kRetention, "1234567"}};
  const absl::Status status = host_->AlterTopic(With(taken, refused), {kTombstones});
  EXPECT_TRUE(refused.empty() ? Succeeds(status) : Fails(status, IsRefusal));
  EXPECT_EQ(CountNamed(status, refused) > 0, !refused.empty()) << status;
  host_->ExpectOverrides(taken);
}

TEST_P(SyncTargetContract, TheDefaultsAreThoseOfATopicThatOverridesNothing) {
  const Result<Properties> defaults = host_->Ask(&SyncTarget::DescribeTopicDefaults);
  if (!Target::Able(host_->has.topic_defaults, defaults)) return;
  const Properties set = {{kRetention, "1234567"}, {kTombstones, "7654321"}};
  if (!Target::Able(host_->has.topic_configs, host_->AlterTopic(set))) return;
  host_->ExpectOverrides(set);
  for (const auto& [key, value] : set) EXPECT_TRUE(Must(defaults).contains(key)) << key;
  EXPECT_EQ(Must(host_->Ask(&SyncTarget::DescribeTopicDefaults)), Must(defaults));
}

TEST_P(SyncTargetContract, ACheckGivesEveryRefusedSettingWithItsReasonAndChangesNothing) {
  const Properties& refused = host_->has.refused_topic_settings;
  const Properties taken = {{kRetention, "1234567"}};
  const auto results = host_->Each<Properties>(
      &SyncTarget::CheckTopics, std::vector<TopicProposal>{{host_->topic, 1, With(taken, refused)},
                                                           {host_->topic, 1, taken},
                                                           {host_->Name("absent"), 1, refused}});
  if (!Target::Able(host_->has.checks_topics, results[0])) return;
  EXPECT_EQ(KeysOf(Must(results[0])), KeysOf(refused));
  EXPECT_EQ(Must(results[1]), Properties{});
  EXPECT_EQ(KeysOf(Must(results[2])), KeysOf(refused)) << "for a topic that is not there yet";
  for (const auto& [key, reason] : Must(results[0])) EXPECT_NE(reason, "") << key;

  // A change that the check had made would show by the time that a later one does.
  if (!Target::Able(host_->has.topic_configs, host_->AlterTopic({{kTombstones, "1"}}))) return;
  host_->ExpectOverrides({{kTombstones, "1"}});
}

TEST_P(SyncTargetContract, ACheckRefusesMoreReplicasThanThereAreBrokers) {
  const int brokers = host_->harness->broker_count();
  const std::string topic = host_->Name("absent");
  const auto results = host_->Each<Properties>(
      &SyncTarget::CheckTopics,
      std::vector<TopicProposal>{{topic, 0}, {topic, brokers}, {topic, brokers + 1}});
  if (!Target::Able(host_->has.checks_topics, results[0])) return;
  EXPECT_EQ(Must(results[0]), Properties{});
  EXPECT_EQ(Must(results[1]), Properties{});
  EXPECT_EQ(KeysOf(Must(results[2])), std::set<std::string>{kReplicationFactor});
}

TEST_P(SyncTargetContract, SetsAndRemovesTheSettingsOfAGroupThatDoesNotExist) {
  const Properties set = {{kIsolation, "read_committed"}};
  if (!Target::Able(host_->has.group_configs, AlterGroup(*host_, set))) return;
  host_->ExpectSoon(set, [&] { return Must(GroupConfig(*host_)); });
  EXPECT_EQ(Must(GroupConfig(*host_, "other")), Properties{});
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(Succeeds(AlterGroup(*host_, {}, {kIsolation})));
    host_->ExpectSoon(Properties{}, [&] { return Must(GroupConfig(*host_)); });
  }
}

TEST_P(SyncTargetContract, AppliesTheGroupSettingsThatItCanAndNamesEachThatItRefuses) {
  if (!Target::Able(host_->has.group_configs, GroupConfig(*host_))) return;
  const Properties& refused = host_->has.refused_group_settings;
  const Properties taken = {{kIsolation, "read_committed"}};
  const absl::Status status = AlterGroup(*host_, With(taken, refused));
  EXPECT_TRUE(refused.empty() ? Succeeds(status) : Fails(status, IsRefusal));
  EXPECT_EQ(CountNamed(status, refused), refused.size()) << status;
  host_->ExpectSoon(taken, [&] { return Must(GroupConfig(*host_)); });
}

TEST_P(SyncTargetContract, SettingsSurviveACrash) {
  const Properties of_topic = {{kRetention, "1234567"}};
  const Properties of_group = {{kIsolation, "read_committed"}};
  const bool topics = Target::Able(host_->has.topic_configs, host_->AlterTopic(of_topic));
  const bool groups = Target::Able(host_->has.group_configs, AlterGroup(*host_, of_group));
  host_->harness->Crash();
  if (topics) host_->ExpectOverrides(of_topic);
  if (groups) host_->ExpectSoon(of_group, [&] { return Must(GroupConfig(*host_)); });
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
