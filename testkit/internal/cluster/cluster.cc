#include "kmirror/testkit/internal/cluster/cluster.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/config/topic_settings.h"
#include "kmirror/testkit/internal/cluster/cleanup/tier.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/cluster/transactional_producer.h"

namespace kmirror::testkit::model {

Cluster::Cluster(Network& network, std::string name, ClusterOptions options, absl::Time clock_start)
    : network_(network),
      env_(network.env()),
      name_(std::move(name)),
      options_(options),
      capabilities_(options.capabilities.value_or(CapabilitiesOf(options.kind))),
      clock_start_(clock_start) {
  flushes_every_write = options_.kind == HostKind::kRaft;
  topic_defaults = options_.topic_defaults;
  topic_defaults.merge(internal::KafkaCleanupDefaults());
  for (int32_t id = 0; id < options_.brokers; ++id) brokers_.emplace_back(*this, id);
  for (Broker& broker : brokers_) broker.Start();
  for (int32_t index = 1; index < kShardCount; ++index) {
    MoveShard(index, &broker(index % options_.brokers));
  }
  if (capabilities_.tiers_logs) KeepUploading(*this);
}

Cluster::~Cluster() = default;

Watcher& Cluster::watcher() const { return network_.watcher(); }

Broker* Cluster::AnyLiveBroker() {
  const int32_t first =
      env_.faults().jitter > 0 ? env_.random().Between(0, options_.brokers - 1) : 0;
  Broker* fenced = nullptr;
  for (int32_t i = 0; i < options_.brokers; ++i) {
    Broker& candidate = broker((first + i) % options_.brokers);
    if (!candidate.running()) continue;
    if (!candidate.fenced()) return &candidate;
    fenced = &candidate;
  }
  return fenced;
}

void Cluster::DeliverAllNews() {
  for (Broker& broker : brokers_) {
    if (broker.running()) broker.process()->DeliverAllNews();
  }
}

Topic* Cluster::FindTopic(const std::string& name) {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : &found->second;
}

Partition* Cluster::FindPartition(const TopicPartition& id) {
  const Topic* topic = FindTopic(id.topic);
  const bool exists =
      topic != nullptr && id.partition >= 0 && id.partition < std::ssize(topic->partitions);
  return exists ? topic->partitions[id.partition] : nullptr;
}

Partition* Cluster::FindPartition(const TopicId& topic, int32_t index) {
  const auto found = topic_names_.find(topic);
  return found == topic_names_.end() ? nullptr : FindPartition({found->second, index});
}

Partition* Cluster::FindCopyOf(const TopicPartition& id) {
  if (Partition* same = FindPartition(id)) return same;
  const auto found = std::ranges::find(live_partitions_, id, &Partition::stem);
  return found == live_partitions_.end() ? nullptr : *found;
}

wire::Naming Cluster::NamingOf(const std::string& topic) const {
  const auto record = catalog_.topics().find(topic);
  const state::MirrorRecord* mirror =
      record == catalog_.topics().end() ? nullptr : catalog_.FindMirror(record->second.mirror);
  return mirror == nullptr ? wire::Naming() : wire::Naming::Of(mirror->config);
}

absl::Status Cluster::EnsureTopic(const LocalTopic& wanted) {
  if (!IsLegalName(wanted.name) || wanted.partition_count < 1) {
    return absl::InvalidArgumentError(absl::StrCat("cannot create topic ", wanted.name));
  }
  Topic* topic = FindTopic(wanted.name);
  if (wanted.id.known() &&
      (topic != nullptr ? topic->id != wanted.id : topic_names_.contains(wanted.id))) {
    return ConflictError(absl::StrCat("the name or the id of topic ", wanted.name, " is taken"));
  }
  if (topic == nullptr) {
    topic = &topics_[wanted.name];
    const uint64_t high = env_.random().Bits();
    topic->id = wanted.id.known() ? wanted.id : TopicId::FromRandomBits(high, env_.random().Bits());
    topic->awaits_settings =
        settings_read_early.erase(wanted.name) == 0 && catalog_.topics().contains(wanted.name);
    topic_names_[topic->id] = wanted.name;
  }
  for (auto index = static_cast<int32_t>(topic->partitions.size()); index < wanted.partition_count;
       ++index) {
    Partition& partition = partitions_.emplace_back(*this, TopicPartition{wanted.name, index},
                                                    topic->id, wanted.first_epoch);
    partition.made_by_mirror = catalog_.topics().contains(wanted.name);
    partition.history.recreated = deleted_topics_.contains(wanted.name);
    topic->partitions.push_back(&partition);
    live_partitions_.push_back(&partition);
    env_.Trace(partition, " is created, with id ", topic->id);
  }
  return absl::OkStatus();
}

Properties Cluster::SettingsOf(const Topic& topic) const {
  Properties settings = topic.config;
  settings.insert(topic_defaults.begin(), topic_defaults.end());
  return settings;
}

void Cluster::DeleteTopic(const std::string& name) {
  const Topic topic = std::move(topics_.extract(name).mapped());
  env_.Trace(name_, " DELETES topic ", name);
  deleted_topics_.insert(name);
  topic_names_.erase(topic.id);
  std::erase_if(live_partitions_,
                [&](const Partition* partition) { return partition->id().topic == name; });
  for (Partition* partition : topic.partitions) partition->Delete();
}

absl::Status Cluster::ChangeCatalog(const state::CatalogChange& change) {
  if (absl::Status status = catalog_.Check(change); !status.ok()) return status;
  catalog_.Apply(change);
  watcher().OnCatalogChange(*this, change);
  const auto shared = std::make_shared<const state::CatalogChange>(change);
  for (const Broker& broker : brokers_) {
    Process* process = broker.process();
    if (process == nullptr) continue;
    process->Tell([process, shared] { process->HearCatalogChange(*shared); });
  }
  return absl::OkStatus();
}

void Cluster::MoveShard(int32_t index, Broker* leader) {
  Shard& moved = shard(index);
  if (moved.leader == leader) return;
  const Broker* old_leader = std::exchange(moved.leader, leader);
  moved.epoch = moved.epoch + 1;
  if (old_leader != nullptr && old_leader->process() != nullptr) {
    Process* process = old_leader->process();
    process->Tell([process, index] { process->HearShardLeader(index, kNoEpoch); });
  }
  if (leader == nullptr) return;
  if (!moved.entries.empty()) {
    env_.Count(Probe::kShardMoved);
    env_.Trace(name_, " moves shard ", index, " to ", *leader);
  }
  Process* process = leader->process();
  process->Tell([process, index, epoch = moved.epoch] { process->HearShardLeader(index, epoch); });
}

void Cluster::ReviewShards() {
  const auto live = std::ranges::find(brokers_, false, &Broker::fenced);
  for (int32_t index = 0; index < kShardCount; ++index) {
    const Broker* leader = shard(index).leader;
    if (leader != nullptr && !leader->fenced()) continue;
    MoveShard(index, live == brokers_.end() ? nullptr : &*live);
  }
}

void Cluster::DropHeldReplies() {
  for (auto& [name, mirror] : mirrors_) mirror.held_replies.clear();
}

}  // namespace kmirror::testkit::model
