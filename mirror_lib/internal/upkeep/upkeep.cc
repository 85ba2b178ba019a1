#include "kmirror/internal/upkeep/upkeep.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/alignment/align.h"
#include "kmirror/internal/context/terminal_error.h"

namespace kmirror::internal {
namespace {

constexpr absl::Duration kRetryPause = absl::Seconds(1);

// Stores what is known of the source now.
Task<> StoreSourceFacts(Partition& partition, const Feed* feed) {
  const Result<MirrorLookup> lookup = co_await partition.source().LookUp();
  const auto update = [&](state::PartitionRecord& next) {
    if (feed != nullptr && feed->ended()) return;
    next.source_epoch = partition.source().highest_epoch();
    if (lookup.ok()) next.upstream = Upstream(partition, *lookup);
    if (feed == nullptr) return;
    if (lookup.ok()) NoteReplacement(partition, *lookup, next);
    partition.progress().last_fetch = feed->last_fetch();
    next.synced_groups = partition.groups().Synced(next.synced_groups);
    if (feed->healthy()) next.retry_attempt = 0;
  };
  co_return co_await partition.Amend(update);
}

}  // namespace

Task<> WatchSource(Partition& partition) {
  CO_TRY(partition.source().LearnEpoch());
  co_return co_await StoreSourceFacts(partition, nullptr);
}

void Upkeep::Run() {
  if (feed_.ended()) return;
  if (!trim_.running() && TrimTarget() > partition_.log().start()) trim_.Run(Trim());
  groups_.Run();
  if (feed_.healthy() && !std::exchange(was_healthy_, true)) {
    groups_.WantRound();
    refresh_.Run(Refresh(/*check_source=*/false));
  }
  completeness_.Run();
}

void Upkeep::OnRefreshInterval() {
  if (!feed_.ended() && !refresh_.running()) refresh_.Run(Refresh(/*check_source=*/true));
  completeness_.OnRefreshInterval();
}

Offset Upkeep::TrimTarget() const {
  return can_trim_ ? std::min(feed_.source_start(), partition_.log().committed_end()) : kNoOffset;
}

Task<> Upkeep::Trim() {
  LocalLog& log = partition_.log();
  while (TrimTarget() > log.start()) {
    const Offset target = TrimTarget();
    const absl::Status trimmed = co_await log.Trim(target);
    can_trim_ = !IsUnsupported(trimmed);
    if (log.start() < target) {
      CO_TRY(partition_.scope().Sleep(kRetryPause));
    }
  }
  co_return absl::OkStatus();
}

void Upkeep::CheckDrained(int64_t group_round, Callback<DrainStanding> done) {
  drain_.Run(AnswerDrain(group_round, std::move(done)));
}

Task<> Upkeep::AnswerDrain(int64_t group_round, Callback<DrainStanding> done) {
  Result<DrainStanding> standing = FetchInterrupted();
  const absl::Cleanup even_if_cancelled = [&] { std::move(done)(std::move(standing)); };
  standing = co_await Standing(group_round);
  co_return absl::OkStatus();
}

Task<DrainStanding> Upkeep::Standing(int64_t group_round) {
  CO_TRY(CheckSource());
  CO_TRY(CheckContinues(partition_, feed_, feed_.position()));
  CO_ASSIGN(DrainStanding standing, JudgeDrained(partition_, feed_));
  if (standing.obstacle.empty()) {
    CO_TRY(partition_.log().RefreshStart());
    standing.obstacle = completeness_.Shortfall();
    completeness_.Run();
  }
  if (standing.obstacle.empty() && group_round != kNoRound) {
    CO_ASSIGN(standing.obstacle, groups_.SettleForDrain(group_round));
  }
  if (feed_.ended()) co_return FetchInterrupted();
  co_return standing;
}

// Ends the feed if fresh metadata contradicts it. A fetch does not always fail by itself.
Task<> Upkeep::CheckSource() {
  SourceLog& source = partition_.source();
  const Result<SourceLog::Location> found = co_await source.Find();
  if (IsTerminal(found.status())) feed_.End(found.status());
  if (!found.ok()) co_return found.status();

  const SourceLeader& leader = found->leader;
  source.NoteEpoch(leader.epoch);
  const LeaderEpoch verified = source.current_epoch();
  const bool stale = leader.epoch.known() && leader.epoch < verified;
  if (!stale && (leader.broker != source.leader() || leader.epoch > verified)) {
    feed_.End(RetriableError("the source partition has a new leader"));
  } else if (!source.topic_id().known()) {
    CO_TRY(CheckSameTopic());
  }
  co_return absl::OkStatus();
}

// Without topic ids, a topic that is recreated and filled between two fetches gives no error, and
// our newest batches then match it. Only one from before the last check shows the difference.
Task<> Upkeep::CheckSameTopic() {
  LocalLog& log = partition_.log();
  const Offset end = log.end();
  if (end == compared_end_) co_return absl::OkStatus();
  CO_ASSIGN(const std::optional<std::string> change,
            FindChangedBatch(partition_, std::max(compared_end_ - 1, log.start())));
  if (change) {
    const EpochEnd position = feed_.position();
    CO_TRY(CheckContinues(partition_, feed_, position));
    // Without an epoch this may be an unclean election, which verifying the partition sorts out.
    feed_.End(position.epoch.known() ? Recreated(*change)
                                     : RetriableError(absl::StrCat("the source: ", *change)));
  }
  compared_end_ = end;
  co_return absl::OkStatus();
}

// Brings the record up to date with what the feed has learnt.
Task<> Upkeep::Refresh(bool check_source) {
  if (check_source) (co_await CheckSource()).IgnoreError();
  const absl::Status stored = co_await StoreSourceFacts(partition_, &feed_);
  if (NeedsClaim(stored)) feed_.End(stored);
  completeness_.Run();
  co_return stored;
}

}  // namespace kmirror::internal
