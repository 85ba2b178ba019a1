// What the operator has asked of a cluster: its mirrors, and the desired state of their topics.
#ifndef KMIRROR_STATE_CATALOG_H_
#define KMIRROR_STATE_CATALOG_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/state/guard.h"
#include "kmirror/state/partition_record.h"
#include "kmirror/state/partition_state.h"
#include "kmirror/state/rollback.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/claims.h"
#include "kmirror/wire/quota.h"
#include "kmirror/wire/types.h"

namespace kmirror::state {

struct MirrorRecord {
  std::string name;
  // Tells this mirror from an earlier one of the same name.
  CatalogVersion created_version;
  std::string source_cluster_id;
  // Holds the source's credentials: store it where only the host can read it.
  Properties config;
  // The patterns that `start` has named, under which new source topics are added.
  std::vector<std::string> discovery_patterns;
  // The ACLs that this mirror created, and those of the source's that it answers for though it did
  // not. Only these are deleted when the source drops them, or count as revoked once they are
  // missing here.
  std::vector<Acl> created_acls;
  std::vector<Acl> adopted_acls;
  // Those of `created_acls` that the mirror is creating or deleting, so that their absence says
  // nothing.
  std::vector<Acl> pending_acls;
  // The last sync of the group configs that came to a verdict has worked.
  bool group_configs_synced = false;
  // Set once the source has had a transaction, and the mirror may read its logs of them.
  std::optional<Journal> journal;
  Synchronous synchronous;
  // The discovery patterns that the last switchover ended, and that its reverse mirror takes over.
  std::vector<std::string> switched_patterns;
  // A local quota follows the source's for as long as it has one of these values: those that both
  // clusters have had, and those that the mirror is setting, which may never arrive.
  std::vector<Quota> agreed_quotas;
  std::vector<Quota> pending_quotas;

  friend bool operator==(const MirrorRecord&, const MirrorRecord&) = default;
};

// A local topic belongs to at most one mirror.
struct TopicRecord {
  std::string name;
  std::string mirror;
  DesiredState desired = DesiredState::kMirroring;
  // The local topic's id. None on a host that picks ids itself: then the name alone counts.
  TopicId id;
  // The source topic's id. None if the source has no topic ids.
  TopicId source_id;
  // The change that last asked its failed partitions to try again.
  CatalogVersion recover_version;
  // The change that last asked it to stop. A STOPPED record from before that is of an earlier run.
  CatalogVersion stop_version;
  // That stop ended a drain.
  bool drained = false;
  // The source's `delete.retention.ms`, if the topic is compacted there.
  std::optional<int64_t> delete_retention_ms;
  // Its `min.compaction.lag.ms`, once the local topic has taken the source's settings of
  // compaction.
  std::optional<int64_t> min_compaction_lag_ms;
  // The local topic is new, and has yet to get the source's settings.
  bool settings_unknown = false;
  // Those of `retention.ms`, `retention.bytes` and `cleanup.policy` that the operator has set on
  // the copy, and excluded from the sync.
  Properties own_retention;
  // Nothing showed at the start that the local topic is the source's, but it had no records.
  bool unproven = false;
  // The settings in which the local topic differs from the source's, because this cluster refuses
  // them or the operator has excluded them. See Handover::unmatched_settings.
  Properties unmatched_settings;
  // False until a sync has filled that in.
  bool settings_compared = false;
  // The source's transactions write or read it, and whether they write it.
  bool transactional = false;
  bool has_markers = false;
  Rollback rollback;
  Switchover switchover;
  // The source acknowledges a write only once it is committed here, and has done so up to the stop.
  bool synchronous = false;
  std::optional<CopyFrom> from;

  // Whether it is the record of the local topic that has its name, and that id.
  bool IsFor(const TopicId& local_id) const { return !id.known() || id == local_id; }

  // Null for a partition that is copied whole.
  const CopyFrom* FromOf(int32_t partition) const {
    return from && partition < from->partition_count ? &*from : nullptr;
  }

  friend bool operator==(const TopicRecord&, const TopicRecord&) = default;
};

// One atomic step from the catalog of `version - 1`. A record replaces the one of the same name.
struct CatalogChange {
  CatalogVersion version{0};
  std::vector<MirrorRecord> mirrors;
  std::vector<TopicRecord> topics;
  // These go first, each with its topic records.
  std::vector<std::string> removed_mirrors;
  // So do these records, of topics that no longer exist here.
  std::vector<std::string> removed_topics;
  // A guard replaces that of the same topic. These belong to no mirror of this cluster.
  std::vector<Guard> guards;
  std::vector<std::string> removed_guards;

  friend bool operator==(const CatalogChange&, const CatalogChange&) = default;
};

// What a replica's own retention and cleaner may do to a topic, by that topic's settings. Whatever
// lies below the log's start may always go.
struct Cleanup {
  bool by_time = true;
  bool by_size = true;
  // If false, it compacts only as LogStore::AllowCompaction() permits.
  bool compacts_freely = true;

  friend bool operator==(const Cleanup&, const Cleanup&) = default;
};

// What to do with a client's write, unless LogStore::SetWritable(true) has been called for that
// partition under the present leadership.
enum class WriteGate : uint8_t {
  // An ordinary topic: take it.
  kNone,
  // It is mirroring or paused: refuse the write, and a client's request for more partitions too.
  kMirrored,
  // It is about to open, as after each election and restart: refuse the write with an error that
  // clients retry.
  kStopped,
};

class Catalog {
 public:
  template <typename Record>
  using ByName = std::map<std::string, Record, std::less<>>;

  // Whether `change` is the next one; kFailedPrecondition if not. The store must check this
  // atomically with the write.
  absl::Status Check(const CatalogChange& change) const;
  void Apply(const CatalogChange& change);
  // The one change that turns an empty catalog into this one.
  CatalogChange Snapshot() const;

  CatalogVersion version() const { return version_; }
  const ByName<MirrorRecord>& mirrors() const { return mirrors_; }
  const ByName<TopicRecord>& topics() const { return topics_; }
  const ByName<Guard>& guards() const { return guards_; }

  const MirrorRecord* FindMirror(const std::string& name) const;
  // The record of the local topic with this name and id. Null for an ordinary topic, and so also
  // for one that merely took the name of a deleted mirror topic.
  const TopicRecord* FindTopic(const std::string& name, const TopicId& id) const;

  // For the local topic with this name and id.
  WriteGate GateOf(const std::string& name, const TopicId& id) const;

  // It goes by the name, so that a topic which is created again does not escape it. Only a host
  // with Capabilities::guards_writes ever stores a guard.
  const Guard* FindGuard(const std::string& name) const;
  WriteGuard GuardOf(const std::string& name, const TopicId& id) const;

  // For the local topic with this name and id. One that is mirroring or paused loses a record only
  // when the source does, unless the operator gave it a retention of its own. A stopped one is held
  // too, for as long as it has only this cluster's defaults, and until a rollback is done.
  Cleanup CleanupOf(const std::string& name, const TopicId& id) const;

  // Whether `record` was left by a mirror that has since been deleted, or by a topic that has left
  // the catalog, so that its store may drop it. False when this catalog is too old to tell.
  bool IsObsolete(const PartitionKey& key, const PartitionRecord& record) const;

 private:
  void RemoveTopic(ByName<TopicRecord>::const_iterator topic);

  CatalogVersion version_{0};
  ByName<MirrorRecord> mirrors_;
  ByName<TopicRecord> topics_;
  ByName<Guard> guards_;
  // Of `topics_`, the unknown ones too.
  std::multiset<TopicId> topic_ids_;
};

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_CATALOG_H_
