#include "kmirror/testkit/internal/environment/coverage.h"

#include "absl/strings/str_cat.h"

namespace kmirror::testkit::model {
namespace {

using state::PartitionState;

constexpr std::array kProbeNames = {
    "crash_in_alignment",
    "crash_in_ule_recovery",
    "crash_in_stopping",
    "unflushed_writes_lost",
    "committed_data_lost",
    "follower_truncated",
    "follower_restarted",
    "deposed_leader_appended",
    "call_fenced",
    "call_conflicted",
    "outcome_unknown",
    "write_landed_late",
    "record_fenced_by_leader_epoch",
    "record_fenced_by_state_epoch",
    "shard_moved",
    "tail_preserved",
    "set_aside",
    "open_transaction_preserved",
    "restarted_past_lost_range",
    "stopped_below_min_in_sync",
    "stopped_without_source",
    "drained",
    "producers_reset_by_host",
    "client_write_refused",
    "active_group_skipped",
    "offset_expired",
    "offset_renewed",
    "offset_deleted",
    "stray_commit_undone",
    "retention_deleted",
    "batch_compacted",
    "tombstone_expired",
    "marker_expired",
    "compacted_then_lost",
    "partial_tail_served",
    "diverging_epoch_served",
    "out_of_range_served",
    "reply_lost",
    "undetectable_divergence",
    "marker_repeated",
    "stop_cut",
    "stop_committed",
    "cut_followed_in_chain",
    "stop_whole",
    "stop_whole_in_doubt",
    "stop_torn_in_doubt",
    "calm_stop_whole",
    "calm_stop_in_doubt",
    "salvaged_once",
    "second_failover",
    "transaction_fenced",
    "switched_over",
    "switched_back",
    "switchover_aborted",
    "switchover_fenced_by_acl",
    "tool_died",
    "acknowledged_synchronously",
    "synchronous_failover",
    "stop_finished_commit",
    "segment_uploaded",
    "older_records_left_out",
    "follower_served",
    "tier_served",
    "cut_refused_for_tier",
    "converged",
    "explained_failure",
};
static_assert(kProbeNames.size() == kProbeCount);

// The protocol allows these two, but the engine retries a stop for ever, and has nothing to fail
// at before it has stored a state.
bool IsNeverTaken(PartitionState from, PartitionState to) {
  return to == PartitionState::kFailed &&
         (from == PartitionState::kUnknown || from == PartitionState::kStopping);
}

}  // namespace

std::vector<Coverage::Row> Coverage::Rows() const {
  std::vector<Row> rows;
  for (const PartitionState to : state::kPartitionStates) {
    if (to == PartitionState::kUnknown) continue;
    int64_t entered = 0;
    for (const auto& from : transitions_) entered += from[IndexOf(to)];
    rows.push_back({"state", std::string(Name(to)), entered});
  }
  for (const PartitionState from : state::kPartitionStates) {
    for (const PartitionState to : state::kPartitionStates) {
      if (from == to || !IsLegalTransition(from, to) || IsNeverTaken(from, to)) continue;
      rows.push_back({"transition", absl::StrCat(Name(from), " -> ", Name(to)),
                      transitions_[IndexOf(from)][IndexOf(to)]});
    }
  }
  for (int i = 0; i < kEventCount; ++i) {
    // The model has no share groups.
    if (static_cast<Event>(i) == Event::kShareGroupSyncFailed) continue;
    rows.push_back({"event", std::string(Name(static_cast<Event>(i))), events_[i]});
  }
  for (size_t i = 0; i < kProbeCount; ++i) rows.push_back({"path", kProbeNames[i], probes_[i]});
  return rows;
}

}  // namespace kmirror::testkit::model
