#ifndef KMIRROR_INTERNAL_ENGINE_MIRROR_H_
#define KMIRROR_INTERNAL_ENGINE_MIRROR_H_

// One mirror, as far as this engine runs it: its client, fetchers, partitions and syncs.
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "kmirror/internal/context/mirror_context.h"
#include "kmirror/internal/engine/group_watch.h"
#include "kmirror/internal/engine/partition_leader.h"
#include "kmirror/internal/fetch/fetcher_pool.h"
#include "kmirror/internal/rollback/rollbacks.h"
#include "kmirror/internal/sync/mirror_sync.h"
#include "kmirror/internal/upkeep/group_sync.h"

namespace kmirror::internal {

// Gives the context a new client, and the settings that the catalog holds now.
void ApplySettings(MirrorContext& mirror);

class Mirror final : private PartitionLeader::Helpers, private GroupSync::Partitions {
 public:
  // The mirror is in the engine's catalog for as long as this lives.
  Mirror(Context& engine, HostCalls& host_calls, MemoryBudget& memory, std::string name);
  ~Mirror() override;

  // Its record, or one of its topics' records, has changed.
  void OnCatalogChange();
  void SetSyncRole(bool syncing);
  void SetRateShare(double share) { context_.rate.SetShare(share); }

  // Starts the partition, or starts it again.
  void Lead(const Leadership& leadership);
  // For the partitions that it has, when the topic's record has changed.
  void Restart(const std::string& topic);
  void Drop(const TopicPartition& partition) { partitions_.erase(partition); }
  void OnCommitted(const TopicPartition& partition, Offset committed_end);

  const std::string& name() const { return context_.name; }
  const MirrorSource& source() const { return context_.source; }
  std::map<TopicPartition, PartitionLeader>& partitions() { return partitions_; }
  GroupSync& group_sync() override { return group_sync_; }
  RateLimit& rate() { return context_.rate; }
  Rollbacks& rollbacks() { return rollbacks_; }
  // For the partitions that this engine leads.
  wire::ReadRunsResponse ReadRuns(const wire::ReadRunsRequest& request);
  MirrorStatus Status() const;

 private:
  void Configure(MirrorSource source);
  void ReviewConfirmer();
  void OnNotHeld(const std::string& topic, int64_t source_version);
  Task<> NoteForcedOff(ClaimId id);
  void WakePlanWaiters();
  absl::Duration LongestLag() const;
  void ScheduleGroupRound();
  std::optional<SyncStatus> GroupStatus() const;
  void ScheduleRefresh();
  Task<> RefreshPartitions();

  Fetcher& FetcherFor(BrokerId leader, const TopicPartition& partition) override;
  WaitLog& wait_log() override { return wait_log_; }
  Waves& waves() override { return waves_; }
  Task<> ListFetching(GroupSync::Shares& shares, std::set<Group>& orphans) const override;
  bool Offer(const TopicPartition& partition, GroupReading share) override;

  MirrorContext context_;
  Scope scope_;
  Properties settings_;
  std::map<BrokerId, FetcherPool> fetchers_;
  GroupSync group_sync_;
  WaitLog wait_log_;
  Waves waves_{context_.host().executor};
  std::map<TopicPartition, PartitionLeader> partitions_;
  GroupWatch group_watch_{context_, partitions_};
  Rollbacks rollbacks_{context_, [this](const auto& request) { return ReadRuns(request); }};
  bool follows_transactions_ = false;
  // Only the latest timer counts.
  uint64_t group_timer_ = 0;
  std::unique_ptr<MirrorSync> sync_;
  Task<> refresh_;
  Task<> noting_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_MIRROR_H_
