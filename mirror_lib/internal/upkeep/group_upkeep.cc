#include "kmirror/internal/upkeep/group_upkeep.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/partition/local_groups.h"
#include "kmirror/internal/upkeep/source_watch.h"

namespace kmirror::internal {
namespace {

// While a copy catches up with its groups, it looks at them no more often than this.
constexpr absl::Duration kCommitPause = absl::Milliseconds(250);
constexpr absl::Duration kFailedCommitPause = absl::Seconds(1);

// A deposed leader may go on agreeing with us, but cannot vouch for what a group has read from its
// successor.
Task<> DropOffsetsOfLaterLeaders(SourceLog& source, GroupReading& reading) {
  GroupOffsets& offsets = reading.offsets;
  const LeaderEpoch reached = source.highest_epoch();
  LeaderEpoch newest = reached;
  for (const auto& [group, offset] : offsets) newest = std::max(newest, offset.leader_epoch);
  if (newest == reached) co_return absl::OkStatus();
  CO_ASSIGN(const auto order, source.CompareLeaderEpoch(newest));
  if (order >= 0) co_return absl::OkStatus();
  std::erase_if(offsets, [&](const auto& entry) {
    if (entry.second.leader_epoch <= reached) return false;
    reading.unvouched.push_back(entry.first);
    return true;
  });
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
    if (ends[epoch].known() && ends[epoch].end < position.offset)
      position = {ends[epoch].end, epoch};
  }
  co_return absl::OkStatus();
}

}  // namespace

GroupUpkeep::~GroupUpkeep() {
  if (open_round_ != 0) sync_.Abandon(open_round_);
}

void GroupUpkeep::NoteWhetherFilled() {
  if (partition_.log().empty()) return filled_in_round_.reset();
  if (filled_in_round_) return;
  filled_in_round_ = sync_.round();
  if (!partition_.source().topic_id().known() && *filled_in_round_ >= first_round_) sync_.RunSoon();
}

void GroupUpkeep::Run() {
  NoteWhetherFilled();
  if (!work_.running() && IsDue()) work_.Run(Work());
}

void GroupUpkeep::WantRound() {
  const int64_t round = partition_.groups().round();
  if (round == 0 || round != sync_.round()) sync_.RunSoon();
}

bool GroupUpkeep::Take(GroupReading reading) {
  const int64_t round = reading.round->number;
  if (feed_.ended() || round < first_round_) return false;
  if (reading.offsets.empty() && partition_.groups().empty() && !work_.running()) {
    // No group reads this partition, so it costs the round no task and no timer.
    partition_.groups().Replace(std::move(reading));
    validated_round_ = round;
    return true;
  }
  offer_ = std::move(reading);
  open_round_ = round;
  sync_.Join();
  Run();
  return true;
}

Task<> GroupUpkeep::Work() {
  while (!feed_.ended() && IsDue()) {
    const int64_t round = offer_ ? offer_->round->number : 0;
    absl::Status status;
    if (offer_) {
      GroupReading reading = *std::exchange(offer_, std::nullopt);
      status = co_await Validate(std::move(reading));
    }
    if (status.ok() && partition_.mirror().follows_transactions()) {
      // A rollback under the next leader must know whose offsets are the mirror's.
      const auto note_groups = [this](state::PartitionRecord& next) {
        if (!feed_.ended()) next.synced_groups = partition_.groups().Synced(next.synced_groups);
      };
      status = co_await partition_.Amend(note_groups);
      if (status.ok() && feed_.ended()) status = FetchInterrupted();
    }
    const Commit extent = feed_.Lag() == 0 ? Commit::kUpToTheEnd : Commit::kWhatHasSettled;
    if (status.ok()) status = co_await CommitGroupOffsets(partition_, extent);
    if (round != 0 && round == open_round_) sync_.Finish(std::exchange(open_round_, 0), status);
    const absl::Duration pause = std::min(kCommitPause, partition_.mirror().sync_interval());
    CO_TRY(partition_.scope().Sleep(status.ok() ? pause : kFailedCommitPause));
  }
  co_return absl::OkStatus();
}

// The offsets refer to our log's records only if, after they were read, the same leader still
// agrees with it. Before Fetch v12 a fetch does not show that, so this asks.
Task<> GroupUpkeep::Validate(GroupReading reading) {
  if (!partition_.groups().IsNothingNew(reading)) {
    CO_TRY(CheckContinues(partition_, feed_, feed_.position()));
    CO_TRY(DropOffsetsOfLaterLeaders(partition_.source(), reading));
    CO_TRY(LowerBelowKnownEpochs(partition_, reading.offsets));
  }
  if (feed_.ended()) co_return FetchInterrupted();
  validated_round_ = reading.round->number;
  partition_.groups().Replace(std::move(reading));
  // Without an id, only a batch shows that the offsets are of the topic that is being copied.
  const bool read_while_empty = !filled_in_round_ || validated_round_ <= *filled_in_round_;
  if (read_while_empty && !partition_.source().topic_id().known()) {
    partition_.groups().LimitTo(partition_.log().start());
  }
  co_return absl::OkStatus();
}

Task<std::string> GroupUpkeep::SettleForDrain(int64_t round) {
  if (partition_.mirror().host().sync_target == nullptr) co_return std::string();
  if (round < first_round_) co_return FetchInterrupted();
  // The source's client gives no groups at all.
  if (validated_round_ == 0) co_return std::string();
  const absl::Status stored = co_await SettleGroupOffsets(partition_);
  if (stored.ok()) co_return partition_.groups().DrainObstacle(partition_.record().synced_groups);
  co_return absl::StrCat("cannot store the group offsets: ", stored.message());
}

}  // namespace kmirror::internal
