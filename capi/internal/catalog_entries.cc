#include "kmirror/capi/internal/catalog_entries.h"

#include <algorithm>
#include <utility>

#include "kmirror/host.h"
#include "kmirror/settings.h"
#include "kmirror/state/record_codec.h"

namespace kmirror::capi {
namespace {

using state::Catalog;
using state::CatalogChange;
using state::MirrorRecord;

// Each value is an encoded CatalogChange. This version marks one that holds a mirror's secrets.
constexpr state::CatalogVersion kSecrets(-1);

std::string MirrorKey(const std::string& name) { return "mirror/" + name; }
std::string SecretsKey(const std::string& name) { return "secrets/" + name; }
std::string GuardKey(const std::string& name) { return "guard/" + name; }
std::string TopicKey(const std::string& name) { return "topic/" + name; }

Properties SecretsOf(const MirrorRecord& mirror) {
  Properties secrets = mirror.config;
  std::erase_if(secrets, [](const auto& setting) { return !IsSecretSetting(setting.first); });
  return secrets;
}

std::string AddressOf(const MirrorRecord& mirror) {
  const auto found = mirror.config.find("bootstrap.servers");
  return found == mirror.config.end() ? "" : found->second;
}

// Secrets that have not changed are not written, so a node that cannot read them does not erase
// them. With a new address it does: that change may have been meant to drop them, and they must not
// be sent there.
void PutMirror(MirrorRecord mirror, const MirrorRecord* old, EntryChanges& entries) {
  const Properties secrets = SecretsOf(mirror);
  const Properties old_secrets = old == nullptr ? Properties() : SecretsOf(*old);
  const bool moved = old != nullptr && AddressOf(*old) != AddressOf(mirror);
  if (secrets.empty() && (moved || !old_secrets.empty())) {
    entries.removed.insert(SecretsKey(mirror.name));
  } else if (secrets != old_secrets) {
    const CatalogChange value{.version = kSecrets,
                              .mirrors = {{.name = mirror.name, .config = secrets}}};
    entries.put[SecretsKey(mirror.name)] = {Encode(value), /*secret=*/true};
  }
  for (const auto& [key, value] : secrets) mirror.config.erase(key);
  entries.put[MirrorKey(mirror.name)] = {Encode(CatalogChange{.mirrors = {mirror}})};
}

}  // namespace

EntryChanges ToEntries(const Catalog& catalog, const CatalogChange& change) {
  EntryChanges entries;
  const std::set<std::string> gone(change.removed_mirrors.begin(), change.removed_mirrors.end());
  for (const std::string& name : gone) entries.removed.insert({MirrorKey(name), SecretsKey(name)});
  for (const auto& [name, topic] : catalog.topics()) {
    if (gone.contains(topic.mirror)) entries.removed.insert(TopicKey(name));
  }
  for (const std::string& name : change.removed_topics) entries.removed.insert(TopicKey(name));
  for (const std::string& name : change.removed_guards) entries.removed.insert(GuardKey(name));

  entries.put["version"] = {Encode(CatalogChange{.version = change.version})};
  for (const MirrorRecord& mirror : change.mirrors) {
    PutMirror(mirror, gone.contains(mirror.name) ? nullptr : catalog.FindMirror(mirror.name),
              entries);
  }
  for (const state::TopicRecord& topic : change.topics) {
    entries.put[TopicKey(topic.name)] = {Encode(CatalogChange{.topics = {topic}})};
  }
  for (const state::Guard& guard : change.guards) {
    entries.put[GuardKey(guard.topic)] = {Encode(CatalogChange{.guards = {guard}})};
  }
  for (const auto& [key, entry] : entries.put) entries.removed.erase(key);
  return entries;
}

absl::StatusOr<Catalog> FromEntries(const std::vector<absl::string_view>& values) {
  CatalogChange whole;
  std::map<std::string, Properties> secrets;
  for (const absl::string_view value : values) {
    absl::StatusOr<CatalogChange> entry = state::DecodeCatalogChange(value);
    if (!entry.ok()) return entry.status();
    whole.version = std::max(whole.version, entry->version);
    for (MirrorRecord& mirror : entry->mirrors) {
      if (entry->version == kSecrets) {
        secrets[mirror.name] = std::move(mirror.config);
      } else {
        whole.mirrors.push_back(std::move(mirror));
      }
    }
    whole.topics.insert(whole.topics.end(), entry->topics.begin(), entry->topics.end());
    whole.guards.insert(whole.guards.end(), entry->guards.begin(), entry->guards.end());
  }
  if (!values.empty() && whole.version == Catalog().version()) {
    return CorruptError("the stored catalog lacks its entry \"version\"");
  }
  for (MirrorRecord& mirror : whole.mirrors) mirror.config.merge(secrets[mirror.name]);
  Catalog catalog;
  catalog.Apply(whole);
  return catalog;
}

CatalogChange ChangeBetween(const Catalog& from, const Catalog& to) {
  CatalogChange change{.version = to.version()};
  std::set<std::string> gone;
  for (const auto& [name, old] : from.mirrors()) {
    const MirrorRecord* now = to.FindMirror(name);
    if (now == nullptr || now->created_version != old.created_version) gone.insert(name);
  }
  change.removed_mirrors.assign(gone.begin(), gone.end());
  for (const auto& [name, old] : from.topics()) {
    if (!gone.contains(old.mirror) && !to.topics().contains(name)) {
      change.removed_topics.push_back(name);
    }
  }
  for (const auto& [name, mirror] : to.mirrors()) {
    const MirrorRecord* old = from.FindMirror(name);
    if (old == nullptr || *old != mirror) change.mirrors.push_back(mirror);
  }
  for (const auto& [name, topic] : to.topics()) {
    const auto old = from.topics().find(name);
    if (old == from.topics().end() || old->second != topic || gone.contains(topic.mirror)) {
      change.topics.push_back(topic);
    }
  }
  for (const auto& [name, old] : from.guards()) {
    if (!to.guards().contains(name)) change.removed_guards.push_back(name);
  }
  for (const auto& [name, guard] : to.guards()) {
    const auto old = from.guards().find(name);
    if (old == from.guards().end() || old->second != guard) change.guards.push_back(guard);
  }
  return change;
}

}  // namespace kmirror::capi
