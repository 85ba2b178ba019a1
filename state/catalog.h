// What the operator has asked of a cluster: its mirrors, and the desired state of their topics.
#ifndef KMIRROR_STATE_CATALOG_H_
#define KMIRROR_STATE_CATALOG_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/state/partition_record.h"
#include "kmirror/state/partition_state.h"
#include "kmirror/wire/acl.h"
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
  // The ACLs that this mirror created, and so the only ones that it may delete.
  std::vector<Acl> created_acls;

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

  friend bool operator==(const TopicRecord&, const TopicRecord&) = default;
};

// One atomic step from the catalog of `version - 1`. A record replaces the one of the same name.
struct CatalogChange {
  CatalogVersion version{0};
  std::vector<MirrorRecord> mirrors;
  std::vector<TopicRecord> topics;
  // These go first, each with its topic records.
  std::vector<std::string> removed_mirrors;

  friend bool operator==(const CatalogChange&, const CatalogChange&) = default;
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

  const MirrorRecord* FindMirror(const std::string& name) const;
  // The record of the local topic with this name and id. Null for an ordinary topic, and so also
  // for one that merely took the name of a deleted mirror topic.
  const TopicRecord* FindTopic(const std::string& name, const TopicId& id) const;

  // Whether `record` was left by a mirror that has since been deleted, so that its store may drop
  // it. False when this catalog is too old to tell.
  bool IsObsolete(const PartitionKey& key, const PartitionRecord& record) const;

 private:
  CatalogVersion version_{0};
  ByName<MirrorRecord> mirrors_;
  ByName<TopicRecord> topics_;
};

}  // namespace kmirror::state

#endif  // KMIRROR_STATE_CATALOG_H_
