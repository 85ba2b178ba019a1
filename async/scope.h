// Brings completions and timers back to their owner, on its executor, only while it lives.
#ifndef KMIRROR_ASYNC_SCOPE_H_
#define KMIRROR_ASYNC_SCOPE_H_

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kmirror/async/instant.h"
#include "kmirror/async/task.h"
#include "kmirror/host.h"

namespace kmirror::internal {

// Work on more of them is cut into several tasks, so that it holds up no fetch.
inline constexpr size_t kPartitionsPerTask = 1000;

// The R of a method whose last parameter is an AnyInvocable<void(R) &&>.
template <typename Method>
struct MethodResult;

template <typename R>
struct MethodResult<absl::AnyInvocable<void(R) &&>> {
  using Type = R;
};

template <typename Interface, typename... Parameters>
struct MethodResult<void (Interface::*)(Parameters...)>
    : MethodResult<std::tuple_element_t<sizeof...(Parameters) - 1, std::tuple<Parameters...>>> {};

// A member of the object whose `this` its functions capture.
class Scope {
 public:
  explicit Scope(std::shared_ptr<Executor> executor) : executor_(std::move(executor)) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  // A callback, safe on any thread and at any time, that posts `function(result)`.
  template <typename R, typename Function>
  absl::AnyInvocable<void(R) &&> Bind(Function function) const {
    return [executor = executor_, alive = std::weak_ptr(alive_),
            function = std::move(function)](R result) mutable {
      executor->Post([alive = std::move(alive), function = std::move(function),
                      result = std::move(result)]() mutable {
        if (!alive.expired()) function(std::move(result));
      });
    };
  }

  // Calls a method of a host interface, and gives its result to a coroutine:
  //
  //   CO_ASSIGN(auto cluster, scope_.Call(source, &SourceClient::DescribeCluster, request));
  //
  // It moves from the arguments. They must be named variables, since g++ 12 destroys an aggregate
  // twice if it is a temporary inside co_await.
  template <typename Interface, typename Method, typename... Arguments>
  auto Call(Interface& callee, Method method, Arguments&... arguments) const {
    using R = typename MethodResult<Method>::Type;
    Promise<R> promise;
    (callee.*method)(std::move(arguments)...,
                     Bind<R>([promise](R result) { promise.Set(std::move(result)); }));
    return promise.future();
  }

  // A function, for use on the executor, that does nothing once the owner is gone.
  template <typename Function>
  auto WhileAlive(Function function) const {
    return [alive = std::weak_ptr(alive_),
            function = std::move(function)](auto&&... arguments) mutable {
      if (!alive.expired()) std::move(function)(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  void Post(Executor::Task task) const { executor_->Post(WhileAlive(std::move(task))); }

  void PostAfter(absl::Duration delay, Executor::Task task) const {
    executor_->PostAfter(delay, WhileAlive(std::move(task)));
  }

  // Always gives OK.
  Future<absl::Status> Sleep(absl::Duration delay) const {
    Promise<absl::Status> promise;
    PostAfter(delay, [promise] { promise.Set(absl::OkStatus()); });
    return promise.future();
  }

  // Lets the tasks that are ready run first. Always gives OK.
  Future<absl::Status> Yield() const {
    Promise<absl::Status> promise;
    Post([promise] { promise.Set(absl::OkStatus()); });
    return promise.future();
  }

  Instant Now() const { return Instant::Now(*executor_); }
  absl::Time WallTime() const { return executor_->Now(); }
  absl::Time WallTime(Instant then) const { return then.WallTime(*executor_); }

 private:
  std::shared_ptr<Executor> executor_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace kmirror::internal

#endif  // KMIRROR_ASYNC_SCOPE_H_
