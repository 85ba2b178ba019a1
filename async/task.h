// Coroutines for work of several steps. A task and all that it awaits run on one thread.
#ifndef KMIRROR_ASYNC_TASK_H_
#define KMIRROR_ASYNC_TASK_H_

#include <coroutine>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace kmirror::internal {

// A coroutine that gives a T or an error. It begins when it is awaited or started. Destroying the
// Task cancels it where it waits, with everything that it awaits, so an action never outlives its
// owner. It must not be destroyed while it is running.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  using Result = std::conditional_t<std::is_void_v<T>, absl::Status, absl::StatusOr<T>>;

  struct promise_type {
    struct End : std::suspend_always {
      // A coroutine that does not wait at its end frees its own frame.
      bool await_ready() const noexcept { return frees_itself; }
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().caller;
      }

      bool frees_itself = false;
    };

    Task get_return_object() {
      return Task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_always initial_suspend() { return {}; }
    End final_suspend() noexcept {
      if (runner != nullptr) runner->handle_ = nullptr;
      return {{}, runner != nullptr};
    }
    void return_value(Result value) { result.emplace(std::move(value)); }
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    // The Task whose Run() began it, if any.
    Task* runner = nullptr;
    std::optional<Result> result;
  };

  Task() = default;
  Task(Task&& other) noexcept { Adopt(other); }
  Task& operator=(Task other) noexcept {
    const Task cancelled(std::move(*this));
    Adopt(other);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // Runs a task that nobody awaits, up to its first wait. Its result is dropped.
  void Start() { handle_.resume(); }
  // Cancels this task, and starts `next` in its place. Its frame and its arguments are freed as
  // soon as it ends, so an owner at rest keeps nothing.
  void Run(Task next) {
    *this = std::move(next);
    handle_.promise().runner = this;
    Start();
  }
  bool running() const { return handle_ && !handle_.done(); }

  bool await_ready() const { return false; }
  // A task that ends without waiting returns here, and does not resume its caller. Unless g++
  // optimises, that would deepen the stack with each turn of the caller's loop.
  bool await_suspend(std::coroutine_handle<> caller) {
    handle_.resume();
    if (handle_.done()) return false;
    handle_.promise().caller = caller;
    return true;
  }
  Result await_resume() { return *std::move(handle_.promise().result); }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  void Adopt(Task& other) {
    handle_ = std::exchange(other.handle_, nullptr);
    if (handle_ && handle_.promise().runner != nullptr) handle_.promise().runner = this;
  }

  std::coroutine_handle<promise_type> handle_;
};

template <typename R>
struct FutureSlot {
  std::optional<R> result;
  std::coroutine_handle<> waiter;
};

// The result, of type R, of something that is under way. Await it at most once.
template <typename R>
class [[nodiscard]] Future {
 public:
  explicit Future(std::shared_ptr<FutureSlot<R>> slot) : slot_(std::move(slot)) {}
  Future(Future&&) noexcept = default;
  Future& operator=(Future&&) = delete;
  ~Future() {
    if (slot_) slot_->waiter = nullptr;
  }

  bool await_ready() const { return slot_->result.has_value(); }
  void await_suspend(std::coroutine_handle<> waiter) { slot_->waiter = waiter; }
  R await_resume() { return *std::move(slot_->result); }

 private:
  std::shared_ptr<FutureSlot<R>> slot_;
};

// The other end of a Future.
template <typename R>
class Promise {
 public:
  Future<R> future() const { return Future<R>(slot_); }

  // Nobody holds the future any more.
  bool abandoned() const { return slot_.use_count() == 1; }

  // Resumes the waiter, if it is still there, before returning.
  void Set(R result) const {
    const std::shared_ptr<FutureSlot<R>> slot = slot_;
    slot->result.emplace(std::move(result));
    if (slot->waiter) std::exchange(slot->waiter, nullptr).resume();
  }

 private:
  std::shared_ptr<FutureSlot<R>> slot_ = std::make_shared<FutureSlot<R>>();
};

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

}  // namespace kmirror::internal

// Awaits a Task or a Future, and ends the coroutine with its error if it has one.
//
// Never build an aggregate inside the awaited expression: g++ 12 destroys it twice. Name it first.
// NOLINTBEGIN(bugprone-macro-parentheses): they declare variables.
#define CO_TRY(awaitable) CO_ASSIGN_AS(KMIRROR_UNIQUE_NAME(__LINE__), awaitable)

// The same, and moves the value into `target`, which may be a declaration.
#define CO_ASSIGN(target, awaitable)                      \
  CO_ASSIGN_AS(KMIRROR_UNIQUE_NAME(__LINE__), awaitable); \
  target = *std::move(KMIRROR_UNIQUE_NAME(__LINE__))

#define CO_ASSIGN_AS(name, awaitable) \
  auto name = co_await (awaitable);   \
  if (!(name).ok()) co_return ::kmirror::internal::StatusOf(name)
#define KMIRROR_UNIQUE_NAME(line) KMIRROR_UNIQUE_NAME_AT(line)
#define KMIRROR_UNIQUE_NAME_AT(line) awaited_at_line_##line
// NOLINTEND(bugprone-macro-parentheses)

#endif  // KMIRROR_ASYNC_TASK_H_
