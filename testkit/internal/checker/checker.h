// Judges every step of a world by the protocol's promises. It sees what hosts see, and where each
// batch came from, but nothing inside an engine. The rules are in the *_rules.cc files.
#ifndef KMIRROR_TESTKIT_INTERNAL_CHECKER_CHECKER_H_
#define KMIRROR_TESTKIT_INTERNAL_CHECKER_CHECKER_H_

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "kmirror/testkit/internal/cluster/watcher.h"

namespace kmirror::testkit::model {

class Checker final : public Watcher {
 public:
  explicit Checker(Environment& env) : env_(env) {}

  const std::vector<Violation>& violations() const { return violations_; }

  void OnCatalogChange(Cluster& cluster, const state::CatalogChange& change) override;
  void OnStateEntry(Cluster& cluster, const StateEntry& entry) override;
  void OnForbiddenCall(const Partition& partition, const absl::Status& why) override;

  void OnLeading(Partition& partition, const Replica& leader) override;
  void OnCrash(Partition& partition, const Replica& replica) override;
  void OnCommitted(Partition& partition, const Replica& leader, Offset from) override;
  void OnFollowerAgrees(Partition& partition, const Replica& follower,
                        const Replica& leader) override;

  void OnEngineAppend(Partition& partition, const Replica& replica, Batch& batch) override;
  void OnClientWrite(Partition& partition, const Replica& replica, const Batch& batch) override;
  void OnAcknowledged(Partition& partition, const Origin& batch) override;
  void OnForced(const Cluster& cluster) override;
  void OnOpened(Partition& partition, const Replica& replica) override;
  void OnCut(Partition& partition, const Replica& leader, const CutRequest& request) override;
  void OnRestart(Partition& partition, const Replica& leader, Offset offset) override;
  void OnTrim(Partition& partition, const Replica& leader, Offset offset) override;
  void OnRetention(Partition& partition, const Replica& replica) override;
  void OnCleaner(Partition& partition, const Replica& replica) override;
  void OnLogRewritten(Partition& partition, const Replica& leader, Offset old_end) override;

  void OnConsumerCommit(Partition& partition, const std::string& group) override;
  void OnSyncedOffset(Partition& partition, const std::string& group) override;
  void OnClamp(Partition& partition, EpochEnd limit) override;

 private:
  void Add(Violation violation) override;
  void OnRecord(Partition& partition, const std::string& mirror, state::PartitionRecord before,
                state::PartitionRecord record);
  void OnRollback(Cluster& cluster, const state::TopicRecord& record);
  void OnClaims(Cluster& cluster, const state::TopicRecord& record);
  void CheckOneWriter(const Partition& partition, const Batch& batch);
  void CheckOnCopy(Cluster& copy, const TopicPartition& id, const Origin& batch);
  void CheckJournalBatch(Partition& partition, const Replica& replica, Batch& batch);
  void CheckStopCut(Partition& partition, const Replica& leader, Offset offset);
  void CheckStopCommit(Partition& partition, const Replica& leader, const Batch& batch);
  // Whether the partition's source is a mirror whose stop has cut, and had reached there.
  bool FollowsRollback(const Partition& partition, Offset cut);
  void CheckBeginning(Partition& partition);
  void CheckAligned(Partition& partition);
  void CheckStopBatch(Partition& partition, const Replica& leader, const Batch& batch);
  void CheckSourceBatch(Partition& partition, const Replica& leader, const Batch& batch);
  void CheckSuccession(Partition& partition, const Replica& leader, const Batch& batch);
  void CheckSettingsKnown(Partition& partition, const Replica& replica);
  void CheckNoGroupPasses(Partition& partition, const Batch& batch);
  void CheckSeen(Partition& partition, const std::string& group, const Batch& batch);
  // Whether the partition's mirror has ever had this setting.
  bool EverSet(const Partition& partition, const char* setting) const;

  Environment& env_;
  std::vector<Violation> violations_;
  // By cluster. A record outlives its topic, which may be made anew with the same id.
  using RecordKey = std::pair<const Cluster*, state::PartitionKey>;
  std::unordered_map<RecordKey, state::PartitionRecord, absl::Hash<RecordKey>> records_;
  // By cluster and mirror: each "key=value" that it has had.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> settings_;
  // By source and topic: the cluster that a switchover has opened in its place, and the one that
  // has promised to hold what it acknowledges.
  using Claims = std::map<std::pair<std::string, std::string>, Cluster*>;
  Claims heirs_;
  Claims synchronous_copies_;
  // By cluster and topic: the last switchover that has opened it.
  std::map<std::pair<std::string, std::string>, ClaimId> promotions_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CHECKER_CHECKER_H_
