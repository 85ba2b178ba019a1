#ifndef KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLE_SYNC_TARGET_H_
#define KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLE_SYNC_TARGET_H_

// Takes what mirrors sync into the broker's tables.
#include <cstdint>
#include <string>
#include <vector>

#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/adapters/disk/node_metadata.h"
#include "kmirror/single_node_broker/groups/group_coordinator.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/sync_target.h"

namespace kmirror::broker {

// The engine shares its executor with the groups and the tables, so no member can join between a
// check and a write. Each call ends in one durable write, however many rows it changes.
//
// It has no group configs: they are all for kinds of group that this broker lacks. Nor has it
// SCRAM users, since it authenticates nobody.
class TableSyncTarget final : public SyncTarget {
 public:
  TableSyncTarget(disk::DiskStore& store, const GroupCoordinator& groups, Tables& tables)
      : store_(store), metadata_(store.metadata()), groups_(groups), tables_(tables) {}

  void CommitGroupOffsets(std::vector<GroupCommit> commits,
                          BatchCallback<std::vector<Group>> done) override;
  void ListGroupOffsets(std::vector<Leadership> partitions,
                        BatchCallback<std::vector<StoredGroupOffset>> done) override;
  void ClampGroupOffsets(std::vector<GroupClamp> clamps,
                         BatchCallback<std::vector<Group>> done) override;
  void DescribeTopicConfigs(std::vector<std::string> topics,
                            BatchCallback<Properties> done) override;
  void AlterTopicConfigs(std::vector<TopicConfigChange> changes, BatchCallback<void> done) override;
  void DescribeTopicDefaults(Callback<Properties> done) override;
  void CheckTopics(std::vector<TopicProposal> topics, BatchCallback<Properties> done) override;
  void DescribeResources(Callback<LocalResources> done) override;
  void DescribeAcls(Callback<std::vector<Acl>> done) override;
  void AlterAcls(AclChange change, Callback<void> done) override;
  void DescribeQuotas(Callback<std::vector<Quota>> done) override;
  void AlterQuotas(QuotaChange change, Callback<void> done) override;
  void DescribeFreeSpace(Callback<int64_t> done) override;

 private:
  absl::Status CheckLeadership(const Leadership& leadership) const;
  absl::Status CheckTopic(const std::string& topic) const;
  absl::StatusOr<std::vector<Group>> Commit(GroupCommit commit);
  absl::Status Alter(const TopicConfigChange& change);
  Properties Objections(const TopicProposal& topic) const;

  disk::DiskStore& store_;
  const disk::NodeMetadata& metadata_;
  const GroupCoordinator& groups_;
  Tables& tables_;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_TABLES_TABLE_SYNC_TARGET_H_
