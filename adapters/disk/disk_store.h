// The storage of a single-node broker, in one directory. docs/stored-formats.md describes its
// files.
#ifndef KMIRROR_ADAPTERS_DISK_DISK_STORE_H_
#define KMIRROR_ADAPTERS_DISK_DISK_STORE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kmirror/adapters/disk/keyed_log.h"
#include "kmirror/adapters/disk/node_metadata.h"
#include "kmirror/adapters/disk/partition_logs.h"
#include "kmirror/host.h"
#include "kmirror/state/catalog.h"
#include "kmirror/wire/types.h"

namespace kmirror::disk {

// Hears of a store's changes, on the store's threads, and so must not block. The first three are
// called one at a time, in the order that the Engine's methods of the same names ask for.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual void OnCatalogChange(const state::CatalogChange& /*change*/) {}
  virtual void OnLeadership(const Leadership& /*leadership*/) {}
  virtual void OnLeadershipLost(const TopicPartition& /*partition*/) {}

  // A log's start or end has moved: time to look again for a fetch that waits.
  virtual void OnLogChange(const TopicPartition& /*partition*/) {}

  // For the operator: recovery has dropped a torn write, say, or a partition cannot be read.
  virtual void OnWarning(const std::string& /*message*/) {}
};

struct DiskOptions {
  // Created if it is missing.
  std::string directory;
  // For a new directory; random if empty. A directory that has another id is refused.
  std::string cluster_id;
  // A segment is larger only if it is a single batch. Below 2 GiB.
  uint32_t segment_bytes = uint32_t{1} << 30;
  // The offset index has an entry for a batch after each so many bytes.
  uint32_t index_interval_bytes = 4096;
  // The threads that share the partitions, from 1 to 64. Metadata has one more.
  int log_threads = 2;
  // The files that were used last stay open. Each thread may hold one more.
  size_t open_files_max = 256;
};

//   auto store = DiskStore::Open({.directory = "data"});
//   Engine engine({.log_store = &(*store)->logs(), .metadata_log = &(*store)->metadata(), ...,
//                  .capabilities = {.holds_cleanup = true}});
//   (*store)->Start(&listener);  // Which passes what it hears on to the engine.
//   ...
//   (*store)->Close();           // Before the listener and the engine go.
//
// Only the library implements this class and those that it hands out: a later release may add
// methods to them.
//
// Open(), OpenKeyedLog(), Start() and Close() block: never call them from a callback of the store.
class DiskStore {
 public:
  // Locks the directory, recovers its logs, and raises every leader epoch. It refuses a directory
  // that is in use, or whose metadata is corrupt or of a newer format. A partition that cannot be
  // read fails only its own calls.
  static absl::StatusOr<std::unique_ptr<DiskStore>> Open(DiskOptions options);

  // Closes the store.
  virtual ~DiskStore() = default;

  virtual const std::string& cluster_id() const = 0;
  virtual PartitionLogs& logs() = 0;
  virtual NodeMetadata& metadata() = 0;

  // The keyed log of this name, which follows the rule for topic names. The store owns it.
  virtual absl::StatusOr<KeyedLog*> OpenKeyedLog(const std::string& name) = 0;

  // The bytes that are free on the directory's volume, for SyncTarget::DescribeFreeSpace(). Safe
  // from any thread.
  virtual void DescribeFreeSpace(Callback<int64_t> done) = 0;

  // Tells `listener` of the warnings so far, the catalog's snapshot and every leadership before it
  // returns, and then of each change, until Close(). Call it at most once.
  virtual void Start(Listener* listener) = 0;

  // Finishes the calls made so far, syncs the logs, so that the next Open() need not read them, and
  // unlocks the directory. Later calls complete at once, as retriable. Safe to repeat.
  virtual absl::Status Close() = 0;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_DISK_STORE_H_
