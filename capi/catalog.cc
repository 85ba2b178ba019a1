// What a store and a write gate may ask about the catalog and the partition records.
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/catalog_entries.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/state/record_codec.h"

namespace kmirror::capi {
namespace {

// What the catalog says of a topic. Unset after a mistake in the arguments.
template <typename Rule>
std::optional<Rule> RuleOf(const kmirror_catalog* catalog, kmirror_slice topic, kmirror_topic_id id,
                           Rule (state::Catalog::*of)(const std::string&, const TopicId&) const) {
  std::optional<Rule> rule;
  Checked([&](Input& in) {
    const std::string name = in.Text(topic);
    if (Given(in, catalog, "the catalog")) rule = (*catalog->value.*of)(name, FromC(id));
    return in.status();
  });
  return rule;
}

}  // namespace
}  // namespace kmirror::capi

using kmirror::capi::Checked;
using kmirror::capi::FromC;
using kmirror::capi::Guard;
using kmirror::capi::Input;
using kmirror::capi::RuleOf;
using kmirror::capi::Same;
namespace state = kmirror::state;

kmirror_code kmirror_check_record_write(const kmirror_record_version* stored,
                                        kmirror_record_version next) {
  const auto record_of = [](kmirror_record_version version) {
    return state::PartitionRecord{.leader_epoch = kmirror::LeaderEpoch(version.leader_epoch),
                                  .state_epoch = state::StateEpoch(version.state_epoch)};
  };
  return Guard([&] {
    return CheckWrite(stored == nullptr ? state::PartitionRecord() : record_of(*stored),
                      record_of(next));
  });
}

kmirror_code kmirror_catalog_load(const kmirror_slice* values, size_t count,
                                  kmirror_catalog** catalog) {
  return Checked([&](Input& in) {
    if (in.Require(catalog != nullptr, "the place for the catalog is null")) *catalog = nullptr;
    std::vector<absl::string_view> views;
    for (const kmirror_slice& value : in.Array(values, count)) views.push_back(in.View(value));
    if (!in.status().ok()) return in.status();
    absl::StatusOr<state::Catalog> loaded = kmirror::capi::FromEntries(views);
    if (!loaded.ok()) return loaded.status();
    *catalog = new kmirror_catalog{std::make_shared<state::Catalog>(*std::move(loaded))};
    return absl::OkStatus();
  });
}

void kmirror_catalog_destroy(kmirror_catalog* catalog) { delete catalog; }

int64_t kmirror_catalog_version(const kmirror_catalog* catalog) {
  return catalog == nullptr ? 0 : catalog->value->version().value();
}

size_t kmirror_catalog_mirrors(const kmirror_catalog* catalog, kmirror_slice* names,
                               size_t capacity) {
  if (catalog == nullptr) return 0;
  size_t count = 0;
  for (const auto& [name, mirror] : catalog->value->mirrors()) {
    if (names != nullptr && count < capacity) names[count] = kmirror::capi::ToC(name);
    ++count;
  }
  return count;
}

size_t kmirror_catalog_topics(const kmirror_catalog* catalog, kmirror_slice mirror,
                              kmirror_slice* names, size_t capacity) {
  if (catalog == nullptr || mirror.data == nullptr) return 0;
  size_t count = 0;
  for (const auto& [name, topic] : catalog->value->topics()) {
    if (topic.mirror != absl::string_view(mirror.data, mirror.size)) continue;
    if (names != nullptr && count < capacity) names[count] = kmirror::capi::ToC(name);
    ++count;
  }
  return count;
}

bool kmirror_catalog_is_obsolete(const kmirror_catalog* catalog, const kmirror_record_key* key,
                                 kmirror_slice value) {
  if (catalog == nullptr || key == nullptr) return false;
  bool obsolete = false;
  Guard([&] {
    Input in;
    const state::PartitionKey whose = FromC(in, *key);
    const auto record = state::DecodePartitionRecord(in.View(value));
    obsolete = in.status().ok() && record.ok() && catalog->value->IsObsolete(whose, *record);
    return absl::OkStatus();
  });
  return obsolete;
}

static_assert(Same(KMIRROR_GATE_NONE, state::WriteGate::kNone));
static_assert(Same(KMIRROR_GATE_MIRRORED, state::WriteGate::kMirrored));
static_assert(Same(KMIRROR_GATE_STOPPED, state::WriteGate::kStopped));

kmirror_gate kmirror_catalog_gate(const kmirror_catalog* catalog, kmirror_slice topic,
                                  kmirror_topic_id id) {
  return static_cast<kmirror_gate>(
      RuleOf(catalog, topic, id, &state::Catalog::GateOf).value_or(state::WriteGate::kMirrored));
}

uint32_t kmirror_catalog_guard(const kmirror_catalog* catalog, kmirror_slice topic,
                               kmirror_topic_id id) {
  const state::WriteGuard guard = RuleOf(catalog, topic, id, &state::Catalog::GuardOf)
                                      .value_or(state::WriteGuard{true, true, true, true, true});
  return (guard.refuses_records ? KMIRROR_GUARD_REFUSES_RECORDS : 0) |
         (guard.refuses_markers ? KMIRROR_GUARD_REFUSES_MARKERS : 0) |
         (guard.holds_acks ? KMIRROR_GUARD_HOLDS_ACKS : 0) |
         (guard.refuses_transactions ? KMIRROR_GUARD_REFUSES_TRANSACTIONS : 0) |
         (guard.fails_acks ? KMIRROR_GUARD_FAILS_ACKS : 0);
}

uint32_t kmirror_catalog_cleanup(const kmirror_catalog* catalog, kmirror_slice topic,
                                 kmirror_topic_id id) {
  const auto cleanup = RuleOf(catalog, topic, id, &state::Catalog::CleanupOf);
  if (!cleanup) return 0;
  return (cleanup->by_time ? KMIRROR_CLEANUP_BY_TIME : 0) |
         (cleanup->by_size ? KMIRROR_CLEANUP_BY_SIZE : 0) |
         (cleanup->compacts_freely ? KMIRROR_CLEANUP_COMPACTS_FREELY : 0);
}
