#include "kmirror/testkit/internal/checker/consumer_view.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/config/topic_settings.h"
#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::model {
namespace {

using Records = std::vector<wire::Record>;

Properties SettingsOf(const Partition& partition) {
  return partition.cluster().SettingsOf(*partition.cluster().FindTopic(partition.id().topic));
}

bool Has(const Records& records, const wire::Record& record) {
  const auto found = std::ranges::lower_bound(records, record.offset, {}, &wire::Record::offset);
  return found != records.end() && *found == record;
}

// A deleted key has no entry.
std::map<std::string, std::string> ValuesOf(const Records& records) {
  std::map<std::string, std::string> values;
  for (const wire::Record& record : records) {
    if (record.key && record.value) values[*record.key] = *record.value;
    if (record.key && !record.value) values.erase(*record.key);
  }
  return values;
}

const Batch* BatchAt(const Log& log, Offset offset) {
  const std::span<const BatchPtr> rest = log.From(offset);
  return !rest.empty() && rest.front()->header.base_offset <= offset ? rest.front().get() : nullptr;
}

// A failback keeps such a setting.
bool NeverHadOurs(const Partition& source, const std::string& key) {
  const std::string& name = source.id().topic;
  const state::TopicRecord* record = source.cluster().catalog().FindTopic(name, source.topic_id());
  if (record == nullptr) return false;
  Properties unmatched = record->unmatched_settings;
  if (!record->settings_compared) unmatched = internal::NothingMatched(std::move(unmatched));
  return internal::IsStillUnmatched(key, unmatched, source.cluster().FindTopic(name)->config);
}

// Whether compaction may have taken the record, so that only its key's last value counts. On a
// topic that is no longer compacted, the source's replicas may have come unequally far.
bool MayBeCompacted(const wire::Record& record, const Partition& copy, const Partition& source) {
  if (!record.key) return false;
  const auto compacts = [](const Partition& partition) {
    return absl::StrContains(SettingsOf(partition).at("cleanup.policy"), "compact");
  };
  if (compacts(source) || (compacts(copy) && NeverHadOurs(source, "cleanup.policy"))) return true;
  const Origin& origin = *BatchAt(source.acting_leader()->log, record.offset)->origin;
  return std::ranges::any_of(origin.thinned_in, [&](auto* where) { return where != &copy; });
}

}  // namespace

std::string ReadDifference(const Partition& copy, const Replica& replica, const Partition& source) {
  const Log& original = source.acting_leader()->log;
  const Lineage& lineage = copy.lineage();
  Offset from = std::max({original.start(), copy.history.record.beginning.offset,
                          lineage.joined_below, lineage.damaged_below});
  // A follower that lacks the head is found out, and repaired, once it leads.
  if (&replica != copy.leader()) from = std::max(from, replica.log.start());
  // Until then it does not know of a transaction that is open below its start.
  if (&replica != copy.leader() && LastStableOffset(original) < replica.log.start()) return "";
  // The source's replicas disagree on whether that transaction has ended.
  if (LastStableOffset(replica.log) < lineage.damaged_below) return "";
  // The transaction is of the history that the source no longer has, and so never ends.
  if (LastStableOffset(replica.log) < lineage.joined_below) return "";
  const Records theirs = ReadCommitted(original, from);
  const Records ours = ReadCommitted(replica.log, from);

  for (const wire::Record& record : theirs) {
    if (Has(ours, record) || MayBeCompacted(record, copy, source)) continue;
    return absl::StrCat(" does not give the record at offset ", record.offset.value());
  }
  for (const wire::Record& record : ours) {
    const Batch* batch = BatchAt(original, record.offset);
    const bool removed = record.key && (batch == nullptr || batch->header.thinned());
    if (Has(theirs, record) || removed) continue;
    return absl::StrCat(" gives the uncommitted record at offset ", record.offset.value());
  }
  const auto expected = ValuesOf(theirs);
  const auto found = ValuesOf(ours);
  if (found != expected) {
    const auto [first, second] = std::ranges::mismatch(expected, found);
    const bool in_source = second == found.end() || (first != expected.end() && *first < *second);
    return absl::StrCat(" has another value for key ", (in_source ? first : second)->first);
  }
  const Offset stable = LastStableOffset(replica.log);
  if (stable >= from &&
      stable < std::min(replica.log.committed_end(), LastStableOffset(original))) {
    return absl::StrCat(" holds consumers up at offset ", stable.value());
  }
  return "";
}

// A tiered topic keeps a longer retention until each of its partitions has been aligned.
bool SparesRemoteHistory(const Partition& copy) {
  const Topic& topic = *copy.cluster().FindTopic(copy.id().topic);
  return internal::IsTiered(topic.config) &&
         std::ranges::any_of(topic.partitions, [](const Partition* partition) {
           return !partition->history.record.aligned;
         });
}

std::string SettingsDifference(const Partition& copy, const Partition& source) {
  const Properties ours = SettingsOf(copy);
  const Properties theirs = SettingsOf(source);
  for (const auto& [key, value] : internal::KafkaCleanupDefaults()) {
    if (ours.at(key) == theirs.at(key) || NeverHadOurs(source, key)) continue;
    if (absl::StartsWith(key, "retention.") && SparesRemoteHistory(copy)) continue;
    return absl::StrCat("it has ", key, "=", ours.at(key), ", and its source ", theirs.at(key));
  }
  return "";
}

}  // namespace kmirror::testkit::model
