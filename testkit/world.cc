#include "kmirror/testkit/world.h"

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/admin_calls.h"
#include "kmirror/testkit/internal/batches.h"
#include "kmirror/testkit/internal/clients.h"
#include "kmirror/testkit/internal/housekeeping.h"
#include "kmirror/testkit/internal/universe.h"

namespace kmirror::testkit {
namespace {

using model::Require;
using Action = model::Command::Action;

model::Partition& Find(model::Cluster* cluster, const TopicPartition& id) {
  model::Partition* partition = cluster->FindPartition(id);
  if (partition == nullptr) {
    Require(false, absl::StrCat("cluster ", cluster->name(), " has no ", id.ToString()));
  }
  return *partition;
}

model::Replica& ReplicaOn(model::Partition& partition, int32_t broker) {
  model::Replica* replica = partition.ReplicaOn(broker);
  Require(replica != nullptr, "that broker has no replica of the partition");
  return *replica;
}

model::Process& ProcessOf(const model::Broker* broker) {
  Require(broker->process() != nullptr, "that broker is down");
  return *broker->process();
}

model::Topic& FindTopic(model::Cluster* cluster, const std::string& name) {
  model::Topic* topic = cluster->FindTopic(name);
  Require(topic != nullptr, absl::StrCat("cluster ", cluster->name(), " has no topic ", name));
  return *topic;
}

absl::Status Run(model::Cluster& cluster, const model::Command& command) {
  Require(cluster.options().mirroring, "that cluster has no mirroring");
  const model::Broker* broker = cluster.AnyLiveBroker();
  if (broker == nullptr) return RetriableError("no broker is running");
  const model::Lane* lane = broker->process()->lane();
  const auto answer = std::make_shared<std::optional<absl::Status>>();
  SendCommand(*broker->process(), command, [answer](absl::Status status) { *answer = status; });
  cluster.universe().RunUntil([&] { return answer->has_value() || lane->ended; },
                              300 * model::kSecond);
  return answer->value_or(OutcomeUnknownError("the broker did not answer"));
}

// Whether the mirror has a partition, and `condition` holds for each.
bool AllPartitions(model::Cluster& cluster, const std::string& mirror,
                   absl::FunctionRef<bool(model::Partition&, state::DesiredState)> condition) {
  bool any = false;
  for (const auto& [name, record] : cluster.catalog().topics()) {
    if (record.mirror != mirror) continue;
    const model::Topic* topic = cluster.FindTopic(name);
    if (topic == nullptr) return false;
    for (model::Partition* partition : topic->partitions) {
      if (partition->history.mirror != mirror || !condition(*partition, record.desired))
        return false;
      any = true;
    }
  }
  return any;
}

}  // namespace

bool Partition::exists() const { return cluster_->FindPartition(id_) != nullptr; }

absl::StatusOr<Offset> Partition::Produce(const Write& write) const {
  model::Partition& partition = Find(cluster_, id_);
  return model::Produce(partition, partition.leader(), write);
}

absl::StatusOr<Offset> Partition::CommitTransaction(ProducerId producer) const {
  model::Partition& partition = Find(cluster_, id_);
  return EndTransaction(partition, partition.leader(), producer, wire::ControlType::kCommit);
}

absl::StatusOr<Offset> Partition::AbortTransaction(ProducerId producer) const {
  model::Partition& partition = Find(cluster_, id_);
  return EndTransaction(partition, partition.leader(), producer, wire::ControlType::kAbort);
}

absl::Status Partition::ProduceRaw(const absl::Cord& batches) const {
  model::Partition& partition = Find(cluster_, id_);
  return model::ProduceRaw(partition, partition.leader(), batches);
}

std::vector<wire::Record> Partition::ReadCommitted(Offset offset) const {
  return model::ReadCommitted(Find(cluster_, id_).last_leader().log, offset);
}

void Partition::CommitOffset(const std::string& group, Offset offset, std::string metadata) const {
  model::CommitOffset(Find(cluster_, id_), group, offset, std::move(metadata));
}

void Partition::DeleteOffset(const std::string& group) const {
  model::DeleteOffset(Find(cluster_, id_), group);
}

void Partition::SetOffsetPending(const std::string& group, bool pending) const {
  std::set<std::string>& groups = Find(cluster_, id_).pending_offsets;
  if (pending) {
    groups.insert(group);
  } else {
    groups.erase(group);
  }
}

std::vector<wire::Record> Partition::Consume(const std::string& group) const {
  model::Partition& partition = Find(cluster_, id_);
  const model::Log& log = partition.last_leader().log;
  const OffsetRange range{ResumePosition(partition, group), log.committed_end()};
  if (range.empty()) return {};
  std::vector<wire::Record> records = log.Copy(range.begin).Records();
  std::erase_if(records, [&](const wire::Record& record) {
    return record.offset < range.begin || record.offset >= range.end;
  });
  model::CommitOffset(partition, group, range.end);
  return records;
}

std::optional<GroupOffset> Partition::group_offset(const std::string& group) const {
  if (!exists()) return std::nullopt;
  const auto& offsets = Find(cluster_, id_).group_offsets;
  const auto found = offsets.find(group);
  return found == offsets.end() ? std::nullopt : std::optional(found->second.position);
}

void Partition::Clean() const {
  model::Partition& partition = Find(cluster_, id_);
  for (model::Replica& replica : partition.replicas()) {
    RunRetention(partition, replica, replica.log.end());
    RunCleaner(partition, replica, replica.log.end(), /*keep_empty_batches=*/false);
  }
}

void Partition::DeleteBefore(Offset offset) const {
  model::DeleteBefore(Find(cluster_, id_), offset);
}

void Partition::Compact(CompactOptions options) const {
  model::Partition& partition = Find(cluster_, id_);
  for (model::Replica& replica : partition.replicas()) {
    if (replica.broker->running()) CompactReplica(partition, replica, options);
  }
}

void Partition::LoseTail(Offset offset) const {
  model::Partition& partition = Find(cluster_, id_);
  Require(partition.replicas().size() == 1, "the partition has other replicas");
  partition.replicas().front().log.Truncate(offset);
  ElectUncleanly(leader());
}

void Partition::Flush() const {
  for (model::Replica& replica : Find(cluster_, id_).replicas()) {
    if (replica.broker->running()) replica.log.Flush();
  }
}

void Partition::Elect(int32_t broker) const {
  Require(ReplicaOn(Find(cluster_, id_), broker).in_sync, "that broker is not in sync");
  ElectUncleanly(broker);
}

void Partition::ElectUncleanly(int32_t broker) const {
  model::Partition& partition = Find(cluster_, id_);
  model::Replica& replica = ReplicaOn(partition, broker);
  Require(replica.assigned && !replica.broker->fenced(), "that broker cannot be elected");
  partition.Elect(&replica);
  cluster_->DeliverAllNews();
}

void Partition::RaiseEpoch(LeaderEpoch epoch) const {
  Find(cluster_, id_).RaiseEpoch(epoch);
  cluster_->DeliverAllNews();
}

void Partition::RemoveReplica(int32_t broker) const {
  model::Partition& partition = Find(cluster_, id_);
  model::Replica& replica = ReplicaOn(partition, broker);
  Require(&replica != &partition.last_leader(), "a partition's leader cannot be removed");
  partition.Unassign(replica);
  cluster_->DeliverAllNews();
}

int32_t Partition::leader() const {
  const model::Replica* leader = exists() ? Find(cluster_, id_).leader() : nullptr;
  return leader != nullptr ? leader->broker->id() : -1;
}

LeaderEpoch Partition::leader_epoch() const {
  return exists() ? Find(cluster_, id_).epoch() : kNoEpoch;
}

Leadership Partition::leadership() const { return Find(cluster_, id_).leadership(); }

std::vector<int32_t> Partition::in_sync() const {
  std::vector<int32_t> brokers;
  if (!exists()) return brokers;
  for (const model::Replica& replica : Find(cluster_, id_).replicas()) {
    if (replica.in_sync) brokers.push_back(replica.broker->id());
  }
  std::ranges::sort(brokers);
  return brokers;
}

bool Partition::writable() const {
  const model::Replica* leader = exists() ? Find(cluster_, id_).acting_leader() : nullptr;
  return leader != nullptr && Find(cluster_, id_).IsWritable(*leader);
}

LogCopy Partition::log() const {
  return exists() ? log(Find(cluster_, id_).last_leader().broker->id()) : LogCopy();
}

LogCopy Partition::log(int32_t broker) const {
  if (!exists()) return {};
  const model::Log& log = ReplicaOn(Find(cluster_, id_), broker).log;
  return log.Copy(log.start());
}

std::vector<LogCopy> Partition::preserved() const {
  return exists() ? Find(cluster_, id_).preserved : std::vector<LogCopy>();
}

std::vector<LogCopy> Partition::set_aside() const {
  return exists() ? Find(cluster_, id_).set_aside : std::vector<LogCopy>();
}

state::PartitionRecord Partition::record() const {
  if (!exists()) return {};
  const model::PartitionHistory& history = Find(cluster_, id_).history;
  if (cluster_->catalog().IsObsolete({.mirror = history.mirror}, history.record)) return {};
  return history.record;
}

std::vector<state::PartitionState> Partition::states() const {
  return exists() ? Find(cluster_, id_).history.states : std::vector<state::PartitionState>();
}

std::optional<PartitionStatus> Partition::status() const {
  const model::Replica* leader = exists() ? Find(cluster_, id_).acting_leader() : nullptr;
  if (leader == nullptr || !cluster_->options().mirroring) return std::nullopt;
  for (MirrorStatus& mirror : leader->broker->process()->engine()->Status()) {
    const auto found = std::ranges::find(mirror.partitions, id_, &PartitionStatus::partition);
    if (found != mirror.partitions.end()) return std::move(*found);
  }
  return std::nullopt;
}

void Broker::Crash() const {
  broker_->Crash();
  broker_->cluster().DeliverAllNews();
}

void Broker::Shutdown() const {
  broker_->Flush();
  Crash();
}

void Broker::Restart() const {
  broker_->Start();
  broker_->cluster().DeliverAllNews();
}

void Broker::Sleep() const {
  broker_->Sleep();
  broker_->Fence();
  broker_->cluster().DeliverAllNews();
}

void Broker::Wake() const {
  ProcessOf(broker_).DelayNews(5 * model::kMillisecond);
  broker_->Wake();
  broker_->Unfence();
}

bool Broker::up() const { return broker_->process() != nullptr; }
LogStore& Broker::log_store() const { return ProcessOf(broker_).log_store(); }
MetadataLog& Broker::metadata_log() const { return ProcessOf(broker_).metadata_log(); }
SyncTarget& Broker::sync_target() const { return ProcessOf(broker_).sync_target(); }
SourceClientFactory& Broker::sources() const { return ProcessOf(broker_).sources(); }
std::shared_ptr<Executor> Broker::executor() const { return ProcessOf(broker_).executor(); }
const state::Catalog& Broker::catalog() const { return ProcessOf(broker_).catalog(); }

Engine& Broker::engine() const {
  Require(broker_->cluster().options().mirroring, "that cluster has no mirroring");
  return *ProcessOf(broker_).engine();
}

AdminService& Broker::admin() const {
  Require(broker_->cluster().options().mirroring, "that cluster has no mirroring");
  return *ProcessOf(broker_).admin();
}

absl::Status Mirror::Create(Properties config) const {
  config.try_emplace("bootstrap.servers", source_ + ":9092");
  config.try_emplace("fetch.backoff.ms", "100");
  return Run(*cluster_, {Action::kCreate, name_, {}, std::move(config)});
}

absl::Status Mirror::Alter(Properties config) const {
  return Run(*cluster_, {Action::kAlter, name_, {}, std::move(config)});
}

absl::Status Mirror::Start(const std::string& topics) const {
  return Run(*cluster_, {Action::kStart, name_, topics});
}

absl::Status Mirror::Stop(const std::optional<std::string>& topics) const {
  return Run(*cluster_, {Action::kStop, name_, topics});
}

absl::Status Mirror::Pause(const std::optional<std::string>& topics) const {
  return Run(*cluster_, {Action::kPause, name_, topics});
}

absl::Status Mirror::Resume(const std::optional<std::string>& topics) const {
  return Run(*cluster_, {Action::kResume, name_, topics});
}

absl::Status Mirror::Recover(const std::optional<std::string>& topics) const {
  return Run(*cluster_, {Action::kRecover, name_, topics});
}

absl::Status Mirror::Delete() const { return Run(*cluster_, {Action::kDelete, name_}); }

bool Mirror::CaughtUp() const {
  return AllPartitions(
      *cluster_, name_, [](model::Partition& partition, state::DesiredState desired) {
        return desired == state::DesiredState::kMirroring && HasCaughtUp(partition);
      });
}

bool Mirror::Stopped() const {
  return AllPartitions(
      *cluster_, name_, [](model::Partition& partition, state::DesiredState desired) {
        const model::Replica* leader = partition.acting_leader();
        return desired == state::DesiredState::kStopped && leader != nullptr && leader->gate_open &&
               partition.history.record.state == state::PartitionState::kStopped;
      });
}

MirrorStatus Mirror::status() const {
  MirrorStatus merged{.name = name_};
  for (const model::Broker& broker : cluster_->brokers()) {
    if (!broker.running() || broker.process()->engine() == nullptr) continue;
    for (MirrorStatus& status : broker.process()->engine()->Status()) {
      if (status.name != name_) continue;
      std::ranges::move(status.partitions, std::back_inserter(merged.partitions));
      std::ranges::move(status.sync_steps, std::back_inserter(merged.sync_steps));
    }
  }
  return merged;
}

int64_t Mirror::count(Event event) const {
  return cluster_->mirror(name_).counts[static_cast<size_t>(event)];
}

int64_t Mirror::bytes_served() const { return cluster_->mirror(name_).bytes_served; }
int64_t Mirror::fetches_served() const { return cluster_->mirror(name_).fetches_served; }
void Mirror::Intercept(SourceHooks hooks) const {
  cluster_->mirror(name_).hooks = std::move(hooks);
}
int64_t Mirror::held_replies() const { return std::ssize(cluster_->mirror(name_).held_replies); }

void Mirror::ReleaseReplies() const {
  for (model::Task& release : std::exchange(cluster_->mirror(name_).held_replies, {})) {
    std::move(release)();
  }
}

const std::string& Cluster::name() const { return cluster_->name(); }
const Capabilities& Cluster::capabilities() const { return cluster_->capabilities(); }
absl::Time Cluster::now() const { return cluster_->now(); }

Broker Cluster::broker(int32_t id) const {
  Require(id >= 0 && id < cluster_->options().brokers, "the cluster has no such broker");
  return Broker(&cluster_->broker(id));
}

Partition Cluster::partition(const std::string& topic, int32_t index) const {
  return {cluster_, {topic, index}};
}

Mirror Cluster::MirrorOf(const Cluster& source) const {
  return {cluster_, absl::StrCat(source.name(), "-to-", name()), source.name()};
}

Partition Cluster::CreateTopic(const std::string& name, TopicOptions options) const {
  Require(cluster_->FindTopic(name) == nullptr, "that topic exists");
  GrowTopic(name, options.partitions);
  topic_config(name) = std::move(options.config);
  return partition(name);
}

void Cluster::GrowTopic(const std::string& name, int32_t partitions) const {
  const absl::Status status = cluster_->EnsureTopic({.name = name, .partition_count = partitions});
  Require(status.ok(), status.message());
  cluster_->DeliverAllNews();
}

void Cluster::DeleteTopic(const std::string& name) const {
  FindTopic(cluster_, name);
  cluster_->DeleteTopic(name);
  cluster_->DeliverAllNews();
}

std::optional<LocalTopic> Cluster::topic(const std::string& name) const {
  const model::Topic* topic = cluster_->FindTopic(name);
  if (topic == nullptr) return std::nullopt;
  return LocalTopic{name, topic->id, static_cast<int32_t>(topic->partitions.size())};
}

Properties& Cluster::topic_config(const std::string& name) const {
  return FindTopic(cluster_, name).config;
}

std::vector<Acl>& Cluster::acls() const { return cluster_->acls; }

Properties& Cluster::group_config(const std::string& group) const {
  return cluster_->group_configs[group];
}

void Cluster::StepClock(absl::Duration step) const { cluster_->StepClock(step); }
void Cluster::ExpireOffsets() const { model::ExpireOffsets(*cluster_); }
void Cluster::DenyDescribeConfigs(bool deny) const { cluster_->denies_configs = deny; }

void Cluster::SetGroupActive(const std::string& group, bool active) const {
  if (active) {
    cluster_->active_groups.insert(group);
  } else {
    cluster_->active_groups.erase(group);
  }
}

ProducerId Cluster::NewProducerId() const { return ProducerId(cluster_->next_producer_id++); }
const state::Catalog& Cluster::catalog() const { return cluster_->catalog(); }

void Cluster::MoveShards(int32_t broker) const {
  model::Broker* leader = this->broker(broker).broker_;
  Require(!leader->fenced(), "that broker cannot lead a shard");
  for (int32_t shard = 0; shard < model::kShardCount; ++shard) cluster_->MoveShard(shard, leader);
  cluster_->DeliverAllNews();
}

void Cluster::EvictFetchSessions() const {
  for (const model::Broker& broker : cluster_->brokers()) {
    if (broker.process() != nullptr) broker.process()->server().EvictSessions();
  }
}

void Cluster::Crash() const {
  for (model::Broker& broker : cluster_->brokers()) broker.Crash();
}

void Cluster::Restart() const {
  for (model::Broker& broker : cluster_->brokers()) broker.Start();
  cluster_->DeliverAllNews();
}

int64_t Cluster::mutations(std::optional<Mutation> kind) const {
  int64_t sum = 0;
  for (const auto& [mutation, count] : cluster_->mutations) {
    if (!kind || mutation == *kind) sum += count;
  }
  return sum;
}

void Cluster::CrashAfterMutations(int64_t count) const { cluster_->mutations_until_crash = count; }
void Cluster::BeforeMutation(MutationHook hook) const {
  cluster_->mutation_hook = std::make_shared<MutationHook>(std::move(hook));
}

World::World(uint64_t seed) : universe_(std::make_unique<model::Universe>(seed)) {
  if (std::getenv("KMIRROR_TRACE") != nullptr) TraceTo(&std::cerr);
}

World::~World() = default;

Cluster World::AddCluster(const std::string& name, ClusterOptions options) {
  model::Cluster& cluster = universe_->AddCluster(name, options);
  cluster.DeliverAllNews();
  return Cluster(&cluster);
}

void World::Disconnect(const Cluster& a, const Cluster& b) {
  universe_->SetConnected(*a.cluster_, *b.cluster_, false);
}

void World::Connect(const Cluster& a, const Cluster& b) {
  universe_->SetConnected(*a.cluster_, *b.cluster_, true);
}

void World::ShapeLink(const Cluster& a, const Cluster& b, const LinkOptions& options) {
  model::Require(options.connection_rate.value_or(1) > 0 && options.total_rate.value_or(1) > 0,
                 "a link's rates must be positive");
  universe_->link(a.name(), b.name()).shape = options;
  universe_->link(b.name(), a.name()).shape = options;
}

void World::Redirect(const Cluster& from, const Cluster& to) {
  universe_->Redirect(*from.cluster_, *to.cluster_);
}

void World::RunFor(absl::Duration duration) {
  universe_->RunUntil([] { return false; }, absl::ToInt64Microseconds(duration));
}

bool World::RunUntil(absl::FunctionRef<bool()> condition, absl::Duration limit) {
  return universe_->RunUntil(condition, absl::ToInt64Microseconds(limit));
}

absl::Duration World::elapsed() const { return absl::Microseconds(universe_->env().now()); }
const std::vector<Violation>& World::violations() const {
  return universe_->checker().violations();
}
void World::TraceTo(std::ostream* out) { universe_->env().TraceTo(out); }

}  // namespace kmirror::testkit
