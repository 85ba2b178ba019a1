// The files under a DiskStore. A test may put a layer of its own here, one that fails or forgets.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FILE_SYSTEM_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FILE_SYSTEM_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/types/span.h"

namespace kmirror::disk {

struct FileInfo {
  uint64_t size = 0;
  // How many names it has.
  uint64_t links = 1;
};

// Every method blocks, and is safe from any thread while no two work on the same file.
//
// Nothing is durable before it is synced: a file's bytes with the file, and a name, or its removal,
// with the directory that holds it.
//
// An error names the path and the cause. Its kind is kNotFound for a missing path, kDataLoss for a
// failed sync, which must not be tried again, and otherwise kUnavailable.
class FileSystem {
 public:
  // Held until it is destroyed.
  class Lock {
   public:
    virtual ~Lock() = default;
  };

  virtual ~FileSystem() = default;

  // Fills `bytes` from `position` on. A file that is too short is kOutOfRange.
  virtual absl::Status Read(const std::string& path, uint64_t position, absl::Span<char> bytes) = 0;
  virtual absl::StatusOr<FileInfo> Stat(const std::string& path) = 0;
  // The names in a directory, in no order.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& path) = 0;
  // How much more this process may store on the volume that holds `path`.
  virtual absl::StatusOr<int64_t> FreeBytes(const std::string& path) = 0;

  // Makes a new, empty file. One that had the name loses it.
  virtual absl::Status Create(const std::string& path) = 0;
  // A write that fails may have stored some of the bytes.
  virtual absl::Status Write(const std::string& path, uint64_t position,
                             const absl::Cord& bytes) = 0;
  virtual absl::Status Truncate(const std::string& path, uint64_t size) = 0;

  // Succeeds if the directory exists.
  virtual absl::Status MakeDirectory(const std::string& path) = 0;
  // Of a file or an empty directory. Succeeds if there is none.
  virtual absl::Status Remove(const std::string& path) = 0;
  // Of a file, within its directory. Replaces `to` atomically.
  virtual absl::Status Rename(const std::string& from, const std::string& to) = 0;
  // Gives a file a second name.
  virtual absl::Status Link(const std::string& from, const std::string& to) = 0;

  // Of a file or a directory.
  virtual absl::Status Sync(const std::string& path) = 0;
  // Of everything on the volume that holds `path`. The system tells only one caller of a failure,
  // whoever's bytes were lost. So once this has failed, it always does.
  absl::Status SyncVolume(const std::string& path);

  // Takes the lock file `path`, which it creates if need be. kFailedPrecondition if it is held.
  virtual absl::StatusOr<std::unique_ptr<Lock>> TakeLock(const std::string& path) = 0;

 private:
  // One call at a time.
  virtual absl::Status SyncVolumeOnce(const std::string& path) = 0;

  std::mutex volume_mutex_;
  absl::Status volume_failure_;
};

// The operating system's files. What it creates only the owner can read. It keeps the
// `open_files_max` files open that were used last, and each call in progress may hold one more.
// It serves one store, whose lock must be taken before SyncVolume() is called.
std::shared_ptr<FileSystem> NewPosixFileSystem(size_t open_files_max);

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FILE_SYSTEM_H_
