#include "kmirror/adapters/disk/internal/log/sync_group.h"

#include <cstddef>
#include <optional>
#include <utility>

#include "kmirror/adapters/disk/internal/files/files.h"

namespace kmirror::disk {

void SyncGroup::Add(Log& log, Log::Steps steps, Callback<void> done) {
  jobs_.push_back({&log, std::move(steps), std::move(done)});
}

void SyncGroup::Run(FileSystem& files) {
  std::vector<Job> jobs = std::exchange(jobs_, {});
  for (size_t step = 0; !jobs.empty(); ++step) {
    std::vector<std::pair<Job*, Paths>> waiting;
    size_t path_count = 0;
    for (Job& job : jobs) {
      Paths unsynced;
      const absl::Status status = job.steps[step](unsynced);
      if (!status.ok() || step + 1 == job.steps.size()) {
        std::exchange(job.done, nullptr)(status);
      } else if (!unsynced.empty()) {
        path_count += unsynced.size();
        waiting.emplace_back(&job, std::move(unsynced));
      }
    }
    // A volume's failure may be any log's. A file's fails only its own.
    std::optional<absl::Status> volume;
    if (path_count > kSeparateSyncsMax) volume = files.SyncVolume(waiting.front().second.front());
    for (const auto& [job, paths] : waiting) {
      const absl::Status synced = volume ? *volume : SyncAll(files, paths);
      if (!synced.ok()) std::exchange(job->done, nullptr)(job->log->OnSyncFailed(synced));
    }
    std::erase_if(jobs, [](const Job& job) { return job.done == nullptr; });
  }
}

}  // namespace kmirror::disk
