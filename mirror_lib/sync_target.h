// Where a host takes the source's group offsets, topic configs and ACLs.
#ifndef KMIRROR_SYNC_TARGET_H_
#define KMIRROR_SYNC_TARGET_H_

#include <string>
#include <utility>
#include <vector>

#include "kmirror/group_offset.h"
#include "kmirror/host.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/types.h"

namespace kmirror {

struct GroupCommit {
  Leadership leadership;
  std::vector<std::pair<Group, GroupOffset>> offsets;
};

struct GroupClamp {
  Leadership leadership;
  // The highest offset that a group may keep, and the epoch to store with it. A group whose own
  // epoch is known and lower keeps that: it shows that the group never read the later epoch.
  EpochEnd limit;
};

struct TopicConfigChange {
  std::string topic;
  Properties set;
  std::vector<std::string> removed;
};

struct AclChange {
  std::vector<Acl> created;
  std::vector<Acl> deleted;
};

// host.h has the rules for calls and errors. Every write is durable when it completes, and safe to
// repeat. A host overrides what it has; the engine skips what is unsupported.
class SyncTarget {
 public:
  virtual ~SyncTarget() = default;

  // Stores the offsets, higher or lower than before, if the leadership is the present one. A group
  // that has members is left alone, checked atomically with the write; those groups are the
  // answer. A kind of group that the host lacks is ignored. One offset that it refuses should not
  // keep it from storing the others. A commit whose outcome is unknown never lands after a later
  // call for the same partition has completed.
  virtual void CommitGroupOffsets(std::vector<GroupCommit> /*commits*/,
                                  BatchCallback<std::vector<Group>> done) {
    std::move(done)(UnsupportedError("this host stores no group offsets"));
  }

  // Lowers every group's offset that is above the limit, if the leadership is the present one, and
  // answers with those groups. Any host that has consumer groups needs this: without it, they skip
  // what is written after a cut.
  virtual void ClampGroupOffsets(std::vector<GroupClamp> /*clamps*/,
                                 BatchCallback<std::vector<Group>> done) {
    std::move(done)(UnsupportedError("this host stores no group offsets"));
  }

  // The settings that each local topic overrides.
  virtual void DescribeTopicConfigs(std::vector<std::string> /*topics*/,
                                    BatchCallback<Properties> done) {
    std::move(done)(UnsupportedError("this host stores no topic configs"));
  }

  // Applies what it can. The error names a setting that the host refuses.
  virtual void AlterTopicConfigs(std::vector<TopicConfigChange> /*changes*/,
                                 BatchCallback<void> done) {
    std::move(done)(UnsupportedError("this host stores no topic configs"));
  }

  // Every topic setting that the host knows, with the value that a topic has unless it overrides
  // it. A setting that the source's topic inherits is copied where it differs from this. Without
  // this call, only those of retention and compaction are, where they differ from Kafka's defaults.
  virtual void DescribeTopicDefaults(Callback<Properties> done) {
    std::move(done)(UnsupportedError("this host does not list its topic defaults"));
  }

  virtual void DescribeAcls(Callback<std::vector<Acl>> done) {
    std::move(done)(UnsupportedError("this host stores no ACLs"));
  }

  virtual void AlterAcls(AclChange /*change*/, Callback<void> done) {
    std::move(done)(UnsupportedError("this host stores no ACLs"));
  }
};

}  // namespace kmirror

#endif  // KMIRROR_SYNC_TARGET_H_
