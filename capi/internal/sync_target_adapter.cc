#include "kmirror/capi/internal/sync_target_adapter.h"

#include <string>
#include <utility>
#include <vector>

#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"

namespace kmirror::capi {
namespace {

kmirror_group_offset OffsetToC(const std::pair<Group, GroupOffset>& entry) {
  const auto& [group, position] = entry;
  return {{ToC(group.id), static_cast<kmirror_group_kind>(group.kind)},
          position.offset.value(),
          position.leader_epoch.value(),
          ToC(position.metadata)};
}

class SyncTargetAdapter final : public SyncTarget {
 public:
  explicit SyncTargetAdapter(const kmirror_sync_target& host) : host_(host) {}

  void CommitGroupOffsets(std::vector<GroupCommit> commits,
                          BatchCallback<std::vector<Group>> done) override {
    Scratch scratch;
    const auto to_c = [&](const GroupCommit& commit) {
      const auto& offsets = scratch.Keep(Map(commit.offsets, OffsetToC));
      return kmirror_group_commit{ToC(commit.leadership), offsets.data(), offsets.size()};
    };
    AskEach<std::vector<Group>>(std::move(done), host_.commit_group_offsets, host_.context,
                                Map(commits, to_c));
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
      const auto& set = scratch.Keep(EachToC(change.set));
      const auto& removed = scratch.Keep(EachToC(change.removed));
      return kmirror_config_change{ToC(change.topic), set.data(), set.size(), removed.data(),
                                   removed.size()};
    };
    AskEach<void>(std::move(done), host_.alter_topic_configs, host_.context, Map(changes, to_c));
  }

  void DescribeTopicDefaults(Callback<Properties> done) override {
    Ask<Properties>(std::move(done), host_.describe_topic_defaults, host_.context);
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

 private:
  const kmirror_sync_target host_;
};

}  // namespace

std::unique_ptr<SyncTarget> AdaptSyncTarget(const kmirror_sync_target& host) {
  return std::make_unique<SyncTargetAdapter>(host);
}

}  // namespace kmirror::capi
