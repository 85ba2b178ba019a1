#include "kmirror/adapters/client/internal/connection/pipeline.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/protocol/frame.h"

namespace kmirror::client::internal {
namespace {

// A large response on a slow link is not timed out while each time-out brings this much of it.
constexpr size_t kProgressBytes = size_t{256} << 10;
constexpr size_t kSmallResponseBytes = size_t{64} << 10;

// Says what the peer speaks, if its first bytes show that it is not Kafka's protocol.
absl::Status BadFrame(const wire::FramePrefix& prefix, const absl::Status& status) {
  constexpr uint8_t kTlsAlert = 21;
  if (prefix[0] == kTlsAlert && prefix[1] == 3) {
    return RetriableError("the listener expects TLS; set security.protocol to SSL or SASL_SSL");
  }
  if (std::memcmp(prefix.data(), "HTTP", prefix.size()) == 0) {
    return RetriableError("this is an HTTP server, not a Kafka broker");
  }
  return RetriableError(status.message());
}

}  // namespace

Pipeline::Pipeline(Environment& environment, std::unique_ptr<Stream> stream,
                   std::function<void(const absl::Status&)> on_failure)
    : environment_(environment),
      stream_(std::move(stream)),
      on_failure_(std::move(on_failure)),
      alarm_(environment.loop, [this] { TimeOut(); }),
      listener_(Listen()) {
  listener_.Start();
}

Task<> Pipeline::Write(EncodedRequest request) {
  if (!status_.ok()) {
    std::move(request.done)(status_);
    co_return status_;
  }
  const wire::RequestHeader header{.api_key = request.api->key,
                                   .api_version = request.version,
                                   .correlation_id = next_correlation_id_,
                                   .client_id = environment_.config.client_id};
  next_correlation_id_ %= std::numeric_limits<int32_t>::max() - 1;
  ++next_correlation_id_;
  absl::Cord frame = wire::FrameRequest(*request.api, header, std::move(request.body));
  in_flight_.push_back({header.correlation_id, std::move(request)});
  if (in_flight_.size() == 1) RestartClock();

  for (absl::string_view rest = frame.Flatten(); !rest.empty();) {
    const absl::StatusOr<size_t> written = stream_->WriteSome(rest);
    // The listener fails next, and may first read why: a TLS alert, say.
    if (!written.ok()) break;
    rest.remove_prefix(*written);
    if (*written == 0) {
      CO_TRY(stream_->Writable());
    }
  }
  co_return absl::OkStatus();
}

void Pipeline::Abandon(const absl::Status& why) {
  for (InFlight& waiting : std::exchange(in_flight_, {})) std::move(waiting.request.done)(why);
}

// It reads even while nothing is in flight, to learn at once when the broker hangs up.
Task<> Pipeline::Listen() {
  // So that `on_failure` is never called from the constructor.
  (co_await stream_->Writable()).IgnoreError();
  const absl::Status status = co_await ReadResponses();
  Fail(status);
  co_return status;
}

Task<> Pipeline::ReadResponses() {
  while (true) {
    CO_ASSIGN(BufferPool::Buffer frame, ReadFrame());
    if (absl::Status status = Deliver(std::move(frame)); !status.ok()) co_return status;
  }
}

Task<BufferPool::Buffer> Pipeline::ReadFrame() {
  wire::FramePrefix prefix = {};
  CO_TRY(Fill(absl::MakeSpan(reinterpret_cast<char*>(prefix.data()), prefix.size())));
  const size_t expected = in_flight_.empty() ? 0 : in_flight_.front().request.expect.bytes;
  const absl::StatusOr<size_t> size =
      wire::FrameSize(prefix, {.max_frame_bytes = expected + kMaxUnexpectedBytes});
  if (!size.ok()) co_return BadFrame(prefix, size.status());
  if (in_flight_.empty()) co_return RetriableError("the broker sent a response to no request");

  const bool budgeted = in_flight_.front().request.expect.make_room && *size > kSmallResponseBytes;
  if (budgeted) {
    CO_TRY(AwaitRoom(BufferPool::CapacityFor(*size)));
  }
  BufferPool::Buffer frame =
      environment_.buffers.Take(budgeted ? *size : std::min(*size, expected));
  CO_TRY(Fill(absl::MakeSpan(frame.data(), frame.size())));
  while (frame.size() < *size) {
    const size_t filled = frame.size();
    BufferPool::Buffer larger = environment_.buffers.Take(std::min(*size, filled * 4));
    std::memcpy(larger.data(), frame.data(), filled);
    frame = std::move(larger);
    CO_TRY(Fill(absl::MakeSpan(frame.data() + filled, frame.size() - filled)));
  }
  co_return std::move(frame);
}

// The broker is not to blame for this wait, so it is not timed.
Task<> Pipeline::AwaitRoom(size_t bytes) {
  alarm_.Clear();
  const Promise<absl::Status> room;
  in_flight_.front().request.expect.make_room(bytes, [executor = environment_.executor, room] {
    executor->Post([room] { room.Set(absl::OkStatus()); });
  });
  const absl::Status granted = co_await room.future();
  RestartClock();
  co_return granted;
}

Task<> Pipeline::Fill(absl::Span<char> buffer) {
  while (!buffer.empty()) {
    const absl::StatusOr<size_t> read = stream_->ReadSome(buffer);
    if (!read.ok()) co_return read.status();
    buffer.remove_prefix(*read);
    bytes_since_restart_ += *read;
    if (bytes_since_restart_ >= kProgressBytes) RestartClock();
    if (*read == 0) {
      CO_TRY(stream_->Readable(buffer.size()));
    }
  }
  co_return absl::OkStatus();
}

absl::Status Pipeline::Deliver(BufferPool::Buffer frame) {
  if (in_flight_.empty()) return RetriableError("the connection was closed");
  auto& [correlation_id, request] = in_flight_.front();
  const size_t buffer_bytes = frame.capacity();
  absl::StatusOr<wire::ResponseFrame> response =
      wire::ParseResponse(*request.api, request.version, std::move(frame).ToCord());
  if (!response.ok()) return RetriableError(response.status().message());
  if (response->correlation_id != correlation_id) {
    return RetriableError(absl::StrCat("the response to request ", correlation_id,
                                       " has the correlation id ", response->correlation_id));
  }
  std::move(request.done)(Reply{request.version, std::move(response->body), buffer_bytes});
  in_flight_.pop_front();
  RestartClock();
  return absl::OkStatus();
}

// A broker serves one request at a time, so only the oldest is timed.
void Pipeline::RestartClock() {
  const Config& config = environment_.config;
  bytes_since_restart_ = 0;
  if (!in_flight_.empty()) {
    alarm_.Set(Clock::now() + config.request_timeout + in_flight_.front().request.expect.wait);
  } else if (config.max_idle) {
    alarm_.Set(Clock::now() + *config.max_idle);
  } else {
    alarm_.Clear();
  }
}

void Pipeline::TimeOut() {
  if (in_flight_.empty()) return Fail(RetriableError("closed after connections.max.idle.ms"));
  const EncodedRequest& request = in_flight_.front().request;
  const Millis limit = environment_.config.request_timeout + request.expect.wait;
  Fail(RetriableError(
      absl::StrCat("no response to ", request.api->name, " within ", limit.count(), " ms")));
}

void Pipeline::Fail(absl::Status why) {
  if (!status_.ok()) return;
  status_ = std::move(why);
  on_failure_(status_);
}

}  // namespace kmirror::client::internal
