// Kafka clusters inside a test's own process, for real clients to connect to. The test mirrors one
// into another, and scripts the faults. docs/loopback.md says what clients can do on them.
//
//   LoopbackCluster a = LoopbackCluster::Start().value();
//   LoopbackCluster b = LoopbackCluster::Start().value();
//   ...                                  // The application uses a.bootstrap_servers().
//   const LoopbackMirror mirror = b.MirrorOf(a);
//   ASSERT_TRUE(mirror.Start().ok() && mirror.AwaitCaughtUp().ok());
//   a.Crash();
//   ASSERT_TRUE(mirror.Stop().ok());
//   ...                                  // It goes on with b.bootstrap_servers().
//
// Every method blocks until its work is done, and is safe from any thread. Any of them may give:
//
//   kInvalidArgument   A bad argument or setting.
//   kNotFound          There is no such topic, partition or mirror.
//   kUnavailable       A cluster that it needs has crashed, or cannot be reached.
//   kDeadlineExceeded  A wait ran out of time. The message says what held it up.
#ifndef KMIRROR_TESTKIT_LOOPBACK_CLUSTER_H_
#define KMIRROR_TESTKIT_LOOPBACK_CLUSTER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kmirror/state/partition_state.h"
#include "kmirror/wire/types.h"

namespace kmirror::testkit {

namespace model {
class Site;
}  // namespace model

struct LoopbackOptions {
  // Its cluster id: at most 100 characters of [A-Za-z0-9._-]. By default "cluster-1", and so on.
  std::string name;
  // The broker's, such as `num.partitions`. One that would have no effect is refused.
  Properties settings;
  // How long a call on this cluster, or on a mirror into it, may wait.
  absl::Duration timeout = absl::Seconds(30);
};

// A handle: copy it freely while both clusters live. For the other actions on the mirror, point
// kafka-cluster-mirrors or a client::AdminClient at the destination.
class LoopbackMirror {
 public:
  // "<source>-to-<destination>".
  std::string name() const;

  // Creates the mirror, or changes the settings that are given. Then starts the topics that match
  // the pattern, of which there must be one, and waits until they are aligned with the source. The
  // settings are those of docs/settings.md, without `bootstrap.servers`. A failback is a start the
  // other way.
  absl::Status Start(const std::string& topics = ".*", const Properties& settings = {}) const;
  // A failover: waits until clients can write. It does not need the source.
  absl::Status Stop() const;
  // A planned cut-over: the same, once the source stands still and nothing would be left behind.
  absl::Status Drain() const;

  // Waits until the destination has the topics, records, group offsets, settings and ACLs that the
  // source had when this was called. It fails at once if the mirror is stopped, or a partition has
  // failed for good.
  absl::Status AwaitCaughtUp() const;
  absl::Status AwaitState(const TopicPartition& partition, state::PartitionState state) const;

  // Faults of the link, which clients do not notice. They last through crashes of either cluster.

  // Nothing that is written from now on reaches the destination, so its lag grows.
  void Disconnect() const;
  void Connect() const;
  // Each response of the source takes so much longer, from nothing to a minute.
  absl::Status Delay(absl::Duration delay) const;

 private:
  friend class LoopbackCluster;
  LoopbackMirror(model::Site* source, model::Site* destination)
      : source_(source), destination_(destination) {}

  model::Site* source_;
  model::Site* destination_;
};

// One broker, with its data in memory. It listens on 127.0.0.1, on a port that the kernel picks.
// Its threads, its port and its data end with it.
class LoopbackCluster {
 public:
  // Clients can connect once this returns.
  static absl::StatusOr<LoopbackCluster> Start(LoopbackOptions options = {});

  LoopbackCluster(LoopbackCluster&&) noexcept;
  LoopbackCluster& operator=(LoopbackCluster&&) noexcept;
  ~LoopbackCluster();

  const std::string& name() const;
  // Such as "127.0.0.1:40123". It never changes.
  const std::string& bootstrap_servers() const;

  // Of `source` into this cluster. It need not exist yet.
  LoopbackMirror MirrorOf(const LoopbackCluster& source) const;

  // With 1 to 10,000 partitions.
  absl::Status CreateTopic(const std::string& topic, int32_t partitions = 1) const;
  // The offset that the partition's next record gets.
  absl::StatusOr<Offset> EndOffset(const TopicPartition& partition) const;
  // What the group has committed, or kNoOffset.
  absl::StatusOr<Offset> GroupOffset(const std::string& group,
                                     const TopicPartition& partition) const;

  // Drops every connection, and refuses new ones. It keeps its port and its data. Safe to repeat.
  void Crash() const;
  // Serves again, with every leader epoch one higher. It crashes first if it is up.
  absl::Status Restart() const;

  // Raises the partition's leader epoch by one.
  absl::Status Elect(const TopicPartition& partition) const;
  // The same, and in the same instant the partition loses its records from `offset` on. Gives the
  // log's new end, which may be lower: batches are lost whole.
  absl::StatusOr<Offset> ElectUncleanly(const TopicPartition& partition, Offset offset) const;

 private:
  explicit LoopbackCluster(std::unique_ptr<model::Site> site);

  std::unique_ptr<model::Site> site_;
};

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTKIT_LOOPBACK_CLUSTER_H_
