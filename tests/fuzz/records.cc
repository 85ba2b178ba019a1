// An input is a stored record, which is read as each of the three kinds.
#include <algorithm>
#include <string>
#include <vector>

#include "kmirror/capi/internal/catalog_entries.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/tests/release/stored/records_2_0.h"
#include "kmirror/wire/internal/naming.h"

namespace kmirror::fuzz {
namespace {

template <typename Record>
bool IsRead(const absl::StatusOr<Record>& record) {
  REQUIRE(record.ok() || absl::IsDataLoss(record.status()) ||
          absl::IsUnimplemented(record.status()));
  return record.ok();
}

bool CheckKey(absl::string_view bytes) {
  const auto key = state::DecodePartitionKey(bytes);
  if (!IsRead(key)) return false;
  REQUIRE(state::DecodePartitionKey(state::Encode(*key)) == key);
  return true;
}

bool CheckRecord(absl::string_view bytes) {
  auto record = state::DecodePartitionRecord(bytes);
  if (!IsRead(record)) return false;
  // In these, every negative number means "not known", which is not stored.
  for (Offset* offset : {&record->source_end, &record->source_mirrored_end,
                         &record->source_relayed_end, &record->source_begun_at}) {
    *offset = std::max(*offset, kNoOffset);
  }
  int64_t& age_ms = record->stop_report.offsets_age_ms;
  age_ms = std::max<int64_t>(age_ms, -1);
  REQUIRE(state::DecodePartitionRecord(state::Encode(*record)) == record);
  return true;
}

// A C host stores the catalog as entries, and loses nothing by that.
void CheckAsEntries(const state::CatalogChange& change) {
  state::Catalog catalog;
  catalog.Apply(change);
  const capi::EntryChanges entries = capi::ToEntries({}, catalog.Snapshot());
  std::vector<absl::string_view> values;
  values.reserve(entries.put.size());
  for (const auto& [key, entry] : entries.put) values.emplace_back(entry.value);
  REQUIRE(capi::FromEntries(values).value().Snapshot() == catalog.Snapshot());
}

bool CheckChange(absl::string_view bytes) {
  const auto change = state::DecodeCatalogChange(bytes);
  if (!IsRead(change)) return false;
  const std::string written = state::Encode(*change);
  REQUIRE(state::DecodeCatalogChange(written) == change);

  // Release 1.0.0 refuses exactly what it would misread.
  bool newer = !change->guards.empty();
  for (const auto& mirror : change->mirrors) newer |= wire::Naming::Of(mirror.config).renames();
  for (const auto& topic : change->topics) newer |= topic.from.has_value();
  REQUIRE(written[1] == (newer ? 2 : 1));
  if (change->version > state::CatalogVersion(0)) CheckAsEntries(*change);
  return true;
}

bool Check(absl::string_view input) {
  const bool key = CheckKey(input);
  const bool record = CheckRecord(input);
  return CheckChange(input) || key || record;
}

state::PartitionRecord WithOlderFields(state::PartitionRecord record) {
  record.error = "error";
  record.last_mirrored = {LeaderEpoch(1), Offset(2)};
  record.upstream = {"cluster"};
  record.lost = {{Offset(3), Offset(4)}};
  record.source_epochs.Observe(LeaderEpoch(1), Offset(0));
  record.stop_report.aborted = {{ProducerId(7), 0, Offset(1)}};
  record.stop_report.clamped = {{"group", Offset(9), Offset(2)}};
  record.stop_report.commits = {{ProducerId(8), 1}};
  return record;
}

std::vector<std::string> Seeds() {
  const TopicId id = TopicId::FromRandomBits(1, 2);
  const state::CatalogChange of_version_1 = {
      .version = state::CatalogVersion(1),
      .mirrors = {{.name = "mirror",
                   .config = {{"ssl.key.password", "value"}},
                   .discovery_patterns = {".*"},
                   .created_acls = {{.principal = "User:a"}}}},
      .topics = {{.name = "orders", .mirror = "mirror", .id = id, .delete_retention_ms = 5}},
      .removed_mirrors = {"old"}};
  return {state::Encode(state::PartitionKey{"mirror", id, 0}),
          state::Encode(WithOlderFields(stored_2_0::Record())), state::Encode(of_version_1),
          state::Encode(stored_2_0::Change())};
}

}  // namespace

Fuzzer Records() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
