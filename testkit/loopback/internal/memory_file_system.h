// Files in memory that know what has been synced, and lose the rest on demand.
#ifndef KMIRROR_TESTKIT_LOOPBACK_INTERNAL_MEMORY_FILE_SYSTEM_H_
#define KMIRROR_TESTKIT_LOOPBACK_INTERNAL_MEMORY_FILE_SYSTEM_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "kmirror/adapters/disk/internal/files/file_system.h"

namespace kmirror::disk {

// Paths are absolute.
class MemoryFileSystem final : public FileSystem {
 public:
  // What a crash does to whatever was not synced.
  enum class Loss {
    kNothing,  // Only the process died.
    kEverything,
    // Each name and each block of a file goes its own way, and a file may end anywhere.
    kAnything,
  };

  // Called before each call that changes or syncs something, with its name, such as "Write". An
  // error fails that call: a write then stores half of its bytes, unless the error says
  // "Read-only".
  using Hook = std::function<absl::Status(const std::string& call, const std::string& path)>;

  MemoryFileSystem();

  // Only while no call is in progress.
  void SetHook(Hook hook) { hook_ = std::move(hook); }
  // The files as a crash now would leave them.
  std::shared_ptr<MemoryFileSystem> AfterCrash(Loss loss, uint64_t seed = 0) const;
  // Every file's bytes, by its path.
  std::map<std::string, std::string> Contents() const;

  absl::Status Read(const std::string& path, uint64_t position, absl::Span<char> bytes) override;
  absl::StatusOr<FileInfo> Stat(const std::string& path) override;
  absl::StatusOr<std::vector<std::string>> List(const std::string& path) override;
  // Half of the machine's memory, since a byte that is synced is held twice, less the files' sizes.
  absl::StatusOr<int64_t> FreeBytes(const std::string& path) override;
  absl::Status Create(const std::string& path) override;
  absl::Status Write(const std::string& path, uint64_t position, const absl::Cord& bytes) override;
  absl::Status Truncate(const std::string& path, uint64_t size) override;
  absl::Status MakeDirectory(const std::string& path) override;
  absl::Status Remove(const std::string& path) override;
  absl::Status Rename(const std::string& from, const std::string& to) override;
  absl::Status Link(const std::string& from, const std::string& to) override;
  absl::Status Sync(const std::string& path) override;
  absl::StatusOr<std::unique_ptr<Lock>> TakeLock(const std::string& path) override;

 private:
  struct Node;
  class Crash;

  absl::Status SyncVolumeOnce(const std::string& path) override;
  absl::Status Before(const std::string& call, const std::string& path) const;
  absl::StatusOr<std::shared_ptr<Node>> Find(const std::string& path) const;
  // A null `node` removes the name.
  absl::Status Name(const std::string& path, std::shared_ptr<Node> node);

  Hook hook_;
  mutable std::mutex mutex_;
  std::shared_ptr<Node> root_;
  std::map<std::string, std::weak_ptr<void>> locks_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_TESTKIT_LOOPBACK_INTERNAL_MEMORY_FILE_SYSTEM_H_
