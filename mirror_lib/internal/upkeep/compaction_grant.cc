#include "kmirror/internal/upkeep/compaction_grant.h"

#include <algorithm>
#include <vector>

namespace kmirror::internal {
namespace {

constexpr absl::Duration kGrantWait = absl::Seconds(1);

Task<bool> HasSourceCompaction(Partition& partition) {
  if (!partition.topic().min_compaction_lag_ms) co_return false;
  CO_ASSIGN(const auto source, partition.source().ReadCompaction());
  const state::TopicRecord& local = partition.topic();
  co_return source && source->compacted &&
      source->delete_retention_ms == local.delete_retention_ms &&
      source->min_lag_ms == local.min_compaction_lag_ms;
}

// A source's first transactions are copied before the sync has found its logs of them.
absl::Duration CompactionDelay(const Partition& partition) {
  const MirrorContext& mirror = partition.mirror();
  const bool may_follow = !mirror.follows_transactions() && !partition.progress().commits.empty() &&
                          mirror.config().RollsBack(partition.capabilities());
  return may_follow ? 2 * mirror.sync_interval() : partition.CleanupDelay();
}

}  // namespace

bool HasOwnCompaction(const state::TopicRecord& topic) {
  return topic.own_retention.contains("cleanup.policy");
}

Task<> GrantCompaction(Partition& partition) {
  LocalLog& log = partition.log();
  // First, so that the settings are newer than every record that they are applied to.
  Offset end = log.committed_end();
  if (const absl::Duration delay = CompactionDelay(partition); delay > absl::ZeroDuration()) {
    // A transaction may be taken back for as long after its COMMIT, however old its records are.
    CO_ASSIGN(const auto open, log.OpenTransactions());
    for (const auto& transaction : open) end = std::min(end, transaction.first_offset);
    end = partition.progress().recent.compactable.Take(end, partition.mirror().Now(), delay);
  }
  if (!partition.capabilities().holds_cleanup || end <= log.start()) co_return absl::OkStatus();
  if (!HasOwnCompaction(partition.topic())) {
    CO_ASSIGN(const bool compacted, HasSourceCompaction(partition));
    if (!compacted) co_return absl::OkStatus();
  }
  // A replica that is away must not miss a tombstone.
  CO_ASSIGN(const std::vector<BrokerId> awaited,
            log.AwaitReplicas(ReplicaSet::kAllAssigned, kGrantWait));
  if (!awaited.empty()) co_return absl::OkStatus();
  partition.progress().replicas_follow = true;
  const auto note = [](state::PartitionRecord& next) { next.compaction.compacted_here = true; };
  CO_TRY(partition.Amend(note));
  co_return co_await log.AllowCompaction(end);
}

}  // namespace kmirror::internal
