#ifndef KMIRROR_ADAPTERS_ASIO_LOOP_THREAD_H_
#define KMIRROR_ADAPTERS_ASIO_LOOP_THREAD_H_

// An event loop and the thread that runs it, for a program that has neither.
#include <memory>

#include "absl/functional/function_ref.h"
#include "kmirror/adapters/asio/executor.h"
#include "kmirror/host.h"

namespace kmirror {

// Whatever was given loop() must be destroyed before this is: inside Run(), or after Stop().
class LoopThread {
 public:
  LoopThread();
  ~LoopThread();

  asio::io_context& loop();
  std::shared_ptr<Executor> executor();

  // Runs `function` on the loop's thread, and waits for it. On that thread, or after Stop(), it
  // just calls it.
  void Run(absl::FunctionRef<void()> function);

  // Ends the thread. Tasks that have not begun never run.
  // REQUIRES: this is another thread, and no Run() is waiting.
  void Stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kmirror

#endif  // KMIRROR_ADAPTERS_ASIO_LOOP_THREAD_H_
