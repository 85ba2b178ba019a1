#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_IO_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_IO_H_

// Sockets and timers on the loop. Only io.cc includes Asio.
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "kmirror/adapters/asio/executor.h"
#include "kmirror/adapters/client/internal/config/config.h"
#include "kmirror/async/task.h"

namespace kmirror::client::internal {

using Clock = std::chrono::steady_clock;
using ::kmirror::internal::Future;
using ::kmirror::internal::Promise;
using ::kmirror::internal::Task;

// Bytes in both directions. It never holds on to a caller's memory, so a coroutine that waits for
// it may be destroyed at any time. Errors give the cause, without the address.
class Stream {
 public:
  virtual ~Stream() = default;

  // Each returns how many bytes it moved: zero if it would have to wait.
  virtual absl::StatusOr<size_t> ReadSome(absl::Span<char> buffer) = 0;
  virtual absl::StatusOr<size_t> WriteSome(absl::string_view bytes) = 0;

  // Each ends when the call above is worth another try. If `awaited_bytes` are known to be on their
  // way, that may be only once many of them have come.
  virtual Future<absl::Status> Readable(size_t awaited_bytes) = 0;
  virtual Future<absl::Status> Writable() = 0;
};

// Tries each of the host's addresses in turn, for as long as the caller waits. Each `attempt`
// begins with another, so that a silent one cannot hide the rest.
Task<std::unique_ptr<Stream>> ConnectTcp(asio::io_context& loop, Address address, int attempt,
                                         std::optional<int> receive_buffer_bytes);

// Calls a function when a deadline passes. Putting the deadline off costs no system call.
class Alarm {
 public:
  Alarm(asio::io_context& loop, std::function<void()> ring);

  void Set(Clock::time_point deadline);
  void Clear() { Set(Clock::time_point::max()); }

 private:
  class State;
  std::shared_ptr<State> state_;
};

// A loop that runs only while its owner waits.
class PrivateLoop {
 public:
  PrivateLoop();
  ~PrivateLoop();

  asio::io_context& get() { return *loop_; }

  // Runs all that is ready, without waiting.
  void CatchUp();
  void RunUntil(absl::FunctionRef<bool()> done);

 private:
  std::unique_ptr<asio::io_context> loop_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_IO_H_
