#include "kmirror/wire/internal/protocol/frame.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/protocol/api_versions.h"
#include "kmirror/wire/internal/protocol/byte_streams.h"

namespace kmirror::wire {
namespace {

constexpr size_t kCorrelationIdBytes = 4;

// The client id keeps its two-byte length even in flexible versions.
void HeaderFields(internal::Input* input, internal::Output* output, RequestHeader& header) {
  Codec codec(input, output, /*version=*/0, /*flexible=*/false);
  codec.Field(header.api_key);
  codec.Field(header.api_version);
  codec.Field(header.correlation_id);
  codec.Field(header.client_id);
}

// A client must be able to read the reply to ApiVersions before it knows any version.
bool ResponseHeaderHasTags(const Api& api, int16_t version) {
  return api.IsFlexible(version) && api.key != kApiVersionsApi.key;
}

absl::Cord Frame(internal::Output header, absl::Cord body) {
  const absl::Cord header_bytes = std::move(header).Finish();
  auto size = static_cast<int32_t>(header_bytes.size() + body.size());
  internal::Output output;
  Codec(nullptr, &output, /*version=*/0, /*flexible=*/false).Field(size);
  output.Share(header_bytes);
  output.Share(body);
  return std::move(output).Finish();
}

absl::Status Malformed(const char* what, const internal::Input& input) {
  return absl::InvalidArgumentError(absl::StrCat("malformed ", what, " header: ", input.error()));
}

}  // namespace

absl::StatusOr<size_t> FrameSize(const FramePrefix& prefix, const Limits& limits) {
  size_t size = 0;
  for (const uint8_t byte : prefix) size = size << 8 | byte;
  if (size < kCorrelationIdBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a frame of ", size, " bytes is too short for a header"));
  }
  if (size > limits.max_frame_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("a frame of ", size, " bytes is over the limit of ", limits.max_frame_bytes));
  }
  return size;
}

absl::Cord FrameRequest(const Api& api, const RequestHeader& header, absl::Cord body) {
  RequestHeader fields = header;
  if (fields.client_id.size() > kMaxStringBytes) fields.client_id.resize(kMaxStringBytes);
  internal::Output output;
  HeaderFields(nullptr, &output, fields);
  if (api.IsFlexible(header.api_version)) output.WriteVarint(0);
  return Frame(std::move(output), std::move(body));
}

absl::StatusOr<ResponseFrame> ParseResponse(const Api& api, int16_t version,
                                            const absl::Cord& frame) {
  internal::Input input(frame, {});
  ResponseFrame response;
  Codec(&input, nullptr, /*version=*/0, /*flexible=*/false).Field(response.correlation_id);
  if (ResponseHeaderHasTags(api, version)) input.SkipTaggedFields();
  if (!input.ok()) return Malformed("response", input);
  response.body = frame.Subcord(input.position(), input.remaining());
  return response;
}

absl::StatusOr<RequestHeader> ParseRequestHeader(const absl::Cord& frame) {
  internal::Input input(frame, {});
  RequestHeader header;
  HeaderFields(&input, nullptr, header);
  if (!input.ok()) return Malformed("request", input);
  return header;
}

absl::StatusOr<absl::Cord> RequestBody(const Api& api, const absl::Cord& frame) {
  internal::Input input(frame, {});
  RequestHeader header;
  HeaderFields(&input, nullptr, header);
  if (api.IsFlexible(header.api_version)) input.SkipTaggedFields();
  if (!input.ok()) return Malformed("request", input);
  return frame.Subcord(input.position(), input.remaining());
}

absl::Cord FrameResponse(const Api& api, const RequestHeader& request, absl::Cord body) {
  int32_t correlation_id = request.correlation_id;
  internal::Output output;
  Codec(nullptr, &output, /*version=*/0, /*flexible=*/false).Field(correlation_id);
  if (ResponseHeaderHasTags(api, request.api_version)) output.WriteVarint(0);
  return Frame(std::move(output), std::move(body));
}

}  // namespace kmirror::wire
