// world.h's Cluster.

#include "kmirror/testkit/internal/cluster/cluster.h"

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/checker/whole_transactions.h"
#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/internal/cluster/transactional_producer.h"
#include "kmirror/testkit/internal/host/tool_links.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {
namespace {

using model::Require;

model::Topic& FindTopic(model::Cluster* cluster, const std::string& name) {
  model::Topic* topic = cluster->FindTopic(name);
  Require(topic != nullptr, absl::StrCat("cluster ", cluster->name(), " has no topic ", name));
  return *topic;
}

}  // namespace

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

zero_loss::Clusters Cluster::ToolLinks() const { return ToolLinksTo(*cluster_); }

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
std::vector<Quota>& Cluster::quotas() const { return cluster_->quotas; }
std::vector<ScramUser>& Cluster::scram_users() const { return cluster_->scram_users; }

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

TransactionalProducer Cluster::StartProducer(const std::string& transactional_id,
                                             TransactionVersion version) const {
  auto& producer = model::TransactionalProducer::Start(*cluster_, transactional_id, version);
  cluster_->DeliverAllNews();
  return {cluster_, &producer};
}

void Cluster::LimitCoordinatorTopics(Access access) const { cluster_->coordinator_topics = access; }
std::string Cluster::TornTransaction() const { return model::TornTransaction(*cluster_); }
const state::Catalog& Cluster::catalog() const { return cluster_->catalog(); }

void Cluster::MoveShards(int32_t broker) const {
  model::Broker* leader = this->broker(broker).broker_;
  Require(!leader->fenced(), "that broker cannot lead a shard");
  for (int32_t shard = 0; shard < model::kShardCount; ++shard) cluster_->MoveShard(shard, leader);
  cluster_->DeliverAllNews();
}

void Cluster::SetTierDown(bool down) const { cluster_->tier_down = down; }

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

}  // namespace kmirror::testkit
