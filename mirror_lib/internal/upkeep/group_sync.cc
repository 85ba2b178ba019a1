#include "kmirror/internal/upkeep/group_sync.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/sync/catalog_update.h"

namespace kmirror::internal {
namespace {

// Partitions that start together share a round, and rounds do not crowd the source.
constexpr absl::Duration kGatherTime = absl::Milliseconds(100);
constexpr absl::Duration kFirstRest = absl::Seconds(1);
constexpr absl::Duration kFinishWait = absl::Seconds(30);
// Each answer holds a group's offsets in all topics, so this bounds the memory.
constexpr size_t kGroupsPerCall = 1000;

}  // namespace

GroupSync::GroupSync(MirrorContext& mirror, Partitions& partitions)
    : mirror_(mirror), partitions_(partitions), scope_(mirror.host().executor) {}

void GroupSync::RunSoon() {
  if (mirror_.host().sync_target == nullptr) return;
  wanted_ = true;
  if (!task_.running()) task_.Run(RunWhileWanted());
}

void GroupSync::RunNow(Callback<int64_t> done) {
  waiters_.emplace(round_ + 1, std::move(done));
  if (mirror_.host().sync_target == nullptr) return Answer(round_ + 1, absl::OkStatus());
  wanted_ = true;
  task_.Run(RunWhileWanted());
}

void GroupSync::Restart() {
  if (!task_.running()) return;
  wanted_ = true;
  task_.Run(RunWhileWanted());
}

void GroupSync::Answer(int64_t up_to_round, const absl::Status& status) {
  while (!waiters_.empty() && waiters_.begin()->first <= up_to_round) {
    auto waiter = waiters_.extract(waiters_.begin());
    std::move(waiter.mapped())(status.ok() ? Result<int64_t>(waiter.key()) : status);
  }
}

Task<> GroupSync::RunWhileWanted() {
  CO_TRY(scope_.Sleep(kGatherTime));
  // The rest grows, so that one partition that keeps asking cannot keep the source busy.
  for (absl::Duration rest = kFirstRest; std::exchange(wanted_, false); rest *= 2) {
    std::set<Group> orphans;
    Shares shares;
    CO_TRY(partitions_.ListFetching(shares, orphans));
    if (shares.empty()) {
      Answer(round_ + 1, RetriableError("no partition is being fetched"));
      break;
    }
    CO_TRY(RunRound(std::move(shares), std::move(orphans)));
    // The next round would void this one's outcome.
    for (const Instant limit = scope_.Now() + kFinishWait;
         unfinished_ > 0 && scope_.Now() < limit;) {
      CO_TRY(scope_.Sleep(std::min(kGatherTime, mirror_.sync_interval())));
    }
    // So that it has ended when the next interval does.
    const Instant next_due = began_ + mirror_.sync_interval() - kGatherTime;
    CO_TRY(scope_.Sleep(std::clamp(next_due - scope_.Now(), absl::ZeroDuration(), rest)));
  }
  co_return absl::OkStatus();
}

// Always gives OK: the outcome is published once the partitions have finished.
Task<> GroupSync::RunRound(Shares shares, std::set<Group> orphans) {
  began_ = scope_.Now();
  error_ = absl::OkStatus();
  group_count_ = 0;
  const auto round = std::make_shared<GroupRound>(GroupRound{++round_, began_});
  const absl::Status read = co_await Read(std::move(orphans), shares, *round);
  if (!IsUnsupported(read)) error_.Update(read);
  round->whole = error_.ok();

  // It counts itself, so that the round cannot end before every partition has had its share.
  unfinished_ = 1;
  abandoned_ = false;
  bool taken = false;
  for (size_t count = 1; read.ok() && !shares.empty(); ++count) {
    auto share = shares.extract(shares.begin());
    share.mapped().round = round;
    taken = partitions_.Offer(share.key(), std::move(share.mapped())) || taken;
    if (count % kPartitionsPerTask == 0) {
      CO_TRY(scope_.Yield());
    }
  }
  abandoned_ = abandoned_ || !taken;
  Finish(round_, absl::OkStatus());
  co_return absl::OkStatus();
}

// While a group has no coordinator, no broker lists it, just as after its deletion. Asking for its
// offsets tells the two apart.
Task<> GroupSync::Read(std::set<Group> groups, Shares& shares, GroupRound& round) {
  const std::shared_ptr<SourceClient> client = mirror_.source.client;
  CO_ASSIGN(const GroupList list, scope_.Call(*client, &SourceClient::ListGroups));
  // The groups that were listed are synced all the same, but no drain may count on this round.
  for (const std::string& error : list.unanswered) {
    error_.Update(
        RetriableError(absl::StrCat("a source broker has not listed its groups: ", error)));
  }
  groups.insert(list.groups.begin(), list.groups.end());
  groups.insert(with_offsets_.begin(), with_offsets_.end());
  std::erase_if(groups, [&](const Group& group) { return !mirror_.config().SyncsGroup(group.id); });
  while (!groups.empty()) {
    std::vector<Group> some;
    while (!groups.empty() && some.size() < kGroupsPerCall) {
      some.push_back(std::move(groups.extract(groups.begin()).value()));
    }
    CO_TRY(ReadGroups(std::move(some), shares, round));
  }

  DescribeClusterRequest request;
  request.topics.emplace();
  CO_ASSIGN(const SourceCluster cluster,
            scope_.Call(*client, &SourceClient::DescribeCluster, request));
  if (cluster.id == mirror_.record().source_cluster_id) co_return absl::OkStatus();
  co_return ConflictError(absl::StrCat("the source's cluster id has changed to ", cluster.id));
}

// A group that cannot be read does not hold up the others.
Task<> GroupSync::ReadGroups(std::vector<Group> groups, Shares& shares, GroupRound& round) {
  const std::shared_ptr<SourceClient> client = mirror_.source.client;
  std::vector<Group> request = groups;
  auto answers = co_await scope_.Call(*client, &SourceClient::FetchGroupOffsets, request);
  if (!answers.ok()) co_return answers.status();
  answers = AnswerEach(std::move(answers), groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    const Group& group = groups[i];
    const absl::Status status = (*answers)[i].status();
    if (!IsRetriable(status)) with_offsets_.erase(group);
    if (status.ok()) TakeOffsets(group, *std::move((*answers)[i]), shares);
    if (status.ok() || absl::IsNotFound(status)) {
      round.answered.insert(round.answered.end(), group);
    } else {
      round.failed.insert(group);
      if (IsUnsupported(status)) continue;
      if (group.kind == Group::Kind::kShare) mirror_.Count(Event::kShareGroupSyncFailed);
      error_.Update(RetriableError(absl::StrCat(
          "group ", group.id, ": ", status.message(),
          absl::IsPermissionDenied(status) ? "; grant Describe on it, or exclude it" : "")));
    }
  }
  co_return absl::OkStatus();
}

void GroupSync::TakeOffsets(const Group& group, std::vector<PartitionGroupOffset> offsets,
                            Shares& shares) {
  bool counted = false;
  bool ours = false;
  for (PartitionGroupOffset& offset : offsets) {
    const bool known = offset.position.offset.known();
    counted =
        counted || (known && Runs(mirror_.engine.catalog(), mirror_.name, offset.partition.topic));
    const auto share = shares.find(offset.partition);
    if (share == shares.end()) continue;
    if (offset.unstable) share->second.unstable.push_back(group);
    if (known) share->second.offsets.emplace_back(group, std::move(offset.position));
    ours = ours || known;
  }
  if (counted) ++group_count_;
  if (ours) with_offsets_.insert(group);
}

void GroupSync::Finish(int64_t round, const absl::Status& status) {
  if (round != round_) return;
  error_.Update(status);
  if (--unfinished_ == 0) Publish();
}

void GroupSync::Abandon(int64_t round) {
  abandoned_ = abandoned_ || round == round_;
  Finish(round, absl::OkStatus());
}

std::optional<SyncStatus> GroupSync::Status() const {
  std::optional<SyncStatus> status = status_;
  if (succeeded_) status->last_success = scope_.WallTime(*succeeded_);
  return status;
}

void GroupSync::Publish() {
  Answer(round_, error_);
  if (abandoned_ && error_.ok()) return;
  if (!status_) status_ = SyncStatus{.step = "groups"};
  if (error_.ok()) {
    succeeded_ = began_;
    status_->group_count = group_count_;
  } else {
    mirror_.Count(Event::kGroupSyncFailed);
    if (status_->error != error_.message()) {
      mirror_.engine.observer().Log(
          Severity::kWarning,
          absl::StrCat("mirror ", mirror_.name, ": group sync failed: ", error_.message()));
    }
  }
  status_->error = std::string(error_.message());
}

}  // namespace kmirror::internal
