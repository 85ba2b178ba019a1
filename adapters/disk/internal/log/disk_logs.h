// Shares the partitions out among threads, and guards each log with its fences and write gate.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_DISK_LOGS_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_DISK_LOGS_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/adapters/disk/internal/log/log.h"
#include "kmirror/adapters/disk/node_metadata.h"
#include "kmirror/adapters/disk/partition_logs.h"
#include "kmirror/state/guard.h"

namespace kmirror::disk {

// What the catalog says of a topic's writes.
struct WritePolicy {
  bool in_catalog = false;
  state::WriteGuard guard;
};

// What the store's metadata may do with the logs.
class DiskLogs : public PartitionLogs {
 public:
  static std::unique_ptr<DiskLogs> Create(Environment& environment);

  // Adds a topic, or takes its new partitions, epochs and gate. Every later call sees that.
  virtual void Update(std::shared_ptr<const Topic> topic, WritePolicy policy,
                      LastClose last_close = {}) = 0;

  // These block until every earlier call has taken effect.
  virtual void Drain() = 0;
  virtual void Forget(const std::string& topic) = 0;

  // Ends all calls, and checkpoints and syncs every log. Returns the partitions that were offline
  // all along, and fails if another could not be synced.
  virtual absl::StatusOr<std::vector<std::string>> Close() = 0;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_DISK_LOGS_H_
