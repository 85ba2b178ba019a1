// A broker: its disk, and how its process starts and ends.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_BROKER_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_BROKER_H_

#include <cstdint>
#include <memory>
#include <ostream>
#include <vector>

#include "kmirror/testkit/internal/cluster/process.h"

namespace kmirror::testkit::model {

class Broker {
 public:
  Broker(Cluster& cluster, int32_t id) : cluster_(cluster), id_(id) {}

  Cluster& cluster() const { return cluster_; }
  int32_t id() const { return id_; }
  // Null while it is down.
  Process* process() const { return process_.get(); }
  bool running() const { return process_ != nullptr && process_->lane()->running(); }
  // The controller takes it for dead.
  bool fenced() const { return fenced_; }

  // Its wall clock.
  absl::Time now() const;
  int64_t now_ms() const { return absl::ToUnixMillis(now()); }

  void Start();
  // It loses its unflushed writes, or with `random` some of them. Safe inside its engine's calls.
  void Crash(Random* random = nullptr);
  void Flush();
  // The controller notices neither of these.
  void Sleep();
  void Wake();
  void Fence();
  void Unfence();
  // Starts it, wakes it and lets it reach the controller.
  void Revive();
  // For the end of the world.
  void Destroy();

  // How far its clock is ahead of the cluster's.
  absl::Duration skew;

  // On its disk.
  struct Tail {
    PreservedTail description;
    absl::Cord bytes;
  };
  std::vector<Tail> tails;
  int64_t next_tail_id = 1;

 private:
  Cluster& cluster_;
  int32_t id_;
  bool fenced_ = true;
  std::unique_ptr<Process> process_;
};

// Such as "b0".
std::ostream& operator<<(std::ostream& out, const Broker& broker);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_BROKER_H_
