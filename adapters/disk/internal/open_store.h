#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_OPEN_STORE_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_OPEN_STORE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/adapters/disk/internal/files/file_system.h"

namespace kmirror::disk {

// DiskStore::Open(), on any file system.
absl::StatusOr<std::unique_ptr<DiskStore>> OpenStore(DiskOptions options,
                                                     std::shared_ptr<FileSystem> files);

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_OPEN_STORE_H_
