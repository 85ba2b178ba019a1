#include "kmirror/internal/alignment/gap_allowance.h"

#include <algorithm>
#include <cstdlib>

namespace kmirror::internal {
namespace {

using epoch::CompactionEvidence;
using epoch::Level;
using state::PartitionRecord;

// A level is stored again once it is this much older.
constexpr int64_t kStaleFraction = 8;
constexpr absl::Duration kFollowWait = absl::Seconds(1);

bool ReplicasFollow(const Partition& partition) {
  return partition.progress().replicas_follow || partition.log().never_held_batch();
}

}  // namespace

bool IsBetter(const Level& level, const Level& stored, const state::TopicRecord& topic) {
  const int64_t stale_ms =
      topic.delete_retention_ms.value_or(CompactionOf({}).delete_retention_ms) / kStaleFraction;
  return level.epoch != stored.epoch || level.offset < stored.offset ||
         std::abs(level.time_ms - stored.time_ms) > stale_ms;
}

bool MayHaveGaps(const Partition& partition) {
  return partition.topic().delete_retention_ms || partition.record().in_doubt() ||
         partition.record().compaction.relies_on.known();
}

void UncheckFrom(Offset offset, CompactionEvidence& evidence) {
  Offset& from = evidence.unchecked_from;
  from = from.known() ? std::min(from, offset) : offset;
}

Task<bool> MayBeAheadElsewhere(Partition& partition) {
  if (partition.record().compaction.replica_may_fill_gaps) co_return true;
  if (!ReplicasFollow(partition)) {
    CO_ASSIGN(const std::vector<BrokerId> awaited,
              partition.log().AwaitReplicas(ReplicaSet::kAllAssigned, kFollowWait));
    if (!awaited.empty()) co_return true;
  }
  partition.progress().replicas_follow = true;
  co_return false;
}

Offset GapsAllowedFrom(const Partition& partition) {
  const CompactionEvidence& evidence = partition.record().compaction;
  return ReplicasFollow(partition) || evidence.replica_may_fill_gaps ? evidence.unchecked_from
                                                                     : kNoOffset;
}

Task<PartitionRecord> WithGapsAllowedFor(Partition& partition) {
  const LocalLog& log = partition.log();
  const bool at_gap = partition.progress().gap_at == log.end();
  bool ahead = partition.record().compaction.replica_may_fill_gaps;
  if (at_gap) {
    CO_ASSIGN(ahead, MayBeAheadElsewhere(partition));
  }
  PartitionRecord next = partition.record();
  CompactionEvidence& evidence = next.compaction;
  evidence.replica_may_fill_gaps = ahead;
  if (at_gap) UncheckFrom(log.end(), evidence);

  if (log.empty() && !ahead) {
    // It holds nothing that a missing tombstone or marker could be for.
    next.suspect = false;
    evidence.relies_on = kNoOffset;
    if (at_gap || MayHaveGaps(partition) || partition.topic().settings_unknown) {
      Level level{absl::ToUnixMillis(partition.mirror().WallTime()), log.end()};
      CO_ASSIGN(level.epoch, partition.source().AskEpoch());
      if (IsBetter(level, evidence.level, partition.topic())) evidence.level = level;
    }
    co_return next;
  }
  // The log has lost records that others were removed for. They are sure to come again only if
  // that was planned, under this leader of the source.
  const bool planned = evidence.unchecked_from.known() && evidence.level.epoch.known() &&
                       evidence.level.epoch == partition.source().current_epoch();
  if ((evidence.relies_on > log.end() && !planned) ||
      (next.suspect && !evidence.unchecked_from.known())) {
    next.suspect = true;
    UncheckFrom(log.start(), evidence);
  }
  if (evidence.level.offset > std::max(log.end(), evidence.unchecked_from)) evidence.level = {};
  co_return next;
}

void NoteReplacement(const Partition& partition, const MirrorLookup& source,
                     PartitionRecord& next) {
  CompactionEvidence& evidence = next.compaction;
  if (!source.replaced_in.known() || source.replaced_in == evidence.source_replaced_in) return;
  evidence.source_replaced_in = source.replaced_in;
  if (!MayHaveGaps(partition) || partition.log().empty()) return;
  next.suspect = true;
  UncheckFrom(partition.log().start(), evidence);
}

}  // namespace kmirror::internal
