// A cluster's controller, and what it stores.
#ifndef KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLUSTER_H_
#define KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLUSTER_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "kmirror/coordinator.h"
#include "kmirror/testkit/hooks.h"
#include "kmirror/testkit/internal/cluster/broker.h"
#include "kmirror/testkit/internal/cluster/partition.h"
#include "kmirror/testkit/options.h"
#include "kmirror/wire/internal/naming.h"
#include "kmirror/wire/quota.h"
#include "kmirror/wire/scram_user.h"

namespace kmirror::testkit::model {

class CoordinatorLogs;
class Network;
class TransactionalProducer;
class Watcher;

inline constexpr int32_t kShardCount = 2;
inline constexpr int32_t kReplicasMax = 3;

struct Topic {
  TopicId id;
  Properties config;
  std::vector<Partition*> partitions;
  // A mirror created it, and nobody has yet found out what its settings should be.
  bool awaits_settings = false;
};

// A partition of `__mirror_state`. What it commits is never lost.
struct Shard {
  Broker* leader = nullptr;
  LeaderEpoch epoch;
  std::vector<StateEntry> entries;
  size_t compacted_size = 0;
};

// What a story can see and steer of one mirror.
struct MirrorTap {
  std::array<int64_t, kEventCount> counts = {};
  int64_t bytes_served = 0;
  int64_t fetches_served = 0;
  SourceHooks hooks;
  std::vector<Task> held_replies;
  // A reply with batches of one of these partitions takes that much longer.
  std::map<TopicPartition, Micros> lags;
};

class Cluster {
 public:
  Cluster(Network& network, std::string name, ClusterOptions options, absl::Time clock_start);
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  Network& network() const { return network_; }
  Environment& env() const { return env_; }
  Watcher& watcher() const;
  const std::string& name() const { return name_; }
  const ClusterOptions& options() const { return options_; }
  const Capabilities& capabilities() const { return capabilities_; }
  absl::Time now() const { return clock_start_ + absl::Microseconds(env_.now()); }
  void StepClock(absl::Duration step) { clock_start_ += step; }
  int32_t replicas() const { return std::min(options_.brokers, kReplicasMax); }

  std::deque<Broker>& brokers() { return brokers_; }
  Broker& broker(int32_t id) { return brokers_[id]; }
  // One that is running and not fenced, if there is such a one; else any that runs, or null.
  Broker* AnyLiveBroker();
  // Has every running broker hear the controller's news now.
  void DeliverAllNews();

  const std::map<std::string, Topic>& topics() const { return topics_; }
  // Those of the topics that exist. A partition's address is good for as long as the world.
  const std::vector<Partition*>& partitions() const { return live_partitions_; }
  Topic* FindTopic(const std::string& name);
  Partition* FindPartition(const TopicPartition& id);
  Partition* FindPartition(const TopicId& topic, int32_t index);
  // The same, or else one that a mirror has given a prefix.
  Partition* FindCopyOf(const TopicPartition& id);
  // That of the mirror that has the topic, if any has.
  wire::Naming NamingOf(const std::string& topic) const;
  // An unset id is chosen at random.
  absl::Status EnsureTopic(const LocalTopic& wanted);
  // Its overrides, over `topic_defaults`.
  Properties SettingsOf(const Topic& topic) const;
  void DeleteTopic(const std::string& name);

  const state::Catalog& catalog() const { return catalog_; }
  absl::Status ChangeCatalog(const state::CatalogChange& change);

  Shard& shard(int32_t index) { return shards_[index]; }
  void MoveShard(int32_t index, Broker* leader);
  // Moves the shards that have no live leader.
  void ReviewShards();

  MirrorTap& mirror(const std::string& name) { return mirrors_[name]; }
  // For the end of the world.
  void DropHeldReplies();

  // Those of retention and compaction are always there.
  Properties topic_defaults;
  bool denies_configs = false;
  bool tier_down = false;
  Access coordinator_topics = Access::kRead;
  // Topics of its catalog whose settings an engine has read on the source before they were created.
  std::set<std::string> settings_read_early;
  // As with flush.messages=1.
  bool flushes_every_write = false;
  // Null until a transactional producer has started.
  std::unique_ptr<CoordinatorLogs> coordinator_logs;
  std::map<std::string, std::unique_ptr<TransactionalProducer>> transactional_producers;
  std::vector<Acl> acls;
  std::vector<Quota> quotas;
  std::vector<ScramUser> scram_users;
  std::set<std::string> active_groups;
  std::map<std::string, Properties> group_configs;
  int64_t next_producer_id = 1;
  std::map<Mutation, int64_t> mutations;
  int64_t mutations_until_crash = 0;
  std::shared_ptr<MutationHook> mutation_hook;
  // If it is set, it runs each task of the brokers' executors.
  std::function<void(Task)> run_task;

 private:
  Network& network_;
  Environment& env_;
  std::string name_;
  ClusterOptions options_;
  Capabilities capabilities_;
  absl::Time clock_start_;
  state::Catalog catalog_;
  std::array<Shard, kShardCount> shards_;
  std::map<std::string, MirrorTap> mirrors_;
  std::map<std::string, Topic> topics_;
  std::map<TopicId, std::string> topic_names_;
  std::set<std::string> deleted_topics_;
  std::deque<Partition> partitions_;
  std::vector<Partition*> live_partitions_;
  std::deque<Broker> brokers_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_CLUSTER_CLUSTER_H_
