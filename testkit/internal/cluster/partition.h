// One partition of one cluster: its controller's view, its replicas, and their replication.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_PARTITION_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_PARTITION_H_

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "kmirror/group_offset.h"
#include "kmirror/log_store.h"
#include "kmirror/state/partition_record.h"
#include "kmirror/state/rollback.h"
#include "kmirror/testkit/internal/environment/environment.h"
#include "kmirror/testkit/internal/log/log.h"

namespace kmirror::testkit::model {

class Broker;
class Cluster;

// An AwaitReplicas() that has not completed.
struct ReplicaWait {
  int64_t number = 0;
  ReplicaSet replicas = ReplicaSet::kInSync;
  Offset end;
  Callback<std::vector<BrokerId>> done;
};

struct Replica {
  Broker* broker = nullptr;
  Log log;
  // When its oldest unflushed batch was appended.
  Micros dirty_since = 0;
  bool assigned = true;
  bool in_sync = true;

  // What its process has heard from the controller, which may be out of date.
  Replica* known_leader = nullptr;
  LeaderEpoch known_epoch;
  bool fetch_scheduled = false;
  // See LogStore::AllowCompaction().
  Offset may_compact_below;

  // While it leads: the end of each follower that has fetched without diverging, by broker.
  std::map<int32_t, Offset> follower_ends;
  bool gate_open = false;
  // See LogStore::AllowUploads().
  Offset may_upload_below{0};
  std::list<ReplicaWait> waits;
  // See LogStore::SetAckLimit() and AwaitGuard().
  AckLimitRequest acks;
  std::set<ProducerId> refused;

  bool leading() const { return known_leader == this; }
};

struct StoredOffset {
  GroupOffset position;
  Micros committed_at = 0;
  // A mirror's engine stored it.
  bool synced = false;
  // It may pass unseen records through no fault of a mirror.
  bool excused = false;
  // A consumer committed it after the last clamp, and before the cut that the clamp was for.
  bool raced_clamp = false;
};

// See tier.h.
struct Tier {
  void ForgetFrom(Offset end) {
    uploaded_end = std::min(uploaded_end, end);
    local_start = std::min(local_start, end);
  }

  Offset uploaded_end{0};
  Offset local_start{0};
  // A segment ends here, whatever its size.
  Offset rolled_at;
  // No mirror could have kept that back.
  bool uploaded_while_writable = false;
};

// What the checker remembers of a partition.
struct PartitionHistory {
  // The last record stored by the mirror that had the topic at the time.
  std::string mirror;
  state::PartitionRecord record;
  std::vector<state::PartitionState> states;

  const Origin* committed_tip = nullptr;
  // How often committed batches have been cut or lost.
  int64_t rewinds = 0;
  bool lost_committed = false;
  // An earlier topic of this cluster had the same name.
  bool recreated = false;
  // The highest log start that any replica has had, and the furthest that any was compacted.
  Offset deleted_below{0};
  Offset compacted_below{0};
  // The end of the records and markers that its cleaners have gone by.
  Offset relied_on{0};
  // A stop has come between a cut and the return of what the cleaners had gone by.
  bool stopped_in_repair = false;
  Offset clamped_to;
  // How often a client, or the retention, has changed a group's offset.
  int64_t group_changes = 0;
  // By the last Preserve(), unless a batch has been appended since.
  OffsetRange set_aside;
  // Of the last stop that had a plan, which is the catalog's change `planned_stop`.
  state::PartitionRollback plan;
  state::CatalogVersion planned_stop;
};

class Partition {
 public:
  Partition(Cluster& cluster, TopicPartition id, TopicId topic_id, LeaderEpoch epoch);
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;

  Cluster& cluster() const { return cluster_; }
  const TopicPartition& id() const { return id_; }
  const TopicId& topic_id() const { return topic_id_; }
  // What the mirror that created it has put before its name, and so before its groups' names. The
  // lineage goes by the names without it.
  const std::string& prefix() const { return prefix_; }
  TopicPartition stem() const { return {id_.topic.substr(prefix_.size()), id_.partition}; }
  std::string StemOf(const std::string& group) const {
    return group.starts_with(prefix_) ? group.substr(prefix_.size()) : group;
  }
  Lineage& lineage() const { return lineage_; }
  std::vector<Replica>& replicas() { return replicas_; }
  // Null if that broker has none.
  Replica* ReplicaOn(int32_t broker);

  // The controller's view. There may be no leader.
  Replica* leader() const { return leader_; }
  Replica& last_leader() const { return *last_leader_; }
  LeaderEpoch epoch() const { return epoch_; }
  Leadership leadership() const { return {id_, topic_id_, epoch_}; }
  int32_t in_sync_count() const;
  // It leads, and knows so. A replica that merely takes itself for the leader can append, as in
  // Kafka, but never commit.
  bool IsActing(const Replica& replica) const;
  Replica* acting_leader() const;
  // In the catalog, as far as that replica's broker knows.
  bool IsMirrored(const Replica& replica) const;
  bool IsWritable(const Replica& replica) const;
  // As it answers those who fetch from it.
  EpochEnd EndOfEpoch(const Replica& replica, LeaderEpoch epoch) const;

  // The controller's acts. An election of a replica that is not in sync is unclean.
  void Elect(Replica* leader);
  void RaiseEpoch(LeaderEpoch epoch);
  void Unassign(Replica& replica);
  void OnFenced(Replica& replica);
  void OnUnfenced(Replica& replica);
  void Delete();
  // Sends the replica's process what the controller knows now.
  void Announce(Replica& replica);

  // The replica's process has ended. It loses its unflushed batches, or with `random` some of them.
  void OnCrash(Replica& replica, Random* random);

  // A leader's acts. Replicate() follows any change of its log.
  void Append(Replica& replica, BatchPtr batch);
  void OnLogRewritten(Replica& leader);
  void Replicate(Replica& leader);
  void Await(Replica& leader, ReplicaSet replicas, Micros timeout,
             Callback<std::vector<BrokerId>> done);
  void Trim(Replica& replica, Offset offset);
  // Has every follower fetch.
  void WakeFollowers();
  void WakeClients();

  bool ever_held_batch = false;
  // So it has had a write gate from the beginning.
  bool made_by_mirror = false;
  std::vector<LogCopy> preserved;
  std::vector<LogCopy> set_aside;
  std::map<std::string, StoredOffset> group_offsets;
  std::set<std::string> pending_offsets;
  // Each runs once, at the next change that may let a write go on.
  std::vector<Task> waiting_clients;
  Tier tier;
  PartitionHistory history;

 private:
  void AnnounceToAll();
  void Learn(Replica& replica, Replica* leader, LeaderEpoch epoch);
  void ScheduleFetch(Replica& follower);
  void Fetch(Replica& follower);
  bool TruncateIfDiverged(Replica& follower, const Replica& leader);
  bool CopyBatches(Replica& follower, const Replica& leader);
  void AdvanceCommittedEnd(Replica& leader);
  std::vector<BrokerId> Awaited(const Replica& leader, const ReplicaWait& wait) const;
  void FinishWaits(Replica& leader);

  Cluster& cluster_;
  Environment& env_;
  TopicPartition id_;
  TopicId topic_id_;
  std::string prefix_;
  Lineage& lineage_;
  std::vector<Replica> replicas_;
  Replica* leader_ = nullptr;
  Replica* last_leader_ = nullptr;
  LeaderEpoch epoch_{0};
  // The epoch in which the leader last changed.
  LeaderEpoch elected_in_{0};
  int64_t waits_begun_ = 0;
};

// Such as "b/orders-0".
std::ostream& operator<<(std::ostream& out, const Partition& partition);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_PARTITION_H_
