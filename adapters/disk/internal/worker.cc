#include "kmirror/adapters/disk/internal/worker.h"

#include <optional>

#include "absl/time/clock.h"
#include "kmirror/wire/error_code.h"

namespace kmirror::disk {

absl::Status ClosedError() {
  return KafkaError(ErrorCode::kNotLeaderOrFollower, "the store is closed");
}

Worker::Worker() : thread_([this] { Run(); }) {}

void Worker::Submit(absl::AnyInvocable<void(bool) &&> task) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    return std::move(task)(false);
  }
  queue_.emplace_back([task = std::move(task)]() mutable { std::move(task)(true); });
  lock.unlock();
  wake_.notify_one();
}

absl::Status Worker::Await(absl::FunctionRef<absl::Status()> work) {
  std::mutex mutex;
  std::condition_variable finished;
  std::optional<absl::Status> result;
  Call<void>(
      [&](absl::Status status) {
        const std::lock_guard lock(mutex);
        result = std::move(status);
        finished.notify_one();
      },
      work);
  std::unique_lock lock(mutex);
  finished.wait(lock, [&] { return result.has_value(); });
  return *result;
}

void Worker::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void Worker::Post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    if (stopping_ && std::this_thread::get_id() != own_thread_) return;
    queue_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void Worker::PostAfter(absl::Duration delay, Task task) {
  timers_.emplace(Clock::now() + absl::ToChronoNanoseconds(delay), std::move(task));
}

absl::Time Worker::Now() { return absl::Now(); }

absl::Duration Worker::Uptime() { return absl::FromChrono(Clock::now().time_since_epoch()); }

void Worker::Run() {
  std::vector<Task> tasks;
  for (TakeTasks(tasks); !tasks.empty(); TakeTasks(tasks)) {
    // Each is destroyed as it ends, which frees the buffer that it wrote.
    for (Task& task : tasks) std::exchange(task, nullptr)();
    tasks.clear();
  }
}

void Worker::TakeTasks(std::vector<Task>& tasks) {
  std::unique_lock lock(mutex_);
  const auto ready = [this] { return stopping_ || !queue_.empty(); };
  if (timers_.empty()) {
    wake_.wait(lock, ready);
  } else {
    wake_.wait_until(lock, timers_.begin()->first, ready);
  }
  tasks.swap(queue_);
  while (!timers_.empty() && timers_.begin()->first <= Clock::now()) {
    tasks.push_back(std::move(timers_.extract(timers_.begin()).mapped()));
  }
  own_thread_ = tasks.empty() ? std::thread::id() : std::this_thread::get_id();
}

}  // namespace kmirror::disk
