// The SyncTarget of one process.
#include "kmirror/sync_target.h"

#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>

#include "kmirror/testkit/internal/cluster/coordinator_logs.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/host/call_faults.h"
#include "kmirror/testkit/internal/host/interfaces.h"

namespace kmirror::testkit::model {
namespace {

using Groups = std::vector<Group>;
using Offsets = std::vector<StoredGroupOffset>;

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

  void ListGroupOffsets(std::vector<Leadership> partitions, BatchCallback<Offsets> done) override {
    ReadEach<Offsets>(std::move(partitions), std::move(done), &MemorySyncTarget::List);
  }

  void CheckTopics(std::vector<TopicProposal> topics, BatchCallback<Properties> done) override {
    ReadEach<Properties>(std::move(topics), std::move(done), &MemorySyncTarget::Check);
  }

  void DescribeGroupConfigs(std::vector<std::string> groups,
                            BatchCallback<Properties> done) override {
    ReadEach<Properties>(std::move(groups), std::move(done), &MemorySyncTarget::GroupConfig);
  }

  void AlterGroupConfigs(std::vector<GroupConfigChange> changes,
                         BatchCallback<void> done) override {
    ChangeEach<void>(Mutation::kAlterGroupConfigs, std::move(changes), std::move(done),
                     &MemorySyncTarget::AlterGroupConfig);
  }

  void DescribeResources(Callback<LocalResources> done) override {
    Read<LocalResources>(std::move(done), [this] {
      LocalResources resources{.open_without_acls = cluster_.options().open_without_acls};
      for (const auto& [name, topic] : cluster_.topics()) resources.topics.push_back(name);
      for (const std::string& group : cluster_.active_groups) resources.groups.try_emplace(group);
      for (const Partition* partition : cluster_.partitions()) {
        for (const auto& [group, stored] : partition->group_offsets) {
          resources.groups[group].push_back(partition->id().topic);
        }
      }
      return resources;
    });
  }

  void DescribeTopicConfigs(std::vector<std::string> topics,
                            BatchCallback<Properties> done) override {
    ReadEach<Properties>(std::move(topics), std::move(done), &MemorySyncTarget::TopicConfig);
  }

  void AlterTopicConfigs(std::vector<TopicConfigChange> changes,
                         BatchCallback<void> done) override {
    ChangeEach<void>(Mutation::kAlterTopicConfigs, std::move(changes), std::move(done),
                     &MemorySyncTarget::AlterConfig);
  }

  void DescribeTopicDefaults(Callback<Properties> done) override {
    Tell(cluster_.topic_defaults, std::move(done));
  }

  void DescribeAcls(Callback<std::vector<Acl>> done) override {
    Tell(cluster_.acls, std::move(done));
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

  void DescribeQuotas(Callback<std::vector<Quota>> done) override {
    Tell(cluster_.quotas, std::move(done));
  }

  void AlterQuotas(QuotaChange change, Callback<void> done) override {
    Change<void>(Mutation::kAlterQuotas, std::move(done), [this, change = std::move(change)] {
      for (const auto* named : {&change.removed, &change.set}) {
        for (const Quota& quota : *named) {
          std::erase_if(cluster_.quotas, [&](const Quota& other) {
            return other.entity == quota.entity && other.key == quota.key;
          });
        }
      }
      cluster_.quotas.insert(cluster_.quotas.end(), change.set.begin(), change.set.end());
      return absl::OkStatus();
    });
  }

  void DescribeScramUsers(Callback<std::vector<ScramUser>> done) override {
    Tell(cluster_.scram_users, std::move(done));
  }

  void DescribeFreeSpace(Callback<int64_t> done) override {
    Tell(cluster_.options().free_bytes, std::move(done));
  }

 private:
  // As `value` is when its turn comes.
  template <typename T>
  void Tell(const T& value, std::type_identity_t<Callback<T>> done) {
    Read<T>(std::move(done), [&value] { return value; });
  }

  void InOrder(Task call) {
    last_due_ = std::max(last_due_, env_.now() + env_.Latency());
    env_.scheduler().At(last_due_, process_.lane(), std::move(call));
  }

  template <typename T, typename Answer>
  void Read(Callback<T> done, Answer answer) {
    InOrder([this, done = std::move(done), answer = std::move(answer)]() mutable {
      if (absl::Status status = ReadFault(env_); !status.ok()) return std::move(done)(status);
      std::move(done)(answer());
    });
  }

  // Gives a function that applies `method` to each request.
  template <typename Request, typename Method>
  auto ForEach(std::vector<Request> requests, Method method) {
    return [this, requests = std::move(requests), method] {
      std::vector<decltype((this->*method)(requests.front()))> results;
      results.reserve(requests.size());
      for (const Request& request : requests) results.push_back((this->*method)(request));
      return results;
    };
  }

  template <typename T, typename Request>
  void ReadEach(std::vector<Request> requests, BatchCallback<T> done,
                Result<T> (MemorySyncTarget::*read)(const Request&)) {
    Read<std::vector<Result<T>>>(std::move(done), ForEach(std::move(requests), read));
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
    Change<std::vector<Result<T>>>(mutation, std::move(done), ForEach(std::move(requests), effect));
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
    const auto may_change = [&](const Group& group) {
      if (group.kind != Group::Kind::kConsumer) return false;
      if (!cluster_.active_groups.contains(group.id)) return true;
      env_.Count(Probe::kActiveGroupSkipped);
      active.push_back(group);
      return false;
    };
    for (const auto& [group, position] : commit.offsets) {
      if (may_change(group)) Store(partition, group.id, position);
    }
    for (const Group& group : commit.deleted) {
      if (!may_change(group) || partition.group_offsets.erase(group.id) == 0) continue;
      env_.Count(Probe::kOffsetDeleted);
      env_.Trace(partition, " deletes the offset of group ", group.id);
      NoteOffsetChanged(partition, group.id);
    }
    for (const Group& group : commit.renewed) {
      const auto stored = partition.group_offsets.find(group.id);
      if (stored == partition.group_offsets.end() || !may_change(group)) continue;
      env_.Count(Probe::kOffsetRenewed);
      stored->second.committed_at = env_.now();
    }
    return active;
  }

  void Store(Partition& partition, const std::string& group, const GroupOffset& position) {
    env_.Trace(partition, " syncs group ", group, " to ", position.offset, '@',
               position.leader_epoch);
    StoredOffset& stored = partition.group_offsets[group];
    if (!stored.synced && stored.position.offset > position.offset) {
      env_.Count(Probe::kStrayCommitUndone);
    }
    stored = {.position = position, .committed_at = env_.now(), .synced = true};
    NoteOffsetChanged(partition, group);
    cluster_.watcher().OnSyncedOffset(partition, group);
  }

  Result<Offsets> List(const Leadership& leadership) {
    Offsets offsets;
    const Partition* partition = cluster_.FindPartition(leadership.partition);
    if (partition == nullptr) return offsets;
    for (const auto& [group, stored] : partition->group_offsets) {
      const absl::Duration age = absl::Microseconds(env_.now() - stored.committed_at);
      offsets.push_back({{group}, stored.position, age > cluster_.options().offsets_retention / 2});
    }
    return offsets;
  }

  Result<Properties> TopicConfig(const std::string& name) {
    const Topic* topic = cluster_.FindTopic(name);
    if (topic == nullptr) return KafkaError(ErrorCode::kUnknownTopicOrPartition);
    return topic->config;
  }

  Result<Properties> Check(const TopicProposal& topic) {
    Properties refusals;
    for (const std::string& key : cluster_.options().refused_settings) {
      if (topic.settings.contains(key)) refusals[key] = "this cluster refuses it";
    }
    if (topic.replicas > cluster_.replicas()) refusals[kReplicationFactor] = "too few brokers";
    return refusals;
  }

  Result<Properties> GroupConfig(const std::string& group) { return cluster_.group_configs[group]; }

  absl::Status AlterGroupConfig(const GroupConfigChange& change) {
    Properties& config = cluster_.group_configs[change.group];
    for (const std::string& key : change.removed) config.erase(key);
    for (const auto& [key, value] : change.set) config[key] = value;
    return absl::OkStatus();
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
      stored.position.metadata.clear();
      LeaderEpoch& epoch = stored.position.leader_epoch;
      epoch = epoch.known() ? std::min(epoch, clamp.limit.epoch) : clamp.limit.epoch;
      NoteOffsetChanged(partition, group);
      lowered.push_back({group});
    }
    cluster_.watcher().OnClamp(partition, clamp.limit);
    return lowered;
  }

  absl::Status AlterConfig(const TopicConfigChange& change) {
    Topic* topic = cluster_.FindTopic(change.topic);
    if (topic == nullptr) return KafkaError(ErrorCode::kUnknownTopicOrPartition);
    for (const std::string& key : change.removed) topic->config.erase(key);
    absl::Status status;
    for (const auto& [key, value] : change.set) {
      if (cluster_.options().refused_settings.contains(key)) {
        status.Update(KafkaError(ErrorCode::kInvalidConfig, key));
      } else {
        env_.Trace(cluster_.name(), '/', change.topic, " is given ", key, '=', value);
        topic->config[key] = value;
      }
    }
    return status;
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
