#include "kmirror/testkit/internal/cluster/process.h"

#include <algorithm>
#include <utility>

#include "kmirror/admin_service.h"
#include "kmirror/testkit/internal/cluster/network.h"

namespace kmirror::testkit::model {
namespace {

class VirtualExecutor final : public Executor {
 public:
  VirtualExecutor(Broker& broker, Lane* lane)
      : broker_(broker),
        cluster_(broker.cluster()),
        lane_(lane),
        world_ended_(cluster_.network().ended()) {}

  void Post(Task task) override {
    if (*world_ended_ || lane_->ended) return;
    cluster_.env().scheduler().Post(lane_, Watched(std::move(task)));
  }

  void PostAfter(absl::Duration delay, Task task) override {
    if (*world_ended_ || lane_->ended) return;
    // Rounded up, as a timer never fires early.
    const absl::Duration bounded = std::min(delay, absl::Hours(1'000'000));
    const Micros micros = (absl::ToInt64Nanoseconds(bounded) + 999) / 1000;
    cluster_.env().scheduler().After(micros, lane_, Watched(std::move(task)));
  }

  absl::Time Now() override { return broker_.now(); }
  absl::Duration Uptime() override { return absl::Microseconds(cluster_.env().now()); }

 private:
  Task Watched(Task task) const {
    if (!cluster_.run_task) return task;
    return [&cluster = cluster_, task = std::move(task)]() mutable {
      cluster.run_task(std::move(task));
    };
  }

  Broker& broker_;
  Cluster& cluster_;
  Lane* lane_;
  std::shared_ptr<const bool> world_ended_;
};

}  // namespace

Process::Process(Broker& broker)
    : broker_(broker),
      cluster_(broker.cluster()),
      env_(cluster_.env()),
      lane_(cluster_.network().NewLane()),
      executor_(std::make_shared<VirtualExecutor>(broker, lane_)),
      server_(*this),
      log_store_(cluster_.network().host().log_store(*this)),
      metadata_log_(cluster_.network().host().metadata_log(*this)),
      state_log_(cluster_.network().host().state_log(*this)),
      sync_target_(cluster_.network().host().sync_target(*this)),
      sources_(cluster_.network().host().sources(*this)),
      coordinator_(std::make_unique<Coordinator>(executor_, state_log_.get(), kShardCount)) {
  if (cluster_.options().mirroring) StartEngine();
  HearCatalogChange(cluster_.catalog().Snapshot());
}

Process::~Process() = default;

void Process::StartEngine() {
  const Host host{.cluster_id = cluster_.name(),
                  .executor = executor_,
                  .log_store = log_store_.get(),
                  .metadata_log = metadata_log_.get(),
                  .sources = sources_.get(),
                  .sync_target = sync_target_.get(),
                  .observer = this,
                  .capabilities = cluster_.capabilities(),
                  .random_seed = env_.random().Bits(),
                  .broker = BrokerId(broker_.id()),
                  .find_hazards = cluster_.options().find_hazards,
                  .syncs_every_mirror = false};
  // The calls of the check would count as mutations, and draw faults.
  engine_ = std::make_unique<Engine>(host, cluster_.options().engine,
                                     ::kmirror::internal::HostIsChecked());
  admin_ = cluster_.network().host().admin(*this);
}

void Process::StopEngine() {
  admin_.reset();
  engine_.reset();
}

void Process::Tell(Task news) {
  news_.push_back({env_.now() + env_.Latency(), std::move(news)});
  ScheduleNews();
}

void Process::DelayNews(Micros delay) {
  news_held_until_ = std::max(news_held_until_, env_.now() + delay);
}

void Process::ScheduleNews() {
  if (news_scheduled_ || news_.empty()) return;
  news_scheduled_ = true;
  env_.scheduler().At(std::max(news_.front().due, news_held_until_), lane_, [this] {
    news_scheduled_ = false;
    while (!news_.empty() && std::max(news_.front().due, news_held_until_) <= env_.now()) {
      Task task = std::move(news_.front().task);
      news_.pop_front();
      std::move(task)();
    }
    ScheduleNews();
  });
}

void Process::DeliverAllNews() {
  while (!news_.empty()) {
    for (News& news : std::exchange(news_, {})) std::move(news.task)();
  }
}

void Process::HearCatalogChange(const state::CatalogChange& change) {
  // Only a guard has kept clients out of such a topic, and a start takes that away at once.
  for (const state::TopicRecord& record : change.topics) {
    const Topic* topic = cluster_.FindTopic(record.name);
    if (topic == nullptr || record.desired == state::DesiredState::kStopped ||
        catalog_.FindGuard(record.name) == nullptr)
      continue;
    for (Partition* partition : topic->partitions) {
      if (Replica* replica = partition->ReplicaOn(broker_.id())) replica->gate_open = false;
    }
  }
  catalog_.Apply(change);
  coordinator_->OnCatalogChange(change);
  for (Partition* partition : cluster_.partitions()) partition->WakeClients();
  if (engine_ == nullptr) return;
  engine_->OnCatalogChange(change);
  for (const std::string& mirror : change.removed_mirrors) syncs_mirror_.erase(mirror);
  for (const state::MirrorRecord& mirror : change.mirrors) {
    engine_->OnRateShare(mirror.name, 1.0 / cluster_.options().brokers);
  }
  AssignSyncRoles();
}

void Process::HearShardLeader(int32_t shard, LeaderEpoch epoch) {
  if (epoch.known()) {
    coordinator_->OnShardLeadership({shard, epoch});
  } else if (leads_shard_[shard]) {
    coordinator_->OnShardLeadershipLost(shard);
  }
  leads_shard_[shard] = epoch.known();
  if (engine_ != nullptr) AssignSyncRoles();
}

void Process::AssignSyncRoles() {
  for (const auto& [name, mirror] : catalog_.mirrors()) {
    const bool syncs = leads_shard_[state::ShardOf(name, kShardCount)];
    if (std::exchange(syncs_mirror_[name], syncs) != syncs) engine_->OnSyncRole(name, syncs);
  }
}

void Process::Log(Severity /*severity*/, absl::string_view message) {
  if (!lane_->ended) env_.Trace(broker_, " logs: ", message);
}

void Process::Count(const std::string& mirror, Event event, int64_t amount) {
  if (lane_->ended || amount == 0) return;
  cluster_.mirror(mirror).counts[static_cast<size_t>(event)] += amount;
  env_.coverage().Count(event);
  if (event != Event::kBytesFetched && event != Event::kBytesAppended) {
    env_.Trace(broker_, ' ', mirror, " counts ", Name(event), " +", amount);
  }
}

}  // namespace kmirror::testkit::model
