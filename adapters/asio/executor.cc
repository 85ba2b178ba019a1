#include "kmirror/adapters/asio/executor.h"

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <deque>
#include <mutex>
#include <utility>

#include "absl/time/clock.h"

namespace kmirror {
namespace {

class AsioExecutor final : public Executor {
 public:
  explicit AsioExecutor(asio::io_context& loop) : loop_(&loop) {}

  void Post(Task task) override {
    const std::lock_guard lock(mutex_);
    if (loop_ == nullptr) return;
    // Asio lets another thread's post overtake one from the loop's own, so the order is kept here.
    tasks_.push_back(std::move(task));
    asio::post(*loop_, [this] { TakeOldest()(); });
  }

  void PostAfter(absl::Duration delay, Task task) override {
    constexpr absl::Duration kCentury = absl::Hours(24 * 36525);
    const std::lock_guard lock(mutex_);
    if (loop_ == nullptr) return;
    auto timer = std::make_unique<asio::steady_timer>(
        *loop_, absl::ToChronoNanoseconds(std::clamp(delay, absl::ZeroDuration(), kCentury)));
    asio::steady_timer& pending = *timer;
    pending.async_wait([timer = std::move(timer), task = std::move(task)](std::error_code) mutable {
      std::move(task)();
    });
  }

  absl::Time Now() override { return absl::Now(); }
  absl::Duration Uptime() override {
    return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
  }

  void Detach() {
    // Outlives the lock, since a task that is dropped may post another.
    std::deque<Task> dropped;
    const std::lock_guard lock(mutex_);
    loop_ = nullptr;
    dropped.swap(tasks_);
  }

 private:
  Task TakeOldest() {
    const std::lock_guard lock(mutex_);
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  asio::io_context* loop_;
  std::deque<Task> tasks_;
};

// Asio shuts a loop's services down as it destroys the loop, which is how the executor learns.
class ExecutorService final : public asio::io_context::service {
 public:
  static inline asio::io_context::id id;

  explicit ExecutorService(asio::io_context& loop)
      : service(loop), executor_(std::make_shared<AsioExecutor>(loop)) {}

  std::shared_ptr<Executor> executor() const { return executor_; }

 private:
  void shutdown() override { executor_->Detach(); }

  std::shared_ptr<AsioExecutor> executor_;
};

}  // namespace

std::shared_ptr<Executor> MakeAsioExecutor(asio::io_context& loop) {
  // Services are shut down newest first. The timers' must be older than ours, or a task that it
  // drops could still set a timer.
  const asio::steady_timer registers_its_service(loop);
  return asio::use_service<ExecutorService>(loop).executor();
}

}  // namespace kmirror
