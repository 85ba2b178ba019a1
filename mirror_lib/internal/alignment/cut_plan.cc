#include "kmirror/internal/alignment/cut_plan.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/alignment.h"
#include "kmirror/internal/alignment/common_prefix.h"
#include "kmirror/internal/alignment/missing_head.h"
#include "kmirror/internal/partition/tail_scan.h"

namespace kmirror::internal {
namespace {

class CutPlanner {
 public:
  CutPlanner(Partition& partition, const CleanupExtent& extent, const MirrorLookup& source)
      : partition_(partition),
        log_(partition.log()),
        record_(partition.record()),
        extent_(extent),
        source_(source),
        plan_{.copy_again = record_.copy_again,
              .suspect = record_.suspect,
              .compaction = record_.compaction} {}

  Task<CutPlan> Plan(absl::Time asked_at);

 private:
  Task<> ReadOwnRecords();
  Task<> FindCommonPrefix();
  Task<> WeighCompaction();
  Task<> WeighTransactions();
  Task<> WeighHead();
  Task<> WeighHistory(absl::Time asked_at);
  void CopyAgain(std::string why);

  Partition& partition_;
  LocalLog& log_;
  const state::PartitionRecord& record_;
  const CleanupExtent& extent_;
  const MirrorLookup& source_;
  CutPlan plan_;
  // The further of the two clusters' LMEs. Only a start has one.
  EpochEnd lme_;
  // Another mirror of this cluster left the log in doubt.
  bool left_in_doubt_ = false;
  CommonPrefix common_;
};

Task<CutPlan> CutPlanner::Plan(absl::Time asked_at) {
  if (!record_.aligned) {
    CO_TRY(ReadOwnRecords());
  }
  CO_TRY(FindCommonPrefix());
  if (plan_.offset > log_.start() && plan_.copy_again.empty()) {
    CO_TRY(WeighCompaction());
    CO_TRY(WeighHead());
  }
  const bool nothing_left = plan_.offset <= partition_.source().start();
  if (nothing_left || !plan_.copy_again.empty()) plan_.offset = log_.start();
  if (plan_.offset < plan_.common_end) plan_.compaction.replaced_in = partition_.leadership().epoch;
  if (plan_.offset == log_.start()) {
    plan_.compaction.source_replaced_in = source_.replaced_in;
  } else if (!record_.aligned) {
    CO_TRY(WeighHistory(asked_at));
  }
  co_return std::move(plan_);
}

void CutPlanner::CopyAgain(std::string why) {
  if (plan_.copy_again.empty()) plan_.copy_again = std::move(why);
}

// Each mirror that has had the topic keeps a record of its own.
Task<> CutPlanner::ReadOwnRecords() {
  MirrorContext& mirror = partition_.mirror();
  const Leadership& leadership = partition_.leadership();
  std::vector<std::pair<state::PartitionKey, bool>> others;
  for (const auto& [name, other] : mirror.engine.catalog().mirrors()) {
    if (name == mirror.name) continue;
    others.push_back({{name, leadership.topic_id, leadership.partition.partition},
                      other.source_cluster_id == mirror.record().source_cluster_id});
  }
  lme_ = epoch::FurtherOf(source_.last_mirrored, record_.last_mirrored);
  Offset& relies_on = plan_.compaction.relies_on;
  LeaderEpoch& replaced_in = plan_.compaction.replaced_in;
  for (const auto& [key, same_source] : others) {
    CO_ASSIGN(const state::PartitionRecord other, mirror.host_calls.Load(key));
    if (mirror.engine.catalog().IsObsolete(key, other)) continue;
    if (same_source) lme_ = epoch::FurtherOf(lme_, other.last_mirrored);
    relies_on = std::max(relies_on, other.compaction.relies_on);
    replaced_in = std::max(replaced_in, other.compaction.replaced_in);
    left_in_doubt_ = left_in_doubt_ || other.in_doubt();
  }
  co_return absl::OkStatus();
}

Task<> CutPlanner::FindCommonPrefix() {
  Offset claimed = log_.end();
  if (lme_.known()) {
    claimed = epoch::CutAtLme(log_.epochs(), log_.end(), lme_);
  } else if (!record_.aligned) {
    CO_ASSIGN(common_, SearchCommonPrefix(partition_, log_.end()));
    claimed = common_.proven_end;
  }
  CO_ASSIGN(const Offset agreed, AgreeOnEpochs(partition_, claimed));
  CO_ASSIGN(common_, AgreeOnContent(partition_, agreed));

  // Logs that share nothing begin afresh, and so have missed nothing.
  if (agreed > log_.start() || record_.aligned) plan_.lost = {agreed, partition_.source().start()};
  plan_.offset = plan_.common_end = common_.end;
  if (!common_.mismatch && agreed > common_.proven_end) {
    CO_ASSIGN(plan_.common_end, BatchEndBelow(log_, agreed));
  }
  plan_.same_topic = lme_.known() || common_.end > log_.start();
  plan_.diverged = common_.mismatch;
  if (agreed < claimed) {
    // Epochs that disagree only over a gap at our end contradict none of our batches.
    CO_ASSIGN(const auto last, log_.LastBatchBelow(claimed));
    plan_.diverged = plan_.diverged || !last || agreed < last->next_offset();
  }

  const bool searched = !record_.aligned && (!lme_.known() || common_.mismatch);
  if (searched && common_.end > log_.start() && !partition_.mirror().config().align_by_search) {
    CopyAgain("mirror.alignment=lme, and no last mirror epoch fits the log");
  }
  co_return absl::OkStatus();
}

// A cleaner removes a record because of later ones. If those are cut, the record must come back.
Task<> CutPlanner::WeighCompaction() {
  const Offset end = common_.proven_end;
  const Offset compacted_end = extent_.compacted_end;
  state::CompactionEvidence& evidence = plan_.compaction;
  if (evidence.relies_on > end && end < log_.end()) {
    CopyAgain("it was copied from a log that was compacted because of records that are now cut");
  }
  if (compacted_end <= std::max(log_.start(), partition_.source().start())) {
    co_return absl::OkStatus();
  }
  evidence.compacted_here = true;

  const OffsetRange markers = evidence.stop_markers;
  // An earlier attempt may have cut the markers already, and a gap below them.
  const bool at_own_stop =
      !markers.empty() && end == std::min(record_.last_mirrored.end, log_.end());
  if (compacted_end > (at_own_stop ? markers.end : end)) {
    CopyAgain(absl::StrCat("it was compacted because of records from offset ", end.value(),
                           " on, which it does not keep"));
  } else if (!at_own_stop && end < log_.end()) {
    CO_TRY(WeighTransactions());
  } else if (at_own_stop && markers.begin < std::min(compacted_end, end)) {
    // The stop aborted these transactions, and the source may since have committed them.
    CO_ASSIGN(plan_.offset, BatchEndBelow(log_, markers.begin));
  }
  if (compacted_end > plan_.offset && plan_.offset < end) {
    evidence.relies_on = std::max(evidence.relies_on, end);
    if (!evidence.unchecked_from.known()) evidence.unchecked_from = end;
  }
  co_return absl::OkStatus();
}

// The cleaner goes by a transaction's marker, however far ahead that is.
Task<> CutPlanner::WeighTransactions() {
  CO_ASSIGN(const TailScan tail, ScanTail(log_, common_.end));
  if (tail.may_begin_at < std::min(extent_.compacted_end, common_.end)) {
    CopyAgain("it was compacted because of a transaction marker that is now cut");
  }
  co_return absl::OkStatus();
}

Task<> CutPlanner::WeighHead() {
  const OffsetRange head{partition_.source().start(), std::max(extent_.start, log_.start())};
  if (!plan_.copy_again.empty() || !CanCopyAgain(partition_) || MayPassSoon(head, log_.end())) {
    co_return absl::OkStatus();
  }
  CO_ASSIGN(const bool missing, IsMissing(partition_, head));
  if (missing) CopyAgain(LacksHead(head));
  co_return absl::OkStatus();
}

// What is kept may be common history and still lack a tombstone, on either side.
Task<> CutPlanner::WeighHistory(absl::Time asked_at) {
  bool doubt = left_in_doubt_ || source_.incomplete;
  if (!doubt && !lme_.known()) {
    CO_ASSIGN(doubt, partition_.source().IsCompactedNow());
  }
  if (doubt) {
    plan_.suspect = true;
    plan_.compaction.unchecked_from = log_.start();
  }
  if (source_.written_within && source_.last_mirrored.known()) {
    // A failback. Whatever the source copied again, it had from here.
    plan_.compaction.source_replaced_in = source_.replaced_in;
    plan_.compaction.level = {absl::ToUnixMillis(asked_at - *source_.written_within),
                              source_.last_mirrored.end, partition_.source().current_epoch()};
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<CutPlan> PlanCut(Partition& partition, const CleanupExtent& extent, const MirrorLookup& source,
                      absl::Time asked_at) {
  CutPlanner planner(partition, extent, source);
  co_return co_await planner.Plan(asked_at);
}

}  // namespace kmirror::internal
