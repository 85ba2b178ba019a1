// Which settings a copy must have to behave as its source does.
#ifndef KMIRROR_INTERNAL_CONFIG_TOPIC_SETTINGS_H_
#define KMIRROR_INTERNAL_CONFIG_TOPIC_SETTINGS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/internal/config/mirror_config.h"
#include "kmirror/sync_target.h"

namespace kmirror::internal {

struct CompactionSettings {
  bool compacted = false;
  int64_t delete_retention_ms = 0;
  int64_t min_lag_ms = 0;
  // -1 for no limit.
  int64_t retention_ms = -1;
  int64_t retention_bytes = -1;
};

// What is absent has Kafka's default.
CompactionSettings CompactionOf(const Properties& settings);

// Kafka's defaults for the settings that decide which records a topic keeps.
Properties KafkaCleanupDefaults();

// The overrides under which a topic loses no record, whatever its brokers' defaults are.
Properties KeepEverything();

// The source's own overrides, and what it inherits wherever the copy would inherit something else.
Properties WantedOverrides(Properties overrides, const Properties& effective,
                           const Properties& local_defaults);

// Kafka 4.0 has split `message.timestamp.difference.max.ms` in two. This gives an older source's
// settings in the terms of a cluster with these defaults.
void SplitTimestampLimit(Properties& overrides, Properties& effective,
                         const Properties& local_defaults);

// From the `local` overrides to the `wanted` ones, in the settings that the mirror syncs.
TopicConfigChange Difference(const MirrorConfig& config, const Properties& wanted,
                             const Properties& local);

inline constexpr char kTieredStorage[] = "remote.storage.enable";

bool IsTiered(const Properties& settings);

// Leaves out of `change` what would tier a copy on a host that cannot, and whatever would undo the
// tiering of a topic with the `local` overrides: that deletes its records, or fills its disks.
void KeepTiering(const Capabilities& host, const Properties& wanted, const Properties& local,
                 TopicConfigChange& change);

// Those of `retention.ms` and `retention.bytes` that `change` would lower.
std::vector<std::string> ShortenedRetention(const Properties& local, const Properties& defaults,
                                            const TopicConfigChange& change);

// These three make and read Handover::unmatched_settings, given the copy's overrides.
Properties Unmatched(const Properties& wanted, const Properties& overrides);
Properties NothingMatched(Properties overrides);
bool IsStillUnmatched(const std::string& key, const Properties& unmatched,
                      const Properties& overrides);

// The overrides after the change.
Properties Changed(Properties local, const TopicConfigChange& change);

// Whether the change bears on which records the topic keeps.
bool ChangesCleanup(const TopicConfigChange& change);

// See state::TopicRecord::own_retention.
Properties OwnRetention(const MirrorConfig& config, const Properties& local);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONFIG_TOPIC_SETTINGS_H_
