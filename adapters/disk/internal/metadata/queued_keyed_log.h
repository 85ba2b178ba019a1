// A KeyedFile behind a queue, which turns the writes that wait together into one.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_QUEUED_KEYED_LOG_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_QUEUED_KEYED_LOG_H_

#include <algorithm>
#include <iterator>
#include <mutex>
#include <utility>
#include <vector>

#include "kmirror/adapters/disk/internal/metadata/keyed_file.h"
#include "kmirror/adapters/disk/internal/worker.h"
#include "kmirror/adapters/disk/keyed_log.h"

namespace kmirror::disk {

class QueuedKeyedLog final : public KeyedLog {
 public:
  QueuedKeyedLog(KeyedFile file, Worker& worker) : worker_(worker), file_(std::move(file)) {}

  Entries Load() const override {
    const std::lock_guard lock(file_mutex_);
    return file_.entries();
  }

  void Write(std::vector<StateEntry> entries, Callback<void> done) override {
    const size_t weight = WeightOf(entries);
    if (weight > kKeyedWriteBytesMax) {
      return std::move(done)(absl::InvalidArgumentError("a write may hold at most 32 MiB"));
    }
    worker_.Submit(
        [this, weight, entries = std::move(entries), done = std::move(done)](bool running) mutable {
          if (!running) return std::move(done)(ClosedError());
          if (weight_ + weight > kKeyedWriteBytesMax) Flush();
          if (waiting_.empty()) worker_.Post([this] { Flush(); });
          std::ranges::move(entries, std::back_inserter(entries_));
          weight_ += weight;
          waiting_.push_back(std::move(done));
        });
  }

 private:
  void Flush() {
    std::unique_lock lock(file_mutex_);
    const absl::Status status = file_.Write(std::exchange(entries_, {}));
    lock.unlock();
    weight_ = 0;
    for (Callback<void>& done : std::exchange(waiting_, {})) std::move(done)(status);
  }

  Worker& worker_;
  mutable std::mutex file_mutex_;
  KeyedFile file_;

  // Only for the worker's thread.
  std::vector<StateEntry> entries_;
  size_t weight_ = 0;
  std::vector<Callback<void>> waiting_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_QUEUED_KEYED_LOG_H_
