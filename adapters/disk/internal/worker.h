// A thread that does blocking work, one task at a time.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_WORKER_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_WORKER_H_

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kmirror/host.h"

namespace kmirror::disk {

absl::Status ClosedError();

class Worker final : public Executor {
 public:
  Worker();
  ~Worker() override { Stop(); }

  // Runs `task(true)` in its turn, or `task(false)` at once if the worker has been told to stop.
  void Submit(absl::AnyInvocable<void(bool running) &&> task);

  // Completes `done` with what `work()` returns.
  template <typename T, typename Work>
  void Call(Callback<T> done, Work work) {
    Submit([done = std::move(done), work = std::move(work)](bool running) mutable {
      std::move(done)(running ? Result<T>(work()) : Result<T>(ClosedError()));
    });
  }

  // As Call(), for a caller that may block.
  absl::Status Await(absl::FunctionRef<absl::Status()> work);

  // Returns once the tasks so far have run, with those that they post.
  void Stop();

  void Post(Task task) override;
  void PostAfter(absl::Duration delay, Task task) override;
  absl::Time Now() override;
  absl::Duration Uptime() override;

 private:
  using Clock = std::chrono::steady_clock;

  void Run();
  // Waits for tasks. None means stop.
  void TakeTasks(std::vector<Task>& tasks);

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Task> queue_;
  bool stopping_ = false;
  std::thread::id own_thread_;
  // Only for the worker's thread.
  std::multimap<Clock::time_point, Task> timers_;
  std::thread thread_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_WORKER_H_
