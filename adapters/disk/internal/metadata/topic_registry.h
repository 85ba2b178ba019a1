// The topics of a store, with their directories and leader epochs.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_TOPIC_REGISTRY_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_TOPIC_REGISTRY_H_

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/adapters/disk/internal/log/disk_logs.h"
#include "kmirror/adapters/disk/internal/metadata/keyed_file.h"
#include "kmirror/adapters/disk/node_metadata.h"
#include "kmirror/state/catalog.h"

namespace kmirror::disk {

TopicId RandomId();

// The const methods are safe from any thread. The rest block, and are for one thread.
//
// A change is stored first. Then the logs hear of it, then the const methods show it, and last the
// listener is told: so nobody can name a leadership that the logs do not know yet.
class TopicRegistry {
 public:
  TopicRegistry(Environment& environment, KeyedFile& file, const state::Catalog& catalog,
                DiskLogs& logs)
      : environment_(environment), file_(file), catalog_(catalog), logs_(logs) {}

  // Takes the stored topics, and raises their epochs.
  absl::Status Start(std::vector<Topic> topics, std::vector<Topic> deleted, LastClose last_close);

  absl::StatusOr<std::vector<absl::Status>> Ensure(std::vector<LocalTopic> wanted);
  absl::StatusOr<std::vector<absl::Status>> RaiseEpochs(const std::vector<EpochBump>& bumps);
  absl::Status Delete(const std::string& name);
  // Tells the logs what the catalog now says of the topic's writes.
  void UpdateGate(const std::string& name);

  std::vector<std::shared_ptr<const Topic>> All() const;
  std::shared_ptr<const Topic> Find(const std::string& name) const;
  std::shared_ptr<const Topic> Find(const TopicId& id) const;

 private:
  // The topics that one call changes.
  struct Draft {
    std::map<std::string, Topic> topics;
    absl::flat_hash_map<TopicId, std::string> names;
    std::vector<std::string> unsynced_paths;
  };

  absl::Status Stage(const LocalTopic& wanted, Draft& draft);
  absl::Status Stage(const EpochBump& bump, Draft& draft) const;
  absl::Status Commit(Draft draft, LastClose last_close = {});
  WritePolicy PolicyOf(const Topic& topic) const;
  void Publish(Topic topic, LastClose last_close);
  absl::Status FinishDeletion(const std::string& name);

  Environment& environment_;
  KeyedFile& file_;
  const state::Catalog& catalog_;
  DiskLogs& logs_;
  // Those whose directories are not known to be gone.
  std::map<std::string, Topic> deleted_;

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Topic>> by_name_;
  absl::flat_hash_map<TopicId, std::shared_ptr<const Topic>> by_id_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_TOPIC_REGISTRY_H_
