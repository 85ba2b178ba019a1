// Judges every step of a world by the protocol's promises. It sees what hosts see, and where each
// batch came from, but nothing inside an engine.
#ifndef KMIRROR_TESTKIT_INTERNAL_CHECKER_H_
#define KMIRROR_TESTKIT_INTERNAL_CHECKER_H_

#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "kmirror/coordinator.h"
#include "kmirror/log_store.h"
#include "kmirror/testkit/inspection.h"
#include "kmirror/testkit/internal/partition.h"

namespace kmirror::testkit::model {

// The partition that `partition` mirrors, or last mirrored; null if there is none.
Partition* SourceOf(const Partition& partition);

// Whether its source has ever taken back what it had committed.
bool MayHaveDiverged(const Partition& partition);

// Whether every live replica is at the end of the same history as the source's leader.
bool HasCaughtUp(Partition& partition);

// The model calls each On...() as the thing happens: before a change of a log, and after any other.
class Checker {
 public:
  explicit Checker(Environment& env) : env_(env) {}

  const std::vector<Violation>& violations() const { return violations_; }

  template <typename... Parts>
  void Report(const char* promise, const Parts&... parts) {
    std::ostringstream message;
    (message << ... << parts);
    Add({promise, message.str()});
  }

  void OnCatalogChange(Cluster& cluster, const state::CatalogChange& change);
  void OnStateEntry(Cluster& cluster, const StateEntry& entry);
  void OnForbiddenCall(const Partition& partition, const absl::Status& why);

  void OnLeading(Partition& partition, const Replica& leader);
  void OnCrash(Partition& partition, const Replica& replica);
  void OnCommitted(Partition& partition, const Replica& leader, Offset from);
  void OnFollowerAgrees(Partition& partition, const Replica& follower, const Replica& leader);

  // Fills in where the batch came from.
  void OnEngineAppend(Partition& partition, const Replica& replica, Batch& batch);
  void OnClientWrite(Partition& partition, const Replica& replica, const Batch& batch);
  void OnOpened(Partition& partition, const Replica& replica);
  void OnCut(Partition& partition, const Replica& leader, const CutRequest& request);
  void OnRestart(Partition& partition, const Replica& leader, Offset offset);
  void OnTrim(Partition& partition, const Replica& leader, Offset offset);
  // A replica is about to delete by its retention, or to run its cleaner.
  void OnRetention(Partition& partition, const Replica& replica);
  void OnCleaner(Partition& partition, const Replica& replica);
  // After a cut or a restart.
  void OnLogRewritten(Partition& partition, const Replica& leader, Offset old_end);

  void OnConsumerCommit(Partition& partition, const std::string& group);
  void OnSyncedOffset(Partition& partition, const std::string& group);
  void OnClamp(Partition& partition, EpochEnd limit);

  // Once faults have ended: what keeps a mirroring partition from being a copy of its source.
  // Its message is empty if nothing does.
  static Violation Difference(Partition& partition);

 private:
  void Add(Violation violation);
  void OnRecord(Partition& partition, const std::string& mirror, state::PartitionRecord record);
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
  // By cluster and mirror: each "key=value" that it has had.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> settings_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CHECKER_H_
