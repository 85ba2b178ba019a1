#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_CALLER_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_CALLER_H_

// Calls a host interface and waits for the answer, wherever and whenever the host gives it.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "gtest/gtest.h"
#include "kmirror/host.h"
#include "kmirror/testkit/contracts/harness.h"

namespace kmirror::testkit::internal {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `result` is an error of the kind that `is_kind` accepts, with a message for the operator.
template <typename R>
testing::AssertionResult Fails(const R& result, bool (*is_kind)(const absl::Status&)) {
  const absl::Status status = StatusOf(result);
  if (is_kind(status) && !status.message().empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the answer was " << status;
}

template <typename R>
testing::AssertionResult Succeeds(const R& result) {
  if (result.ok()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the answer was " << StatusOf(result);
}

// The value of a call that had to work. After a failure the test goes on with a default one.
template <typename T>
T Must(absl::StatusOr<T> result) {
  EXPECT_TRUE(Succeeds(result));
  return result.ok() ? *std::move(result) : T{};
}

// The answer to one call, which may come on any thread.
template <typename T>
class Answer {
 public:
  Callback<T> callback() const {
    return [slot = slot_](Result<T> result) {
      const std::scoped_lock lock(slot->mutex);
      EXPECT_FALSE(slot->result.has_value()) << "a call completed twice";
      slot->result = std::move(result);
    };
  }

  std::optional<Result<T>> result() const {
    const std::scoped_lock lock(slot_->mutex);
    return slot_->result;
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::optional<Result<T>> result;
  };

  std::shared_ptr<Slot> slot_ = std::make_shared<Slot>();
};

class Caller {
 public:
  template <typename T>
  using Method = absl::FunctionRef<void(Callback<T>)>;

  // Which errors make it repeat a call, as the engine would.
  using Repeats = bool (*)(const absl::Status&);

  explicit Caller(Harness* harness, Repeats repeats = IsRetriable)
      : harness_(harness), repeats_(repeats) {}

  // Whether `condition` comes true within the harness's patience. What it waits for itself counts
  // too.
  bool Eventually(absl::FunctionRef<bool()> condition) {
    const absl::Duration deadline = waited_ + harness_->patience();
    for (absl::Duration step = absl::Microseconds(100); !condition(); waited_ += step) {
      if (waited_ > deadline) return false;
      step = std::min(step * 2, absl::Milliseconds(50));
      harness_->Run(step);
    }
    return true;
  }

  template <typename T>
  Answer<T> Start(Method<T> method) {
    Answer<T> answer;
    harness_->Invoke([&] { method(answer.callback()); });
    return answer;
  }

  template <typename T>
  Result<T> Await(const Answer<T>& answer) {
    if (Eventually([&] { return answer.result().has_value(); })) return *answer.result();
    ADD_FAILURE() << "a call never completed";
    return absl::UnknownError("no answer");
  }

  template <typename T>
  Result<T> CallOnce(Method<T> method) {
    return Await(Start<T>(method));
  }

  // Repeats the call while its error is one of those.
  template <typename T>
  Result<T> Call(Method<T> method) {
    std::optional<Result<T>> result;
    Eventually([&] { return !repeats_(StatusOf(*(result = CallOnce<T>(method)))); });
    return *std::move(result);
  }

  // As Call(), for a method that takes a vector: only the items with such an error are sent again.
  template <typename T, typename Request, typename BatchMethod>
  std::vector<Result<T>> CallEach(const std::vector<Request>& requests, BatchMethod method) {
    std::vector<Result<T>> results(requests.size(), RetriableError("not sent yet"));
    std::vector<size_t> open(requests.size());
    std::iota(open.begin(), open.end(), 0);
    Eventually([&] {
      std::vector<Request> sent;
      sent.reserve(open.size());
      for (const size_t i : open) sent.push_back(requests[i]);
      const auto answers = CallOnceEach<T>(sent, method);
      for (size_t i = 0; i < open.size(); ++i) results[open[i]] = answers[i];
      std::erase_if(open, [&](size_t i) { return !repeats_(StatusOf(results[i])); });
      return open.empty();
    });
    return results;
  }

  // One result for each request. An error of the whole call is given for every one.
  template <typename T, typename Request, typename BatchMethod>
  std::vector<Result<T>> CallOnceEach(const std::vector<Request>& requests, BatchMethod method) {
    using Results = std::vector<Result<T>>;
    auto answers = CallOnce<Results>([&](auto done) { method(requests, std::move(done)); });
    if (!answers.ok()) return Results(requests.size(), answers.status());
    EXPECT_EQ(answers->size(), requests.size()) << "each request needs an answer";
    answers->resize(requests.size(), absl::UnknownError("no answer"));
    return *std::move(answers);
  }

 private:
  Harness* harness_;
  Repeats repeats_;
  absl::Duration waited_;
};

}  // namespace kmirror::testkit::internal

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_CALLER_H_
