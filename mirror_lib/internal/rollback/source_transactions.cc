#include "kmirror/internal/rollback/source_transactions.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/txn/internal/rollback/layouts.h"
#include "kmirror/wire/internal/stable_hash.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::internal {
namespace {

constexpr wire::Api kSnapshotApi = {.key = -1, .name = "JournalSnapshot", .first_flexible = 0};

// The brokers' monotonic clocks have nothing in common, so each instant is an age at `wall_ms`.
struct StoredSnapshot {
  static constexpr const wire::Api& kApi = kSnapshotApi;

  struct Log {
    txn::CoordinatorLog::Saved saved;
    int64_t level_age_ms = -1;

    void Fields(wire::Codec& c) {
      c.Field(saved);
      c.Field(level_age_ms);
    }
  };

  int64_t wall_ms = 0;
  int64_t source_ms = 0;
  int64_t heard_age_ms = -1;
  int64_t no_offsets_age_ms = -1;
  int64_t group_filter = 0;
  std::vector<int64_t> topics_left_out;
  std::vector<Log> logs;

  void Fields(wire::Codec& c) {
    c.Field(wall_ms);
    c.Field(source_ms);
    c.Field(heard_age_ms);
    c.Field(no_offsets_age_ms);
    c.Field(group_filter);
    c.Field(topics_left_out);
    c.Field(logs);
  }
};

// For groups that have been through two filters, and so may be too few for either.
constexpr int64_t kNoGroupFilter = 0;

int64_t NameHash(absl::string_view name) { return static_cast<int64_t>(wire::StableHash(name)); }

int64_t GroupFilterOf(const MirrorContext& mirror) {
  SettingReader settings(mirror.record().config);
  return NameHash(
      absl::StrCat(settings.Text("groups.include"), "\n", settings.Text("groups.exclude")));
}

}  // namespace

absl::StatusOr<absl::Cord> SourceTransactions::Snapshot(const MirrorContext& mirror) const {
  const Instant now = mirror.Now();
  std::set<int64_t> left_out = topics_left_out;
  std::map<std::string, bool> synced;
  const auto keeps = [&](const std::string& group, const TopicPartition& input) {
    const state::TopicRecord* topic = TopicNamed(mirror.engine.catalog(), input.topic);
    if (topic == nullptr || topic->mirror != mirror.name) {
      left_out.insert(NameHash(input.topic));
      return false;
    }
    const auto [known, is_new] = synced.try_emplace(group);
    if (is_new) known->second = group.empty() || mirror.config().SyncsGroup(group);
    return known->second;
  };
  StoredSnapshot snapshot{
      .wall_ms = absl::ToUnixMillis(mirror.WallTime()),
      .source_ms = clock.At(now),
      .heard_age_ms = now.AgeMs(heard),
      .no_offsets_age_ms = now.AgeMs(no_offsets_at),
      .group_filter = LacksGroupsOf(mirror) ? kNoGroupFilter : GroupFilterOf(mirror)};
  for (const auto& [id, followed] : logs) {
    snapshot.logs.push_back({followed.log.Save(keeps), now.AgeMs(followed.level_at)});
  }
  snapshot.topics_left_out.assign(left_out.begin(), left_out.end());
  absl::StatusOr<absl::Cord> bytes = wire::Encode(snapshot, 0);
  if (!bytes.ok() || bytes->size() <= kSnapshotBytesMax) return bytes;
  return absl::ResourceExhaustedError(
      absl::StrCat("the source's recent transactions take more than ", kSnapshotBytesMax,
                   " bytes; lower mirror.failover.rollback.max.ms"));
}

absl::StatusOr<SourceTransactions> SourceTransactions::Restore(const absl::Cord& snapshot,
                                                               const MirrorContext& mirror) {
  auto stored = wire::Decode<StoredSnapshot>(
      snapshot, 0,
      {.max_array_elements = kSnapshotBytesMax, .max_decoded_bytes = 8 * kSnapshotBytesMax});
  if (!stored.ok()) return stored.status();
  const Instant then = mirror.Now() - (mirror.WallTime() - absl::FromUnixMillis(stored->wall_ms));
  SourceTransactions restored{
      .heard = then.Before(stored->heard_age_ms),
      .no_offsets_at = then.Before(stored->no_offsets_age_ms),
      .topics_left_out = {stored->topics_left_out.begin(), stored->topics_left_out.end()},
      .group_filter = stored->group_filter};
  if (stored->source_ms > 0) restored.clock.Observe(stored->source_ms, then, /*fresh=*/false, {});
  for (auto& [saved, level_age_ms] : stored->logs) {
    const TopicPartition id = saved.progress.id;
    restored.logs.emplace(
        id, FollowedLog{txn::CoordinatorLog(std::move(saved)), then.Before(level_age_ms)});
  }
  return restored;
}

bool SourceTransactions::LacksAnyOf(const MirrorContext& mirror) const {
  if (LacksGroupsOf(mirror)) return true;
  return !topics_left_out.empty() &&
         std::ranges::any_of(mirror.engine.catalog().topics(), [&](const auto& entry) {
           return entry.second.mirror == mirror.name && LacksTopic(entry.first);
         });
}

bool SourceTransactions::LacksTopic(const std::string& name) const {
  return topics_left_out.contains(NameHash(name));
}

bool SourceTransactions::LacksGroupsOf(const MirrorContext& mirror) const {
  return group_filter && *group_filter != GroupFilterOf(mirror);
}

int64_t SourceTransactions::LastGapMs() const {
  int64_t last_ms = 0;
  for (const auto& [id, followed] : logs) {
    last_ms = std::max(last_ms, followed.log.transactions().gap_ms().value_or(0));
  }
  return last_ms;
}

std::set<std::string> SourceTransactions::Written() const {
  std::set<std::string> topics;
  for (const auto& [id, followed] : logs) {
    for (const auto& [listed, ms] : followed.log.transactions().listings())
      topics.insert(listed.topic);
  }
  return topics;
}

std::set<std::string> SourceTransactions::Read() const {
  std::set<std::string> topics;
  for (const auto& [id, followed] : logs) followed.log.runs().AddInputs(topics);
  return topics;
}

bool SourceTransactions::has_begun() const {
  return std::ranges::any_of(logs, [](const auto& entry) {
    return !entry.second.log.holds_offsets() && entry.second.level_at != Instant();
  });
}

}  // namespace kmirror::internal
