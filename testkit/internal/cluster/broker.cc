#include "kmirror/testkit/internal/cluster/broker.h"

#include <utility>

#include "kmirror/testkit/internal/cluster/cluster.h"

namespace kmirror::testkit::model {

absl::Time Broker::now() const { return cluster_.now() + skew; }

void Broker::Start() {
  if (process_ != nullptr) return;
  cluster_.env().Trace(*this, " starts");
  process_ = std::make_unique<Process>(*this);
  Unfence();
  for (Partition* partition : cluster_.partitions()) {
    if (Replica* replica = partition->ReplicaOn(id_)) partition->Announce(*replica);
  }
}

void Broker::Crash(Random* random) {
  if (process_ == nullptr) return;
  cluster_.env().Trace(*this, " CRASHES");
  process_->lane()->ended = true;
  // Its engine may be on the stack, so the process is destroyed in a step of its own.
  cluster_.env().scheduler().Post(nullptr, [process = std::move(process_)] {
    process->server().Close();
    process->lane()->held.clear();
  });
  for (Partition* partition : cluster_.partitions()) {
    if (Replica* replica = partition->ReplicaOn(id_)) partition->OnCrash(*replica, random);
  }
  Fence();
}

void Broker::Flush() {
  for (Partition* partition : cluster_.partitions()) {
    if (Replica* replica = partition->ReplicaOn(id_)) replica->log.Flush();
  }
}

void Broker::Sleep() {
  if (!running()) return;
  cluster_.env().Trace(*this, " SLEEPS");
  process_->lane()->asleep = true;
}

void Broker::Wake() {
  if (process_ == nullptr || running()) return;
  cluster_.env().Trace(*this, " wakes");
  cluster_.env().scheduler().Wake(*process_->lane());
  for (Partition* partition : cluster_.partitions()) partition->WakeFollowers();
}

void Broker::Fence() {
  if (std::exchange(fenced_, true)) return;
  for (Partition* partition : cluster_.partitions()) {
    if (Replica* replica = partition->ReplicaOn(id_)) partition->OnFenced(*replica);
  }
  cluster_.ReviewShards();
}

void Broker::Revive() {
  Start();
  Wake();
  Unfence();
}

void Broker::Unfence() {
  if (process_ == nullptr || !std::exchange(fenced_, false)) return;
  for (Partition* partition : cluster_.partitions()) {
    if (Replica* replica = partition->ReplicaOn(id_)) partition->OnUnfenced(*replica);
  }
  cluster_.ReviewShards();
}

void Broker::Destroy() { process_.reset(); }

std::ostream& operator<<(std::ostream& out, const Broker& broker) {
  return out << broker.cluster().name() << broker.id();
}

}  // namespace kmirror::testkit::model
