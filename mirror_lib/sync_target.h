// Where a host takes the source's group offsets, configs, ACLs and quotas.
#ifndef KMIRROR_SYNC_TARGET_H_
#define KMIRROR_SYNC_TARGET_H_

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/group_offset.h"
#include "kmirror/host.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/quota.h"
#include "kmirror/wire/scram_user.h"
#include "kmirror/wire/types.h"

namespace kmirror {

struct GroupCommit {
  Leadership leadership;
  std::vector<std::pair<Group, GroupOffset>> offsets;
  // These two name only groups that ListGroupOffsets() has given, each in one list at most.
  // The group is to have no offset in this partition.
  std::vector<Group> deleted;
  // The group's offset is to stay as it is at that moment, and to begin its retention anew.
  std::vector<Group> renewed;
};

struct StoredGroupOffset {
  Group group;
  GroupOffset position;
  // Less than half of its retention is left.
  bool aging = false;
};

struct GroupClamp {
  Leadership leadership;
  // The highest offset that a group may keep, and the epoch to store with it. A group whose own
  // epoch is known and lower keeps that: it shows that the group never read the later epoch. An
  // offset that is lowered loses its metadata, which consumers read relative to it.
  EpochEnd limit;
};

struct TopicConfigChange {
  std::string topic;
  Properties set;
  std::vector<std::string> removed;
};

// A topic as the source has it. It need not exist here yet.
struct TopicProposal {
  std::string topic;
  // As LocalTopic::replicas.
  int32_t replicas = 0;
  // The overrides that it is to get.
  Properties settings;
  // The source's; 0 if that is not known.
  int32_t partition_count = 0;
};

// The key under which CheckTopics() refuses a number of replicas.
inline constexpr char kReplicationFactor[] = "replication.factor";

struct GroupConfigChange {
  std::string group;
  Properties set;
  std::vector<std::string> removed;
};

// Who may be harmed by a new ACL.
struct LocalResources {
  // A resource that has no ACL is open to everyone, so its first ACL locks all others out. That is
  // Kafka's `allow.everyone.if.no.acl.found`. True is safe.
  bool open_without_acls = true;
  // All but the cluster's internal ones.
  std::vector<std::string> topics;
  // Each group, with the topics in which it has offsets.
  std::map<std::string, std::vector<std::string>> groups;
  std::vector<std::string> transactional_ids;
};

struct AclChange {
  std::vector<Acl> created;
  std::vector<Acl> deleted;
};

// No entity and key is in both lists.
struct QuotaChange {
  std::vector<Quota> set;
  // Whatever value they have now.
  std::vector<Quota> removed;
};

// host.h has the rules for calls and errors. Every write is durable when it completes, and safe to
// repeat. A host overrides what it has; the engine skips what is unsupported, but for the clamp.
class SyncTarget {
 public:
  virtual ~SyncTarget() = default;

  // Stores the offsets, higher or lower than before, if the leadership is the present one. A group
  // that has members is left alone, checked atomically with the write; those groups are the
  // answer. A kind of group that the host lacks is ignored. One offset that it refuses should not
  // keep it from storing the others. A commit whose outcome is unknown never lands after a later
  // call for the same partition has completed. An offset that is stored begins its retention anew,
  // even in a group that has long been empty. Deleting an offset that is not there is no error.
  virtual void CommitGroupOffsets(std::vector<GroupCommit> /*commits*/,
                                  BatchCallback<std::vector<Group>> done) {
    std::move(done)(UnsupportedError("the destination stores no group offsets"));
  }

  // Every group's committed offset in each partition, with every write that has completed. The
  // leadership only names the partition. Without this the engine cannot see an offset expire or
  // being moved here, and deletes none: it stores them all again now and then, and at a stop.
  virtual void ListGroupOffsets(std::vector<Leadership> /*partitions*/,
                                BatchCallback<std::vector<StoredGroupOffset>> done) {
    std::move(done)(UnsupportedError("the destination does not list its group offsets"));
  }

  // Lowers every group's offset that is above the limit, if the leadership is the present one, and
  // answers with those groups. A host with Capabilities::has_groups is refused without this, since
  // its groups would skip what is written after a cut.
  virtual void ClampGroupOffsets(std::vector<GroupClamp> /*clamps*/,
                                 BatchCallback<std::vector<Group>> done) {
    std::move(done)(UnsupportedError("the destination stores no group offsets"));
  }

  // The settings that each local topic overrides.
  virtual void DescribeTopicConfigs(std::vector<std::string> /*topics*/,
                                    BatchCallback<Properties> done) {
    std::move(done)(UnsupportedError("the destination stores no topic configs"));
  }

  // Applies what it can. The error names a setting that the host refuses.
  virtual void AlterTopicConfigs(std::vector<TopicConfigChange> /*changes*/,
                                 BatchCallback<void> done) {
    std::move(done)(UnsupportedError("the destination stores no topic configs"));
  }

  // Every topic setting that the host knows, with the value that a topic has unless it overrides
  // it. A setting that the source's topic inherits is copied where it differs from this. Without
  // this call, only those of retention and compaction are, where they differ from Kafka's defaults.
  virtual void DescribeTopicDefaults(Callback<Properties> done) {
    std::move(done)(UnsupportedError("the destination does not list its topic defaults"));
  }

  // Changes nothing. Gives each setting that AlterTopicConfigs() would refuse or that would have no
  // effect, with the reason: all of them, and so that it would take the rest together. Gives
  // kReplicationFactor too if EnsureTopics() would make fewer replicas. Without this call, the
  // settings that DescribeTopicDefaults() does not list count as refused.
  virtual void CheckTopics(std::vector<TopicProposal> /*topics*/, BatchCallback<Properties> done) {
    std::move(done)(UnsupportedError("the destination does not check topic settings"));
  }

  // The settings that each group overrides, such as `share.isolation.level`. None for a group that
  // it does not know.
  virtual void DescribeGroupConfigs(std::vector<std::string> /*groups*/,
                                    BatchCallback<Properties> done) {
    std::move(done)(UnsupportedError("the destination stores no group configs"));
  }

  // Applies what it can, whether or not the group exists. The error names each setting that the
  // host refuses.
  virtual void AlterGroupConfigs(std::vector<GroupConfigChange> /*changes*/,
                                 BatchCallback<void> done) {
    std::move(done)(UnsupportedError("the destination stores no group configs"));
  }

  // Without this the engine assumes the worst, and copies only the ACLs that name one mirrored
  // topic, one group or one transactional id.
  virtual void DescribeResources(Callback<LocalResources> done) {
    std::move(done)(UnsupportedError("the destination does not list its resources"));
  }

  virtual void DescribeAcls(Callback<std::vector<Acl>> done) {
    std::move(done)(UnsupportedError("the destination stores no ACLs"));
  }

  virtual void AlterAcls(AclChange /*change*/, Callback<void> done) {
    std::move(done)(UnsupportedError("the destination stores no ACLs"));
  }

  // All of them, with every AlterQuotas() that has completed.
  virtual void DescribeQuotas(Callback<std::vector<Quota>> done) {
    std::move(done)(UnsupportedError("the destination stores no quotas"));
  }

  // Applies what it can. The error names a quota that the host refuses.
  virtual void AlterQuotas(QuotaChange /*change*/, Callback<void> done) {
    std::move(done)(UnsupportedError("the destination stores no quotas"));
  }

  // The last two serve only the pre-flight check of a start, which says what it could not check.

  virtual void DescribeScramUsers(Callback<std::vector<ScramUser>> done) {
    std::move(done)(UnsupportedError("the destination does not list its SCRAM users"));
  }

  // The bytes that are free for logs on this one broker. A file system counts once.
  virtual void DescribeFreeSpace(Callback<int64_t> done) {
    std::move(done)(UnsupportedError("the destination does not tell its free disk space"));
  }
};

}  // namespace kmirror

#endif  // KMIRROR_SYNC_TARGET_H_
