#include "kmirror/testkit/internal/checker/evidence.h"

#include <algorithm>

#include "kmirror/testkit/internal/cluster/network.h"

namespace kmirror::testkit::model {

Partition* SourceOf(const Partition& partition) {
  const Cluster& cluster = partition.cluster();
  const state::MirrorRecord* mirror = cluster.catalog().FindMirror(partition.history.mirror);
  Cluster* source =
      mirror != nullptr ? cluster.network().FindCluster(mirror->source_cluster_id) : nullptr;
  if (source == nullptr) return nullptr;
  const auto& [topic, index] = partition.id();
  return source->FindPartition({wire::Naming::Of(mirror->config).TopicOnSource(topic), index});
}

bool MayHaveDiverged(const Partition& partition) {
  const Partition* source = SourceOf(partition);
  return source == nullptr || source->history.rewinds > 0 || source->history.recreated ||
         partition.lineage().joined_below > Offset(0);
}

bool IsOfAnEarlierTopic(const Batch& batch, const Partition& partition) {
  const Partition* source = SourceOf(partition);
  return source != nullptr && source->history.recreated && batch.origin->writer != source &&
         source->cluster().options().version != SourceVersion::kKafka4 &&
         (partition.history.rewinds > 0 || !batch.origin->CommittedIn(&partition));
}

std::map<ProducerId, const Batch*> OpenTransactions(std::span<const BatchPtr> batches) {
  std::map<ProducerId, const Batch*> open;
  for (const BatchPtr& batch : batches) {
    const wire::BatchHeader& header = batch->header;
    if (header.ends_transaction()) {
      open.erase(header.producer_id);
    } else if (header.transactional() && batch->has_records()) {
      open.try_emplace(header.producer_id, batch.get());
    }
  }
  return open;
}

bool Incomparable(const Partition& copy, const Partition& source, Offset offset) {
  const std::span<const BatchPtr> theirs = source.last_leader().log.From(offset);
  // A source that is a mirror passes on the gaps of its own source.
  if (!theirs.empty() && theirs.front()->header.base_offset > offset) return true;
  return offset < std::max({source.history.deleted_below, source.history.compacted_below,
                            copy.history.compacted_below, copy.lineage().joined_below});
}

void WriteOff(Partition& partition, const std::string& group, const Batch& batch) {
  const GroupOffset& position = partition.group_offsets[group].position;
  if (batch.header.base_offset < position.offset &&
      (!position.leader_epoch.known() || batch.header.leader_epoch <= position.leader_epoch)) {
    partition.lineage().MarkSeen(partition.StemOf(group), batch.origin);
  }
}

void NoteDamage(Partition& partition, Offset relied_on) {
  partition.cluster().env().Count(Probe::kCompactedThenLost);
  partition.lineage().damaged_below = std::max(partition.lineage().damaged_below, relied_on);
}

}  // namespace kmirror::testkit::model
