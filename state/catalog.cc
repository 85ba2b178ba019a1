#include "kmirror/state/catalog.h"

#include "absl/strings/str_cat.h"

namespace kmirror::state {

absl::Status Catalog::Check(const CatalogChange& change) const {
  if (change.version == version_ + 1) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("catalog version ", change.version.value(),
                                                    " does not follow ", version_.value()));
}

void Catalog::Apply(const CatalogChange& change) {
  version_ = change.version;
  for (const std::string& name : change.removed_mirrors) {
    mirrors_.erase(name);
    for (auto next = topics_.begin(); next != topics_.end();) {
      if (const auto topic = next++; topic->second.mirror == name) RemoveTopic(topic);
    }
  }
  for (const std::string& name : change.removed_topics) RemoveTopic(topics_.find(name));
  for (const MirrorRecord& mirror : change.mirrors) mirrors_.insert_or_assign(mirror.name, mirror);
  for (const TopicRecord& topic : change.topics) {
    const auto [stored, is_new] = topics_.try_emplace(topic.name);
    if (!is_new) topic_ids_.erase(topic_ids_.find(stored->second.id));
    topic_ids_.insert(topic.id);
    stored->second = topic;
  }
  for (const std::string& name : change.removed_guards) guards_.erase(name);
  for (const Guard& guard : change.guards) guards_.insert_or_assign(guard.topic, guard);
}

void Catalog::RemoveTopic(ByName<TopicRecord>::const_iterator topic) {
  if (topic == topics_.end()) return;
  topic_ids_.erase(topic_ids_.find(topic->second.id));
  topics_.erase(topic);
}

CatalogChange Catalog::Snapshot() const {
  CatalogChange change{.version = version_};
  for (const auto& [name, mirror] : mirrors_) change.mirrors.push_back(mirror);
  for (const auto& [name, topic] : topics_) change.topics.push_back(topic);
  for (const auto& [name, guard] : guards_) change.guards.push_back(guard);
  return change;
}

const MirrorRecord* Catalog::FindMirror(const std::string& name) const {
  const auto found = mirrors_.find(name);
  return found == mirrors_.end() ? nullptr : &found->second;
}

const TopicRecord* Catalog::FindTopic(const std::string& name, const TopicId& id) const {
  const auto found = topics_.find(name);
  return found != topics_.end() && found->second.IsFor(id) ? &found->second : nullptr;
}

WriteGate Catalog::GateOf(const std::string& name, const TopicId& id) const {
  const TopicRecord* topic = FindTopic(name, id);
  if (topic == nullptr) return WriteGate::kNone;
  return topic->desired == DesiredState::kStopped ? WriteGate::kStopped : WriteGate::kMirrored;
}

const Guard* Catalog::FindGuard(const std::string& name) const {
  const auto found = guards_.find(name);
  return found == guards_.end() ? nullptr : &found->second;
}

WriteGuard Catalog::GuardOf(const std::string& name, const TopicId& id) const {
  const Guard* guard = FindGuard(name);
  if (guard == nullptr) return {.fails_acks = GateOf(name, id) == WriteGate::kMirrored};
  return {.refuses_records = guard->fence.known(),
          .refuses_markers = guard->sealed,
          .holds_acks = guard->hold.known(),
          .refuses_transactions = guard->hold.known() && !guard->transactions};
}

Cleanup Catalog::CleanupOf(const std::string& name, const TopicId& id) const {
  const TopicRecord* topic = FindTopic(name, id);
  if (topic == nullptr) return {};
  if (topic->desired == DesiredState::kStopped && !topic->settings_unknown) {
    const Rollback::Stage stage = topic->rollback.stage;
    // The plan rests on the logs as they are read for it, until it has been carried out.
    const bool done = stage == Rollback::Stage::kNone || stage == Rollback::Stage::kDone;
    return {.by_time = done, .by_size = done, .compacts_freely = done};
  }
  return {.by_time = topic->own_retention.contains("retention.ms"),
          .by_size = topic->own_retention.contains("retention.bytes"),
          .compacts_freely = false};
}

bool Catalog::IsObsolete(const PartitionKey& key, const PartitionRecord& record) const {
  if (record.catalog_version > version_) return false;
  const MirrorRecord* mirror = FindMirror(key.mirror);
  if (mirror == nullptr || record.catalog_version < mirror->created_version) return true;
  // A topic's record that has no id could be anybody's.
  return key.topic_id.known() && !topic_ids_.contains(key.topic_id) &&
         !topic_ids_.contains(TopicId());
}

}  // namespace kmirror::state
