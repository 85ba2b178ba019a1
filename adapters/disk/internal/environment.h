// What every part of a store shares.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_ENVIRONMENT_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_ENVIRONMENT_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/adapters/disk/internal/files/file_system.h"

namespace kmirror::disk {

// Safe from any thread.
class Environment {
 public:
  Environment(DiskOptions options, std::shared_ptr<FileSystem> files)
      : options_(std::move(options)), files_(std::move(files)) {}

  const DiskOptions& options() const { return options_; }
  const std::string& root() const { return options_.directory; }
  FileSystem& files() const { return *files_; }
  Listener& listener() const { return *listener_; }

  // Warnings wait for a listener.
  void Warn(std::string message) {
    const std::lock_guard lock(mutex_);
    if (listener_ == &nobody_) {
      warnings_.push_back(std::move(message));
    } else {
      listener().OnWarning(message);
    }
  }

  void SetListener(Listener* listener) {
    const std::lock_guard lock(mutex_);
    listener_ = listener;
    for (const std::string& message : std::exchange(warnings_, {})) listener->OnWarning(message);
  }

 private:
  const DiskOptions options_;
  const std::shared_ptr<FileSystem> files_;
  Listener nobody_;
  std::atomic<Listener*> listener_ = &nobody_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_ENVIRONMENT_H_
