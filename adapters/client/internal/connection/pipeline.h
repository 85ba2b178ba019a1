#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_PIPELINE_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_PIPELINE_H_

// Frames on one stream: requests go out back to back, and responses return in the same order.
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "absl/strings/cord.h"
#include "kmirror/adapters/client/internal/connection/environment.h"
#include "kmirror/adapters/client/internal/connection/io.h"
#include "kmirror/host.h"
#include "kmirror/source_client.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::client::internal {

// A response may be this much larger than what its request asked for.
inline constexpr size_t kMaxUnexpectedBytes = size_t{100} << 20;

struct Expectation {
  // How long the broker may hold the request, on top of request.timeout.ms.
  Millis wait{0};
  // Up to this size a response gets its memory at once; beyond it, only as its bytes arrive.
  size_t bytes = size_t{1} << 20;
  // If set, any but a small response waits for this instead.
  FetchRequest::MakeRoom make_room;
};

// A response, not yet decoded.
struct Reply {
  int16_t version = 0;
  // In one piece.
  absl::Cord body;
  // The memory that `body` pins.
  size_t buffer_bytes = 0;
};

struct EncodedRequest {
  const wire::Api* api = nullptr;
  int16_t version = 0;
  absl::Cord body;
  Expectation expect;
  // Must not call back into the pipeline.
  Callback<Reply> done;
};

class Pipeline {
 public:
  // `on_failure` is called once, when the stream breaks, times out or has been idle for too long.
  // It must not destroy the pipeline.
  Pipeline(Environment& environment, std::unique_ptr<Stream> stream,
           std::function<void(const absl::Status&)> on_failure);

  // Ends when the request is written, or cannot be. One at a time.
  Task<> Write(EncodedRequest request);

  // What `on_failure` was given, or OK.
  const absl::Status& status() const { return status_; }

  // Fails the requests that have no response yet.
  void Abandon(const absl::Status& why);

 private:
  struct InFlight {
    int32_t correlation_id;
    EncodedRequest request;
  };

  Task<> Listen();
  Task<> ReadResponses();
  Task<BufferPool::Buffer> ReadFrame();
  Task<> AwaitRoom(size_t bytes);
  Task<> Fill(absl::Span<char> buffer);
  absl::Status Deliver(BufferPool::Buffer frame);
  void RestartClock();
  void TimeOut();
  void Fail(absl::Status why);

  Environment& environment_;
  std::unique_ptr<Stream> stream_;
  std::function<void(const absl::Status&)> on_failure_;
  absl::Status status_;
  std::deque<InFlight> in_flight_;
  int32_t next_correlation_id_ = 0;
  size_t bytes_since_restart_ = 0;
  Alarm alarm_;
  Task<> listener_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_PIPELINE_H_
