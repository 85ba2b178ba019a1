// DescribeCluster, which also carries the mirror's admin requests.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_CLUSTER_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_CLUSTER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/wire/admin_carrier.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/admin_layouts.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/protocol/common.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

inline constexpr Api kDescribeClusterApi = {
    .key = 60, .name = "DescribeCluster", .min_version = 0, .max_version = 2, .first_flexible = 0};

struct DescribeClusterResponse {
  static constexpr const Api& kApi = kDescribeClusterApi;

  struct Broker {
    BrokerId broker_id;
    std::string host;
    int32_t port = 0;
    std::optional<std::string> rack;
    bool is_fenced = false;

    void Fields(Codec& c) {
      c.Field(broker_id);
      c.Field(host);
      c.Field(port);
      c.Field(rack);
      c.Field(is_fenced, Since(2));
    }
  };

  int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::kNone;
  std::optional<std::string> error_message;
  int8_t endpoint_type = 1;
  std::string cluster_id;
  BrokerId controller_id;
  std::vector<Broker> brokers;
  int32_t cluster_authorized_operations = kNoAuthorizedOperations;
  std::optional<AdminCarrier> carrier;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Field(error_code);
    c.Field(error_message);
    c.Field(endpoint_type, Since(1));
    c.Field(cluster_id);
    c.Field(controller_id);
    c.Field(brokers);
    c.Field(cluster_authorized_operations);
    c.Tagged(kAdminCarrierTag, carrier);
  }
};

struct DescribeClusterRequest {
  static constexpr const Api& kApi = kDescribeClusterApi;
  using Response = DescribeClusterResponse;

  bool include_cluster_authorized_operations = false;
  int8_t endpoint_type = 1;  // 1 for brokers, 2 for controllers.
  bool include_fenced_brokers = false;
  std::optional<AdminCarrier> carrier;

  void Fields(Codec& c) {
    c.Field(include_cluster_authorized_operations);
    c.Field(endpoint_type, Since(1));
    c.Field(include_fenced_brokers, Since(2));
    c.Tagged(kAdminCarrierTag, carrier);
  }
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_DESCRIBE_CLUSTER_H_
