#include "kmirror/async/task.h"

#include <memory>

#include "gtest/gtest.h"

namespace kmirror::internal {
namespace {

Task<int> One() { co_return 1; }

Task<> AddOnes(int count, int& sum) {
  for (int i = 0; i < count; ++i) {
    CO_ASSIGN(const int one, One());
    sum += one;
  }
  co_return absl::OkStatus();
}

TEST(Task, ALoopOfTasksThatNeverWaitKeepsItsStack) {
  int sum = 0;
  Task<> task;
  task.Run(AddOnes(500'000, sum));
  EXPECT_EQ(sum, 500'000);
  EXPECT_FALSE(task.running());
}

Task<> Await(Future<absl::Status> future, std::shared_ptr<int> steps) {
  CO_TRY(std::move(future));
  ++*steps;
  co_return absl::OkStatus();
}

Task<> AwaitNested(const Promise<absl::Status>& promise, std::shared_ptr<int> steps) {
  CO_TRY(Await(promise.future(), steps));
  ++*steps;
  co_return absl::OkStatus();
}

TEST(Task, AResultResumesEveryCaller) {
  const Promise<absl::Status> promise;
  const auto steps = std::make_shared<int>(0);
  Task<> task;
  task.Run(AwaitNested(promise, steps));
  EXPECT_TRUE(task.running());
  promise.Set(absl::OkStatus());
  EXPECT_EQ(*steps, 2);
}

TEST(Task, OneThatEndsFreesItsFrameEvenAfterAMove) {
  const Promise<absl::Status> promise;
  const auto steps = std::make_shared<int>(0);
  Task<> first;
  first.Run(AwaitNested(promise, steps));
  const Task<> second = std::move(first);
  promise.Set(absl::OkStatus());
  EXPECT_EQ(*steps, 2);
  EXPECT_EQ(steps.use_count(), 1);
  EXPECT_FALSE(second.running());
}

TEST(Task, CancellingFreesWhatItAwaitsAndALateResultIsDropped) {
  const Promise<absl::Status> promise;
  const auto steps = std::make_shared<int>(0);
  Task<> task;
  task.Run(AwaitNested(promise, steps));
  task = {};
  EXPECT_EQ(steps.use_count(), 1);
  EXPECT_TRUE(promise.abandoned());
  promise.Set(absl::OkStatus());
  EXPECT_EQ(*steps, 0);
}

}  // namespace
}  // namespace kmirror::internal
