#include "kmirror/capi/testkit/internal/harnesses.h"

#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/testkit/internal/host_cluster.h"

namespace kmirror::capi {
namespace {

constexpr const char* kTopic = "orders";

template <typename Kind>
class OnHostCluster : public Kind {
 public:
  explicit OnHostCluster(std::unique_ptr<HostCluster> cluster)
      : cluster_(std::move(cluster)), functions_(cluster_->functions()) {}

  void Run(absl::Duration time) override { cluster_->Run(time); }
  absl::Duration patience() const override { return cluster_->patience(); }

 protected:
  StandIns& brokers() const { return cluster_->brokers(); }
  int CountBrokers() const { return static_cast<int>(brokers().latest().size()); }
  StandIns::Leader LeaderOf(int32_t index) const { return brokers().LeaderOf({kTopic, index}); }
  StandIn& leader() const { return cluster_->broker(LeaderOf(0).broker); }

  // None on a host that picks its own.
  TopicId NewTopicId() const {
    return cluster_->first().capabilities().adopts_topic_ids ? TopicId::FromRandomBits(1, 2)
                                                             : TopicId();
  }

  const std::unique_ptr<HostCluster> cluster_;
  const kmirror_harness& functions_;
  const TopicPartition partition_{kTopic, 0};
  const kmirror_partition partition_view_ = ToC(partition_);
};

class HostLogs final : public OnHostCluster<testkit::LogStoreHarness> {
 public:
  explicit HostLogs(std::unique_ptr<HostCluster> cluster) : OnHostCluster(std::move(cluster)) {
    brokers().ChangeCatalog(
        {.mirrors = {{.name = record_.mirror, .created_version = state::CatalogVersion(1)}},
         .topics = {record_}});
    brokers().EnsureTopic({kTopic, record_.id, /*partition_count=*/1, CountBrokers()});
  }

  Capabilities capabilities() const override { return cluster_->first().capabilities(); }
  LogStore& store() override { return leader().log_store(); }
  Leadership leadership() override { return LeaderOf(0).leadership; }
  void Reelect() override { cluster_->Elect(partition_, LeaderOf(0).broker); }
  void Crash() override { cluster_->CrashAndKeepLeader(partition_); }

  void FailOver() override {
    const std::vector<BrokerId> others = followers();
    others.empty() ? Reelect() : cluster_->Elect(partition_, others.front().value());
  }

  std::vector<BrokerId> followers() override {
    std::vector<BrokerId> others;
    const int32_t leads = LeaderOf(0).broker;
    for (const auto& [id, broker] : brokers().latest()) {
      if (id != leads) others.emplace_back(id);
    }
    return others;
  }

  void SetAsleep(BrokerId follower, bool asleep) override {
    cluster_->Do("set_asleep", functions_.set_asleep, follower.value(), asleep);
  }

  absl::Status Produce(const absl::Cord& batch) override {
    return brokers().CallOnce<void>([&](auto done) { StartProduce(batch, std::move(done)); });
  }

  void StartProduce(const absl::Cord& batch, Callback<void> done) override {
    const std::string bytes(batch);
    Ask<void>(std::move(done), functions_.produce, functions_.context, &partition_view_,
              ToC(bytes));
  }

  // See kmirror_complete_consumed() for the type of the answer.
  std::optional<std::vector<Offset>> ConsumeCommitted() override {
    if (functions_.consume == nullptr) return std::nullopt;
    const auto offsets =
        cluster_->Get<std::vector<ProducerId>>("consume", functions_.consume, &partition_view_);
    if (!offsets.ok()) return std::nullopt;
    return Map(*offsets, [](ProducerId number) { return Offset(number.value()); });
  }

  ProducerId NewProducerId() override {
    const auto ids =
        cluster_->Get<std::vector<ProducerId>>("new_producer_id", functions_.new_producer_id);
    EXPECT_TRUE(!ids.ok() || ids->size() == 1) << "kmirror_harness.new_producer_id gives one id";
    return ids.ok() && !ids->empty() ? ids->front() : kNoProducer;
  }

  void Clean() override {
    if (functions_.clean != nullptr) cluster_->Do("clean", functions_.clean, &partition_view_);
  }

  bool Upload() override {
    if (functions_.upload != nullptr) cluster_->Do("upload", functions_.upload, &partition_view_);
    return functions_.upload != nullptr;
  }

  bool AmendCatalog(const state::CatalogChange& change) override {
    brokers().ChangeCatalog(change);
    return true;
  }

  void StopMirroring() override {
    if (record_.desired == state::DesiredState::kStopped) return;
    record_.desired = state::DesiredState::kStopped;
    brokers().ChangeCatalog({.topics = {record_}});
  }

 private:
  state::TopicRecord record_{.name = kTopic, .mirror = "m", .id = NewTopicId()};
};

class HostMetadata final : public OnHostCluster<testkit::MetadataLogHarness> {
 public:
  using OnHostCluster::OnHostCluster;

  Capabilities capabilities() const override { return cluster_->first().capabilities(); }
  int broker_count() const override { return CountBrokers(); }
  state::Catalog catalog(int broker) override { return Numbered(broker).catalog(); }
  void Crash() override { cluster_->Do("crash", functions_.crash); }

  // An engine changes only a catalog that it has been given, and the C API relies on that.
  MetadataLog& log(int broker) override {
    brokers().NewestCatalog();
    return Numbered(broker).metadata_log();
  }

  std::optional<Leadership> leadership(int broker, const TopicPartition& partition) override {
    return Numbered(broker).leadership(partition);
  }

 private:
  StandIn& Numbered(int number) const {
    const StandIns::ById all = brokers().latest();
    return *std::next(all.begin(), number)->second;
  }
};

class HostSyncTarget final : public OnHostCluster<testkit::SyncTargetHarness> {
 public:
  explicit HostSyncTarget(std::unique_ptr<HostCluster> cluster)
      : OnHostCluster(std::move(cluster)) {
    brokers().EnsureTopic({kTopic, NewTopicId(), /*partition_count=*/2, CountBrokers()});
    GatherLeaders();
  }

  testkit::SyncTargetFeatures features() const override {
    const kmirror_sync_target& sync = cluster_->first().sync_functions();
    const auto flagged = [&](uint64_t bit) { return (functions_.flags & bit) != 0; };
    testkit::SyncTargetFeatures has{
        .group_offsets =
            sync.commit_group_offsets != nullptr || sync.change_group_offsets != nullptr,
        .lists_offsets = sync.list_group_offsets != nullptr,
        .topic_configs = sync.alter_topic_configs != nullptr,
        .topic_defaults = sync.describe_topic_defaults != nullptr,
        .checks_topics = sync.check_topics != nullptr,
        .group_configs = sync.alter_group_configs != nullptr,
        .resources = sync.describe_resources != nullptr,
        .acls = sync.alter_acls != nullptr,
        .quotas = sync.alter_quotas != nullptr,
        .scram_users = sync.describe_scram_users != nullptr,
        .free_space = sync.describe_free_space != nullptr,
        .share_groups = flagged(KMIRROR_HARNESS_SHARE_GROUPS),
        .transactional_ids = functions_.init_transactions != nullptr,
        .open_without_acls = flagged(KMIRROR_HARNESS_OPEN_WITHOUT_ACLS)};
    if (flagged(KMIRROR_HARNESS_TAKES_ANY_TOPIC_SETTING)) has.refused_topic_settings.clear();
    if (flagged(KMIRROR_HARNESS_TAKES_ANY_GROUP_SETTING)) has.refused_group_settings.clear();
    return has;
  }

  int broker_count() const override { return CountBrokers(); }
  SyncTarget& target() override { return leader().sync_target(); }
  Leadership leadership(int32_t partition) override { return LeaderOf(partition).leadership; }
  void Reelect() override { cluster_->Elect(partition_, LeaderOf(0).broker); }

  void Crash() override {
    cluster_->CrashAndKeepLeader(partition_);
    GatherLeaders();
  }

  std::optional<GroupOffset> FetchOffset(const std::string& group, int32_t partition) override {
    const kmirror_partition view = {partition_view_.topic, partition};
    const auto found = cluster_->Get<std::vector<StoredGroupOffset>>(
        "fetch_offset", functions_.fetch_offset, ToC(group), &view);
    if (!found.ok() || found->empty()) return std::nullopt;
    return found->front().position;
  }

  void CommitOffset(const std::string& group, Offset offset) override {
    cluster_->Do("commit_offset", functions_.commit_offset, ToC(group), &partition_view_,
                 offset.value());
  }

  void SetMember(const std::string& group, bool present) override {
    cluster_->Do("set_member", functions_.set_member, ToC(group), partition_view_.topic, present);
  }

  bool AgeOffsets() override {
    return functions_.age_offsets != nullptr && cluster_->Do("age_offsets", functions_.age_offsets);
  }

  void InitTransactions(const std::string& id) override {
    cluster_->Do("init_transactions", functions_.init_transactions, ToC(id));
  }

 private:
  void GatherLeaders() { cluster_->EnsureLeader({kTopic, 1}, LeaderOf(0).broker); }
};

template <typename Harness>
std::unique_ptr<Harness> StartHarness(const kmirror_harness& functions) {
  std::unique_ptr<HostCluster> cluster = HostCluster::Start(functions);
  return cluster == nullptr ? nullptr : std::make_unique<Harness>(std::move(cluster));
}

}  // namespace

std::unique_ptr<testkit::LogStoreHarness> StartLogs(const kmirror_harness& functions) {
  return StartHarness<HostLogs>(functions);
}

std::unique_ptr<testkit::MetadataLogHarness> StartMetadata(const kmirror_harness& functions) {
  return StartHarness<HostMetadata>(functions);
}

std::unique_ptr<testkit::SyncTargetHarness> StartSyncTarget(const kmirror_harness& functions) {
  return StartHarness<HostSyncTarget>(functions);
}

}  // namespace kmirror::capi
