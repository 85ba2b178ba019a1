// Frames and headers, for both ends of a connection.
//
// On the wire a frame is a four-byte size, a header and a message. What is written here includes
// the size. What is read here is the part after it, whose length FrameSize() gives.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_FRAME_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_FRAME_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

using FramePrefix = std::array<uint8_t, 4>;

// The number of bytes that follow `prefix`. Fails if that is too few for any header, or over the
// limit.
absl::StatusOr<size_t> FrameSize(const FramePrefix& prefix, const Limits& limits = {});

struct RequestHeader {
  int16_t api_key = 0;
  int16_t api_version = 0;
  int32_t correlation_id = 0;
  std::string client_id;
};

// The client's side.

// A frame around an encoded request. A client id over the limit of a string is cut.
absl::Cord FrameRequest(const Api& api, const RequestHeader& header, absl::Cord body);

struct ResponseFrame {
  int32_t correlation_id = 0;
  absl::Cord body;
};
// Splits the reply to a request that was sent at `version`.
absl::StatusOr<ResponseFrame> ParseResponse(const Api& api, int16_t version,
                                            const absl::Cord& frame);

// The server's side.

// Works for any API and version, known or not.
absl::StatusOr<RequestHeader> ParseRequestHeader(const absl::Cord& frame);

// What follows the header of a request for `api`.
absl::StatusOr<absl::Cord> RequestBody(const Api& api, const absl::Cord& frame);

// A frame around an encoded response.
absl::Cord FrameResponse(const Api& api, const RequestHeader& request, absl::Cord body);

template <typename Request>
absl::StatusOr<Request> DecodeRequest(const RequestHeader& header, const absl::Cord& frame,
                                      const Limits& limits = {}) {
  const absl::StatusOr<absl::Cord> body = RequestBody(Request::kApi, frame);
  if (!body.ok()) return body.status();
  return Decode<Request>(*body, header.api_version, limits);
}

// The whole frame that answers `request`, at its version.
template <typename Response>
absl::StatusOr<absl::Cord> EncodeResponse(const RequestHeader& request, const Response& response) {
  absl::StatusOr<absl::Cord> body = Encode(response, request.api_version);
  if (!body.ok()) return body;
  return FrameResponse(Response::kApi, request, *std::move(body));
}

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_FRAME_H_
