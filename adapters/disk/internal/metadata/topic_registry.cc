#include "kmirror/adapters/disk/internal/metadata/topic_registry.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <random>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/metadata/metadata_entries.h"
#include "kmirror/state/shard.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::disk {
namespace {

constexpr size_t kQuotedNameBytesMax = 300;

// The name becomes part of a path, and may come from another cluster.
absl::Status CheckRequest(const LocalTopic& topic) {
  if (!IsLegalName(topic.name) || topic.name == state::kStateTopic) {
    return KafkaError(ErrorCode::kInvalidTopic,
                      absl::StrCat("\"", absl::CEscape(topic.name.substr(0, kQuotedNameBytesMax)),
                                   "\" is not a legal topic name"));
  }
  if (topic.partition_count < 1 || topic.partition_count > kPartitionsMax) {
    return KafkaError(ErrorCode::kInvalidPartitions,
                      absl::StrCat("topic ", topic.name, " must have from 1 to ", kPartitionsMax,
                                   " partitions, not ", topic.partition_count));
  }
  return absl::OkStatus();
}

}  // namespace

TopicId RandomId() {
  std::random_device source;
  std::uniform_int_distribution<uint64_t> bits;
  return TopicId::FromRandomBits(bits(source), bits(source));
}

absl::Status TopicRegistry::Start(std::vector<Topic> topics, std::vector<Topic> deleted,
                                  LastClose last_close) {
  for (Topic& topic : deleted) {
    const std::string name = topic.name;
    deleted_.emplace(name, std::move(topic));
    if (const absl::Status gone = FinishDeletion(name); !gone.ok()) {
      environment_.Warn(std::string(gone.message()));
    }
  }
  // A crash may have lost batches that others have read. A new epoch lets them see that.
  Draft draft;
  for (Topic& topic : topics) {
    for (LeaderEpoch& epoch : topic.leader_epochs) {
      if (epoch.value() < std::numeric_limits<int32_t>::max()) epoch = epoch + 1;
    }
    const std::string name = topic.name;
    draft.topics.emplace(name, std::move(topic));
  }
  return Commit(std::move(draft), last_close);
}

absl::StatusOr<std::vector<absl::Status>> TopicRegistry::Ensure(std::vector<LocalTopic> wanted) {
  Draft draft;
  std::vector<absl::Status> answers;
  answers.reserve(wanted.size());
  for (const LocalTopic& topic : wanted) answers.push_back(Stage(topic, draft));
  // A stored topic always has its directories, so one that lacks them has lost its data.
  if (!draft.unsynced_paths.empty()) draft.unsynced_paths.push_back(environment_.root());
  TRY(SyncAll(environment_.files(), draft.unsynced_paths));
  TRY(Commit(std::move(draft)));
  return answers;
}

absl::Status TopicRegistry::Stage(const LocalTopic& wanted, Draft& draft) {
  TRY(CheckRequest(wanted));
  TRY(FinishDeletion(wanted.name));
  Topic topic;
  if (const auto staged = draft.topics.find(wanted.name); staged != draft.topics.end()) {
    topic = staged->second;
  } else if (const std::shared_ptr<const Topic> stored = Find(wanted.name)) {
    topic = *stored;
  } else if (const std::shared_ptr<const Topic> other = Find(wanted.id);
             other != nullptr || draft.names.contains(wanted.id)) {
    return ConflictError(absl::StrCat("topic id ", wanted.id.ToString(), " belongs to topic ",
                                      other != nullptr ? other->name : draft.names[wanted.id]));
  } else {
    topic = {.name = wanted.name, .id = wanted.id.known() ? wanted.id : RandomId()};
  }
  if (wanted.id.known() && wanted.id != topic.id) {
    return ConflictError(absl::StrCat("topic ", topic.name, " has id ", topic.id.ToString(),
                                      ", not ", wanted.id.ToString()));
  }
  if (wanted.partition_count <= topic.partition_count()) return absl::OkStatus();
  for (int32_t i = topic.partition_count(); i < wanted.partition_count; ++i) {
    TRY(PreparePartition(environment_, {topic.name, i}, topic.id, draft.unsynced_paths));
  }
  topic.leader_epochs.resize(wanted.partition_count, std::max(wanted.first_epoch, LeaderEpoch(0)));
  draft.names.emplace(topic.id, topic.name);
  draft.topics.insert_or_assign(wanted.name, std::move(topic));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<absl::Status>> TopicRegistry::RaiseEpochs(
    const std::vector<EpochBump>& bumps) {
  Draft draft;
  std::vector<absl::Status> answers;
  answers.reserve(bumps.size());
  for (const EpochBump& bump : bumps) answers.push_back(Stage(bump, draft));
  TRY(Commit(std::move(draft)));
  return answers;
}

absl::Status TopicRegistry::Stage(const EpochBump& bump, Draft& draft) const {
  const auto& [name, partition] = bump.leadership.partition;
  const std::shared_ptr<const Topic> topic = Find(name);
  if (topic == nullptr || partition < 0 || partition >= topic->partition_count() ||
      topic->leadership(partition) != bump.leadership) {
    return FencedError(absl::StrCat(bump.leadership.partition.ToString(),
                                    " is not led here in epoch ", bump.leadership.epoch.value()));
  }
  if (bump.at_least <= bump.leadership.epoch) return absl::OkStatus();
  LeaderEpoch& epoch =
      draft.topics.try_emplace(name, *topic).first->second.leader_epochs[partition];
  epoch = std::max(epoch, bump.at_least);
  return absl::OkStatus();
}

absl::Status TopicRegistry::Commit(Draft draft, LastClose last_close) {
  std::vector<StateEntry> entries;
  entries.reserve(draft.topics.size());
  for (const auto& [name, topic] : draft.topics) entries.push_back(TopicEntry(topic));
  TRY(file_.Write(std::move(entries)));
  for (auto& [name, topic] : draft.topics) Publish(std::move(topic), last_close);
  return absl::OkStatus();
}

WritePolicy TopicRegistry::PolicyOf(const Topic& topic) const {
  return {catalog_.FindTopic(topic.name, topic.id) != nullptr,
          catalog_.GuardOf(topic.name, topic.id)};
}

void TopicRegistry::Publish(Topic topic, LastClose last_close) {
  const auto now = std::make_shared<const Topic>(std::move(topic));
  const std::shared_ptr<const Topic> before = Find(now->name);
  logs_.Update(now, PolicyOf(*now), last_close);
  {
    const std::lock_guard lock(mutex_);
    by_name_[now->name] = by_id_[now->id] = now;
  }
  const int32_t old_count = before == nullptr ? 0 : before->partition_count();
  for (int32_t i = 0; i < now->partition_count(); ++i) {
    if (i < old_count && before->leader_epochs[i] == now->leader_epochs[i]) continue;
    environment_.listener().OnLeadership(now->leadership(i));
  }
}

void TopicRegistry::UpdateGate(const std::string& name) {
  if (const std::shared_ptr<const Topic> topic = Find(name)) {
    logs_.Update(topic, PolicyOf(*topic));
  }
}

absl::Status TopicRegistry::Delete(const std::string& name) {
  const std::shared_ptr<const Topic> topic = Find(name);
  if (topic == nullptr) return KafkaError(ErrorCode::kUnknownTopicOrPartition);
  TRY(file_.Write({DeletedTopicEntry(*topic)}));
  logs_.Forget(name);
  {
    const std::lock_guard lock(mutex_);
    by_name_.erase(name);
    by_id_.erase(topic->id);
  }
  for (int32_t i = 0; i < topic->partition_count(); ++i) {
    environment_.listener().OnLeadershipLost({name, i});
    environment_.listener().OnLogChange({name, i});
  }
  deleted_.emplace(name, *topic);
  if (const absl::Status gone = FinishDeletion(name); !gone.ok()) {
    environment_.Warn(std::string(gone.message()));
  }
  return absl::OkStatus();
}

absl::Status TopicRegistry::FinishDeletion(const std::string& name) {
  const auto found = deleted_.find(name);
  if (found == deleted_.end()) return absl::OkStatus();
  for (int32_t i = 0; i < found->second.partition_count(); ++i) {
    TRY(RemoveDirectory(environment_.files(), PartitionDirectory(environment_, {name, i})));
  }
  TRY(environment_.files().Sync(environment_.root()));
  TRY(file_.Write({TopicTombstone(name)}));
  deleted_.erase(found);
  return absl::OkStatus();
}

std::vector<std::shared_ptr<const Topic>> TopicRegistry::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const Topic>> topics;
  topics.reserve(by_name_.size());
  for (const auto& [name, topic] : by_name_) topics.push_back(topic);
  return topics;
}

std::shared_ptr<const Topic> TopicRegistry::Find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

std::shared_ptr<const Topic> TopicRegistry::Find(const TopicId& id) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

}  // namespace kmirror::disk
