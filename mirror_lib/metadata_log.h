// The host's cluster metadata: the catalog, partition records, leader epochs and topics.
#ifndef KMIRROR_METADATA_LOG_H_
#define KMIRROR_METADATA_LOG_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/host.h"
#include "kmirror/state/catalog.h"
#include "kmirror/state/partition_record.h"
#include "kmirror/wire/types.h"

namespace kmirror {

struct PartitionWrite {
  state::PartitionKey key;
  state::PartitionRecord record;
};

struct EpochBump {
  Leadership leadership;
  LeaderEpoch at_least;
};

struct LocalTopic {
  std::string name;
  // Every local topic has an id of its own, which a new topic of the same name does not share
  // unless it was asked for.
  TopicId id;
  int32_t partition_count = 0;
  // The fewest that any of its partitions has; 0 if that is not known.
  int32_t replicas = 0;
  // For EnsureTopics(), and only with Capabilities::keeps_epochs. New partitions that begin in this
  // leader epoch need no bump. A host may ignore it.
  LeaderEpoch first_epoch{0};

  friend bool operator==(const LocalTopic&, const LocalTopic&) = default;
};

// host.h has the rules for calls and errors. Every write is durable, across the cluster, when it
// completes. Any engine may call any method for any partition.
//
// Coordinator implements the two methods on partition records for a host that has compacted topics
// but no store of its own. A store may drop a record once Catalog::IsObsolete() says so.
class MetadataLog {
 public:
  virtual ~MetadataLog() = default;

  // Stores `change` if Catalog::Check() allows it, and passes it to every engine's
  // OnCatalogChange(): to the caller's own before it completes.
  virtual void ChangeCatalog(state::CatalogChange change, Callback<void> done) = 0;

  // A default record where none is stored. It reflects every write that this caller has seen
  // complete; another's may take a moment to show.
  virtual void LoadRecords(std::vector<state::PartitionKey> keys,
                           BatchCallback<state::PartitionRecord> done) = 0;

  // Stores each record that state::CheckWrite() allows, and answers the others with its error.
  virtual void StoreRecords(std::vector<PartitionWrite> writes, BatchCallback<void> done) = 0;

  // Raises each partition's leader epoch to at least the value, and keeps its leader. The new
  // epoch arrives through Engine::OnLeadership(), before or after this completes. Only for a host
  // with Capabilities::keeps_epochs.
  virtual void RaiseLeaderEpochs(std::vector<EpochBump> bumps, BatchCallback<void> done) = 0;

  // The local topic of each name, if there is one.
  virtual void DescribeTopics(std::vector<std::string> names,
                              BatchCallback<std::optional<LocalTopic>> done) = 0;

  // Creates each topic, or grows it to the count. A new topic gets `replicas` replicas, or one on
  // each broker if there are fewer, but no fewer than the host's default. It never shrinks a topic,
  // and is safe to repeat. A conflict if the name has another id, or the id another name. The id is
  // unset for a host without Capabilities::adopts_topic_ids, which picks its own.
  //
  // Clients may not add partitions to a topic whose Catalog::GateOf() is kMirrored: only this
  // call does.
  virtual void EnsureTopics(std::vector<LocalTopic> topics, BatchCallback<void> done) = 0;
};

}  // namespace kmirror

#endif  // KMIRROR_METADATA_LOG_H_
