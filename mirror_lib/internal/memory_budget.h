#ifndef KMIRROR_INTERNAL_MEMORY_BUDGET_H_
#define KMIRROR_INTERNAL_MEMORY_BUDGET_H_

// Bounds the fetched bytes that one engine has on their way to the log.
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "kmirror/host.h"
#include "kmirror/internal/scope.h"

namespace kmirror::internal {

class MemoryBudget {
 public:
  // One response's buffer. It counts until the last append that shares it completes.
  struct Pin {
    size_t bytes = 0;
    int holders = 1;
  };

  MemoryBudget(std::shared_ptr<Executor> executor, size_t bytes)
      : scope_(std::move(executor)), total_(bytes) {}

  size_t total() const { return total_; }
  size_t available() const { return used_ < total_ ? total_ - used_ : 0; }

  // Never refuses: a response can be larger than was asked for. The caller is its first holder.
  std::shared_ptr<Pin> Take(size_t bytes) {
    used_ += bytes;
    return std::make_shared<Pin>(Pin{bytes});
  }

  void Release(Pin& pin) {
    if (--pin.holders > 0) return;
    used_ -= pin.bytes;
    for (Callback<void>& waiter : std::exchange(waiters_, {})) std::move(waiter)(absl::OkStatus());
  }

  // A callback that holds `pin` until it is called, whatever has become of its maker by then.
  template <typename T, typename Function>
  Callback<T> Holding(std::shared_ptr<Pin> pin, Function function) {
    ++pin->holders;
    return scope_.Bind<Result<T>>(
        [this, pin = std::move(pin), function = std::move(function)](Result<T> result) mutable {
          Release(*pin);
          function(std::move(result));
        });
  }

  // Calls `waiter` when bytes are next freed, after those who waited before it.
  void Await(Callback<void> waiter) { waiters_.push_back(std::move(waiter)); }

 private:
  Scope scope_;
  size_t total_;
  size_t used_ = 0;
  std::vector<Callback<void>> waiters_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_MEMORY_BUDGET_H_
