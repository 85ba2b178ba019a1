#include "kmirror/adapters/asio/loop_thread.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <future>
#include <thread>
#include <utility>

namespace kmirror {

struct LoopThread::State {
  asio::io_context loop{/*concurrency_hint=*/1};
  std::shared_ptr<Executor> executor = MakeAsioExecutor(loop);
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{loop.get_executor()};
  std::thread thread{[this] { loop.run(); }};
};

LoopThread::LoopThread() : state_(std::make_unique<State>()) {}

LoopThread::~LoopThread() { Stop(); }

asio::io_context& LoopThread::loop() { return state_->loop; }

std::shared_ptr<Executor> LoopThread::executor() { return state_->executor; }

void LoopThread::Run(absl::FunctionRef<void()> function) {
  if (state_->loop.get_executor().running_in_this_thread() || !state_->thread.joinable()) {
    return function();
  }
  std::promise<void> promise;
  const std::future<void> done = promise.get_future();
  state_->executor->Post([function, promise = std::move(promise)]() mutable {
    function();
    promise.set_value();
  });
  done.wait();
}

void LoopThread::Stop() {
  state_->loop.stop();
  if (state_->thread.joinable()) state_->thread.join();
}

}  // namespace kmirror
