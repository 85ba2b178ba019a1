#include "kmirror/capi/internal/sync_target_adapter.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"

namespace kmirror::capi {
namespace {

kmirror_group_change ChangeToC(const GroupCommit& commit, Scratch& scratch) {
  const auto& offsets = scratch.Keep(EachToC(commit.offsets));
  const auto& deleted = scratch.Keep(EachToC(commit.deleted));
  const auto& renewed = scratch.Keep(EachToC(commit.renewed));
  return {ToC(commit.leadership), offsets.data(), offsets.size(), deleted.data(),
          deleted.size(),         renewed.data(), renewed.size()};
}

// For the settings of a topic or of a group.
template <typename View, typename Change>
View SettingsChangeToC(const std::string& name, const Change& change, Scratch& scratch) {
  const auto& set = scratch.Keep(EachToC(change.set));
  const auto& removed = scratch.Keep(EachToC(change.removed));
  return {ToC(name), set.data(), set.size(), removed.data(), removed.size()};
}

class SyncTargetAdapter final : public SyncTarget {
 public:
  explicit SyncTargetAdapter(const kmirror_sync_target& host) : host_(host) {}

  void CommitGroupOffsets(std::vector<GroupCommit> commits,
                          BatchCallback<std::vector<Group>> done) override {
    Scratch scratch;
    if (host_.change_group_offsets != nullptr) {
      const auto to_c = [&](const GroupCommit& commit) { return ChangeToC(commit, scratch); };
      return AskEach<std::vector<Group>>(std::move(done), host_.change_group_offsets, host_.context,
                                         Map(commits, to_c));
    }
    // Such a host lists no offsets, so there are none to delete or renew.
    const auto to_c = [&](const GroupCommit& commit) {
      const auto& offsets = scratch.Keep(EachToC(commit.offsets));
      return kmirror_group_commit{ToC(commit.leadership), offsets.data(), offsets.size()};
    };
    AskEach<std::vector<Group>>(std::move(done), host_.commit_group_offsets, host_.context,
                                Map(commits, to_c));
  }

  void ListGroupOffsets(std::vector<Leadership> partitions,
                        BatchCallback<std::vector<StoredGroupOffset>> done) override {
    const auto to_c = [](const Leadership& of) {
      return kmirror_offsets_query{ToC(of.partition), ToC(of.topic_id)};
    };
    AskEach<std::vector<StoredGroupOffset>>(std::move(done), host_.list_group_offsets,
                                            host_.context, Map(partitions, to_c));
  }

  void ClampGroupOffsets(std::vector<GroupClamp> clamps,
                         BatchCallback<std::vector<Group>> done) override {
    const auto to_c = [](const GroupClamp& clamp) {
      return kmirror_group_clamp{ToC(clamp.leadership), clamp.limit.end.value(),
                                 clamp.limit.epoch.value()};
    };
    AskEach<std::vector<Group>>(std::move(done), host_.clamp_group_offsets, host_.context,
                                Map(clamps, to_c));
  }

  void DescribeTopicConfigs(std::vector<std::string> topics,
                            BatchCallback<Properties> done) override {
    const auto to_c = [](const std::string& name) { return kmirror_topic_query{ToC(name)}; };
    AskEach<Properties>(std::move(done), host_.describe_topic_configs, host_.context,
                        Map(topics, to_c));
  }

  void AlterTopicConfigs(std::vector<TopicConfigChange> changes,
                         BatchCallback<void> done) override {
    Scratch scratch;
    const auto to_c = [&](const TopicConfigChange& change) {
      return SettingsChangeToC<kmirror_config_change>(change.topic, change, scratch);
    };
    AskEach<void>(std::move(done), host_.alter_topic_configs, host_.context, Map(changes, to_c));
  }

  void DescribeTopicDefaults(Callback<Properties> done) override {
    Ask<Properties>(std::move(done), host_.describe_topic_defaults, host_.context);
  }

  void CheckTopics(std::vector<TopicProposal> topics, BatchCallback<Properties> done) override {
    Scratch scratch;
    const auto to_c = [&](const TopicProposal& topic) {
      const auto& settings = scratch.Keep(EachToC(topic.settings));
      return kmirror_topic_proposal{ToC(topic.topic), topic.replicas, topic.partition_count,
                                    settings.data(), settings.size()};
    };
    AskEach<Properties>(std::move(done), host_.check_topics, host_.context, Map(topics, to_c));
  }

  void DescribeGroupConfigs(std::vector<std::string> groups,
                            BatchCallback<Properties> done) override {
    const auto to_c = [](const std::string& id) { return kmirror_group_query{ToC(id)}; };
    AskEach<Properties>(std::move(done), host_.describe_group_configs, host_.context,
                        Map(groups, to_c));
  }

  void AlterGroupConfigs(std::vector<GroupConfigChange> changes,
                         BatchCallback<void> done) override {
    Scratch scratch;
    const auto to_c = [&](const GroupConfigChange& change) {
      return SettingsChangeToC<kmirror_group_config_change>(change.group, change, scratch);
    };
    AskEach<void>(std::move(done), host_.alter_group_configs, host_.context, Map(changes, to_c));
  }

  void DescribeResources(Callback<LocalResources> done) override {
    Ask<LocalResources>(std::move(done), host_.describe_resources, host_.context);
  }

  void DescribeAcls(Callback<std::vector<Acl>> done) override {
    Ask<std::vector<Acl>>(std::move(done), host_.describe_acls, host_.context);
  }

  void AlterAcls(AclChange change, Callback<void> done) override {
    const std::vector<kmirror_acl> created = EachToC(change.created);
    const std::vector<kmirror_acl> deleted = EachToC(change.deleted);
    Ask<void>(std::move(done), host_.alter_acls, host_.context, created.data(), created.size(),
              deleted.data(), deleted.size());
  }

  void DescribeQuotas(Callback<std::vector<Quota>> done) override {
    Ask<std::vector<Quota>>(std::move(done), host_.describe_quotas, host_.context);
  }

  void AlterQuotas(QuotaChange change, Callback<void> done) override {
    const std::vector<kmirror_quota> set = EachToC(change.set);
    const std::vector<kmirror_quota> removed = EachToC(change.removed);
    Ask<void>(std::move(done), host_.alter_quotas, host_.context, set.data(), set.size(),
              removed.data(), removed.size());
  }

  void DescribeScramUsers(Callback<std::vector<ScramUser>> done) override {
    Ask<std::vector<ScramUser>>(std::move(done), host_.describe_scram_users, host_.context);
  }

  void DescribeFreeSpace(Callback<int64_t> done) override {
    Ask<int64_t>(std::move(done), host_.describe_free_space, host_.context);
  }

 private:
  const kmirror_sync_target host_;
};

}  // namespace

std::unique_ptr<SyncTarget> AdaptSyncTarget(const kmirror_sync_target& host) {
  return std::make_unique<SyncTargetAdapter>(host);
}

}  // namespace kmirror::capi
