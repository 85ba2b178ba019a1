#include "kmirror/wire/admin.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/wire/internal/protocol/byte_streams.h"

namespace kmirror::wire {
namespace {

static_assert(kAdminStringBytesMax == kMaxStringBytes);

// A flexible message is laid out as the value of a tagged field is.
struct CarrierField {
  static constexpr Api kApi = {.key = -1, .name = "mirror admin", .first_flexible = 0};

  AdminCarrier carrier;

  void Fields(Codec& c) { c.Inline(carrier); }
};

// With a null array behind its head, it also reads as any of the KIP's responses.
struct UnknownResponse {
  static constexpr Api kApi = {.key = -1, .name = "an unknown request", .first_flexible = 0};

  ResponseHead head;
  std::optional<std::vector<int8_t>> nothing;

  void Fields(Codec& c) {
    c.Inline(head);
    c.Field(nothing);
  }
};

}  // namespace

std::string EncodeCarrier(AdminCarrier carrier) {
  // Only a string can fail to encode, and it has none.
  return std::string(*Encode(CarrierField{std::move(carrier)}, 0));
}

absl::StatusOr<AdminCarrier> DecodeCarrier(absl::string_view value) {
  absl::StatusOr<CarrierField> field = Decode<CarrierField>(absl::Cord(value), 0);
  if (!field.ok()) return field.status();
  return std::move(field->carrier);
}

AdminError AdminError::From(const absl::Status& status) {
  if (status.ok()) return {};
  return {ErrorCodeOf(status), std::string(status.message().substr(0, kMessageBytesMax))};
}

absl::Status AdminError::status() const { return KafkaError(code, message.value_or("")); }

AdminCarrier RefuseUnknownRequest(const AdminCarrier& request) {
  const AdminError error{
      ErrorCode::kUnsupportedVersion,
      absl::StrCat("this broker does not know mirror request ", request.request_number)};
  return {request.request_number, 0, *Encode(UnknownResponse{.head = {.error = error}}, 0)};
}

absl::Status CheckResponseHead(const Api& api, const std::optional<AdminCarrier>& reply) {
  if (!reply) {
    return KafkaError(ErrorCode::kUnsupportedVersion, "the broker has no cluster mirroring");
  }
  if (reply->request_number != api.key) {
    return absl::InvalidArgumentError("the broker answered another request");
  }
  const Limits limits;
  internal::Input input(reply->body, limits);
  Codec codec(&input, nullptr, reply->version, /*flexible=*/true);
  ResponseHead head;
  codec.Inline(head);
  // Reading the whole message reports a head that is malformed.
  return input.ok() ? head.error.status() : absl::OkStatus();
}

#define KMIRROR_PUBLIC_REQUEST(Request)                               \
  template absl::StatusOr<AdminCarrier> Pack(const Request&);         \
  template absl::StatusOr<Request::Response> UnpackResponse<Request>( \
      const std::optional<AdminCarrier>&)

KMIRROR_PUBLIC_REQUEST(CreateClusterMirrorRequest);
KMIRROR_PUBLIC_REQUEST(AlterClusterMirrorRequest);
KMIRROR_PUBLIC_REQUEST(DeleteClusterMirrorRequest);
KMIRROR_PUBLIC_REQUEST(StartMirrorTopicsRequest);
KMIRROR_PUBLIC_REQUEST(StopMirrorTopicsRequest);
KMIRROR_PUBLIC_REQUEST(PauseMirrorTopicsRequest);
KMIRROR_PUBLIC_REQUEST(ResumeMirrorTopicsRequest);
KMIRROR_PUBLIC_REQUEST(RecoverMirrorTopicsRequest);
KMIRROR_PUBLIC_REQUEST(PlanStopRequest);
KMIRROR_PUBLIC_REQUEST(DrainMirrorTopicsRequest);
KMIRROR_PUBLIC_REQUEST(ListClusterMirrorsRequest);
KMIRROR_PUBLIC_REQUEST(DescribeClusterMirrorsRequest);

#undef KMIRROR_PUBLIC_REQUEST

}  // namespace kmirror::wire
