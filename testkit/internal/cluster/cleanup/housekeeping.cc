#include "kmirror/testkit/internal/cluster/cleanup/housekeeping.h"

#include <algorithm>
#include <span>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "kmirror/testkit/internal/cluster/cleanup/cleaner.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::model {
namespace {

// What one replica goes by.
struct Rules {
  Rules(Partition& partition, const Replica& replica)
      : settings(
            partition.cluster().SettingsOf(*partition.cluster().FindTopic(partition.id().topic))),
        allowed(replica.broker->process()->catalog().CleanupOf(partition.id().topic,
                                                               partition.topic_id())) {}

  bool HasPolicy(const char* policy) const {
    return absl::StrContains(settings.at("cleanup.policy"), policy);
  }

  int64_t Number(const char* key) const {
    int64_t value = 0;
    Require(absl::SimpleAtoi(settings.at(key), &value), "a topic's setting is not a number");
    return value;
  }

  Properties settings;
  state::Cleanup allowed;
};

bool Runs(const Replica& replica) { return replica.assigned && replica.broker->running(); }

// The last stable offset, if the log ended at `end`.
Offset StableEnd(const Log& log, Offset end) {
  txn::ProducerTracker producers;
  Offset batch_end = log.start();
  for (const BatchPtr& batch : log.batches()) {
    if (batch->header.next_offset() > end) break;
    producers.Apply(batch->header);
    batch_end = batch->header.next_offset();
  }
  return producers.LastStableOffset(batch_end);
}

// In Kafka a replica that is away for longer than delete.retention.ms keeps a deleted key, with or
// without a mirror. The model leaves that fault out.
bool AllReplicasHave(Partition& partition, const Batch& batch) {
  return std::ranges::all_of(partition.replicas(), [&](Replica& replica) {
    if (!replica.assigned) return true;
    const Log& log = replica.log;
    const bool has = log.Holds(batch.origin) || LeadsTo(batch.origin, log.tip());
    if (has && replica.broker->running()) replica.log.Flush();
    return has && log.flushed_end() > batch.header.last_offset;
  });
}

void RunPass(Partition& partition, Replica& replica, const CleanerPass& pass) {
  const bool spanned = StableEnd(replica.log, pass.end) < pass.end;
  if (!Compact(partition, replica.log, pass)) return;
  Offset& relied_on = partition.history.relied_on;
  relied_on = std::max(relied_on, spanned ? replica.log.committed_end() : pass.end);
  partition.history.compacted_below = std::max(partition.history.compacted_below, pass.end);
  Environment& env = partition.cluster().env();
  env.Count(Probe::kBatchCompacted);
  env.Trace(*replica.broker, ' ', partition.id(), " is compacted below ", pass.end, " to ",
            replica.log);
}

}  // namespace

void RunRetention(Partition& partition, Replica& replica, Offset rolled_at) {
  if (!Runs(replica)) return;
  const Rules rules(partition, replica);
  if (!rules.HasPolicy("delete")) return;
  const int64_t age_max = rules.allowed.by_time ? rules.Number("retention.ms") : -1;
  const int64_t bytes_max = rules.allowed.by_size ? rules.Number("retention.bytes") : -1;
  const Log& log = replica.log;
  Environment& env = partition.cluster().env();
  int64_t bytes = 0;
  for (const BatchPtr& batch : log.batches()) bytes += batch->header.size;

  Offset start = log.start();
  for (const BatchPtr& batch : log.batches()) {
    bytes -= batch->header.size;
    const bool old =
        age_max >= 0 && (env.now() - batch->origin->written_at) / kMillisecond > age_max;
    const bool excess = bytes_max >= 0 && bytes >= bytes_max;
    if (batch->header.next_offset() > std::min(rolled_at, log.committed_end())) break;
    if (!old && !excess) break;
    start = batch->header.next_offset();
  }
  if (start == log.start()) return;
  partition.cluster().watcher().OnRetention(partition, replica);
  partition.Trim(replica, start);
  env.Count(Probe::kRetentionDeleted);
  env.Trace(*replica.broker, ' ', partition.id(), " retains only ", log);
  replica.broker->process()->server().Poke();
  partition.WakeFollowers();
}

void RunCleaner(Partition& partition, Replica& replica, Offset rolled_at, bool keep_empty_batches) {
  if (!Runs(replica)) return;
  const Rules rules(partition, replica);
  if (!rules.HasPolicy("compact")) return;
  Log& log = replica.log;
  const Offset visible = rules.allowed.compacts_freely
                             ? log.committed_end()
                             : std::min(log.committed_end(), replica.may_compact_below);
  const Offset end = StableEnd(log, visible);
  const std::span<const BatchPtr> closed =
      log.Below(std::min(end, std::max(rolled_at, log.compacted_end())));
  if (closed.empty() || closed.back()->header.next_offset() > end) return;

  Environment& env = partition.cluster().env();
  const int64_t kept_ms = rules.Number("delete.retention.ms");
  const auto has_expired = [&](const Batch& batch) {
    const Micros age = env.now() - log.FirstFoundDroppable(batch, env.now());
    const bool expired = age / kMillisecond > kept_ms && AllReplicasHave(partition, batch);
    if (expired)
      env.Count(batch.header.control() ? Probe::kMarkerExpired : Probe::kTombstoneExpired);
    return expired;
  };
  partition.cluster().watcher().OnCleaner(partition, replica);
  RunPass(partition, replica,
          {closed.back()->header.next_offset(), has_expired, keep_empty_batches});
}

void DeleteBefore(Partition& partition, Offset offset) {
  Replica* leader = partition.acting_leader();
  if (leader == nullptr) return;
  partition.Trim(*leader, offset);
  partition.cluster().env().Trace(partition, " deletes records below ", leader->log.start());
  leader->broker->process()->server().Poke();
  partition.WakeFollowers();
}

void CompactReplica(Partition& partition, Replica& replica, CompactOptions options) {
  RunPass(partition, replica,
          {LastStableOffset(replica.log), [&](const Batch&) { return options.expire; },
           options.keep_empty_batches});
}

void AllowCompaction(Partition& partition, const Replica& leader, Offset end) {
  partition.cluster().env().Trace(partition, " may be compacted below ", end);
  for (Replica& replica : partition.replicas()) {
    if (Runs(replica) && replica.known_epoch == leader.known_epoch) replica.may_compact_below = end;
  }
}

CleanupExtent HoldCleanup(Partition& partition, const Replica& leader) {
  const state::CatalogVersion version = leader.broker->process()->catalog().version();
  CleanupExtent extent;
  for (Replica& replica : partition.replicas()) {
    if (!replica.assigned) continue;
    if (!Runs(replica) || replica.broker->process()->catalog().version() < version) {
      extent.awaited.emplace_back(replica.broker->id());
      continue;
    }
    replica.may_compact_below = kNoOffset;
    extent.start = std::max(extent.start, replica.log.start());
    extent.compacted_end = std::max(extent.compacted_end, replica.log.compacted_end());
  }
  partition.cluster().env().Trace(partition, " holds its cleanup at ", extent.start, " and ",
                                  extent.compacted_end, ", with ", extent.awaited.size(), " away");
  return extent;
}

}  // namespace kmirror::testkit::model
