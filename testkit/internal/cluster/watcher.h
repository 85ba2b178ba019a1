// What the clusters tell of themselves. The checker is what listens.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_WATCHER_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_WATCHER_H_

#include <sstream>
#include <string>

#include "kmirror/coordinator.h"
#include "kmirror/log_store.h"
#include "kmirror/testkit/inspection.h"
#include "kmirror/testkit/internal/cluster/partition.h"

namespace kmirror::testkit::model {

// Each On...() is called as the thing happens: before a change of a log, and after any other.
class Watcher {
 public:
  virtual ~Watcher() = default;

  template <typename... Parts>
  void Report(const char* promise, const Parts&... parts) {
    std::ostringstream message;
    (message << ... << parts);
    Add({promise, message.str()});
  }

  virtual void OnCatalogChange(Cluster& cluster, const state::CatalogChange& change) = 0;
  virtual void OnStateEntry(Cluster& cluster, const StateEntry& entry) = 0;
  virtual void OnForbiddenCall(const Partition& partition, const absl::Status& why) = 0;

  virtual void OnLeading(Partition& partition, const Replica& leader) = 0;
  virtual void OnCrash(Partition& partition, const Replica& replica) = 0;
  virtual void OnCommitted(Partition& partition, const Replica& leader, Offset from) = 0;
  virtual void OnFollowerAgrees(Partition& partition, const Replica& follower,
                                const Replica& leader) = 0;

  // Fills in where the batch came from.
  virtual void OnEngineAppend(Partition& partition, const Replica& replica, Batch& batch) = 0;
  virtual void OnClientWrite(Partition& partition, const Replica& replica, const Batch& batch) = 0;
  virtual void OnAcknowledged(Partition& partition, const Origin& batch) = 0;
  // Before an operator lets it go without the consent of its mirrors.
  virtual void OnForced(const Cluster& cluster) = 0;
  virtual void OnOpened(Partition& partition, const Replica& replica) = 0;
  virtual void OnCut(Partition& partition, const Replica& leader, const CutRequest& request) = 0;
  virtual void OnRestart(Partition& partition, const Replica& leader, Offset offset) = 0;
  virtual void OnTrim(Partition& partition, const Replica& leader, Offset offset) = 0;
  // A replica is about to delete by its retention, or to run its cleaner.
  virtual void OnRetention(Partition& partition, const Replica& replica) = 0;
  virtual void OnCleaner(Partition& partition, const Replica& replica) = 0;
  // After a cut or a restart.
  virtual void OnLogRewritten(Partition& partition, const Replica& leader, Offset old_end) = 0;

  virtual void OnConsumerCommit(Partition& partition, const std::string& group) = 0;
  virtual void OnSyncedOffset(Partition& partition, const std::string& group) = 0;
  virtual void OnClamp(Partition& partition, EpochEnd limit) = 0;

 private:
  virtual void Add(Violation violation) = 0;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_WATCHER_H_
