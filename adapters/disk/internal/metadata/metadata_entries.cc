#include "kmirror/adapters/disk/internal/metadata/metadata_entries.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/wire/internal/bytes.h"

namespace kmirror::disk {
namespace {

constexpr absl::string_view kTopicPrefix = "topic/";
// Each of these holds a CatalogChange with that one part of the catalog.
constexpr absl::string_view kCatalogPrefix = "catalog/";
constexpr absl::string_view kMirrorPrefix = "catalog/mirror/";
constexpr absl::string_view kMirrorTopicPrefix = "catalog/topic/";
constexpr absl::string_view kGuardPrefix = "catalog/guard/";
constexpr absl::string_view kCatalogVersionKey = "catalog/version";

constexpr int16_t kTopicVersion = 1;

StateEntry EncodeTopic(const Topic& topic, bool deleted) {
  std::string value;
  wire::AppendBigEndian<int16_t>(value, kTopicVersion);
  wire::AppendBigEndian<int8_t>(value, deleted ? 1 : 0);
  value.append(topic.id.bytes.begin(), topic.id.bytes.end());
  wire::AppendBigEndian<int32_t>(value, topic.partition_count());
  for (const LeaderEpoch epoch : topic.leader_epochs) {
    wire::AppendBigEndian<int32_t>(value, epoch.value());
  }
  return {absl::StrCat(kTopicPrefix, topic.name), std::move(value)};
}

absl::Status ParseTopic(std::string name, absl::string_view value, const std::string& path,
                        StoredMetadata& metadata) {
  if (!IsLegalName(name)) return CorruptFile(path, "a topic has an illegal name");
  wire::ByteCursor in(value);
  if (const auto version = in.Read<int16_t>(); version > kTopicVersion) {
    return NewerFormat(absl::StrCat("topic ", name, " in ", path), version, kTopicVersion);
  }
  const bool deleted = in.Read<int8_t>() != 0;
  Topic topic = {.name = std::move(name)};
  std::ranges::copy(in.Take(std::ssize(topic.id.bytes)), topic.id.bytes.begin());
  const auto count = in.Read<int32_t>();
  for (int32_t i = 0; i < std::min(count, kPartitionsMax) && in.ok(); ++i) {
    topic.leader_epochs.emplace_back(in.Read<int32_t>());
  }
  if (!in.ok() || !in.rest().empty() || topic.partition_count() != count) {
    return CorruptFile(path, absl::StrCat("topic ", topic.name, " has a wrong partition count"));
  }
  (deleted ? metadata.deleted_topics : metadata.topics).push_back(std::move(topic));
  return absl::OkStatus();
}

}  // namespace

StateEntry TopicEntry(const Topic& topic) { return EncodeTopic(topic, false); }
StateEntry DeletedTopicEntry(const Topic& topic) { return EncodeTopic(topic, true); }
StateEntry TopicTombstone(const std::string& name) { return {absl::StrCat(kTopicPrefix, name)}; }

std::vector<StateEntry> CatalogEntries(const state::Catalog& catalog,
                                       const state::CatalogChange& change) {
  std::vector<StateEntry> entries;
  for (const std::string& mirror : change.removed_mirrors) {
    entries.push_back({absl::StrCat(kMirrorPrefix, mirror)});
    for (const auto& [name, topic] : catalog.topics()) {
      if (topic.mirror == mirror) entries.push_back({absl::StrCat(kMirrorTopicPrefix, name)});
    }
  }
  for (const std::string& name : change.removed_topics) {
    entries.push_back({absl::StrCat(kMirrorTopicPrefix, name)});
  }
  for (const state::MirrorRecord& mirror : change.mirrors) {
    entries.push_back({absl::StrCat(kMirrorPrefix, mirror.name),
                       state::Encode(state::CatalogChange{.mirrors = {mirror}})});
  }
  for (const state::TopicRecord& topic : change.topics) {
    entries.push_back({absl::StrCat(kMirrorTopicPrefix, topic.name),
                       state::Encode(state::CatalogChange{.topics = {topic}})});
  }
  for (const std::string& name : change.removed_guards)
    entries.push_back({absl::StrCat(kGuardPrefix, name)});
  for (const state::Guard& guard : change.guards) {
    entries.push_back({absl::StrCat(kGuardPrefix, guard.topic),
                       state::Encode(state::CatalogChange{.guards = {guard}})});
  }
  entries.push_back({std::string(kCatalogVersionKey),
                     state::Encode(state::CatalogChange{.version = change.version})});
  return entries;
}

absl::StatusOr<StoredMetadata> ParseMetadata(const KeyedLog::Entries& entries,
                                             const std::string& path) {
  StoredMetadata metadata;
  for (const auto& [key, value] : entries) {
    if (absl::StartsWith(key, kTopicPrefix)) {
      TRY(ParseTopic(key.substr(kTopicPrefix.size()), value, path, metadata));
      continue;
    }
    if (!absl::StartsWith(key, kCatalogPrefix)) return CorruptFile(path, "a key is unknown");
    absl::StatusOr<state::CatalogChange> part = state::DecodeCatalogChange(value);
    if (!part.ok()) {
      return absl::Status(part.status().code(), absl::StrCat(path, ": ", part.status().message()));
    }
    part->version = std::max(part->version, metadata.catalog.version());
    metadata.catalog.Apply(*part);
  }
  return metadata;
}

}  // namespace kmirror::disk
