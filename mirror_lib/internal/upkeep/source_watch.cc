#include "kmirror/internal/upkeep/source_watch.h"

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/continuity.h"
#include "kmirror/internal/alignment/clearance.h"
#include "kmirror/internal/alignment/gap_allowance.h"
#include "kmirror/internal/alignment/loop_check.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/partition/driver.h"

namespace kmirror::internal {
namespace {

// Stores what is known of the source now.
Task<> StoreSourceFacts(Partition& partition, Feed* feed) {
  const Result<MirrorLookup> lookup = co_await partition.source().LookUp();
  if (feed != nullptr && lookup.ok() && MayHoldUpstreamTransactions(partition, *lookup)) {
    // The source's own stop takes batches back within one epoch, which an old Fetch does not show.
    CO_TRY(CheckContinues(partition, *feed, feed->position()));
  }
  const auto update = [&](state::PartitionRecord& next) {
    if (feed != nullptr && feed->ended()) return;
    next.source_epoch = partition.source().highest_epoch();
    const bool level = lookup.ok() && !lookup->unsettled && feed != nullptr && feed->Lag() == 0;
    if (level || (lookup.ok() && !MayHoldUpstreamTransactions(partition, *lookup))) {
      SetUpstream(partition, Upstream(partition, *lookup), next);
    }
    if (feed == nullptr) return;
    if (lookup.ok()) NoteReplacement(partition, *lookup, next);
    partition.progress().last_fetch = feed->last_fetch();
    next.synced_groups = partition.groups().Synced(next.synced_groups);
    if (feed->healthy()) next.retry_attempt = 0;
  };
  co_return co_await partition.Amend(update);
}

}  // namespace

Task<> CheckContinues(Partition& partition, Feed& feed, EpochEnd ours) {
  CO_ASSIGN(const bool continues, SourceContinues(partition, ours));
  if (continues) co_return absl::OkStatus();
  const absl::Status diverged =
      RetriableError(partition.source().ends_epochs() ? "the source reports a diverging epoch"
                                                      : "the source's log has changed");
  feed.End(diverged);
  co_return diverged;
}

Task<> WatchSource(Partition& partition) {
  CO_TRY(partition.source().LearnEpoch());
  co_return co_await StoreSourceFacts(partition, nullptr);
}

Task<> SourceWatch::Check() {
  SourceLog& source = partition_.source();
  const Result<SourceLog::Location> found = co_await source.Find();
  if (IsTerminal(found.status())) feed_.End(found.status());
  if (!found.ok()) co_return found.status();

  const SourceLeader& leader = found->leader;
  source.NoteEpoch(leader.epoch);
  const LeaderEpoch verified = source.current_epoch();
  const bool stale = leader.epoch.known() && leader.epoch < verified;
  const bool changed = leader.broker != source.leader() || leader.epoch > verified ||
                       found->ends_epochs != source.ends_epochs();
  if (!stale && changed) {
    feed_.End(RetriableError("the source partition has a new leader"));
  } else if (!stale && FollowerToRead(partition_, found->follower) != feed_.follower()) {
    feed_.End(RetriableError("another replica of the source is to be fetched from"));
  } else if (!source.ends_epochs()) {
    // No fetch shows that an idle log was replaced up to the same end.
    CO_TRY(CheckContinues(partition_, feed_, feed_.position()));
  } else if (!source.topic_id().known()) {
    CO_TRY(CheckSameTopic());
  }
  co_return absl::OkStatus();
}

Task<> SourceWatch::CheckSameTopic() {
  const Offset end = partition_.log().end();
  if (end == compared_end_) {
    if (partition_.source().current_epoch().known()) co_return absl::OkStatus();
    // No fetch without an epoch shows that an idle log was replaced up to the same end.
    co_return co_await CheckContinues(partition_, feed_, feed_.position());
  }
  auto check =
      Drive(partition_, epoch::CheckSameTopic(LogsOf(partition_), compared_end_, feed_.position()));
  const Result<bool> same = co_await std::move(check);
  if (IsTerminal(same.status())) feed_.End(same.status());
  if (!same.ok()) co_return same.status();
  if (!*same) {
    feed_.End(
        RetriableError(absl::StrCat("the source's log has changed below offset ", end.value())));
  }
  compared_end_ = end;
  co_return absl::OkStatus();
}

Task<> SourceWatch::Store() {
  const absl::Status stored = co_await StoreSourceFacts(partition_, &feed_);
  if (NeedsClaim(stored)) feed_.End(stored);
  co_return stored;
}

}  // namespace kmirror::internal
