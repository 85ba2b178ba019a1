// Serves a store's metadata from one thread.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_DISK_METADATA_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_DISK_METADATA_H_

#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/adapters/disk/internal/log/disk_logs.h"
#include "kmirror/adapters/disk/internal/worker.h"
#include "kmirror/adapters/disk/node_metadata.h"

namespace kmirror::disk {

// Stop the worker before destroying this. Its own methods block, and are for the worker's thread.
class DiskMetadata : public NodeMetadata {
 public:
  // Makes the files for a new directory. It refuses one that has metadata already.
  static absl::Status Format(Environment& environment);

  // Changes no file.
  static absl::StatusOr<std::unique_ptr<DiskMetadata>> Open(Environment& environment,
                                                            std::shared_ptr<Worker> worker,
                                                            DiskLogs& logs);

  // Raises every leader epoch, and hands the topics to the logs.
  virtual absl::Status TakeOffice(LastClose last_close) = 0;

  // Tells the listener how things stand.
  virtual void Announce() = 0;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_DISK_METADATA_H_
