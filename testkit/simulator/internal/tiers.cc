#include "kmirror/testkit/simulator/internal/tiers.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "kmirror/testkit/internal/cluster/cleanup/tier.h"
#include "kmirror/testkit/internal/cluster/coordinator_logs.h"

namespace kmirror::testkit::simulator {
namespace {

void TierTopics(model::Cluster& cluster) {
  static constexpr std::array kSegmentBytes = {"1", "150", "400", "1500"};
  static constexpr std::array kLocalBytes = {"0", "200", "1000", "-2"};
  model::Random& random = cluster.env().random();
  for (model::Partition* partition : cluster.partitions()) {
    model::Topic& topic = *cluster.FindTopic(partition->id().topic);
    if (IsInternal(*partition) || IsTiered(*partition) || topic.awaits_settings ||
        absl::StrContains(cluster.SettingsOf(topic)["cleanup.policy"], "compact")) {
      continue;
    }
    topic.config["remote.storage.enable"] = "true";
    topic.config["segment.bytes"] = random.Among(kSegmentBytes);
    topic.config["local.retention.bytes"] = random.Among(kLocalBytes);
    cluster.env().Trace(cluster.name(), " TIERS ", partition->id().topic);
  }
}

}  // namespace

TierOptions RandomTier(model::Random& random, bool slow_reads) {
  const bool slow = slow_reads && random.Chance(0.5);
  // Braces fix the order of the draws.
  return {.interval = absl::Milliseconds(random.Between(50, 600)),
          .read_time = absl::Milliseconds(slow ? random.Between(1, 300) : 0),
          .one_partition_a_fetch = slow && random.Chance(0.5)};
}

void KeepTieringTopics(model::Universe& universe) {
  const model::Micros pause = universe.env().random().Between(1, 500) * model::kMillisecond;
  universe.env().scheduler().After(pause, nullptr, [&universe] {
    for (model::Cluster& cluster : universe.clusters()) {
      if (cluster.capabilities().tiers_logs) TierTopics(cluster);
    }
    KeepTieringTopics(universe);
  });
}

bool HasUploads(const model::Partition& partition) {
  return partition.tier.uploaded_end > partition.last_leader().log.start();
}

bool HasDeletedUploads(model::Cluster& heir, const model::Cluster& old) {
  return std::ranges::any_of(old.partitions(), [&heir](const model::Partition* ours) {
    const model::Partition* theirs = heir.FindPartition(ours->id());
    return theirs != nullptr && HasUploads(*ours) &&
           theirs->last_leader().log.start() > ours->last_leader().log.start();
  });
}

bool IsRefusedForTier(const model::Partition& partition) {
  const state::PartitionRecord& record = partition.history.record;
  return record.state == state::PartitionState::kFailed &&
         absl::StrContains(record.error, "in the remote tier");
}

}  // namespace kmirror::testkit::simulator
