// What each of a LogStore's mutations does to a log, once its turn has come.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_LOG_CHANGES_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_LOG_CHANGES_H_

#include <vector>

#include "kmirror/log_store.h"
#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/internal/host/log_history.h"

namespace kmirror::testkit::model {

// A call that has passed its fence.
struct Target {
  Partition& partition;
  Replica& replica;
  Log& log;
};

// Each refuses what LogStore's comments forbid, and tells the watcher.
class LogChanges {
 public:
  explicit LogChanges(Process& process)
      : process_(process),
        broker_(process.broker()),
        cluster_(process.cluster()),
        env_(process.env()) {}

  Result<AppendResult> Append(Target target, const AppendRequest& request);
  absl::Status Preserve(Target target, const PreserveRequest& request);
  absl::Status AllowCompaction(Target target, const AllowCompactionRequest& request);
  absl::Status AllowUploads(Target target, const AllowUploadsRequest& request);
  absl::Status Cut(Target target, const CutRequest& request);
  absl::Status Restart(Target target, const RestartRequest& request);
  Result<Offset> Trim(Target target, const TrimRequest& request);
  absl::Status SetWritable(Target target, const SetWritableRequest& request);
  absl::Status ResetProducers(Target target, const ResetRequest& request);

 private:
  absl::Status CheckEnd(Target target, Offset expected);
  absl::Status CheckActing(Target target);
  absl::Status CheckAboveTier(Target target, Offset offset);
  absl::Status CheckBatches(Target target, const std::vector<Batch>& batches) const;
  absl::Status Refuse(Target target, absl::Status status);
  void KeepTail(Target target, const LogCopy& copy, Offset cut,
                std::vector<ProducerId> kept_transactions);
  void AfterRewrite(Target target, Offset old_end);

  Process& process_;
  Broker& broker_;
  Cluster& cluster_;
  Environment& env_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_LOG_CHANGES_H_
