#include "kmirror/internal/engine/partition_leader.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/internal/alignment/align.h"
#include "kmirror/internal/alignment/clearance.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/engine/stop.h"
#include "kmirror/internal/partition/local_groups.h"
#include "kmirror/state/retry.h"

namespace kmirror::internal {
namespace {

using enum state::PartitionState;
using state::Trigger;

constexpr absl::Duration kFirstBackoff = absl::Milliseconds(50);
constexpr absl::Duration kBumpPause = absl::Seconds(2);
constexpr int32_t kDoublingsMax = 20;
constexpr int32_t kSetbacksBeforeWarning = 6;
constexpr size_t kErrorBytesMax = 1024;

// The first retry is at once: most setbacks are a leader that has moved.
absl::Duration Backoff(int32_t setbacks, absl::Duration longest) {
  if (setbacks == 0) return absl::ZeroDuration();
  return std::min(kFirstBackoff * (int64_t{1} << (setbacks - 1)), std::max(longest, kFirstBackoff));
}

}  // namespace

PartitionLeader::PartitionLeader(MirrorContext& mirror, Helpers& helpers, Leadership leadership)
    : helpers_(helpers), partition_(mirror, std::move(leadership)) {}

void PartitionLeader::Cancel() {
  action_ = {};
  bump_ = {};
  uploads_after_stop_ = {};
  steady_.reset();
  strays_.Forget();
}

void PartitionLeader::Restart(LeaderEpoch epoch) {
  Cancel();
  if (epoch != leadership().epoch) partition_.progress().writable = false;
  partition_.SetLeaderEpoch(epoch);
  claimed_ = false;
  turn_.Ask();
  if (turn_.waiting()) turn_.End();
}

void PartitionLeader::Restart() {
  if (!steady_) return Restart(leadership().epoch);
  turn_.Ask();
}

void PartitionLeader::Begin() {
  Cancel();
  partition_.source().ForgetDoubt();
  claimed_ = groups_clamped_ = false;
  setbacks_ = 0;
  action_.Run(Run(absl::OkStatus()));
}

void PartitionLeader::OnCommitted(Offset committed_end) {
  partition_.log().NoteCommitted(committed_end);
  if (steady_) steady_->upkeep.Run();
}

void PartitionLeader::OnRefreshInterval() {
  if (turn_.waiting()) return;
  BumpIfDue();
  if (steady_) return steady_->upkeep.OnRefreshInterval();
  const state::PartitionState state = partition_.record().state;
  if (!action_.running() && (state == kPaused || state == kFailed)) action_.Run(Watch());
  if (!action_.running() && state == kStopped) strays_.Look();
}

bool PartitionLeader::KeepsGroups() const {
  return claimed_ && partition_.topic().desired != state::DesiredState::kStopped;
}

absl::StatusOr<GroupCommit> PartitionLeader::TakeGroupListing(HostCalls::GroupResult listing) {
  absl::StatusOr<GroupCommit> renewal = TakeListing(partition_, std::move(listing));
  if (steady_) steady_->upkeep.Run();
  return renewal;
}

Task<> PartitionLeader::Watch() {
  const absl::Status status = co_await WatchSource(partition_);
  BumpIfDue();
  if (!NeedsClaim(status)) co_return status;
  co_return co_await Run(status);
}

// In the background. A source that has overtaken a running mirror is left to EPOCH_FENCING.
void PartitionLeader::BumpIfDue() {
  const state::PartitionRecord& record = partition_.record();
  const LeaderEpoch ours = leadership().epoch;
  const LeaderEpoch theirs = partition_.source().highest_epoch();
  const bool resting = record.aligned && (record.state == kPaused || record.state == kFailed);
  if (partition_.capabilities().keeps_epochs && epoch::NeedsBump(ours, theirs) && claimed_ &&
      (resting || (record.state == kMirroring && theirs <= ours)) && !bump_.running()) {
    bump_.Run(Bump());
  }
}

// The new epoch comes as a new leadership, which cancels this.
Task<> PartitionLeader::Bump() {
  MirrorContext& mirror = partition_.mirror();
  mirror.Count(Event::kProactiveBump);
  for (;;) {
    const LeaderEpoch target =
        epoch::BumpTarget(leadership().epoch, partition_.source().highest_epoch());
    (co_await mirror.host_calls.RaiseEpoch(leadership(), target)).IgnoreError();
    CO_TRY(partition_.scope().Sleep(kBumpPause));
  }
}

void PartitionLeader::OnFeedProgress() {
  BumpIfDue();
  steady_->upkeep.Run();
}

void PartitionLeader::OnFeedEnded(absl::Status why) {
  if (steady_->feed.healthy()) setbacks_ = 0;
  if (steady_->feed.healthy() || steady_->feed.next_epoch()) {
    next_epoch_ = steady_->feed.next_epoch();
  }
  steady_.reset();
  if (turn_.waiting()) return;
  BumpIfDue();
  action_.Run(Run(std::move(why)));
}

Task<> PartitionLeader::Run(absl::Status setback) {
  for (;;) {
    if (!setback.ok()) {
      CO_TRY(Handle(setback));
    }
    const HostCalls::Expected at_work(partition_.mirror().host_calls);
    const Result<Then> then = co_await Step();
    if (!then.ok() || *then == Then::kRest) turn_.End();
    if (then.ok() && *then == Then::kRest) co_return absl::OkStatus();
    setback = then.status();
  }
}

// A stop never fails.
bool PartitionLeader::CanFail() const {
  const state::PartitionState state = partition_.record().state;
  return claimed_ && partition_.topic().desired != state::DesiredState::kStopped &&
         state != kUnknown && state != kStopping && state != kStopped && state != kFailed;
}

// A setback is a failure only if waiting cannot mend it.
Task<> PartitionLeader::Handle(absl::Status setback) {
  if (CanFail() && !IsRetriable(setback) && !NeedsClaim(setback) && verdict_.ok()) {
    if (IsTerminal(setback)) verdict_ = setback;
    setback = co_await Fail(setback);
    if (setback.ok()) co_return setback;
  }
  if (!IsRetriable(setback) || partition_.write_failed()) claimed_ = false;

  std::string& waiting_for = partition_.progress().waiting_for;
  waiting_for = std::string(setback.message());
  const absl::Duration backoff = Backoff(setbacks_, partition_.mirror().config().fetch_backoff);
  setbacks_ = std::min(setbacks_ + 1, kDoublingsMax);
  if (setbacks_ == kSetbacksBeforeWarning) helpers_.wait_log().Tell(partition_, waiting_for);
  co_return co_await partition_.scope().Sleep(backoff);
}

Task<> PartitionLeader::Fail(absl::Status why) {
  std::optional<state::PartitionRecord> failed =
      state::Advance(partition_.record(), Trigger::kFail);
  failed->error = std::string(why.message().substr(0, kErrorBytesMax));
  if (IsTerminal(why)) failed->retry_attempt = state::kTerminal;
  return partition_.Store(*std::move(failed));
}

Task<PartitionLeader::Then> PartitionLeader::Step() {
  const state::PartitionState state = partition_.record().state;
  if (!claimed_) {
    CO_TRY(Claim());
  } else if (!verdict_.ok()) {
    if (CanFail()) {
      CO_TRY(Fail(verdict_));
    }
    verdict_ = absl::OkStatus();
  } else if (const auto request = state::RequestedTrigger(state, partition_.topic().desired)) {
    CO_TRY(Obey(*request));
  } else if (state == kMirroring) {
    co_return co_await StartFeed();
  } else if (state == kFailed) {
    co_return co_await AwaitRetry();
  } else {
    CO_TRY(Act());
    just_sealed_ = state == kStopping;
    setbacks_ = 0;
    partition_.progress().waiting_for.clear();
    if (state == kStopped && partition_.capabilities().tiers_logs) {
      uploads_after_stop_.Run(ReleaseUploadsAfterStop(partition_));
    }
    if (state == kPaused || state == kStopped) co_return Then::kRest;
  }
  co_return Then::kGoOn;
}

// A move that the operator has asked for serves as the write that claims the record.
Task<> PartitionLeader::Claim() {
  just_sealed_ = false;
  CO_TRY(partition_.LoadToClaim());
  const state::PartitionState state = partition_.record().state;
  const auto request = state::RequestedTrigger(state, partition_.topic().desired);
  if (request == Trigger::kStart || request == Trigger::kStop) {
    verdict_ = absl::OkStatus();
    CO_TRY(Obey(*request));
  } else {
    CO_TRY(partition_.WriteBack());
    // Another mirror of this topic may have opened it, under the same leadership.
    if (state != kStopped) {
      CO_TRY(partition_.SetWritable(false));
    }
  }
  claimed_ = true;
  co_return absl::OkStatus();
}

// No write, a client's or a feed's, may land after the new state is stored. The host takes calls in
// order, so closing the gate also drains our appends.
Task<> PartitionLeader::Obey(Trigger request) {
  CO_TRY(partition_.SetWritable(false));
  co_return co_await partition_.Advance(request);
}

// A partition that the mirror has just created is usually far enough ahead, in an unused epoch. It
// is not if the topic has been here before, with the same id.
Task<> PartitionLeader::Fence() {
  if (!partition_.log().never_held_batch() || partition_.record().last_mirrored.known() ||
      epoch::NeedsBump(leadership().epoch, partition_.source().highest_epoch())) {
    CO_TRY(partition_.RaiseEpochToTarget());
  }
  co_return co_await partition_.Advance(Trigger::kEpochReached);
}

Task<> PartitionLeader::Act() {
  switch (partition_.record().state) {
    case kLogAlignment:
      return Align(partition_);
    case kEpochFencing:
      return Fence();
    case kUleRecovery:
      return RecoverFromUncleanElection(partition_);
    case kPausing:
      return partition_.Advance(Trigger::kDrained);
    case kStopping:
      return Stop(partition_);
    case kStopped:
      return OpenForWrites(partition_, std::exchange(just_sealed_, false));
    default:
      // PAUSED has only its status to keep.
      return partition_.log().Refresh();
  }
}

Task<PartitionLeader::Then> PartitionLeader::StartFeed() {
  CO_ASSIGN(const std::optional<Clearance> clearance, ClearForFetching(partition_, next_epoch_));
  if (!clearance) co_return Then::kGoOn;

  const Offset end = partition_.log().end();
  if (!groups_clamped_) {
    // An unclean election here may have left a group beyond the end. Trouble with the groups must
    // not hold up the copy: a stop clamps them in any case.
    groups_clamped_ = (co_await ClampGroupOffsets(partition_, end)).ok();
  }
  CO_TRY(BeginRecentRuns(partition_));
  const SourceLog& source = partition_.source();
  const LeaderEpoch source_epoch = source.current_epoch();
  if (std::exchange(fed_under_, source_epoch) != source_epoch || !source_epoch.known()) {
    partition_.groups().LimitTo(end);
  }
  const BrokerId broker = clearance->follower.known() ? clearance->follower : source.leader();
  steady_ = std::make_unique<Steady>(
      partition_, helpers_.FetcherFor(broker, leadership().partition), *clearance,
      static_cast<Feed::Listener&>(*this), helpers_.group_sync());
  if (clearance->resumption) steady_->feed.Resume(*clearance->resumption);
  OnFeedProgress();
  co_return Then::kRest;
}

Task<PartitionLeader::Then> PartitionLeader::AwaitRetry() {
  Context& engine = partition_.mirror().engine;
  partition_.progress().waiting_for.clear();
  const std::optional<absl::Duration> delay = state::RetryDelay(
      engine.options().retry, partition_.record().retry_attempt, engine.RandomFraction());
  if (!delay) co_return Then::kRest;
  CO_TRY(partition_.scope().Sleep(*delay));
  CO_TRY(partition_.Advance(Trigger::kRetry));
  co_return Then::kGoOn;
}

PartitionStatus PartitionLeader::Status() const {
  const Partition::Progress& progress = partition_.progress();
  const state::PartitionRecord& record = partition_.record();
  const state::RetryPolicy& retries = partition_.mirror().engine.options().retry;
  PartitionStatus status{.partition = leadership().partition,
                         .leader_epoch = leadership().epoch,
                         .state = record.state,
                         .writable = progress.writable,
                         .source_end = progress.source_end,
                         .committed_end = partition_.log().committed_end(),
                         .copied_bytes = progress.copied_bytes,
                         .suspect = record.suspect,
                         .needs_recovery = record.state == kFailed &&
                                           !state::RetryDelay(retries, record.retry_attempt, 0),
                         .waiting_for = progress.waiting_for,
                         .stray_offsets = strays_.offsets(),
                         .synchronous = partition_.topic().synchronous};
  if (record.state == kFailed) status.error = record.error;
  if (const auto& confirmer = partition_.mirror().confirmer) {
    const Confirmer::Standing standing = confirmer->StandingOf(status.partition);
    if (standing.accepted_at)
      status.last_confirmation = partition_.mirror().WallTime(*standing.accepted_at);
    status.confirmation_delay = standing.delay;
  }
  if (const auto last_fetch = steady_ ? steady_->feed.last_fetch() : progress.last_fetch) {
    status.last_fetch = partition_.mirror().WallTime(*last_fetch);
  }
  if (steady_) {
    status.lag = steady_->feed.Lag();
    status.time_lag = steady_->feed.TimeLag();
    if (status.waiting_for.empty()) status.waiting_for = steady_->upkeep.TierObstacle();
    const std::string shortfall = steady_->upkeep.Shortfall();
    if (!shortfall.empty()) status.waiting_for = shortfall;
    if (!shortfall.empty() && status.lag == 0) {
      status.lag.reset();
      status.time_lag.reset();
    }
  }
  return status;
}

void PartitionLeader::EndFeed(absl::string_view why) {
  if (steady_) steady_->feed.End(RetriableError(why));
}

void PartitionLeader::Testify(const wire::ReadRunsRequest& request,
                              wire::ReadRunsResponse::Partition& answer) {
  using Standing = wire::ReadRunsResponse::Standing;
  answer.standing = turn_.waiting() ? Standing::kWorking : Standing::kWaiting;
  if ((claimed_ && !turn_.waiting()) || request.dry_run)
    witness_.Answer(request, steady_ ? &steady_->feed : nullptr, answer);
}

void PartitionLeader::CheckDrained(DrainQuestion question, Callback<DrainStanding> done) {
  if (steady_) return steady_->upkeep.CheckDrained(question, std::move(done));
  const state::PartitionRecord& record = partition_.record();
  const std::string& detail =
      record.state == kFailed ? record.error : partition_.progress().waiting_for;
  std::move(done)(
      DrainStanding{.obstacle = absl::StrCat(record.state == kMirroring
                                                 ? "it is not being fetched"
                                                 : absl::StrCat("it is ", Name(record.state)),
                                             detail.empty() ? "" : ": ", detail)});
}

}  // namespace kmirror::internal
