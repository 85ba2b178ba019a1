#include "kmirror/adapters/client/internal/connection/io.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {
namespace {

using asio::ip::tcp;
using Endpoints = std::vector<tcp::endpoint>;

// To wake for each segment of a large response would cost four system calls every time.
constexpr int kWakeBytes = 256 << 10;

absl::Status ToStatus(const std::error_code& error) {
  if (!error) return absl::OkStatus();
  if (error == asio::error::eof || error == asio::error::connection_reset ||
      error == asio::error::broken_pipe) {
    return HangUp();
  }
  return RetriableError(error.message());
}

absl::StatusOr<size_t> Moved(size_t bytes, const std::error_code& error) {
  if (!error || error == asio::error::would_block) return bytes;
  return ToStatus(error);
}

struct Fulfil {
  void operator()(const std::error_code& error) const { promise.Set(ToStatus(error)); }
  Promise<absl::Status> promise;
};

class TcpStream final : public Stream {
 public:
  explicit TcpStream(asio::io_context& loop) : socket_(loop) {}

  Future<absl::Status> Connect(const tcp::endpoint& endpoint,
                               std::optional<int> receive_buffer_bytes) {
    std::error_code error;
    error = socket_.open(endpoint.protocol(), error);
    if (!error) error = socket_.non_blocking(true, error);
    if (!error) error = socket_.set_option(tcp::no_delay(true), error);
    if (!error) error = socket_.set_option(tcp::socket::keep_alive(true), error);
    if (!error && receive_buffer_bytes) {
      error = socket_.set_option(tcp::socket::receive_buffer_size(*receive_buffer_bytes), error);
    }
    const Fulfil done;
    if (error) {
      done(error);
    } else {
      socket_.async_connect(endpoint, done);
    }
    return done.promise.future();
  }

  absl::StatusOr<size_t> ReadSome(absl::Span<char> buffer) override {
    std::error_code error;
    const size_t bytes = socket_.read_some(asio::buffer(buffer.data(), buffer.size()), error);
    return Moved(bytes, error);
  }

  absl::StatusOr<size_t> WriteSome(absl::string_view bytes) override {
    std::error_code error;
    const size_t written = socket_.write_some(asio::buffer(bytes.data(), bytes.size()), error);
    return Moved(written, error);
  }

  Future<absl::Status> Readable(size_t awaited_bytes) override {
    const int low_watermark = awaited_bytes >= kWakeBytes ? kWakeBytes : 1;
    if (std::exchange(low_watermark_, low_watermark) != low_watermark) {
      std::error_code error;
      error = socket_.set_option(tcp::socket::receive_low_watermark(low_watermark), error);
    }
    return Wait(tcp::socket::wait_read);
  }

  Future<absl::Status> Writable() override { return Wait(tcp::socket::wait_write); }

 private:
  Future<absl::Status> Wait(tcp::socket::wait_type direction) {
    const Fulfil done;
    socket_.async_wait(direction, done);
    return done.promise.future();
  }

  tcp::socket socket_;
  int low_watermark_ = 1;
};

// Asio looks a name up on a thread of its own, which a numeric address does not need.
Future<absl::StatusOr<Endpoints>> Resolve(tcp::resolver& resolver, const Address& address) {
  const Promise<absl::StatusOr<Endpoints>> promise;
  std::error_code not_numeric;
  const asio::ip::address numeric = asio::ip::make_address(address.host, not_numeric);
  if (!not_numeric) {
    promise.Set(Endpoints{tcp::endpoint(numeric, address.port)});
    return promise.future();
  }
  resolver.async_resolve(
      address.host, std::to_string(address.port), tcp::resolver::numeric_service,
      [promise](const std::error_code& error, const tcp::resolver::results_type& found) {
        if (error) return promise.Set(ToStatus(error));
        promise.Set(Endpoints(found.begin(), found.end()));
      });
  return promise.future();
}

}  // namespace

Task<std::unique_ptr<Stream>> ConnectTcp(asio::io_context& loop, Address address, int attempt,
                                         std::optional<int> receive_buffer_bytes) {
  tcp::resolver resolver(loop);
  CO_ASSIGN(const Endpoints endpoints, Resolve(resolver, address));
  absl::Status status = RetriableError("the name has no address");
  for (size_t i = 0; i < endpoints.size(); ++i) {
    const tcp::endpoint& endpoint =
        endpoints[(i + static_cast<size_t>(attempt)) % endpoints.size()];
    auto stream = std::make_unique<TcpStream>(loop);
    status = co_await stream->Connect(endpoint, receive_buffer_bytes);
    if (status.ok()) co_return std::move(stream);
  }
  co_return status;
}

class Alarm::State : public std::enable_shared_from_this<State> {
 public:
  State(asio::io_context& loop, std::function<void()> ring)
      : timer_(loop), ring_(std::move(ring)) {}

  void Set(Clock::time_point deadline) {
    deadline_ = deadline;
    if (deadline >= wakes_at_) return;
    wakes_at_ = deadline;
    timer_.expires_at(deadline);
    timer_.async_wait([weak = weak_from_this()](const std::error_code& error) {
      if (const std::shared_ptr<State> self = weak.lock(); self && !error) self->Wake();
    });
  }

 private:
  void Wake() {
    wakes_at_ = Clock::time_point::max();
    if (Clock::now() < deadline_) return Set(deadline_);
    deadline_ = Clock::time_point::max();
    ring_();
  }

  asio::steady_timer timer_;
  std::function<void()> ring_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point wakes_at_ = Clock::time_point::max();
};

Alarm::Alarm(asio::io_context& loop, std::function<void()> ring)
    : state_(std::make_shared<State>(loop, std::move(ring))) {}

void Alarm::Set(Clock::time_point deadline) { state_->Set(deadline); }

PrivateLoop::PrivateLoop() : loop_(std::make_unique<asio::io_context>()) {}

PrivateLoop::~PrivateLoop() = default;

void PrivateLoop::CatchUp() {
  loop_->restart();
  loop_->poll();
}

void PrivateLoop::RunUntil(absl::FunctionRef<bool()> done) {
  loop_->restart();
  const auto keep_running = asio::make_work_guard(*loop_);
  while (!done()) loop_->run_one();
}

}  // namespace kmirror::client::internal
