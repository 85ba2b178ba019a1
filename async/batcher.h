#ifndef KMIRROR_ASYNC_BATCHER_H_
#define KMIRROR_ASYNC_BATCHER_H_

// Gathers many partitions' single requests into few calls.
#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/host.h"

namespace kmirror::internal {

inline constexpr size_t kRequestsPerCallMax = 10'000;

// An answer for each of `count` requests, whatever became of the call that carried them.
template <typename Answer>
std::vector<Answer> AnswerEach(absl::StatusOr<std::vector<Answer>> answers, size_t count) {
  if (answers.ok() && answers->size() != count) {
    answers = OutcomeUnknownError("a call was answered for the wrong number of requests");
  }
  return answers.ok() ? *std::move(answers) : std::vector<Answer>(count, answers.status());
}

// One call is in flight at a time, and whatever is asked meanwhile makes up the next. So requests
// take effect in order, and each is sent after it was made. One whose asker has been cancelled by
// then is not sent.
template <typename Request, typename Value>
class Batcher {
 public:
  using Answers = std::vector<Result<Value>>;
  using Send = absl::AnyInvocable<Task<Answers>(std::vector<Request>)>;

  // `*askers`, if given, is how many are at work that may ask. While some of them have not, a call
  // waits for as long as requests keep coming, up to a second. Without that, a callee that is
  // quicker than the askers' other work would get a call for each of them.
  Batcher(std::shared_ptr<Executor> executor, Send send, const size_t* askers = nullptr)
      : scope_(std::move(executor)), send_(std::move(send)), askers_(askers) {}

  Future<Result<Value>> Ask(Request request) {
    queue_.emplace_back(std::move(request), Reply());
    if (!std::exchange(busy_, true)) scope_.Post([this] { pump_.Run(Pump()); });
    if (lull_ && !IsAnyoneExpected()) {
      scope_.Post([lull = *std::exchange(lull_, std::nullopt)] { lull.Set(absl::OkStatus()); });
    }
    return queue_.back().second.future();
  }

 private:
  using Reply = Promise<Result<Value>>;

  // Requests have stopped coming after a lull, which is short when there are few askers.
  static constexpr absl::Duration kLullPerAsker = absl::Microseconds(100);
  static constexpr absl::Duration kLullMax = absl::Milliseconds(50);
  static constexpr absl::Duration kGatherMax = absl::Seconds(1);

  bool IsAnyoneExpected() const { return queue_.size() < std::min(*askers_, kRequestsPerCallMax); }

  Task<> Gather() {
    absl::Duration waited;
    for (size_t seen = 0; waited < kGatherMax && seen < queue_.size() && IsAnyoneExpected();) {
      seen = queue_.size();
      const absl::Duration lull = std::min(kLullPerAsker * *askers_, kLullMax);
      scope_.PostAfter(lull, [over = lull_.emplace()] { over.Set(absl::OkStatus()); });
      CO_TRY(lull_->future());
      lull_.reset();
      waited += lull;
    }
    co_return absl::OkStatus();
  }

  Task<> Pump() {
    while (!queue_.empty()) {
      if (askers_ != nullptr) {
        CO_TRY(Gather());
      }
      std::vector<Request> requests;
      std::vector<Reply> replies;
      requests.reserve(std::min(queue_.size(), kRequestsPerCallMax));
      for (; !queue_.empty() && requests.size() < kRequestsPerCallMax; queue_.pop_front()) {
        if (queue_.front().second.abandoned()) continue;
        requests.push_back(std::move(queue_.front().first));
        replies.push_back(std::move(queue_.front().second));
      }
      if (requests.empty()) break;
      Answers answers = AnswerEach(co_await send_(std::move(requests)), replies.size());
      for (size_t i = 0; i < replies.size(); ++i) {
        if (i > 0 && i % kPartitionsPerTask == 0) {
          CO_TRY(scope_.Yield());
        }
        replies[i].Set(std::move(answers[i]));
      }
    }
    busy_ = false;
    co_return absl::OkStatus();
  }

  Scope scope_;
  Send send_;
  const size_t* askers_;
  std::deque<std::pair<Request, Reply>> queue_;
  bool busy_ = false;
  // Ends the wait of Gather().
  std::optional<Promise<absl::Status>> lull_;
  Task<> pump_;
};

// The Send of a Batcher whose requests go straight to one method of a host interface.
template <typename Value, typename Interface, typename Method, typename... Arguments>
Task<std::vector<Result<Value>>> Forward(const Scope& scope, Interface& callee, Method method,
                                         Arguments... arguments) {
  co_return co_await scope.Call(callee, method, arguments...);
}

}  // namespace kmirror::internal

#endif  // KMIRROR_ASYNC_BATCHER_H_
