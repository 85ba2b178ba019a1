#include "kmirror/internal/upkeep.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/align.h"
#include "kmirror/internal/terminal_error.h"

namespace kmirror::internal {
namespace {

constexpr absl::Duration kRetryPause = absl::Seconds(1);
// While a copy catches up, its groups' offsets are raised no more often than this.
constexpr absl::Duration kCommitPause = absl::Milliseconds(250);

absl::Status Interrupted() { return RetriableError("the fetch was interrupted"); }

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
    if (feed->healthy()) next.retry_attempt = 0;
  };
  co_return co_await partition.Amend(update);
}

// A deposed leader may go on agreeing with us, but cannot vouch for what a group has read from its
// successor.
Task<> DropOffsetsOfLaterLeaders(SourceLog& source, GroupOffsets& offsets) {
  const LeaderEpoch reached = source.highest_epoch();
  LeaderEpoch newest = reached;
  for (const auto& [group, offset] : offsets) newest = std::max(newest, offset.leader_epoch);
  if (newest == reached) co_return absl::OkStatus();
  CO_ASSIGN(const auto order, source.CompareLeaderEpoch(newest));
  if (order < 0) {
    std::erase_if(offsets, [&](const auto& entry) { return entry.second.leader_epoch > reached; });
  }
  co_return absl::OkStatus();
}

// A host that stamps its own epochs knows none of the source's for what it kept from before the
// start. So the source has to say where an election there replaced what a group read.
Task<> LowerBelowKnownEpochs(Partition& partition, GroupOffsets& offsets) {
  const LocalLog& log = partition.log();
  if (partition.capabilities().keeps_epochs || log.empty() ||
      log.epochs().EpochAt(log.start()).known()) {
    co_return absl::OkStatus();
  }
  std::map<LeaderEpoch, EpochEnd> ends;
  for (auto& [group, position] : offsets) {
    const LeaderEpoch epoch = position.leader_epoch;
    if (!epoch.known() || log.epochs().EpochAt(position.offset - 1) == epoch) continue;
    if (!ends.contains(epoch)) {
      CO_ASSIGN(const EpochEnd end, partition.source().EndOf(epoch));
      ends[epoch] = end;
    }
    if (ends[epoch].known()) position.offset = std::min(position.offset, ends[epoch].end);
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<> WatchSource(Partition& partition) {
  CO_TRY(partition.source().LearnEpoch());
  co_return co_await StoreSourceFacts(partition, nullptr);
}

Upkeep::Upkeep(Partition& partition, Feed& feed, GroupSync& group_sync)
    : partition_(partition),
      feed_(feed),
      group_sync_(group_sync),
      first_round_(group_sync.round() + 1) {}

Upkeep::~Upkeep() {
  if (open_round_ != 0) group_sync_.Abandon(open_round_);
}

void Upkeep::Run() {
  if (feed_.ended()) return;
  if (!trim_.running() && TrimTarget() > partition_.log().start()) trim_.Run(Trim());
  if (!groups_.running() && (offer_ || partition_.groups().MayBeDue(partition_.log()))) {
    groups_.Run(SyncGroups());
  }
  if (feed_.healthy() && !std::exchange(was_healthy_, true)) {
    const int64_t round = partition_.groups().round();
    if (round == 0 || round != group_sync_.round()) group_sync_.RunSoon();
    refresh_.Run(Refresh(/*check_source=*/false));
  }
  completeness_.Run();
}

void Upkeep::OnRefreshInterval() {
  if (!feed_.ended() && !refresh_.running()) refresh_.Run(Refresh(/*check_source=*/true));
  completeness_.OnRefreshInterval();
}

bool Upkeep::TakeGroupOffsets(GroupOffsets offsets, int64_t round) {
  if (feed_.ended() || round < first_round_) return false;
  if (offsets.empty() && partition_.groups().empty() && !groups_.running()) {
    // No group reads this partition, so it costs the round no task and no timer.
    partition_.groups().Replace(offsets, round);
    return true;
  }
  offer_ = {std::move(offsets), round};
  open_round_ = round;
  group_sync_.Join();
  Run();
  return true;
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

Task<> Upkeep::SyncGroups() {
  while (!feed_.ended() && (offer_ || partition_.groups().MayBeDue(partition_.log()))) {
    const int64_t round = offer_ ? offer_->round : 0;
    absl::Status status;
    if (offer_) {
      Offer offer = *std::exchange(offer_, std::nullopt);
      status = co_await Validate(std::move(offer));
    }
    if (status.ok()) status = co_await partition_.CommitGroupOffsets();
    if (round != 0 && round == open_round_) {
      group_sync_.Finish(std::exchange(open_round_, 0), status);
    }
    CO_TRY(partition_.scope().Sleep(status.ok() ? kCommitPause : kRetryPause));
  }
  co_return absl::OkStatus();
}

// The offsets refer to our log's records only if, after they were read, the same leader still
// agrees with it. Before Fetch v12 a fetch does not show that, so this asks.
Task<> Upkeep::Validate(Offer offer) {
  if (!offer.offsets.empty()) {
    CO_TRY(CheckEpoch(feed_.position()));
  }
  CO_TRY(DropOffsetsOfLaterLeaders(partition_.source(), offer.offsets));
  CO_TRY(LowerBelowKnownEpochs(partition_, offer.offsets));
  if (feed_.ended()) co_return Interrupted();
  partition_.groups().Replace(offer.offsets, offer.round);
  co_return absl::OkStatus();
}

// Ends the feed, and fails, unless the source continues it.
Task<> Upkeep::CheckEpoch(EpochEnd ours) {
  CO_ASSIGN(const bool continues, partition_.source().Continues(ours));
  if (continues) co_return absl::OkStatus();
  const absl::Status diverged = RetriableError("the source reports a diverging epoch");
  feed_.End(diverged);
  co_return diverged;
}

void Upkeep::CheckDrained(int64_t group_round, Callback<DrainStanding> done) {
  drain_.Run(AnswerDrain(group_round, std::move(done)));
}

Task<> Upkeep::AnswerDrain(int64_t group_round, Callback<DrainStanding> done) {
  Result<DrainStanding> standing = Interrupted();
  const absl::Cleanup even_if_cancelled = [&] { std::move(done)(std::move(standing)); };
  standing = co_await Standing(group_round);
  co_return absl::OkStatus();
}

Task<DrainStanding> Upkeep::Standing(int64_t group_round) {
  CO_TRY(CheckSource());
  CO_TRY(CheckEpoch(feed_.position()));
  CO_ASSIGN(DrainStanding standing, JudgeDrained(partition_, feed_));
  if (standing.obstacle.empty()) {
    CO_TRY(partition_.log().RefreshStart());
    standing.obstacle = completeness_.Shortfall();
    completeness_.Run();
  }
  if (feed_.ended() || group_round < first_round_) co_return Interrupted();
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
    CO_TRY(CheckEpoch(position));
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
