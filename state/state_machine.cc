#include "kmirror/state/state_machine.h"

#include <algorithm>
#include <limits>

#include "kmirror/epoch/fencing.h"

namespace kmirror::state {
namespace {

using enum PartitionState;
using enum Trigger;

struct Move {
  PartitionState from;
  Trigger trigger;
  PartitionState to;
};

// Stop, failure and retry are not tied to one state; see NextState().
constexpr Move kMoves[] = {
    {kUnknown, kStart, kLogAlignment},
    {kStopped, kStart, kLogAlignment},
    {kLogAlignment, kAligned, kEpochFencing},
    {kEpochFencing, kEpochReached, kMirroring},
    {kMirroring, kEpochOvertaken, kEpochFencing},
    {kMirroring, kDiverged, kUleRecovery},
    {kUleRecovery, kTailCut, kEpochFencing},
    {kMirroring, kIncomplete, kLogAlignment},
    {kMirroring, kPause, kPausing},
    {kPausing, kDrained, kPaused},
    {kPaused, kResume, kMirroring},
    {kStopping, kSealed, kStopped},
};

std::optional<PartitionState> NextState(const PartitionRecord& record, Trigger trigger) {
  const PartitionState from = record.state;
  if (trigger == kStop && from != kStopping && from != kStopped) return kStopping;
  if (trigger == kFail && from != kFailed && from != kStopped) return kFailed;
  if (trigger == kRetry && from == kFailed) {
    return record.previous_state == kUnknown ? kLogAlignment : record.previous_state;
  }
  for (const Move& move : kMoves) {
    if (move.from == from && move.trigger == trigger) return move.to;
  }
  return std::nullopt;
}

// Empty unless the report names every abort, and nothing else lies between the copy and the reset.
OffsetRange StopMarkers(const PartitionRecord& record) {
  const StopReport& report = record.stop_report;
  if (!report.end.known() || report.end != record.last_mirrored.end ||
      std::ssize(report.aborted) != report.aborted_count ||
      record.reset.end != report.end + report.aborted_count + report.committed_count + 1) {
    return {};
  }
  OffsetRange markers{report.end, record.reset.end};
  for (const StoppedTransaction& aborted : report.aborted) {
    markers.begin = std::min(markers.begin, aborted.first_offset);
  }
  return markers;
}

void ForgetLastRun(PartitionRecord& record) {
  record.compaction.stop_markers = StopMarkers(record);
  record.aligned = false;
  record.source_epoch = record.target_epoch = kNoEpoch;
  record.reset = {};
  record.upstream.clear();
  record.lost.clear();
  record.cut = record.set_aside = {};
  record.source_end = record.source_mirrored_end = record.source_relayed_end = kNoOffset;
  record.stop_report = {};
}

bool IsPastFencing(const PartitionRecord& record) {
  const PartitionState state = record.state == kFailed ? record.previous_state : record.state;
  return state == kMirroring || state == kPausing || state == kPaused;
}

void CountFailure(PartitionRecord& record) {
  record.previous_state = record.state;
  if (record.retry_attempt < std::numeric_limits<int16_t>::max()) ++record.retry_attempt;
}

}  // namespace

std::optional<Trigger> RequestedTrigger(PartitionState state, DesiredState desired) {
  if (desired == DesiredState::kStopped) {
    if (state != kStopping && state != kStopped) return kStop;
    return std::nullopt;
  }
  if (state == kUnknown || state == kStopped) return kStart;
  if (state == kMirroring && desired == DesiredState::kPaused) return kPause;
  if (state == kPaused && desired == DesiredState::kMirroring) return kResume;
  return std::nullopt;
}

std::optional<PartitionRecord> Advance(PartitionRecord record, Trigger trigger) {
  const std::optional<PartitionState> next = NextState(record, trigger);
  if (!next) return std::nullopt;

  if (trigger == kStart) ForgetLastRun(record);
  if (trigger == kAligned) {
    record.aligned = true;
    record.rolled_back = {};
    record.kept_transactions.clear();
  }
  // A cut may have lowered the groups.
  if (*next == kLogAlignment || *next == kUleRecovery) record.groups_read_ms = 0;
  if (trigger == kAligned || trigger == kTailCut) record.groups_read_ms = 0;
  if (trigger == kStop) record.suspect = record.in_doubt();
  if (*next == kEpochFencing && trigger != kRetry) {
    record.target_epoch = epoch::BumpTarget(record.leader_epoch, record.source_epoch);
  }
  // A stop picks its target once, so one that failed keeps it.
  if (trigger == kStop && record.previous_state != kStopping) record.target_epoch = kNoEpoch;
  record.epoch_unused = trigger == kStop && IsPastFencing(record);

  if (trigger == kFail) {
    CountFailure(record);
  } else {
    record.previous_state = kUnknown;
    record.error.clear();
    if (trigger != kRetry || record.retry_attempt == kTerminal) record.retry_attempt = 0;
  }
  record.state = *next;
  return record;
}

}  // namespace kmirror::state
