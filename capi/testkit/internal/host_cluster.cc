#include "kmirror/capi/testkit/internal/host_cluster.h"

#include "absl/strings/str_cat.h"
#include "kmirror/capi/internal/values.h"

absl::Status kmirror_check::Add(int32_t broker, std::shared_ptr<kmirror::capi::StandIn> stand_in) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = latest_.find(broker); found != latest_.end() && found->second->running()) {
    return absl::InvalidArgumentError(
        absl::StrCat("broker ", broker, " has a stand-in already: destroy that first"));
  }
  latest_[broker] = all_.emplace_back(std::move(stand_in)).get();
  return absl::OkStatus();
}

kmirror::capi::StandIns::ById kmirror_check::Latest() {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

namespace kmirror::capi {

std::unique_ptr<HostCluster> HostCluster::Start(const kmirror_harness& functions) {
  auto cluster = std::make_unique<HostCluster>(functions);
  if (!cluster->Do("start", functions.start, &cluster->check_)) return nullptr;
  if (!cluster->check_.Latest().empty()) return cluster;
  ADD_FAILURE() << "no broker called kmirror_stand_in_create() during kmirror_harness.start";
  return nullptr;
}

void HostCluster::Run(absl::Duration time) {
  if (functions_.run == nullptr) return Harness::Run(time);
  functions_.run(functions_.context, absl::ToInt64Microseconds(time));
}

absl::Duration HostCluster::patience() const {
  return functions_.patience_ms == 0 ? Harness::patience()
                                     : absl::Milliseconds(functions_.patience_ms);
}

void HostCluster::Elect(const TopicPartition& partition, int32_t broker) {
  const LeaderEpoch before = brokers_.LeaderOf(partition).leadership.epoch;
  const kmirror_partition view = ToC(partition);
  if (!Do("elect", functions_.elect, &view, broker)) return;
  EXPECT_EQ(brokers_.LeaderOf(partition, before + 1).broker, broker) << "the elected broker";
}

void HostCluster::EnsureLeader(const TopicPartition& partition, int32_t broker) {
  if (brokers_.LeaderOf(partition).broker != broker) Elect(partition, broker);
}

void HostCluster::CrashAndKeepLeader(const TopicPartition& partition) {
  const StandIns::Leader before = brokers_.LeaderOf(partition);
  if (!Do("crash", functions_.crash)) return;
  brokers_.LeaderOf(partition, before.leadership.epoch + 1);
  EnsureLeader(partition, before.broker);
}

}  // namespace kmirror::capi
