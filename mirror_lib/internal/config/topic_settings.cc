#include "kmirror/internal/config/topic_settings.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::internal {

CompactionSettings CompactionOf(const Properties& settings) {
  Properties all = settings;
  all.merge(KafkaCleanupDefaults());
  SettingReader reader(all);
  // A value that is no number must not make anything look safe to drop.
  CompactionSettings compaction{
      .compacted = absl::StrContains(reader.Text("cleanup.policy"), "compact"),
      .min_lag_ms = std::numeric_limits<int64_t>::max()};
  reader.Number("delete.retention.ms", int64_t{0}, compaction.delete_retention_ms);
  reader.Number("min.compaction.lag.ms", int64_t{0}, compaction.min_lag_ms);
  reader.Number("retention.ms", int64_t{-1}, compaction.retention_ms);
  reader.Number("retention.bytes", int64_t{-1}, compaction.retention_bytes);
  return compaction;
}

Properties KafkaCleanupDefaults() {
  return {{"cleanup.policy", "delete"},
          {"delete.retention.ms", "86400000"},
          {"min.compaction.lag.ms", "0"},
          {"retention.bytes", "-1"},
          {"retention.ms", "604800000"}};
}

Properties KeepEverything() {
  return {{"cleanup.policy", "delete"}, {"retention.bytes", "-1"}, {"retention.ms", "-1"}};
}

Properties WantedOverrides(Properties overrides, const Properties& effective,
                           const Properties& local_defaults) {
  for (const auto& [key, value] : effective) {
    const auto ours = local_defaults.find(key);
    if (ours != local_defaults.end() && ours->second != value) overrides.try_emplace(key, value);
  }
  return overrides;
}

void SplitTimestampLimit(Properties& overrides, Properties& effective,
                         const Properties& local_defaults) {
  const std::string both = "message.timestamp.difference.max.ms";
  const std::string no_limit = absl::StrCat(std::numeric_limits<int64_t>::max());
  if (!effective.contains(both) || local_defaults.contains(both)) return;
  for (const char* key : {"message.timestamp.before.max.ms", "message.timestamp.after.max.ms"}) {
    if (!local_defaults.contains(key)) return;
    std::string& limit = effective.try_emplace(key, no_limit).first->second;
    if (limit == no_limit) limit = effective[both];
    if (overrides.contains(key)) overrides[key] = limit;
  }
  overrides.erase(both);
}

Properties Unmatched(const Properties& wanted, const Properties& overrides) {
  Properties unmatched;
  std::ranges::set_difference(overrides, wanted, std::inserter(unmatched, unmatched.end()));
  for (const auto& [key, value] : wanted) {
    if (!overrides.contains(key)) unmatched[key] = "";
  }
  return unmatched;
}

Properties NothingMatched(Properties overrides) {
  overrides["*"] = "";
  return overrides;
}

bool IsStillUnmatched(const std::string& key, const Properties& unmatched,
                      const Properties& overrides) {
  const auto then = unmatched.find(key);
  const auto now = overrides.find(key);
  if (now == overrides.end()) return then != unmatched.end() || unmatched.contains("*");
  return then != unmatched.end() && then->second == now->second;
}

Properties Changed(Properties local, const TopicConfigChange& change) {
  for (const std::string& key : change.removed) local.erase(key);
  for (const auto& [key, value] : change.set) local[key] = value;
  return local;
}

TopicConfigChange Difference(const MirrorConfig& config, const Properties& wanted,
                             const Properties& local) {
  TopicConfigChange change;
  for (const auto& [key, value] : wanted) {
    const auto ours = local.find(key);
    const bool same = ours != local.end() && ours->second == value;
    if (!same && config.SyncsTopicConfig(key)) change.set[key] = value;
  }
  for (const auto& [key, value] : local) {
    if (!wanted.contains(key) && config.SyncsTopicConfig(key)) change.removed.push_back(key);
  }
  return change;
}

bool IsTiered(const Properties& settings) {
  const auto found = settings.find(kTieredStorage);
  return found != settings.end() &&
         absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(found->second), "true");
}

void KeepTiering(const Capabilities& host, const Properties& wanted, const Properties& local,
                 TopicConfigChange& change) {
  const bool tiers = host.tiers_logs && IsTiered(wanted);
  const bool by_its_own_choice = IsTiered(local) && !IsTiered(wanted);
  const auto is_kept = [&](const std::string& key) {
    if (key == kTieredStorage) return !tiers;
    return key == "remote.log.delete.on.disable" || key == "remote.log.copy.disable" ||
           (by_its_own_choice &&
            (absl::StartsWith(key, "local.retention.") || absl::StartsWith(key, "remote.")));
  };
  std::erase_if(change.set, [&](const auto& entry) { return is_kept(entry.first); });
  std::erase_if(change.removed, is_kept);
}

std::vector<std::string> ShortenedRetention(const Properties& local, const Properties& defaults,
                                            const TopicConfigChange& change) {
  const auto retention = [&defaults](Properties settings) {
    settings.insert(defaults.begin(), defaults.end());
    return CompactionOf(settings);
  };
  const auto is_less = [](int64_t to, int64_t from) { return to >= 0 && (from < 0 || to < from); };
  const CompactionSettings from = retention(local);
  const CompactionSettings to = retention(Changed(local, change));
  std::vector<std::string> keys;
  if (is_less(to.retention_ms, from.retention_ms)) keys.emplace_back("retention.ms");
  if (is_less(to.retention_bytes, from.retention_bytes)) keys.emplace_back("retention.bytes");
  return keys;
}

bool ChangesCleanup(const TopicConfigChange& change) {
  return std::ranges::any_of(KafkaCleanupDefaults(), [&](const auto& setting) {
    const std::string& key = setting.first;
    return change.set.contains(key) || std::ranges::count(change.removed, key) > 0;
  });
}

Properties OwnRetention(const MirrorConfig& config, const Properties& local) {
  Properties own;
  for (const auto& [key, keeps_everything] : KeepEverything()) {
    const auto ours = local.find(key);
    if (ours != local.end() && ours->second != keeps_everything && !config.SyncsTopicConfig(key)) {
      own.insert(*ours);
    }
  }
  return own;
}

}  // namespace kmirror::internal
