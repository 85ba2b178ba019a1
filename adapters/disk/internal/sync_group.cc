#include "kmirror/adapters/disk/internal/sync_group.h"

#include <cstddef>
#include <utility>

#include "kmirror/adapters/disk/internal/files.h"

namespace kmirror::disk {

void SyncGroup::Add(Log& log, Log::Steps steps, Callback<void> done) {
  jobs_.push_back({&log, std::move(steps), std::move(done)});
}

void SyncGroup::Run(FileSystem& files) {
  std::vector<Job> jobs = std::exchange(jobs_, {});
  for (size_t step = 0; !jobs.empty(); ++step) {
    Paths unsynced;
    std::vector<Job*> waiting;
    for (Job& job : jobs) {
      const size_t named_before = unsynced.size();
      const absl::Status status = job.steps[step](unsynced);
      if (!status.ok() || step + 1 == job.steps.size()) {
        std::exchange(job.done, nullptr)(status);
      } else if (unsynced.size() > named_before) {
        waiting.push_back(&job);
      }
    }
    if (const absl::Status synced = SyncAll(files, unsynced); !synced.ok()) {
      for (Job* job : waiting) std::exchange(job->done, nullptr)(job->log->OnSyncFailed(synced));
    }
    std::erase_if(jobs, [](const Job& job) { return job.done == nullptr; });
  }
}

}  // namespace kmirror::disk
