#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/adapters/asio/loop_thread.h"

namespace kmirror {
namespace {

TEST(AsioExecutor, RunsTasksLaterInTheOrderOfPosting) {
  LoopThread thread;
  std::vector<int> order;
  thread.Run([&] {
    thread.executor()->Post([&] { order.push_back(2); });
    std::thread([&] { thread.executor()->Post([&] { order.push_back(3); }); }).join();
    thread.executor()->Post([&] { order.push_back(4); });
    thread.Run([&] { order.push_back(1); });
  });
  thread.Run([] {});
  EXPECT_EQ(order, (std::vector{1, 2, 3, 4}));
}

TEST(AsioExecutor, RunsATimerOnlyAfterItsDelay) {
  LoopThread thread;
  const std::shared_ptr<Executor> executor = thread.executor();
  std::promise<absl::Duration> waited;
  thread.Run([&] {
    executor->PostAfter(absl::InfiniteDuration(), [] { ADD_FAILURE(); });
    executor->PostAfter(absl::Milliseconds(20), [&, start = executor->Now()] {
      waited.set_value(executor->Now() - start);
    });
  });
  EXPECT_GE(waited.get_future().get(), absl::Milliseconds(19));
  thread.Stop();
}

TEST(AsioExecutor, DropsTasksOnceItsLoopIsGone) {
  const auto held = std::make_shared<int>();
  std::shared_ptr<Executor> executor;
  {
    LoopThread thread;
    executor = thread.executor();
    thread.Run([&] {
      // Dropping this task posts another.
      const std::shared_ptr<void> posts(nullptr, [&](void*) { executor->Post([held] {}); });
      executor->PostAfter(absl::Hours(1), [held, posts] {});
    });
    thread.Stop();
    executor->Post([held] { ADD_FAILURE(); });
  }
  executor->Post([held] { ADD_FAILURE(); });
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace kmirror
