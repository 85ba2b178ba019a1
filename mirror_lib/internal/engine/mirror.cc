#include "kmirror/internal/engine/mirror.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/context/renamed_source.h"
#include "kmirror/internal/engine/unusable_source.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/state/internal/claim_steps.h"

namespace kmirror::internal {
namespace {

MirrorSource OpenSource(const Host& host, const state::MirrorRecord& mirror) {
  absl::StatusOr<MirrorConfig> config = MirrorConfig::Parse(mirror.config);
  const wire::Naming naming = wire::Naming::Of(mirror.config);
  if (!config.ok()) return {{.naming = naming}, std::make_shared<UnusableSource>(config.status())};
  auto client = host.sources->Create(mirror.name, mirror.config);
  if (!client.ok()) return {*std::move(config), std::make_shared<UnusableSource>(client.status())};
  return {*std::move(config), Renamed(*std::move(client), naming)};
}

bool IsUsable(const MirrorSource& source) {
  return dynamic_cast<UnusableSource*>(source.client.get()) == nullptr;
}

void UseSource(MirrorContext& mirror, MirrorSource source) {
  mirror.source = std::move(source);
  mirror.source_calls = std::make_unique<SourceCalls>(mirror.engine, mirror.memory, mirror.name,
                                                      mirror.source.client);
  mirror.rate.SetLimit(mirror.config().rate_limit);
}

// Awaits `rest()` between two slices, in which partitions may come and go.
template <typename Partitions, typename Visit, typename Rest>
Task<> VisitInSlices(Partitions& partitions, Visit visit, Rest rest) {
  for (auto next = partitions.begin();;) {
    for (size_t left = kPartitionsPerTask; left > 0 && next != partitions.end(); --left, ++next) {
      visit(next->second);
    }
    if (next == partitions.end()) co_return absl::OkStatus();
    const TopicPartition resume_at = next->first;
    CO_TRY(rest());
    next = partitions.lower_bound(resume_at);
  }
}

}  // namespace

void ApplySettings(MirrorContext& mirror) {
  UseSource(mirror, OpenSource(mirror.host(), mirror.record()));
}

Mirror::Mirror(Context& engine, HostCalls& host_calls, MemoryBudget& memory, std::string name)
    : context_{engine, host_calls, memory, std::move(name)},
      scope_(engine.host().executor),
      group_sync_(context_, *this) {
  context_.longest_lag = [this] { return LongestLag(); };
  Configure(OpenSource(context_.host(), context_.record()));
  ScheduleRefresh();
}

Mirror::~Mirror() = default;

void Mirror::OnCatalogChange() {
  if (context_.record().config != settings_) {
    Configure(OpenSource(context_.host(), context_.record()));
  }
  if (sync_) sync_->RunSoon();
  if (!std::exchange(follows_transactions_, context_.follows_transactions()) &&
      follows_transactions_) {
    for (auto& [id, partition] : partitions_)
      partition.EndFeed("fetching begins anew, since the source has begun to use transactions");
  }
  ReviewConfirmer();
  rollbacks_.OnCatalogChange();
  if (!context_.plan_waiters.empty()) scope_.Post([this] { WakePlanWaiters(); });
}

void Mirror::ReviewConfirmer() {
  const Synchronous& claim = context_.record().synchronous;
  std::unique_ptr<Confirmer>& confirmer = context_.confirmer;
  if (!claim.confirms()) return confirmer.reset();
  if (confirmer && confirmer->token() == claim.token) return;
  confirmer = std::make_unique<Confirmer>(
      context_.host().executor, context_.source, claim.token,
      [this](const std::string& topic, int64_t version) { OnNotHeld(topic, version); });
  for (auto& [id, partition] : partitions_) {
    if (Upkeep* upkeep = partition.upkeep()) upkeep->Run();
  }
}

// A broker with an older catalog may have yet to hear of the claim.
void Mirror::OnNotHeld(const std::string& topic, int64_t source_version) {
  const Synchronous& claim = context_.record().synchronous;
  const state::TopicRecord* record = TopicNamed(context_.engine.catalog(), topic);
  if (record == nullptr || !record->synchronous || source_version <= claim.source_version) return;
  if (!noting_.running()) noting_.Run(NoteForcedOff(claim.id));
}

Task<> Mirror::NoteForcedOff(ClaimId id) {
  context_.engine.observer().Log(
      Severity::kWarning,
      absl::StrCat("mirror ", name(),
                   " is no longer synchronous: its source has been forced to stop waiting"));
  const CatalogPlan plan = [this, id]() -> Task<state::CatalogChange> {
    state::CatalogChange change;
    const Synchronous& claim = context_.record().synchronous;
    if (claim.id != id || claim.stage != Synchronous::Stage::kOn) co_return change;
    change.topics = TopicsOf(context_.engine.catalog(), name());
    state::EndSynchronous(change.mirrors.emplace_back(context_.record()).synchronous, change.topics,
                          Synchronous::Stage::kForcedOff);
    co_return change;
  };
  co_return co_await UpdateCatalog(context_.engine, scope_, plan, IfEmpty::kSkip);
}

void Mirror::WakePlanWaiters() {
  for (const auto& waiter : std::exchange(context_.plan_waiters, {})) waiter.Set(absl::OkStatus());
}

absl::Duration Mirror::LongestLag() const {
  absl::Duration longest;
  for (const auto& [id, partition] : partitions_) {
    longest = std::max(longest, partition.Status().time_lag.value_or(absl::ZeroDuration()));
  }
  return longest;
}

wire::ReadRunsResponse Mirror::ReadRuns(const wire::ReadRunsRequest& request) {
  constexpr size_t kBytesMax = size_t{8} << 20;
  if (!request.dry_run) rollbacks_.NotePlannerAtWork();
  wire::ReadRunsResponse response;
  size_t bytes = 0;
  for (const auto& [topic, index] : request.partitions) {
    const auto found = partitions_.find({topic, index});
    if (found == partitions_.end()) continue;
    auto& answer = response.partitions.emplace_back();
    answer = {topic, index, found->second.leadership().epoch,
              wire::ReadRunsResponse::Standing::kWorking};
    if (bytes < kBytesMax) found->second.Testify(request, answer);
    bytes += answer.testimony.size();
  }
  return response;
}

void Mirror::Configure(MirrorSource source) {
  for (auto& [id, partition] : partitions_) partition.Cancel();
  fetchers_.clear();
  rollbacks_.Disconnect();

  settings_ = context_.record().config;
  UseSource(context_, std::move(source));
  follows_transactions_ = context_.follows_transactions();
  rollbacks_.OnCatalogChange();
  group_sync_.Restart();
  ScheduleGroupRound();

  for (auto& [id, partition] : partitions_) {
    partition.ExpireGroupOffsets();
    partition.Restart(partition.leadership().epoch);
  }
}

void Mirror::SetSyncRole(bool syncing) {
  if (!syncing) sync_.reset();
  if (syncing && !sync_) sync_ = std::make_unique<MirrorSync>(context_.engine, name(), source());
}

void Mirror::Lead(const Leadership& leadership) {
  PartitionLeader::Helpers& helpers = *this;
  partitions_.try_emplace(leadership.partition, context_, helpers, leadership)
      .first->second.Restart(leadership.epoch);
}

void Mirror::Restart(const std::string& topic) {
  const auto end = partitions_.upper_bound({topic, std::numeric_limits<int32_t>::max()});
  for (auto next = partitions_.lower_bound({topic, 0}); next != end; ++next) next->second.Restart();
}

void Mirror::OnCommitted(const TopicPartition& partition, Offset committed_end) {
  partitions_.at(partition).OnCommitted(committed_end);
}

void Mirror::ScheduleRefresh() {
  scope_.PostAfter(context_.engine.options().metadata_refresh_interval, [this] {
    if (!IsUsable(source())) {
      // A file that the settings name may have appeared since.
      MirrorSource opened = OpenSource(context_.host(), context_.record());
      if (IsUsable(opened)) Configure(std::move(opened));
    }
    if (!refresh_.running()) refresh_.Run(RefreshPartitions());
    ScheduleRefresh();
  });
}

void Mirror::ScheduleGroupRound() {
  scope_.PostAfter(context_.sync_interval(), [this, timer = ++group_timer_] {
    if (timer != group_timer_) return;
    group_sync_.RunSoon();
    ScheduleGroupRound();
  });
}

// In slices, over half an interval, so that no number of partitions holds up a fetch or takes much
// memory at once.
Task<> Mirror::RefreshPartitions() {
  const size_t slices = partitions_.size() / kPartitionsPerTask + 1;
  const absl::Duration pause = context_.engine.options().metadata_refresh_interval / (2 * slices);
  return VisitInSlices(partitions_, std::mem_fn(&PartitionLeader::OnRefreshInterval),
                       [this, pause] { return scope_.Sleep(pause); });
}

Fetcher& Mirror::FetcherFor(BrokerId leader, const TopicPartition& partition) {
  return fetchers_.try_emplace(leader, context_, leader).first->second.HomeOf(partition);
}

Task<> Mirror::ListFetching(GroupSync::Shares& shares, std::set<Group>& orphans) const {
  const auto list = [&shares, &orphans](const PartitionLeader& leader) {
    if (leader.upkeep() == nullptr) return;
    shares.try_emplace(shares.end(), leader.leadership().partition);
    const Partition& partition = leader.partition();
    partition.groups().AddOrphans(partition.record().synced_groups, orphans);
  };
  return VisitInSlices(partitions_, list, [this] { return scope_.Yield(); });
}

bool Mirror::Offer(const TopicPartition& partition, GroupReading share) {
  const auto found = partitions_.find(partition);
  Upkeep* upkeep = found == partitions_.end() ? nullptr : found->second.upkeep();
  return upkeep != nullptr && upkeep->groups().Take(std::move(share));
}

// A partition that is not being fetched takes no part in a round, so its offsets are older.
std::optional<SyncStatus> Mirror::GroupStatus() const {
  std::optional<SyncStatus> status = group_sync_.Status();
  bool runs = false;
  for (const auto& [id, leader] : partitions_) {
    if (!status || leader.partition().topic().desired == state::DesiredState::kStopped) continue;
    runs = true;
    if (leader.upkeep() != nullptr && leader.partition().groups().count()) continue;
    if (const auto read_at = leader.partition().GroupsReadAt()) {
      status->last_success = std::min(status->last_success, read_at);
    }
  }
  return runs ? status : std::nullopt;
}

MirrorStatus Mirror::Status() const {
  MirrorStatus status{.name = name(), .synchronous = context_.record().synchronous.stage};
  for (const auto& [id, partition] : partitions_) status.partitions.push_back(partition.Status());
  if (sync_) status.sync_steps = sync_->Status();
  if (std::optional<SyncStatus> transactions = rollbacks_.Status()) {
    std::erase_if(status.sync_steps, [](auto& step) { return step.step == kTransactionsStep; });
    status.sync_steps.push_back(*std::move(transactions));
  }
  if (std::optional<SyncStatus> groups = GroupStatus())
    status.sync_steps.push_back(*std::move(groups));
  return status;
}

}  // namespace kmirror::internal
