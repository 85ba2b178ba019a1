// Scripted stories about mirrors, on clusters that live in memory.
#ifndef KMIRROR_TESTKIT_WORLD_H_
#define KMIRROR_TESTKIT_WORLD_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kmirror/engine.h"
#include "kmirror/testkit/hooks.h"
#include "kmirror/testkit/inspection.h"
#include "kmirror/testkit/options.h"
#include "kmirror/wire/quota.h"
#include "kmirror/wire/scram_user.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror {
class AdminService;
}  // namespace kmirror

namespace kmirror::testkit {

namespace model {
class Broker;
class Cluster;
class Partition;
class TransactionalProducer;
class Universe;
}  // namespace model

// One partition of one cluster. It need not exist yet.
class Partition {
 public:
  bool exists() const;

  // What clients do. None of these lets time pass: the leader has the batch, and its followers
  // copy it once the world runs. A write gives its base offset, which for a duplicate is that of
  // the first copy. A closed write gate gives READ_ONLY_TOPIC.
  absl::StatusOr<Offset> Produce(const Write& write = {}) const;
  // With acks=all: it is sent once the world runs, and again until a leader acknowledges it or
  // gives an error that no producer retries.
  void Send(const Write& write = {}) const;
  // The base offsets of those that this cluster has acknowledged.
  std::vector<Offset> acknowledged() const;
  absl::StatusOr<Offset> CommitTransaction(ProducerId producer) const;
  absl::StatusOr<Offset> AbortTransaction(ProducerId producer) const;
  // Appends whole batches of any format, at the offsets and epochs that they carry.
  absl::Status ProduceRaw(const absl::Cord& batches) const;
  // The records from `offset` that a READ_COMMITTED consumer gets now.
  std::vector<wire::Record> ReadCommitted(Offset offset = Offset(0)) const;

  // Commits `offset` for the group, with the epoch of the record before it.
  void CommitOffset(const std::string& group, Offset offset, std::string metadata = "") const;
  void DeleteOffset(const std::string& group) const;
  // Whether a transaction that is still open holds an offset of the group.
  void SetOffsetPending(const std::string& group, bool pending) const;
  // Reads from the group's offset to the high watermark, and commits.
  std::vector<wire::Record> Consume(const std::string& group) const;
  std::optional<GroupOffset> group_offset(const std::string& group) const;

  // Each live replica runs its retention and its cleaner once, by the topic's settings, and as far
  // as a mirror lets it. A tombstone or a marker goes `delete.retention.ms` after the first run.
  void Clean() const;
  // The next two heed neither. DeleteRecords: raises the log's start, at most to the high
  // watermark.
  void DeleteBefore(Offset offset) const;
  // Compacts each live replica, below its last stable offset.
  void Compact(CompactOptions options = {}) const;
  // The only replica loses the batches from `offset` on, as in a crash, and is elected again.
  void LoseTail(Offset offset) const;
  // Makes every live replica's log durable.
  void Flush() const;
  // The leader closes its active segment, and uploads and deletes now what it may.
  void Upload() const;

  // Each raises the leader epoch by one, and the live brokers know at once. A clean election needs
  // a live, in-sync broker, which may be the leader; an unclean one takes any live replica.
  void Elect(int32_t broker) const;
  void ElectUncleanly(int32_t broker) const;
  // As many elections of the same leader as it takes to reach `epoch`.
  void RaiseEpoch(LeaderEpoch epoch) const;
  // Reassigns the partition away from a broker that does not lead it.
  void RemoveReplica(int32_t broker) const;

  // -1 if there is none.
  int32_t leader() const;
  LeaderEpoch leader_epoch() const;
  Leadership leadership() const;
  std::vector<int32_t> in_sync() const;
  bool writable() const;
  // The leader's log, or the last leader's.
  LogCopy log() const;
  LogCopy log(int32_t broker) const;
  // Of that log, and the size of its batches from the local start on.
  TierDescription tier() const;
  int64_t local_bytes() const;
  // What any replica has preserved of its cuts, and what it has set aside, oldest first.
  std::vector<LogCopy> preserved() const;
  std::vector<LogCopy> set_aside() const;
  // The last record stored for it, by any mirror that still exists.
  state::PartitionRecord record() const;
  state::PartitionState state() const { return record().state; }
  // Every state that was stored, in order, without repeats.
  std::vector<state::PartitionState> states() const;
  // As its leader's engine gives it.
  std::optional<PartitionStatus> status() const;

 private:
  friend class Cluster;
  friend class TransactionalProducer;
  Partition(model::Cluster* cluster, TopicPartition id) : cluster_(cluster), id_(std::move(id)) {}

  model::Cluster* cluster_;
  TopicPartition id_;
};

// A producer with a transactional id, whose coordinator logs each step as Kafka's does. A call only
// adds a step. The steps are taken in order while the world runs, and each is repeated through
// elections until it is committed. A transaction begins with its first step.
class TransactionalProducer {
 public:
  // Sets the write's producer, epoch and `transactional`.
  void Send(const Partition& partition, Write write = {}) const;
  // The group has the offset once the transaction's COMMIT is in __consumer_offsets.
  void SendOffset(const Partition& input, const std::string& group, Offset offset,
                  std::string metadata = "") const;
  // The partition gets a marker, even if it gets no records.
  void AddPartition(const Partition& partition) const;
  // Each logs a Prepare record, sends the markers, and logs a Complete record.
  void Commit() const;
  void Abort() const;
  // Aborts what is open, and goes on in a higher epoch.
  void Restart() const;
  // From this step on, the markers for that partition take so much longer.
  void DelayMarkers(const Partition& partition, absl::Duration delay) const;

  // Every step has been taken.
  bool idle() const;
  ProducerId producer_id() const;

 private:
  friend class Cluster;
  TransactionalProducer(model::Cluster* cluster, model::TransactionalProducer* producer)
      : cluster_(cluster), producer_(producer) {}

  model::Partition& Find(const Partition& partition) const;

  model::Cluster* cluster_;
  model::TransactionalProducer* producer_;
};

class Broker {
 public:
  // Ends the process, and loses the writes that were not flushed. The cluster notices at once: the
  // broker leaves the ISRs, and its partitions and shards move if they cleanly can.
  void Crash() const;
  // Flushes first.
  void Shutdown() const;
  void Restart() const;
  // Freezes the process. The cluster notices as for a crash, but the broker does not: it wakes
  // with the leaderships that it had, and learns the news a moment later.
  void Sleep() const;
  void Wake() const;
  bool up() const;
  // Puts its wall clock that far ahead of the cluster's.
  void SkewClock(absl::Duration skew) const;

  // The parts of the running process, valid until it ends. The last two need
  // ClusterOptions::mirroring.
  LogStore& log_store() const;
  MetadataLog& metadata_log() const;
  SyncTarget& sync_target() const;
  // A client reaches the cluster whose name is the host in its `bootstrap.servers`.
  SourceClientFactory& sources() const;
  std::shared_ptr<Executor> executor() const;
  // As far as this broker has heard.
  const state::Catalog& catalog() const;
  Engine& engine() const;
  AdminService& admin() const;

 private:
  friend class Cluster;
  explicit Broker(model::Broker* broker) : broker_(broker) {}

  model::Broker* broker_;
};

// A mirror of one cluster. Each command goes through the AdminService of a live broker, and runs
// the world until that has answered, which is before the partitions have obeyed. `topics` is a
// pattern.
class Mirror {
 public:
  const std::string& name() const { return name_; }

  // Adds `bootstrap.servers`, and a `fetch.backoff.ms` of 100, unless they are given. For
  // `client.rack`, each broker's rack is its id.
  absl::Status Create(Properties config = {}) const;
  // Keeps the settings that `config` does not name.
  absl::Status Alter(Properties config) const;
  // `from_ms` is that of wire::StartMirrorTopicsRequest.
  absl::Status Start(const std::string& topics = ".*", std::optional<int64_t> from_ms = {}) const;
  // Without a pattern, these act on the whole mirror.
  absl::Status Stop(const std::optional<std::string>& topics = {}) const;
  absl::Status Pause(const std::optional<std::string>& topics = {}) const;
  absl::Status Resume(const std::optional<std::string>& topics = {}) const;
  absl::Status Recover(const std::optional<std::string>& topics = {}) const;
  absl::Status Delete() const;

  // It has a partition, and each is MIRRORING, with every live replica at the end of the same
  // history as the source's leader, all of it committed.
  bool CaughtUp() const;
  // It has a partition, and each is STOPPED and writable.
  bool Stopped() const;

  // The live engines' statuses, merged.
  MirrorStatus status() const;
  // The sum of what every engine, dead or alive, has counted.
  int64_t count(Event event) const;
  // The batches' bytes and the fetches that the source has served, boundary checks included.
  int64_t bytes_served() const;
  int64_t fetches_served() const;

  // Replaces the hooks.
  void Intercept(SourceHooks hooks) const;
  int64_t held_replies() const;
  void ReleaseReplies() const;

 private:
  friend class Cluster;
  Mirror(model::Cluster* cluster, std::string name, std::string source)
      : cluster_(cluster), name_(std::move(name)), source_(std::move(source)) {}

  model::Cluster* cluster_;
  std::string name_;
  std::string source_;
};

class Cluster {
 public:
  // Its cluster id, and its address.
  const std::string& name() const;
  const Capabilities& capabilities() const;
  // Its wall clock. No two clusters' clocks agree.
  absl::Time now() const;
  // Sets that clock forward, or back.
  void StepClock(absl::Duration step) const;

  Broker broker(int32_t id) const;
  Partition partition(const std::string& topic, int32_t index = 0) const;
  // The mirror "<source>-to-<this cluster>", which need not exist yet.
  Mirror MirrorOf(const Cluster& source) const;
  // For the functions of kmirror/zero_loss/, with this cluster as their destination. They then run
  // the world, and reach both clusters even while those cannot reach each other.
  zero_loss::Clusters ToolLinks() const;

  // Gives partition 0, which has a leader in epoch 0 at once.
  Partition CreateTopic(const std::string& name, TopicOptions options = {}) const;
  void GrowTopic(const std::string& name, int32_t partitions) const;
  void DeleteTopic(const std::string& name) const;
  std::optional<LocalTopic> topic(const std::string& name) const;

  // These may be changed in place.
  Properties& topic_config(const std::string& name) const;
  std::vector<Acl>& acls() const;
  std::vector<Quota>& quotas() const;
  std::vector<ScramUser>& scram_users() const;
  // Only a cluster that answers like Kafka 4 gives these as a source.
  Properties& group_config(const std::string& group) const;
  // Its mirrors' users lack the right to read a topic's settings.
  void DenyDescribeConfigs(bool deny) const;
  // An active group has members, so no mirror may commit for it.
  void SetGroupActive(const std::string& group, bool active) const;
  // Deletes the offsets that are older than their retention, unless their group is active.
  void ExpireOffsets() const;
  // The next id of this cluster's allocator. Every cluster counts from 1.
  ProducerId NewProducerId() const;

  // The first call creates __transaction_state and __consumer_offsets, whose partitions take
  // elections like any other. From then on every group's commits are logged too. Start the same id
  // again after a failback: what the failover took back is then no hole in the producer's order.
  TransactionalProducer StartProducer(const std::string& transactional_id,
                                      TransactionVersion version = TransactionVersion::k2) const;
  // What its mirrors' users may do to those two topics. At first they may read them.
  void LimitCoordinatorTopics(Access access) const;
  // Judges what READ_COMMITTED consumers get here of all the TransactionalProducers' transactions,
  // once none is under way here. It names the first that is torn, leaves a hole in its producer's
  // order, or disagrees with its group's offset. Empty if there is none.
  std::string TornTransaction() const;

  const state::Catalog& catalog() const;
  // Gives every shard of `__mirror_state` to that broker.
  void MoveShards(int32_t broker) const;
  // While its remote tier is down, nothing is uploaded or read from there.
  void SetTierDown(bool down) const;
  // Forgets the fetch sessions that it serves.
  void EvictFetchSessions() const;
  // On every broker.
  void Crash() const;
  void Restart() const;

  // How often engines have asked for a mutation: of one kind, or of any.
  int64_t mutations(std::optional<Mutation> kind = {}) const;
  // Crashes the broker that makes the `count`th mutation from now, once that has taken effect and
  // before its engine hears so. The broker stays down.
  void CrashAfterMutations(int64_t count) const;
  // Replaces the hook.
  void BeforeMutation(MutationHook hook) const;

 private:
  friend class World;
  explicit Cluster(model::Cluster* cluster) : cluster_(cluster) {}

  model::Cluster* cluster_;
};

// Clusters in memory, each broker with a real engine, under virtual time. Nothing happens but in
// the Run...() methods and a Mirror's commands, and the same script always runs the same way.
//
//   World world;
//   const Cluster a = world.AddCluster("a");
//   const Cluster b = world.AddCluster("b", {.brokers = 3});
//   ASSERT_TRUE(a.CreateTopic("orders").Produce({.records = 3}).ok());
//   const Mirror mirror = b.MirrorOf(a);
//   ASSERT_TRUE(mirror.Create().ok() && mirror.Start().ok());
//   ASSERT_TRUE(world.RunUntil([&] { return mirror.CaughtUp(); }));
//   EXPECT_EQ(b.partition("orders").log().Summary(), "0-2@0");
//   EXPECT_TRUE(world.violations().empty());
//
// The classes above are handles: copy them freely while the world lives. Misuse, such as an
// election of a dead broker, aborts with a message.
class World {
 public:
  explicit World(uint64_t seed = 1);
  ~World();

  World(const World&) = delete;
  World& operator=(const World&) = delete;

  Cluster AddCluster(const std::string& name, ClusterOptions options = {});

  // Both ways. Calls over a link that is down fail as retriable.
  void Disconnect(const Cluster& a, const Cluster& b);
  void Connect(const Cluster& a, const Cluster& b);
  void ShapeLink(const Cluster& a, const Cluster& b, const LinkOptions& options);
  // Closes the connections to the address of `from`, where `to` answers from now on.
  void Redirect(const Cluster& from, const Cluster& to);

  void RunFor(absl::Duration duration);
  // Asks before every step. False if `limit` passed first.
  [[nodiscard]] bool RunUntil(absl::FunctionRef<bool()> condition,
                              absl::Duration limit = absl::Minutes(2));
  absl::Duration elapsed() const;

  // The checker watches every world.
  const std::vector<Violation>& violations() const;
  // Writes a line for each thing that happens from now on. Setting the environment variable
  // KMIRROR_TRACE does so for every world, to standard error.
  void TraceTo(std::ostream* out);

 private:
  std::unique_ptr<model::Universe> universe_;
};

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTKIT_WORLD_H_
