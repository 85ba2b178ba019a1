// The metadata of a DiskStore: a MetadataLog for a cluster of one broker, and that broker's topics.
#ifndef KMIRROR_ADAPTERS_DISK_NODE_METADATA_H_
#define KMIRROR_ADAPTERS_DISK_NODE_METADATA_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "kmirror/host.h"
#include "kmirror/metadata_log.h"
#include "kmirror/wire/types.h"

namespace kmirror::disk {

// With more, the directory of a topic with the longest name would need a longer name than files
// may have.
inline constexpr int32_t kPartitionsMax = 100'000;

struct Topic {
  std::string name;
  TopicId id;
  // One for each partition. It begins at 0, and rises each time that the store is opened.
  std::vector<LeaderEpoch> leader_epochs;

  int32_t partition_count() const { return static_cast<int32_t>(leader_epochs.size()); }
  Leadership leadership(int32_t partition) const {
    return {{name, partition}, id, leader_epochs.at(partition)};
  }
};

// Every method is safe from any thread. Those with a callback complete on one of the store's, after
// the Listener has been told.
//
// Every topic has one replica, however many are asked for.
//
// EnsureTopics() picks an id where none is given. It and CreateTopic() refuse an illegal name, or
// `__mirror_state`, as INVALID_TOPIC_EXCEPTION, and a bad count as INVALID_PARTITIONS.
class NodeMetadata : public MetadataLog {
 public:
  // As EnsureTopics(), but TOPIC_ALREADY_EXISTS if the name is taken. Completes with the id.
  virtual void CreateTopic(LocalTopic topic, Callback<TopicId> done) = 0;

  // Deletes the topic and its logs, but not its preserved tails, nor its place in the catalog.
  // UNKNOWN_TOPIC_OR_PARTITION if there is none.
  virtual void DeleteTopic(std::string name, Callback<void> done) = 0;

  // The topics as they are now, without I/O: in the order of their names, or null if there is none.
  virtual std::vector<std::shared_ptr<const Topic>> Topics() const = 0;
  virtual std::shared_ptr<const Topic> FindTopic(const std::string& name) const = 0;
  virtual std::shared_ptr<const Topic> FindTopicById(const TopicId& id) const = 0;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_NODE_METADATA_H_
