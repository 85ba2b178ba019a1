#include "kmirror/testkit/simulator/internal/exactly_once/salvage_check.h"

#include <algorithm>

#include "kmirror/testkit/internal/cluster/coordinator_logs.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::simulator {
namespace {

// The cluster's retention or cleaner may have removed it after the failover.
bool MayHaveExpired(const RecordId& record, model::Cluster& cluster) {
  const model::PartitionHistory& history = cluster.FindPartition(std::get<0>(record))->history;
  return std::get<1>(record) < std::max(history.deleted_below, history.compacted_below);
}

// The replica that the copy was made from may have been cleaned further than the present leader.
bool MayHaveBeenCopiedCompacted(const RecordId& record, const Edge& failback) {
  const TopicPartition& id = std::get<0>(record);
  return std::get<1>(record) <
         std::min(failback.cluster->FindPartition(id)->history.compacted_below,
                  failback.source->FindPartition(id)->history.record.last_mirrored.end);
}

}  // namespace

std::set<RecordId> ReadableIn(model::Cluster& cluster) {
  std::set<RecordId> records;
  for (const model::Partition* partition : cluster.partitions()) {
    if (IsInternal(*partition)) continue;
    for (const wire::Record& record : ReadCommitted(partition->last_leader().log, Offset(0))) {
      records.emplace(partition->id(), record.offset, record.timestamp_ms);
    }
  }
  return records;
}

bool CanSalvageExactly(const Edge& failback) {
  const auto lost = [](const model::Partition* each) {
    const state::PartitionRecord& record = each->history.record;
    return each->history.lost_committed ||
           (!record.rolled_back.offsets.empty() && record.last_mirrored.known() &&
            record.last_mirrored.end < record.rolled_back.offsets.begin);
  };
  return failback.cluster->capabilities().keeps_epochs &&
         failback.source->capabilities().keeps_epochs &&
         std::ranges::none_of(failback.source->partitions(), lost);
}

void CheckSalvage(Stage& stage, const Edge& failback, const std::set<RecordId>& before) {
  const auto report = [&](const RecordId& record, const char* what) {
    stage.universe().checker().Report("P11", "the record at ", std::get<1>(record), " of ",
                                      std::get<0>(record), what);
  };
  const std::set<RecordId> kept = ReadableIn(*failback.source);
  std::set<RecordId> offered = StrandedIn(stage, *failback.source);
  for (const RecordId& record : StrandedIn(stage, *failback.cluster)) {
    if (!offered.insert(record).second) return report(record, " is offered by both clusters");
  }
  for (const RecordId& record : offered) {
    if (kept.contains(record)) return report(record, " is offered, though it was kept");
  }
  for (const RecordId& record : before) {
    if (kept.contains(record) || offered.contains(record)) continue;
    if (!MayHaveExpired(record, *failback.source) && !MayHaveBeenCopiedCompacted(record, failback))
      return report(record, " is lost, and not offered");
  }
  if (!offered.empty()) stage.env().Count(model::Probe::kSalvagedOnce);
}

}  // namespace kmirror::testkit::simulator
