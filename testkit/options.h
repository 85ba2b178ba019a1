// What a story can choose about clusters, topics and writes.
#ifndef KMIRROR_TESTKIT_OPTIONS_H_
#define KMIRROR_TESTKIT_OPTIONS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "kmirror/capabilities.h"
#include "kmirror/engine.h"
#include "kmirror/state/catalog.h"
#include "kmirror/wire/types.h"

namespace kmirror::testkit {

enum class HostKind : uint8_t {
  // Can do everything. It flushes now and then, and a crash loses the rest.
  kKafka,
  // Stamps its term on every batch, picks its own topic ids, resets producers its own way, flushes
  // every write, and hands out buffers in fragments.
  kRaft,
  // Cannot cut a tail or guard writes, and takes 250 ms for each append.
  kAppendOnly,
};

Capabilities CapabilitiesOf(HostKind kind);

// How a cluster answers when it is a source.
enum class SourceVersion : uint8_t {
  // Kafka 2.1: no topic ids, no diverging epochs, no leader hints, and no leader epochs that a
  // client could trust.
  kKafka21,
  // Kafka 2.4: the same, but with the epoch of each partition that has a leader.
  kKafka24,
  kKafka4,
};

// Kafka's transaction.version. Under 2, each transaction ends in a producer epoch of its own.
enum class TransactionVersion : uint8_t { k1, k2 };

// What a mirror's user may do to a topic of its source. Each includes the one before it.
enum class Access : uint8_t { kNone, kDescribe, kRead };

// The library's defaults, but with a metadata sync every five seconds and retries that wait at
// most two, so that a story takes few steps.
EngineOptions QuickEngineOptions();

// The remote tier of a cluster with Capabilities::tiers_logs. It takes the topics that have
// `remote.storage.enable=true`, by their `segment.bytes` and `local.retention.bytes`.
struct TierOptions {
  // Each leader uploads what it may, and then deletes what it need not keep, this often.
  absl::Duration interval = absl::Seconds(1);
  // What a read from the tier adds to a fetch. One that will not wait that long gets no batch.
  absl::Duration read_time;
  // As before Kafka 4.2, a fetch gets only its first partition from the tier.
  bool one_partition_a_fetch = false;
};

struct ClusterOptions {
  // They are numbered from 0.
  int32_t brokers = 1;
  HostKind kind = HostKind::kKafka;
  // Unset for those of `kind`.
  std::optional<Capabilities> capabilities;
  SourceVersion version = SourceVersion::kKafka4;
  // False for stock Kafka: no broker runs an engine, and the cluster knows no LME.
  bool mirroring = true;
  int32_t min_in_sync = 1;
  EngineOptions engine = QuickEngineOptions();
  // Each engine's Host::find_hazards.
  FindHazards find_hazards;
  // What a topic inherits from these brokers, where that is not Kafka's default.
  Properties topic_defaults;
  // offsets.retention.minutes. See Cluster::ExpireOffsets().
  absl::Duration offsets_retention = absl::Hours(7 * 24);
  // allow.everyone.if.no.acl.found. It only tells the mirrors.
  bool open_without_acls = false;
  // The topic settings that its mirrors cannot set.
  std::set<std::string> refused_settings;
  // Of __transaction_state, and of __consumer_offsets. See Cluster::StartProducer().
  int32_t coordinator_partitions = 1;
  // A tool may change its ACLs, and one that denies Write on a topic refuses every producer.
  // Nothing else is ever denied.
  bool authorizer = false;
  TierOptions tier;
  // What each broker says that its disk has free. It never runs out.
  int64_t free_bytes = int64_t{1} << 40;
};

// The network between two clusters.
struct LinkOptions {
  // On top of the millisecond that every message takes.
  absl::Duration round_trip;
  // Bytes of batches a second: on one connection, and on all together. Unset for no limit.
  std::optional<int64_t> connection_rate;
  std::optional<int64_t> total_rate;
};

struct TopicOptions {
  // Each has a replica on up to three brokers. Partition p is first led by broker p % brokers.
  int32_t partitions = 1;
  Properties config;
};

// One batch from a client.
struct Write {
  int32_t records = 1;
  // Of every record. Compaction keeps records that have no key.
  std::optional<std::string> key;
  // One key for each record, in place of `records` and `key`.
  std::vector<std::string> keys;
  // Unset for values that no other record in the world has.
  std::optional<std::string> value;
  bool tombstone = false;
  // Each generated value is padded to this size.
  size_t value_bytes = 0;
  ProducerId producer;
  int16_t producer_epoch = 0;
  // Unset for the producer's next.
  std::optional<int32_t> sequence;
  bool transactional = false;
  // Epoch -1, as the cleaner leaves a batch that it converted from an old format.
  bool epochless = false;
  // One value for each record, in place of `records` and `value`.
  std::vector<std::string> values;
};

struct CompactOptions {
  // As if `delete.retention.ms` had passed: tombstones go, and so do the markers of transactions
  // that have no data left.
  bool expire = false;
  // A batch that loses all its records stays as a header, as a producer's last batch does.
  bool keep_empty_batches = false;
};

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTKIT_OPTIONS_H_
