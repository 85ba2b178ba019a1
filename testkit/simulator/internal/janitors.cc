#include "kmirror/testkit/simulator/internal/janitors.h"

#include <array>

#include "absl/strings/match.h"
#include "kmirror/testkit/internal/cluster/cleanup/housekeeping.h"

namespace kmirror::testkit::simulator {

void Janitors::Start(bool keyed) {
  for (model::Cluster& cluster : stage_.universe().clusters()) {
    for (const auto& [key, value] : RandomSettings(random_.Chance(0.3))) {
      cluster.topic_defaults[key] = value;
    }
  }
  model::Cluster& origin = stage_.universe().clusters().front();
  for (const auto& [key, value] : RandomSettings(keyed && random_.Chance(0.85))) {
    (random_.Chance(0.5) ? origin.topic_defaults : origin.FindTopic(kTopic)->config)[key] = value;
    stage_.env().Trace("the topic has ", key, '=', value);
  }
  if (!keyed) return;
  period_ = random_.Between(30, 600) * model::kMillisecond;
  keep_empty_batches_ = random_.Chance(0.3);
  CleanSoon();
}

Properties Janitors::RandomSettings(bool compacted) {
  static constexpr std::array kRetentions = {"-1", "-1", "604800000", "2000", "300"};
  static constexpr std::array kDeleteRetentions = {"10", "100", "400", "1500", "86400000"};
  const char* compaction = random_.Chance(0.8) ? "compact" : "compact,delete";
  // Braces fix the order of the draws.
  return {{"cleanup.policy", compacted ? compaction : "delete"},
          {"retention.ms", random_.Among(kRetentions)},
          {"retention.bytes", random_.Chance(0.1) ? "300" : "-1"},
          {"delete.retention.ms", random_.Among(kDeleteRetentions)}};
}

Offset Janitors::RandomRoll(const model::Log& log) {
  if (random_.Chance(0.5)) return log.end();
  return Offset(random_.Between(log.start().value(), log.end().value()));
}

void Janitors::CleanSoon() {
  stage_.env().scheduler().After(random_.Between<model::Micros>(1, period_), nullptr, [this] {
    model::Cluster& cluster = random_.Among(stage_.universe().clusters());
    for (model::Partition* partition : cluster.partitions()) {
      for (model::Replica& replica : partition->replicas()) {
        if (random_.Chance(0.3)) continue;
        RunCleaner(*partition, replica, RandomRoll(replica.log), keep_empty_batches_);
      }
    }
    CleanSoon();
  });
}

void Janitors::Retain(model::Cluster& cluster) {
  for (model::Partition* partition : cluster.partitions()) {
    for (model::Replica& replica : partition->replicas()) {
      if (random_.Chance(0.6)) RunRetention(*partition, replica, RandomRoll(replica.log));
    }
  }
}

void Janitors::SwitchPolicy(model::Cluster& cluster) {
  model::Topic* topic = cluster.FindTopic(kTopic);
  if (topic == nullptr || Stage::Desired(cluster) != state::DesiredState::kStopped) return;
  const bool compacted = absl::StrContains(cluster.SettingsOf(*topic)["cleanup.policy"], "compact");
  topic->config["cleanup.policy"] = compacted ? "delete" : "compact";
  topic->awaits_settings = false;
  stage_.env().Trace(cluster.name(), " turns compaction ", compacted ? "OFF" : "ON");
}

}  // namespace kmirror::testkit::simulator
