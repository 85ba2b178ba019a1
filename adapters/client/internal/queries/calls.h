#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CALLS_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CALLS_H_

// Runs coroutines for callers that gave a callback.
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "kmirror/adapters/client/internal/connection/io.h"
#include "kmirror/async/scope.h"

namespace kmirror::client::internal {

// Each callback is called exactly once, and never while a coroutine is running, so it may make
// more calls or destroy the client.
class Calls {
 public:
  using Id = uint64_t;

  explicit Calls(std::shared_ptr<Executor> executor) : scope_(std::move(executor)) {}

  ~Calls() {
    for (auto& [id, call] : std::exchange(calls_, {})) {
      std::move(call.finish)(RetriableError("the source client was closed"));
    }
  }

  template <typename T>
  Id Start(Task<T> work, Callback<T> done) {
    const Id id = ++last_id_;
    auto result = std::make_shared<std::optional<Result<T>>>();
    Call& call = calls_[id];
    call.finish = [result, done = std::move(done)](const absl::Status& failure) mutable {
      std::move(done)(failure.ok() ? std::move(**result) : Result<T>(failure));
    };
    call.task = Run(id, std::move(work), std::move(result));
    call.task.Start();
    return id;
  }

  bool Has(Id id) const { return calls_.contains(id); }

  // Stops the call's coroutine at once, if it has not finished, and fails it soon.
  void Cancel(Id id, absl::Status why) {
    const auto found = calls_.find(id);
    if (found == calls_.end() || !found->second.task.running()) return;
    found->second.task = {};
    FinishSoon(id, std::move(why));
  }

 private:
  struct Call {
    Task<> task;
    // Given OK, it passes the task's result on.
    absl::AnyInvocable<void(const absl::Status&) &&> finish;
  };

  template <typename T>
  Task<> Run(Id id, Task<T> work, std::shared_ptr<std::optional<Result<T>>> result) {
    result->emplace(co_await std::move(work));
    FinishSoon(id, absl::OkStatus());
    co_return absl::OkStatus();
  }

  void FinishSoon(Id id, absl::Status failure) {
    scope_.Post([this, id, failure = std::move(failure)] {
      auto finish = std::move(calls_.at(id).finish);
      calls_.erase(id);
      std::move(finish)(failure);
    });
  }

  kmirror::internal::Scope scope_;
  Id last_id_ = 0;
  std::map<Id, Call> calls_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CALLS_H_
