// The rules for a switchover and for synchronous mirroring (P12, P13).

#include "kmirror/testkit/internal/checker/checker.h"
#include "kmirror/testkit/internal/checker/evidence.h"
#include "kmirror/testkit/internal/cluster/network.h"

namespace kmirror::testkit::model {

void Checker::OnClaims(Cluster& cluster, const state::TopicRecord& record) {
  const bool stopped = record.desired == state::DesiredState::kStopped;
  if (!stopped) {
    heirs_.erase({cluster.name(), record.name});
    synchronous_copies_.erase({cluster.name(), record.name});
  }
  const state::MirrorRecord* mirror = cluster.catalog().FindMirror(record.mirror);
  if (mirror == nullptr) return;
  const std::pair key(mirror->source_cluster_id,
                      wire::Naming::Of(mirror->config).TopicOnSource(record.name));
  const Switchover& switchover = record.switchover;
  if (stopped && switchover.stage >= Switchover::Stage::kPromoted &&
      std::exchange(promotions_[{cluster.name(), record.name}], switchover.id) != switchover.id &&
      switchover.fence != Switchover::Fence::kNone) {
    heirs_[key] = &cluster;
  }
  if (!stopped)
    std::erase_if(heirs_,
                  [&](const auto& each) { return each.first == key && each.second == &cluster; });

  // A source that has been closed acknowledges only the markers of what it has refused.
  if (!record.synchronous || heirs_.contains(key)) {
    std::erase_if(synchronous_copies_,
                  [&](const auto& each) { return each.first == key && each.second == &cluster; });
  } else if (!stopped && synchronous_copies_.emplace(key, &cluster).second) {
    for (const auto& [id, batch] : cluster.network().ledger().acknowledged) {
      const Partition* source = cluster.network().FindCluster(key.first)->FindPartition(id);
      if (id.topic == key.second && source->last_leader().log.Holds(batch))
        CheckOnCopy(cluster, id, *batch);
    }
  }
}

void Checker::OnForced(const Cluster& cluster) {
  const auto is_of_it = [&](const auto& each) { return each.first.first == cluster.name(); };
  std::erase_if(heirs_, is_of_it);
  std::erase_if(synchronous_copies_, is_of_it);
}

void Checker::CheckOneWriter(const Partition& partition, const Batch& batch) {
  const auto heir = heirs_.find({partition.cluster().name(), partition.id().topic});
  if (heir == heirs_.end() || batch.header.control()) return;
  Report("P12", partition, " takes ", batch, " after the switchover to ", heir->second->name());
}

void Checker::OnAcknowledged(Partition& partition, const Origin& batch) {
  const auto copy = synchronous_copies_.find({partition.cluster().name(), partition.id().topic});
  if (copy == synchronous_copies_.end()) return;
  env_.Count(Probe::kAcknowledgedSynchronously);
  CheckOnCopy(*copy->second, partition.id(), batch);
}

// Compaction or retention may have taken it from the source before the mirror came for it.
void Checker::CheckOnCopy(Cluster& copy, const TopicPartition& id, const Origin& batch) {
  const Partition* partition = copy.FindCopyOf(id);
  if (partition != nullptr && (batch.CommittedIn(partition) || batch.compacted ||
                               batch.next <= partition->lineage().deleted_below)) {
    return;
  }
  Report("P13", "offset ", batch.base, " of ", id, " is acknowledged, but not committed in ",
         copy.name());
}

}  // namespace kmirror::testkit::model
