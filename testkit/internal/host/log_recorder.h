// Writes down what happens to one cluster's logs, so that it can be done again to a real host's.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_LOG_RECORDER_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_LOG_RECORDER_H_

#include <vector>

#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/internal/host/log_history.h"

namespace kmirror::testkit::model {

// It does nothing until it is given a cluster, and never changes what happens.
class LogRecorder {
 public:
  // REQUIRES: the cluster has one broker, and no topic yet.
  void Record(Cluster& cluster) { cluster_ = &cluster; }

  // Notes what clients, retention and the controller have done since the last look. Call it between
  // any two steps, and before an engine's call takes effect.
  void CatchUp() {
    if (cluster_ == nullptr) return;
    for (Partition* partition : cluster_->partitions()) CatchUp(TapeOf(*partition));
  }

  // Just after an engine's call has taken effect.
  template <typename Request>
  void OnCall(Partition& partition, const Request& request) {
    if (&partition.cluster() == cluster_) Add(TapeOf(partition), request);
  }
  // What a cleaner removes is its own choice, so a real one cannot be held to the model's.
  void OnCall(Partition& /*partition*/, const AllowCompactionRequest& /*request*/) {}
  // Nor to its uploads.
  void OnCall(Partition& /*partition*/, const AllowUploadsRequest& /*request*/) {}

  // A broker of that cluster is starting.
  void OnStart(const Cluster& cluster);

  std::vector<LogHistory> Finish();

 private:
  struct Tape {
    Partition* partition = nullptr;
    std::vector<LogStep> steps;
    // As those steps leave it.
    Offset start{0};
    Offset end{0};
    LeaderEpoch epoch{0};
  };

  Tape& TapeOf(Partition& partition);
  static void CatchUp(Tape& tape);
  static void Add(Tape& tape, LogStep step);

  Cluster* cluster_ = nullptr;
  std::vector<Tape> tapes_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_LOG_RECORDER_H_
