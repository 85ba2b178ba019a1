// Lets the changes to many logs share their syncs.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_SYNC_GROUP_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_SYNC_GROUP_H_

#include <vector>

#include "kmirror/adapters/disk/internal/files/file_system.h"
#include "kmirror/adapters/disk/internal/log/log.h"
#include "kmirror/host.h"

namespace kmirror::disk {

class SyncGroup {
 public:
  bool empty() const { return jobs_.empty(); }

  // REQUIRES: there is at least one step, and `log` lives until Run().
  void Add(Log& log, Log::Steps steps, Callback<void> done);

  // Takes the first step of every job, syncs what they name, takes every second step, and so on.
  void Run(FileSystem& files);

 private:
  struct Job {
    Log* log = nullptr;
    Log::Steps steps;
    // Null once it has been called.
    Callback<void> done;
  };

  std::vector<Job> jobs_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_SYNC_GROUP_H_
