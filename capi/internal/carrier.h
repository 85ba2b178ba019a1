// An admin request or response as the bytes of DescribeCluster's tagged field.
#ifndef KMIRROR_CAPI_INTERNAL_CARRIER_H_
#define KMIRROR_CAPI_INTERNAL_CARRIER_H_

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/protocol/codec.h"
#include "kmirror/wire/protocol/describe_cluster.h"

namespace kmirror::capi {

// A flexible message is laid out as the value of a tagged field is.
struct CarrierField : wire::AdminCarrier {
  static constexpr wire::Api kApi = {.key = -1, .name = "mirror admin", .first_flexible = 0};
};

inline std::string EncodeCarrier(wire::AdminCarrier carrier) {
  // Only a string can fail to encode, and it has none.
  return std::string(*wire::Encode(CarrierField{std::move(carrier)}, 0));
}

inline absl::StatusOr<wire::AdminCarrier> DecodeCarrier(absl::string_view bytes) {
  absl::StatusOr<CarrierField> field = wire::Decode<CarrierField>(absl::Cord(bytes), 0);
  if (!field.ok()) return field.status();
  return wire::AdminCarrier{field->request_number, field->version, std::move(field->body)};
}

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_CARRIER_H_
