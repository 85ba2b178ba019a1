// The SyncTarget of one process.
#include "kmirror/sync_target.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "kmirror/testkit/internal/host_calls.h"
#include "kmirror/testkit/internal/universe.h"

namespace kmirror::testkit::model {
namespace {

using Groups = std::vector<Group>;

class MemorySyncTarget final : public SyncTarget {
 public:
  explicit MemorySyncTarget(Process& process)
      : process_(process), cluster_(process.cluster()), env_(process.env()) {}

  void CommitGroupOffsets(std::vector<GroupCommit> commits, BatchCallback<Groups> done) override {
    ChangeEach<Groups>(Mutation::kCommitGroupOffsets, std::move(commits), std::move(done),
                       &MemorySyncTarget::Commit);
  }

  void ClampGroupOffsets(std::vector<GroupClamp> clamps, BatchCallback<Groups> done) override {
    ChangeEach<Groups>(Mutation::kClampGroupOffsets, std::move(clamps), std::move(done),
                       &MemorySyncTarget::Clamp);
  }

  void DescribeTopicConfigs(std::vector<std::string> topics,
                            BatchCallback<Properties> done) override {
    InOrder([this, topics = std::move(topics), done = std::move(done)]() mutable {
      if (absl::Status status = ReadFault(env_); !status.ok()) return std::move(done)(status);
      std::vector<Result<Properties>> configs;
      for (const std::string& name : topics) {
        const Topic* topic = cluster_.FindTopic(name);
        configs.push_back(topic != nullptr ? Result<Properties>(topic->config)
                                           : KafkaError(ErrorCode::kUnknownTopicOrPartition));
      }
      std::move(done)(std::move(configs));
    });
  }

  void AlterTopicConfigs(std::vector<TopicConfigChange> changes,
                         BatchCallback<void> done) override {
    ChangeEach<void>(Mutation::kAlterTopicConfigs, std::move(changes), std::move(done),
                     &MemorySyncTarget::AlterConfig);
  }

  void DescribeTopicDefaults(Callback<Properties> done) override {
    InOrder([this, done = std::move(done)]() mutable {
      if (absl::Status status = ReadFault(env_); !status.ok()) return std::move(done)(status);
      std::move(done)(cluster_.topic_defaults);
    });
  }

  void DescribeAcls(Callback<std::vector<Acl>> done) override {
    InOrder([this, done = std::move(done)]() mutable {
      if (absl::Status status = ReadFault(env_); !status.ok()) return std::move(done)(status);
      std::move(done)(cluster_.acls);
    });
  }

  void AlterAcls(AclChange change, Callback<void> done) override {
    Change<void>(Mutation::kAlterAcls, std::move(done), [this, change = std::move(change)] {
      std::vector<Acl>& acls = cluster_.acls;
      for (const Acl& acl : change.deleted) std::erase(acls, acl);
      for (const Acl& acl : change.created) {
        if (std::ranges::find(acls, acl) == acls.end()) acls.push_back(acl);
      }
      return absl::OkStatus();
    });
  }

 private:
  void InOrder(Task call) {
    last_due_ = std::max(last_due_, env_.now() + env_.Latency());
    env_.scheduler().At(last_due_, process_.lane(), std::move(call));
  }

  template <typename T, typename Effect>
  void Change(Mutation mutation, Callback<T> done, Effect effect) {
    InOrder([this, mutation, done = std::move(done), effect = std::move(effect)]() mutable {
      Reply(env_, process_.lane(), std::move(done),
            Mutate<T>(process_.broker(), process_.lane(), mutation, effect));
    });
  }

  template <typename T, typename Request>
  void ChangeEach(Mutation mutation, std::vector<Request> requests, BatchCallback<T> done,
                  Result<T> (MemorySyncTarget::*effect)(const Request&)) {
    Change<std::vector<Result<T>>>(mutation, std::move(done),
                                   [this, requests = std::move(requests), effect] {
                                     std::vector<Result<T>> results;
                                     results.reserve(requests.size());
                                     for (const Request& request : requests) {
                                       results.push_back((this->*effect)(request));
                                     }
                                     return results;
                                   });
  }

  absl::StatusOr<Partition*> Find(const Leadership& leadership) {
    Partition* partition = cluster_.FindPartition(leadership.partition);
    const Replica* leader = partition != nullptr ? partition->acting_leader() : nullptr;
    if (leader == nullptr || leader->broker != &process_.broker() ||
        partition->leadership() != leadership) {
      return FencedError("this broker does not lead the partition in that epoch");
    }
    return partition;
  }

  Result<Groups> Commit(const GroupCommit& commit) {
    const absl::StatusOr<Partition*> found = Find(commit.leadership);
    if (!found.ok()) return found.status();
    Partition& partition = **found;
    Groups active;
    for (const auto& [group, position] : commit.offsets) {
      if (group.kind != Group::Kind::kConsumer) continue;
      if (cluster_.active_groups.contains(group.id)) {
        env_.Count(Probe::kActiveGroupSkipped);
        active.push_back(group);
        continue;
      }
      env_.Trace(partition, " syncs group ", group.id, " to ", position.offset, '@',
                 position.leader_epoch);
      partition.group_offsets[group.id] = {.position = position, .synced = true};
      cluster_.checker().OnSyncedOffset(partition, group.id);
    }
    return active;
  }

  Result<Groups> Clamp(const GroupClamp& clamp) {
    const absl::StatusOr<Partition*> found = Find(clamp.leadership);
    if (!found.ok()) return found.status();
    Partition& partition = **found;
    env_.Trace(partition, " clamps its groups to ", clamp.limit);
    Groups lowered;
    for (auto& [group, stored] : partition.group_offsets) {
      if (stored.position.offset <= clamp.limit.end) continue;
      stored.position.offset = clamp.limit.end;
      LeaderEpoch& epoch = stored.position.leader_epoch;
      epoch = epoch.known() ? std::min(epoch, clamp.limit.epoch) : clamp.limit.epoch;
      lowered.push_back({group});
    }
    cluster_.checker().OnClamp(partition, clamp.limit);
    return lowered;
  }

  absl::Status AlterConfig(const TopicConfigChange& change) {
    Topic* topic = cluster_.FindTopic(change.topic);
    if (topic == nullptr) return KafkaError(ErrorCode::kUnknownTopicOrPartition);
    for (const std::string& key : change.removed) topic->config.erase(key);
    for (const auto& [key, value] : change.set) topic->config[key] = value;
    return absl::OkStatus();
  }

  Process& process_;
  Cluster& cluster_;
  Environment& env_;
  Micros last_due_ = 0;
};

}  // namespace

std::unique_ptr<SyncTarget> MakeSyncTarget(Process& process) {
  return std::make_unique<MemorySyncTarget>(process);
}

}  // namespace kmirror::testkit::model
