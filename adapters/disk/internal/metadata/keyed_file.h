// A durable map, stored as a compacted log of one segment. Every method blocks.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_KEYED_FILE_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_KEYED_FILE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/adapters/disk/keyed_log.h"
#include "kmirror/coordinator.h"

namespace kmirror::disk {

// What counts against kKeyedWriteBytesMax.
size_t WeightOf(const std::vector<StateEntry>& entries);

// Each write is one batch, and is synced before the next. So only the last can be torn, and damage
// anywhere else is corruption.
class KeyedFile {
 public:
  // Makes an empty one unless there is one, and syncs it.
  static absl::Status Create(Environment& environment, const std::string& directory);
  // Changes no file.
  static absl::StatusOr<KeyedFile> Open(Environment& environment, const std::string& directory);

  const std::string& path() const { return path_; }
  const KeyedLog::Entries& entries() const { return entries_; }
  // After a failed sync nobody knows what the file holds, and it takes no more writes.
  const absl::Status& failure() const { return failure_; }

  // All or nothing, with the kinds of error of host.h.
  absl::Status Write(std::vector<StateEntry> entries);
  // Rewrites the file without the values that have been replaced.
  absl::Status Compact();

 private:
  KeyedFile(Environment& environment, std::string path)
      : environment_(&environment), path_(std::move(path)) {}

  FileSystem& files() const { return environment_->files(); }
  absl::Status Replay();
  absl::Status CheckTorn(uint64_t file_size, const absl::Status& defect) const;
  absl::Status Store(std::string batch);
  absl::Status Fail(const absl::Status& cause);
  void Apply(std::string key, std::optional<std::string> value);

  Environment* environment_;
  std::string path_;
  // A random number in each batch's header, which tells the file's own batches from values that
  // look like one.
  ProducerId mark_;
  KeyedLog::Entries entries_;
  uint64_t live_bytes_ = 0;
  uint64_t size_ = 0;
  Offset end_{0};
  // The file goes on beyond `size_`.
  bool torn_ = false;
  absl::Status failure_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_KEYED_FILE_H_
