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
    std::erase_if(topics_, [&name](const auto& entry) { return entry.second.mirror == name; });
  }
  for (const MirrorRecord& mirror : change.mirrors) mirrors_.insert_or_assign(mirror.name, mirror);
  for (const TopicRecord& topic : change.topics) topics_.insert_or_assign(topic.name, topic);
}

CatalogChange Catalog::Snapshot() const {
  CatalogChange change{.version = version_};
  for (const auto& [name, mirror] : mirrors_) change.mirrors.push_back(mirror);
  for (const auto& [name, topic] : topics_) change.topics.push_back(topic);
  return change;
}

const MirrorRecord* Catalog::FindMirror(const std::string& name) const {
  const auto found = mirrors_.find(name);
  return found == mirrors_.end() ? nullptr : &found->second;
}

const TopicRecord* Catalog::FindTopic(const std::string& name, const TopicId& id) const {
  const auto found = topics_.find(name);
  if (found == topics_.end()) return nullptr;
  const TopicRecord& topic = found->second;
  return !topic.id.known() || topic.id == id ? &topic : nullptr;
}

Cleanup Catalog::CleanupOf(const std::string& name, const TopicId& id) const {
  const TopicRecord* topic = FindTopic(name, id);
  if (topic == nullptr) return {};
  if (topic->desired == DesiredState::kStopped && !topic->settings_unknown) return {};
  return {.by_time = topic->own_retention.contains("retention.ms"),
          .by_size = topic->own_retention.contains("retention.bytes"),
          .compacts_freely = false};
}

bool Catalog::IsObsolete(const PartitionKey& key, const PartitionRecord& record) const {
  if (record.catalog_version > version_) return false;
  const MirrorRecord* mirror = FindMirror(key.mirror);
  return mirror == nullptr || record.catalog_version < mirror->created_version;
}

}  // namespace kmirror::state
