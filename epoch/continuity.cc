#include "kmirror/epoch/continuity.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/internal/agreement.h"
#include "kmirror/epoch/internal/by_content.h"
#include "kmirror/epoch/internal/dialogue.h"
#include "kmirror/epoch/internal/local_reads.h"
#include "kmirror/epoch/internal/messages.h"
#include "kmirror/epoch/internal/source_reads.h"

namespace kmirror::epoch {
namespace {

using enum Continuity::Action;

// For a log that local retention has emptied, while the source still holds older records.
Task<bool> SourceContinuesEmptyLog(Dialogue& logs) {
  const EpochEnd ours{logs.copy().trimmed_epoch, logs.copy().end};
  if (ours.epoch.known() && logs.source().ends_epochs) {
    const EpochEnd theirs = co_await logs.Ask(AskEpochEnd{ours.epoch});
    co_return Continues(ours, theirs);
  }
  CO_ASSIGN(const SourceBatches read, SourceBatchesFrom(logs, ours.end, 1));
  co_return !read.out_of_range;
}

// For a log with no batch that the source could still hold.
Task<Continuity> FollowSourceStart(Dialogue& logs) {
  Continuity restart{.action = kRestart, .lost = {logs.copy().end, logs.source().start}};
  if (logs.source().start < logs.copy().end) {
    CO_ASSIGN(const bool continues, SourceContinuesEmptyLog(logs));
    if (continues) co_return Continuity();
    restart.why = "the source does not continue the empty log; starting anew";
  }
  co_return restart;
}

// For a log that holds only what the source never had. That source may since have been started
// from another cluster, whose epochs are lower.
Task<Continuity> ContinueFromHead(Dialogue& logs) {
  const Copy& copy = logs.copy();
  CO_ASSIGN(const SourceBatches first, SourceBatchesFrom(logs, copy.end, 1));
  const LeaderEpoch next = first.batches.empty() ? kNoEpoch : first.batches.front().leader_epoch;
  if (!next.known() || next >= copy.epochs.last_epoch()) co_return Continuity();
  co_return Continuity{.action = kRestart,
                       .why = "the source goes on in an earlier leader epoch; starting anew"};
}

// A source that is a mirror has then lost nothing: its stop took those records back on purpose.
bool EndsIn(const Copy& copy, const RolledBack& rolled_back) {
  return copy.end > rolled_back.offsets.begin && copy.end <= rolled_back.offsets.end &&
         copy.epochs.last_epoch() < rolled_back.next_epoch;
}

Task<Continuity> OnDivergence(Dialogue& logs, Policy policy, LeaderEpoch last_epoch) {
  const MirrorLookup source = co_await logs.Ask(LookUpMirror{});
  if (source.in_flux()) co_return SourceInFlux();
  const Offset last = logs.copy().end - 1;
  if (!logs.source().has_topic_id && !logs.source().ends_epochs) {
    co_return logs.Refuse(
        Refusal::Reason::kRecreated,
        absl::StrCat(HasDiverged(last), ", and nothing shows that the topic was not recreated"));
  }
  CO_ASSIGN(const auto order, ConfirmLeader(logs));
  if (!logs.source().has_topic_id && last_epoch.known() && order == 0) {
    // Without topic ids, only this tells a new topic of the same name from an unclean election.
    co_return logs.Refuse(
        Refusal::Reason::kRecreated,
        absl::StrCat(HasDiverged(last), ", with no election: the topic was recreated"));
  }
  if (!policy.follow_unclean_elections && !EndsIn(logs.copy(), source.rolled_back)) {
    co_return logs.Refuse(Refusal::Reason::kDiverged, DivergenceNotFollowed(last));
  }
  co_return Continuity{.action = kRecover, .why = HasDiverged(last)};
}

// Whether the source's copy of our batch at `offset` is known to differ.
Task<bool> HasChanged(Dialogue& logs, Offset offset) {
  Batches ours = co_await logs.Ask(ReadLocal{offset, 1});
  if (ours.empty() || !ours[0].leader_epoch.known()) co_return false;
  ours.resize(1);
  // A source that stamps its own epochs holds our old batches under others.
  ours[0].leader_epoch = kNoEpoch;
  CO_ASSIGN(const auto verdicts, CompareWithSource(logs, ours));
  if (std::ranges::count(verdicts, Likeness::kDifferent) == 0) co_return false;
  logs.found().different_batch = ours[0].base_offset;
  co_return true;
}

// For a batch that has changed, though the epochs agree.
absl::Status Recreated(Dialogue& logs) {
  return logs.Refuse(Refusal::Reason::kRecreated,
                     absl::StrCat("the source topic was recreated: its batch at offset ",
                                  logs.found().different_batch.value(),
                                  " has changed, and later local batches may be the new topic's"));
}

Task<Continuity> JudgeContinuity(Dialogue& logs, Policy policy) {
  const Copy& copy = logs.copy();
  if (!copy.empty() && logs.source().never_had_head && logs.source().start == copy.end) {
    co_return co_await ContinueFromHead(logs);
  }
  if (copy.empty() || logs.source().start >= copy.end) co_return co_await FollowSourceStart(logs);

  CO_ASSIGN(const auto last, LastBatchBelow(logs, copy.end));
  const LeaderEpoch last_epoch = LastEpoch(copy.epochs, last);
  CO_ASSIGN(const Agreement agreement, CheckEnd(logs, last));
  if (agreement == Agreement::kDiverges) co_return co_await OnDivergence(logs, policy, last_epoch);
  if (agreement == Agreement::kEndsInAFalseGap) {
    const MirrorLookup source = co_await logs.Ask(LookUpMirror{});
    if (source.in_flux()) co_return SourceInFlux();
    CO_TRY(ConfirmLeader(logs));
    co_return Continuity{.action = kCopyAgain,
                         .why = "it ends in a gap that the source's log does not have"};
  }
  if (!logs.source().has_topic_id && last_epoch.known()) {
    // Our newest batches may be a new topic's. The oldest shows it to any leader, at any time.
    CO_ASSIGN(const bool changed, HasChanged(logs, std::max(copy.start, logs.source().start)));
    if (changed) co_return Recreated(logs);
  }
  co_return Continuity{.last_fetched_epoch =
                           agreement == Agreement::kAgrees ? last_epoch : kNoEpoch};
}

Task<bool> MayHoldLastBatch(Dialogue& logs, Offset end) {
  if (!logs.source().ends_epochs) {
    CO_ASSIGN(const bool differs, DiffersBelow(logs, end));
    co_return !differs;
  }
  CO_ASSIGN(const auto last, LastBatchBelow(logs, end));
  if (!last) co_return true;
  CO_ASSIGN(const auto verdicts, CompareWithSource(logs, Batches(1, *last)));
  co_return !verdicts.empty() && verdicts[0] != Likeness::kDifferent;
}

Task<bool> MayBeSameTopic(Dialogue& logs, Offset checked_end, EpochEnd position) {
  CO_ASSIGN(const bool changed, HasChanged(logs, std::max(checked_end - 1, logs.copy().start)));
  if (!changed) co_return true;
  // Unless the epochs are known to agree, this may be an unclean election.
  const EpochEnd theirs = co_await logs.Ask(AskEpochEnd{position.epoch});
  if (!position.epoch.known() || !Continues(position, theirs)) co_return false;
  co_return Recreated(logs);
}

}  // namespace

ContinuityCheck CheckContinuity(Logs logs, Policy policy) {
  return MachineOf(JudgeContinuity, std::move(logs), policy);
}

Machine<bool> CheckLastBatch(Logs logs, Offset end) {
  return MachineOf(MayHoldLastBatch, std::move(logs), end);
}

Machine<bool> CheckSameTopic(Logs logs, Offset checked_end, EpochEnd position) {
  return MachineOf(MayBeSameTopic, std::move(logs), checked_end, position);
}

}  // namespace kmirror::epoch
