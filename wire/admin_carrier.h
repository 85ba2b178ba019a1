// How admin requests travel: in a tagged field of Kafka's DescribeCluster, request and response.
//
// The KIP's API keys are not final, and a stock broker closes the connection on a key that it does
// not know. It skips an unknown tagged field, so a reply without the field means that the broker
// has no cluster mirroring.
#ifndef KMIRROR_WIRE_ADMIN_CARRIER_H_
#define KMIRROR_WIRE_ADMIN_CARRIER_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"

namespace kmirror::wire {

inline constexpr uint32_t kAdminCarrierTag = 1279;

// An encoded admin request, or the response to it under the same number and version.
struct AdminCarrier {
  int16_t request_number = 0;
  int16_t version = 0;
  absl::Cord body;
};

// The value of the tagged field, without its tag and size.
std::string EncodeCarrier(AdminCarrier carrier);
// kInvalidArgument for bytes that are malformed.
absl::StatusOr<AdminCarrier> DecodeCarrier(absl::string_view value);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_ADMIN_CARRIER_H_
