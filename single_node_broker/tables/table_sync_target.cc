#include "kmirror/single_node_broker/tables/table_sync_target.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::broker {
namespace {

// The table has changed even if it could not be saved.
absl::Status NotSaved(const absl::Status& why) { return OutcomeUnknownError(why.message()); }

template <typename AnyTable, typename Results>
void SaveAndAnswer(AnyTable& table, Results results, Callback<Results> done) {
  table.Save(
      [results = std::move(results), done = std::move(done)](const absl::Status& saved) mutable {
        if (!saved.ok()) return std::move(done)(NotSaved(saved));
        std::move(done)(std::move(results));
      });
}

// To the engine, some kinds of error that a client would get mean "try again at once".
absl::Status Refused(const absl::Status& why) {
  return why.ok() ? why : absl::InvalidArgumentError(why.message());
}

}  // namespace

void TableSyncTarget::CommitGroupOffsets(std::vector<GroupCommit> commits,
                                         BatchCallback<std::vector<Group>> done) {
  std::vector<absl::StatusOr<std::vector<Group>>> results;
  results.reserve(commits.size());
  for (GroupCommit& commit : commits) results.push_back(Commit(std::move(commit)));
  SaveAndAnswer(tables_.offsets, std::move(results), std::move(done));
}

// No offset is ever aging, since none expires.
void TableSyncTarget::ListGroupOffsets(std::vector<Leadership> partitions,
                                       BatchCallback<std::vector<StoredGroupOffset>> done) {
  std::vector<absl::StatusOr<std::vector<StoredGroupOffset>>> results(
      partitions.size(), std::vector<StoredGroupOffset>());
  std::multimap<TopicPartition, size_t> places;
  for (size_t i = 0; i < partitions.size(); ++i) places.emplace(partitions[i].partition, i);
  for (const auto& [key, stored] : tables_.offsets.rows()) {
    for (auto [place, end] = places.equal_range(key.partition); place != end; ++place) {
      if (stored.topic_id != partitions[place->second].topic_id) continue;
      results[place->second]->push_back({{key.group}, static_cast<const GroupOffset&>(stored)});
    }
  }
  // The engine does not write again what it reads here, so that must be durable.
  SaveAndAnswer(tables_.offsets, std::move(results), std::move(done));
}

void TableSyncTarget::ClampGroupOffsets(std::vector<GroupClamp> clamps,
                                        BatchCallback<std::vector<Group>> done) {
  std::vector<absl::StatusOr<std::vector<Group>>> results(clamps.size(), std::vector<Group>());
  std::multimap<TopicPartition, size_t> allowed;
  for (size_t i = 0; i < clamps.size(); ++i) {
    if (absl::Status status = CheckLeadership(clamps[i].leadership); status.ok()) {
      allowed.emplace(clamps[i].leadership.partition, i);
    } else {
      results[i] = std::move(status);
    }
  }
  for (const auto& [key, stored] : tables_.offsets.rows()) {
    for (auto [clamp, end] = allowed.equal_range(key.partition); clamp != end; ++clamp) {
      const EpochEnd& limit = clamps[clamp->second].limit;
      if (stored.offset <= limit.end) continue;
      const LeaderEpoch epoch =
          stored.leader_epoch.known() ? std::min(stored.leader_epoch, limit.epoch) : limit.epoch;
      tables_.offsets.Put(key, {{.offset = limit.end, .leader_epoch = epoch}, stored.topic_id});
      results[clamp->second]->push_back({.id = key.group});
    }
  }
  SaveAndAnswer(tables_.offsets, std::move(results), std::move(done));
}

void TableSyncTarget::DescribeTopicConfigs(std::vector<std::string> topics,
                                           BatchCallback<Properties> done) {
  std::vector<absl::StatusOr<Properties>> results;
  for (const std::string& topic : topics) {
    if (absl::Status status = CheckTopic(topic); status.ok()) {
      results.emplace_back(tables_.ConfigsOf(topic));
    } else {
      results.emplace_back(std::move(status));
    }
  }
  // The engine does not write again what it reads here, so that must be durable.
  SaveAndAnswer(tables_.configs, std::move(results), std::move(done));
}

void TableSyncTarget::AlterTopicConfigs(std::vector<TopicConfigChange> changes,
                                        BatchCallback<void> done) {
  std::vector<absl::Status> results;
  results.reserve(changes.size());
  for (const TopicConfigChange& change : changes) results.push_back(Alter(change));
  SaveAndAnswer(tables_.configs, std::move(results), std::move(done));
}

void TableSyncTarget::DescribeTopicDefaults(Callback<Properties> done) {
  std::move(done)(TopicDefaults());
}

void TableSyncTarget::CheckTopics(std::vector<TopicProposal> topics,
                                  BatchCallback<Properties> done) {
  std::vector<absl::StatusOr<Properties>> results;
  results.reserve(topics.size());
  for (const TopicProposal& topic : topics) results.emplace_back(Objections(topic));
  std::move(done)(std::move(results));
}

void TableSyncTarget::DescribeResources(Callback<LocalResources> done) {
  // No ACL is enforced, so none locks anybody out.
  LocalResources resources{.open_without_acls = false};
  for (const auto& topic : metadata_.Topics()) resources.topics.push_back(topic->name);
  for (const auto& [id, group] : groups_.active()) resources.groups.try_emplace(id);
  for (const auto& [key, stored] : tables_.offsets.rows()) {
    std::vector<std::string>& topics = resources.groups[key.group];
    if (topics.empty() || topics.back() != key.partition.topic) {
      topics.push_back(key.partition.topic);
    }
  }
  std::move(done)(std::move(resources));
}

void TableSyncTarget::DescribeAcls(Callback<std::vector<Acl>> done) {
  std::vector<Acl> acls;
  for (const auto& [acl, nothing] : tables_.acls.rows()) acls.push_back(acl);
  SaveAndAnswer(tables_.acls, std::move(acls), std::move(done));
}

void TableSyncTarget::AlterAcls(AclChange change, Callback<void> done) {
  for (const Acl& acl : change.deleted) {
    if (tables_.acls.rows().contains({acl})) tables_.acls.Erase({acl});
  }
  absl::Status status;
  for (const Acl& acl : change.created) status.Update(tables_.PutAcl(acl));
  tables_.acls.Save([status, done = std::move(done)](const absl::Status& saved) mutable {
    std::move(done)(saved.ok() ? Refused(status) : NotSaved(saved));
  });
}

void TableSyncTarget::DescribeQuotas(Callback<std::vector<Quota>> done) {
  std::vector<Quota> quotas;
  for (const auto& [key, value] : tables_.quotas.rows()) {
    quotas.push_back({key.entity, key.name, value.number});
  }
  SaveAndAnswer(tables_.quotas, std::move(quotas), std::move(done));
}

// Quota by quota, so that one that is refused does not hold up the rest.
void TableSyncTarget::AlterQuotas(QuotaChange change, Callback<void> done) {
  absl::Status status;
  for (const Quota& quota : change.removed) {
    status.Update(tables_.AlterQuotas(quota.entity, {{quota.key, std::nullopt}}));
  }
  for (const Quota& quota : change.set) {
    status.Update(tables_.AlterQuotas(quota.entity, {{quota.key, quota.value}}));
  }
  tables_.quotas.Save([status, done = std::move(done)](const absl::Status& saved) mutable {
    std::move(done)(saved.ok() ? Refused(status) : NotSaved(saved));
  });
}

void TableSyncTarget::DescribeFreeSpace(Callback<int64_t> done) {
  store_.DescribeFreeSpace(std::move(done));
}

absl::Status TableSyncTarget::CheckLeadership(const Leadership& leadership) const {
  const auto& [name, index] = leadership.partition;
  const std::shared_ptr<const disk::Topic> topic = metadata_.FindTopic(name);
  if (topic && index >= 0 && index < topic->partition_count() &&
      topic->leadership(index) == leadership) {
    return absl::OkStatus();
  }
  return FencedError(
      absl::StrCat("that leadership of ", leadership.partition.ToString(), " is over"));
}

absl::Status TableSyncTarget::CheckTopic(const std::string& topic) const {
  if (metadata_.FindTopic(topic)) return absl::OkStatus();
  return absl::NotFoundError(absl::StrCat("there is no topic ", topic));
}

absl::StatusOr<std::vector<Group>> TableSyncTarget::Commit(GroupCommit commit) {
  absl::Status status = CheckLeadership(commit.leadership);
  if (!status.ok()) return status;
  std::vector<Group> active;
  const auto may_change = [&](const Group& group) {
    if (group.kind != Group::Kind::kConsumer) return false;
    if (groups_.Find(group.id).empty()) return true;
    active.push_back(group);
    return false;
  };
  for (const Group& group : commit.deleted) {
    const OffsetKey key = {group.id, commit.leadership.partition};
    if (may_change(group) && tables_.offsets.rows().contains(key)) tables_.offsets.Erase(key);
  }
  for (auto& [group, offset] : commit.offsets) {
    if (!may_change(group)) continue;
    status.Update(tables_.PutOffset({group.id, commit.leadership.partition}, std::move(offset)));
  }
  // No offset expires here, so a renewal has nothing to write.
  for (const Group& group : commit.renewed) may_change(group);
  if (!status.ok()) return Refused(status);
  return active;
}

// Setting by setting, so that one that is refused does not hold up the rest.
absl::Status TableSyncTarget::Alter(const TopicConfigChange& change) {
  absl::Status status = CheckTopic(change.topic);
  if (!status.ok()) return status;
  status = tables_.AlterConfigs({.topic = change.topic, .removed = change.removed});
  for (const auto& setting : change.set) {
    status.Update(tables_.AlterConfigs({.topic = change.topic, .set = {setting}}));
  }
  return status;
}

// The settings that pass are too few to reach the limit on their number.
Properties TableSyncTarget::Objections(const TopicProposal& topic) const {
  Properties objections;
  if (topic.replicas > 1) objections[kReplicationFactor] = "this broker keeps one replica";
  for (const auto& [name, value] : topic.settings) {
    const absl::Status taken = tables_.CheckConfigs({.topic = topic.topic, .set = {{name, value}}});
    if (!taken.ok()) {
      objections[name] = std::string(taken.message());
    } else if (std::optional<std::string> why = WhyNotHonoured(name, value)) {
      objections[name] = *std::move(why);
    }
  }
  return objections;
}

}  // namespace kmirror::broker
