// A checked copy of what a C host gives to kmirror_engine_create().
#ifndef KMIRROR_CAPI_INTERNAL_HOST_CONFIG_H_
#define KMIRROR_CAPI_INTERNAL_HOST_CONFIG_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/capabilities.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/engine.h"

namespace kmirror::capi {

struct HostConfig {
  // Only for its context and its functions: what its other members point to may be gone.
  kmirror_host functions;
  std::string cluster_id;
  BrokerId broker;
  kmirror_log_store log_store;
  kmirror_metadata_log metadata_log;
  std::optional<kmirror_sync_target> sync_target;
  Capabilities capabilities;
  EngineOptions options;
  client::ClientOptions client;
};

// The error names the member or the setting at fault.
absl::StatusOr<HostConfig> ReadHostConfig(const kmirror_host* host);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_HOST_CONFIG_H_
