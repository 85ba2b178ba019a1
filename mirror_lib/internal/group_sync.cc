#include "kmirror/internal/group_sync.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::internal {
namespace {

// Partitions that start together share a round, and rounds do not crowd the source.
constexpr absl::Duration kGatherTime = absl::Milliseconds(100);
constexpr absl::Duration kFirstRest = absl::Seconds(1);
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
    Shares shares = partitions_.ListFetching();
    if (shares.empty()) {
      Answer(round_ + 1, RetriableError("no partition is being fetched"));
      break;
    }
    ++round_;
    began_ = scope_.Now();
    error_ = absl::OkStatus();

    const absl::Status read = co_await Read(shares);
    if (!IsUnsupported(read)) error_.Update(read);
    // It counts itself, so that the round cannot end before every partition has had its share.
    unfinished_ = 1;
    abandoned_ = !read.ok() || partitions_.Distribute(std::move(shares), round_) == 0;
    Finish(round_, absl::OkStatus());

    const Instant next_due = began_ + mirror_.engine.options().metadata_refresh_interval;
    CO_TRY(scope_.Sleep(std::clamp(next_due - scope_.Now(), absl::ZeroDuration(), rest)));
  }
  co_return absl::OkStatus();
}

Task<> GroupSync::Read(Shares& shares) {
  const std::shared_ptr<SourceClient> client = mirror_.source.client;
  CO_ASSIGN(GroupList list, scope_.Call(*client, &SourceClient::ListGroups));
  // The groups that were listed are synced all the same, but no drain may count on this round.
  for (const std::string& error : list.unanswered) {
    error_.Update(
        RetriableError(absl::StrCat("a source broker has not listed its groups: ", error)));
  }
  std::vector<Group>& groups = list.groups;
  // While a group has no coordinator, no broker lists it. Asking for its offsets shows that.
  std::set<Group> unlisted = with_offsets_;
  for (const Group& group : groups) unlisted.erase(group);
  groups.insert(groups.end(), unlisted.begin(), unlisted.end());
  std::erase_if(groups, [&](const Group& group) { return !mirror_.config().SyncsGroup(group.id); });
  for (auto next = groups.begin(); next != groups.end();) {
    const auto end = next + std::min<std::ptrdiff_t>(kGroupsPerCall, groups.end() - next);
    std::vector<Group> some(std::exchange(next, end), end);
    CO_TRY(ReadGroups(std::move(some), shares));
  }

  DescribeClusterRequest request;
  request.topics.emplace();
  CO_ASSIGN(const SourceCluster cluster,
            scope_.Call(*client, &SourceClient::DescribeCluster, request));
  if (cluster.id == mirror_.record().source_cluster_id) co_return absl::OkStatus();
  co_return ConflictError(absl::StrCat("the source's cluster id has changed to ", cluster.id));
}

// A group that cannot be read does not hold up the others.
Task<> GroupSync::ReadGroups(std::vector<Group> groups, Shares& shares) {
  const std::shared_ptr<SourceClient> client = mirror_.source.client;
  std::vector<Group> request = groups;
  CO_ASSIGN(auto answers, scope_.Call(*client, &SourceClient::FetchGroupOffsets, request));
  for (size_t i = 0; i < std::min(groups.size(), answers.size()); ++i) {
    if (!IsRetriable(answers[i].status())) with_offsets_.erase(groups[i]);
    if (const absl::Status& status = answers[i].status(); !status.ok()) {
      if (IsUnsupported(status) || absl::IsNotFound(status)) continue;
      if (groups[i].kind == Group::Kind::kShare) mirror_.Count(Event::kShareGroupSyncFailed);
      error_.Update(RetriableError(absl::StrCat("group ", groups[i].id, ": ", status.message())));
      continue;
    }
    for (PartitionGroupOffset& offset : *answers[i]) {
      const auto share = shares.find(offset.partition);
      if (share == shares.end() || !offset.position.offset.known()) continue;
      with_offsets_.insert(groups[i]);
      share->second.emplace_back(groups[i], std::move(offset.position));
    }
  }
  co_return absl::OkStatus();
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

void GroupSync::Publish() {
  Answer(round_, error_);
  if (abandoned_ && error_.ok()) return;
  if (!status_) status_ = SyncStatus{.step = "groups"};
  if (error_.ok()) {
    status_->last_success = scope_.WallTime(began_);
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
